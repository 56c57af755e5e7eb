//! Materialized lake views: their definitions, their graph, and the runs that refresh them.

mod build;
mod constraints;
mod create;
mod definition;
pub(crate) mod dropped;
mod graph;
mod ingest;
mod lineage;
mod report;
mod run;
mod validate;

pub(crate) use create::create;
pub(crate) use definition::{LakeView, is_lake_view, option_clauses, query_of};
pub(crate) use graph::{Graph, check_acyclic, check_acyclic_without, readers_of};
pub(crate) use lineage::lineage;
pub(crate) use report::{SIMULATED_DURATION, lease_name};
pub(crate) use run::{refresh, with_run_columns};
pub(crate) use validate::validate;
