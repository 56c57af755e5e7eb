//! What Fabric's optimal refresh would choose, as far as its documentation says. It may also rebuild what is small.

use crate::error::Result;
use crate::scan::DeltaScan;
use crate::views::build::Recipe;
use crate::views::definition::LakeView;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{JoinType, LogicalPlan};
use mlv_api::{Forecast, Policy};
use mlv_spark::Construct;
use std::collections::HashSet;

const INCREMENTAL_AGGREGATES: [&str; 4] = ["sum", "count", "min", "max"];

/// For a view over tables that has something to refresh.
pub(crate) async fn fabric_choice(view: &LakeView, recipe: &Recipe) -> Result<Forecast> {
    let full = |reason: String| Ok(Forecast { policy: Policy::FullRefresh, reason });
    if let Some(source) = &recipe.opaque_source {
        return full(format!("{source} is not a Delta table"));
    } else if let Some(Obstacle { what, at, .. }) = fabric_obstacle(recipe) {
        return full(format!(
            "{what}{} is not incremental in Fabric",
            at.map(|at| recipe.place(at)).unwrap_or_default()
        ));
    }
    if let Some((name, _)) = recipe.tables.iter().find(|(_, table)| !table.metadata.records_changes()) {
        return full(format!("{name} does not have delta.enableChangeDataFeed on"));
    }
    let must_be_still = on_right_sides(recipe.plan.logical())?;
    for (name, table) in &recipe.tables {
        let then = view.state.sources.get(name);
        if then == recipe.sources.get(name) {
            continue;
        }
        let old = match then.filter(|then| recipe.sources.get(name).is_some_and(|now| now.id == then.id)) {
            Some(then) => table.at_version(then.version).await.ok(),
            None => None,
        };
        let Some(old) = old.filter(|old| old.schema.fields == table.schema.fields) else {
            return full(format!("{name} was replaced, or its columns changed"));
        };
        if must_be_still.contains(&table.metadata.id) {
            return full(format!("{name} changed, and is in a subquery or on the right of an outer or semi join"));
        }
        if view.definition.hint.is_none() && !table.has_only_appended_since(old.version).await.unwrap_or(false) {
            return full(format!("{name} had updates or deletes, and the view has no REFRESH_HINT"));
        }
    }
    Ok(Forecast { policy: Policy::IncrementalRefresh, reason: "Its query and its sources' changes qualify".into() })
}

/// Something in a view's query that makes Fabric rebuild it every time.
pub(crate) struct Obstacle {
    pub what: String,
    pub at: Option<(Construct, mlv_api::Span)>,
    pub mend: &'static str,
}

pub(crate) fn fabric_obstacle(recipe: &Recipe) -> Option<Obstacle> {
    const LATER: &str = "Move it to a small view of its own, below this one, or to the query that reads the view.";
    if let Some(source) = &recipe.opaque_source {
        return Some(Obstacle {
            what: format!("Reading {source}"),
            at: None,
            mend: "Load it into a Delta table first.",
        });
    }
    let is_partitioned = recipe.tables.values().all(|table| !table.metadata.partition_columns.is_empty());
    recipe.plan.constructs.iter().find_map(|(construct, span)| {
        let (what, mend) = match construct {
            Construct::Aggregate { name, is_distinct: false } if INCREMENTAL_AGGREGATES.contains(&name) => return None,
            Construct::Aggregate { .. } if is_partitioned && groups_by_partition(recipe) => return None,
            Construct::Aggregate { name: "avg" | "mean", is_distinct: false } => {
                ("avg()".into(), "Store sum() and count(), and divide them where the view is read.")
            }
            Construct::Aggregate { name, is_distinct } => (
                format!("{name}({})", if is_distinct { "DISTINCT" } else { "" }),
                "Partition every source by a column that the view groups by.",
            ),
            Construct::Random(name) => (format!("{name}()"), "Compute it once, as the source is loaded."),
            Construct::Window { name, .. } => (format!("The window function {name}()"), LATER),
            Construct::Join(words) => (words.into(), "Use an inner, a left or a left semi join."),
            Construct::Clock => ("The clock".into(), LATER),
            Construct::Generator => ("A generator".into(), "Flatten the rows as the source is loaded."),
            Construct::Distinct => ("DISTINCT".into(), "Write GROUP BY with the same columns."),
            Construct::OrderBy => ("ORDER BY".into(), "Remove it: a table keeps no order."),
            Construct::Limit => ("LIMIT".into(), LATER),
            Construct::SetOperation => ("INTERSECT or EXCEPT".into(), LATER),
        };
        Some(Obstacle { what, at: Some((construct, span)), mend })
    })
}

fn groups_by_partition(recipe: &Recipe) -> bool {
    let is_selected =
        |partition: &String| recipe.columns.iter().any(|column| column.name.eq_ignore_ascii_case(partition));
    recipe.tables.values().all(|table| table.metadata.partition_columns.iter().any(is_selected))
}

/// The ids of the tables that Fabric needs to be unchanged.
fn on_right_sides(plan: &LogicalPlan) -> Result<HashSet<String>> {
    let mut ids = HashSet::new();
    plan.exists(|node| {
        if let LogicalPlan::Join(join) = node
            && (join.join_type != JoinType::Inner || join.right.max_rows() == Some(1))
        {
            join.right.exists(|below| {
                ids.extend(DeltaScan::read_by(below).map(|table| table.metadata.id.clone()));
                Ok(false)
            })?;
        }
        Ok(false)
    })?;
    Ok(ids)
}
