//! `UNION`, `INTERSECT` and `EXCEPT`.

use super::Resolver;
use super::plan::{self, Attribute, ColumnId, Relation};
use crate::ast::{QueryBody, SetOperator, SetStep};
use crate::error::bail;
use crate::{Construct, Result, Type, coercion};
use datafusion::functions_window::row_number::row_number_udwf;
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, Union};
use itertools::Itertools;
use mlv_api::Span;
use std::sync::Arc;

pub(super) fn require_comparable(columns: &[Attribute]) -> Result<()> {
    match columns.iter().find(|column| !column.ty.is_orderable()) {
        Some(column) => bail!(
            "UNSUPPORTED_FEATURE.SET_OPERATION_ON_MAP_TYPE",
            "Rows cannot be compared, because `{}` is {}.",
            column.name,
            column.ty.sql()
        ),
        None => Ok(()),
    }
}

fn column_exprs(relation: &Relation) -> Vec<Expr> {
    relation.columns.iter().map(|column| column.id.expr()).collect()
}

impl Resolver<'_> {
    pub(super) fn set_operations(&mut self, first: &QueryBody, steps: &[SetStep]) -> Result<Relation> {
        let mut so_far = self.body(first)?;
        // A run of like unions is one node, however long.
        for run in steps.chunk_by(|a, b| a.operator == SetOperator::Union && (a.operator, a.all) == (b.operator, b.all))
        {
            let SetStep { operator, all, span, .. } = run[0];
            let mut inputs = vec![(so_far, span)];
            run.iter().try_for_each(|step| self.body(&step.right).map(|right| inputs.push((right, step.span))))?;
            let mut inputs = self.in_common_types(inputs)?;
            if !all || operator != SetOperator::Union {
                require_comparable(&inputs[0].columns).map_err(|error| error.at(span))?;
                let is_union = operator == SetOperator::Union;
                self.site(span).note(if is_union { Construct::Distinct } else { Construct::SetOperation });
            }
            so_far = match operator {
                SetOperator::Union => union(inputs)?,
                _ => {
                    let kind = if operator == SetOperator::Intersect { JoinType::LeftSemi } else { JoinType::LeftAnti };
                    let (right, left) = (inputs.remove(1), inputs.remove(0));
                    self.keep_matching(left, right, kind, all)?
                }
            };
            if !all {
                so_far.plan = plan::aggregate(so_far.plan.clone(), column_exprs(&so_far), Vec::new())?;
            }
            plan::check_size(&so_far.plan).map_err(|error| error.at(span))?;
        }
        Ok(so_far)
    }

    fn in_common_types(&mut self, inputs: Vec<(Relation, Span)>) -> Result<Vec<Relation>> {
        let mut types: Vec<Type> = inputs[0].0.visible().map(|column| column.ty.clone()).collect();
        for (input, span) in &inputs[1..] {
            if input.visible().count() != types.len() {
                bail!(*span => "NUM_COLUMNS_MISMATCH", "The query before this has {} columns, and the one after it has {}.", types.len(), input.visible().count());
            }
            for ((at, ty), column) in types.iter_mut().enumerate().zip(input.visible()) {
                match coercion::wider(ty, &column.ty)
                    .or_else(|| coercion::same_shape(ty, &column.ty).then(|| ty.clone()))
                {
                    Some(wider) => *ty = wider,
                    None => {
                        bail!(*span => "INCOMPATIBLE_COLUMN_TYPE", "Column {} is {} before this and {} after it.", at + 1, ty.sql(), column.ty.sql())
                    }
                }
            }
        }
        let widen = |(input, span): (Relation, Span)| {
            let site = self.site(span);
            let values = input
                .visible()
                .zip(&types)
                .map(|(column, ty)| Ok((column.name.clone(), site.cast(column.typed(), ty)?)))
                .collect::<Result<_>>()?;
            self.output(input.plan, values)
        };
        inputs.into_iter().map(widen).collect()
    }

    /// With `ALL`, the nth copy of a row matches only the other side's nth copy.
    fn keep_matching(&mut self, left: Relation, right: Relation, kind: JoinType, all: bool) -> Result<Relation> {
        let mut keyed = |side: &Relation| -> Result<(LogicalPlan, Vec<Expr>)> {
            let (mut keys, copy): (_, ColumnId) = (column_exprs(side), self.new_id());
            if !all {
                return Ok((side.plan.clone(), keys));
            }
            let mut number = WindowFunction::new(row_number_udwf(), Vec::new());
            number.params.partition_by = keys.clone();
            keys.push(copy.expr());
            Ok((plan::window(side.plan.clone(), vec![(copy, number.into())])?, keys))
        };
        let ((left_plan, left_keys), (right_plan, right_keys)) = (keyed(&left)?, keyed(&right)?);
        let conditions = left_keys.into_iter().zip(right_keys).map(|(a, b)| plan::null_safe_equal(a, b)).collect();
        Ok(Relation::new(plan::join(left_plan, right_plan, kind, conditions)?, left.columns))
    }
}

fn union(inputs: Vec<Relation>) -> Result<Relation> {
    let columns = inputs[0].columns.clone();
    let named_alike = |input: Relation| {
        let exprs =
            columns.iter().zip(&input.columns).map(|(column, own)| column.id.naming(own.id.expr())).collect_vec();
        plan::project(input.plan, exprs).map(Arc::new)
    };
    let plan = LogicalPlan::Union(Union::try_new(inputs.into_iter().map(named_alike).try_collect()?)?);
    Ok(Relation::new(plan, columns))
}
