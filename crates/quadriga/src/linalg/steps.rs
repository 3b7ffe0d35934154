//! The tasks that the algorithms are made of, each with its two implementations and its cost.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use quadriga_kernels::{Dense, Op, Order, Part, Product, Side, Triangular, cpu, opencl};

use super::cut::Cut;
use crate::opencl::DeviceMatrix;
use crate::task::Access;
use crate::{Matrix, MatrixViewMut, Result, Runtime, Vector};

/// Where a task stands to the critical path. Among equals the runtime keeps to submission order.
#[derive(Clone, Copy)]
pub(crate) enum Urgency {
    Bulk = 1,
    /// The next panel waits for it.
    LookAhead = 2,
    Panel = 3,
}

/// Submits tasks of one urgency.
#[derive(Clone, Copy)]
pub(crate) struct Steps<'r> {
    runtime: &'r Runtime,
    priority: i32,
    /// The factorisation that the tasks belong to, if they do.
    status: Option<&'r Status>,
}

/// The flops of so many multiplications, each with its addition.
fn flops<T: Dense>(multiplications: f64) -> f64 {
    multiplications * if T::IS_COMPLEX { 8.0 } else { 2.0 }
}

/// C ← C − op(A) op(B).
pub(super) fn minus<T: Dense>(op_a: Op, op_b: Op, part: Part) -> Product<T> {
    Product { alpha: -T::one(), op_a, op_b, beta: T::one(), part }
}

/// Where a factorisation notes its first bad pivot. It stays on the device until the end, so the
/// task graph never depends on the data.
pub(super) struct Status {
    word: Vector<u32>,
    alarm: Alarm,
}

impl Status {
    pub fn new(runtime: &Runtime, cut: Cut) -> Status {
        // Beside a fast device skipping saves little, and the runtime would learn from the skipped
        // tasks that a core is the faster worker.
        Status { word: runtime.zeros(1), alarm: Alarm(cut.is_for_cores.then(Arc::default)) }
    }

    /// Waits for the last panel.
    pub fn bad_pivot(&self) -> Result<Option<usize>> {
        self.word.view(|word| (word[0] as usize).checked_sub(1))
    }
}

/// Raised once a core has seen a bad pivot, after which the cores skip the factorisation's tasks.
/// Panels run in order, so the first bad pivot is known by then. The default is never raised.
#[derive(Clone, Default)]
struct Alarm(Option<Arc<AtomicBool>>);

impl Alarm {
    fn unless_raised(&self, work: impl FnOnce()) {
        if !self.0.as_ref().is_some_and(|flag| flag.load(Relaxed)) {
            work();
        }
    }

    /// Factors a panel unless an earlier one has failed, on whatever worker.
    fn watch(&self, word: &mut [u32], factor: impl FnOnce(&mut [u32])) {
        let Some(flag) = &self.0 else { return factor(word) };
        if word[0] == 0 {
            factor(word);
        }
        flag.store(word[0] != 0, Relaxed);
    }
}

/// The row exchanges of consecutive panels, to be applied to a block of whole columns.
#[derive(Clone, Copy)]
pub(super) struct Exchanges {
    /// The number of pivots in a panel. Each panel's are relative to its own first row.
    pub tile: usize,
    pub order: Order,
    /// The columns that the first panel applies to; each later one takes `tile` more.
    pub first_cols: usize,
}

impl Exchanges {
    /// Each panel's pivots and the number of columns that it applies to.
    fn panels(self, pivots: usize, cols: usize) -> impl Iterator<Item = (Range<usize>, usize)> {
        let count = pivots.div_ceil(self.tile);
        (0..count).map(move |step| {
            let start =
                self.tile * if self.order == Order::Forward { step } else { count - 1 - step };
            (start..pivots.min(start + self.tile), cols.min(self.first_cols + start))
        })
    }
}

impl<'r> Steps<'r> {
    pub fn new(runtime: &'r Runtime, urgency: Urgency) -> Self {
        Steps { runtime, priority: urgency as i32, status: None }
    }

    /// Makes the tasks part of a factorisation, which the cores give up at a bad pivot.
    pub(super) fn part_of(self, status: &'r Status) -> Self {
        Steps { status: Some(status), ..self }
    }

    fn alarm(self) -> Alarm {
        self.status.map(|status| status.alarm.clone()).unwrap_or_default()
    }

    pub fn product<T: Dense>(
        self,
        product: Product<T>,
        a: &Matrix<T>,
        b: &Matrix<T>,
        c: &Matrix<T>,
    ) -> Result<()> {
        self.product_into(product, a, b, (c, c.read_write()))
    }

    /// The product with β = 0, for which the old values of all of `c` need not be fetched.
    pub fn first_product<T: Dense>(
        self,
        product: Product<T>,
        a: &Matrix<T>,
        b: &Matrix<T>,
        c: &Matrix<T>,
    ) -> Result<()> {
        self.product_into(Product { beta: T::zero(), ..product }, a, b, (c, c.write()))
    }

    fn product_into<T: Dense, Target>(
        self,
        product: Product<T>,
        a: &Matrix<T>,
        b: &Matrix<T>,
        (c, target): (&Matrix<T>, Target),
    ) -> Result<()>
    where
        Target: for<'a> Access<Cpu<'a> = MatrixViewMut<'a, T>, Device<'a> = DeviceMatrix<'a, T>>,
    {
        let inner = if product.op_a.transposes() { a.rows() } else { a.cols() } as f64;
        let (rows, cols) = (c.rows() as f64, c.cols() as f64);
        let unused = if product.part == Part::Lower { cols * (cols - 1.0) / 2.0 } else { 0.0 };
        let alarm = self.alarm();
        self.runtime
            .task("product", (a.read(), b.read(), target))
            .cpu(move |(a, b, c)| alarm.unless_raised(|| cpu::gemm(product, a, b, c)))
            .opencl(move |queue, (a, b, c)| opencl::gemm(queue, product, a, b, c))
            .flops(flops::<T>((rows * cols - unused) * inner))
            .priority(self.priority)
            .submit()
            .map(drop)
    }

    pub(super) fn solve_triangular<T: Dense>(
        self,
        form: Triangular,
        a: &Matrix<T>,
        b: &Matrix<T>,
    ) -> Result<()> {
        let sides = if form.side == Side::Left { b.cols() } else { b.rows() } as f64;
        let alarm = self.alarm();
        self.runtime
            .task("triangular solve", (a.read(), b.read_write()))
            .cpu(move |(a, b)| alarm.unless_raised(|| cpu::solve_triangular(form, a, b)))
            .opencl(move |queue, (a, b)| opencl::solve_triangular(queue, form, a, b))
            .flops(flops::<T>(sides * (a.rows() as f64).powi(2) / 2.0))
            .priority(self.priority)
            .submit()
            .map(drop)
    }

    /// `first` is the tile's first column in the whole matrix.
    pub(super) fn factor_diagonal<T: Dense>(
        self,
        a: &Matrix<T>,
        first: usize,
        status: &Status,
    ) -> Result<()> {
        let alarm = status.alarm.clone();
        self.runtime
            .task("cholesky", (a.read_write(), status.word.read_write()))
            .cpu(move |(a, word)| alarm.watch(word, |word| cpu::cholesky(a, first, word)))
            .opencl(move |queue, (a, status)| opencl::cholesky(queue, a, first, status))
            .flops(flops::<T>((a.rows() as f64).powi(3) / 6.0))
            .priority(self.priority)
            .submit()
            .map(drop)
    }

    pub(super) fn factor_panel<T: Dense>(
        self,
        a: &Matrix<T>,
        pivots: &Vector<u32>,
        first: usize,
        status: &Status,
    ) -> Result<()> {
        let (rows, cols) = (a.rows() as f64, a.cols() as f64);
        let alarm = status.alarm.clone();
        self.runtime
            .task("lu panel", (a.read_write(), pivots.write(), status.word.read_write()))
            .cpu(move |(a, pivots, word)| {
                // A device may still apply the pivots of a panel that was skipped.
                pivots.iter_mut().zip(0..).for_each(|(pivot, row)| *pivot = row);
                alarm.watch(word, |word| cpu::lu_panel(a, pivots, first, word));
            })
            .opencl(move |queue, (a, pivots, status)| {
                opencl::lu_panel(queue, a, pivots, first, status)
            })
            .flops(flops::<T>(cols * cols * (rows / 2.0 - cols / 6.0)))
            .priority(self.priority)
            .submit()
            .map(drop)
    }

    pub(super) fn swap_rows<T: Dense>(
        self,
        exchanges: Exchanges,
        pivots: &Vector<u32>,
        a: &Matrix<T>,
    ) -> Result<()> {
        let (rows, order, alarm) = (a.rows(), exchanges.order, self.alarm());
        self.runtime
            .task("swap rows", (pivots.read(), a.read_write()))
            .cpu(move |(pivots, mut a)| {
                for (panel, cols) in exchanges.panels(pivots.len(), a.cols()) {
                    let block = a.reborrow().into_block(panel.start..rows, 0..cols);
                    alarm.unless_raised(|| cpu::swap_rows(block, &pivots[panel], order));
                }
            })
            .opencl(move |queue, (pivots, a)| {
                exchanges.panels(pivots.len(), a.cols()).try_for_each(|(panel, cols)| {
                    let block = a.block(panel.start..rows, 0..cols);
                    opencl::swap_rows(queue, block, pivots.slice(panel), order)
                })
            })
            .priority(self.priority)
            .submit()
            .map(drop)
    }
}
