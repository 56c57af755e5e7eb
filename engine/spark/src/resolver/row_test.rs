//! Expressions that the engine evaluates by itself: conditions on single rows, and constants.

use super::plan::{Attribute, ids_in};
use super::{OutputColumn, Resolver};
use crate::error::bail;
use crate::typed::Compiled;
use crate::values::cast::Mode;
use crate::{Result, Type, ast};
use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use datafusion::common::ScalarValue;
use itertools::Itertools;

pub struct RowTest {
    compiled: Compiled,
    /// The positions of the columns that it reads.
    pub columns: Vec<usize>,
}

impl RowTest {
    /// `columns` are those that it reads.
    pub fn verdicts(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<BooleanArray> {
        Ok(self.compiled.run(columns, rows)?.as_boolean().clone())
    }

    /// The first row for which the condition is false or NULL.
    pub fn first_failure(&self, batch: &RecordBatch) -> Result<Option<usize>> {
        let columns = self.columns.iter().map(|at| batch.column(*at).clone()).collect();
        let verdicts = self.verdicts(columns, batch.num_rows())?;
        Ok((verdicts.true_count() < batch.num_rows())
            .then(|| verdicts.iter().position(|verdict| verdict != Some(true)))
            .flatten())
    }
}

impl Resolver<'_> {
    pub fn row_test(&mut self, columns: &[OutputColumn], condition: &ast::Expr) -> Result<RowTest> {
        let input =
            columns.iter().map(|column| Attribute::new(self.new_id(), &column.name, column.ty.clone())).collect_vec();
        let mut block = self.block(&input, "CHECK");
        let test = block.filter_condition(condition)?;
        let place = |id| input.iter().position(|column| column.id == id);
        let (Some(columns), false) = (ids_in(&test).map(place).collect::<Option<Vec<_>>>(), test.is_volatile()) else {
            bail!(condition.span => "DELTA_UNSUPPORTED_EXPRESSION_CHECK_CONSTRAINT", "This condition can depend only on the row's own columns.");
        };
        let inputs = columns.iter().map(|at| (input[*at].id.column(), input[*at].ty.clone())).collect_vec();
        Ok(RowTest { compiled: Compiled::new(&crate::typed::Typed::boolean(test), &inputs)?, columns })
    }

    pub fn try_cast(&self, value: ScalarValue, from: Type, to: &Type) -> Result<ScalarValue> {
        let converted =
            self.site(Default::default()).cast_as(crate::typed::Typed::literal(value, from), to, Mode::Try)?;
        converted.constant()?.ok_or_else(|| crate::Error::internal("a cast of a constant is none"))
    }

    /// The value and type of an expression that reads no column, cast to `ty` if one is given.
    pub fn constant(&mut self, expr: &ast::Expr, ty: Option<&Type>) -> Result<(ScalarValue, Type)> {
        let value = self.block(&[], "a constant").expr(expr)?;
        let value = ty.iter().try_fold(value, |value, ty| self.site(expr.span).cast(value, ty))?;
        match value.constant()? {
            Some(constant) => Ok((constant, value.ty)),
            None => bail!(expr.span => "NON_FOLDABLE_ARGUMENT", "This must be a constant."),
        }
    }
}
