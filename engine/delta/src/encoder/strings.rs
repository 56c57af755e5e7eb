//! String values, and bounds for them that are short enough to keep in a footer.

use super::column::{Bounds, Values};
use super::dictionary::{Dictionary, first_slot};
use arrow::array::{Array, ArrayRef, AsArray, StringViewArray};
use arrow::compute::{max_string_view, min_string_view};
use parquet::data_type::ByteArray;
use parquet::file::statistics::{Statistics, ValueStatistics};
use std::hash::BuildHasher;

/// A view holds a string of up to this many bytes itself, with zeros after it.
const INLINE_BYTES: u32 = 12;
const RECENT_VIEWS: usize = 1024;
const BOUND_BYTES: usize = 64;

pub(super) struct Strings {
    page: StringViewArray,
    /// A head is a short string's view, or a long one's length, prefix and hash.
    dictionary: Dictionary<i128>,
    /// The dictionary's strings, end to end, and where each starts and the last ends.
    text: String,
    offsets: Vec<usize>,
    /// Each with whether it is a value, and not a shortened one.
    min: Option<(String, bool)>,
    max: Option<(String, bool)>,
}

impl Strings {
    pub fn new() -> Self {
        let (page, dictionary) = (StringViewArray::new_null(0), Dictionary::of(Vec::new()));
        Self { page, dictionary, text: String::new(), offsets: vec![0], min: None, max: None }
    }

    fn entry(&self, key: usize) -> &str {
        &self.text[self.offsets[key]..self.offsets[key + 1]]
    }

    #[inline(never)]
    fn key(&mut self, row: usize) -> Option<u32> {
        let Self { page, dictionary, text, offsets, .. } = self;
        let (view, value) = (page.views()[row], page.value(row));
        let key = if view as u32 <= INLINE_BYTES {
            dictionary.key(view as i128, |_| true)?
        } else {
            let hash = foldhash::fast::FixedState::default().hash_one(value.as_bytes());
            let head = i128::from(hash as i64) << 64 | i128::from(view as u64);
            dictionary.key(head, |key| text.as_bytes()[offsets[key]..offsets[key + 1]] == *value.as_bytes())?
        };
        if key as usize == offsets.len() - 1 {
            text.push_str(value);
            offsets.push(text.len());
        }
        Some(key)
    }

    /// With a small dictionary, each string that the page uses is compared once.
    fn extent(&self, keys: Option<&[u32]>) -> Option<(&str, &str)> {
        let entries = self.dictionary.heads.len();
        let Some(keys) = keys.filter(|keys| entries < keys.len() / 2) else {
            return min_string_view(&self.page).zip(max_string_view(&self.page));
        };
        let mut is_used = vec![false; entries];
        keys.iter().for_each(|key| is_used[*key as usize] = true);
        let used = || (0..entries).filter(|key| is_used[*key]).map(|key| self.entry(key));
        used().min().zip(used().max())
    }
}

fn write(value: &[u8], out: &mut Vec<u8>) {
    out.extend((value.len() as u32).to_le_bytes());
    out.extend_from_slice(value);
}

impl Values for Strings {
    fn load(&mut self, values: &ArrayRef) {
        self.page = values.as_string_view().clone();
    }

    fn keys(&mut self) -> Option<Vec<u32>> {
        let (views, mut keys) = (self.page.views().clone(), vec![0; self.page.len()]);
        self.dictionary.reserve(views.len());
        // Within one array, equal views are equal strings. No string is as long as these first ones say.
        let mut recent = [(u128::MAX, 0); RECENT_VIEWS];
        for (row, (key, view)) in keys.iter_mut().zip(views.iter()).enumerate() {
            let known = &mut recent[first_slot(*view as i128, RECENT_VIEWS)];
            if known.0 != *view {
                *known = (*view, self.key(row)?);
            }
            *key = known.1;
        }
        Some(keys)
    }

    fn dictionary_size(&self) -> (usize, usize) {
        (self.dictionary.heads.len(), self.text.len() + 4 * self.dictionary.heads.len())
    }

    fn write_dictionary(&self, entries: usize, out: &mut Vec<u8>) {
        (0..entries).for_each(|key| write(self.entry(key).as_bytes(), out));
    }

    fn write_plain(&self, out: &mut Vec<u8>) {
        out.reserve(self.page.lengths().map(|length| length as usize + 4).sum());
        self.page.bytes_iter().for_each(|value| write(value, out));
    }

    fn bounds(&mut self, keys: Option<&[u32]>) -> Bounds {
        let Some((min, max)) = self.extent(keys) else { return Bounds::default() };
        let (low, high) = (min[..min.floor_char_boundary(BOUND_BYTES)].to_owned(), upper_bound(max));
        let bounds = Bounds { min: low.clone().into(), max: high.clone().into(), nans: None };
        let (is_min, is_max) = (low == min, high == max);
        if self.min.as_ref().is_none_or(|(known, _)| low < *known) {
            self.min = Some((low, is_min));
        }
        if self.max.as_ref().is_none_or(|(known, _)| high > *known) {
            self.max = Some((high, is_max));
        }
        bounds
    }

    fn statistics(&self, nulls: u64) -> Statistics {
        let stored = |bound: &Option<(String, bool)>| bound.as_ref().map(|(text, _)| ByteArray::from(text.as_str()));
        let is_exact = |bound: &Option<(String, bool)>| bound.as_ref().is_some_and(|(_, is_exact)| *is_exact);
        ValueStatistics::new(stored(&self.min), stored(&self.max), None, Some(nulls), false)
            .with_min_is_exact(is_exact(&self.min))
            .with_max_is_exact(is_exact(&self.max))
            .into()
    }
}

/// The string, or a short one that is greater: its start, with the last letter that can be raised, raised.
fn upper_bound(value: &str) -> String {
    let start = if value.len() > BOUND_BYTES { &value[..value.floor_char_boundary(BOUND_BYTES)] } else { "" };
    let raised = |(at, letter): (usize, char)| Some(format!("{}{}", &start[..at], char::from_u32(letter as u32 + 1)?));
    start.char_indices().rev().find_map(raised).unwrap_or_else(|| value.to_owned())
}
