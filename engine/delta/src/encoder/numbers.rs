//! Values of a fixed width: numbers, dates, timestamps and booleans.

use super::column::{Bounds, Values};
use super::dictionary::{DenseDictionary, Dictionary};
use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeType, Decimal128Type};
use parquet::basic::Type;
use parquet::data_type::FixedLenByteArray;
use parquet::file::statistics::{Statistics, ValueStatistics};

/// A table with a slot for every number from the least value to the greatest may always have the first many slots. Up
/// to the last, it may have a few for each distinct value, so that a wide table's dictionaries stay small.
const FREE_SLOTS: usize = 8192;
const SLOTS_A_VALUE: usize = 32;
const MAX_SLOTS: usize = 1 << 19;

/// The least and the greatest.
type Extent<T> = Option<(T, T)>;

fn extent_of<T: Ord + Copy>(mut values: impl Iterator<Item = T>) -> Extent<T> {
    let first = values.next()?;
    Some(values.fold((first, first), |(min, max), value| (min.min(value), max.max(value))))
}

fn joined<T: Ord + Copy>(a: Extent<T>, b: Extent<T>) -> Extent<T> {
    extent_of(a.into_iter().chain(b).flat_map(<[T; 2]>::from))
}

fn statistics<T: Copy, U>(extent: Extent<T>, nulls: u64, stored: impl Fn(T) -> U) -> ValueStatistics<U> {
    let (min, max) = extent.map(|(min, max)| (stored(min), stored(max))).unzip();
    ValueStatistics::new(min, max, None, Some(nulls), false).with_backwards_compatible_min_max(true)
}

enum Keys {
    Dense(DenseDictionary),
    Hashed(Dictionary<i64>),
}

/// Whatever Parquet stores in four or eight bytes, as the signed integer that has those bits.
pub(super) struct Words {
    physical: Type,
    page: ScalarBuffer<i64>,
    dictionary: Keys,
    page_bounds: Bounds,
    /// In the order of [`Words::ranked`].
    extent: Extent<i64>,
    nan_extent: Extent<i64>,
    nans: u64,
}

impl Words {
    pub fn new(physical: Type) -> Self {
        let (page, dictionary) = (Vec::new().into(), Keys::Hashed(Dictionary::of(Vec::new())));
        Self { physical, page, dictionary, page_bounds: Bounds::default(), extent: None, nan_extent: None, nans: 0 }
    }

    fn entries(&self) -> &[i64] {
        match &self.dictionary {
            Keys::Dense(dense) => &dense.values,
            Keys::Hashed(hashed) => &hashed.heads,
        }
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

fn natives<T: ArrowNativeType>(array: &ArrayRef) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

impl Values for Words {
    fn load(&mut self, values: &ArrayRef) {
        self.page = match values.data_type().primitive_width() {
            Some(1) => natives::<i8>(values).iter().map(|value| i64::from(*value)).collect::<Vec<_>>().into(),
            Some(2) => natives::<i16>(values).iter().map(|value| i64::from(*value)).collect::<Vec<_>>().into(),
            Some(4) => natives::<i32>(values).iter().map(|value| i64::from(*value)).collect::<Vec<_>>().into(),
            Some(8) => natives(values),
            _ => natives::<i128>(values).iter().map(|value| *value as i64).collect::<Vec<_>>().into(),
        };
        self.page_bounds = self.measure_page();
    }

    fn keys(&mut self) -> Option<Vec<u32>> {
        let span = self.extent.map_or(0, |(min, max)| max.abs_diff(min));
        let slots = (self.entries().len() * SLOTS_A_VALUE).clamp(FREE_SLOTS, MAX_SLOTS);
        match (&mut self.dictionary, span < slots as u64) {
            (Keys::Hashed(hashed), true) if self.physical == Type::INT32 || self.physical == Type::INT64 => {
                self.dictionary = Keys::Dense(DenseDictionary::of(std::mem::take(&mut hashed.heads)));
            }
            (Keys::Dense(dense), false) => {
                self.dictionary = Keys::Hashed(Dictionary::of(std::mem::take(&mut dense.values)))
            }
            _ => {}
        }
        match &mut self.dictionary {
            Keys::Dense(dense) => Some(dense.keys(&self.page, span as usize)),
            Keys::Hashed(hashed) => hashed.keys(&self.page),
        }
    }

    fn dictionary_size(&self) -> (usize, usize) {
        (self.entries().len(), self.entries().len() * self.width())
    }

    fn write_dictionary(&self, entries: usize, out: &mut Vec<u8>) {
        self.write(&self.entries()[..entries], out);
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
    dictionary: Dictionary<i128>,
    extent: Extent<i128>,
}

impl WideDecimals {
    pub fn new(width: usize) -> Self {
        Self { width, page: Vec::new().into(), dictionary: Dictionary::of(Vec::new()), extent: None }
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
        self.dictionary.keys(&self.page)
    }

    fn dictionary_size(&self) -> (usize, usize) {
        (self.dictionary.heads.len(), self.dictionary.heads.len() * self.width)
    }

    fn write_dictionary(&self, entries: usize, out: &mut Vec<u8>) {
        self.write(&self.dictionary.heads[..entries], out);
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
