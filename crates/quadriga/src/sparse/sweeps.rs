//! Triangular solves as tasks.

use std::sync::Arc;

use quadriga_runtime::capacity;
use quadriga_sparse::sweep::opencl::{self, Schedule};
use quadriga_sparse::sweep::{self, Equations, Layout, Sweep};

use super::SparseMatrix;
use super::batch::Batch;
use super::columns::Columns;
use super::operator::Steps;
use super::site::Site;
use crate::array::Inexact;
use crate::{Result, Runtime, Vector, WorkerClass};

pub(super) fn layout_for<T: Inexact>(a: &SparseMatrix<T>) -> Layout {
    if a.site().is_on_devices() { Layout::Levels } else { Layout::Sequential }
}

/// Solves with some triangles in turn.
pub(super) struct Sweeps<T> {
    pub order: usize,
    site: Site,
    class: WorkerClass,
    sweeps: Vec<Registered<T>>,
}

impl<T: Inexact> Sweeps<T> {
    /// For the workers of `a`, which has their order, or for a core if that is quicker.
    pub fn new(a: &SparseMatrix<T>, sweeps: Vec<Sweep<T>>) -> Self {
        let is_deep = sweeps.iter().map(Sweep::gain_on_device).sum::<f64>() < 0.0;
        let has_cores = capacity(a.runtime(), false).cores > 0;
        let class = if is_deep && has_cores { WorkerClass::Cores } else { a.site().class() };
        let sweeps = sweeps.into_iter().map(|sweep| Registered::new(a.runtime(), sweep)).collect();
        Sweeps { order: a.rows(), site: a.site().clone(), class, sweeps }
    }
}

impl<T: Inexact> Steps for Sweeps<T> {
    fn site(&self) -> &Site {
        &self.site
    }

    fn apply(&self, batch: &mut Batch, b: &Columns, x: &Columns) -> Result<()> {
        batch.flush()?;
        let mut from = b.clone();
        for (done, sweep) in (1..).zip(&self.sweeps) {
            let to =
                if done == self.sweeps.len() { x.clone() } else { batch.temporary(self.order) };
            sweep.submit(self.site.runtime(), self.class, &from.vector(), &to.vector())?;
            from = to;
        }
        Ok(())
    }
}

type Handles<T> = Equations<Vector<u64>, Vector<u32>, Vector<T>, Vector<[u32; 2]>>;

struct Registered<T> {
    equations: Handles<T>,
    levels: Vector<[u32; 2]>,
    schedule: Option<Arc<Schedule>>,
}

impl<T: Inexact> Registered<T> {
    fn new(runtime: &Runtime, sweep: Sweep<T>) -> Self {
        let schedule = Schedule::of(&sweep).map(Arc::new);
        let Equations { offsets, columns, values, inverse_pivots, places } = sweep.equations;
        let equations = Equations {
            offsets: runtime.register(offsets),
            columns: runtime.register(columns),
            values: runtime.register(values),
            inverse_pivots: runtime.register(inverse_pivots),
            places: runtime.register(places),
        };
        Registered { equations, levels: runtime.register(sweep.levels), schedule }
    }

    fn submit(
        &self,
        runtime: &Runtime,
        class: WorkerClass,
        b: &Vector<T>,
        x: &Vector<T>,
    ) -> Result<()> {
        let Equations { offsets, columns, values, inverse_pivots, places } = &self.equations;
        let arrays =
            (offsets.read(), columns.read(), values.read(), inverse_pivots.read(), places.read());
        let operands = (arrays, self.levels.read(), b.read(), x.write());
        let schedule = self.schedule.clone();
        let task = (runtime.task("sparse triangular solve", operands))
            .cpu(|(arrays, _, b, x)| sweep::solve(arrays.into(), b, x))
            .opencl(move |queue, (arrays, levels, b, x)| {
                let schedule = schedule.as_deref().expect("only the cores have no levels");
                // SAFETY: the schedule was made for these arrays, which nothing writes.
                unsafe { opencl::solve(queue, schedule, (levels, arrays.into()), b, x) }
            })
            .flops(2.0 * (values.len() + b.len()) as f64);
        task.on(class).submit().map(drop)
    }
}
