//! The kernels of one scalar type on one context.
//!
//! The portable kernels form three programs, for products, triangles and pivoting: a build has a
//! large fixed cost, yet no caller should wait for a family that it never uses.

use std::marker::PhantomData;
use std::sync::Arc;

use parking_lot::RwLock;
use quadriga_core::{Element, Scalar};
use quadriga_opencl::{Context, Kernel, Program, Result};

use super::Tuning;
use super::tensor::TensorKernels;
use super::triangular_product::PART_RUN;

/// The columns that a group of `swap_rows` moves at a time.
pub(super) const SWAP_COLUMNS: usize = 8;

/// The bytes in a vector of the serial product: one AVX-512 register, or two of AVX.
const VECTOR_BYTES: usize = 64;

pub(super) struct Plan<T> {
    pub tuning: Tuning,
    pub compute_units: usize,
    pub tensor: TensorKernels,
    pub gemm: Kernel,
    pub substitute_many: Kernel,
    pub cholesky: Kernel,
    pub lu_short: Kernel,
    pub swap_rows: Kernel,
    pub copy_part: Kernel,
    pub real_diagonal: Kernel,
    // These exist only in the programs of a tuning that is not serial.
    pub gemv: Kernel,
    pub gemv_sum: Kernel,
    pub substitute_few: Kernel,
    pub lu_tall: Kernel,
    scalar: PhantomData<T>,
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
        let products = if tuning.is_serial() {
            include_str!("kernels/gemm_packed.cl")
        } else {
            concat!(include_str!("kernels/gemm_tiled.cl"), include_str!("kernels/gemv.cl"))
        };
        let products = program::<T>(
            "products",
            products,
            &[
                ("SIDE", tuning.side),
                ("GEMM_TILE_ROWS", tuning.gemm_tile.0),
                ("GEMM_TILE_COLS", tuning.gemm_tile.1),
                ("GEMM_DEPTH", tuning.gemm_depth),
                ("GEMM_LANES", VECTOR_BYTES / size_of::<T::Real>()),
                ("GEMV_ADJACENT", tuning.gemv_adjacent()),
            ],
        )?;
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
            &[("SIDE", tuning.side), ("LU_BLOCK", tuning.lu_block), ("SWAP_COLUMNS", SWAP_COLUMNS)],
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
            tensor: TensorKernels::new(&tuning.tensor_tiles),
            gemm: kernel(&products, "gemm"),
            gemv: kernel(&products, "gemv"),
            gemv_sum: kernel(&products, "gemv_sum"),
            substitute_many: kernel(&triangles, "substitute_many"),
            substitute_few: kernel(&triangles, "substitute_few"),
            cholesky: kernel(&triangles, "cholesky"),
            lu_short: kernel(&pivoting, "lu_short"),
            lu_tall: kernel(&pivoting, "lu_tall"),
            swap_rows: kernel(&pivoting, "swap_rows"),
            copy_part: kernel(&parts, "copy_part"),
            real_diagonal: kernel(&parts, "real_diagonal"),
            tuning,
            scalar: PhantomData,
        })
    }
}

fn program<T: Scalar>(family: &str, kernels: &str, tunables: &[(&str, usize)]) -> Result<Program> {
    let source = [include_str!("kernels/scalar.cl"), kernels].concat();
    let typed = Program::from_source(&format!("{family}_{}", T::NAME), source)
        .define("SCALAR", T::OPENCL_NAME)
        .define("REAL", T::Real::OPENCL_NAME)
        .define("IS_COMPLEX", u8::from(T::IS_COMPLEX))
        .define("NEEDS_F64", u8::from(T::NEEDS_F64));
    tunables.iter().fold(typed, |builder, (name, value)| builder.define(name, value)).load()
}
