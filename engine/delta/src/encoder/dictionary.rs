//! Numbers the distinct values of a column chunk, in the order that they first appear.

/// A longer search means values that collide, and the chunk goes on without a dictionary.
const MAX_PROBES: usize = 64;

/// A value, or enough of a long one to rule most others out.
pub(super) trait Head: Copy + Eq {
    fn folded(self) -> u64;
}

impl Head for i64 {
    fn folded(self) -> u64 {
        self as u64
    }
}

impl Head for i128 {
    fn folded(self) -> u64 {
        self as u64 ^ ((self >> 64) as u64).rotate_left(21)
    }
}

/// Open addressing, kept sparse. Amounts and times often step evenly, which Fibonacci hashing spreads with almost
/// no collisions.
pub(super) struct Dictionary<H> {
    /// Each holds a key, counted from 1.
    slots: Vec<u32>,
    pub heads: Vec<H>,
}

impl<H: Head> Dictionary<H> {
    /// The heads must differ.
    pub fn of(heads: Vec<H>) -> Self {
        Self { slots: Vec::new(), heads }
    }

    /// Must come before that many calls of [`Self::key`].
    pub fn reserve(&mut self, more: usize) {
        let wanted = (2 * (self.heads.len() + more)).next_power_of_two().max(2);
        if wanted > self.slots.len() {
            self.slots = vec![0; wanted];
            for (head, key) in self.heads.iter().zip(1..) {
                let mut slot = first_slot(*head, wanted);
                while self.slots[slot] != 0 {
                    slot = (slot + 1) & (wanted - 1);
                }
                self.slots[slot] = key;
            }
        }
    }

    /// `is_same` confirms a key whose head matches.
    #[inline(always)]
    pub fn key(&mut self, head: H, is_same: impl Fn(usize) -> bool) -> Option<u32> {
        let mut slot = first_slot(head, self.slots.len());
        for _ in 0..MAX_PROBES {
            let Some(key) = self.slots[slot].checked_sub(1) else {
                self.heads.push(head);
                self.slots[slot] = self.heads.len() as u32;
                return Some(self.slots[slot] - 1);
            };
            if self.heads[key as usize] == head && is_same(key as usize) {
                return Some(key);
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        None
    }

    /// For values that are their own heads.
    pub fn keys(&mut self, values: &[H]) -> Option<Vec<u32>> {
        self.reserve(values.len());
        let mut keys = vec![0; values.len()];
        for (key, value) in keys.iter_mut().zip(values) {
            *key = self.key(*value, |_| true)?;
        }
        Some(keys)
    }
}

/// For integers that lie close together, as most keys and dates do. A value's low bits alone then tell it from the
/// others, so nothing is hashed or compared.
pub(super) struct DenseDictionary {
    /// Each holds a key, counted from 1.
    slots: Vec<u32>,
    pub values: Vec<i64>,
}

impl DenseDictionary {
    /// The values must differ.
    pub fn of(values: Vec<i64>) -> Self {
        Self { slots: Vec::new(), values }
    }

    /// No two values, of these or of those before, differ by more than `span`.
    pub fn keys(&mut self, values: &[i64], span: usize) -> Vec<u32> {
        if span >= self.slots.len() {
            self.slots = vec![0; (span + 1).next_power_of_two()];
            let mask = self.slots.len() - 1;
            self.values.iter().zip(1..).for_each(|(value, key)| self.slots[*value as usize & mask] = key);
        }
        let (mask, mut keys) = (self.slots.len() - 1, vec![0; values.len()]);
        let slots = &mut self.slots[..=mask];
        // Most pages bring nothing new, which loads alone can show.
        let mut misses = 0;
        for (key, value) in keys.iter_mut().zip(values) {
            let slot = slots[*value as usize & mask];
            (*key, misses) = (slot.wrapping_sub(1), misses + usize::from(slot == 0));
        }
        let mut count = self.values.len();
        self.values.resize(count + misses + 1, 0);
        let known = &mut self.values[..];
        for (key, value) in keys.iter_mut().zip(if misses > 0 { values } else { &[] }) {
            // With no branch, as whether a value is new cannot be predicted.
            let slot = &mut slots[*value as usize & mask];
            let is_new = *slot == 0;
            known[count] = *value;
            count += usize::from(is_new);
            *slot = std::hint::select_unpredictable(is_new, count as u32, *slot);
            *key = *slot - 1;
        }
        self.values.truncate(count);
        keys
    }
}

#[inline(always)]
pub(super) fn first_slot(head: impl Head, slots: usize) -> usize {
    let folded = head.folded();
    ((folded ^ folded >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - slots.trailing_zeros())) as usize
}
