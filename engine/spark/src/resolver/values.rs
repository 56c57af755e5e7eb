//! Inline tables.

use super::Resolver;
use super::naming::own_name;
use super::plan::Relation;
use crate::ast::{self, ExprKind};
use crate::error::bail;
use crate::typed::Typed;
use crate::{Result, Type, coercion, memory_table};
use arrow::array::{ArrayRef, RecordBatch};
use datafusion::common::ScalarValue;
use itertools::Itertools;

fn cells(row: &ast::Expr) -> &[ast::Expr] {
    if let ExprKind::Row(cells) = &row.kind { cells } else { std::slice::from_ref(row) }
}

impl Resolver<'_> {
    pub(super) fn values(&mut self, rows: &[ast::Expr]) -> Result<Relation> {
        let width = cells(&rows[0]).len();
        if let Some(row) = rows.iter().find(|row| cells(row).len() != width) {
            bail!(row.span => "INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH", "This row has {} values, but the first has {width}.", cells(row).len());
        }
        let columns: Vec<(Type, ArrayRef)> =
            (0..width).map(|at| self.inline_column(rows.iter().map(|row| &cells(row)[at]))).collect::<Result<_>>()?;
        let batch = RecordBatch::try_from_iter_with_nullable(
            columns.iter().enumerate().map(|(at, (_, array))| (format!("col{}", at + 1), array.clone(), true)),
        )?;
        let mut relation =
            self.scan_as("values", memory_table(batch), columns.into_iter().map(|(ty, _)| ty).collect())?;
        for (column, cell) in relation.columns.iter_mut().zip(cells(&rows[0])) {
            let alias = if let ExprKind::Aliased(_, name) = &cell.kind { Some(name) } else { own_name(cell) };
            alias.into_iter().for_each(|alias| column.name = alias.clone());
        }
        Ok(relation)
    }

    fn inline_column<'e>(&mut self, cells: impl Iterator<Item = &'e ast::Expr>) -> Result<(Type, ArrayRef)> {
        let mut block = self.block(&[], "VALUES");
        let (mut ty, mut values) = (Type::Null, Vec::new());
        for cell in cells {
            let value: Typed = block.expr(if let ExprKind::Aliased(value, _) = &cell.kind { value } else { cell })?;
            let Some(constant) = value.constant()? else {
                bail!(cell.span => "INVALID_INLINE_TABLE.CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE", "VALUES takes constants. Use SELECT for this.");
            };
            ty = match coercion::wider_number(&ty, &value.ty) {
                Some(wider) => wider,
                None => {
                    bail!(cell.span => "INVALID_INLINE_TABLE.INCOMPATIBLE_TYPES_IN_INLINE_TABLE", "This is {}, but the values above it are {}.", value.ty.sql(), ty.sql())
                }
            };
            values.push((value.ty, constant));
        }
        let (caster, mut runs) =
            (block.site(Default::default()).caster(crate::values::cast::Mode::Lenient), Vec::new());
        for (own, run) in &values.into_iter().chunk_by(|(own, _)| own.clone()) {
            let run: Vec<ArrayRef> = match own.is_nested() {
                true => run.map(|(_, value)| value.to_array()).try_collect()?,
                false => vec![ScalarValue::iter_to_array(run.map(|(_, value)| value))?],
            };
            run.iter().try_for_each(|array| caster.cast(array, &own, &ty).map(|array| runs.push(array)))?;
        }
        Ok((ty, arrow::compute::concat(&runs.iter().map(AsRef::as_ref).collect_vec())?))
    }
}
