//! `=`, `<` and `IN`. They stay DataFusion's own operators, so that joins hash and filters skip files.

use crate::ast::Comparison;
use crate::error::bail;
use crate::kernel::Args;
use crate::typed::{Site, Typed};
use crate::{Result, Type, coercion};
use arrow::array::ArrayRef;
use arrow::row::{RowConverter, Rows, SortField};
use datafusion::logical_expr::{Expr, Operator, binary_expr};

impl Site {
    pub fn compare(&self, comparison: Comparison, left: Typed, right: Typed) -> Result<Expr> {
        let is_equality = matches!(comparison, Comparison::Equal | Comparison::NullSafeEqual);
        let (a, b) = (&left.ty, &right.ty);
        let common = match (a, b) {
            (Type::Boolean, number) | (number, Type::Boolean) if is_equality && number.is_numeric() => {
                Some(number.clone())
            }
            _ if coercion::same_shape(a, b) => Some(a.clone()),
            _ => self
                .exact_type_for(&left, &right)
                .or_else(|| self.exact_type_for(&right, &left))
                .or_else(|| coercion::for_comparison(a, b)),
        };
        let Some(common) = common else {
            bail!(self.span => "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES", "{} cannot be compared with {}.", a.sql(), b.sql());
        };
        if !common.is_orderable() {
            bail!(self.span => "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", "Values of type {} cannot be compared.", common.sql());
        }
        let common = if common == Type::Null { Type::Boolean } else { common };
        let (left, right) = (self.cast(left, &common)?, self.cast(right, &common)?);
        let operator = match comparison {
            Comparison::Equal => Operator::Eq,
            Comparison::NullSafeEqual => Operator::IsNotDistinctFrom,
            Comparison::Less => Operator::Lt,
            Comparison::LessOrEqual => Operator::LtEq,
            Comparison::Greater => Operator::Gt,
            Comparison::GreaterOrEqual => Operator::GtEq,
        };
        Ok(binary_expr(left.expr, operator, right.expr))
    }

    /// The type of `value`, where `constant` fits it exactly: the same answer, with no cast on every row.
    fn exact_type_for(&self, value: &Typed, constant: &Typed) -> Option<Type> {
        let exact = |ty: &Type| ty.is_integral() || matches!(ty, Type::Decimal(..));
        let original = constant.expr.as_literal().filter(|_| exact(&value.ty) && exact(&constant.ty))?;
        let round_trip = self.cast(self.cast(constant.clone(), &value.ty).ok()?, &constant.ty).ok()?;
        (round_trip.expr.as_literal() == Some(original)).then(|| value.ty.clone())
    }

    pub fn in_list(&self, value: Typed, list: Vec<Typed>) -> Result<Expr> {
        let types = || std::iter::once(&value).chain(&list).map(|item| &item.ty);
        let fits_value = list
            .iter()
            .all(|item| coercion::same_shape(&item.ty, &value.ty) || self.exact_type_for(&value, item).is_some());
        let Some(common) = (if fits_value { Some(value.ty.clone()) } else { coercion::wider_of(types()) }) else {
            return Err(self.different_types("IN", &[&[value], &list[..]].concat()));
        };
        let (value, list) = (self.cast(value, &common)?, self.cast_all(list, &common)?);
        if common.is_atomic() && !common.is_ansi_interval() {
            return Ok(value.expr.in_list(list.into_iter().map(|item| item.expr).collect(), false));
        }
        let tests = list.into_iter().map(|item| self.compare(Comparison::Equal, value.copied()?, item));
        Ok(self.any_of(tests.collect::<Result<_>>()?))
    }
}

/// Values of one type as bytes that compare and hash as Spark orders the values: NULL first, NaN last.
pub(crate) fn sort_keys<const N: usize>(arrays: [&ArrayRef; N]) -> Result<Vec<Rows>> {
    let converter = RowConverter::new(vec![SortField::new(arrays[0].data_type().clone())])?;
    let normalized = |array: &ArrayRef| datafusion::common::float_semantics::normalize_floats(array);
    Ok(arrays.into_iter().map(|array| converter.convert_columns(&[normalized(array)])).collect::<Result<_, _>>()?)
}

/// For `greatest` and `least`: the best value in each row, ignoring NULLs.
pub(super) fn best_of(args: &Args, wanted: std::cmp::Ordering) -> Result<ArrayRef> {
    let mut best = args.full(0)?;
    for index in 1..args.args.len() {
        let other = args.full(index)?;
        let keys = sort_keys([&other, &best])?;
        let better =
            |row| other.is_valid(row) && (best.is_null(row) || keys[0].row(row).cmp(&keys[1].row(row)) == wanted);
        let mask = arrow::buffer::BooleanBuffer::collect_bool(args.rows, better);
        best = arrow::compute::kernels::zip::zip(&mask.into(), &other, &best)?;
    }
    Ok(best)
}
