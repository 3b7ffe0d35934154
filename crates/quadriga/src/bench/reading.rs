//! Reading a Matrix Market file, which is made first and has no name.

use std::fs::File;
use std::io::{self, Write};

use quadriga_core::host;
use quadriga_io::HostMatrix;
use quadriga_sparse::Threads;

use super::random::Random;
use super::{Error, Trial};

/// Each column has an entry in each of this many bands of rows.
const BANDS: usize = 14;
/// A prime above any count, so that multiplying by it permutes the entries.
const SHUFFLE: u128 = 2_654_435_761;
const LARGEST_ORDER: usize = 20_000_000;
/// The entries or columns that a thread takes at a time.
const PIECE: usize = 1 << 16;

struct Reading {
    order: usize,
    file: File,
    matrix: Option<HostMatrix>,
    threads: Threads,
}

/// The row and value of a column's entry in one band.
fn entry(order: usize, band: usize, col: usize) -> (usize, f64) {
    let height = (order / BANDS).max(1);
    let offset = (Random::general(1).entry(band, col) + 0.5) * height as f64;
    (band * height + offset as usize, Random::general(2).entry(band, col))
}

pub(super) fn market(order: usize, is_shuffled: bool) -> Result<Box<dyn Trial>, Error> {
    if order > LARGEST_ORDER {
        return Err(failed(format_args!("the largest size is {LARGEST_ORDER}")));
    }
    let (threads, bands) = (Threads::new(host::cores()), BANDS.min(order));
    let count = bands * order;
    let lines = |first: usize| {
        let mut text = Vec::new();
        for line in first..count.min(first + PIECE) {
            let at =
                if is_shuffled { (line as u128 * SHUFFLE % count as u128) as usize } else { line };
            let (row, value) = entry(order, at % bands, at / bands);
            writeln!(text, "{} {} {value:E}", row + 1, at / bands + 1)?;
        }
        io::Result::Ok(text)
    };
    let write = || {
        let mut file = tempfile::tempfile()?;
        writeln!(file, "%%MatrixMarket matrix coordinate real general\n{order} {order} {count}")?;
        for first in (0..count).step_by(threads.count() * PIECE) {
            let texts = threads.map(threads.count(), |at| lines(first + at * PIECE));
            texts.into_iter().try_for_each(|text| file.write_all(&text?))?;
        }
        io::Result::Ok(file)
    };
    let file = write().map_err(failed)?;
    Ok(Box::new(Reading { order, file, matrix: None, threads }))
}

fn failed(cause: impl std::fmt::Display) -> Error {
    crate::Error::Invalid(format!("cannot make and read the benchmark's file: {cause}")).into()
}

impl Trial for Reading {
    fn tolerance(&self) -> f64 {
        0.0
    }

    fn reset(&mut self) -> Result<(), Error> {
        self.matrix = None;
        Ok(())
    }

    fn run(&mut self) -> Result<(), Error> {
        let file = self.file.try_clone().map_err(failed)?;
        self.matrix = Some(quadriga_io::read_open(file).map_err(failed)?);
        Ok(())
    }

    /// The share of columns that are not exactly right.
    fn check(&mut self) -> Result<f64, Error> {
        let (order, matrix) = (self.order, self.matrix.as_ref().expect("checked after a run"));
        let is_wrong = |&col: &usize| {
            let (mut band, mut is_same) = (0, true);
            matrix.for_each_in_column(col, |row, value| {
                is_same &= (row, value.re) == entry(order, band, col);
                band += 1;
            });
            !is_same || band != BANDS.min(order)
        };
        let count = |at: usize| (at * PIECE..order.min((at + 1) * PIECE)).filter(is_wrong).count();
        let wrong: usize = self.threads.map(order.div_ceil(PIECE), count).iter().sum();
        Ok(wrong as f64 / order as f64)
    }
}
