//! Numbers distinct values, each of a few words, in the order that they first appear.

use crate::slots::{Slots, stirred};
use std::hash::BuildHasher;

/// A table with a slot for every integer from the least value to the greatest may always have this many slots. Beyond
/// that it may have a few for each distinct value, and more while it is small.
const FREE_SLOTS: usize = 8192;
const SLOTS_A_VALUE: usize = 8;
const SMALL_SLOTS: usize = 1 << 19;
const SMALL_SLOTS_A_VALUE: usize = 32;
const VALUES_AT_ONCE: usize = 256;

pub struct Numbering {
    width: usize,
    /// The distinct values, end to end.
    words: Vec<i64>,
    index: Index,
    /// Random, so that no input collides every time.
    seed: u64,
}

enum Index {
    /// For integers that lie close together, as most keys and dates do. A value's low bits alone then tell it from the
    /// others, so nothing is hashed or compared. Each slot holds a number, counted from 1.
    Dense(Vec<u32>),
    Hashed(Slots),
}

impl Numbering {
    /// `width` is the words in a value.
    pub fn new(width: usize) -> Self {
        let seed = foldhash::fast::RandomState::default().hash_one(width);
        Self { width, words: Vec::new(), index: Index::Hashed(Slots::new()), seed }
    }

    pub fn count(&self) -> usize {
        self.words.len() / self.width
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// The distinct values, end to end.
    pub fn words(&self) -> &[i64] {
        &self.words
    }

    pub fn bytes(&self) -> usize {
        let index = match &self.index {
            Index::Dense(slots) => size_of_val(&slots[..]),
            Index::Hashed(slots) => slots.bytes(),
        };
        index + self.words.capacity() * size_of::<i64>()
    }

    /// The same values and numbers, with words of zero after each value.
    pub(crate) fn widened(&self, more: usize) -> Self {
        let zeros = || std::iter::repeat_n(0, more);
        let words = self.words.chunks_exact(self.width).flat_map(|value| value.iter().copied().chain(zeros()));
        let mut wider = Self::new(self.width + more);
        wider.number(&words.collect::<Vec<_>>(), None);
        wider
    }

    /// `extent` bounds values of one word: these, and all before.
    pub fn number(&mut self, values: &[i64], extent: Option<(i64, i64)>) -> Vec<u32> {
        let span = extent.and_then(|(min, max)| usize::try_from(max.abs_diff(min)).ok()).unwrap_or(usize::MAX);
        self.choose_index(span);
        let Self { width, words, index, seed } = self;
        match (index, *width) {
            (Index::Dense(slots), _) => number_densely(slots, words, values),
            // A width that is known unrolls the loops over a value's words.
            (Index::Hashed(slots), 1) => number_by_hash(slots, words, values, 1, *seed),
            (Index::Hashed(slots), 2) => number_by_hash(slots, words, values, 2, *seed),
            (Index::Hashed(slots), 3) => number_by_hash(slots, words, values, 3, *seed),
            (Index::Hashed(slots), width) => number_by_hash(slots, words, values, width, *seed),
        }
    }

    fn choose_index(&mut self, span: usize) {
        let count = self.count();
        let small = count.saturating_mul(SMALL_SLOTS_A_VALUE).clamp(FREE_SLOTS, SMALL_SLOTS);
        let allowed = small.max(count.saturating_mul(SLOTS_A_VALUE));
        let is_dense = match &self.index {
            Index::Dense(slots) if span < slots.len() => return,
            // With a margin, or values at the edge would change it for every batch.
            Index::Dense(_) => span / 2 < allowed,
            Index::Hashed(_) if span < allowed => true,
            Index::Hashed(_) => return,
        };
        let known = std::mem::take(&mut self.words);
        if is_dense {
            let mut slots = vec![0; (span + 1).next_power_of_two()];
            number_densely(&mut slots, &mut self.words, &known);
            self.index = Index::Dense(slots);
        } else {
            self.index = Index::Hashed(Slots::new());
            self.number(&known, None);
        }
    }
}

#[inline(always)]
fn number_by_hash(slots: &mut Slots, known: &mut Vec<i64>, values: &[i64], width: usize, seed: u64) -> Vec<u32> {
    let hash = |value: &[i64]| (value.iter().fold(seed, |hash, word| stirred(hash, *word as u64)) >> 32) as u32;
    // Each holds a hash until it holds a number.
    let mut numbers: Vec<u32> = values.chunks_exact(width).map(hash).collect();
    for (numbers, values) in numbers.chunks_mut(VALUES_AT_ONCE).zip(values.chunks(VALUES_AT_ONCE * width)) {
        slots.warm(numbers);
        for (number, value) in numbers.iter_mut().zip(values.chunks_exact(width)) {
            let is_same = |other: usize| known[other * width..][..width].iter().zip(value).all(|(a, b)| a == b);
            let is_new;
            (*number, is_new) = slots.number(*number, is_same);
            if is_new {
                known.extend_from_slice(value);
            }
        }
    }
    numbers
}

fn number_densely(slots: &mut [u32], known: &mut Vec<i64>, values: &[i64]) -> Vec<u32> {
    let mask = slots.len() - 1;
    let slots = &mut slots[..=mask];
    let (mut numbers, mut expects_new) = (vec![0; values.len()], false);
    for (numbers, values) in numbers.chunks_mut(VALUES_AT_ONCE).zip(values.chunks(VALUES_AT_ONCE)) {
        // Most values are not new, which loads alone can show.
        if !expects_new {
            let mut least = u32::MAX;
            for (number, value) in numbers.iter_mut().zip(values) {
                let slot = slots[*value as usize & mask];
                (*number, least) = (slot.wrapping_sub(1), least.min(slot));
            }
            if least > 0 {
                continue;
            }
        }
        let (mut new, mut count, before) = ([0; VALUES_AT_ONCE], 0, known.len());
        for (number, value) in numbers.iter_mut().zip(values) {
            // With no branch, as whether a value is new cannot be predicted.
            let slot = &mut slots[*value as usize & mask];
            let is_new = *slot == 0;
            new[count % VALUES_AT_ONCE] = *value;
            count += usize::from(is_new);
            *slot = std::hint::select_unpredictable(is_new, (before + count) as u32, *slot);
            *number = *slot - 1;
        }
        known.extend_from_slice(&new[..count]);
        expects_new = count > 0;
    }
    numbers
}
