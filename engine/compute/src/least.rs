//! The least string of bytes in each group.

use arrow::array::{Array, LargeBinaryArray};

#[derive(Default)]
pub struct LeastBytes {
    /// Each group's first eight bytes, which decide most comparisons.
    heads: Vec<u64>,
    places: Vec<Option<Place>>,
    text: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Place {
    start: usize,
    length: usize,
    room: usize,
}

fn head_of(value: &[u8]) -> u64 {
    let padded = || std::array::from_fn(|at| value.get(at).copied().unwrap_or(0));
    u64::from_be_bytes(value.first_chunk().copied().unwrap_or_else(padded))
}

impl LeastBytes {
    pub fn bytes(&self) -> usize {
        self.heads.capacity() * (size_of::<u64>() + size_of::<Option<Place>>()) + self.text.capacity()
    }

    /// NULLs are passed over.
    pub fn update(&mut self, values: &LargeBinaryArray, groups: &[usize], group_count: usize) {
        self.heads.resize(group_count, u64::MAX);
        self.places.resize(group_count, None);
        // With no branch, so that the loads overlap.
        let (mut candidates, mut count) = (vec![0; groups.len()], 0);
        for (row, group) in groups.iter().enumerate() {
            candidates[count] = row;
            count += usize::from(head_of(values.value(row)) <= self.heads[*group]);
        }
        for row in candidates[..count].iter().filter(|row| values.is_valid(**row)) {
            self.offer(groups[*row], values.value(*row));
        }
    }

    fn offer(&mut self, group: usize, value: &[u8]) {
        let (head, length) = (head_of(value), value.len());
        let place = match self.places[group] {
            Some(_) if head > self.heads[group] => return,
            Some(place) if head == self.heads[group] && self.get(place) <= value => return,
            Some(place) if length <= place.room => Place { length, ..place },
            outgrown => {
                // Doubling bounds what is left behind.
                let (start, room) = (self.text.len(), outgrown.map_or(length, |place| length.max(2 * place.room)));
                self.text.resize(start + room, 0);
                Place { start, length, room }
            }
        };
        self.text[place.start..][..length].copy_from_slice(value);
        (self.heads[group], self.places[group]) = (head, Some(place));
    }

    fn get(&self, place: Place) -> &[u8] {
        &self.text[place.start..][..place.length]
    }

    pub fn finish(self) -> LargeBinaryArray {
        self.places.iter().map(|place| place.map(|place| self.get(place))).collect()
    }
}
