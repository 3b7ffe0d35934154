//! The tasks that the algorithms are made of, each with its two implementations and its cost.

use std::ops::Range;

use quadriga_kernels::opencl::Policy;
use quadriga_kernels::{Dense, Op, Order, Part, Product, RankUpdate, Triangular, cpu, opencl};

use super::cut::Share;
use super::status::{Alarm, Status};
use crate::opencl::{DeviceMatrix, Queue};
use crate::task::{Access, ReadWrite};
use crate::{Matrix, MatrixViewMut, Result, Runtime, Vector, WorkerClass};

/// Where a task stands to the critical path. Among equals the runtime keeps to submission order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Urgency {
    Bulk = 1,
    /// The next panel waits for it.
    LookAhead = 2,
    Panel = 3,
}

/// Submits tasks of one urgency.
#[derive(Clone, Copy)]
pub(crate) struct Steps<'r> {
    pub runtime: &'r Runtime,
    priority: i32,
    /// The factorisation that the tasks belong to, if they do.
    status: Option<&'r Status>,
    /// A word that products and updates write, which keeps them in order.
    baton: Option<&'r Vector<u32>>,
    manner: Manner,
}

/// What a triangle does to a matrix.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Action {
    Solve,
    Multiply,
}

impl Action {
    /// Whether doing this with op(F G) means using F before G.
    pub fn starts_at_left(self, op: Op) -> bool {
        (self == Action::Solve) == (op == Op::None)
    }
}

/// How products may use a device.
#[derive(Clone, Copy, Default)]
struct Manner {
    spare: Share,
    allows_tf32: bool,
}

impl Manner {
    fn on(self, queue: &Queue) -> Policy {
        let spare_units = self.spare.of(queue.device().compute_units);
        Policy { spare_units, allows_tf32: self.allows_tf32 }
    }
}

/// The flops of so many multiplications, each with its addition.
pub(crate) fn flops<T: Dense>(multiplications: f64) -> f64 {
    multiplications * if T::IS_COMPLEX { 8.0 } else { 2.0 }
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
        Steps {
            runtime,
            priority: urgency as i32,
            status: None,
            baton: None,
            manner: Manner::default(),
        }
    }

    /// Makes the tasks part of a factorisation, which the cores give up at a bad pivot.
    pub(super) fn part_of(self, status: Option<&'r Status>) -> Self {
        Steps { status, ..self }
    }

    pub(super) fn chained(self, baton: Option<&'r Vector<u32>>, spare: Share) -> Self {
        Steps { baton, manner: Manner { spare, ..self.manner }, ..self }
    }

    pub(super) fn with_tf32(self, allows_tf32: bool) -> Self {
        Steps { manner: Manner { allows_tf32, ..self.manner }, ..self }
    }

    fn baton(self) -> Vec<ReadWrite<Vector<u32>>> {
        self.baton.iter().map(|baton| baton.read_write()).collect()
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
        let unused = if product.part == Part::Full { 0.0 } else { rows.min(cols).powi(2) / 2.0 };
        let (alarm, manner) = (self.alarm(), self.manner);
        self.runtime
            .task("product", (a.read(), b.read(), target, self.baton()))
            .cpu(move |(a, b, c, _)| alarm.unless_raised(|| cpu::gemm(product, a, b, c)))
            .opencl(move |queue, (a, b, c, _)| {
                opencl::gemm_with(queue, manner.on(queue), product, a, b, c)
            })
            .flops(flops::<T>((rows * cols - unused) * inner))
            .priority(self.priority)
            .submit()
            .map(drop)
    }

    pub(super) fn rank_update<T: Dense>(
        self,
        update: RankUpdate<T>,
        a: &Matrix<T>,
        c: &Matrix<T>,
    ) -> Result<()> {
        self.runtime
            .task("rank update", (a.read(), c.read_write()))
            .cpu(move |(a, c)| cpu::rank_update(update, a, c))
            .opencl(move |queue, (a, c)| {
                opencl::rank_update(queue, Policy::default(), update, a, c)
            })
            .flops(flops::<T>((a.rows() * a.cols()) as f64 * c.rows() as f64 / 2.0))
            .priority(self.priority)
            .submit()
            .map(drop)
    }

    /// Overwrites `c` with zeros, as a product of nothing.
    pub(super) fn clear<T: Dense>(self, c: &Matrix<T>) -> Result<()> {
        let nothing = |rows, cols| self.runtime.zeros_matrix(rows, cols);
        let (a, b) = (nothing(c.rows(), 0), nothing(0, c.cols()));
        self.first_product(Product::plain(Op::None, Op::None), &a, &b, c)
    }

    pub(super) fn copy<T: Dense>(self, from: &Matrix<T>, to: &Matrix<T>) -> Result<()> {
        self.runtime
            .task("copy", (from.read(), to.write()))
            .cpu(|(from, mut to)| {
                (0..from.cols())
                    .for_each(|col| to.column_mut(col).copy_from_slice(from.column(col)));
            })
            .opencl(|queue, (from, to)| opencl::copy(queue, from, to))
            .priority(self.priority)
            .submit()
            .map(drop)
    }

    /// Brings `a` to a device when its turn among the other steps comes.
    pub(super) fn fetch<T: Dense>(self, a: &Matrix<T>) -> Result<()> {
        let task = self.runtime.task("fetch", a.read()).opencl(|_, _| Ok(()));
        task.on(WorkerClass::Devices).priority(self.priority).submit().map(drop)
    }

    pub(super) fn triangular<T: Dense>(
        self,
        action: Action,
        form: Triangular,
        a: &Matrix<T>,
        b: &Matrix<T>,
    ) -> Result<()> {
        let sides = form.lines(b.rows(), b.cols()).1 as f64;
        let (alarm, solves) = (self.alarm(), action == Action::Solve);
        let name = if solves { "triangular solve" } else { "triangular product" };
        self.runtime
            .task(name, (a.read(), b.read_write()))
            .cpu(move |(a, b)| {
                let apply = if solves { cpu::solve_triangular } else { cpu::multiply_triangular };
                alarm.unless_raised(|| apply(form, a, b));
            })
            .opencl(move |queue, (a, b)| match action {
                Action::Solve => opencl::solve_triangular(queue, form, a, b),
                Action::Multiply => opencl::multiply_triangular(queue, form, a, b),
            })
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

    pub(super) fn lu_panel<T: Dense>(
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

    /// Applies a panel of LU to whole columns: exchanges their rows, finds those of U, and updates
    /// as many more as `l` has.
    pub(super) fn eliminate<T: Dense>(
        self,
        l: &Matrix<T>,
        pivots: &Vector<u32>,
        a: &Matrix<T>,
    ) -> Result<()> {
        let (width, height, cols) = (l.cols(), l.rows(), a.cols());
        let (top, below) = (move || 0..width, move || width..height);
        let product = Product::subtracting(Op::None, Op::None);
        let (alarm, manner) = (self.alarm(), self.manner);
        self.runtime
            .task("lu update", (l.read(), pivots.read(), a.read_write(), self.baton()))
            .cpu(move |(l, pivots, mut a, _)| {
                alarm.unless_raised(|| {
                    cpu::swap_rows(a.reborrow(), pivots, Order::Forward);
                    let (mut u, rest) = a.into_block(0..height, 0..cols).split_at_row(width);
                    cpu::solve_triangular(Triangular::LU_ROWS, l.block(top(), top()), u.reborrow());
                    cpu::gemm(product, l.block(below(), top()), u.as_view(), rest);
                });
            })
            .opencl(move |queue, (l, pivots, a, _)| {
                let (u, rest) = (a.block(top(), 0..cols), a.block(below(), 0..cols));
                opencl::swap_rows(queue, a, pivots, Order::Forward)?;
                opencl::solve_triangular(queue, Triangular::LU_ROWS, l.block(top(), top()), u)?;
                opencl::gemm_with(
                    queue,
                    manner.on(queue),
                    product,
                    l.block(below(), top()),
                    u,
                    rest,
                )
            })
            .flops(flops::<T>((height - width / 2) as f64 * (width * cols) as f64))
            .priority(self.priority)
            .submit()
            .map(drop)
    }

    pub(super) fn qr_panel<T: Dense>(
        self,
        a: &Matrix<T>,
        r: &Matrix<T>,
        t: &Matrix<T>,
    ) -> Result<()> {
        let (rows, cols) = (a.rows() as f64, a.cols() as f64);
        self.runtime
            .task("qr panel", (a.read_write(), r.write(), t.write()))
            .cpu(|(a, r, t)| cpu::qr_panel(a, r, t))
            .opencl(|queue, (a, r, t)| opencl::qr_panel(queue, a, r, t))
            .flops(flops::<T>(cols * cols * (1.5 * rows - cols / 3.0)))
            .priority(self.priority)
            .submit()
            .map(drop)
    }

    /// C ← op(Q) C, for one panel's Q.
    pub(super) fn reflect<T: Dense>(
        self,
        op: Op,
        v: &Matrix<T>,
        t: &Matrix<T>,
        c: &Matrix<T>,
    ) -> Result<()> {
        let manner = self.manner;
        self.runtime
            .task("reflect", (v.read(), t.read(), c.read_write(), self.baton()))
            .cpu(move |(v, t, c, _)| cpu::reflect(op, v, t, c))
            .opencl(move |queue, (v, t, c, _)| {
                opencl::reflect(queue, manner.on(queue), op, v, t, c)
            })
            .flops(flops::<T>((2 * v.rows() + v.cols()) as f64 * (v.cols() * c.cols()) as f64))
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
