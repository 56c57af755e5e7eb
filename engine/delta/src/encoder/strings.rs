//! String values, and bounds for them that are short enough to keep in a footer.

use super::column::{Bounds, Values};
use arrow::array::{ArrayRef, AsArray, StringViewArray};
use arrow::compute::{max_string_view, min_string_view};
use mlv_compute::Texts;
use parquet::data_type::ByteArray;
use parquet::file::statistics::{Statistics, ValueStatistics};

const BOUND_BYTES: usize = 64;

pub(super) struct Strings {
    page: StringViewArray,
    dictionary: Texts,
    /// Each with whether it is a value, and not a shortened one.
    min: Option<(String, bool)>,
    max: Option<(String, bool)>,
}

impl Strings {
    pub fn new() -> Self {
        Self { page: StringViewArray::new_null(0), dictionary: Texts::default(), min: None, max: None }
    }

    /// With a small dictionary, each string that the page uses is compared once.
    fn extent(&self, keys: Option<&[u32]>) -> Option<(&str, &str)> {
        let entries = self.dictionary.count();
        let Some(keys) = keys.filter(|keys| entries < keys.len() / 2) else {
            return min_string_view(&self.page).zip(max_string_view(&self.page));
        };
        let mut is_used = vec![false; entries];
        keys.iter().for_each(|key| is_used[*key as usize] = true);
        let used = || (0..entries).filter(|key| is_used[*key]).map(|key| self.dictionary.get(key));
        str::from_utf8(used().min()?).ok().zip(str::from_utf8(used().max()?).ok())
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
        self.dictionary.number(&self.page, usize::MAX)
    }

    fn dictionary_size(&self) -> (usize, usize) {
        (self.dictionary.count(), self.dictionary.length() + 4 * self.dictionary.count())
    }

    fn write_dictionary(&self, entries: usize, out: &mut Vec<u8>) {
        (0..entries).for_each(|key| write(self.dictionary.get(key), out));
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
