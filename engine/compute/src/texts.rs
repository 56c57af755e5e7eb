//! Numbers distinct strings of bytes, in the order that they first appear.

use crate::slots::Slots;
use arrow::array::{Array, ArrayRef, BinaryViewBuilder, StringViewArray};
use arrow::error::ArrowError;
use std::hash::BuildHasher;
use std::sync::Arc;

const RECENT_BITS: u32 = 10;

pub struct Texts {
    slots: Slots,
    hasher: foldhash::fast::RandomState,
    /// The distinct strings, end to end, and where each starts and the last ends.
    text: Vec<u8>,
    offsets: Vec<usize>,
}

impl Default for Texts {
    fn default() -> Self {
        Self { slots: Slots::new(), hasher: Default::default(), text: Vec::new(), offsets: vec![0] }
    }
}

impl Texts {
    pub fn count(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Of the distinct strings together.
    pub fn length(&self) -> usize {
        self.text.len()
    }

    pub fn bytes(&self) -> usize {
        self.slots.bytes() + self.text.capacity() + self.offsets.capacity() * size_of::<usize>()
    }

    #[inline]
    pub fn get(&self, number: usize) -> &[u8] {
        &self.text[self.offsets[number]..self.offsets[number + 1]]
    }

    #[inline(never)]
    pub(crate) fn number_one(&mut self, value: &[u8]) -> u32 {
        let Self { slots, hasher, text, offsets } = self;
        let is_same = |other: usize| text[offsets[other]..offsets[other + 1]] == *value;
        let (number, is_new) = slots.number((hasher.hash_one(value) >> 32) as u32, is_same);
        if is_new {
            text.extend_from_slice(value);
            offsets.push(text.len());
        }
        number
    }

    /// A NULL gets 0, and no entry. `None` once there are more than `most` entries.
    pub fn number(&mut self, strings: &StringViewArray, most: usize) -> Option<Vec<u32>> {
        // Within one array, equal views are equal strings. No string is as long as these first ones say.
        let (mut recent, mut numbers) = ([(u128::MAX, 0); 1 << RECENT_BITS], vec![0; strings.len()]);
        let nulls = strings.nulls().filter(|nulls| nulls.null_count() > 0);
        for (row, (number, view)) in numbers.iter_mut().zip(strings.views().iter()).enumerate() {
            if nulls.is_some_and(|nulls| nulls.is_null(row)) {
                continue;
            }
            let folded = *view as u64 ^ ((view >> 64) as u64).rotate_left(21);
            let place = (folded ^ folded >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - RECENT_BITS);
            let known = &mut recent[place as usize];
            if known.0 != *view {
                *known = (*view, self.number_one(strings.value(row).as_bytes()));
                if self.count() > most {
                    return None;
                }
            }
            *number = known.1;
        }
        Some(numbers)
    }

    pub fn strings(&self, numbers: impl ExactSizeIterator<Item = Option<usize>>) -> Result<ArrayRef, ArrowError> {
        let mut strings = BinaryViewBuilder::with_capacity(numbers.len());
        numbers.for_each(|number| strings.append_option(number.map(|number| self.get(number))));
        Ok(Arc::new(strings.finish().to_string_view()?))
    }
}
