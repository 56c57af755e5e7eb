//! Incremental refresh: a view's change is computed from its sources' changes, and only that is written.
//!
//! ```text
//! plan ──▶ tree ──▶ shape, cost ──▶ rules, fold ──▶ the view's change ──▶ apply
//!                        ▲               ▲
//!                        └── sources ────┘
//! ```

mod apply;
mod bag;
mod choice;
mod conversion;
mod cost;
mod fabric;
mod fold;
mod keys;
mod refresh;
mod rules;
mod shape;
mod sources;
mod ties;
pub(super) mod totals;
mod tree;
mod verify;

pub(crate) use bag::with_schema;
pub(super) use bag::{Bag, count};
pub(super) use choice::{Choice, POLICY, choose, for_rebuild, preference_of};
pub(super) use fabric::fabric_choice;
pub(crate) use fabric::fabric_obstacle;
pub(super) use refresh::refresh;
pub(crate) use sources::Handover;
pub(super) use verify::{Digest, verify};
