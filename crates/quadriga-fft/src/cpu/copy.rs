//! Copies a box of elements between strided memory and a block, transposing it if need be.

use std::mem::MaybeUninit;

use quadriga_fusion::{Layout, PerAxis, Type};

pub(super) const CACHE_LINE: usize = 64;
/// The side of the squares that are transposed in registers. So many runs of memory are in use at
/// once, which any cache can hold however they are spaced.
const TILE: usize = 4;
/// A transposition takes runs in pieces of this many bytes, so that it fills the block's cache
/// lines before they leave the first level.
const PIECE_BYTES: usize = 2048;
/// The hardware does not foresee runs that are this short.
const SCATTERED_BYTES: usize = 512;
/// How many such runs are asked for ahead of their use.
const RUNS_AHEAD: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    /// From memory to the block.
    In,
    Out,
    /// Whole cache lines are written without being read first. [`finish_bypassing`] must follow.
    OutPastCache,
}

#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    memory: isize,
    block: isize,
}

/// Planes of runs side by side. A run is the axis that lies closest in memory.
pub(super) struct Transfer {
    outer: PerAxis<Axis>,
    side: Axis,
    run: Axis,
}

impl Transfer {
    /// The layouts' offsets are ignored.
    pub fn new(shape: &[usize], memory: &Layout, block: &Layout) -> Transfer {
        let axes = (0..shape.len()).filter(|&axis| shape[axis] > 1).map(|axis| Axis {
            len: shape[axis],
            memory: memory.strides[axis] as isize,
            block: block.strides[axis] as isize,
        });
        let mut axes: PerAxis<Axis> = axes.collect();
        axes.sort_unstable_by_key(|axis| axis.block);
        axes.dedup_by(|outer, inner| {
            let len = inner.len as isize;
            let continues = outer.memory == inner.memory * len && outer.block == inner.block * len;
            inner.len *= if continues { outer.len } else { 1 };
            continues
        });
        let unit = Axis { len: 1, memory: 1, block: 1 };
        let distance = |&at: &usize| axes[at].memory.unsigned_abs().wrapping_sub(1);
        let run = (0..axes.len()).min_by_key(distance).map_or(unit, |at| axes.remove(at));
        let side = if axes.is_empty() { unit } else { axes.remove(0) };
        Transfer { outer: axes, side, run }
    }

    /// # Safety
    /// The box lies at both addresses, apart, with floats or complex numbers of `ty`. Its
    /// destination may be written.
    pub unsafe fn run(&self, way: Way, ty: Type, memory: *mut u8, block: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe {
            match ty.size() {
                4 => self.planes::<[u8; 4]>(way, &self.outer, memory.cast(), block.cast()),
                8 => self.planes::<[u8; 8]>(way, &self.outer, memory.cast(), block.cast()),
                _ => self.planes::<[u8; 16]>(way, &self.outer, memory.cast(), block.cast()),
            }
        }
    }

    /// # Safety
    /// As for `run`, of the part of the box that `outer` spans. So too for the methods below.
    unsafe fn planes<E: Copy>(&self, way: Way, outer: &[Axis], memory: *mut E, block: *mut E) {
        let Transfer { side, run, .. } = *self;
        // SAFETY: each part lies in the box.
        unsafe {
            match outer.split_last() {
                Some((axis, inner)) => (0..axis.len as isize).for_each(|at| {
                    let (memory, block) =
                        (memory.offset(at * axis.memory), block.offset(at * axis.block));
                    self.planes(way, inner, memory, block)
                }),
                None if run.memory == 1 && run.block != 1 && side.block == 1 => {
                    self.transpose(way, memory, block)
                }
                None => self.runs(way, side.len, memory, block),
            }
        }
    }

    /// Copies the first `count` runs of a plane, one at a time.
    unsafe fn runs<E: Copy>(&self, way: Way, count: usize, memory: *mut E, block: *mut E) {
        let Transfer { side, run, .. } = *self;
        for at in 0..count as isize {
            let memory = memory.wrapping_offset(at * side.memory);
            let block = block.wrapping_offset(at * side.block);
            // SAFETY: the run lies in the box.
            unsafe {
                match (way, run.memory == 1 && run.block == 1) {
                    (Way::In, true) => block.copy_from_nonoverlapping(memory, run.len),
                    (_, true) => write_run(way, block, memory, run.len),
                    (Way::In, false) => (0..run.len as isize).for_each(|i| {
                        *block.offset(i * run.block) = *memory.offset(i * run.memory)
                    }),
                    (_, false) => (0..run.len as isize).for_each(|i| {
                        *memory.offset(i * run.memory) = *block.offset(i * run.block)
                    }),
                }
            }
        }
    }

    /// Copies a plane whose runs are contiguous in memory, and whose side is in the block.
    unsafe fn transpose<E: Copy>(&self, way: Way, memory: *mut E, block: *mut E) {
        let Transfer { side, run, .. } = *self;
        let (piece, tiled) = (PIECE_BYTES / size_of::<E>(), side.len / TILE * TILE);
        let mut staging = MaybeUninit::<[[u8; PIECE_BYTES]; TILE]>::uninit();
        let staging = staging.as_mut_ptr().cast::<E>();
        // SAFETY: all that is read or written lies in the box, or in the staging area, where it
        // is written first. Elements need no alignment.
        unsafe {
            for start in (0..run.len).step_by(piece) {
                let len = piece.min(run.len - start);
                for first in (0..tiled).step_by(TILE) {
                    let memory = memory.add(start).offset(first as isize * side.memory);
                    let block = block.add(first).offset(start as isize * run.block);
                    let row = |at: usize| memory.wrapping_offset(at as isize * side.memory);
                    if way != Way::OutPastCache && len * size_of::<E>() <= SCATTERED_BYTES {
                        (0..TILE).for_each(|at| prefetch(row(at + RUNS_AHEAD), len));
                    }
                    match way {
                        Way::In => spread(memory, side.memory, block, run.block, len),
                        Way::Out => collect(block, run.block, memory, side.memory, len),
                        Way::OutPastCache => {
                            collect(block, run.block, staging, piece as isize, len);
                            for at in 0..TILE {
                                write_run(way, staging.add(at * piece), row(at), len);
                            }
                        }
                    }
                }
            }
            let rest = memory.wrapping_offset(tiled as isize * side.memory);
            self.runs(way, side.len - tiled, rest, block.wrapping_add(tiled));
        }
    }
}

/// Transposes `TILE` rows of `len` elements into `len` rows of `TILE`.
///
/// # Safety
/// The rows lie at these addresses and pitches.
#[inline(always)]
unsafe fn spread<E: Copy>(from: *const E, pitch: isize, to: *mut E, to_pitch: isize, len: usize) {
    let tiled = (len / TILE * TILE) as isize;
    // SAFETY: the caller's promise.
    unsafe {
        for at in (0..tiled).step_by(TILE) {
            tile(from.offset(at), pitch, to.offset(at * to_pitch), to_pitch);
        }
        for at in tiled..len as isize {
            (0..TILE as isize)
                .for_each(|i| *to.offset(at * to_pitch + i) = *from.offset(i * pitch + at));
        }
    }
}

/// The reverse of [`spread`], with the same contract.
#[inline(always)]
unsafe fn collect<E: Copy>(from: *const E, pitch: isize, to: *mut E, to_pitch: isize, len: usize) {
    let tiled = (len / TILE * TILE) as isize;
    // SAFETY: the caller's promise.
    unsafe {
        for at in (0..tiled).step_by(TILE) {
            tile(from.offset(at * pitch), pitch, to.offset(at), to_pitch);
        }
        for at in tiled..len as isize {
            (0..TILE as isize)
                .for_each(|i| *to.offset(i * to_pitch + at) = *from.offset(at * pitch + i));
        }
    }
}

/// # Safety
/// A square lies at each address and pitch.
#[inline(always)]
unsafe fn tile<E: Copy>(from: *const E, pitch: isize, to: *mut E, to_pitch: isize) {
    // SAFETY: the caller's promise.
    unsafe {
        let rows: [[E; TILE]; TILE] =
            std::array::from_fn(|row| from.offset(row as isize * pitch).cast::<[E; TILE]>().read());
        for at in 0..TILE {
            to.offset(at as isize * to_pitch).cast::<[E; TILE]>().write(rows.map(|row| row[at]));
        }
    }
}

/// # Safety
/// `len` elements lie at each address, apart.
#[inline(always)]
unsafe fn write_run<E>(way: Way, from: *const E, to: *mut E, len: usize) {
    let (from, to, bytes) = (from.cast::<u8>(), to.cast::<u8>(), len * size_of::<E>());
    let head =
        if way == Way::OutPastCache { to.align_offset(CACHE_LINE).min(bytes) } else { bytes };
    let tail = bytes - (bytes - head) % CACHE_LINE;
    // SAFETY: the three parts make up the run, and the middle one is whole cache lines.
    unsafe {
        if head > 0 {
            to.copy_from_nonoverlapping(from, head);
        }
        (head..tail).step_by(CACHE_LINE).for_each(|at| write_line(from.add(at), to.add(at)));
        if tail < bytes {
            to.add(tail).copy_from_nonoverlapping(from.add(tail), bytes - tail);
        }
    }
}

pub(super) use hints::finish_bypassing;
use hints::{prefetch, write_line};

#[cfg(target_arch = "x86_64")]
mod hints {
    use std::arch::x86_64::{
        __m128i, _MM_HINT_T1, _mm_loadu_si128, _mm_prefetch, _mm_sfence, _mm_stream_si128,
    };

    use super::CACHE_LINE;

    /// Asks for a range, which need not be valid memory.
    #[inline(always)]
    pub fn prefetch<E>(start: *const E, len: usize) {
        for offset in (0..len * size_of::<E>()).step_by(CACHE_LINE) {
            // SAFETY: every x86-64 core has SSE, and a prefetch never faults.
            unsafe { _mm_prefetch::<_MM_HINT_T1>(start.wrapping_byte_add(offset).cast()) };
        }
    }

    /// # Safety
    /// `to` is a whole cache line, and `from` has as many bytes.
    #[inline(always)]
    pub unsafe fn write_line(from: *const u8, to: *mut u8) {
        let (from, to) = (from.cast::<__m128i>(), to.cast::<__m128i>());
        for at in 0..CACHE_LINE / size_of::<__m128i>() {
            // SAFETY: the caller's promise, and every x86-64 core has SSE2.
            unsafe { _mm_stream_si128(to.add(at), _mm_loadu_si128(from.add(at))) };
        }
    }

    /// Orders the writes that went past the cache before all later ones.
    pub fn finish_bypassing() {
        // SAFETY: every x86-64 core has SSE.
        unsafe { _mm_sfence() };
    }
}

/// Other cores see for themselves that a line is overwritten whole.
#[cfg(not(target_arch = "x86_64"))]
mod hints {
    pub fn prefetch<E>(_: *const E, _: usize) {}

    /// # Safety
    /// A cache line's bytes lie at each address, apart.
    pub unsafe fn write_line(from: *const u8, to: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { to.copy_from_nonoverlapping(from, super::CACHE_LINE) };
    }

    pub fn finish_bypassing() {}
}
