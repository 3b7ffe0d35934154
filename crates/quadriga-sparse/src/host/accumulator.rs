use quadriga_core::Scalar;

use super::NONE;

const FIRST_SLOTS: usize = 1 << 10;

/// Sums by column for one row. It is a hash table, so its size follows the row's entries and it
/// stays in the cache however wide the matrix is.
pub(crate) struct Accumulator<T> {
    /// A power of two of them, at most a quarter in use. A free one has the column [`NONE`].
    slots: Vec<(u32, T)>,
    /// The columns in use and their slots, in order of arrival.
    used: Vec<(u32, usize)>,
}

impl<T: Scalar> Accumulator<T> {
    pub fn new() -> Self {
        Accumulator { slots: vec![(NONE, T::zero()); FIRST_SLOTS], used: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.used.len()
    }

    pub fn is_empty(&self) -> bool {
        self.used.is_empty()
    }

    #[inline(always)]
    pub fn add(&mut self, col: u32, value: T) {
        let mask = self.slots.len() - 1;
        let hash = u64::from(col).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut place = (hash >> (mask as u64).leading_zeros()) as usize;
        loop {
            let slot = &mut self.slots[place & mask];
            if slot.0 == col {
                return slot.1 += value;
            }
            if slot.0 == NONE {
                *slot = (col, value);
                self.used.push((col, place & mask));
                if self.used.len() > mask / 4 {
                    self.grow();
                }
                return;
            }
            place += 1;
        }
    }

    /// Adds `factor` times a row.
    #[inline(always)]
    pub fn add_row(&mut self, factor: T, (columns, values): (&[u32], &[T])) {
        columns.iter().zip(values).for_each(|(&col, &value)| self.add(col, factor * value));
    }

    /// Makes the next [`drain`](Self::drain) go by column.
    pub fn sort(&mut self) {
        sort_by_column(&mut self.used);
    }

    /// Gives up each column and its sum, in order of arrival.
    #[inline(always)]
    pub fn drain(&mut self, mut take: impl FnMut(u32, T)) {
        for (col, place) in self.used.drain(..) {
            take(col, self.slots[place].1);
            self.slots[place].0 = NONE;
        }
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self) {
        let slots = vec![(NONE, T::zero()); 2 * self.slots.len()];
        let mut old = std::mem::replace(self, Accumulator { slots, used: Vec::new() });
        old.drain(|col, sum| self.add(col, sum));
    }
}

#[inline(never)]
fn sort_by_column(used: &mut [(u32, usize)]) {
    used.sort_unstable_by_key(|&(col, _)| col);
}
