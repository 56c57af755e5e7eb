//! Merges a change into an aggregate's known results, so that a group is computed again only when it is in doubt.

use super::bag::{Delta, Encoder, SIGN, plan_of, split, with_schema};
use super::keys::{Keys, is_usable};
use super::rules::{Differ, Pair, When};
use super::tree::{Node, Op, columns_of, project, row_counter};
use crate::error::Result;
use crate::scan::{self, DeltaScan};
use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, PrimitiveArray, RecordBatch, UInt32Array, make_comparator};
use arrow::compute::{SortOptions, concat_batches, filter_record_batch, interleave, take};
use arrow::datatypes::{ArrowNativeTypeOp, ArrowPrimitiveType, DataType, Decimal128Type, Float64Type, Int64Type};
use datafusion::common::float_semantics::has_float_leaf;
use datafusion::common::{HashMap, ScalarValue};
use datafusion::logical_expr::{Expr, LogicalPlan, lit};
use itertools::Itertools;
use std::cmp::Ordering;
use std::sync::Arc;

/// How a call's result follows from its old result and from its results over the added and the removed rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Folding {
    Count,
    Sum,
    /// The value that compares so with all the others.
    Extreme(Ordering),
    Impossible,
}

impl Folding {
    pub fn of(call: &Expr) -> Self {
        let Expr::AggregateFunction(call) = call else { return Self::Impossible };
        match call.func.name() {
            "min" | "bool_and" => Self::Extreme(Ordering::Less),
            "max" | "bool_or" => Self::Extreme(Ordering::Greater),
            "count" if !call.params.distinct => Self::Count,
            "sum" if !call.params.distinct => Self::Sum,
            _ => Self::Impossible,
        }
    }
}

pub(super) fn has_foldable_keys(node: &Node) -> bool {
    matches!(&node.op, Op::Aggregate { keys, .. } if node.schema.fields()[..keys.len()].iter().all(|key| is_usable(key.data_type())))
}

/// What one call's results say of each group.
struct Folded {
    values: ArrayRef,
    in_doubt: Vec<bool>,
    /// A row must remain for it to have this result.
    proves_a_row: Vec<bool>,
}

/// The old results, and those over the added and the removed rows. Each has a row for every group.
type Parts = [ArrayRef; 3];

fn totalled<T: ArrowPrimitiveType>([old, added, removed]: &Parts, is_count: bool) -> Folded {
    let ([old, added, removed], is_float) =
        ([old, added, removed].map(|part| part.as_primitive::<T>()), T::DATA_TYPE.is_floating());
    let total = |row: usize| {
        let [old, added, removed] = [old, added, removed].map(|part| part.is_valid(row).then(|| part.value(row)));
        let gained = old.zip(added).map(|(a, b)| a.add_wrapping(b)).or(old).or(added)?;
        Some(removed.map_or(gained, |removed| gained.sub_wrapping(removed)))
    };
    let values: PrimitiveArray<T> = (0..old.len()).map(total).collect();
    let is_zero = |row: usize| values.is_null(row) || values.value(row).is_zero();
    // A total of 0 may be NULL, where no value is left. Floats are never subtracted, since the error would stay.
    let in_doubt =
        (0..values.len()).map(|row| !is_count && removed.is_valid(row) && (is_float || is_zero(row))).collect_vec();
    let proves_a_row = (0..values.len()).map(|row| !in_doubt[row] && !is_zero(row)).collect();
    Folded { values: Arc::new(values.with_data_type(old.data_type().clone())), in_doubt, proves_a_row }
}

fn extreme([old, added, removed]: &Parts, best: Ordering) -> Result<Folded> {
    let compare = make_comparator(added, old, SortOptions::default())?;
    let is_bettered = |row| added.is_valid(row) && (old.is_null(row) || compare(row, row) == best);
    let values =
        interleave(&[old, added], &(0..old.len()).map(|row| (usize::from(is_bettered(row)), row)).collect_vec())?;
    let compare = make_comparator(&values, removed, SortOptions::default())?;
    let in_doubt = (0..old.len())
        .map(|row| removed.is_valid(row) && (values.is_null(row) || compare(row, row) != best))
        .collect_vec();
    let proves_a_row = (0..old.len()).map(|row| !in_doubt[row] && values.is_valid(row)).collect();
    Ok(Folded { values, in_doubt, proves_a_row })
}

fn folded(call: &Expr, parts: &Parts) -> Result<Folded> {
    Ok(match (Folding::of(call), parts[0].data_type()) {
        (folding @ (Folding::Count | Folding::Sum), DataType::Int64) => {
            totalled::<Int64Type>(parts, folding == Folding::Count)
        }
        (Folding::Sum, DataType::Decimal128(..)) => totalled::<Decimal128Type>(parts, false),
        (Folding::Sum, DataType::Float64) => totalled::<Float64Type>(parts, false),
        // Inside a list or a struct, the aggregates take `-0.0` for `0.0`, and Arrow's order does not.
        (Folding::Extreme(best), own) if !(own.is_nested() && has_float_leaf(own)) => extreme(parts, best)?,
        _ => Folded {
            values: parts[0].clone(),
            in_doubt: vec![true; parts[0].len()],
            proves_a_row: vec![false; parts[0].len()],
        },
    })
}

/// The changed groups, numbered.
struct Groups {
    encoder: Encoder,
    columns: Vec<usize>,
    numbers: HashMap<Box<[u8]>, usize>,
}

impl Groups {
    /// For each row, its group, if that is among them.
    fn of_rows(&self, batch: &RecordBatch) -> Result<Vec<Option<usize>>> {
        Ok(self
            .encoder
            .rows(&batch.project(&self.columns)?)?
            .iter()
            .map(|key| self.numbers.get(key.data()).copied())
            .collect())
    }

    /// For each group, its row.
    fn places_in(&self, batch: &RecordBatch) -> Result<UInt32Array> {
        let mut places = vec![None; self.numbers.len()];
        self.of_rows(batch)?
            .into_iter()
            .zip(0..)
            .filter_map(|(group, row)| Some((group?, row)))
            .for_each(|(group, row)| places[group] = Some(row));
        Ok(places.into())
    }

    fn keeping(&self, batch: &RecordBatch, test: impl Fn(usize) -> bool) -> Result<RecordBatch> {
        let kept: BooleanArray = self.of_rows(batch)?.into_iter().map(|group| Some(group.is_some_and(&test))).collect();
        Ok(filter_record_batch(batch, &kept)?)
    }
}

impl Differ<'_> {
    pub fn can_fold(&self, node: &Node) -> bool {
        self.totals.rows(node.id, When::Old).is_some() || self.shape.stored_results(node).is_some()
    }

    /// The aggregate's rows at the last refresh, from its totals or from the view.
    fn known_results(&self, node: &Node) -> Result<LogicalPlan> {
        let Some(places) = self.shape.stored_results(node) else {
            return plan_of(&node.schema, &self.totals.rows(node.id, When::Old).unwrap_or_default());
        };
        let scan = scan::plan_of(DeltaScan::provider(self.own_job, self.view.clone()))?;
        let stored = scan.schema().columns();
        let column = |(place, field): (&Option<usize>, &arrow::datatypes::FieldRef)| {
            place.map_or(lit(ScalarValue::Int64(None)), |at| Expr::Column(stored[at].clone())).alias(field.name())
        };
        project(scan, places.iter().zip(node.schema.fields()).map(column).collect_vec())
    }

    async fn all_of(&self, plan: &LogicalPlan, node: &Node) -> Result<RecordBatch> {
        let batches: Vec<_> = self
            .job
            .collect_batches(plan)
            .await?
            .0
            .iter()
            .map(|batch| with_schema(batch, &node.schema))
            .try_collect()?;
        Ok(concat_batches(&node.schema, &batches)?)
    }

    pub async fn fold(&self, pair: Pair<'_>) -> Result<Option<Delta>> {
        let (node, schema) = (pair.new, &pair.new.schema);
        let (Op::Aggregate { keys, calls }, Some(change)) = (&node.op, self.planned(pair.input(0)).await?) else {
            return Ok(None);
        };
        let (partial, _held) = self.job.collect_batches(&node.over(vec![change], Some(SIGN))?).await?;
        let sides: Vec<[RecordBatch; 2]> = partial.iter().map(|batch| split(batch, schema)).try_collect()?;
        let [added, removed] = [0, 1].map(|at| concat_batches(schema, sides.iter().map(|sides| &sides[at])));
        let (added, removed, key_columns) = (added?, removed?, (0..keys.len()).collect_vec());
        let all_keys = concat_batches(schema, [&added, &removed])?.project(&key_columns)?;
        if all_keys.num_rows() == 0 {
            return Ok(None);
        }
        let mut groups =
            Groups { encoder: Encoder::new(all_keys.schema_ref())?, columns: key_columns, numbers: HashMap::default() };
        for key in &groups.encoder.rows(&all_keys)? {
            let next = groups.numbers.len();
            groups.numbers.entry(key.data().into()).or_insert(next);
        }
        let key_names = &columns_of(schema)[..keys.len()];
        let as_set = |keys: &RecordBatch| {
            Keys::of(keys.columns()[..key_names.len()].iter().map(|column| vec![column.clone()]).collect())
        };
        let old = self.all_of(&as_set(&all_keys)?.restrict(self.known_results(node)?, key_names)?, node).await?;
        let old = groups.keeping(&old, |_| true)?;

        let places = [groups.places_in(&old)?, groups.places_in(&added)?, groups.places_in(&removed)?];
        let key_places = groups.places_in(&all_keys)?;
        let mut columns: Vec<ArrayRef> =
            all_keys.columns().iter().map(|key| take(key, &key_places, None)).try_collect()?;
        let (mut in_doubt, mut remains) =
            (vec![false; key_places.len()], Vec::from_iter(places[2].iter().map(|row| row.is_none())));
        let mut is_counted = false;
        for (at, call) in (keys.len()..).zip(calls) {
            if self.shape.stored_results(node).is_some_and(|stored| stored[at].is_none()) {
                columns.push(arrow::array::new_null_array(schema.field(at).data_type(), key_places.len()));
                continue;
            }
            let part = |side: usize| take([&old, &added, &removed][side].column(at), &places[side], None);
            let result = folded(call, &[part(0)?, part(1)?, part(2)?])?;
            in_doubt.iter_mut().zip(result.in_doubt).for_each(|(all, own)| *all |= own);
            remains.iter_mut().zip(result.proves_a_row).for_each(|(all, own)| *all |= own);
            is_counted |= *call == row_counter();
            columns.push(result.values);
        }
        // With no GROUP BY, an aggregate has its row even over nothing.
        let is_gone = |group: usize| !remains[group] && is_counted && !keys.is_empty();
        let is_doubtful = |group: usize| !is_gone(group) && (in_doubt[group] || !remains[group]);
        let merged = RecordBatch::try_new(schema.clone(), columns)?;
        let mut new = vec![groups.keeping(&merged, |group| !is_gone(group) && !is_doubtful(group))?];
        let doubtful = groups.keeping(&merged, is_doubtful)?;
        if doubtful.num_rows() > 0 {
            let rows = as_set(&doubtful)?.restrict(self.rows(pair.input(0), When::New)?, keys)?;
            new.push(groups.keeping(&self.all_of(&node.over(vec![rows], None)?, node).await?, is_doubtful)?);
        }
        let new: Vec<_> = new.into_iter().map(mlv_spark::with_standard_nans).try_collect()?;
        if let Some(all) = self.totals.rows(node.id, When::Old) {
            let all = concat_batches(schema, &all)?;
            let is_untouched: BooleanArray =
                groups.of_rows(&all)?.into_iter().map(|group| Some(group.is_none())).collect();
            self.totals.set_new(node.id, [&[filter_record_batch(&all, &is_untouched)?][..], &new].concat());
        }
        Delta::of_batches(self.job, schema.clone(), new, vec![old]).await.map(Some)
    }
}
