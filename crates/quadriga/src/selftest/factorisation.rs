//! The factorisations of one block or panel.

use quadriga_core::C64;
use quadriga_kernels::{Dense, Op, Order, cpu, opencl};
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

pub(super) const QR: Family = Family {
    name: "qr",
    summary: "the QR factorisation of a panel, and its reflections",
    variants: variants!(qr),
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
    // A panel that is wider than one block, and one that several groups share.
    let shapes = trial.size([(97, 40), (2503, 21)], [(11, 9), (211, 3)]);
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

fn qr<T: Dense>(trial: &Trial<'_>) -> Verdict {
    let shapes = trial.size([(97, 40), (4503, 5)], [(11, 9), (150, 2)]);
    trial.dense::<T>(|stream| {
        shapes.into_iter().try_for_each(|shape| reflectors::<T>(stream, shape))
    })
}

fn reflectors<T: Dense>(stream: &mut Stream, (rows, cols): (usize, usize)) -> Verdict {
    // The diagonal stands out, so that rounding cannot change a reflector's sign.
    let entry = |row, col, random| C64::from(f64::from(row == col)) + random / rows as f64;
    let mut v = Sample::<T>::new(stream, (rows, cols), 1, entry)?;
    let mut r = Sample::<T>::random(stream, (cols, cols), 2)?;
    let mut t = Sample::<T>::random(stream, (cols, cols), 3)?;
    let mut c = Sample::<T>::random(stream, (rows, 2), 4)?;
    let (queue, policy) = (stream.queue(), opencl::Policy::default());
    opencl::qr_panel(queue, v.on_device()?, r.on_device()?, t.on_device()?)?;
    opencl::reflect(queue, policy, Op::Adjoint, v.on_device()?, t.on_device()?, c.on_device()?)?;
    cpu::qr_panel(v.view_mut(), r.view_mut(), t.view_mut());
    cpu::reflect(Op::Adjoint, v.view(), t.view(), c.view_mut());
    [(v, "V"), (r, "R"), (t, "T"), (c, "the reflected matrix")]
        .into_iter()
        .try_for_each(|(sample, name)| sample.compare(stream, name))
}

fn compare_words(stream: &mut Stream, what: &str, buffer: &Buffer, wanted: &[u32]) -> Verdict {
    match stream.download::<u32>(buffer, wanted.len())? {
        found if found == wanted => Ok(()),
        found => Err(format!("{what}: {found:?}, and {wanted:?} on the CPU").into()),
    }
}
