//! Handles whose blocks belong to different ranks.

use quadriga_core::Element;

use super::handle::{Matrix, Vector};
use super::part::Part;
use super::runtime::Runtime;
use crate::data::{Data, Storage};
use crate::error::{Error, Result};
use crate::ranks::distribution::Distribution;
use crate::ranks::handles::{Call, distribute};
use crate::ranks::spread::packed;
use crate::task::Mode;

impl Runtime {
    /// This process's number among the [`ranks`](Self::ranks), from 0.
    pub fn rank(&self) -> usize {
        self.engine().place().0
    }

    /// How many processes run the program together: 1 unless `mpirun` or `srun` started it.
    pub fn ranks(&self) -> usize {
        self.engine().place().1
    }

    /// A handle to `len` zeros, like [`distributed_matrix`](Self::distributed_matrix).
    #[track_caller]
    pub fn distributed_vector<T: Element>(
        &self,
        len: usize,
        distribution: &Distribution,
    ) -> Result<Vector<T>> {
        self.distributed_matrix(len, 1, distribution)
            .map(|matrix: Matrix<T>| Vector::over(matrix.part))
    }

    /// A handle to a matrix of zeros, of which each rank holds only its own blocks. With one rank,
    /// it is a plain handle.
    ///
    /// Every rank must make it and use it alike: the same calls in the same order, from one thread.
    /// A task runs only on the rank that owns what it writes, and is sent what it reads. A view
    /// brings the values to every rank. `docs/ranks.md` is the guide.
    ///
    /// ```
    /// # use quadriga_runtime::{Distribution, Reduction, Runtime};
    /// # let runtime = Runtime::builder().devices("cpu").build()?;
    /// let a = runtime.distributed_matrix::<f64>(8, 8, &Distribution::block_cyclic(4, 4))?;
    /// let (tiles, trace) = (a.tiles(4, 4)?, runtime.single(0.0));
    /// for k in 0..2 {
    ///     let tile = &tiles[(k, k)];
    ///     runtime
    ///         .task("identity", (tile.read_write(), trace.reduce(&Reduction::sum())))
    ///         .cpu(|(mut tile, trace)| {
    ///             (0..4).for_each(|at| tile[(at, at)] = 1.0);
    ///             *trace += 4.0;
    ///         })
    ///         .submit()?;
    /// }
    /// assert_eq!(trace.get()?, 8.0);
    /// # Ok::<(), quadriga_runtime::Error>(())
    /// ```
    #[track_caller]
    pub fn distributed_matrix<T: Element>(
        &self,
        rows: usize,
        cols: usize,
        distribution: &Distribution,
    ) -> Result<Matrix<T>> {
        let name = std::any::type_name::<T>();
        Ok(match distribute(self.engine(), distribution, (rows, cols), name)? {
            Some(spread) => Matrix::over(self.whole(Data::distributed::<T>(
                self.engine().id,
                (rows, cols),
                spread,
            ))),
            None => self.zeros_matrix(rows, cols),
        })
    }
}

impl Part {
    #[track_caller]
    pub(super) fn call(&self, mode: Mode) -> Call<'_> {
        Call::new(&self.session.engine, self.operand(mode))
    }

    /// The parts of a distributed handle that this rank owns, as plain handles.
    pub(super) fn own_parts(&self) -> Vec<Part> {
        let own = self.call(Mode::Read).own_parts().into_iter();
        own.map(|own| Part { session: self.session.clone(), data: own.data, rect: own.rect })
            .collect()
    }

    /// Says whether `rank` is this one.
    fn check_rank(&self, rank: usize) -> Result<bool> {
        match self.session.engine.place() {
            (own, ranks) if rank < ranks => Ok(rank == own),
            (_, ranks) => Err(Error::Invalid(format!("there is no rank {rank} among 0..{ranks}"))),
        }
    }

    fn owner(&self) -> Option<usize> {
        let Some(spread) = &self.data.spread else {
            return self.session.engine.ranks.is_none().then_some(0);
        };
        let first = spread.owner_at(self.rect);
        spread
            .blocks
            .parts(self.rect)
            .all(|(block, _)| spread.owner(block) == first)
            .then_some(first)
    }

    /// On `root`, a plain handle with the same values.
    #[track_caller]
    fn gather(&self, root: usize) -> Result<Option<Part>> {
        let is_root = self.check_rank(root)?;
        let data = match self.data.spread {
            Some(_) => self.call(Mode::Read).gather(root)?,
            None => is_root.then(|| self.data.clone()),
        };
        Ok(data.map(|data| Part { data, ..self.clone() }))
    }

    #[track_caller]
    fn scatter(&self, root: usize, values: Storage, count: usize) -> Result<()> {
        let (rows, cols) = (self.rect.rows(), self.rect.cols());
        let source = || match count == self.rect.area() {
            true => Ok(self.data.sibling(packed(&self.data, self.rect), values)),
            false => {
                Err(Error::Invalid(format!("cannot scatter {count} values over {rows} x {cols}")))
            }
        };
        let source = self.check_rank(root)?.then(source);
        self.checked_operand(Mode::Write)?;
        self.call(Mode::Write).scatter(root, source)
    }

    #[track_caller]
    fn move_to(&self, rank: usize) -> Result<()> {
        self.check_rank(rank)?;
        match (&self.data.spread, &self.session.engine.ranks) {
            (Some(_), _) => self.call(Mode::Read).move_to(rank),
            (None, None) => Ok(()),
            (None, Some(_)) => Err(Error::Invalid(
                "a plain handle is on every rank, and has no owner to change; make it with \
                 distributed_vector or distributed_matrix"
                    .into(),
            )),
        }
    }
}

macro_rules! on_ranks {
    ($($handle:ident)*) => {$(
        /// For programs that run as several ranks. Every rank must make each call, except `owner`.
        impl<T: Element> $handle<T> {
            /// The rank that owns all of it, if one does. A plain handle is on every rank.
            pub fn owner(&self) -> Option<usize> {
                self.part.owner()
            }

            /// On rank `root`, waits for the values and copies them, column after column. The other
            /// ranks get `None` without waiting.
            #[track_caller]
            pub fn gather(&self, root: usize) -> Result<Option<Vec<T>>> {
                match self.part.gather(root)? {
                    Some(part) => Self::over(part).to_vec().map(Some),
                    None => Ok(None),
                }
            }

            /// Overwrites the values with those that rank `root` gives, column after column. What
            /// the other ranks give is ignored. A wrong length fails on `root`, and poisons the
            /// handle.
            #[track_caller]
            pub fn scatter(&self, root: usize, values: Vec<T>) -> Result<()> {
                let count = values.len();
                self.part.scatter(root, Storage::of(values), count)
            }

            /// Makes `rank` the owner of these blocks, which must be whole, and sends it their
            /// values. Does not wait.
            #[track_caller]
            pub fn move_to(&self, rank: usize) -> Result<()> {
                self.part.move_to(rank)
            }

            /// Says that no rank but the owner will read the values for some time, so that the
            /// others can free their copies once the tasks so far have run.
            #[track_caller]
            pub fn drop_copies(&self) -> Result<()> {
                match self.part.data.spread {
                    Some(_) => self.part.call(Mode::Read).drop_copies(),
                    None => Ok(()),
                }
            }
        }
    )*};
}

on_ranks!(Vector Matrix);
