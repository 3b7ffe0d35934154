//! Moves boxes of elements between strided memory and registers.

use super::number::with_type;
use crate::{PerAxis, Type};

/// A shorter run does not repay the cost of starting a loop.
const SHORTEST_RUN: usize = 8;

/// One axis of a box, with its strides in memory and in the register.
#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    memory: i64,
    register: i64,
}

/// A box of elements, and how it lies in memory and in a register.
pub(super) struct Transfer {
    outer: PerAxis<Axis>,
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
        let run = best.map_or(Axis { len: 1, memory: 0, register: 0 }, |axis| outer.remove(axis));
        Transfer { outer, run }
    }

    /// # Safety
    /// The box lies in both places, with elements of `ty`.
    pub unsafe fn read(&self, ty: Type, memory: *const u8, register: *mut u8) {
        let Axis { len, memory: from, register: to } = self.run;
        // SAFETY: each run is part of the box.
        with_type!(ty, T in sizes => each_run(&self.outer, 0, 0, &|m, r| unsafe {
            let (memory, register) = (memory.cast::<T>(), register.cast::<T>());
            copy_run(memory.offset(m as isize), from, register.offset(r as isize), to, len);
        }))
    }

    /// # Safety
    /// As for `read`.
    pub unsafe fn write(&self, ty: Type, register: *const u8, memory: *mut u8) {
        let Axis { len, memory: to, register: from } = self.run;
        // SAFETY: each run is part of the box.
        with_type!(ty, T in sizes => each_run(&self.outer, 0, 0, &|m, r| unsafe {
            let (memory, register) = (memory.cast::<T>(), register.cast::<T>());
            copy_run(register.offset(r as isize), from, memory.offset(m as isize), to, len);
        }))
    }

    /// Writes each element's offset in memory, counted from `first`, to the register.
    ///
    /// # Safety
    /// The box lies in the register.
    pub unsafe fn number(&self, first: i64, register: *mut i64) {
        let Axis { len, memory: step, register: stride } = self.run;
        each_run(&self.outer, first, 0, &|mut position, at| {
            for i in 0..len as i64 {
                // SAFETY: the element is part of the box.
                unsafe { register.offset((at + i * stride) as isize).write(position) };
                position = position.wrapping_add(step);
            }
        });
    }
}

/// Visits the offsets, in memory and in the register, at which each run starts.
fn each_run(axes: &[Axis], memory: i64, register: i64, visit: &dyn Fn(i64, i64)) {
    let Some((axis, inner)) = axes.split_first() else { return visit(memory, register) };
    for i in 0..axis.len as i64 {
        let memory = memory.wrapping_add(axis.memory.wrapping_mul(i));
        let register = register + axis.register * i;
        if inner.is_empty() {
            visit(memory, register)
        } else {
            each_run(inner, memory, register, visit)
        }
    }
}

/// # Safety
/// Both runs are `len` elements, at least one. They may overlap.
unsafe fn copy_run<T: Copy>(
    from: *const T,
    from_stride: i64,
    to: *mut T,
    to_stride: i64,
    len: usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        match (from_stride as isize, to_stride as isize) {
            (1, 1) => to.copy_from(from, len),
            (0, 1) => {
                let element = from.read();
                (0..len).for_each(|i| to.add(i).write(element));
            }
            (from_stride, to_stride) => {
                for i in 0..len as isize {
                    to.offset(i * to_stride).write(from.offset(i * from_stride).read());
                }
            }
        }
    }
}

/// Repeats a register's first element.
///
/// # Safety
/// The register has room for `len` elements of `ty`, at least one.
pub(super) unsafe fn repeat(ty: Type, register: *mut u8, len: usize) {
    // SAFETY: the caller's promise.
    with_type!(ty, T in sizes => unsafe { copy_run::<T>(register.cast(), 0, register.cast(), 1, len) })
}
