//! An aggregate that keeps its values and computes its result from all of them at once.
//!
//! It serves what needs every value, such as a median. It also gives any other aggregate `DISTINCT`
//! and sliding windows, by computing each frame afresh as Spark does: taking a float back out of a
//! running sum would change the last digits.

use super::Aggregation;
use super::comparison::sort_keys;
use crate::{Result, Type};
use arrow::array::{Array, ArrayRef, AsArray, UInt32Array, new_empty_array};
use arrow::datatypes::{DataType, Field, FieldRef, Schema};
use datafusion::common::ScalarValue;
use datafusion::common::utils::SingleRowListArrayBuilder;
use datafusion::error::Result as FusionResult;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature, Volatility};
use datafusion::physical_expr::aggregate::AggregateExprBuilder;
use datafusion::physical_expr::expressions::Column;
use itertools::Itertools;
use std::collections::VecDeque;
use std::sync::Arc;

type Finish = Arc<dyn Fn(&ArrayRef) -> Result<ScalarValue> + Send + Sync>;

struct Replay {
    /// Says everything that `finish` depends on, since DataFusion tells aggregates apart by name.
    name: String,
    out: DataType,
    signature: Signature,
    finish: Finish,
}

pub(super) fn from_all_values(
    name: String,
    out: &Type,
    finish: impl Fn(&ArrayRef) -> Result<ScalarValue> + Send + Sync + 'static,
) -> Arc<AggregateUDF> {
    let signature = Signature::any(1, Volatility::Immutable);
    Arc::new(AggregateUDF::new_from_impl(Replay { name, out: out.to_arrow(), signature, finish: Arc::new(finish) }))
}

/// The same aggregate, run afresh over the kept values, or over the distinct ones.
pub(crate) fn replayed(aggregation: Aggregation) -> Result<Aggregation> {
    let Aggregation { function, value, distinct, .. } = &aggregation;
    let schema = Schema::new(vec![Field::new("value", value.ty.to_arrow(), true)]);
    let inner = AggregateExprBuilder::new(function.clone(), vec![Arc::new(Column::new("value", 0))])
        .schema(schema.into())
        .alias("inner")
        .build()?;
    let (name, out, distinct) =
        (format!("replay_{}_{distinct}_{}", function.name(), value.ty), inner.field().data_type().clone(), *distinct);
    let finish = move |values: &ArrayRef| {
        let mut accumulator = inner.create_accumulator()?;
        accumulator.update_batch(&[if distinct { without_repeats(values)? } else { values.clone() }])?;
        Ok(accumulator.evaluate()?)
    };
    let replay = Replay { name, out, signature: Signature::any(1, Volatility::Immutable), finish: Arc::new(finish) };
    Ok(Aggregation { function: Arc::new(AggregateUDF::new_from_impl(replay)), distinct: false, ..aggregation })
}

fn without_repeats(values: &ArrayRef) -> Result<ArrayRef> {
    let keys = sort_keys([values])?;
    let firsts = UInt32Array::from_iter_values((0..values.len() as u32).unique_by(|at| keys[0].row(*at as usize)));
    Ok(arrow::compute::take(values, &firsts, None)?)
}

impl AggregateUDFImpl for Replay {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> FusionResult<DataType> {
        Ok(self.out.clone())
    }

    fn state_fields(&self, args: StateFieldsArgs) -> FusionResult<Vec<FieldRef>> {
        Ok(vec![
            Field::new(
                format!("{}[values]", args.name),
                DataType::new_list(args.input_fields[0].data_type().clone(), true),
                true,
            )
            .into(),
        ])
    }

    fn accumulator(&self, args: AccumulatorArgs) -> FusionResult<Box<dyn Accumulator>> {
        let data_type = args.expr_fields[0].data_type().clone();
        Ok(Box::new(Kept { chunks: VecDeque::new(), rows: 0, data_type, result: None, finish: self.finish.clone() }))
    }

    fn default_value(&self, _: &DataType) -> FusionResult<ScalarValue> {
        ScalarValue::try_from(&self.out)
    }
}

struct Kept {
    chunks: VecDeque<ArrayRef>,
    rows: usize,
    data_type: DataType,
    /// Every row of a window's partition may ask for the same result.
    result: Option<ScalarValue>,
    finish: Finish,
}

impl Kept {
    fn all(&mut self) -> FusionResult<ArrayRef> {
        let chunks = self.chunks.iter().map(AsRef::as_ref).collect_vec();
        let all = if chunks.is_empty() { new_empty_array(&self.data_type) } else { arrow::compute::concat(&chunks)? };
        self.chunks = [all.clone()].into();
        Ok(all)
    }
}

impl Accumulator for Kept {
    fn update_batch(&mut self, values: &[ArrayRef]) -> FusionResult<()> {
        self.rows += values[0].len();
        self.chunks.push_back(values[0].clone());
        self.result = None;
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> FusionResult<()> {
        let (all, gone) = (self.all()?, values[0].len().min(self.rows));
        self.rows -= gone;
        (self.chunks, self.result) = ([all.slice(gone, self.rows)].into(), None);
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> FusionResult<()> {
        states[0].as_list::<i32>().iter().flatten().try_for_each(|values| self.update_batch(&[values]))
    }

    fn state(&mut self) -> FusionResult<Vec<ScalarValue>> {
        Ok(vec![SingleRowListArrayBuilder::new(self.all()?).build_list_scalar()])
    }

    fn evaluate(&mut self) -> FusionResult<ScalarValue> {
        let result = match self.result.take() {
            Some(result) => result,
            None => self.all().and_then(|all| Ok((self.finish)(&all)?))?,
        };
        Ok(self.result.insert(result).clone())
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.rows * self.data_type.primitive_width().unwrap_or(32)
    }
}

impl PartialEq for Replay {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.out == other.out
    }
}

impl Eq for Replay {}

impl std::hash::Hash for Replay {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl std::fmt::Debug for Replay {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl std::fmt::Debug for Kept {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} kept values", self.rows)
    }
}
