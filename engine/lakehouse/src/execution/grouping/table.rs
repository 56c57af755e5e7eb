//! The groups that one thread has seen, with each call's state.

use super::{Call, Grouping, Input, for_groups};
use crate::execution::stage::{batch_of, evaluated, evaluated_keys, stretch_of, stretches};
use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::filter;
use arrow::datatypes::SchemaRef;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::{Accumulator, EmitTo, GroupsAccumulator};
use futures::StreamExt;
use itertools::Itertools;
use mlv_compute::Groups;
use mlv_spark::BatchStream;
use std::sync::Arc;

pub(super) struct Table {
    grouping: Arc<Grouping>,
    /// With no keys, there is always one group.
    groups: Option<Groups>,
    states: Vec<State>,
}

enum State {
    Grouped(Box<dyn GroupsAccumulator>),
    Whole(Box<dyn Accumulator>),
}

impl Call {
    /// Its arguments and its filter.
    fn inputs(&self, rows: &RecordBatch) -> Result<(Vec<ArrayRef>, Option<ArrayRef>)> {
        let args = match self.function.is_distinct() {
            true => evaluated_keys(&self.args, rows)?,
            false => self.args.iter().map(|arg| evaluated(arg, rows)).try_collect()?,
        };
        Ok((args, self.filter.as_ref().map(|filter| evaluated(filter, rows)).transpose()?))
    }
}

impl Table {
    pub fn new(grouping: &Arc<Grouping>) -> Result<Self> {
        let types = (0..grouping.keys.len()).map(|at| grouping.states.field(at).data_type().clone());
        let groups = (types.len() > 0).then(|| Groups::new(types)).transpose()?;
        let state = |call: &Call| match groups {
            Some(_) => for_groups(&call.function).map(State::Grouped),
            None => call.function.create_accumulator().map(State::Whole),
        };
        Ok(Self { states: grouping.calls.iter().map(state).try_collect()?, groups, grouping: grouping.clone() })
    }

    /// Leaves an empty one.
    pub fn take(&mut self) -> Result<Self> {
        let empty = Self::new(&self.grouping)?;
        Ok(std::mem::replace(self, empty))
    }

    pub fn count(&self) -> usize {
        self.groups.as_ref().map_or(1, Groups::count)
    }

    pub fn bytes(&self) -> usize {
        let states = self.states.iter().map(|state| match state {
            State::Grouped(state) => state.size(),
            State::Whole(state) => state.size(),
        });
        self.groups.as_ref().map_or(0, Groups::bytes) + states.sum::<usize>()
    }

    pub fn add(&mut self, batch: &RecordBatch, input: Input) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let (keys, mut states) = match input {
            Input::Rows => (evaluated_keys(&self.grouping.keys, batch)?, &[][..]),
            Input::States => {
                let (keys, states) = batch.columns().split_at(self.grouping.keys.len());
                (keys.to_vec(), states)
            }
        };
        let numbers = self.groups.as_mut().map(|groups| groups.number(&keys)).transpose()?.unwrap_or_default();
        let (groups, count) = (numbers.into_iter().map(|group| group as usize).collect_vec(), self.count());
        for (call, state) in self.grouping.calls.iter().zip(&mut self.states) {
            if let Some((own, rest)) = states.split_at_checked(call.state.len()).filter(|_| input == Input::States) {
                states = rest;
                match state {
                    State::Grouped(state) => state.merge_batch(own, &groups, count)?,
                    State::Whole(state) => state.merge_batch(own)?,
                }
                continue;
            }
            let (args, passes) = call.inputs(batch)?;
            match (state, passes.as_ref().map(|passes| passes.as_boolean())) {
                (State::Grouped(state), passes) => state.update_batch(&args, &groups, passes, count)?,
                (State::Whole(state), None) => state.update_batch(&args)?,
                (State::Whole(state), Some(passes)) => {
                    state.update_batch(&args.iter().map(|arg| filter(arg, passes)).collect::<Result<Vec<_>, _>>()?)?;
                }
            }
        }
        Ok(())
    }

    /// Each row as the state of a group of its own. There must be keys.
    pub fn as_states(&self, rows: &RecordBatch) -> Result<RecordBatch> {
        let mut columns = evaluated_keys(&self.grouping.keys, rows)?;
        for (call, state) in self.grouping.calls.iter().zip(&self.states) {
            if let (State::Grouped(state), (args, passes)) = (state, call.inputs(rows)?) {
                columns.extend(state.convert_to_state(&args, passes.as_ref().map(|passes| passes.as_boolean()))?);
            }
        }
        batch_of(&self.grouping.states, columns, rows.num_rows())
    }

    pub fn into_states(self) -> Result<BatchStream> {
        let schema = self.grouping.states.clone();
        self.into_batches(schema, |state| match state {
            State::Grouped(mut state) => state.state(EmitTo::All),
            State::Whole(mut state) => state.state()?.iter().map(ScalarValue::to_array).collect(),
        })
    }

    pub fn into_results(self) -> Result<BatchStream> {
        let schema = self.grouping.results.clone();
        self.into_batches(schema, |state| match state {
            State::Grouped(mut state) => Ok(vec![state.evaluate(EmitTo::All)?]),
            State::Whole(mut state) => Ok(vec![state.evaluate()?.to_array()?]),
        })
    }

    fn into_batches(self, schema: SchemaRef, finish: fn(State) -> Result<Vec<ArrayRef>>) -> Result<BatchStream> {
        let (count, groups) = (self.count(), self.groups);
        let states = self.states.into_iter().filter(|_| count > 0);
        let values: Vec<ArrayRef> = states.map(finish).flatten_ok().try_collect()?;
        let batch = move |rows: std::ops::Range<usize>| {
            let mut columns = groups.as_ref().map_or(Ok(Vec::new()), |groups| groups.columns(rows.clone()))?;
            for array in &values {
                columns.push(stretch_of(array, &rows)?);
            }
            batch_of(&schema, columns, rows.len())
        };
        Ok(futures::stream::iter(stretches(count).map(batch)).boxed())
    }
}
