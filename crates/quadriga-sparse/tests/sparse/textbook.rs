//! Solvers as plain as can be, to judge a preconditioner by its iterations for b = A · ones.

use quadriga_core::Scalar;
use quadriga_sparse::HostCsr;

use crate::samples::{norm, product};

const TOLERANCE: f64 = 1e-8;
pub const NEVER: usize = 200;

pub type Preconditioner<'a, T> = &'a dyn Fn(&[T]) -> Vec<T>;

fn dot<T: Scalar>(x: &[T], y: &[T]) -> T {
    x.iter().zip(y).fold(T::zero(), |sum, (x, &y)| sum + x.conjugate() * y)
}

pub fn plus<T: Scalar>(x: &[T], factor: T, y: &[T]) -> Vec<T> {
    x.iter().zip(y).map(|(&x, &y)| x + factor * y).collect()
}

pub fn cg<T: Scalar>(a: &HostCsr<T>, precondition: Preconditioner<T>) -> usize {
    cg_for(a, product(a, &vec![T::one(); a.rows()]), precondition)
}

pub fn cg_for<T: Scalar>(a: &HostCsr<T>, mut r: Vec<T>, precondition: Preconditioner<T>) -> usize {
    let (goal, mut p, mut before) = (TOLERANCE * norm(&r), vec![T::zero(); r.len()], T::one());
    let mut step = |_: &usize| {
        let z = precondition(&r);
        let energy = dot(&r, &z);
        p = plus(&z, energy / std::mem::replace(&mut before, energy), &p);
        let image = product(a, &p);
        r = plus(&r, -energy / dot(&p, &image), &image);
        norm(&r) <= goal
    };
    (1..NEVER).find(&mut step).unwrap_or(NEVER)
}

/// Conjugate residuals in their general form, which takes the steps of GMRES without restarts.
pub fn gmres<T: Scalar>(a: &HostCsr<T>, precondition: Preconditioner<T>) -> usize {
    let mut r = product(a, &vec![T::one(); a.rows()]);
    let (goal, mut images) = (TOLERANCE * norm(&r), Vec::<Vec<T>>::new());
    let mut step = |_: &usize| {
        let orthogonal =
            |new: Vec<T>, old: &Vec<T>| plus(&new, -dot(old, &new) / dot(old, old), old);
        let image = images.iter().fold(product(a, &precondition(&r)), orthogonal);
        r = orthogonal(std::mem::take(&mut r), &image);
        images.push(image);
        norm(&r) <= goal
    };
    (1..NEVER).find(&mut step).unwrap_or(NEVER)
}
