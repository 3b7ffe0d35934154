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

    #[inline]
    pub fn add(&mut self, col: u32, value: T) {
        self.add_all(1, [(col, value)].into_iter());
    }

    /// Adds `factor` times a row.
    #[inline(always)]
    pub fn add_row(&mut self, factor: T, (columns, values): (&[u32], &[T])) {
        let terms = columns.iter().zip(values).map(|(&col, &value)| (col, factor * value));
        self.add_all(columns.len(), terms);
    }

    /// Makes room for all `count` terms first, so that the table can stay in registers.
    #[inline(always)]
    fn add_all(&mut self, count: usize, terms: impl Iterator<Item = (u32, T)>) {
        if 4 * (self.used.len() + count) >= self.slots.len() {
            self.grow(count);
        }
        let slots = &mut self.slots[..];
        let Some(mask) = slots.len().checked_sub(1) else { return };
        for (col, value) in terms {
            let mut place = (u64::from(col).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
            loop {
                let slot = &mut slots[place & mask];
                if slot.0 == col {
                    break slot.1 += value;
                }
                if slot.0 == NONE {
                    *slot = (col, value);
                    break self.used.push((col, place & mask));
                }
                place += 1;
            }
        }
    }

    /// Makes the next [`drain`](Self::drain) go by column.
    pub fn sort(&mut self) {
        if self.used.len() > 1 {
            sort_by_column(&mut self.used);
        }
    }

    /// Gives up each column and its sum, in order of arrival.
    #[inline(always)]
    pub fn drain(&mut self, mut take: impl FnMut(u32, T)) {
        for &(col, place) in &self.used {
            take(col, std::mem::replace(&mut self.slots[place], (NONE, T::zero())).1);
        }
        self.used.clear();
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self, count: usize) {
        let slots =
            vec![(NONE, T::zero()); (4 * (self.used.len() + count) + 1).next_power_of_two()];
        let mut old = std::mem::replace(self, Accumulator { slots, used: Vec::new() });
        old.drain(|col, sum| self.add(col, sum));
    }
}

#[inline(never)]
fn sort_by_column(used: &mut [(u32, usize)]) {
    used.sort_unstable_by_key(|&(col, _)| col);
}
