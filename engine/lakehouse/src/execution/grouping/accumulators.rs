//! Each call's state for many groups. Two are mlv's own, where DataFusion's would allocate for every group.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array, ListArray, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{filter, take};
use arrow::datatypes::{DataType, Field, UInt32Type};
use datafusion::error::Result;
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use datafusion::physical_expr::GroupsAccumulatorAdapter;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use mlv_compute::{Groups, LeastBytes};
use std::sync::Arc;

/// It can only give all its groups at once.
pub(in crate::execution) fn for_groups(call: &AggregateFunctionExpr) -> Result<Box<dyn GroupsAccumulator>> {
    let state = call.state_fields()?.first().map(|field| field.data_type().clone());
    match (call.fun().name(), state) {
        ("count", Some(DataType::List(value))) => {
            let pairs = Groups::new([DataType::UInt32, value.data_type().clone()].into_iter())?;
            Ok(Box::new(DistinctCounts { pairs, counts: Vec::new() }))
        }
        ("min", Some(DataType::LargeBinary)) => Ok(Box::new(Least(LeastBytes::default()))),
        _ if call.groups_accumulator_supported() => call.create_groups_accumulator(),
        _ => {
            let call = call.clone();
            Ok(Box::new(GroupsAccumulatorAdapter::new(move || call.create_accumulator())))
        }
    }
}

/// NULL in the rows that do not pass.
pub(in crate::execution) fn passing(values: &ArrayRef, passes: Option<&BooleanArray>) -> Result<ArrayRef> {
    let Some(passes) = passes else { return Ok(values.clone()) };
    let valid = NullBuffer::union(Some(&passes.values().clone().into()), passes.nulls());
    Ok(take(values, &UInt32Array::new((0..values.len() as u32).collect(), valid), None)?)
}

struct Least(LeastBytes);

impl GroupsAccumulator for Least {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        passes: Option<&BooleanArray>,
        count: usize,
    ) -> Result<()> {
        self.0.update(passing(&values[0], passes)?.as_binary(), groups, count);
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        self.update_batch(states, groups, None, count)
    }

    fn convert_to_state(&self, values: &[ArrayRef], passes: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        Ok(vec![passing(&values[0], passes)?])
    }

    fn state(&mut self, all: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(all)?])
    }

    fn evaluate(&mut self, _: EmitTo) -> Result<ArrayRef> {
        Ok(Arc::new(std::mem::take(&mut self.0).finish()))
    }

    fn size(&self) -> usize {
        self.0.bytes()
    }
}

/// A group's state is a list of its values.
struct DistinctCounts {
    /// Of a group and a value.
    pairs: Groups,
    counts: Vec<usize>,
}

impl DistinctCounts {
    fn add(&mut self, values: &ArrayRef, groups: Vec<u32>, count: usize) -> Result<()> {
        let mut pairs = [Arc::new(UInt32Array::from(groups)), values.clone()];
        if let Some(nulls) = values.logical_nulls() {
            let is_valid = BooleanArray::new(nulls.into_inner(), None);
            pairs = [filter(&pairs[0], &is_valid)?, filter(&pairs[1], &is_valid)?];
        }
        self.counts.resize(count, 0);
        let mut next = self.pairs.count() as u32;
        for (pair, group) in self.pairs.number(&pairs)?.into_iter().zip(pairs[0].as_primitive::<UInt32Type>().values())
        {
            self.counts[*group as usize] += usize::from(pair == next);
            next += u32::from(pair == next);
        }
        Ok(())
    }
}

fn lists(values: ArrayRef, offsets: OffsetBuffer<i32>) -> Result<Vec<ArrayRef>> {
    let element = Field::new_list_field(values.data_type().clone(), true);
    Ok(vec![Arc::new(ListArray::try_new(element.into(), offsets, values, None)?)])
}

impl GroupsAccumulator for DistinctCounts {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        passes: Option<&BooleanArray>,
        count: usize,
    ) -> Result<()> {
        self.add(&passing(&values[0], passes)?, groups.iter().map(|group| *group as u32).collect(), count)
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        let lists = states[0].as_list::<i32>();
        let repeated = |(group, length): (&usize, usize)| std::iter::repeat_n(*group as u32, length);
        let groups: Vec<u32> = groups.iter().zip(lists.offsets().lengths()).flat_map(repeated).collect();
        self.add(&lists.values().slice(lists.offsets()[0] as usize, groups.len()), groups, count)
    }

    fn convert_to_state(&self, values: &[ArrayRef], passes: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        lists(passing(&values[0], passes)?, OffsetBuffer::from_repeated_length(1, values[0].len()))
    }

    fn state(&mut self, _: EmitTo) -> Result<Vec<ArrayRef>> {
        let (pairs, offsets) = (self.pairs.columns(0..self.pairs.count())?, self.counts.iter().copied());
        let offsets = OffsetBuffer::<i32>::from_lengths(offsets);
        let (mut next_places, mut order) = (offsets.to_vec(), vec![0u32; self.pairs.count()]);
        for (group, pair) in pairs[0].as_primitive::<UInt32Type>().values().iter().zip(0..) {
            let place = &mut next_places[*group as usize];
            order[*place as usize] = pair;
            *place += 1;
        }
        lists(take(&pairs[1], &UInt32Array::from(order), None)?, offsets)
    }

    fn evaluate(&mut self, _: EmitTo) -> Result<ArrayRef> {
        Ok(Arc::new(Int64Array::from_iter_values(self.counts.iter().map(|count| *count as i64))))
    }

    fn size(&self) -> usize {
        self.pairs.bytes() + self.counts.capacity() * size_of::<usize>()
    }
}
