//! What a query is made of, and where, for telling its author why it cannot be refreshed in part.

use mlv_api::Span;
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Construct {
    /// It reads the time.
    Clock,
    /// A function that gives other values each time.
    Random(&'static str),
    Aggregate {
        name: &'static str,
        is_distinct: bool,
    },
    Window {
        name: &'static str,
        is_partitioned: bool,
    },
    Generator,
    Distinct,
    OrderBy,
    Limit,
    /// `INTERSECT` or `EXCEPT`.
    SetOperation,
    /// A right, full or anti join, by its keywords.
    Join(&'static str),
}

/// In the order that they were resolved.
#[derive(Debug, Clone, Default)]
pub struct Constructs(Vec<(Construct, Span)>);

/// Shared by a query and the views that it reads.
#[derive(Clone, Default)]
pub(crate) struct Notes(Arc<Mutex<Constructs>>);

impl Notes {
    pub fn add(&self, construct: Construct, span: Span) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).0.push((construct, span));
    }

    pub fn so_far(&self) -> Constructs {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Constructs {
    pub fn iter(&self) -> impl Iterator<Item = (Construct, Span)> {
        self.0.iter().copied()
    }

    pub fn find(&self, test: impl Fn(Construct) -> bool) -> Option<(Construct, Span)> {
        self.iter().find(|(construct, _)| test(*construct))
    }

    pub fn reads_clock(&self) -> bool {
        self.find(|construct| construct == Construct::Clock).is_some()
    }

    /// Whether the same tables may give other rows another time.
    pub fn is_volatile(&self) -> bool {
        self.find(|construct| matches!(construct, Construct::Clock | Construct::Random(_))).is_some()
    }
}
