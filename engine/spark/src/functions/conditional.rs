use super::comparison::best_of;
use super::{Call, Function, def};
use crate::ast::Comparison;
use crate::kernel::{Args, rows};
use crate::typed::Typed;
use crate::{Error, Result, Type, coercion};
use arrow::array::{Array, ArrayRef};
use arrow::compute::kernels::zip::zip;
use datafusion::logical_expr::Expr;
use std::cmp::Ordering;

pub(super) const FUNCTIONS: &[Function] = &[
    def("coalesce", "value ANY, more ANY...", "The first value that is not NULL", coalesce),
    def("nvl ifnull", "value ANY, fallback ANY", "The fallback where the value is NULL", coalesce),
    def("nvl2", "value ANY, ifPresent ANY, ifNull ANY", "One of two results, by whether the value is NULL", |c| {
        c.case(vec![(c.args[0].is_not_null(), c.arg(1))], c.arg(2))
    }),
    def("if", "condition BOOLEAN, ifTrue ANY, otherwise ANY", "One of two results", |c| {
        c.case(vec![(c.arg(0).expr, c.arg(1))], c.arg(2))
    }),
    def("nullif", "value ANY, other ANY", "NULL where the two are equal, else the first", |c| {
        let same = c.compare(Comparison::Equal, c.args[0].copied()?, c.arg(1))?;
        c.case(vec![(same, Typed::null(c.ty(0)))], c.arg(0))
    }),
    def("isnull", "value ANY", "Whether it is NULL", |c| Ok(Typed::boolean(c.args[0].is_null()))),
    def("isnotnull", "value ANY", "Whether it is not NULL", |c| Ok(Typed::boolean(c.args[0].is_not_null()))),
    def("equal_null", "a ANY, b ANY", "`a <=> b`", |c| {
        c.compare(Comparison::NullSafeEqual, c.arg(0), c.arg(1)).map(Typed::boolean)
    }),
    def("isnan", "x DOUBLE", "Whether it is NaN", |c| {
        c.map(Type::Boolean, rows!(|x: Option<f64>| x.is_some_and(f64::is_nan)))
    }),
    def("nanvl", "x DOUBLE|FLOAT, fallback DOUBLE|FLOAT", "The fallback where x is NaN", nanvl),
    def("greatest least", "a ANY, b ANY, more ANY...", "The largest or smallest value, ignoring NULLs", extreme),
    def("raise_error", "message STRING", "Fails the statement", |c| {
        let fail = rows!(|message: Option<&str>| Err::<bool, _>(Error::new(
            "USER_RAISED_EXCEPTION",
            message.unwrap_or("null")
        )));
        c.map(Type::Null, fail)
    }),
    def(
        "assert_true",
        "condition BOOLEAN, message STRING = 'The assertion is not true.'",
        "NULL, or fails the statement",
        |c| c.case(vec![(c.arg(0).expr, Typed::null(Type::Null))], c.call("raise_error", [c.arg(1)])?),
    ),
];

fn coalesce(c: &mut Call) -> Result<Typed> {
    let ty = c.unify_args(0)?;
    let last = c.args.len() - 1;
    // A CASE would test one draw of a random value, and give another.
    let is_random = c.args[..last].iter().any(|arg| arg.expr.is_volatile());
    if is_random || c.args[1..].iter().all(|arg| matches!(arg.expr, Expr::Column(_) | Expr::Literal(..))) {
        return c.map(ty, first_present);
    }
    // Later values may fail, or cost time, so they run only for the rows that need them.
    let branches = c.args[..last].iter().map(|arg| Ok((arg.copied()?.is_not_null(), arg.clone())));
    c.case(branches.collect::<Result<_>>()?, c.arg(last))
}

fn first_present(args: &Args) -> Result<ArrayRef> {
    let mut result = args.full(0)?;
    for fallback in &args.args[1..] {
        if result.null_count() > 0 {
            result = zip(&arrow::compute::is_not_null(&result)?, &result, fallback)?;
        }
    }
    Ok(result)
}

fn nanvl(c: &mut Call) -> Result<Typed> {
    if !c.args[0].expr.is_volatile() {
        return c.case(vec![(c.call("isnan", [c.args[0].copied()?])?.expr, c.arg(1))], c.arg(0));
    }
    // As in `coalesce`, a random value must be drawn once.
    let ty = c.unify_args(0)?;
    let either = rows!(|x: f64, fallback: Option<f64>| if x.is_nan() { fallback } else { Some(x) });
    c.cast(c.kernel("nanvl", c.cast_all(c.args.clone(), &Type::Double)?, Type::Double, either), &ty)
}

fn extreme(c: &mut Call) -> Result<Typed> {
    let common = c.args.iter().try_fold(Type::Null, |so_far, arg| coercion::wider_number(&so_far, &arg.ty));
    let ty = common.ok_or_else(|| c.different_types(&format!("`{}`", c.name), &c.args))?;
    c.require_orderable(&ty)?;
    c.args = c.cast_all(c.args.clone(), &ty)?;
    let wanted = if c.name == "greatest" { Ordering::Greater } else { Ordering::Less };
    c.map(ty, move |args: &Args| best_of(args, wanted))
}
