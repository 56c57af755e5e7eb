//! One chunk of a column that is not nested, encoded a whole page at a time. Parquet's own writer goes value by
//! value, and took half of a refresh.
//!
//! The pages are version 1, with plain or dictionary encoding and Snappy, which every Delta reader knows.

use super::hybrid;
use super::numbers::{Booleans, WideDecimals, Words};
use super::snappy::Snappy;
use super::strings::Strings;
use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::compute::filter;
use arrow::datatypes::{DataType, TimeUnit};
use bytes::Bytes;
use parquet::basic::{Compression, Encoding, EncodingMask, PageType, Type};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ColumnIndexBuilder, OffsetIndexBuilder, PageEncodingStats};
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

const MAX_PAGE_ROWS: usize = 16 * 1024;
const MAX_PAGE_BYTES: usize = 1 << 20;
const MAX_ENTRIES: usize = 128 * 1024;
const MAX_DICTIONARY_BYTES: usize = 2 << 20;

/// What differs between types. It has one page in hand, and a dictionary and bounds for the chunk.
pub(super) trait Values: Send {
    /// Takes the next page's values, none of which is NULL.
    fn load(&mut self, values: &ArrayRef);

    /// Their places in the dictionary, which gains the new ones. `None` for a type that has none.
    fn keys(&mut self) -> Option<Vec<u32>> {
        None
    }

    /// Its entries and bytes.
    fn dictionary_size(&self) -> (usize, usize) {
        (0, 0)
    }

    fn write_dictionary(&self, _entries: usize, _out: &mut Vec<u8>) {}

    fn write_plain(&self, out: &mut Vec<u8>);

    /// The page's, which also widen the chunk's.
    fn bounds(&mut self, keys: Option<&[u32]>) -> Bounds;

    fn statistics(&self, nulls: u64) -> Statistics;
}

/// As the page index stores them. They are empty for a page of NULLs.
#[derive(Default)]
pub(super) struct Bounds {
    pub min: Vec<u8>,
    pub max: Vec<u8>,
    pub nans: Option<i64>,
}

impl Bounds {
    pub fn of<T>(extent: Option<(T, T)>, stored: impl Fn(T) -> Vec<u8>) -> Self {
        extent.map_or_else(Self::default, |(min, max)| Self { min: stored(min), max: stored(max), nans: None })
    }
}

pub(super) struct FlatColumn {
    descriptor: ColumnDescPtr,
    values: Box<dyn Values>,
    /// Once a page is plain, so are the rest.
    is_plain: bool,
    /// How much of the dictionary the pages use.
    entries: usize,
    pages: Vec<CompressedPage>,
    page_bytes: usize,
    index: ColumnIndexBuilder,
    nulls: u64,
    snappy: Snappy,
}

impl FlatColumn {
    /// `None` for a type that is left to Parquet's own writer.
    pub fn new(data_type: &DataType, descriptor: ColumnDescPtr) -> Option<Self> {
        use DataType::*;
        let physical = descriptor.physical_type();
        let values: Box<dyn Values> = match (data_type, physical) {
            (Boolean, _) => Box::new(Booleans::new()),
            (Utf8View, _) => Box::new(Strings::new()),
            (Decimal128(..), Type::FIXED_LEN_BYTE_ARRAY) => {
                Box::new(WideDecimals::new(descriptor.type_length() as usize))
            }
            (Int8 | Int16 | Int32 | Int64 | Float32 | Float64 | Decimal128(..), _)
            | (Date32 | Timestamp(TimeUnit::Microsecond, _), _) => Box::new(Words::new(physical)),
            _ => return None,
        };
        let (index, snappy) = (ColumnIndexBuilder::new(physical), Snappy::default());
        let (is_plain, pages) = (false, Vec::new());
        Some(Self { descriptor, values, is_plain, entries: 0, pages, page_bytes: 0, index, nulls: 0, snappy })
    }

    pub fn bytes(&self) -> usize {
        self.page_bytes + if self.entries > 0 { self.values.dictionary_size().1 } else { 0 }
    }

    /// The rows become a page, or several if they are many or long.
    pub fn write(&mut self, array: &ArrayRef) -> Result<()> {
        let rows = array.len();
        let bytes = array.as_string_view_opt().map_or(0, |strings| strings.lengths().map(u64::from).sum());
        if rows > MAX_PAGE_ROWS || (rows > 1 && bytes > MAX_PAGE_BYTES as u64) {
            self.write(&array.slice(0, rows / 2))?;
            return self.write(&array.slice(rows / 2, rows - rows / 2));
        }
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        match nulls {
            Some(nulls) => self.values.load(&filter(array, &BooleanArray::new(nulls.inner().clone(), None))?),
            None => self.values.load(array),
        }
        let mut plain = Vec::new();
        if self.descriptor.max_def_level() > 0 {
            hybrid::write_levels(rows, nulls, &mut plain);
        } else if nulls.is_some() {
            return Err(ParquetError::General(format!("{} may not be NULL", self.descriptor.name())));
        }
        let keys = self.keys();
        match &keys {
            Some(keys) => hybrid::write_keys(keys, self.entries, &mut plain),
            None => self.values.write_plain(&mut plain),
        }
        let (Bounds { min, max, nans }, nulls) = (self.values.bounds(keys.as_deref()), array.null_count());
        self.index.append(nulls == rows, min, max, nulls as i64, nans);
        self.nulls += nulls as u64;
        let page = Page::DataPage {
            buf: self.snappy.page(&plain, if keys.is_some() { 0 } else { self.words(rows - nulls) })?,
            num_values: rows as u32,
            encoding: if keys.is_some() { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN },
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        self.page_bytes += page.buffer().len();
        self.pages.push(CompressedPage::new(page, plain.len()));
        Ok(())
    }

    /// How many of these plain values are integers of eight bytes.
    fn words(&self, values: usize) -> usize {
        if self.descriptor.physical_type() == Type::INT64 { values } else { 0 }
    }

    /// The page's keys, while a dictionary pays.
    fn keys(&mut self) -> Option<Vec<u32>> {
        if self.is_plain {
            return None;
        }
        let keys = self.values.keys();
        let (entries, bytes) = self.values.dictionary_size();
        // As with birthdays, n values with r repeats were drawn from about n² / 2r.
        let repeats_enough = |n: usize| n == 0 || (n - entries) as u64 * 2 * MAX_ENTRIES as u64 > (n * n) as u64;
        let keys = keys.filter(|keys| {
            entries <= MAX_ENTRIES && bytes <= MAX_DICTIONARY_BYTES && (self.entries > 0 || repeats_enough(keys.len()))
        });
        if keys.is_some() {
            self.entries = entries;
        } else {
            (self.is_plain, self.snappy) = (true, Snappy::default());
        }
        keys
    }

    /// The chunk's bytes, and what the footer says of them.
    pub fn close(self) -> Result<(Bytes, ColumnCloseResult)> {
        let count = |encoding| self.pages.iter().filter(|page| page.encoding() == encoding).count() as i32;
        let (keyed, plain) = (count(Encoding::RLE_DICTIONARY), count(Encoding::PLAIN));
        let kinds = [
            (PageType::DICTIONARY_PAGE, Encoding::PLAIN, keyed.min(1)),
            (PageType::DATA_PAGE, Encoding::RLE_DICTIONARY, keyed),
            (PageType::DATA_PAGE, Encoding::PLAIN, plain),
        ];
        let kinds = kinds.map(|(page_type, encoding, count)| PageEncodingStats { page_type, encoding, count });
        let kinds: Vec<_> = kinds.into_iter().filter(|kind| kind.count > 0).collect();
        let encodings = kinds.iter().map(|kind| &kind.encoding).chain([&Encoding::RLE]);

        let mut sink = TrackedWrite::new(Vec::with_capacity(self.bytes() + 32 * (self.pages.len() + 1)));
        let mut writer = SerializedPageWriter::new(&mut sink);
        let (mut rows, mut first_page, mut uncompressed, mut offsets) = (0, 0, 0, OffsetIndexBuilder::new());
        if keyed > 0 {
            let written = writer.write_page(self.dictionary_page()?)?;
            (first_page, uncompressed) = (written.compressed_size, written.uncompressed_size);
        }
        for page in self.pages {
            let written = writer.write_page(page)?;
            offsets.append_row_count(written.num_values.into());
            offsets.append_offset_and_size(written.offset as i64, written.compressed_size as i32);
            (rows, uncompressed) = (rows + u64::from(written.num_values), uncompressed + written.uncompressed_size);
        }
        let bytes = Bytes::from(sink.into_inner()?);
        let metadata = ColumnChunkMetaData::builder(self.descriptor)
            .set_compression(Compression::SNAPPY)
            .set_encodings_mask(EncodingMask::new_from_encodings(encodings))
            .set_page_encoding_stats(kinds)
            .set_total_compressed_size(bytes.len() as i64)
            .set_total_uncompressed_size(uncompressed as i64)
            .set_num_values(rows as i64)
            .set_dictionary_page_offset((keyed > 0).then_some(0))
            .set_data_page_offset(first_page as i64)
            .set_statistics(self.values.statistics(self.nulls));
        let closed = ColumnCloseResult {
            bytes_written: bytes.len() as u64,
            rows_written: rows,
            metadata: metadata.build()?,
            bloom_filter: None,
            column_index: Some(self.index.build()?),
            offset_index: Some(offsets.build()),
        };
        Ok((bytes, closed))
    }

    fn dictionary_page(&self) -> Result<CompressedPage> {
        let mut plain = Vec::new();
        self.values.write_dictionary(self.entries, &mut plain);
        let (buf, num_values) = (Snappy::default().page(&plain, self.words(self.entries))?, self.entries as u32);
        let page = Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false };
        Ok(CompressedPage::new(page, plain.len()))
    }
}
