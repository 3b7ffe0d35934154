//! Typed handles to vectors and matrices, and to parts of them.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};
use std::panic::{Location, resume_unwind};
use std::sync::Arc;

use quadriga_core::{Element, MatrixView, MatrixViewMut};
use smallvec::smallvec;

use super::access::{Access, Read, ReadWrite, Write};
use super::session::Session;
use super::tiles::Tiles;
use crate::data::Data;
use crate::error::{Error, Result};
use crate::grid::Rect;
use crate::model::Cost;
use crate::task::{
    CallerBody, Candidates, HostViews, Mode, Next, Operand, Operands, Spec, Turn, Work, guarded,
    is_inside_task,
};

/// A handle without its type.
#[derive(Clone)]
pub(super) struct Part {
    pub session: Arc<Session>,
    pub data: Arc<Data>,
    pub rect: Rect,
}

impl Part {
    fn operand(&self, mode: Mode) -> Operand {
        Operand { data: self.data.clone(), rect: self.rect, mode }
    }

    fn block(&self, rows: Range<usize>, cols: Range<usize>) -> Part {
        let Rect { top, left, .. } = self.rect;
        let rect = Rect::new(top + rows.start..top + rows.end, left + cols.start..left + cols.end);
        Part { rect, ..self.clone() }
    }

    /// Runs `body` on the calling thread as a task with this one operand.
    #[track_caller]
    fn on_caller(&self, mode: Mode, body: &mut dyn FnMut(HostViews<'_>)) -> Result<()> {
        if is_inside_task() {
            return Err(Error::WaitInsideTask);
        }
        let engine = &self.session.engine;
        let spec = Spec {
            name: "view".into(),
            location: Location::caller(),
            priority: 0,
            cost: Cost::default(),
            candidates: Candidates::Caller(Turn::new()),
        };
        let operands = Operands(smallvec![self.operand(mode)]);
        let task = engine.submit(spec, Work { operands, body: CallerBody });
        if let Candidates::Caller(turn) = &task.spec.candidates {
            turn.wait();
        }
        let operand = [self.operand(mode)];
        let views = match task.links.poison() {
            Some(poison) => Err(poison.report()),
            None => HostViews::new(&operand),
        };
        let outcome = views.map(|views| guarded(|| body(views)));
        if let (Ok(Err(panic)), true) = (&outcome, mode.writes()) {
            task.links.add_poison(&task.failure(panic.describe()));
        }
        engine.wave(None).advance(task, Next::Finish);
        outcome.map(|result| result.unwrap_or_else(|panic| resume_unwind(panic.0)))
    }

    /// Lends the part to `body`, once earlier tasks allow.
    #[track_caller]
    fn lend<A, R>(&self, mode: Mode, body: impl FnOnce(A::Cpu<'_>) -> R) -> Result<R>
    where
        A: Access<Shape = ()>,
    {
        let (mut body, mut result) = (Some(body), None);
        self.on_caller(mode, &mut |mut views| {
            // SAFETY: the task has its turn, and each caller below pairs its view with its mode.
            result = body.take().map(|body| body(unsafe { A::cpu(&(), &mut views) }));
        })?;
        Ok(result.expect("the body ran"))
    }
}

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
    Ok((0..len).step_by(size).chain([len]).collect())
}

macro_rules! handle {
    ($(#[$doc:meta])* $handle:ident, $shared:ty, $exclusive:ty) => {
        $(#[$doc])*
        ///
        /// Clones and parts refer to the same values, which live as long as any of them or any
        /// task that uses them. Parts may nest and overlap, and may be used beside their parent at
        /// any time. Making one copies nothing.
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
    Vector, &[T], &mut [T]
}

handle! {
    /// A handle to a column-major matrix, or to a rectangle of one.
    Matrix, MatrixView<'_, T>, MatrixViewMut<'_, T>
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

    /// Consecutive parts of these lengths, which must add up to the vector's.
    pub fn partition(&self, lengths: &[usize]) -> Result<Vec<Vector<T>>> {
        let ends = lengths.iter().scan(0, |end: &mut usize, &length| {
            *end = end.saturating_add(length);
            Some(*end)
        });
        let edges: Vec<usize> = [0].into_iter().chain(ends).collect();
        let (total, len) = (edges[lengths.len()], self.len());
        if total != len {
            return Err(Error::Invalid(format!(
                "the parts have {total} elements, the vector {len}"
            )));
        }
        Ok(self.cut(&edges))
    }

    /// Consecutive parts of `len` elements. The last may be shorter.
    pub fn chunks(&self, len: usize) -> Result<Vec<Vector<T>>> {
        Ok(self.cut(&edges(self.len(), len)?))
    }

    fn cut(&self, edges: &[usize]) -> Vec<Vector<T>> {
        let rows: Vec<usize> = edges.iter().map(|edge| self.part.rect.top + edge).collect();
        self.part.data.cut(&rows, &[]);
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

    /// One column, as a vector.
    pub fn column(&self, col: usize) -> Result<Vector<T>> {
        Ok(Vector::over(self.block(.., col..=col)?.part))
    }

    /// The matrix cut into tiles of `rows` by `cols`. Those at the far edges may be smaller.
    pub fn tiles(&self, rows: usize, cols: usize) -> Result<Tiles<T>> {
        Tiles::new(self, edges(self.rows(), rows)?, edges(self.cols(), cols)?)
    }

    /// Waits for the values and copies them, column after column. Fails if a task that they
    /// depend on failed.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view(|matrix| matrix.to_vec())
    }
}
