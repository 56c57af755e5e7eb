//! A `CHAR(n)` column is stored padded with spaces, so what it is compared with is padded to match.

use super::Resolver;
use super::block::Block;
use super::plan::ColumnId;
use crate::ast::Comparison;
use crate::typed::{Site, Typed};
use crate::{Result, Type};
use datafusion::logical_expr::Expr;

impl Resolver<'_> {
    pub(super) fn char_length(&self, value: &Typed) -> Option<usize> {
        self.char_lengths.get(&ColumnId::of(value.expr.try_as_col()?)?).copied()
    }
}

impl Block<'_, '_> {
    pub fn compare_padded(&self, site: &Site, comparison: Comparison, mut a: Typed, mut b: Typed) -> Result<Expr> {
        self.pad_alike(site, &mut [&mut a, &mut b])?;
        site.compare(comparison, a, b)
    }

    /// Pads the values to the longest, if they are `CHAR` columns and string constants.
    pub fn pad_alike(&self, site: &Site, values: &mut [&mut Typed]) -> Result<()> {
        if values.iter().all(|value| self.resolver.char_length(value).is_none()) {
            return Ok(());
        }
        let length = |value: &&mut Typed| match value.expr.as_literal() {
            Some(constant) if constant.is_null() => Some(0),
            Some(constant) => Some(constant.try_as_str()??.chars().count()),
            None => self.resolver.char_length(value),
        };
        let Some(lengths) = values.iter().map(length).collect::<Option<Vec<_>>>() else { return Ok(()) };
        let longest = lengths.iter().copied().max().unwrap_or(0);
        for (value, _) in
            values.iter_mut().zip(lengths).filter(|(value, length)| *length < longest && value.ty == Type::String)
        {
            **value = site.call("rpad", [value.clone(), Typed::int(longest as i32)])?;
        }
        Ok(())
    }
}
