//! One node of the graph: a table, a view, or a collapsed schema.

use super::Graph;
use super::layout::{NODE_HEIGHT, NODE_WIDTH};
use crate::format::{self, shortened};
use crate::state::{Live, State};
use leptos::prelude::*;
use mlv_api::{LineageNode, ObjectKind, Policy, Status, ViewRun};

const NAME_CHARS: usize = 22;
/// Of a collapsed schema's members, the first with one of these speaks for them all.
const URGENCY: [&str; 4] = ["failed", "running", "warn", "ok"];

/// What a node says.
#[derive(Clone, Default, PartialEq)]
struct Face {
    status: &'static str,
    class: &'static str,
    count: Option<String>,
    dropped: u64,
    policy: Option<Policy>,
    ailment: Option<String>,
    is_view: bool,
}

impl Face {
    fn of(node: &LineageNode, live: Option<&Live>) -> Self {
        let (mut rows, mut dropped, mut run) = (node.rows, node.rows_dropped, node.last_run.as_ref());
        let (status, class) = match (live, &node.last_run) {
            _ if node.kind == ObjectKind::Missing => ("Missing", "failed"),
            (None, _) if node.problem.is_some() => ("Broken", "failed"),
            _ if node.kind == ObjectKind::Shortcut => ("Shortcut", "plain"),
            _ if node.kind == ObjectKind::Files => ("Files", "plain"),
            _ if node.kind != ObjectKind::MaterializedLakeView => ("Table", "plain"),
            (Some(Live::Waiting), _) => ("Waiting", "plain"),
            (Some(Live::Running(written)), _) => {
                (rows, dropped, run) = (Some(*written), 0, None);
                format::status(Status::InProgress)
            }
            (Some(Live::Finished(own)), _) => {
                if own.status == Status::Completed && own.policy == Some(Policy::FullRefresh) {
                    (rows, dropped) = (Some(own.rows_added), own.rows_dropped);
                }
                run = Some(own);
                format::outcome(own)
            }
            (None, Some(run)) if run.status != Status::Completed => format::outcome(run),
            (None, _) if node.stale => ("Stale", "warn"),
            (None, run) => run.as_ref().map_or(("Up to date", "ok"), format::outcome),
        };
        let (count, is_view) =
            (rows.map(|rows| format::counted(rows, "row")), node.kind == ObjectKind::MaterializedLakeView);
        Self { status, class, count, dropped, policy: run.and_then(|run| run.policy), ailment: None, is_view }
    }

    fn in_past_run(node: &LineageNode, run: Option<&ViewRun>) -> Self {
        let is_view = node.kind == ObjectKind::MaterializedLakeView;
        let Some(run) = run else {
            return Self {
                status: if is_view { "Not in the run" } else { "Source" },
                class: "plain",
                is_view,
                ..Self::default()
            };
        };
        let ((status, class), count) = (
            format::outcome(run),
            format!("+{} −{}", format::number(run.rows_added), format::number(run.rows_removed)),
        );
        Self {
            status,
            class,
            count: Some(count),
            dropped: run.rows_dropped,
            policy: run.policy,
            ailment: None,
            is_view,
        }
    }

    fn of_all(faces: Vec<Self>) -> Self {
        let first = URGENCY.iter().find_map(|class| faces.iter().find(|face| face.class == *class)).or(faces.first());
        let noun = if faces.iter().all(|face| face.is_view) { "view" } else { "table" };
        Self {
            count: Some(format::counted(faces.len() as u64, noun)),
            dropped: faces.iter().map(|face| face.dropped).sum(),
            policy: None,
            ailment: faces.iter().find_map(|face| face.ailment.clone()),
            ..first.cloned().unwrap_or_default()
        }
    }
}

/// `members` are those of a collapsed schema.
pub fn node(graph: Graph, members: Option<Vec<String>>, name: String, (x, y): (f64, f64)) -> impl IntoView + use<> {
    let (state, key, is_group) = (State::get(), StoredValue::new(name.clone()), members.is_some());
    let members = StoredValue::new(members.unwrap_or_else(|| vec![name.clone()]));
    let face = Memo::new(move |_| {
        let face = |name: &String| {
            let nodes = graph.nodes.read();
            Some(match &*state.shown_run.read() {
                Some(run) => Face::in_past_run(nodes.get(name)?, run.views.iter().rfind(|view| view.view == *name)),
                None => Face {
                    ailment: graph.ailments.read().get(name).cloned(),
                    ..Face::of(nodes.get(name)?, state.live.read().get(name))
                },
            })
        };
        let mut faces: Vec<Face> = members.with_value(|names| names.iter().filter_map(face).collect());
        if is_group { Face::of_all(faces) } else { faces.pop().unwrap_or_default() }
    });
    let traced = Memo::new(move |_| graph.trace.read().as_ref().map(|it| it.columns_in(&members.read_value())));
    let is_faded = Memo::new(move |_| {
        traced.with(|it| it.as_deref() == Some(""))
            || !members.with_value(|all| all.iter().any(|it| graph.is_found(it)))
    });
    let is_selected = Memo::new(move |_| key.with_value(|key| state.selected.read().as_ref() == Some(key)));
    let toggle = move || match is_group {
        true => graph.folded.update(|folded| _ = folded.remove(&key.get_value())),
        false => state.selected.set((!is_selected.get()).then(|| key.get_value())),
    };
    let press = move |event: leptos::ev::KeyboardEvent| {
        if ["Enter", " "].contains(&event.key().as_str()) {
            event.prevent_default();
            toggle()
        }
    };
    let (schema, table) = name.split_once('.').unwrap_or(("schema", &name));
    let (schema, table) = (shortened(schema, NAME_CHARS / 2), shortened(table, NAME_CHARS));
    let contents = move || {
        let Face { status, class, count, dropped, policy, ailment, is_view } = face.get();
        let policy = policy.map(|policy| match policy {
            Policy::NoRefresh => "No refresh",
            Policy::IncrementalRefresh => "Incremental",
            Policy::FullRefresh => "Full",
        });
        let (traced, right) = (traced.get().filter(|columns| !columns.is_empty()), NODE_WIDTH - 12.0);
        let ailment =
            ailment.filter(|_| traced.is_none()).map(|it| shortened(&it, if policy.is_some() { 17 } else { 28 }));
        view! {
            <g class=format!("{class} {}", if is_view { "view" } else { "source" })>
                <rect width=NODE_WIDTH height=NODE_HEIGHT rx="8" />
                <text x="12" y="20">{schema.clone()}</text>
                <text class="state" x=right y="20" text-anchor="end">{status}</text>
                <text class="name" x="12" y="41">{table.clone()}</text>
                <text x="12" y="62">{count}</text>
                {(dropped > 0).then(|| view! { <text class="dropped" x=right y="62" text-anchor="end">{format!("{} dropped", format::number(dropped))}</text> })}
                <text class:traced=traced.is_some() x="12" y="80">{traced.as_ref().map(|columns| shortened(columns, 26)).or(policy.map(Into::into))}</text>
                {ailment.map(|ailment| view! { <text class="dropped" x=right y="80" text-anchor="end">{ailment}</text> })}
            </g>
        }
    };
    view! {
        <g class="node" class:faded=is_faded transform=format!("translate({x},{y})") role="button" tabindex="0" data-name=name.clone()
            aria-pressed=move || is_selected.get().to_string() on:click=move |_| toggle() on:keydown=press>
            {contents}
        </g>
    }
}
