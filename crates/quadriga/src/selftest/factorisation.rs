//! The factorisations of one block or panel.

use quadriga_core::C64;
use quadriga_kernels::{Dense, Order, cpu, opencl};
use quadriga_opencl::{Buffer, Stream};

use super::sample::Sample;
use super::trial::upload;
use super::{Family, Trial, Verdict, variants};

pub(super) const CHOLESKY: Family = Family {
    name: "cholesky",
    summary: "the Cholesky factorisation of a block",
    variants: variants!(cholesky),
};

pub(super) const LU: Family = Family {
    name: "lu",
    summary: "the LU factorisation of a panel, and row swaps",
    variants: variants!(lu),
};

fn cholesky<T: Dense>(trial: &Trial<'_>) -> Verdict {
    trial.dense::<T>(|stream| {
        let (mut a, mut status) = (Sample::<T>::dominant(stream, trial.size(150, 10))?, [0]);
        let on_device = upload(stream, &status)?;
        opencl::cholesky(stream.queue(), a.on_device()?, 0, on_device.vector(0, 1, true)?)?;
        cpu::cholesky(a.view_mut(), 0, &mut status);
        compare_words(stream, "the status", &on_device, &status)?;
        a.compare(stream, "the factor")
    })
}

fn lu<T: Dense>(trial: &Trial<'_>) -> Verdict {
    // On a GPU, a tall panel takes other kernels than a short one.
    let shapes = trial.size([(97, 40), (2503, 21)], [(11, 4), (71, 2)]);
    trial.dense::<T>(|stream| shapes.into_iter().try_for_each(|shape| panel::<T>(stream, shape)))
}

/// `rows` is prime.
fn panel<T: Dense>(stream: &mut Stream, (rows, cols): (usize, usize)) -> Verdict {
    // One entry stands out in each column, so that rounding cannot change the pivots.
    let entry = |row, col, random| match row == (col * 37 + 5) % rows {
        true => C64::from(2.0) + random,
        false => random / cols as f64,
    };
    let mut a = Sample::<T>::new(stream, (rows, cols), 1, entry)?;
    let mut words = vec![0; 1 + cols];
    let buffer = upload(stream, &words)?;
    let (status, pivots) = (buffer.vector(0, 1, true)?, buffer.vector(1, cols, true)?);
    opencl::lu_panel(stream.queue(), a.on_device()?, pivots, 0, status)?;
    let (status, rest) = words.split_at_mut(1);
    cpu::lu_panel(a.view_mut(), rest, 0, status);
    compare_words(stream, "the status and pivots", &buffer, &words)?;
    a.compare(stream, "the factors")?;

    for order in [Order::Forward, Order::Backward] {
        let mut b = Sample::<T>::random(stream, (rows, 3), 2)?;
        opencl::swap_rows(stream.queue(), b.on_device()?, pivots, order)?;
        cpu::swap_rows(b.view_mut(), &words[1..], order);
        b.compare(stream, ("swaps", order))?;
    }
    Ok(())
}

fn compare_words(stream: &mut Stream, what: &str, buffer: &Buffer, wanted: &[u32]) -> Verdict {
    match stream.download::<u32>(buffer, wanted.len())? {
        found if found == wanted => Ok(()),
        found => Err(format!("{what}: {found:?}, and {wanted:?} on the CPU").into()),
    }
}
