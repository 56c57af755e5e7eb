//! Chooses between refreshing a view in part and rebuilding it, and says why.

use super::cost::{self, Estimator};
use super::rules::Pair;
use super::shape::{Obstacle, Shape};
use super::sources::{self, SourceChange, SourceChanges};
use super::totals::Totals;
use super::tree::Node;
use crate::error::Result;
use crate::job::Job;
use crate::statements::counted;
use crate::views::build::Recipe;
use crate::views::definition::{ENGINE_VERSION, LakeView, SPARK};
use arrow::datatypes::DataType;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::LogicalPlan;
use mlv_delta::Metadata;
use mlv_spark::{Construct, Plan, Preference};

pub(crate) const POLICY: &str = mlv_spark::Settings::REFRESH_POLICY;
/// Each term of a change is planned by itself, which a very large plan does not repay.
const MAX_NODES: usize = 1000;

/// The view's own, or else the session's.
pub(crate) fn preference_of(job: &Job, view: &Metadata) -> Result<Preference> {
    let text = view.configuration.get(POLICY).map(String::as_str).or(job.context.settings.get(POLICY));
    Ok(Preference::parse(text.unwrap_or("auto"))?)
}

pub(crate) enum Choice {
    /// With the reason.
    Full(String),
    Incremental(Box<Analysis>),
    /// Only the clock has moved, and not so as to matter.
    Unchanged,
}

pub(crate) struct Analysis {
    pub(super) new: Node,
    /// As the clock made it at the last refresh, if it reads the clock.
    pub(super) old: Option<Node>,
    pub(super) shape: Shape,
    pub(super) sources: SourceChanges,
    pub(super) totals: Totals,
}

impl Analysis {
    pub(super) fn root(&self) -> Pair<'_> {
        Pair { old: self.old.as_ref().unwrap_or(&self.new), new: &self.new }
    }

    /// The rows and bytes of the files that hold its sources' changes.
    pub fn change_size(&self) -> (u64, u64) {
        let size = |source: &SourceChange| {
            let (added, removed) = source.row_counts();
            (added + removed, source.pieces().iter().map(|piece| piece.bytes).sum::<u64>())
        };
        self.sources.values().map(size).fold((0, 0), |all, own| (all.0 + own.0, all.1 + own.1))
    }
}

fn tree_of(job: &Job, plan: &Plan) -> Result<Option<Node>> {
    let mut nodes = 0;
    let is_huge = plan.logical().exists(|_| {
        nodes += 1;
        Ok(nodes > MAX_NODES)
    })?;
    Ok(if is_huge { None } else { Node::of(&job.optimized(plan.logical())?).ok() })
}

fn shape_of(root: Pair, recipe: &Recipe, view: &Metadata) -> Result<Shape> {
    let schema = view.schema()?;
    // An empty string in a partition column is stored as NULL.
    let is_faithful = |at: &usize| {
        !schema.partition_indices.contains(at) || *schema.logical.field(*at).data_type() != DataType::Utf8View
    };
    let places = (0..root.new.schema.fields().len())
        .map(|at| Some(at).filter(|at| *at < recipe.columns.len()).filter(is_faithful));
    Ok(Shape::of(root, places.collect(), recipe.definition.constraints.iter().any(|constraint| constraint.drops)))
}

/// The plan for a rebuild, where a later refresh in part needs another than the query's own: one that breaks ties and
/// keeps totals. The totals are `None` if they are not being kept.
pub(crate) async fn for_rebuild(job: &Job, recipe: &Recipe, view: &Metadata) -> Result<(Option<Plan>, Option<Totals>)> {
    let keeps_totals = match preference_of(job, view)? {
        _ if recipe.intake.is_some() => return Ok((None, None)),
        Preference::Full => false,
        Preference::Auto => !cost::is_small(recipe.tables.values().map(|table| &**table)),
        _ => true,
    };
    let has = |test: fn(&LogicalPlan) -> bool| recipe.plan.logical().exists(|node| Ok(test(node)));
    let (has_window, totals) = (has(|node| matches!(node, LogicalPlan::Window(_)))?, Totals::default());
    let is_needed =
        has_window || (keeps_totals && has(|node| matches!(node, LogicalPlan::Aggregate(_) | LogicalPlan::Limit(_)))?);
    let mut plan = None;
    if let Some(tree) = if is_needed { tree_of(job, &recipe.plan)? } else { None } {
        let totalled =
            if keeps_totals { shape_of(Pair { old: &tree, new: &tree }, recipe, view)?.totalled } else { Vec::new() };
        if has_window || !totalled.is_empty() {
            plan = Some(recipe.plan.with_logical(totals.tapped(job, &tree, &totalled).await?));
        }
    }
    Ok((plan, keeps_totals.then_some(totals)))
}

/// For a view that may be out of date. `cause` says why it may.
pub(crate) async fn choose(job: &Job, view: &LakeView, recipe: &Recipe, cause: &str) -> Result<Choice> {
    let (metadata, full) = (&view.snapshot.metadata, |reason: String| Ok(Choice::Full(reason)));
    let preference = preference_of(job, metadata)?;
    if let Some(reason) = reason_before_planning(job, view, recipe, cause, preference).await? {
        return full(reason);
    }
    let mut sources = match sources::changes(job, view, recipe).await? {
        Ok(sources) => sources,
        Err(reason) => return full(reason),
    };
    let Some(new) = tree_of(job, &recipe.plan)? else {
        return full("Its query is too large to follow changes through".into());
    };
    let mut old = None;
    if recipe.plan.constructs.reads_clock() {
        let then = Job { now_micros: view.state.clock, ..job.clone() };
        // A clock in a constant may make the query fail at one time and not at another.
        old = Recipe::stored(&then, view, None)
            .await
            .ok()
            .map(|recipe| tree_of(job, &recipe.plan))
            .transpose()?
            .flatten();
        if old.is_none() {
            return full(explained(Obstacle::Clock, recipe));
        }
    }
    let root = Pair { old: old.as_ref().unwrap_or(&new), new: &new };
    if !root.new.all().iter().zip(root.old.all()).all(|(new, old)| new.inputs.len() == old.inputs.len()) {
        return full(explained(Obstacle::Clock, recipe));
    }
    let mut shape = shape_of(root, recipe, metadata)?;
    // Another version may plan the query otherwise, and break ties otherwise.
    let is_own = view.state.engine == ENGINE_VERSION;
    let totals = match &view.state.totals {
        Some(files) if is_own => Totals::load(&job.lake, &metadata.id, files, &new).await?,
        _ => Some(Totals::default()).filter(|_| shape.totalled.is_empty()),
    };
    let with_totals = totals.as_ref().map_or_else(|| shape.totalled.iter().copied().collect(), Totals::nodes);
    if let Some(obstacle) = shape.obstacle(root, &with_totals) {
        return full(explained(obstacle, recipe));
    }
    if sources.is_empty() && root.new.all().iter().zip(root.old.all()).all(|(new, old)| new.acts_as(old)) {
        return Ok(Choice::Unchanged);
    }
    let Some(totals) = totals.filter(|_| is_own) else {
        return full(match is_own {
            true => format!("{cause}, and it has no totals yet to add the change to"),
            false => format!("{cause}, and another version of mlv wrote it"),
        });
    };
    if preference == Preference::Auto {
        let budget = cost::comparing_budget(&new);
        for source in sources.values_mut().filter(|source| cost::of_comparing(source) < budget) {
            source.settle(job).await?;
        }
    }
    let estimator = Estimator { view: &view.snapshot, sources: &sources, shape: &shape, with_totals: &with_totals };
    if preference == Preference::Auto && !estimator.favours_incremental(root) {
        let rows = sources.values().map(|source| source.row_counts()).map(|(added, removed)| added + removed).sum();
        return full(format!(
            "{cause}, and a rebuild is quicker than following {}",
            counted(rows, "added or removed row")
        ));
    }
    Ok(Choice::Incremental(Box::new(Analysis { new, old, shape, sources, totals })))
}

/// Why only a rebuild will do, where that shows before any change is read.
async fn reason_before_planning(
    job: &Job,
    view: &LakeView,
    recipe: &Recipe,
    cause: &str,
    preference: Preference,
) -> Result<Option<String>> {
    if recipe.intake.is_some() || !view.is_intact().await? {
        return Ok(Some(cause.into()));
    }
    let tables = recipe.tables.values().chain([&view.snapshot]).map(|table| &**table);
    let random = recipe.plan.constructs.find(|it| matches!(it, Construct::Random(_)));
    let replaced =
        recipe.sources.iter().find(|(name, now)| view.state.sources.get(*name).is_none_or(|then| then.id != now.id));
    Ok(Some(if job.lake.cluster.is_some() {
        format!("{cause}, and it is rebuilt on Spark")
    } else if view.state.engine == SPARK {
        format!("{cause}, and Spark computed it last")
    } else if preference == Preference::Full {
        format!("{cause}, and {POLICY} is full")
    } else if let Some(found @ (Construct::Random(name), _)) = random {
        format!("{name}(){} gives other values each time", recipe.place(found))
    } else if let Some(source) = &recipe.opaque_source {
        format!("It reads {source}, whose changes cannot be followed")
    } else if let Some((name, _)) = replaced {
        format!("{name} was replaced")
    } else if preference == Preference::Auto && cost::is_small(tables) {
        format!("{cause}, and a view this small is quicker to rebuild")
    } else {
        return Ok(None);
    }))
}

fn explained(obstacle: Obstacle, recipe: &Recipe) -> String {
    const EXACT: [&str; 8] = ["count", "count_if", "min", "max", "rank", "dense_rank", "row_number", "grouping"];
    const MAYBE_EXACT: [&str; 2] = ["sum", "avg"];
    let first_of =
        |tests: &[&dyn Fn(Construct) -> bool]| match tests.iter().find_map(|test| recipe.plan.constructs.find(test)) {
            Some(found @ (Construct::Aggregate { name, .. } | Construct::Window { name, .. }, _)) => {
                format!("{name}(){}", recipe.place(found))
            }
            Some(found) => recipe.place(found),
            None => String::new(),
        };
    let inexact = |name: Option<&str>, lenient: bool| {
        name.is_some_and(|name| !EXACT.contains(&name) && (lenient || !MAYBE_EXACT.contains(&name)))
    };
    let name_of = |construct| match (construct, obstacle) {
        (Construct::Aggregate { name, .. }, Obstacle::Aggregate)
        | (Construct::Window { name, .. }, Obstacle::Window) => Some(name),
        _ => None,
    };
    match obstacle {
        Obstacle::Clock => format!(
            "The clock{} changes more than which rows a filter keeps",
            first_of(&[&|it| it == Construct::Clock])
        ),
        Obstacle::Limit => {
            format!("LIMIT{} makes each row depend on all the others", first_of(&[&|it| it == Construct::Limit]))
        }
        Obstacle::WholeWindow => {
            let call = first_of(&[&|it| matches!(it, Construct::Window { is_partitioned: false, .. })]);
            format!("The window of {call} has no PARTITION BY, so each row depends on all the others")
        }
        Obstacle::Aggregate | Obstacle::Window => format!(
            "The result of {} depends on the order of its rows, and the view holds no key to replace it by. A float or a nested value cannot be one",
            first_of(&[&|it| inexact(name_of(it), false), &|it| inexact(name_of(it), true)])
        ),
    }
}
