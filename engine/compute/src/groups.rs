//! Numbers the distinct rows of some columns, in the order that they first appear. NULL equals NULL, and floats are
//! compared by their bits.
//!
//! ```text
//! (INT, STRING, BIGINT)  ──▶  │ the INT · the string's own number │ the BIGINT │ NULL bits, once there is a NULL │
//! ```

use crate::fixed::{array_of, extent_of, joined, natives, words};
use crate::{Numbering, Texts};
use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use arrow::row::{RowConverter, SortField};
use std::ops::Range;
use std::sync::Arc;

type Result<T> = std::result::Result<T, ArrowError>;

const WORD_BITS: usize = 64;
const MAX_WORD_DIGITS: u8 = 18;

pub struct Groups {
    keys: Vec<Key>,
    /// Of a row, before its NULL bits.
    value_words: usize,
    numbering: Numbering,
    extent: Option<(i64, i64)>,
}

struct Key {
    data_type: DataType,
    coding: Coding,
    word: usize,
    shift: usize,
    mask: i64,
}

enum Coding {
    Word,
    TwoWords,
    Flag,
    Text(Texts),
    /// Any other type, as bytes that also say whether it is NULL.
    Packed(RowConverter, Texts),
}

impl Coding {
    /// With its bits.
    fn of(data_type: &DataType) -> Result<(Self, usize)> {
        Ok(match (data_type, data_type.primitive_width()) {
            (DataType::Boolean, _) => (Self::Flag, 1),
            (DataType::Utf8View, _) => (Self::Text(Texts::default()), 32),
            (DataType::Decimal128(..=MAX_WORD_DIGITS, _), _) => (Self::Word, WORD_BITS),
            (_, Some(width @ ..=8)) => (Self::Word, 8 * width),
            (_, Some(16)) => (Self::TwoWords, 2 * WORD_BITS),
            _ => (Self::Packed(RowConverter::new(vec![SortField::new(data_type.clone())])?, Texts::default()), 32),
        })
    }

    fn words(&mut self, array: &ArrayRef) -> Result<ScalarBuffer<i64>> {
        Ok(match self {
            Self::Word => words(array),
            Self::TwoWords => natives(array),
            Self::Flag => array.as_boolean().values().iter().map(i64::from).collect(),
            Self::Text(texts) => {
                let numbers = texts.number(array.as_string_view(), usize::MAX).unwrap_or_default();
                numbers.into_iter().map(i64::from).collect::<Vec<_>>().into()
            }
            Self::Packed(converter, texts) => {
                let rows = converter.convert_columns(std::slice::from_ref(array))?;
                rows.iter().map(|row| i64::from(texts.number_one(row.data()))).collect()
            }
        })
    }
}

impl Groups {
    /// There is at least one type.
    pub fn new(types: impl ExactSizeIterator<Item = DataType>) -> Result<Self> {
        let (mut keys, mut used, is_alone) = (Vec::new(), Vec::<usize>::new(), types.len() == 1);
        for data_type in types {
            let (coding, bits) = Coding::of(&data_type)?;
            let word = used.iter().position(|used| used + bits <= WORD_BITS).unwrap_or(used.len());
            used.resize(used.len().max(word + bits.div_ceil(WORD_BITS)), 0);
            // Alone, a number keeps its sign, and so stays close to its neighbours across zero.
            let mask = if is_alone || bits >= WORD_BITS { -1 } else { (1 << bits) - 1 };
            keys.push(Key { data_type, coding, word, shift: used[word], mask });
            used[word..word + bits.div_ceil(WORD_BITS)].iter_mut().for_each(|used| *used += bits);
        }
        Ok(Self { keys, value_words: used.len(), numbering: Numbering::new(used.len()), extent: None })
    }

    pub fn count(&self) -> usize {
        self.numbering.count()
    }

    pub fn bytes(&self) -> usize {
        let texts = self.keys.iter().map(|key| match &key.coding {
            Coding::Text(texts) | Coding::Packed(_, texts) => texts.bytes(),
            _ => 0,
        });
        self.numbering.bytes() + texts.sum::<usize>()
    }

    /// Each row's group.
    pub fn number(&mut self, columns: &[ArrayRef]) -> Result<Vec<u32>> {
        if self.numbering.width() == self.value_words && columns.iter().any(|column| column.null_count() > 0) {
            self.numbering = self.numbering.widened(self.keys.len().div_ceil(WORD_BITS));
        }
        let rows = match (&mut self.keys[..], self.numbering.width()) {
            ([only], 1) => only.coding.words(&columns[0])?,
            _ => self.packed(columns)?.into(),
        };
        let is_one_word = self.numbering.width() == 1;
        self.extent = is_one_word.then(|| joined(self.extent, extent_of(rows.iter().copied()))).flatten();
        Ok(self.numbering.number(&rows, self.extent))
    }

    fn packed(&mut self, columns: &[ArrayRef]) -> Result<Vec<i64>> {
        let width = self.numbering.width();
        let mut rows = vec![0; columns[0].len() * width];
        for (at, (Key { coding, word, shift, mask, .. }, column)) in self.keys.iter_mut().zip(columns).enumerate() {
            let (values, word, shift, mask) = (coding.words(column)?, *word, *shift, *mask);
            let parts = if matches!(coding, Coding::TwoWords) { 2 } else { 1 };
            for part in 0..parts {
                for (row, value) in rows.chunks_exact_mut(width).zip(values.chunks_exact(parts)) {
                    row[word + part] |= (value[part] & mask) << shift;
                }
            }
            let Some(nulls) = column.nulls().filter(|_| !matches!(coding, Coding::Packed(..))) else { continue };
            for row in (!nulls.inner()).set_indices() {
                let row = &mut rows[row * width..][..width];
                row[word..word + parts].iter_mut().for_each(|word| *word &= !(mask << shift));
                row[self.value_words + at / WORD_BITS] |= 1 << (at % WORD_BITS);
            }
        }
        Ok(rows)
    }

    /// The columns of some groups.
    pub fn columns(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        let width = self.numbering.width();
        let rows = || self.numbering.words()[groups.start * width..groups.end * width].chunks_exact(width);
        let column = |(at, key): (usize, &Key)| {
            let value = |row: &[i64]| row[key.word] >> key.shift & key.mask;
            let is_valid =
                |row: &[i64]| row.get(self.value_words + at / WORD_BITS).unwrap_or(&0) >> (at % WORD_BITS) & 1 == 0;
            let nulls = (width > self.value_words).then(|| rows().map(is_valid).collect::<NullBuffer>());
            match &key.coding {
                Coding::Word => array_of(&key.data_type, rows().map(|row| value(row).into()), nulls),
                Coding::TwoWords => {
                    let whole = |row: &[i64]| i128::from(row[key.word + 1]) << 64 | i128::from(row[key.word] as u64);
                    array_of(&key.data_type, rows().map(whole), nulls)
                }
                Coding::Flag => {
                    Ok(Arc::new(BooleanArray::new(rows().map(|row| value(row) != 0).collect(), nulls)) as ArrayRef)
                }
                Coding::Text(texts) => texts.strings(rows().map(|row| is_valid(row).then(|| value(row) as usize))),
                Coding::Packed(converter, texts) => {
                    let parser = converter.parser();
                    Ok(converter
                        .convert_rows(rows().map(|row| parser.parse(texts.get(value(row) as usize))))?
                        .remove(0))
                }
            }
        };
        self.keys.iter().enumerate().map(column).collect()
    }
}
