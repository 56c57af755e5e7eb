//! The graph as people see it: with row counts, staleness, problems and each view's last run.

use super::Graph;
use super::forecast::outlooks;
use crate::catalog::TableName;
use crate::error::Result;
use crate::job::Job;
use crate::runs::history;
use mlv_api::{Lineage, LineageNode, ObjectKind, Policy};
use std::collections::{BTreeMap, HashMap, HashSet};

/// How far back to look for a view's last run.
const RECENT_RUNS: usize = 200;

pub(crate) async fn lineage(job: &Job) -> Result<Lineage> {
    let graph = Graph::of_lake(job).await?;
    let runs = history::newest(&job.lake, RECENT_RUNS).await?;
    let sources =
        graph.views.values().flat_map(|node| &node.sources).filter(|(name, _)| !graph.views.contains_key(name));
    let sources: BTreeMap<&TableName, &ObjectKind> = sources.collect();
    let mut nodes = Vec::new();
    for (name, kind) in sources {
        let table = async {
            match job.pins.get(name).await? {
                Some(object) => job.pins.rows_of(&object).await,
                None => Ok(None),
            }
        };
        let (rows, problem) = table.await.map_or_else(
            |error| (None, Some(error.0.message)),
            |table| (table.and_then(|table| table.row_count()), None),
        );
        let name = name.to_string();
        nodes.push(LineageNode {
            name,
            kind: *kind,
            sources: Vec::new(),
            rows,
            rows_dropped: 0,
            stale: false,
            problem,
            last_run: None,
            outlook: None,
        });
    }
    let views_run = runs.iter().rev().flat_map(|run| &run.views);
    let last_runs: HashMap<_, _> = views_run.map(|run| (&run.view, run)).collect();
    let mut stale_views = HashSet::new();
    for (name, outlook) in outlooks(job, &graph, false).await {
        let (node, text) = (&graph.views[name], name.to_string());
        let stale = outlook.as_ref().is_ok_and(|outlook| outlook.own.policy != Policy::NoRefresh)
            || graph.parents(name).any(|parent| stale_views.contains(parent));
        stale_views.extend(stale.then_some(name));
        nodes.push(LineageNode {
            kind: ObjectKind::MaterializedLakeView,
            sources: node.sources.keys().map(TableName::to_string).collect(),
            rows: node.view.snapshot.row_count(),
            rows_dropped: node.view.state.rows_dropped,
            stale,
            problem: outlook.as_ref().err().map(|error| error.0.message.clone()),
            outlook: outlook.ok(),
            last_run: last_runs.get(&text).copied().cloned(),
            name: text,
        });
    }
    Ok(Lineage { nodes })
}
