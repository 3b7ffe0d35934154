//! The working memory in which a block is transformed.

use std::cell::Cell;

use bytemuck::{Pod, Zeroable};
use quadriga_fusion::cpu::Buffer;
use quadriga_fusion::{BufferInfo, Layout, PerAxis, Type};

use super::BLOCK_BYTES;
use super::copy::{CACHE_LINE, Transfer, Way};

/// Lines of this many bytes are laid apart, so that their points use all the sets of the cache.
const PADDED_FROM: usize = 512;
/// A thread keeps no more than this between transforms.
const KEPT_BYTES: usize = 8 * BLOCK_BYTES;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; CACHE_LINE]);

/// Initialised bytes of no particular value.
#[derive(Default)]
pub(super) struct Memory(Vec<CacheLine>);

impl Memory {
    /// The first `len` elements. If there are fewer, all are lost.
    pub fn first<E: Pod>(&mut self, len: usize) -> &mut [E] {
        let lines = (len * size_of::<E>()).div_ceil(CACHE_LINE);
        if self.0.len() < lines {
            self.0 = vec![CacheLine::zeroed(); lines];
        }
        &mut bytemuck::cast_slice_mut(&mut self.0)[..len]
    }
}

/// A box of elements, as contiguous lines along one axis. The lines are in row-major order.
pub(super) struct Block {
    pub ty: Type,
    pub shape: PerAxis<usize>,
    pub axis: usize,
    /// The elements from one line to the next.
    pub pitch: usize,
    /// The elements in all, gaps included.
    len: usize,
    memory: Memory,
}

impl Default for Block {
    fn default() -> Block {
        let (shape, memory) = (PerAxis::new(), Memory::default());
        Block { ty: Type::C32, shape, axis: 0, pitch: 0, len: 0, memory }
    }
}

impl Block {
    /// Gives it another form, and unspecified values.
    pub fn arrange(&mut self, ty: Type, shape: &[usize], axis: usize) {
        let bytes = match shape[axis] * ty.size() {
            bytes @ ..PADDED_FROM => bytes,
            bytes => (bytes.div_ceil(CACHE_LINE) | 1) * CACHE_LINE,
        };
        (self.ty, self.shape, self.axis) = (ty, shape.into(), axis);
        self.pitch = bytes / ty.size();
        self.len = shape.iter().product::<usize>() / shape[axis] * self.pitch;
    }

    pub fn layout(&self) -> Layout {
        let (mut strides, mut below) = (PerAxis::from_elem(1, self.shape.len()), self.pitch);
        for axis in (0..strides.len()).rev().filter(|&axis| axis != self.axis) {
            strides[axis] = below as i64;
            below *= self.shape[axis];
        }
        Layout { offset: 0, strides }
    }

    /// All of it, gaps included, as its elements, their parts or their bytes.
    pub fn all<E: Pod>(&mut self) -> &mut [E] {
        self.memory.first(self.len * self.ty.size() / size_of::<E>())
    }

    /// `E` is the type of its elements.
    pub fn lines<E: Pod>(&mut self) -> impl Iterator<Item = &mut [E]> {
        let (len, pitch) = (self.shape[self.axis], self.pitch);
        self.all().chunks_exact_mut(pitch).map(move |line| &mut line[..len])
    }

    pub fn as_buffer(&mut self) -> Buffer<'_> {
        let info = BufferInfo { ty: self.ty, len: self.len, writable: true };
        // SAFETY: the memory is aligned, initialised, this long and borrowed. Any bytes are floats.
        unsafe { Buffer::from_raw_parts(self.all::<u8>().as_mut_ptr(), info) }
    }
}

/// All the memory that a core needs.
#[derive(Default)]
pub(super) struct Workspace {
    /// The values.
    pub block: Block,
    /// Where they go when they cannot change in place.
    pub next: Block,
    /// For rustfft.
    pub scratch: Memory,
}

thread_local! {
    static IDLE: Cell<Option<Workspace>> = const { Cell::new(None) };
}

impl Workspace {
    /// Lends the thread's own to `body`.
    pub fn with<R>(body: impl FnOnce(&mut Workspace) -> R) -> R {
        let mut workspace = IDLE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let result = body(&mut workspace);
        let Workspace { block, next, scratch } = &workspace;
        if (block.memory.0.len() + next.memory.0.len() + scratch.0.len()) * CACHE_LINE <= KEPT_BYTES
        {
            // A thread that is exiting has no more use for it.
            let _ = IDLE.try_with(|idle| idle.set(Some(workspace)));
        }
        result
    }

    /// Makes `next` the values.
    pub fn advance(&mut self) {
        std::mem::swap(&mut self.block, &mut self.next);
    }

    /// Makes the lines run along `axis`.
    pub fn turn(&mut self, axis: usize) {
        let Workspace { block, next, .. } = self;
        if block.axis == axis {
            return;
        }
        next.arrange(block.ty, &block.shape, axis);
        let transfer = Transfer::new(&block.shape, &block.layout(), &next.layout());
        let (from, to) = (block.as_buffer(), next.as_buffer());
        // SAFETY: each block holds the box at its own layout.
        unsafe { transfer.run(Way::In, from.info().ty, from.as_ptr(), to.as_ptr()) };
        self.advance();
    }
}
