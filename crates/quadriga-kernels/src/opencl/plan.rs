//! The kernels of one scalar type on one context.
//!
//! Kernels that are used together share a program: a build has a large fixed cost, yet no caller
//! should wait for a family that it never uses.

use std::sync::Arc;

use parking_lot::RwLock;
use quadriga_core::{Element, Scalar};
use quadriga_opencl::{Context, Kernel, Program, ProgramBuilder, Result};
use quadriga_tuning::Target;

use super::Tuning;
use super::product::{Chooser, ThinKernels};
use super::triangular_product::PART_RUN;

/// The columns that a group of `swap_rows` moves at a time.
pub(super) const SWAP_COLUMNS: usize = 8;

pub(super) struct Plan<T> {
    pub tuning: Tuning,
    pub compute_units: usize,
    pub chooser: Chooser<T>,
    /// `None` if the tuning is serial.
    pub thin: Option<ThinKernels<T>>,
    pub substitute_many: Kernel,
    pub cholesky: Kernel,
    pub lu_window: Kernel,
    pub qr_column: Kernel,
    pub swap_rows: Kernel,
    pub copy_part: Kernel,
    pub real_diagonal: Kernel,
    // These exist only in the programs of a tuning that is not serial.
    pub substitute_few: Kernel,
}

impl<T: Scalar> Plan<T> {
    /// The context's plan, made on first use. Programs are built when they are first launched.
    pub fn of(context: &Context) -> Result<Arc<Self>> {
        if let Some(plan) = Self::current(context) {
            return Ok(plan);
        }
        let plan = Self::new(context, Tuning::for_device::<T>(context.info()))?;
        Ok(Self::slot(context).write().get_or_insert(Arc::new(plan)).clone())
    }

    pub fn current(context: &Context) -> Option<Arc<Self>> {
        Self::slot(context).read().clone()
    }

    pub fn install(context: &Context, tuning: Tuning) -> Result<()> {
        *Self::slot(context).write() = Some(Arc::new(Self::new(context, tuning)?));
        Ok(())
    }

    fn slot(context: &Context) -> Arc<RwLock<Option<Arc<Self>>>> {
        context.state()
    }

    fn new(context: &Context, tuning: Tuning) -> Result<Self> {
        let mut target = Target::of(context.info());
        target.is_serial = tuning.is_serial();
        target.max_items = target.max_items.min(if tuning.side == 8 { 64 } else { usize::MAX });
        let triangles = program::<T>(
            "triangles",
            concat!(include_str!("kernels/substitute.cl"), include_str!("kernels/cholesky.cl")),
            &[
                ("SIDE", tuning.side),
                ("SUBSTITUTE_BLOCK", tuning.substitute_block),
                ("SUBSTITUTE_RUN", tuning.substitute_run),
                ("SUBSTITUTE_GROUP", tuning.substitute_group),
                ("CHOLESKY_BLOCK", tuning.cholesky_block),
            ],
        )?;
        let pivoting = program::<T>(
            "pivoting",
            concat!(include_str!("kernels/lu.cl"), include_str!("kernels/swap_rows.cl")),
            &[
                ("SIDE", tuning.side),
                ("ITEMS", tuning.panels.lu_group),
                ("WIDTH", tuning.panels.lu_window),
                ("LEAF", tuning.panels.lu_leaf),
                ("BATCH", tuning.panels.lu_batch),
                ("SWAP_COLUMNS", SWAP_COLUMNS),
            ],
        )?;
        let reflectors = program::<T>(
            "reflectors",
            include_str!("kernels/qr.cl"),
            &[
                ("SIDE", tuning.side),
                ("ITEMS", tuning.panels.qr_group),
                ("LEAF", tuning.panels.qr_leaf),
                ("SLOTS", tuning.panels.most_qr_groups()),
            ],
        )?;
        let parts = program::<T>(
            "parts",
            include_str!("kernels/parts.cl"),
            &[("SIDE", tuning.side), ("PART_RUN", PART_RUN)],
        )?;
        // SAFETY: each kernel stays inside the views it is given, whose sizes its launcher passes
        // after the shapes have been checked.
        let kernel = |program: &Program, name| unsafe { program.kernel(name) };
        Ok(Plan {
            compute_units: context.info().compute_units.max(1) as usize,
            chooser: Chooser::new(context, target)?,
            thin: (!tuning.is_serial()).then(|| ThinKernels::new(tuning.side)).transpose()?,
            substitute_many: kernel(&triangles, "substitute_many"),
            substitute_few: kernel(&triangles, "substitute_few"),
            cholesky: kernel(&triangles, "cholesky"),
            lu_window: kernel(&pivoting, "lu_window"),
            qr_column: kernel(&reflectors, "qr_column"),
            swap_rows: kernel(&pivoting, "swap_rows"),
            copy_part: kernel(&parts, "copy_part"),
            real_diagonal: kernel(&parts, "real_diagonal"),
            tuning,
        })
    }
}

fn program<T: Scalar>(family: &str, kernels: &str, tunables: &[(&str, usize)]) -> Result<Program> {
    let typed = typed_program::<T>(family, kernels);
    tunables.iter().fold(typed, |builder, (name, value)| builder.define(name, value)).load()
}

/// Starts a program with `scalar.cl`. It still needs `SIDE`.
pub(super) fn typed_program<T: Scalar>(family: &str, kernels: &str) -> ProgramBuilder {
    let source = [include_str!("kernels/scalar.cl"), kernels].concat();
    Program::from_source(&format!("{family}_{}", T::NAME), source)
        .define("SCALAR", T::OPENCL_NAME)
        .define("REAL", T::Real::OPENCL_NAME)
        .define("IS_COMPLEX", u8::from(T::IS_COMPLEX))
        .define("NEEDS_F64", u8::from(T::NEEDS_F64))
}
