//! A system with A in compressed rows: what A looks like, and how well an X fits.
//!
//! A is multiplied by a signed power of two, and so is each column of B. That is exact, keeps the
//! squares in an iteration within range, and makes a negative definite A positive definite.

use std::ops::Range;
use std::sync::Arc;

use quadriga_core::Scalar;
use quadriga_io::HostMatrix;
use quadriga_runtime::collective::exchange;
use quadriga_sparse::steps::BLOCK;
use quadriga_sparse::{HostCsr, Threads};

use super::share::Share;
use super::{Error, Source, rows, sides};
use crate::linalg::magnitude::{exponent, is_finite, larger, largest, norm, shifted, size, times};

/// The rows that a thread takes at a time.
const PIECE: usize = 1 << 13;
/// A is left as it is while its largest entry is within 2 to this power of 1.
const HARMLESS_EXPONENT: i32 = 20;
/// The share of the diagonal that the rest of a row may reach, for Jacobi to be enough.
const DOMINANT: f64 = 0.9;

/// `W` is `f64` or `C64`. One of several ranks has only its own rows of A, B and X.
pub(super) struct System<W> {
    pub a: Arc<HostCsr<W>>,
    /// The columns of the whole matrix that `a` has.
    pub window: Range<usize>,
    /// The rows of X that are here.
    pub unknowns: usize,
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

/// Of r and then of b, in some rows: the 2-norm, that with weights, and the largest weighted entry.
type Sizes = [[f64; 3]; 2];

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
        let (mut a, window) = share.agree(rows::compress::<W>(source, share, &threads))?;
        let (rows, cols) = a.shape();
        let diagonal = share.own().start - window.start;
        let traits =
            threads.map(rows.div_ceil(PIECE), |at| Traits::of(&a, piece(at, rows), diagonal));
        let traits =
            exchange(share.runtime, "its rows' traits", traits.into_iter().reduce(Traits::join))?;
        let mut traits = traits.into_iter().flatten().reduce(Traits::join).expect("A has rows");
        let (mut b, sides) = match b {
            Some(b) => sides::read(b, share)?,
            None => {
                let mut sums = vec![W::zero(); rows];
                a.apply(&vec![W::one(); cols], &mut sums, &threads);
                sides::check_row_sums(&sums, share).map(|()| (sums, 1))?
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
        let mut sizes = Vec::from_iter((0..sides).map(|side| largest(&b[side * rows..][..rows])));
        share.merge(&mut sizes, larger)?;
        let side_shifts = Vec::from_iter(sizes.into_iter().map(|it| -exponent(it).unwrap_or(0)));
        b.chunks_mut(rows.max(1)).zip(&side_shifts).for_each(|(side, &shift)| scale(side, shift));

        let mut weights = vec![1.0; rows];
        let pieces = weights.chunks_mut(PIECE).enumerate().filter(|_| rows <= cols);
        threads.for_each_item(pieces.collect(), |(at, weights)| {
            for (weight, row) in weights.iter_mut().zip(piece(at, rows)) {
                *weight =
                    Some(largest(a.row(row).1).recip()).filter(|w| w.is_finite()).unwrap_or(1.0);
            }
        });
        let sum = |row| a.row(row).1.iter().map(|&x| size(x)).sum::<f64>() * weights[row];
        let widths =
            threads.map(rows.div_ceil(PIECE), |at| piece(at, rows).map(sum).fold(0.0, larger));
        Ok(System {
            a: Arc::new(a),
            window,
            unknowns: if share.is_whole() { cols } else { rows },
            widest: share.most(widths.into_iter().fold(0.0, larger))?,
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

    /// b − Ax, for one column. `x` has the rows of the window.
    pub fn residual(&self, side: usize, x: &[W]) -> Vec<W> {
        let mut residual = vec![W::zero(); self.a.rows()];
        self.a.apply(x, &mut residual, &self.threads);
        residual.iter_mut().zip(self.side(side)).for_each(|(r, &b)| *r = b - *r);
        residual
    }

    pub fn fit(&self, side: usize, x: &[W]) -> Fit {
        self.judge(&self.measure(side, x), size_of_finite(x))
    }

    /// The same from each rank's own rows, with the same bits on any number of them.
    pub fn shared_fit(&self, share: Share<'_>, side: usize, x: &[W]) -> crate::Result<Fit> {
        if share.is_whole() {
            return Ok(self.fit(side, x));
        }
        let window = share.fetch(&share.distribute(x.to_vec())?, self.window.clone())?;
        let blocks = exchange(share.runtime, "its residuals", self.measure(side, &window))?;
        Ok(self.judge(&blocks.concat(), share.most(size_of_finite(x))?))
    }

    /// Gives those of each block of rows. Ranks' bands are made of whole blocks.
    fn measure(&self, side: usize, x: &[W]) -> Vec<Sizes> {
        let (rows, b, residual) = (self.a.rows(), self.side(side), self.residual(side, x));
        let of_block = |top: usize| {
            let block = top..rows.min(top + BLOCK);
            [&residual, b].map(|values| {
                let (values, weights) = (&values[block.clone()], &self.weights[block.clone()]);
                let weighted = values.iter().zip(weights).map(|(&x, &w)| times::<W, W>(x, w));
                let most = weighted.clone().map(size).fold(0.0, larger);
                [norm(values.iter().copied()), norm(weighted), most]
            })
        };
        let of_piece = |at| Vec::from_iter(piece(at, rows).step_by(BLOCK).map(of_block));
        self.threads.map(rows.div_ceil(PIECE), of_piece).concat()
    }

    fn judge(&self, blocks: &[Sizes], size_of_x: f64) -> Fit {
        const ENDLESS: f64 = f64::INFINITY;
        let [(misfit, weighted_misfit, worst), (given, weighted_given, most_given)] =
            [0, 1].map(|vector| {
                let figures = |index: usize| blocks.iter().map(move |block| block[vector][index]);
                (norm(figures(0)), norm(figures(1)), figures(2).fold(0.0, larger))
            });
        if !misfit.is_finite() || !size_of_x.is_finite() {
            return Fit { misfit: ENDLESS, given, equilibrated: ENDLESS, backward_error: ENDLESS };
        }
        Fit {
            misfit,
            given,
            equilibrated: ratio(weighted_misfit, weighted_given),
            backward_error: ratio(worst, self.widest * size_of_x + most_given),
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
        let columns = x.chunks(self.unknowns.max(1)).zip(&self.side_shifts);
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

/// The largest entry, which is infinite unless all are finite.
fn size_of_finite<W: Scalar>(x: &[W]) -> f64 {
    if x.iter().all(|&x| is_finite(x)) { largest(x) } else { f64::INFINITY }
}

impl Traits {
    /// The diagonal starts in column `first`.
    fn of<W: Scalar>(a: &HostCsr<W>, rows: Range<usize>, first: usize) -> Traits {
        let of_row = |row: usize| {
            let (values, diagonal) = (a.row(row).1, a.get(row, first + row));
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
