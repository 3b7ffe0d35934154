//! The host's routines, compiled here for each type so that no caller compiles them again.
//!
//! Set-up and direct solves are compiled only for `f64` and [`C64`]. Single precision is widened
//! for them, which also keeps their rounding below that of the matrix.

use std::any::Any;

use quadriga_core::{C32, C64, Scalar};
use quadriga_direct::{Double, Plan};

use crate::host::{algebra, assembly, reorder, survey};
use crate::setup::{Hierarchy, Incomplete, MultigridOptions, incomplete};
use crate::sweep::{Layout, Sweep};
use crate::{HostCsr, Result, Threads, Triangle, direct, problems, setup, sweep};

type Made<T> = Result<HostCsr<T>>;
type Shape = (usize, usize);
type Scales<'a> = [Option<&'a [f64]>; 2];

#[expect(clippy::type_complexity, reason = "each is the signature of the function of its name")]
pub(crate) struct Routines<T> {
    pub from_csr: fn(Shape, Vec<usize>, Vec<u32>, Vec<T>, &Threads) -> Made<T>,
    pub from_triplets: fn(Shape, &[u32], &[u32], &[T], &Threads) -> Made<T>,
    pub from_rows: fn(Shape, &assembly::RowSource<T>, &Threads) -> Made<T>,
    pub transpose: fn(&HostCsr<T>, bool, &Threads) -> Made<T>,
    pub permute: fn(&HostCsr<T>, &[u32], &[u32], &Threads) -> Made<T>,
    pub triangle: fn(&HostCsr<T>, Triangle, bool, &Threads) -> Made<T>,
    pub multiply: fn(&HostCsr<T>, &HostCsr<T>, &Threads) -> Made<T>,
    pub combine: fn([(T, &HostCsr<T>); 2], &Threads) -> Made<T>,
    pub scale: fn(&HostCsr<T>, T, Scales, &Threads) -> Made<T>,
    pub apply: fn(&HostCsr<T>, &[T], &mut [T], &Threads),
    pub diagonal: fn(&HostCsr<T>, &Threads) -> Vec<T>,
    pub first_not_finite: fn(&HostCsr<T>, &Threads) -> Option<Shape>,
    pub asymmetry: fn(&HostCsr<T>, bool, &Threads) -> Option<Shape>,
    pub equilibrate: fn(&HostCsr<T>, &Threads) -> (Vec<f64>, Vec<f64>),
    pub poisson: fn(&[usize], &Threads) -> Made<T>,
    pub power_law: fn(usize, usize, u64, &Threads) -> Made<T>,
    pub inverse_diagonal: fn(&HostCsr<T>, &'static str, &Threads) -> Result<Vec<T>>,
    pub incomplete: fn(&HostCsr<T>, incomplete::Method, &Threads) -> Result<Incomplete<T>>,
    pub multigrid: fn(&HostCsr<T>, &[T], MultigridOptions, &Threads) -> Result<Hierarchy<T>>,
    pub factor:
        fn(&Plan, &'static str, &HostCsr<T>, &Threads) -> Result<Box<dyn direct::Solver<T>>>,
    pub sweep: fn(&HostCsr<T>, Triangle, bool, Layout, &Threads) -> Result<Sweep<T>>,
    pub lay_out_sweep: fn(sweep::Plan<T>, Layout, &Threads) -> Result<Sweep<T>>,
    pub substitute: fn(sweep::Rows<T>, &[T], &mut [T]),
}

impl<T: Scalar> Routines<T> {
    /// `W` is the double-precision form of `T`.
    const fn new<W: Double>() -> Self {
        Routines {
            from_csr: assembly::from_csr,
            from_triplets: assembly::from_triplets,
            from_rows: assembly::from_rows,
            transpose: reorder::transpose,
            permute: reorder::permute,
            triangle: reorder::triangle,
            multiply: algebra::multiply,
            combine: algebra::combine,
            scale: algebra::scale,
            apply: algebra::apply,
            diagonal: survey::diagonal,
            first_not_finite: survey::first_not_finite,
            asymmetry: survey::asymmetry,
            equilibrate: survey::equilibrate,
            poisson: problems::build_poisson,
            power_law: problems::build_power_law,
            inverse_diagonal: setup::invert_diagonal,
            incomplete: incomplete::factor::<T, W>,
            multigrid: setup::multigrid::build::<T, W>,
            factor: direct::factor::<T, W>,
            sweep: sweep::prepare,
            lay_out_sweep: sweep::lay_out,
            substitute: sweep::substitute,
        }
    }
}

static TABLES: [&(dyn Any + Sync); 4] = [
    &Routines::<f32>::new::<f64>(),
    &Routines::<f64>::new::<f64>(),
    &Routines::<C32>::new::<C64>(),
    &Routines::<C64>::new::<C64>(),
];

pub(crate) fn routines<T: Scalar>() -> &'static Routines<T> {
    let found = TABLES.iter().find_map(|&table| (table as &dyn Any).downcast_ref());
    found.expect("there are four scalar types")
}
