//! A system with A in compressed rows: what A looks like, and how well an X fits.
//!
//! A is multiplied by a signed power of two, and so is each column of B. That is exact, keeps the
//! squares in an iteration within range, and makes a negative definite A positive definite.

use std::ops::Range;
use std::sync::Arc;

use quadriga_core::Scalar;
use quadriga_io::{HostMatrix, Rows};
use quadriga_runtime::collective::exchange;
use quadriga_sparse::{HostCsr, Threads, problems};

use super::share::Share;
use super::{Error, Source, sides};
use crate::linalg::magnitude::{exponent, is_finite, larger, largest, norm, shifted, size, times};

/// The rows that a thread takes at a time.
const PIECE: usize = 1 << 13;
/// A is left as it is while its largest entry is within 2 to this power of 1.
const HARMLESS_EXPONENT: i32 = 20;
/// The share of the diagonal that the rest of a row may reach, for Jacobi to be enough.
const DOMINANT: f64 = 0.9;

/// `W` is `f64` or `C64`.
pub(super) struct System<W> {
    /// Of several ranks, each may have only its own rows whole.
    pub a: Arc<HostCsr<W>>,
    /// Column after column.
    pub b: Vec<W>,
    pub traits: Traits,
    /// For each row, the inverse of its largest entry. That of a tall A's rows is 1.
    pub weights: Vec<f64>,
    pub threads: Threads,
    /// The ∞-norm of A with its rows weighted.
    widest: f64,
    /// The base-2 logarithms of the factors of A, and of each column of B.
    shift: i32,
    side_shifts: Vec<i32>,
}

/// What one look at the rows of A shows.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(super) struct Traits {
    largest: f64,
    smallest: f64,
    pub has_positive_diagonal: bool,
    has_negative_diagonal: bool,
    pub has_full_diagonal: bool,
    pub is_dominant: bool,
}

/// How well one column of X fits. All figures are infinite if it is not finite.
#[derive(Clone, Copy)]
pub(super) struct Fit {
    /// ‖r‖ and ‖b‖, where r = b − Ax.
    pub misfit: f64,
    given: f64,
    /// ‖r‖ / ‖b‖ with the rows weighted.
    pub equilibrated: f64,
    pub backward_error: f64,
}

impl Fit {
    pub fn residual(&self) -> f64 {
        ratio(self.misfit, self.given)
    }
}

impl<W: Scalar> System<W> {
    /// A has rows and columns.
    pub fn new(
        (source, share): (Source<'_>, Share<'_>),
        b: Option<&HostMatrix>,
        threads: Threads,
    ) -> Result<Self, Error> {
        let mut a = compress::<W>(source, share, &threads)?;
        let (rows, cols) = a.shape();
        let own = share.own();
        let own_piece = |at| {
            let piece = piece(at, own.len());
            own.start + piece.start..own.start + piece.end
        };
        let traits = threads.map(own.len().div_ceil(PIECE), |at| Traits::of(&a, own_piece(at)));
        let traits =
            exchange(share.runtime, "its rows' traits", traits.into_iter().reduce(Traits::join))?;
        let mut traits = traits.into_iter().flatten().reduce(Traits::join).expect("A has rows");
        let mut b = match b {
            Some(b) => sides::read(b)?,
            None => {
                let mut sums = vec![W::zero(); rows];
                a.apply(&vec![W::one(); cols], &mut sums, &threads);
                share.complete(&mut sums)?;
                sides::check_row_sums(sums)?
            }
        };

        let [high, low] = [traits.largest, traits.smallest].map(|size| exponent(size).unwrap_or(0));
        // The smallest entry must not lose a digit.
        let shift =
            if high.abs() <= HARMLESS_EXPONENT { 0 } else { (-high).max((-1022 - low).min(0)) };
        let sign = if traits.has_negative_diagonal { -1.0 } else { 1.0 };
        traits.has_positive_diagonal |= traits.has_negative_diagonal;
        let scale = |values: &mut [W], shift: i32| {
            threads.for_each_item(values.chunks_mut(8 * PIECE).collect(), |values| {
                values.iter_mut().for_each(|x| *x = times(shifted::<W, W>(*x, shift), sign));
            });
        };
        if shift != 0 || sign != 1.0 {
            scale(a.values_mut(), shift);
        }
        let scale_side = |side: &mut [W]| {
            let shift = -exponent(largest(side)).unwrap_or(0);
            scale(side, shift);
            shift
        };
        let side_shifts = b.chunks_mut(rows).map(scale_side).collect();

        let mut weights = vec![1.0; rows];
        let pieces = weights.chunks_mut(PIECE).enumerate().filter(|_| rows <= cols);
        threads.for_each_item(pieces.collect(), |(at, weights)| {
            for (weight, row) in weights.iter_mut().zip(piece(at, rows)) {
                *weight =
                    Some(largest(a.row(row).1).recip()).filter(|w| w.is_finite()).unwrap_or(1.0);
            }
        });
        share.complete(&mut weights)?;
        let sum = |row| a.row(row).1.iter().map(|&x| size(x)).sum::<f64>() * weights[row];
        let widths =
            threads.map(own.len().div_ceil(PIECE), |at| own_piece(at).map(sum).fold(0.0, larger));
        let mut widest = [widths.into_iter().fold(0.0, larger)];
        share.merge(&mut widest, larger)?;
        Ok(System {
            a: Arc::new(a),
            widest: widest[0],
            b,
            traits,
            weights,
            threads,
            shift,
            side_shifts,
        })
    }

    pub fn sides(&self) -> usize {
        self.side_shifts.len()
    }

    pub fn side(&self, side: usize) -> &[W] {
        &self.b[side * self.a.rows()..][..self.a.rows()]
    }

    /// b − Ax, for one column.
    pub fn residual(&self, side: usize, x: &[W]) -> Vec<W> {
        let mut residual = vec![W::zero(); self.a.rows()];
        self.a.apply(x, &mut residual, &self.threads);
        residual.iter_mut().zip(self.side(side)).for_each(|(r, &b)| *r = b - *r);
        residual
    }

    pub fn fit(&self, side: usize, x: &[W]) -> Fit {
        self.measure(side, x, self.residual(side, x))
    }

    /// The same where each rank may have only its own rows.
    pub fn shared_fit(&self, share: Share<'_>, side: usize, x: &[W]) -> crate::Result<Fit> {
        let mut residual = self.residual(side, x);
        share.complete(&mut residual).map(|()| self.measure(side, x, residual))
    }

    fn measure(&self, side: usize, x: &[W], residual: Vec<W>) -> Fit {
        const ENDLESS: f64 = f64::INFINITY;
        let (rows, b) = (self.a.rows(), self.side(side));
        let pieces = self.threads.map(rows.div_ceil(PIECE), |at| {
            let weights = &self.weights[piece(at, rows)];
            let [r, b] = [&residual, b].map(|values| {
                let values = &values[piece(at, rows)];
                let weighted = values.iter().zip(weights).map(|(&x, &w)| times::<W, W>(x, w));
                let most = weighted.clone().map(size).fold(0.0, larger);
                [norm(values.iter().copied()), norm(weighted), most]
            });
            [r[0], b[0], r[1], b[1], r[2], b[2]]
        });
        let figures = |index: usize| pieces.iter().map(move |piece| piece[index]);
        let [misfit, given, weighted_misfit, weighted_given] =
            [0, 1, 2, 3].map(|i| norm(figures(i)));
        let [worst, most_given] = [4, 5].map(|i| figures(i).fold(0.0, larger));
        if !misfit.is_finite() || !x.iter().all(|&x| is_finite(x)) {
            return Fit { misfit: ENDLESS, given, equilibrated: ENDLESS, backward_error: ENDLESS };
        }
        let equilibrated = ratio(weighted_misfit, weighted_given);
        Fit {
            misfit,
            given,
            equilibrated,
            backward_error: ratio(worst, self.widest * largest(x) + most_given),
        }
    }

    /// ‖B − AX‖ / ‖B‖ of the system as it was given, from each column's fit.
    pub fn whole_residual(&self, fits: &[Fit]) -> f64 {
        let sides = || fits.iter().zip(&self.side_shifts).filter(|(fit, _)| fit.given > 0.0);
        let least = sides().map(|(_, &shift)| shift).min().unwrap_or(0);
        let whole = |figure: fn(&Fit) -> f64| {
            norm(sides().map(|(fit, shift)| shifted::<f64, f64>(figure(fit), least - shift)))
        };
        ratio(whole(|fit| fit.misfit), whole(|fit| fit.given))
    }

    /// Rounds one column of this system's answer to what [`deliver`](Self::deliver) makes of it.
    pub fn round<T: Scalar>(&self, side: usize, x: &mut [W]) {
        let shift = self.shift - self.side_shifts[side];
        x.iter_mut().for_each(|x| *x = shifted::<T, W>(shifted(*x, shift), -shift));
    }

    /// The answer of the system as it was given.
    pub fn deliver<T: Scalar>(&self, x: &[W]) -> Vec<T> {
        let columns = x.chunks(self.a.cols()).zip(&self.side_shifts);
        let mut delivered = Vec::with_capacity(x.len());
        for (x, side_shift) in columns {
            delivered.extend(x.iter().map(|&x| shifted::<W, T>(x, self.shift - side_shift)));
        }
        delivered
    }
}

/// Absolute where there is nothing to compare with.
fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { part }
}

fn piece(index: usize, rows: usize) -> Range<usize> {
    index * PIECE..rows.min((index + 1) * PIECE)
}

fn compress<W: Scalar>(
    a: Source<'_>,
    share: Share<'_>,
    threads: &Threads,
) -> Result<HostCsr<W>, Error> {
    let shape = (a.rows(), a.cols());
    let compressed = match a {
        Source::Stored(matrix) => {
            let refuse = |error: quadriga_io::Error| Error::Invalid(error.to_string());
            let Rows { offsets, columns, values } =
                quadriga_io::compress_rows(matrix).map_err(refuse)?;
            // The rows above and below a band are empty.
            let mut all = offsets;
            all.splice(..0, std::iter::repeat_n(0, matrix.place_in_file().0));
            all.resize(shape.0 + 1, columns.len());
            HostCsr::from_csr(shape, all, columns, values, threads)
        }
        Source::Generated(matrix) => match matrix.grid() {
            Some(sides) if share.is_whole() => problems::poisson(&sides, threads),
            grid => {
                let own = share.own();
                let row = |row, entries: &mut Vec<(u32, W)>| match grid {
                    _ if !own.contains(&row) => {}
                    // It is symmetric.
                    Some(_) => matrix.for_each_fixed_entry(row, |col, x| {
                        entries.push((col as u32, W::from_f64(x)))
                    }),
                    None => {
                        let entry =
                            |col: usize| (col as u32, super::survey::entry::<W>(a, row, col));
                        entries.extend((0..shape.1).map(entry));
                    }
                };
                HostCsr::from_rows(shape, &row, threads)
            }
        },
    };
    compressed.map_err(|error| Error::Invalid(error.to_string()))
}

impl Traits {
    fn of<W: Scalar>(a: &HostCsr<W>, rows: Range<usize>) -> Traits {
        let of_row = |row: usize| {
            let (values, diagonal) = (a.row(row).1, a.get(row, row));
            let (mut weight, mut most, mut least) = (0.0, 0.0, f64::MAX);
            for &value in values.iter().filter(|value| !value.is_zero()) {
                weight += size(value);
                (most, least) = (larger(most, size(value)), least.min(size(value)));
            }
            Traits {
                largest: most,
                smallest: least,
                has_positive_diagonal: diagonal.to_c64().re > 0.0,
                has_negative_diagonal: diagonal.to_c64().re < 0.0,
                has_full_diagonal: !diagonal.is_zero(),
                is_dominant: weight < (1.0 + DOMINANT) * size(diagonal),
            }
        };
        rows.map(of_row).reduce(Traits::join).expect("a piece has rows")
    }

    fn join(self, later: Traits) -> Traits {
        Traits {
            largest: larger(self.largest, later.largest),
            smallest: self.smallest.min(later.smallest),
            has_positive_diagonal: self.has_positive_diagonal && later.has_positive_diagonal,
            has_negative_diagonal: self.has_negative_diagonal && later.has_negative_diagonal,
            has_full_diagonal: self.has_full_diagonal && later.has_full_diagonal,
            is_dominant: self.is_dominant && later.is_dominant,
        }
    }
}
