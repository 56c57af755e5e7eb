//! A hash table from values, which lie elsewhere, to their numbers.

const FIRST_SLOTS: usize = 64;
/// A table with no more stays in the processor's cache, and can afford to be sparser.
const CACHED_SLOTS: usize = 1 << 15;

/// Open addressing. A slot holds a value's hash above its number, counted from 1, so growing reads no value.
pub(crate) struct Slots {
    slots: Vec<u64>,
    len: usize,
}

impl Slots {
    pub fn new() -> Self {
        Self { slots: vec![0; FIRST_SLOTS], len: 0 }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.slots[..])
    }

    #[inline(always)]
    fn first(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize
    }

    /// Reads the slots of values to come. These loads overlap, where those of one search after another would each wait.
    #[inline(always)]
    pub fn warm(&self, hashes: &[u32]) {
        if self.slots.len() > CACHED_SLOTS {
            std::hint::black_box(hashes.iter().fold(0, |all, hash| all ^ self.slots[self.first(*hash)]));
        }
    }

    /// A value's number, and whether it has just been given it. `is_same` confirms a number whose hash matches.
    #[inline(always)]
    pub fn number(&mut self, hash: u32, is_same: impl Fn(usize) -> bool) -> (u32, bool) {
        let mut at = self.first(hash);
        loop {
            let slot = self.slots[at];
            let Some(number) = (slot as u32).checked_sub(1) else { break };
            if (slot >> 32) as u32 == hash && is_same(number as usize) {
                return (number, false);
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
        self.len += 1;
        self.slots[at] = u64::from(hash) << 32 | self.len as u64;
        if self.len > self.slots.len() / if self.slots.len() < CACHED_SLOTS { 8 } else { 2 } {
            self.grow();
        }
        (self.len as u32 - 1, true)
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![0; 2 * self.slots.len()];
        for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|slot| *slot != 0) {
            let mut at = self.first((slot >> 32) as u32);
            while self.slots[at] != 0 {
                at = (at + 1) & (self.slots.len() - 1);
            }
            self.slots[at] = slot;
        }
    }
}

/// Stirs a word into a hash, whose high half is the better.
#[inline(always)]
pub(crate) fn stirred(hash: u64, word: u64) -> u64 {
    let product = (hash ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (product ^ product >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93)
}
