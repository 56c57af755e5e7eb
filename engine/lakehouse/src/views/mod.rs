//! Materialized lake views: their definitions, their graph, and the runs that refresh them.

mod all_views;
mod build;
pub(crate) mod column_lineage;
mod commit;
mod constraints;
mod create;
mod definition;
mod difference;
pub(crate) mod dropped;
mod forecast;
mod graph;
mod incremental;
mod ingest;
mod lineage;
mod report;
mod run;
mod trial;
mod update;
mod validate;

pub(crate) use all_views::Definitions;
pub(crate) use build::Recipe;
pub(crate) use commit::remove_side_files;
pub(crate) use constraints::Checker;
pub(crate) use create::{create, prepare};
pub(crate) use definition::{Constraint, LakeView, is_lake_view, option_clauses, preamble, query_of};
pub(crate) use difference::Difference;
pub(crate) use forecast::explain as explain_refresh;
pub(crate) use graph::{Graph, check_acyclic, check_acyclic_without, mentions, readers_of};
pub(crate) use incremental::{Handover, fabric_obstacle, with_schema};
pub(crate) use lineage::lineage;
pub(crate) use report::lease_name;
pub(crate) use run::{refresh, with_run_columns};
pub(crate) use trial::{Computed, try_constraints, validate_definition};
pub(crate) use validate::validate;

/// The `mlv.` properties that users set.
pub(crate) const USER_PROPERTIES: [&str; 2] = [incremental::POLICY, report::SIMULATED_DURATION];
