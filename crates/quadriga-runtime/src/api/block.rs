//! Handles to arrays of any number of dimensions.
//!
//! An array is kept as a matrix: its last axis is the columns, and the others run down each column.
//! A box is tracked as the rectangle that encloses it, which is exact for cuts along the last two
//! axes.

use std::array;
use std::ops::{Index, IndexMut, Range};

use quadriga_core::{Element, MatrixView, MatrixViewMut};
use quadriga_opencl::DeviceMatrix;

use super::access::{Access, Commute, Declared, Read, ReadWrite, Write, sealed};
use super::handle::{Matrix, edges, edges_of_parts, within};
use super::part::Part;
use super::reduction::{Reduce, Reduction};
use super::runtime::Runtime;
use super::scheduler::WorkerClass;
use crate::error::{Error, Result};
use crate::grid::Rect;
use crate::task::{DeviceViews, HostViews, Mode};

/// A handle to an array of `N` dimensions whose first index varies fastest, or to a box in one.
///
/// Boxes that are cut along the last two axes are independent of each other. Boxes that differ
/// only along earlier axes count as overlapping, so their tasks take turns and share failures, and
/// one task cannot have two of them if it writes either.
///
/// ```
/// # use quadriga_runtime as quadriga;
/// # let runtime = quadriga::Runtime::new()?;
/// let cube = runtime.zeros_block::<u32, 3>([2, 2, 2])?;
/// for plane in cube.chunks(2, 1)? {
///     runtime.task("mark", plane.read_write()).cpu(|mut plane| plane[[1, 0, 0]] = 7).submit()?;
/// }
/// assert_eq!(cube.to_vec()?, [0, 7, 0, 0, 0, 7, 0, 0]);
/// # Ok::<(), quadriga::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Block<T, const N: usize> {
    matrix: Matrix<T>,
    axes: Axes<N>,
    position: [usize; N],
    /// Of the registered array.
    whole_shape: [usize; N],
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
        shape: [usize; N],
        values: Vec<T>,
    ) -> Result<Block<T, N>> {
        let len = values.len();
        let (rows, cols) =
            as_matrix(shape).filter(|(rows, cols)| rows * cols == len).ok_or_else(|| {
                Error::Invalid(format!("{len} values do not have the shape {shape:?}"))
            })?;
        Ok(Block::whole(self.register_matrix(rows, cols, values)?, shape))
    }

    /// A handle to an array of zeros, like [`zeros`](Runtime::zeros). Fails if the number of its
    /// elements overflows.
    pub fn zeros_block<T: Element, const N: usize>(
        &self,
        shape: [usize; N],
    ) -> Result<Block<T, N>> {
        let (rows, cols) = as_matrix(shape).ok_or_else(|| {
            Error::Invalid(format!("the shape {shape:?} has too many elements to count"))
        })?;
        Ok(Block::whole(self.zeros_matrix(rows, cols), shape))
    }
}

/// The rows and columns that hold an array, unless counting its elements overflows.
fn as_matrix<const N: usize>(shape: [usize; N]) -> Option<(usize, usize)> {
    const { assert!(N > 0, "a block has at least one axis") };
    let rows = shape[..N - 1].iter().try_fold(1, |all: usize, &len| all.checked_mul(len))?;
    rows.checked_mul(shape[N - 1]).map(|_| (rows, shape[N - 1]))
}

impl<T: Element, const N: usize> Block<T, N> {
    fn whole(matrix: Matrix<T>, shape: [usize; N]) -> Self {
        let step = |axis| if axis == N - 1 { 0 } else { shape[..axis].iter().product() };
        let axes = Axes { shape, steps: array::from_fn(step) };
        Block { matrix, axes, position: [0; N], whole_shape: shape }
    }

    /// Another box of the registered array, which it must lie inside.
    fn at(&self, position: [usize; N], shape: [usize; N]) -> Self {
        let axes = Axes { shape, ..self.axes };
        let rows = match shape.contains(&0) {
            true => 0..0,
            false => {
                let first = axes.row(position);
                first..first + axes.row(shape.map(|len| len - 1)) + 1
            }
        };
        let rect = Rect::new(rows, position[N - 1]..position[N - 1] + shape[N - 1]);
        let matrix = Matrix::over(Part { rect, ..self.matrix.part.clone() });
        Block { matrix, axes, position, whole_shape: self.whole_shape }
    }

    /// Whether the enclosing rectangle holds elements of other boxes, which must be kept.
    fn has_gaps(&self) -> bool {
        self.matrix.rows() > 0 && self.matrix.rows() > self.shape()[..N - 1].iter().product()
    }

    /// The length of each axis.
    pub fn shape(&self) -> [usize; N] {
        self.axes.shape
    }

    /// The index of this box's first element in the registered array.
    pub fn position(&self) -> [usize; N] {
        self.position
    }

    /// A box in the block. Boxes may nest and overlap.
    pub fn block(&self, ranges: [Range<usize>; N]) -> Result<Self> {
        for (axis, range) in ranges.iter().enumerate() {
            within(range.clone(), self.axes.shape[axis], &format!("indices of axis {axis}"))?;
        }
        let position = array::from_fn(|axis| self.position[axis] + ranges[axis].start);
        Ok(self.at(position, ranges.map(|range| range.len())))
    }

    /// This box with up to `width` more elements on each side along every axis, as far as the
    /// registered array reaches.
    pub fn with_halo(&self, width: usize) -> Self {
        let position = self.position.map(|start| start.saturating_sub(width));
        let shape = array::from_fn(|axis| {
            let end = self.position[axis] + self.axes.shape[axis];
            end.saturating_add(width).min(self.whole_shape[axis]) - position[axis]
        });
        self.at(position, shape)
    }

    /// Consecutive boxes of these lengths along `axis`, which must add up to the block's.
    pub fn partition(&self, axis: usize, lengths: &[usize]) -> Result<Vec<Self>> {
        let of = format!("indices of axis {axis}");
        Ok(self.cut(axis, &edges_of_parts(self.len_of(axis)?, lengths, &of)?))
    }

    /// Consecutive boxes of length `len` along `axis`. The last may be shorter.
    pub fn chunks(&self, axis: usize, len: usize) -> Result<Vec<Self>> {
        Ok(self.cut(axis, &edges(self.len_of(axis)?, len)?))
    }

    fn len_of(&self, axis: usize) -> Result<usize> {
        let shape = self.shape();
        let missing = || Error::Invalid(format!("a block of shape {shape:?} has no axis {axis}"));
        shape.get(axis).copied().ok_or_else(missing)
    }

    fn cut(&self, axis: usize, edges: &[usize]) -> Vec<Self> {
        let part = |ends: &[usize]| {
            let (mut position, mut shape) = (self.position, self.shape());
            position[axis] += ends[0];
            shape[axis] = ends[1] - ends[0];
            self.at(position, shape)
        };
        edges.windows(2).map(part).collect()
    }

    /// An operand that a task only reads.
    pub fn read(&self) -> BlockOperand<Read<Matrix<T>>, N> {
        BlockOperand(self.matrix.read(), self.axes)
    }

    /// Like [`Matrix::write`]. A box whose elements have others between them, along any axis but
    /// the last, is updated instead: it is fetched, and stays poisoned.
    pub fn write(&self) -> BlockOperand<Write<Matrix<T>>, N> {
        let mode = if self.has_gaps() { Mode::ReadWrite } else { Mode::Write };
        BlockOperand(Write::of(self.matrix.part.operand(mode)), self.axes)
    }

    /// An operand that a task updates.
    pub fn read_write(&self) -> BlockOperand<ReadWrite<Matrix<T>>, N> {
        BlockOperand(self.matrix.read_write(), self.axes)
    }

    /// Like [`Matrix::commute`].
    pub fn commute(&self) -> BlockOperand<Commute<Matrix<T>>, N> {
        BlockOperand(self.matrix.commute(), self.axes)
    }

    /// Like [`Matrix::reduce`]. Other elements between the box's own are merged with the identity.
    pub fn reduce(&self, reduction: &Reduction<T>) -> BlockOperand<Reduce<Matrix<T>>, N> {
        BlockOperand(self.matrix.reduce(reduction), self.axes)
    }

    /// Like [`Matrix::prefetch`].
    #[track_caller]
    pub fn prefetch(&self, class: WorkerClass) -> Result<()> {
        self.matrix.prefetch(class)
    }

    /// Like [`Matrix::discard`], for a box that [`write`](Self::write) would not fetch. Any other
    /// is left as it is.
    #[track_caller]
    pub fn discard(&self) -> Result<()> {
        if self.has_gaps() { Ok(()) } else { self.matrix.discard() }
    }

    /// Like [`Matrix::wait`].
    #[track_caller]
    pub fn wait(&self) -> Result<()> {
        self.matrix.wait()
    }

    /// Like [`Matrix::view`].
    #[track_caller]
    pub fn view<R>(&self, body: impl FnOnce(BlockView<MatrixView<'_, T>, N>) -> R) -> Result<R> {
        self.matrix.view(|matrix| body(BlockView(matrix, self.axes)))
    }

    /// Like [`Matrix::view_mut`].
    #[track_caller]
    pub fn view_mut<R>(
        &self,
        body: impl FnOnce(BlockView<MatrixViewMut<'_, T>, N>) -> R,
    ) -> Result<R> {
        self.matrix.view_mut(|matrix| body(BlockView(matrix, self.axes)))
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
        self.view(|block| (0..count).map(|at| block[index(at)]).collect())
    }
}

/// A [`Block`] in one of its modes.
#[must_use = "an operand does nothing until it is given to a task"]
pub struct BlockOperand<Inner, const N: usize>(Inner, Axes<N>);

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

impl<Inner, const N: usize> sealed::Sealed for BlockOperand<Inner, N> {}

impl<Inner: Access<Shape = ()>, const N: usize> Access for BlockOperand<Inner, N> {
    type Cpu<'a> = BlockView<Inner::Cpu<'a>, N>;
    type Device<'a> = BlockView<Inner::Device<'a>, N>;
    type Shape = Axes<N>;

    fn flatten(self, declared: &mut Declared) -> Axes<N> {
        self.0.flatten(declared);
        self.1
    }

    unsafe fn cpu<'a>(axes: &Axes<N>, views: &mut HostViews<'a>) -> Self::Cpu<'a> {
        // SAFETY: the caller's promise.
        BlockView(unsafe { Inner::cpu(&(), views) }, *axes)
    }

    fn device<'a>(axes: &Axes<N>, views: &mut DeviceViews<'a>) -> Self::Device<'a> {
        BlockView(Inner::device(&(), views), *axes)
    }
}
