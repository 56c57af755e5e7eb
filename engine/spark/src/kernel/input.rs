//! Reads Arrow arrays as plain Rust values.

use super::Args;
use crate::{Error, Result};
use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, StringViewArray};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::datatypes::IntervalMonthDayNano;
use std::ops::Range;

pub(crate) trait In<'a>: Sized {
    type Column;
    const TAKES_NULL: bool = false;
    fn column(array: &'a ArrayRef) -> Option<Self::Column>;
    fn get(column: &Self::Column, index: usize) -> Self;
}

/// The position of a value of any type in its argument's array.
#[derive(Clone, Copy)]
pub(crate) struct Slot(pub usize);

/// Hands out the arguments in turn, and gathers the rows that their NULLs rule out.
pub(crate) struct Cursor<'a> {
    args: &'a Args<'a>,
    next: usize,
    pub nulls: Option<NullBuffer>,
}

impl Args<'_> {
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor { args: self, next: 0, nulls: None }
    }
}

impl<'a> Cursor<'a> {
    /// The column, and a mask that takes every row to index 0 in a scalar.
    pub fn read<T: In<'a>>(&mut self) -> Result<(T::Column, usize)> {
        let (array, mask) = self.advance(T::TAKES_NULL)?;
        Ok((T::column(array).ok_or_else(|| mistyped(array))?, mask))
    }

    fn advance(&mut self, takes_null: bool) -> Result<(&'a ArrayRef, usize)> {
        let arg = self.args.args.get(self.next).ok_or_else(|| Error::internal("a kernel lacks an argument"))?;
        self.next += 1;
        if !takes_null && arg.array.logical_null_count() > 0 {
            let nulls =
                if arg.is_scalar { Some(NullBuffer::new_null(self.args.rows)) } else { arg.array.logical_nulls() };
            self.nulls = NullBuffer::union(self.nulls.as_ref(), nulls.as_ref());
        }
        Ok((&arg.array, if arg.is_scalar { 0 } else { usize::MAX }))
    }
}

fn mistyped(array: &ArrayRef) -> Error {
    Error::internal(format_args!("a kernel cannot read {}", array.data_type()))
}

/// Dates, timestamps and intervals are read as the integers that they are stored as.
macro_rules! fixed_width {
    ($($type:ty),*) => {$(
        impl In<'_> for $type {
            type Column = ScalarBuffer<$type>;

            fn column(array: &ArrayRef) -> Option<Self::Column> {
                (array.data_type().primitive_width()? == size_of::<$type>()).then(|| mlv_compute::natives(array))
            }

            #[inline(always)]
            fn get(column: &Self::Column, index: usize) -> Self {
                column[index]
            }
        }
    )*};
}
fixed_width!(i8, i16, i32, i64, i128, f32, f64, IntervalMonthDayNano);

impl<'a> In<'a> for bool {
    type Column = &'a BooleanArray;

    fn column(array: &'a ArrayRef) -> Option<Self::Column> {
        array.as_boolean_opt()
    }

    #[inline]
    fn get(column: &Self::Column, index: usize) -> Self {
        column.value(index)
    }
}

impl<'a> In<'a> for &'a str {
    type Column = &'a StringViewArray;

    fn column(array: &'a ArrayRef) -> Option<Self::Column> {
        array.as_string_view_opt()
    }

    #[inline]
    fn get(column: &Self::Column, index: usize) -> Self {
        column.value(index)
    }
}

pub(crate) enum Bytes<'a> {
    Binary(&'a BinaryArray),
    Text(&'a StringViewArray),
}

impl<'a> In<'a> for &'a [u8] {
    type Column = Bytes<'a>;

    fn column(array: &'a ArrayRef) -> Option<Self::Column> {
        array.as_binary_opt().map(Bytes::Binary).or_else(|| array.as_string_view_opt().map(Bytes::Text))
    }

    #[inline]
    fn get(column: &Self::Column, index: usize) -> Self {
        match column {
            Bytes::Binary(array) => array.value(index),
            Bytes::Text(array) => array.value(index).as_bytes(),
        }
    }
}

/// Where an array's elements, or a map's entries, are among all of them.
impl<'a> In<'a> for Range<usize> {
    type Column = &'a [i32];

    fn column(array: &'a ArrayRef) -> Option<Self::Column> {
        array
            .as_list_opt::<i32>()
            .map(|list| list.value_offsets())
            .or_else(|| Some(array.as_map_opt()?.value_offsets()))
    }

    #[inline]
    fn get(column: &Self::Column, index: usize) -> Self {
        column[index] as usize..column[index + 1] as usize
    }
}

impl In<'_> for Slot {
    type Column = ();

    fn column(_: &ArrayRef) -> Option<()> {
        Some(())
    }

    #[inline]
    fn get((): &(), index: usize) -> Self {
        Slot(index)
    }
}

impl<'a, T: In<'a>> In<'a> for Option<T> {
    type Column = (T::Column, Option<NullBuffer>);
    const TAKES_NULL: bool = true;

    fn column(array: &'a ArrayRef) -> Option<Self::Column> {
        Some((T::column(array)?, array.logical_nulls()))
    }

    #[inline]
    fn get((column, nulls): &Self::Column, index: usize) -> Self {
        nulls.as_ref().is_none_or(|nulls| nulls.is_valid(index)).then(|| T::get(column, index))
    }
}
