//! The one kind of scalar function that mlv gives DataFusion: a closure over Arrow arrays, whose
//! argument and result types the resolver has already settled.

mod input;
mod output;
mod repeats;

pub(crate) use input::{In, Slot};
pub(crate) use output::{Builder, Gather, Out, SkipRow, Text, check_size, list_array, list_over, map_array};

use crate::{Error, Result};
use arrow::array::{Array, ArrayRef, AsArray, Datum, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility};
use itertools::Itertools;
use mlv_api::Span;
use std::any::TypeId;
use std::hash::{Hash, Hasher};

pub(crate) trait Body: Fn(&Args) -> Result<ArrayRef> + Send + Sync + 'static {}
impl<F: Fn(&Args) -> Result<ArrayRef> + Send + Sync + 'static> Body for F {}

pub(crate) struct Kernel {
    name: &'static str,
    /// With `captured`, tells kernels apart, so that DataFusion shares only what is truly the same.
    code: TypeId,
    captured: String,
    out: DataType,
    signature: Signature,
    span: Option<Span>,
    body: Box<dyn Body>,
}

/// A column, or one value that stands for a column of it.
pub(crate) struct Arg {
    pub array: ArrayRef,
    pub is_scalar: bool,
}

pub(crate) struct Args<'a> {
    pub args: Vec<Arg>,
    pub rows: usize,
    pub out: &'a DataType,
}

impl Kernel {
    /// `captured` must spell out everything that `body` closes over.
    pub fn new<F: Body>(name: &'static str, captured: String, body: F) -> Self {
        Self::boxed(name, captured, TypeId::of::<F>(), Box::new(body))
    }

    fn boxed(name: &'static str, captured: String, code: TypeId, body: Box<dyn Body>) -> Self {
        let signature = Signature::user_defined(Volatility::Immutable);
        Self { name, code, captured, out: DataType::Null, signature, span: None, body }
    }

    /// Where errors raised while running should point.
    pub fn at(self, span: Span) -> Self {
        Self { span: Some(span), ..self }
    }

    pub fn volatile(self) -> Self {
        Self { signature: Signature::user_defined(Volatility::Volatile), ..self }
    }

    pub fn is_volatile(&self) -> bool {
        self.signature.volatility == Volatility::Volatile
    }

    pub fn returning(self, out: DataType) -> Self {
        Self { out, ..self }
    }

    pub fn run(&self, args: Vec<Arg>, rows: usize) -> Result<ArrayRef> {
        let result = (self.body)(&Args { args, rows, out: &self.out });
        match (result, self.span) {
            (Ok(array), _) if array.data_type() != &self.out || array.len() != rows => {
                Err(Error::internal(format_args!("{} gave {} rather than {}", self.name, array.data_type(), self.out)))
            }
            (Err(error), Some(span)) => Err(error.at(span)),
            (Ok(array), _) if self.out.is_floating() => Ok(crate::values::nan::with_one_nan(array)?),
            (result, _) => result,
        }
    }

    /// Where the only column among the arguments has few distinct strings, each is worked on once.
    fn run_once_a_value(&self, mut args: Vec<Arg>, rows: usize) -> Result<ArrayRef> {
        // Arrays and bytes would be copied before their size could be checked.
        let may_share = !self.is_volatile() && !self.out.is_nested() && self.out != DataType::Binary;
        let only = args.iter().positions(|arg| may_share && !arg.is_scalar).exactly_one().ok();
        let Some((at, (values, places))) = only.and_then(|at| Some((at, repeats::distinct_values(&args[at].array)?)))
        else {
            return self.run(args, rows);
        };
        let count = values.len();
        args[at].array = values;
        let results = take(&self.run(args, count)?, &places, None)?;
        // Strings that are shared now are copied later.
        let bytes = results.as_string_view_opt().map_or(0, |strings| strings.lengths().map(u64::from).sum());
        check_size(usize::try_from(bytes).unwrap_or(usize::MAX), 1)
            .map_err(|error| self.span.into_iter().fold(error, Error::at))?;
        Ok(results)
    }
}

impl Arg {
    pub fn column(array: ArrayRef) -> Self {
        Self { array, is_scalar: false }
    }

    /// Where a row's value is in `array`.
    #[inline]
    pub fn index(&self, row: usize) -> usize {
        if self.is_scalar { 0 } else { row }
    }
}

impl Datum for Arg {
    fn get(&self) -> (&dyn Array, bool) {
        (&self.array, self.is_scalar)
    }
}

impl Args<'_> {
    pub fn array(&self, index: usize) -> &ArrayRef {
        &self.args[index].array
    }

    /// An argument with one value for each row.
    pub fn full(&self, index: usize) -> Result<ArrayRef> {
        let Arg { array, is_scalar } = &self.args[index];
        Ok(if *is_scalar { take(array, &UInt32Array::from_value(0, self.rows), None)? } else { array.clone() })
    }

    pub fn all_full(&self) -> Result<Vec<ArrayRef>> {
        (0..self.args.len()).map(|index| self.full(index)).collect()
    }

    /// One column as the only argument, for kernels that are used on parts of nested values too.
    pub fn of<'a>(array: &ArrayRef, out: &'a DataType) -> Args<'a> {
        Args { args: vec![Arg::column(array.clone())], rows: array.len(), out }
    }
}

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, types: &[DataType]) -> datafusion::error::Result<Vec<DataType>> {
        Ok(types.to_vec())
    }

    fn return_type(&self, _: &[DataType]) -> datafusion::error::Result<DataType> {
        Ok(self.out.clone())
    }

    /// What was worth folding is folded already. The rest is large, or fails only if it is reached.
    fn should_evaluate_const(&self, _: &[&ScalarValue]) -> bool {
        false
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> datafusion::error::Result<ColumnarValue> {
        let arg = |value: ColumnarValue| match value {
            ColumnarValue::Array(array) => Ok(Arg::column(array)),
            ColumnarValue::Scalar(scalar) => scalar.to_array().map(|array| Arg { array, is_scalar: true }),
        };
        let args: Vec<Arg> = call.args.into_iter().map(arg).collect::<Result<_, _>>()?;
        if call.number_rows == 0 {
            return Ok(ColumnarValue::Array(arrow::array::new_empty_array(&self.out)));
        }
        if !self.is_volatile() && args.iter().all(|arg| arg.is_scalar) {
            return Ok(ColumnarValue::Scalar(ScalarValue::try_from_array(&self.run(args, 1)?, 0)?));
        }
        Ok(ColumnarValue::Array(self.run_once_a_value(args, call.number_rows)?))
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        (self.name, self.code, &self.captured, &self.out) == (other.name, other.code, &other.captured, &other.out)
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.name, &self.captured).hash(state);
    }
}

impl std::fmt::Debug for Kernel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

/// Runs `body` for each row, with the leading arguments read as the given types. A row where an
/// argument is NULL gives NULL, unless that argument is read as an `Option`.
macro_rules! for_rows {
    ($args:expr, $out:ident, |$($name:ident: $type:ty),*| $body:expr) => {
        $crate::kernel::for_rows!($args, $out, row, |$($name: $type),*| $body)
    };
    ($args:expr, $out:ident, $row:ident, |$($name:ident: $type:ty),*| $body:expr) => {{
        let mut cursor = $args.cursor();
        $(let $name = cursor.read::<$type>()?;)*
        let nulls = cursor.nulls;
        for $row in 0..$args.rows {
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null($row)) {
                $crate::kernel::SkipRow::skip_row(&mut $out);
                continue;
            }
            $(let $name = <$type as $crate::kernel::In>::get(&$name.0, $row & $name.1);)*
            $body;
        }
    }};
}

/// A kernel body from a function of one row. It may give a value, an `Option` or a `Result`.
macro_rules! rows {
    (|$($name:ident: $type:ty),*| $body:expr) => {
        move |args: &$crate::kernel::Args| -> $crate::Result<arrow::array::ArrayRef> {
            let mut out = $crate::kernel::new_builder(args.rows);
            $crate::kernel::for_rows!(args, out, |$($name: $type),*| {
                $crate::kernel::Out::push($crate::kernel::run(|| $body), &mut out)?
            });
            $crate::kernel::Builder::finish(out, args.out)
        }
    };
}

/// Like [`rows`], for a body that writes its text into a reused buffer.
macro_rules! text {
    (|$buffer:ident $(, $name:ident: $type:ty)*| $body:expr) => {
        move |args: &$crate::kernel::Args| -> $crate::Result<arrow::array::ArrayRef> {
            let mut out: $crate::kernel::Text = $crate::kernel::new_builder(args.rows);
            let mut buffer = String::new();
            $crate::kernel::for_rows!(args, out, |$($name: $type),*| {
                buffer.clear();
                let $buffer = &mut buffer;
                $body;
                out.push(&buffer)?
            });
            $crate::kernel::Builder::finish(out, args.out)
        }
    };
}
pub(crate) use {for_rows, rows, text};

pub(crate) fn new_builder<B: output::Start>(rows: usize) -> B {
    B::with_rows(rows)
}

/// Gives a row's body its own scope for `?` and `return`.
#[inline(always)]
pub(crate) fn run<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// `Ok`, with the error type that a row's body cannot infer.
#[inline(always)]
pub(crate) fn ok<T>(value: T) -> Result<T> {
    Ok(value)
}
