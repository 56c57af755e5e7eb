//! Materialized lake views: their definitions, their graph, and the runs that refresh them.

mod build;
mod commit;
mod constraints;
mod create;
mod definition;
pub(crate) mod dropped;
mod forecast;
mod graph;
mod incremental;
mod ingest;
mod lineage;
mod report;
mod run;
mod update;
mod validate;

pub(crate) use commit::remove_side_files;
pub(crate) use create::create;
pub(crate) use definition::{LakeView, is_lake_view, option_clauses, query_of};
pub(crate) use forecast::explain as explain_refresh;
pub(crate) use graph::{Graph, check_acyclic, check_acyclic_without, readers_of};
pub(crate) use incremental::Handover;
pub(crate) use lineage::lineage;
pub(crate) use report::lease_name;
pub(crate) use run::{refresh, with_run_columns};
pub(crate) use validate::validate;

/// The `mlv.` properties that users set.
pub(crate) const USER_PROPERTIES: [&str; 2] = [incremental::POLICY, report::SIMULATED_DURATION];
