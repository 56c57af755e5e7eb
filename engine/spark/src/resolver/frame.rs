//! A window's partitions, order and frame.

use super::block::Block;
use crate::ast::{self, FrameBound};
use crate::error::bail;
use crate::functions::{Entry, Kind};
use crate::kernel::rows;
use crate::typed::{Site, Typed};
use crate::types::same_name;
use crate::values::calendar::MICROS_PER_DAY;
use crate::{Error, Result, Type};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, SortExpr, WindowFrame, WindowFrameBound, WindowFrameUnits};
use itertools::Itertools;

#[derive(Clone)]
pub(super) struct ResolvedWindow {
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortExpr>,
    pub frame: WindowFrame,
}

/// Follows `OVER w` and `WINDOW w AS v` to a definition.
pub(super) fn specification<'w>(
    mut window: &'w ast::Window,
    named: &'w [(ast::Ident, ast::Window)],
) -> Result<&'w ast::WindowSpec> {
    for _ in 0..=named.len() {
        match window {
            ast::Window::Spec(spec) => return Ok(spec),
            ast::Window::Named(name) => match named.iter().find(|(other, _)| same_name(&other.value, &name.value)) {
                Some((_, definition)) => window = definition,
                None => {
                    bail!(name.span => "MISSING_WINDOW_SPECIFICATION", "No WINDOW clause defines `{}`.", name.value)
                }
            },
        }
    }
    bail!("MISSING_WINDOW_SPECIFICATION", "The windows are defined by each other.")
}

impl Block<'_, '_> {
    pub fn sort_key(&mut self, item: &ast::OrderItem, value: Typed) -> Result<SortExpr> {
        if !value.ty.is_orderable() {
            bail!(item.expr.span => "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", "Values of type {} cannot be sorted.", value.ty.sql());
        }
        Ok(SortExpr::new(self.hoist(value.expr).expr(), item.ascending, item.nulls_first))
    }

    pub fn window(&mut self, entry: &Entry, window: &ast::Window) -> Result<ResolvedWindow> {
        let spec = specification(window, &self.windows)?.clone();
        if entry.kind == Kind::Window && spec.order_by.is_empty() {
            bail!("WINDOW_FUNCTION_NEEDS_ORDER", "`{}` needs an ORDER BY in its window.", entry.name);
        }
        let partition_by =
            self.exprs(&spec.partition_by)?.into_iter().map(|key| self.hoist(key.expr).expr()).unique().collect();
        let mut keys: Vec<Typed> = spec.order_by.iter().map(|item| self.expr(&item.expr)).collect::<Result<_>>()?;
        let unbounded = || ScalarValue::UInt64(None);
        let frame = match &spec.frame {
            Some(frame)
                if entry.kind == Kind::Window
                    && entry.name != "nth_value"
                    && !is_default_for_ranking(frame, entry.name) =>
            {
                bail!("WINDOW_FUNCTION_AND_FRAME_MISMATCH", "`{}` cannot take this frame.", entry.name)
            }
            Some(frame) => self.frame(frame, &mut keys)?,
            None if keys.is_empty() => WindowFrame::new(None),
            None if entry.kind == Kind::Window && entry.name != "nth_value" => WindowFrame::new(Some(true)),
            None => WindowFrame::new_bounds(
                WindowFrameUnits::Range,
                WindowFrameBound::Preceding(unbounded()),
                WindowFrameBound::CurrentRow,
            ),
        };
        let order_by =
            spec.order_by.iter().zip(keys).map(|(item, key)| self.sort_key(item, key)).collect::<Result<Vec<_>>>()?;
        Ok(ResolvedWindow {
            partition_by,
            order_by: order_by.into_iter().unique_by(|key| key.expr.clone()).collect(),
            frame,
        })
    }

    fn frame_offset(&mut self, bound: &FrameBound) -> Result<Option<Typed>> {
        match bound {
            FrameBound::Preceding(Some(offset)) | FrameBound::Following(Some(offset)) => self.expr(offset).map(Some),
            _ => Ok(None),
        }
    }

    fn frame(&mut self, frame: &ast::Frame, keys: &mut [Typed]) -> Result<WindowFrame> {
        let invalid = |why: &str| {
            Error::new(
                "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_INVALID_BOUND",
                format!("The window's frame is not valid: {why}."),
            )
        };
        let is_whole = matches!((&frame.start, &frame.end), (FrameBound::Preceding(None), FrameBound::Following(None)));
        if !frame.by_rows && keys.is_empty() && !is_whole {
            bail!("DATATYPE_MISMATCH.RANGE_FRAME_WITHOUT_ORDER", "A RANGE frame needs an ORDER BY.");
        }
        let offsets = [self.frame_offset(&frame.start)?, self.frame_offset(&frame.end)?];
        let unit = |offset: &Typed| (offset.ty.is_ansi_interval(), matches!(offset.ty, Type::YearMonth(..)));
        if !offsets.iter().flatten().map(unit).all_equal() {
            bail!("DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_DIFF_TYPES", "A frame's two ends must be in like units.");
        }
        let (original, by_instant) = (keys.first().cloned(), offsets.iter().flatten().all(is_under_a_day));
        let mut bound = |bound: &FrameBound, given: Option<Typed>| -> Result<WindowFrameBound> {
            let (precedes, offset) = match bound {
                FrameBound::CurrentRow => return Ok(WindowFrameBound::CurrentRow),
                FrameBound::Preceding(offset) => (true, offset),
                FrameBound::Following(offset) => (false, offset),
            };
            let (mut amount, mut is_negative) = (ScalarValue::UInt64(None), false);
            if let (Some(offset), Some(given)) = (offset, given) {
                let site = self.site(offset.span);
                let given = match (&original, keys.len()) {
                    _ if frame.by_rows => Some(given)
                        .filter(|rows| rows.ty == Type::Int)
                        .ok_or_else(|| invalid("ROWS counts in an INT"))?,
                    (Some(key), 1) => {
                        let (key, offset) = range_offset(&site, key.clone(), given, by_instant)?;
                        keys[0] = key;
                        offset
                    }
                    _ => bail!(
                        "DATATYPE_MISMATCH.RANGE_FRAME_MULTI_ORDER",
                        "A RANGE frame with an offset needs exactly one ORDER BY key."
                    ),
                };
                let constant = |value: Typed| {
                    value
                        .constant()?
                        .filter(|value| !value.is_null())
                        .ok_or_else(|| invalid("an offset must be a constant"))
                };
                amount = constant(site.call("abs", [given.clone()])?)?;
                if ScalarValue::new_zero(&amount.data_type()).is_ok_and(|zero| zero == amount) {
                    return Ok(WindowFrameBound::CurrentRow);
                }
                is_negative = amount != constant(given)?;
                amount = if frame.by_rows { amount.cast_to(&arrow::datatypes::DataType::UInt64)? } else { amount };
            }
            Ok(if precedes != is_negative {
                WindowFrameBound::Preceding(amount)
            } else {
                WindowFrameBound::Following(amount)
            })
        };
        let [start_offset, end_offset] = offsets;
        let (start, end) = (bound(&frame.start, start_offset)?, bound(&frame.end, end_offset)?);
        use WindowFrameBound::{CurrentRow, Following, Preceding};
        let is_backwards = match (&start, &end) {
            (Following(from), _) | (_, Preceding(from)) if from.is_null() => true,
            (Preceding(from), Preceding(to)) | (Following(to), Following(from)) => !from.is_null() && from < to,
            (Following(_), Preceding(_) | CurrentRow) | (CurrentRow, Preceding(_)) => true,
            _ => false,
        };
        if is_backwards {
            return Err(invalid("it ends before it starts"));
        }
        Ok(WindowFrame::new_bounds(
            if frame.by_rows || is_whole { WindowFrameUnits::Rows } else { WindowFrameUnits::Range },
            start,
            end,
        ))
    }
}

fn is_default_for_ranking(frame: &ast::Frame, function: &str) -> bool {
    let so_far = matches!((&frame.start, &frame.end), (FrameBound::Preceding(None), FrameBound::CurrentRow));
    so_far && frame.by_rows != (function == "cume_dist") && !matches!(function, "lag" | "lead")
}

fn is_under_a_day(offset: &Typed) -> bool {
    match offset.expr.as_literal() {
        Some(ScalarValue::DurationMicrosecond(Some(micros))) => *micros / MICROS_PER_DAY == 0,
        _ => false,
    }
}

/// The key and the offset in types that DataFusion can add. In Spark, days move the local clock and hours the instant.
fn range_offset(site: &Site, key: Typed, offset: Typed, by_instant: bool) -> Result<(Typed, Typed)> {
    let micros = |value: Typed| site.kernel("micros", vec![value], Type::Long, rows!(|micros: i64| micros));
    let both = |key: Typed, ty: &Type| Ok((site.cast(key, ty)?, site.cast(offset.clone(), ty)?));
    match (&key.ty, &offset.ty) {
        (Type::Date, days) if days.is_integral() => both(site.call("unix_date", [key])?, &Type::Long),
        (Type::Timestamp, Type::DayTime(..)) if by_instant => Ok((micros(key), micros(offset))),
        (time, Type::DayTime(..)) if time.is_datetime() => {
            Ok((micros(site.cast(key, &Type::TimestampNtz)?), micros(offset)))
        }
        (time, Type::YearMonth(..)) if time.is_datetime() => Ok((site.cast(key, &Type::TimestampNtz)?, offset)),
        (number, by) if number.is_numeric() && by.is_numeric() => {
            let own = if number.is_integral() { Type::Long } else { number.clone() };
            let offset = site.cast(offset.clone(), number)?;
            Ok((site.cast(key, &own)?, site.cast(offset, &own)?))
        }
        (key, offset) => {
            bail!(site.span => "DATATYPE_MISMATCH.RANGE_FRAME_INVALID_TYPE", "A RANGE over {} cannot be measured in {}.", key.sql(), offset.sql())
        }
    }
}
