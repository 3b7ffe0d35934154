//! Typed handles to vectors and matrices, and to parts of them.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

use quadriga_core::{Element, MatrixView, MatrixViewMut};

use super::access::{Commute, Read, ReadWrite, Write};
use super::part::Part;
use super::reduction::{Reduce, Reduction};
use super::scheduler::WorkerClass;
use super::tiles::Tiles;
use crate::error::{Error, Result};
use crate::grid::Rect;
use crate::task::Mode;

/// Each piece of a cut is a handle, and all are made at once.
const MOST_PIECES: usize = 1 << 26;

/// Resolves `range` within `0..len`.
pub(super) fn within(range: impl RangeBounds<usize>, len: usize, of: &str) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    if start > end || end > len {
        return Err(Error::Invalid(format!("{start}..{end} is not a range of {len} {of}")));
    }
    Ok(start..end)
}

/// `0, size, 2 * size, ..., len`.
pub(super) fn edges(len: usize, size: usize) -> Result<Vec<usize>> {
    if size == 0 {
        return Err(Error::Invalid("cannot cut into pieces of size 0".into()));
    }
    limit_pieces(len.div_ceil(size))?;
    Ok((0..len).step_by(size).chain([len]).collect())
}

fn limit_pieces(count: usize) -> Result<()> {
    if count > MOST_PIECES {
        return Err(Error::Invalid(format!(
            "cannot cut into {count} pieces: the most is {MOST_PIECES}; use larger ones"
        )));
    }
    Ok(())
}

/// Where consecutive parts of these lengths begin, and then `len`, which they must add up to.
pub(super) fn edges_of_parts(len: usize, lengths: &[usize], of: &str) -> Result<Vec<usize>> {
    let ends = lengths.iter().scan(0, |end: &mut usize, &length| {
        *end = end.saturating_add(length);
        Some(*end)
    });
    let edges: Vec<usize> = [0].into_iter().chain(ends).collect();
    match edges[lengths.len()] {
        total if total == len => Ok(edges),
        total => Err(Error::Invalid(format!("the parts add up to {total}, not to {len} {of}"))),
    }
}

macro_rules! handle {
    ($(#[$doc:meta])* $handle:ident, $shared:ty, $exclusive:ty) => {
        $(#[$doc])*
        pub struct $handle<T> {
            pub(super) part: Part,
            element: PhantomData<fn() -> T>,
        }

        impl<T: Element> $handle<T> {
            pub(super) fn over(part: Part) -> Self {
                $handle { part, element: PhantomData }
            }

            /// An operand that a task only reads.
            pub fn read(&self) -> Read<Self> {
                Read::of(self.part.operand(Mode::Read))
            }

            /// An operand that a task overwrites entirely. Its old values are not fetched, and its
            /// poison is cleared. What the task leaves unwritten is initialised but unspecified.
            pub fn write(&self) -> Write<Self> {
                Write::of(self.part.operand(Mode::Write))
            }

            /// An operand that a task updates.
            pub fn read_write(&self) -> ReadWrite<Self> {
                ReadWrite::of(self.part.operand(Mode::ReadWrite))
            }

            /// An operand that a task updates, in any order with the tasks next to it that commute
            /// on the same values. They run one at a time, each when its other operands are ready.
            pub fn commute(&self) -> Commute<Self> {
                Commute::of(self.part.operand(Mode::Commute))
            }

            /// An operand that a task contributes to. The task gets an accumulator of the same
            /// shape, full of the identity, so many can run at once. Their accumulators are merged
            /// into the handle in submission order, so the result is the same in every run.
            pub fn reduce(&self, reduction: &Reduction<T>) -> Reduce<Self> {
                Reduce::of(self.part.operand(Mode::ReadWrite), reduction)
            }

            /// Starts moving the values to where they will be needed, as soon as they exist.
            #[track_caller]
            pub fn prefetch(&self, class: WorkerClass) -> Result<()> {
                self.part.prefetch::<T>(class)
            }

            /// Says that the values will not be read again before they are overwritten, so that no
            /// device need write them back. They become unspecified, and their poison is cleared.
            #[track_caller]
            pub fn discard(&self) -> Result<()> {
                self.part.discard()
            }

            /// Waits for every task so far that uses the values, without moving them. Fails if a
            /// task that they depend on failed.
            #[track_caller]
            pub fn wait(&self) -> Result<()> {
                self.part.on_caller(Mode::Wait, &mut |_| Ok(()))
            }

            /// Waits for the values and shows them to `body` on this thread, without a copy.
            /// Fails if a task that they depend on failed.
            #[track_caller]
            pub fn view<R>(&self, body: impl FnOnce($shared) -> R) -> Result<R> {
                self.part.lend::<Read<Self>, R>(Mode::Read, body)
            }

            /// Like [`view`](Self::view), but `body` may change the values.
            #[track_caller]
            pub fn view_mut<R>(&self, body: impl FnOnce($exclusive) -> R) -> Result<R> {
                self.part.lend::<ReadWrite<Self>, R>(Mode::ReadWrite, body)
            }
        }

        impl<T> Clone for $handle<T> {
            fn clone(&self) -> Self {
                $handle { part: self.part.clone(), element: PhantomData }
            }
        }

        impl<T> fmt::Debug for $handle<T> {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                let Rect { top, bottom, left, right } = self.part.rect;
                let (name, id) = (stringify!($handle), self.part.data.id);
                write!(formatter, "{name}(#{id}[{top}..{bottom}, {left}..{right}])")
            }
        }
    };
}

handle! {
    /// A handle to a vector, or to a part of one.
    ///
    /// Clones and parts refer to the same values, which live as long as any of them or any task
    /// that uses them. Parts may nest and overlap, and may be used beside their parent at any time.
    /// Making one copies nothing.
    ///
    /// ```
    /// # use quadriga_runtime as quadriga;
    /// # let runtime = quadriga::Runtime::new()?;
    /// let x = runtime.zeros::<u32>(6);
    /// for part in x.chunks(2)? {
    ///     let first = part.position() as u32;
    ///     runtime.task("fill", part.write()).cpu(move |part| part.fill(first)).submit()?; // side by side
    /// }
    /// assert_eq!(x.to_vec()?, [0, 0, 2, 2, 4, 4]);
    /// # Ok::<(), quadriga::Error>(())
    /// ```
    Vector, &[T], &mut [T]
}

handle! {
    /// A handle to a column-major matrix, or to a rectangle of one.
    ///
    /// Clones and parts share their values, as those of a [`Vector`] do.
    ///
    /// ```
    /// # use quadriga_runtime as quadriga;
    /// # let runtime = quadriga::Runtime::new()?;
    /// let a = runtime.register_matrix(2, 3, vec![1, 2, 3, 4, 5, 6u32])?;
    /// let right = a.block(.., 1..)?;
    /// runtime.task("clear", right.read_write()).cpu(|mut right| right[(0, 1)] = 0).submit()?;
    /// assert_eq!(a.to_vec()?, [1, 2, 3, 4, 0, 6]);
    /// # Ok::<(), quadriga::Error>(())
    /// ```
    Matrix, MatrixView<'_, T>, MatrixViewMut<'_, T>
}

handle! {
    /// A handle to one value, which its clones share. [`Reduction`] has an example.
    Single, &T, &mut T
}

impl<T: Element> Single<T> {
    /// Waits for the value. Fails if a task that it depends on failed.
    #[track_caller]
    pub fn get(&self) -> Result<T> {
        self.view(|value| *value)
    }
}

impl<T: Element> Vector<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.part.rect.rows()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A part of the vector.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Vector<T>> {
        Ok(Vector::over(self.part.block(within(range, self.len(), "elements")?, 0..1)))
    }

    /// This part with up to `width` more elements at each end, as far as the registered vector
    /// reaches. Reading it fetches only the neighbours' edges.
    pub fn with_halo(&self, width: usize) -> Vector<T> {
        Vector::over(self.part.with_halo(width, 0))
    }

    /// The index of this part's first element in the registered vector.
    pub fn position(&self) -> usize {
        self.part.rect.top
    }

    /// Consecutive parts of these lengths, which must add up to the vector's.
    pub fn partition(&self, lengths: &[usize]) -> Result<Vec<Vector<T>>> {
        Ok(self.cut(&edges_of_parts(self.len(), lengths, "elements")?))
    }

    /// Consecutive parts of `len` elements. The last may be shorter.
    pub fn chunks(&self, len: usize) -> Result<Vec<Vector<T>>> {
        Ok(self.cut(&edges(self.len(), len)?))
    }

    fn cut(&self, edges: &[usize]) -> Vec<Vector<T>> {
        let rows: Vec<usize> = edges.iter().map(|edge| self.part.rect.top + edge).collect();
        self.part.session.engine.cut(&self.part.data, &rows, &[]);
        edges.windows(2).map(|ends| Vector::over(self.part.block(ends[0]..ends[1], 0..1))).collect()
    }

    /// Waits for the values and copies them. Fails if a task that they depend on failed.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view(<[T]>::to_vec)
    }
}

impl<T: Element> Matrix<T> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.part.rect.rows()
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.part.rect.cols()
    }

    /// A rectangle of the matrix.
    pub fn block(
        &self,
        rows: impl RangeBounds<usize>,
        cols: impl RangeBounds<usize>,
    ) -> Result<Matrix<T>> {
        let (rows, cols) =
            (within(rows, self.rows(), "rows")?, within(cols, self.cols(), "columns")?);
        Ok(Matrix::over(self.part.block(rows, cols)))
    }

    /// This rectangle with up to `width` more rows and columns on each side, as far as the
    /// registered matrix reaches. Reading it fetches only the neighbours' edges.
    pub fn with_halo(&self, width: usize) -> Matrix<T> {
        Matrix::over(self.part.with_halo(width, width))
    }

    /// The row and column of this rectangle's first element in the registered matrix.
    pub fn position(&self) -> (usize, usize) {
        (self.part.rect.top, self.part.rect.left)
    }

    /// One column, as a vector.
    pub fn column(&self, col: usize) -> Result<Vector<T>> {
        Ok(Vector::over(self.block(.., col..=col)?.part))
    }

    /// The matrix cut into tiles of `rows` by `cols`. Those at the far edges may be smaller.
    pub fn tiles(&self, rows: usize, cols: usize) -> Result<Tiles<T>> {
        let (down, across) = (edges(self.rows(), rows)?, edges(self.cols(), cols)?);
        limit_pieces((down.len() - 1).saturating_mul(across.len() - 1))?;
        Tiles::new(self, down, across)
    }

    /// Waits for the values and copies them, column after column. Fails if a task that they
    /// depend on failed.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view(|matrix| matrix.to_vec())
    }
}

/// Whether two matrices share any element.
pub fn overlap<T>(one: &Matrix<T>, other: &Matrix<T>) -> bool {
    one.part.data.id == other.part.data.id && one.part.rect.overlaps(&other.part.rect)
}
