//! Follows one column up and down through `sys.column_lineage`.

use mlv_api::Row;
use std::collections::{BTreeSet, HashMap};

pub const SQL: &str = "SELECT source, source_column, view, column FROM sys.column_lineage";

/// A table and its column. With none, it stands for the choice of the view's rows.
pub type Column = (String, Option<String>);

#[derive(Clone, PartialEq)]
pub struct Trace {
    pub column: Column,
    pub upstream: Vec<Column>,
    pub downstream: Vec<Column>,
    edges: BTreeSet<(String, String)>,
}

impl Trace {
    /// `rows` are those of [`SQL`].
    pub fn of(column: Column, rows: &[Row]) -> Self {
        let links = || {
            rows.iter().filter_map(|row| Some([(row[0].clone()?, row[1].clone()), (row[2].clone()?, row[3].clone())]))
        };
        let mut edges = BTreeSet::new();
        let [downstream, upstream] = [0, 1].map(|from| {
            let mut onward = HashMap::<Column, Vec<[Column; 2]>>::new();
            links().for_each(|link| onward.entry(link[from].clone()).or_default().push(link));
            let (mut found, mut seen, mut next) = (vec![column.clone()], BTreeSet::new(), 0);
            while let Some(own) = found.get(next).cloned() {
                for link in onward.remove(&own).unwrap_or_default() {
                    edges.insert((link[0].0.clone(), link[1].0.clone()));
                    found.extend(seen.insert(link[1 - from].clone()).then(|| link[1 - from].clone()));
                }
                next += 1;
            }
            found.split_off(1)
        });
        Self { column, upstream, downstream, edges }
    }

    pub fn has_edge(&self, source: &str, view: &str) -> bool {
        self.edges.contains(&(source.into(), view.into()))
    }

    /// Empty where the trace does not pass.
    pub fn columns_in(&self, tables: &[String]) -> String {
        let own = self
            .upstream
            .iter()
            .chain([&self.column])
            .chain(&self.downstream)
            .filter(|(table, _)| tables.contains(table));
        Vec::from_iter(own.map(|(_, column)| column.as_deref().unwrap_or("its rows"))).join(", ")
    }
}
