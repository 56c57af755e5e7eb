//! Builds Arrow arrays from plain Rust values.

use crate::error::bail;
use crate::values::Value;
use crate::{Error, Result};
use arrow::array::{
    Array, ArrayData, ArrayRef, BinaryBuilder, BooleanBuilder, ListArray, MapArray, NullBufferBuilder,
    StringViewBuilder, StructArray, UInt32Array, make_array, new_null_array,
};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::compute::{interleave, take};
use arrow::datatypes::{ArrowNativeType, DataType, Field, IntervalMonthDayNano};
use arrow::row::{RowConverter, SortField};
use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

/// The most that one function may produce for one batch of rows. It keeps a tab within its 4 GiB.
const MAX_BATCH_BYTES: usize = 512 << 20;

pub(crate) fn check_size(count: usize, bytes_each: usize) -> Result<()> {
    if count.saturating_mul(bytes_each) > MAX_BATCH_BYTES {
        bail!("MLV_VALUE_TOO_LARGE", "This would build more than {} MiB of values at once.", MAX_BATCH_BYTES >> 20);
    }
    Ok(())
}

pub(crate) trait Builder {
    fn push_null(&mut self);
    fn finish(self, out: &DataType) -> Result<ArrayRef>;
}

/// What the row loop does with a row that a NULL argument rules out.
pub(crate) trait SkipRow {
    fn skip_row(&mut self);
}

impl<B: Builder> SkipRow for B {
    #[inline]
    fn skip_row(&mut self) {
        self.push_null();
    }
}

pub(crate) trait Start {
    fn with_rows(rows: usize) -> Self;
}

pub(crate) trait Out {
    type Builder: Builder + Start;
    fn push(self, builder: &mut Self::Builder) -> Result<()>;
}

impl<T: Out> Out for Option<T> {
    type Builder = T::Builder;

    #[inline(always)]
    fn push(self, builder: &mut T::Builder) -> Result<()> {
        match self {
            Some(value) => return value.push(builder),
            None => builder.push_null(),
        }
        Ok(())
    }
}

impl<T: Out> Out for Result<T> {
    type Builder = T::Builder;

    #[inline(always)]
    fn push(self, builder: &mut T::Builder) -> Result<()> {
        self?.push(builder)
    }
}

macro_rules! outputs {
    ($($type:ty => $builder:ty, |$value:ident, $out:ident| $push:expr;)*) => {$(
        impl Out for $type {
            type Builder = $builder;

            #[inline(always)]
            fn push(self, $out: &mut $builder) -> Result<()> {
                let $value = self;
                $push;
                Ok(())
            }
        }
    )*};
}

outputs! {
    i8 => Fixed<i8>, |value, out| out.values.push(value);
    i16 => Fixed<i16>, |value, out| out.values.push(value);
    i32 => Fixed<i32>, |value, out| out.values.push(value);
    i64 => Fixed<i64>, |value, out| out.values.push(value);
    i128 => Fixed<i128>, |value, out| out.values.push(value);
    f32 => Fixed<f32>, |value, out| out.values.push(value);
    f64 => Fixed<f64>, |value, out| out.values.push(value);
    IntervalMonthDayNano => Fixed<IntervalMonthDayNano>, |value, out| out.values.push(value);
    bool => BooleanBuilder, |value, out| out.append_value(value);
    &str => Text, |value, out| out.push(value)?;
    String => Text, |value, out| out.push(&value)?;
    Cow<'_, str> => Text, |value, out| out.push(&value)?;
    Vec<u8> => BinaryBuilder, |value, out| value.as_slice().push(out)?;
    &[u8] => BinaryBuilder, |value, out| {
        check_size(out.values_slice().len() + value.len(), 1)?;
        out.append_value(value)
    };
    Vec<&str> => TextLists, |value, out| {
        value.iter().try_for_each(|text| out.texts.push(text))?;
        out.lengths.push(Some(value.len()))
    };
    Value => Vec<Value>, |value, out| out.push(value);
}

pub(crate) struct Fixed<T> {
    values: Vec<T>,
    null_rows: Vec<usize>,
}

impl<T> Start for Fixed<T> {
    fn with_rows(rows: usize) -> Self {
        Self { values: Vec::with_capacity(rows), null_rows: Vec::new() }
    }
}

impl<T: ArrowNativeType> Builder for Fixed<T> {
    #[inline]
    fn push_null(&mut self) {
        self.null_rows.push(self.values.len());
        self.values.push(T::default());
    }

    fn finish(self, out: &DataType) -> Result<ArrayRef> {
        fixed_array(self.values.len(), Buffer::from_vec(self.values), &self.null_rows, out)
    }
}

fn fixed_array(rows: usize, values: Buffer, null_rows: &[usize], out: &DataType) -> Result<ArrayRef> {
    let mut nulls = NullBufferBuilder::new_with_len(rows);
    null_rows.iter().for_each(|row| nulls.set_bit(*row, false));
    Ok(make_array(ArrayData::builder(out.clone()).len(rows).add_buffer(values).nulls(nulls.finish()).build()?))
}

pub(crate) struct Text {
    views: StringViewBuilder,
    bytes: usize,
}

impl Text {
    #[inline]
    pub fn push(&mut self, text: &str) -> Result<()> {
        self.bytes += text.len();
        check_size(self.bytes, 1)?;
        self.views.append_value(text);
        Ok(())
    }
}

pub(crate) struct TextLists {
    texts: Text,
    lengths: Vec<Option<usize>>,
}

macro_rules! builders {
    ($($type:ty: |$rows:pat_param| $start:expr, |$this:ident| $push_null:expr, |$out:pat_param| $finish:expr;)*) => {$(
        impl Start for $type {
            fn with_rows($rows: usize) -> Self {
                $start
            }
        }

        impl Builder for $type {
            fn push_null(&mut self) {
                let $this = self;
                $push_null
            }

            fn finish(mut self, $out: &DataType) -> Result<ArrayRef> {
                let $this = &mut self;
                $finish
            }
        }
    )*};
}

builders! {
    BooleanBuilder: |rows| Self::with_capacity(rows), |this| this.append_null(), |_| Ok(Arc::new(BooleanBuilder::finish(this)));
    BinaryBuilder: |_| Self::new(), |this| this.append_null(), |_| Ok(Arc::new(BinaryBuilder::finish(this)));
    Text: |rows| Self { views: StringViewBuilder::with_capacity(rows), bytes: 0 },
        |this| this.views.append_null(), |_| Ok(Arc::new(this.views.finish()));
    TextLists: |rows| Self { texts: Text::with_rows(rows), lengths: Vec::with_capacity(rows) },
        |this| this.lengths.push(None), |out| list_array(out, &this.lengths, Arc::new(this.texts.views.finish()));
    Vec<Value>: |rows| Self::with_capacity(rows), |this| this.push(Value::Null), |out| Value::to_array(std::mem::take(this), out);
}

/// Builds arrays or maps by picking values out of source arrays, so that one piece of code serves every element type.
pub(crate) struct Gather {
    sources: Vec<ArrayRef>,
    /// A source and a position in it. A source past the last gives NULL.
    picks: Vec<(usize, usize)>,
    lengths: Vec<Option<usize>>,
    row_start: usize,
}

impl Gather {
    pub fn from(sources: Vec<ArrayRef>) -> Self {
        Self { sources, picks: Vec::new(), lengths: Vec::new(), row_start: 0 }
    }

    pub fn pick(&mut self, source: usize, positions: impl IntoIterator<Item = usize>) -> Result<&mut Self> {
        let positions = positions.into_iter();
        check_size(self.picks.len().saturating_add(positions.size_hint().0), 16)?;
        self.picks.extend(positions.map(|position| (source, position)));
        Ok(self)
    }

    pub fn pad(&mut self, nulls: usize) -> Result<&mut Self> {
        self.pick(self.sources.len(), std::iter::repeat_n(0, nulls))
    }

    /// Picks one value, or NULL.
    pub fn pick_or_pad(&mut self, source: usize, position: Option<usize>) -> Result<&mut Self> {
        if position.is_some() { self.pick(source, position) } else { self.pad(1) }
    }

    pub fn end_row(&mut self) {
        self.lengths.push(Some(self.picks.len() - self.row_start));
        self.row_start = self.picks.len();
    }

    pub fn lengths(&self) -> &[Option<usize>] {
        &self.lengths
    }

    /// All the picked values, end to end.
    pub fn values(&self) -> Result<ArrayRef> {
        if let [only] = &self.sources[..] {
            let positions: UInt32Array =
                self.picks.iter().map(|(source, at)| (*source == 0).then_some(*at as u32)).collect();
            return Ok(if only.is_empty() {
                new_null_array(only.data_type(), positions.len())
            } else {
                take(only, &positions, None)?
            });
        }
        let null = new_null_array(self.sources[0].data_type(), 1);
        let sources: Vec<&dyn Array> = self.sources.iter().chain([&null]).map(AsRef::as_ref).collect();
        Ok(interleave(&sources, &self.picks)?)
    }
}

impl Builder for Gather {
    fn push_null(&mut self) {
        self.picks.truncate(self.row_start);
        self.lengths.push(None);
    }

    fn finish(self, out: &DataType) -> Result<ArrayRef> {
        list_array(out, &self.lengths, self.values()?)
    }
}

/// Lists of the given lengths over `values`. For a map type, `values` are its entries.
pub(crate) fn list_array(out: &DataType, lengths: &[Option<usize>], values: ArrayRef) -> Result<ArrayRef> {
    check_size(values.len(), 1)?;
    let offsets = OffsetBuffer::from_lengths(lengths.iter().map(|length| length.unwrap_or(0)));
    let nulls =
        Some(lengths.iter().map(Option::is_some).collect::<NullBuffer>()).filter(|nulls| nulls.null_count() > 0);
    Ok(match (out, values.as_any().downcast_ref::<StructArray>()) {
        (DataType::List(element), _) => Arc::new(ListArray::try_new(element.clone(), offsets, values, nulls)?),
        (DataType::Map(field, _), Some(entries)) => {
            Arc::new(MapArray::try_new(field.clone(), offsets, entries.clone(), nulls, false)?)
        }
        _ => return Err(Error::internal(format_args!("{out} is not a list"))),
    })
}

/// The rows of a list or a map, with other elements.
pub(crate) fn list_over(offsets: &OffsetBuffer<i32>, nulls: Option<&NullBuffer>, values: ArrayRef) -> Result<ArrayRef> {
    let element = Field::new_list_field(values.data_type().clone(), true);
    Ok(Arc::new(ListArray::try_new(element.into(), offsets.clone(), values, nulls.cloned())?))
}

/// Maps of the given sizes, refusing the keys that Spark refuses.
pub(crate) fn map_array(
    out: &DataType,
    lengths: &[Option<usize>],
    keys: ArrayRef,
    values: ArrayRef,
) -> Result<ArrayRef> {
    if keys.logical_null_count() > 0 {
        bail!("NULL_MAP_KEY", "A map key cannot be NULL.");
    }
    let encoded = RowConverter::new(vec![SortField::new(keys.data_type().clone())])?
        .convert_columns(std::slice::from_ref(&keys))?;
    let (mut seen, mut start) = (HashSet::new(), 0);
    for length in lengths.iter().flatten() {
        seen.clear();
        if let Some(repeat) = (start..start + length).find(|at| !seen.insert(encoded.row(*at))) {
            let key = arrow::util::display::array_value_to_string(&keys, repeat)?;
            bail!("DUPLICATED_MAP_KEY", "The map key {key} appears more than once.");
        }
        start += length;
    }
    let DataType::Struct(pair) =
        crate::types::map_entries(keys.data_type().clone(), values.data_type().clone()).data_type().clone()
    else {
        return Err(Error::internal("map entries are not a struct"));
    };
    list_array(out, lengths, Arc::new(StructArray::try_new(pair, vec![keys, values], None)?))
}
