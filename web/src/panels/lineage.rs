//! The lineage graph, live during a run.

use super::details::Details;
use super::sql_button;
use crate::format;
use crate::layout::{self, NODE_HEIGHT, NODE_WIDTH};
use crate::state::{Live, State};
use leptos::prelude::*;
use mlv_api::{LineageNode, ObjectKind, Policy, Status};

const NAME_CHARS: usize = 22;
/// The graph shrinks this far to fit, and then scrolls.
const MIN_SCALE: f64 = 0.7;

/// What a node says.
#[derive(Clone, PartialEq)]
struct Face {
    status: &'static str,
    class: &'static str,
    rows: Option<u64>,
    dropped: u64,
    is_view: bool,
}

impl Face {
    fn of(node: &LineageNode, live: Option<&Live>) -> Self {
        let (mut rows, mut dropped) = (node.rows, node.rows_dropped);
        let (status, class) = match (live, &node.last_run) {
            _ if node.kind == ObjectKind::Missing => ("Missing", "failed"),
            (None, _) if node.problem.is_some() => ("Broken", "failed"),
            _ if node.kind == ObjectKind::Shortcut => ("Shortcut", "plain"),
            _ if node.kind == ObjectKind::Files => ("Files", "plain"),
            _ if node.kind != ObjectKind::MaterializedLakeView => ("Table", "plain"),
            (Some(Live::Waiting), _) => ("Waiting", "plain"),
            (Some(Live::Running(written)), _) => {
                (rows, dropped) = (Some(*written), 0);
                format::status(Status::InProgress)
            }
            (Some(Live::Finished(run)), _) => {
                if run.status == Status::Completed && run.policy == Some(Policy::FullRefresh) {
                    (rows, dropped) = (Some(run.rows_added), run.rows_dropped);
                }
                format::outcome(run)
            }
            (None, Some(run)) if run.status != Status::Completed => format::outcome(run),
            (None, _) if node.stale => ("Stale", "warn"),
            (None, run) => run.as_ref().map_or(("Up to date", "ok"), format::outcome),
        };
        Self { status, class, rows, dropped, is_view: node.kind == ObjectKind::MaterializedLakeView }
    }
}

#[component]
pub fn LineagePanel() -> impl IntoView {
    let state = State::get();
    let links = Memo::new(move |_| {
        state
            .lineage
            .with(|graph| graph.nodes.iter().map(|node| (node.name.clone(), node.sources.clone())).collect::<Vec<_>>())
    });
    let graph = move || {
        let layout = links.with(|links| layout::arrange(links));
        if layout.nodes.is_empty() {
            return view! { <p class="empty" hidden=move || state.is_busy()>"Create a materialized lake view, and it appears here with what it reads."</p> }.into_any();
        }
        let edge = move |(view, path): (String, String)| {
            let is_flowing = move || state.live.with(|live| matches!(live.get(&view), Some(Live::Running(_))));
            view! { <path class="edge" class:flowing=is_flowing d=path marker-end="url(#arrow)" /> }
        };
        let size = format!("max-width: {}px; min-width: {}px", layout.width, layout.width * MIN_SCALE);
        view! {
            <svg viewBox=format!("0 0 {} {}", layout.width, layout.height) style=size>
                <defs>
                    <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="5" markerHeight="5" orient="auto">
                        <path d="M0,0 L8,4 L0,8 z" />
                    </marker>
                </defs>
                {layout.edges.into_iter().map(edge).collect_view()}
                {layout.nodes.into_iter().map(|(name, x, y)| node(name, x, y)).collect_view()}
            </svg>
        }
        .into_any()
    };
    view! {
        <section class="panel lineage">
            <div class="bar">
                <h2>"Lineage"</h2>
                <p class="hint">"Choose a node for its details"</p>
                {sql_button("Refresh all", "REFRESH MATERIALIZED LAKE VIEWS".into())}
            </div>
            <div class="canvas">{graph}</div>
            <Details />
        </section>
    }
}

fn node(name: String, x: f64, y: f64) -> impl IntoView {
    let (state, key) = (State::get(), StoredValue::new(name.clone()));
    let face = Memo::new(move |_| {
        let (graph, live, name) = (state.lineage.read(), state.live.read(), key.get_value());
        graph.nodes.iter().find(|node| node.name == name).map(|node| Face::of(node, live.get(&name)))
    });
    let is_selected = move || state.selected.with(|selected| *selected == Some(key.get_value()));
    let toggle = move || {
        state
            .selected
            .update(|selected| *selected = Some(key.get_value()).filter(|name| Some(name) != selected.as_ref()))
    };
    let (schema, table) = name
        .split_once('.')
        .map(|(schema, table)| (shorten(schema, NAME_CHARS / 2), shorten(table, NAME_CHARS)))
        .unwrap_or_default();
    let contents = move || {
        let Face { status, class, rows, dropped, is_view } = face.get()?;
        Some(view! {
            <g class=format!("{class} {}", if is_view { "view" } else { "source" })>
                <rect width=NODE_WIDTH height=NODE_HEIGHT rx="8" />
                <text class="schema" x="12" y="20">{schema.clone()}</text>
                <text class="state" x=NODE_WIDTH - 12.0 y="20" text-anchor="end">{status}</text>
                <text class="name" x="12" y="41">{table.clone()}</text>
                <text class="rows" x="12" y="62">{rows.map(|rows| format::counted(rows, "row"))}</text>
                <text class="dropped" x=NODE_WIDTH - 12.0 y="62" text-anchor="end">{(dropped > 0).then(|| format!("{} dropped", format::number(dropped)))}</text>
            </g>
        })
    };
    view! {
        <g
            class="node"
            transform=format!("translate({x},{y})")
            role="button"
            tabindex="0"
            aria-label=name
            aria-pressed=move || is_selected().to_string()
            on:click=move |_| toggle()
            on:keydown=move |event| _ = ["Enter", " "].contains(&event.key().as_str()).then(toggle)
        >
            {contents}
        </g>
    }
}

fn shorten(text: &str, chars: usize) -> String {
    if text.chars().count() <= chars { text.to_owned() } else { text.chars().take(chars - 1).chain(['…']).collect() }
}
