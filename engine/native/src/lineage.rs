//! The lineage graph as text and as Mermaid.

use crate::output::printable;
use mlv_api::{Lineage, LineageNode, ObjectKind};

/// Each view, upstream first, with what it reads below it.
pub fn text(graph: &Lineage) -> String {
    let mut lines = Vec::new();
    for view in graph.nodes.iter().filter(|node| node.kind == ObjectKind::MaterializedLakeView) {
        lines.push(format!("{}  ({})", view.name, facts(view).join(", ")));
        for (at, source) in view.sources.iter().enumerate() {
            let is_missing = graph.nodes.iter().any(|node| node.name == *source && node.kind == ObjectKind::Missing);
            lines.push(format!(
                "  {} {source}{}",
                if at + 1 == view.sources.len() { "└─" } else { "├─" },
                if is_missing { "  (missing)" } else { "" }
            ));
        }
    }
    if lines.is_empty() { "There are no materialized lake views.".into() } else { printable(&lines.join("\n")) }
}

fn facts(view: &LineageNode) -> Vec<String> {
    let facts = [
        view.rows.map(|rows| format!("{rows} {}", if rows == 1 { "row" } else { "rows" })),
        (view.rows_dropped > 0).then(|| format!("{} dropped", view.rows_dropped)),
        view.stale.then(|| "stale".to_owned()),
        view.outlook.as_ref().filter(|_| view.stale).map(|next| format!("next {}", next.own.policy)),
        view.last_run.as_ref().map(|run| format!("last run {}", run.status)),
        view.problem.as_ref().map(|problem| format!("broken: {problem}")),
    ];
    facts.into_iter().flatten().collect()
}

pub fn mermaid(graph: &Lineage) -> String {
    let mut lines = vec!["flowchart LR".to_owned()];
    for (at, node) in graph.nodes.iter().enumerate() {
        // Mermaid reads markup inside quotes, so everything but plain name characters is an entity.
        let escape = |c: char| {
            if c.is_alphanumeric() || "._".contains(c) { c.to_string() } else { format!("#{};", u32::from(c)) }
        };
        let label: String = node.name.chars().map(escape).collect();
        lines.push(match node.kind {
            ObjectKind::MaterializedLakeView => format!("  n{at}(\"{label}\")"),
            ObjectKind::Missing => format!("  n{at}[\"{label} (missing)\"]"),
            _ => format!("  n{at}[(\"{label}\")]"),
        });
    }
    for (at, node) in graph.nodes.iter().enumerate() {
        let sources =
            node.sources.iter().filter_map(|source| graph.nodes.iter().position(|other| other.name == *source));
        lines.extend(sources.map(|source| format!("  n{source} --> n{at}")));
    }
    lines.join("\n")
}
