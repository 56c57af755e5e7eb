//! The lineage graph, live during a run.

mod columns;
mod details;
mod layout;
mod node;
mod outline;

use crate::panels::sql_button;
use crate::state::{Live, State};
use crate::{browser, format};
use columns::Trace;
use details::Details;
use leptos::html;
use leptos::prelude::*;
use mlv_api::{LineageNode, Request, Response};
use outline::Outline;
use std::collections::{BTreeSet, HashMap};

/// Until it is zoomed, the graph shrinks this far to fit, and then scrolls.
const MIN_SCALE: f64 = 0.62;

/// How the user is looking at the graph.
#[derive(Clone, Copy)]
struct Graph {
    nodes: Memo<HashMap<String, LineageNode>>,
    /// What is wrong with a table's files, by its name.
    ailments: RwSignal<HashMap<String, String>>,
    search: RwSignal<String>,
    folded: RwSignal<BTreeSet<String>>,
    /// Only this node and its neighbours are shown.
    focus: RwSignal<Option<String>>,
    trace: RwSignal<Option<Trace>>,
}

impl Graph {
    fn is_found(self, name: &str) -> bool {
        self.search.with(|text| name.to_lowercase().contains(&text.trim().to_lowercase()))
    }
}

#[component]
pub fn LineagePanel() -> impl IntoView {
    let (state, canvas) = (State::get(), NodeRef::<html::Div>::new());
    let nodes = Memo::new(move |_| {
        state.lineage.with(|it| it.nodes.iter().map(|node| (node.name.clone(), node.clone())).collect())
    });
    let (ailments, search, folded, focus, trace) = Default::default();
    let graph = Graph { nodes, ailments, search, folded, focus, trace };
    state.watch(
        || Request::Health { table: None },
        move |answer| {
            if let Ok(Response::Health { tables }) = answer {
                let now = tables
                    .iter()
                    .filter(|it| !it.anomalies.is_empty())
                    .map(|it| (it.table.clone(), it.verdict()))
                    .collect();
                _ = graph.ailments.with_untracked(|shown| *shown != now).then(|| graph.ailments.set(now));
            }
        },
    );
    let outline = Memo::new(move |_| Outline::of(&state.lineage.read(), &graph.folded.read(), graph.focus.get()));
    canvas.on_load(|canvas| browser::make_movable(&canvas));
    let on_canvas = move |act: &dyn Fn(&web_sys::HtmlElement)| _ = canvas.get_untracked().inspect(|canvas| act(canvas));
    let find_next = move |event: leptos::ev::KeyboardEvent| {
        if event.key() == "Enter" {
            let found = outline.with(|it| {
                Vec::from_iter(it.links.iter().map(|(name, _)| name.clone()).filter(|name| graph.is_found(name)))
            });
            let next = found.iter().position(|name| Some(name) == state.selected.get().as_ref()).map_or(0, |at| at + 1);
            state.selected.set(found.get(next).or(found.first()).cloned());
        }
    };
    Effect::new(move || {
        graph.trace.set(None);
        // The details take their room from the canvas first.
        state
            .selected
            .get()
            .into_iter()
            .for_each(|name| request_animation_frame(move || on_canvas(&|canvas| browser::reveal(canvas, &name))));
    });
    let export = move |canvas: &web_sys::HtmlElement| {
        _ = browser::download("lineage.svg", &browser::standalone_svg(canvas).as_bytes().into())
    };
    let is_empty = move || outline.with(|it| it.links.is_empty());
    view! {
        <section class="panel lineage">
            <div class="bar">
                <h2>"Lineage"</h2>
                <input type="search" aria-label="Find in the graph" placeholder="Find" bind:value=graph.search on:keydown=find_next />
                <p class="hint"></p>
                {sql_button("Refresh all", "REFRESH MATERIALIZED LAKE VIEWS".into())}
            </div>
            {move || state.shown_run.get().map(|run| banner(format!("As of the run at {}", format::moment(run.started_at)), "Back to now", move || state.shown_run.set(None)))}
            {move || graph.focus.get().map(|name| banner(format!("Only {name} and its neighbours"), "Show all", move || graph.focus.set(None)))}
            <div class="canvas" tabindex="0" role="group" aria-label="Graph" node_ref=canvas>{move || outline.with(|outline| drawing(graph, outline))}</div>
            <div class="graph-tools" hidden=is_empty>
                {folds(graph)}
                <div class="jumps">
                    <button aria-label="Zoom out" on:click=move |_| on_canvas(&|canvas| browser::zoom(canvas, 0.8))>"−"</button>
                    <button aria-label="Zoom in" on:click=move |_| on_canvas(&|canvas| browser::zoom(canvas, 1.25))>"+"</button>
                    <button on:click=move |_| on_canvas(&browser::fit)>"Fit"</button>
                    <button title="Download the graph" on:click=move |_| on_canvas(&export)>"SVG"</button>
                </div>
            </div>
            <Details graph />
        </section>
    }
}

fn banner(text: String, label: &'static str, undo: impl Fn() + 'static) -> impl IntoView {
    view! { <p class="banner"><span>{text}</span><button on:click=move |_| undo()>{label}</button></p> }
}

/// A switch for each schema.
fn folds(graph: Graph) -> impl IntoView {
    let state = State::get();
    let schemas = Memo::new(move |_| state.lineage.with(outline::schemas));
    let fold = move |schema: String| {
        let (own, key) = (schema.clone(), schema.clone());
        let is_folded = move || graph.folded.with(|all| all.contains(&own)).to_string();
        let toggle = move |_| graph.folded.update(|all| _ = all.remove(&key) || all.insert(key.clone()));
        view! { <button aria-label=format!("Collapse {schema}") aria-pressed=is_folded on:click=toggle>{schema.clone()}</button> }
    };
    view! { <div class="folds"><small>"Collapse"</small>{move || schemas.get().into_iter().map(fold).collect_view()}</div> }
}

fn drawing(graph: Graph, outline: &Outline) -> AnyView {
    let (state, layout) = (State::get(), layout::arrange(&outline.links));
    if layout.nodes.is_empty() {
        return view! { <p class="empty" hidden=move || state.is_busy()>"Create a materialized lake view, and it appears here with what it reads."</p> }.into_any();
    }
    let edge = move |(source, view, path): (String, String, String)| {
        let class =
            Memo::new(move |_| match graph.trace.with(|trace| trace.as_ref().map(|it| it.has_edge(&source, &view))) {
                _ if state.live.with(|live| matches!(live.get(&view), Some(Live::Running(_)))) => "edge flowing",
                Some(true) => "edge traced",
                Some(false) => "edge faded",
                None => "edge",
            });
        view! { <path class=class d=path marker-end="url(#arrow)" /> }
    };
    let node = |(name, x, y): (String, f64, f64)| node::node(graph, outline.groups.get(&name).cloned(), name, (x, y));
    view! {
        <svg viewBox=format!("0 0 {} {}", layout.width, layout.height) style:max-width=format!("{}px", layout.width) style:min-width=format!("{}px", layout.width * MIN_SCALE)>
            <defs>
                <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="5" markerHeight="5" orient="auto">
                    <path d="M0,0 L8,4 L0,8 z" />
                </marker>
            </defs>
            {layout.edges.into_iter().map(edge).collect_view()}
            {layout.nodes.into_iter().map(node).collect_view()}
        </svg>
    }
    .into_any()
}
