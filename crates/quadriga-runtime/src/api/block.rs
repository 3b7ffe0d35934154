//! Handles to arrays of any number of dimensions.
//!
//! An array is kept as a matrix: its last axis is the columns, and the others run down each column.
//! A box is tracked as the rectangle that encloses it, which is exact for cuts along the last two
//! axes.

use std::array;
use std::ops::{Index, IndexMut, Range};

use quadriga_core::Element;
use quadriga_opencl::DeviceMatrix;

use super::access::{Access, Commute, Declared, Read, ReadWrite, sealed};
use super::handle::{Matrix, within};
use super::runtime::Runtime;
use super::scheduler::WorkerClass;
use crate::error::{Error, Result};
use crate::task::{DeviceViews, HostViews};

/// A handle to an array of `N` dimensions whose first index varies fastest, or to a box in one.
///
/// Boxes that are cut along the last two axes are independent of each other. Boxes that differ
/// only along earlier axes count as overlapping, so their tasks take turns, and one task cannot
/// have two of them if it writes either.
#[derive(Clone, Debug)]
pub struct Block<T, const N: usize> {
    matrix: Matrix<T>,
    axes: Axes<N>,
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Axes<const N: usize> {
    shape: [usize; N],
    /// The rows between neighbours along each axis; 0 for the last.
    steps: [usize; N],
}

impl<const N: usize> Axes<N> {
    fn row(&self, index: [usize; N]) -> usize {
        index.iter().zip(self.steps).map(|(index, step)| index * step).sum()
    }

    fn position(&self, index: [usize; N]) -> (usize, usize) {
        let is_inside = index.iter().zip(&self.shape).all(|(index, len)| index < len);
        assert!(is_inside, "{index:?} is not inside a block of shape {:?}", self.shape);
        (self.row(index), index[N - 1])
    }
}

impl Runtime {
    /// A handle to `values` as an array of this shape, with the first index varying fastest.
    pub fn register_block<T: Element, const N: usize>(
        &self,
        values: Vec<T>,
        shape: [usize; N],
    ) -> Result<Block<T, N>> {
        const { assert!(N > 0, "a block has at least one axis") };
        let product = |axes: &[usize]| axes.iter().try_fold(1, |all: usize, &n| all.checked_mul(n));
        if product(&shape) != Some(values.len()) {
            let len = values.len();
            return Err(Error::Invalid(format!("{len} values do not have the shape {shape:?}")));
        }
        let below = |axis| product(&shape[..axis]).expect("the whole product did not overflow");
        let steps = array::from_fn(|axis| if axis == N - 1 { 0 } else { below(axis) });
        let matrix = self.register_matrix(values, below(N - 1), shape[N - 1])?;
        Ok(Block { matrix, axes: Axes { shape, steps } })
    }
}

impl<T: Element, const N: usize> Block<T, N> {
    /// The length of each axis.
    pub fn shape(&self) -> [usize; N] {
        self.axes.shape
    }

    /// A box in the block. Boxes may overlap, which is how one gets a halo.
    pub fn block(&self, ranges: [Range<usize>; N]) -> Result<Self> {
        for (axis, range) in ranges.iter().enumerate() {
            within(range.clone(), self.axes.shape[axis], &format!("indices of axis {axis}"))?;
        }
        let rows = match ranges.iter().any(Range::is_empty) {
            true => 0..0,
            false => {
                let first = self.axes.row(ranges.each_ref().map(|range| range.start));
                first..self.axes.row(ranges.each_ref().map(|range| range.end - 1)) + 1
            }
        };
        let matrix = self.matrix.block(rows, ranges[N - 1].clone())?;
        Ok(Block { matrix, axes: Axes { shape: ranges.map(|range| range.len()), ..self.axes } })
    }

    /// An operand that a task only reads.
    pub fn read(&self) -> BlockOperand<Read<Matrix<T>>, N> {
        BlockOperand(self.matrix.read(), self.axes)
    }

    /// An operand that a task updates.
    pub fn read_write(&self) -> BlockOperand<ReadWrite<Matrix<T>>, N> {
        BlockOperand(self.matrix.read_write(), self.axes)
    }

    /// Like [`Matrix::commute`].
    pub fn commute(&self) -> BlockOperand<Commute<Matrix<T>>, N> {
        BlockOperand(self.matrix.commute(), self.axes)
    }

    /// Like [`Matrix::prefetch`].
    #[track_caller]
    pub fn prefetch(&self, class: WorkerClass) -> Result<()> {
        self.matrix.prefetch(class)
    }

    /// Like [`Matrix::wait`].
    #[track_caller]
    pub fn wait(&self) -> Result<()> {
        self.matrix.wait()
    }

    /// Waits for the values and copies them, with the first index varying fastest. Fails if a task
    /// that they depend on failed.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let shape = self.axes.shape;
        let index = |mut flat: usize| {
            shape.map(|len| {
                let index = flat % len;
                flat /= len;
                index
            })
        };
        let count = if shape.contains(&0) { 0 } else { shape.iter().product() };
        self.matrix
            .view(|matrix| (0..count).map(|at| matrix[self.axes.position(index(at))]).collect())
    }
}

/// A [`Block`] in one of its modes.
#[must_use = "an operand does nothing until it is given to a task"]
pub struct BlockOperand<Mode, const N: usize>(Mode, Axes<N>);

/// What a task gets for a [`Block`]. On a core it is indexed by `[usize; N]`.
#[derive(Clone, Copy, Debug)]
pub struct BlockView<View, const N: usize>(View, Axes<N>);

impl<View, const N: usize> BlockView<View, N> {
    /// The length of each axis.
    pub fn shape(&self) -> [usize; N] {
        self.1.shape
    }
}

impl<'a, T: Element, const N: usize> BlockView<DeviceMatrix<'a, T>, N> {
    /// The memory, for a kernel: `strided()` of it gives the pointer, the offset of the box's first
    /// element, and the last of the [`strides`](Self::strides).
    pub fn matrix(&self) -> DeviceMatrix<'a, T> {
        self.0
    }

    /// The distance in elements between neighbours along each axis.
    pub fn strides(&self) -> [usize; N] {
        array::from_fn(|axis| if axis == N - 1 { self.0.stride() } else { self.1.steps[axis] })
    }
}

impl<View: Index<(usize, usize)>, const N: usize> Index<[usize; N]> for BlockView<View, N> {
    type Output = View::Output;

    fn index(&self, index: [usize; N]) -> &View::Output {
        &self.0[self.1.position(index)]
    }
}

impl<View: IndexMut<(usize, usize)>, const N: usize> IndexMut<[usize; N]> for BlockView<View, N> {
    fn index_mut(&mut self, index: [usize; N]) -> &mut View::Output {
        &mut self.0[self.1.position(index)]
    }
}

impl<Mode, const N: usize> sealed::Sealed for BlockOperand<Mode, N> {}

impl<Mode: Access<Shape = ()>, const N: usize> Access for BlockOperand<Mode, N> {
    type Cpu<'a> = BlockView<Mode::Cpu<'a>, N>;
    type Device<'a> = BlockView<Mode::Device<'a>, N>;
    type Shape = Axes<N>;

    fn flatten(self, declared: &mut Declared) -> Axes<N> {
        self.0.flatten(declared);
        self.1
    }

    unsafe fn cpu<'a>(axes: &Axes<N>, views: &mut HostViews<'a>) -> Self::Cpu<'a> {
        // SAFETY: the caller's promise.
        BlockView(unsafe { Mode::cpu(&(), views) }, *axes)
    }

    fn device<'a>(axes: &Axes<N>, views: &mut DeviceViews<'a>) -> Self::Device<'a> {
        BlockView(Mode::device(&(), views), *axes)
    }
}
