use super::{Ident, Name, ParsedQuery};

#[derive(Debug, Clone, PartialEq)]
pub struct Test {
    pub name: Ident,
    /// The time that the clock shows.
    pub at: Option<Ident>,
    pub given: Vec<(Name, GivenRows)>,
    pub expectations: Vec<Expectation>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct GivenRows {
    /// Which of the table's the query gives. With none, it gives them all.
    pub columns: Vec<Ident>,
    pub query: ParsedQuery,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Expectation {
    pub view: Name,
    pub expected: Expected,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Expected {
    Rows(Box<GivenRows>),
    Nothing,
    Drops(u64),
    /// With the constraint's name.
    Failure(Ident),
}
