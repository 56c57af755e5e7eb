//! Values of a fixed width: numbers, dates, timestamps and booleans.

use super::column::{Bounds, Values};
use arrow::array::{ArrayRef, AsArray};
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use arrow::datatypes::Decimal128Type;
use mlv_compute::{Numbering, extent_of, joined, words};
use parquet::basic::Type;
use parquet::data_type::FixedLenByteArray;
use parquet::file::statistics::{Statistics, ValueStatistics};

/// The least and the greatest.
type Extent<T> = Option<(T, T)>;

fn statistics<T: Copy, U>(extent: Extent<T>, nulls: u64, stored: impl Fn(T) -> U) -> ValueStatistics<U> {
    let (min, max) = extent.map(|(min, max)| (stored(min), stored(max))).unzip();
    ValueStatistics::new(min, max, None, Some(nulls), false).with_backwards_compatible_min_max(true)
}

/// Whatever Parquet stores in four or eight bytes, as the signed integer that has those bits.
pub(super) struct Words {
    physical: Type,
    page: ScalarBuffer<i64>,
    dictionary: Numbering,
    page_bounds: Bounds,
    /// In the order of [`Words::ranked`].
    extent: Extent<i64>,
    nan_extent: Extent<i64>,
    nans: u64,
}

impl Words {
    pub fn new(physical: Type) -> Self {
        let (page, dictionary) = (Vec::new().into(), Numbering::new(1));
        Self { physical, page, dictionary, page_bounds: Bounds::default(), extent: None, nan_extent: None, nans: 0 }
    }

    fn width(&self) -> usize {
        if matches!(self.physical, Type::INT32 | Type::FLOAT) { 4 } else { 8 }
    }

    /// A float's bits apart from its sign, and those of infinity.
    fn float_bits(&self) -> Option<(i64, i64)> {
        match self.physical {
            Type::FLOAT => Some((i32::MAX.into(), f32::INFINITY.to_bits().into())),
            Type::DOUBLE => Some((i64::MAX, f64::INFINITY.to_bits() as i64)),
            _ => None,
        }
    }

    /// Turns a float's bits into an integer in IEEE 754's total order, and back.
    fn ranked(&self, word: i64) -> i64 {
        self.float_bits().map_or(word, |(magnitude, _)| word ^ (word >> 63 & magnitude))
    }

    /// NaN bounds only a page that has nothing else.
    fn measure_page(&mut self) -> Bounds {
        let words = || self.page.iter().copied();
        let (extent, nan_extent, nans) = match self.float_bits() {
            Some((magnitude, infinity)) => {
                let with_nan = |wanted| words().filter(move |word| (word & magnitude > infinity) == wanted);
                let extent = |wanted| extent_of(with_nan(wanted).map(|word| self.ranked(word)));
                let nans = with_nan(true).count();
                (extent(false), if nans > 0 { extent(true) } else { None }, Some(nans as i64))
            }
            None => (extent_of(words()), None, None),
        };
        (self.extent, self.nan_extent) = (joined(self.extent, extent), joined(self.nan_extent, nan_extent));
        self.nans += nans.unwrap_or(0) as u64;
        let stored = |rank| self.ranked(rank).to_le_bytes()[..self.width()].to_vec();
        Bounds { nans, ..Bounds::of(extent.or(nan_extent), stored) }
    }

    fn write(&self, words: &[i64], out: &mut Vec<u8>) {
        let start = out.len();
        out.resize(start + words.len() * self.width(), 0);
        if self.width() == 4 {
            let places = out[start..].as_chunks_mut().0.iter_mut();
            places.zip(words).for_each(|(place, word)| *place = (*word as i32).to_le_bytes());
        } else {
            let places = out[start..].as_chunks_mut().0.iter_mut();
            places.zip(words).for_each(|(place, word)| *place = word.to_le_bytes());
        }
    }
}

impl Values for Words {
    fn load(&mut self, values: &ArrayRef) {
        self.page = words(values);
        self.page_bounds = self.measure_page();
    }

    fn keys(&mut self) -> Option<Vec<u32>> {
        Some(self.dictionary.number(&self.page, self.extent.filter(|_| self.float_bits().is_none())))
    }

    fn dictionary_size(&self) -> (usize, usize) {
        (self.dictionary.words().len(), self.dictionary.words().len() * self.width())
    }

    fn write_dictionary(&self, entries: usize, out: &mut Vec<u8>) {
        self.write(&self.dictionary.words()[..entries], out);
    }

    fn write_plain(&self, out: &mut Vec<u8>) {
        self.write(&self.page, out);
    }

    fn bounds(&mut self, _: Option<&[u32]>) -> Bounds {
        std::mem::take(&mut self.page_bounds)
    }

    fn statistics(&self, nulls: u64) -> Statistics {
        let (extent, nans) = (self.extent.or(self.nan_extent), Some(self.nans));
        match self.physical {
            Type::INT32 => statistics(extent, nulls, |word| word as i32).into(),
            Type::FLOAT => statistics(extent, nulls, |rank| f32::from_bits(self.ranked(rank) as u32))
                .with_backwards_compatible_min_max(false)
                .with_nan_count(nans)
                .into(),
            Type::DOUBLE => statistics(extent, nulls, |rank| f64::from_bits(self.ranked(rank) as u64))
                .with_backwards_compatible_min_max(false)
                .with_nan_count(nans)
                .into(),
            _ => statistics(extent, nulls, |word| word).into(),
        }
    }
}

/// Decimals of over 18 digits, which are stored big-endian in as many bytes as their precision needs.
pub(super) struct WideDecimals {
    width: usize,
    page: ScalarBuffer<i128>,
    dictionary: Numbering,
    extent: Extent<i128>,
}

impl WideDecimals {
    pub fn new(width: usize) -> Self {
        Self { width, page: Vec::new().into(), dictionary: Numbering::new(2), extent: None }
    }

    fn write(&self, values: &[i128], out: &mut Vec<u8>) {
        values.iter().for_each(|value| out.extend_from_slice(&value.to_be_bytes()[16 - self.width..]));
    }

    fn stored(&self, value: i128) -> Vec<u8> {
        value.to_be_bytes()[16 - self.width..].to_vec()
    }
}

impl Values for WideDecimals {
    fn load(&mut self, values: &ArrayRef) {
        self.page = values.as_primitive::<Decimal128Type>().values().clone();
    }

    fn keys(&mut self) -> Option<Vec<u32>> {
        let halves = ScalarBuffer::<i64>::from(self.page.inner().clone());
        Some(self.dictionary.number(&halves, None))
    }

    fn dictionary_size(&self) -> (usize, usize) {
        (self.dictionary.count(), self.dictionary.count() * self.width)
    }

    fn write_dictionary(&self, entries: usize, out: &mut Vec<u8>) {
        let whole = |[low, high]: &[i64; 2]| i128::from(*high) << 64 | i128::from(*low as u64);
        self.write(&self.dictionary.words().as_chunks().0[..entries].iter().map(whole).collect::<Vec<_>>(), out);
    }

    fn write_plain(&self, out: &mut Vec<u8>) {
        self.write(&self.page, out);
    }

    fn bounds(&mut self, _: Option<&[u32]>) -> Bounds {
        let extent = extent_of(self.page.iter().copied());
        self.extent = joined(self.extent, extent);
        Bounds::of(extent, |value| self.stored(value))
    }

    fn statistics(&self, nulls: u64) -> Statistics {
        statistics(self.extent, nulls, |value| FixedLenByteArray::from(self.stored(value))).into()
    }
}

pub(super) struct Booleans {
    page: BooleanBuffer,
    extent: Extent<bool>,
}

impl Booleans {
    pub fn new() -> Self {
        Self { page: BooleanBuffer::new_unset(0), extent: None }
    }
}

impl Values for Booleans {
    fn load(&mut self, values: &ArrayRef) {
        self.page = values.as_boolean().values().clone();
    }

    fn write_plain(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.page.sliced()[..self.page.len().div_ceil(8)]);
    }

    fn bounds(&mut self, _: Option<&[u32]>) -> Bounds {
        let trues = self.page.count_set_bits();
        let extent = (!self.page.is_empty()).then_some((trues == self.page.len(), trues > 0));
        self.extent = joined(self.extent, extent);
        Bounds::of(extent, |value| vec![u8::from(value)])
    }

    fn statistics(&self, nulls: u64) -> Statistics {
        statistics(self.extent, nulls, |value| value).with_backwards_compatible_min_max(false).into()
    }
}
