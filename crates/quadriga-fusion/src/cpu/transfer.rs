//! Moves boxes of elements between strided memory and registers.

use std::ops::Range;

use super::number::with_type;
use super::scratch::{CACHE_LINE, prefetch};
use crate::{PerAxis, Type};

/// A shorter run does not repay the cost of starting a loop.
const SHORTEST_RUN: usize = 8;
/// Strided runs are copied this many at a time, so that a transposition writes neighbours together.
const BUNDLE: usize = 4;
/// The hardware does not foresee runs of memory that are this short and lie further apart.
const SCATTERED_BYTES: usize = 512;
/// How many cache lines of such runs are asked for ahead of their use.
const LINES_AHEAD: usize = 32;

/// One axis of a box, with its strides in memory and in the register.
#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    memory: i64,
    register: i64,
}

impl Axis {
    const UNIT: Axis = Axis { len: 1, memory: 0, register: 0 };
}

/// A box of elements, and how it lies in memory and in a register: planes of runs side by side.
pub(super) struct Transfer {
    outer: PerAxis<Axis>,
    side: Axis,
    run: Axis,
}

impl Transfer {
    pub fn new(extent: &[usize], memory: &[i64], register: &[i64]) -> Transfer {
        let axes = extent.iter().zip(memory).zip(register).filter(|((len, _), _)| **len > 1);
        let mut outer: PerAxis<Axis> =
            axes.map(|((&len, &memory), &register)| Axis { len, memory, register }).collect();
        // Runs follow memory, so that each of its cache lines is used up at once.
        let cost = |axis: &Axis| match axis.memory.unsigned_abs() {
            _ if axis.len < SHORTEST_RUN => u64::MAX - axis.len as u64,
            0 | 1 if axis.register == 1 => 0,
            0 => SHORTEST_RUN as u64,
            stride => stride,
        };
        let best = (0..outer.len()).min_by_key(|&axis| cost(&outer[axis]));
        let run = best.map_or(Axis::UNIT, |axis| outer.remove(axis));
        let nearest = (0..outer.len()).min_by_key(|&axis| outer[axis].register);
        let side = nearest.map_or(Axis::UNIT, |axis| outer.remove(axis));
        Transfer { outer, side, run }
    }

    /// # Safety
    /// The box lies in both places, with elements of `ty`.
    pub unsafe fn read(&self, ty: Type, memory: *const u8, register: *mut u8) {
        // SAFETY: the caller's promise, and the memory is only read.
        with_type!(ty, T in sizes => unsafe { self.copy::<T>(memory.cast_mut(), register, true) })
    }

    /// # Safety
    /// As for `read`.
    pub unsafe fn write(&self, ty: Type, register: *const u8, memory: *mut u8) {
        // SAFETY: the caller's promise, and the register is only read.
        with_type!(ty, T in sizes => unsafe { self.copy::<T>(memory, register.cast_mut(), false) })
    }

    unsafe fn copy<T: Copy>(&self, memory: *mut u8, register: *mut u8, reading: bool) {
        let Transfer { side, run, .. } = *self;
        let (run_bytes, gap) =
            (run.len * size_of::<T>(), side.memory as isize * size_of::<T>() as isize);
        let scattered =
            run.memory == 1 && run_bytes <= SCATTERED_BYTES && gap.unsigned_abs() > SCATTERED_BYTES;
        let ahead = (LINES_AHEAD / run_bytes.div_ceil(CACHE_LINE)).max(BUNDLE) as isize;
        each_plane(&self.outer, 0, 0, &|in_memory, in_register| {
            let plane = |start: *mut u8, offset: i64, side: i64, run: i64| Plane {
                start: start.cast::<T>().wrapping_offset(offset as isize),
                side: side as isize,
                run: run as isize,
            };
            let memory = plane(memory, in_memory, side.memory, run.memory);
            let register = plane(register, in_register, side.register, run.register);
            let (from, to) = if reading { (memory, register) } else { (register, memory) };
            for first in (0..side.len as isize).step_by(BUNDLE) {
                let runs = first..(first + BUNDLE as isize).min(side.len as isize);
                if scattered {
                    runs.clone().for_each(|j| prefetch(memory.at(j + ahead, 0).cast(), run_bytes));
                }
                // SAFETY: these runs are part of the box.
                unsafe { copy_runs(from, to, runs, run.len) };
            }
        });
    }

    /// Writes each element's offset in memory, counted from `first`, to the register.
    ///
    /// # Safety
    /// The box lies in the register.
    pub unsafe fn number(&self, first: i64, register: *mut i64) {
        each_plane(&self.outer, first, 0, &|first, start| {
            // Local copies, which the compiler knows that the writes leave alone.
            let (side, run, register) = (self.side, self.run, register);
            for j in 0..side.len as i64 {
                let mut position = first.wrapping_add(side.memory.wrapping_mul(j));
                for i in 0..run.len as i64 {
                    let at = start + j * side.register + i * run.register;
                    // SAFETY: the element is part of the box.
                    unsafe { register.offset(at as isize).write(position) };
                    position = position.wrapping_add(run.memory);
                }
            }
        });
    }
}

/// Visits the offsets, in memory and in the register, at which each plane starts.
fn each_plane(axes: &[Axis], memory: i64, register: i64, visit: &dyn Fn(i64, i64)) {
    let Some((axis, inner)) = axes.split_first() else { return visit(memory, register) };
    for i in 0..axis.len as i64 {
        let memory = memory.wrapping_add(axis.memory.wrapping_mul(i));
        each_plane(inner, memory, register + axis.register * i, visit);
    }
}

#[derive(Clone, Copy)]
struct Plane<T> {
    start: *mut T,
    side: isize,
    run: isize,
}

impl<T> Plane<T> {
    fn at(&self, run: isize, element: isize) -> *mut T {
        self.start.wrapping_offset(run * self.side + element * self.run)
    }
}

/// # Safety
/// Both planes have these runs of `len` elements, at least one. They may overlap.
#[inline(always)]
unsafe fn copy_runs<T: Copy>(from: Plane<T>, to: Plane<T>, runs: Range<isize>, len: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        match (from.run, to.run) {
            (1, 1) => runs.for_each(|j| to.at(j, 0).copy_from(from.at(j, 0), len)),
            (0, 1) => runs.for_each(|j| fill(to.at(j, 0), from.at(j, 0).read(), len)),
            _ if runs.len() == BUNDLE => {
                for i in 0..len as isize {
                    for j in 0..BUNDLE as isize {
                        to.at(runs.start + j, i).write(from.at(runs.start + j, i).read());
                    }
                }
            }
            _ => runs.for_each(|j| {
                (0..len as isize).for_each(|i| to.at(j, i).write(from.at(j, i).read()))
            }),
        }
    }
}

unsafe fn fill<T: Copy>(start: *mut T, element: T, len: usize) {
    // SAFETY: the caller gives room for `len` elements.
    (0..len).for_each(|i| unsafe { start.add(i).write(element) });
}

/// Repeats a register's first element.
///
/// # Safety
/// The register has room for `len` elements of `ty`, at least one.
pub(super) unsafe fn repeat(ty: Type, register: *mut u8, len: usize) {
    // SAFETY: the caller's promise.
    with_type!(ty, T in sizes => unsafe { fill(register.cast(), register.cast::<T>().read(), len) })
}
