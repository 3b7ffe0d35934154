//! The passes over vectors, as [`Action`](crate::steps::Action) describes them.

use num_traits::{Float, One, Zero};
use quadriga_core::Scalar;

use super::decisions::State;
use super::number::{Number, block_sum, dot, has_stopped, square};
use super::{NEEDED, Operands, blocks, part, update};
use crate::steps::BLOCK;
use crate::steps::state::{ALPHA, BETA, KEEPS, MOVES, OMEGA};

pub fn advance<T: Number>(
    len: usize,
    state: &State<T>,
    by_omega: bool,
    factor: f64,
    mut operands: Operands<'_, T>,
) {
    let to = operands.needed_output();
    let [from, along, left, scale, weights] = [(); 5].map(|()| operands.input());
    let mut sums = operands.output();
    if has_stopped(Some(state)) {
        return;
    }
    let (step, factor) = (state[if by_omega { OMEGA } else { ALPHA }], T::Part::from_f64(factor));
    for (block, rows) in blocks(len) {
        let to = &mut to[rows.clone()];
        if let Some(from) = part(from, &rows) {
            to.copy_from_slice(from);
        }
        match part(along, &rows) {
            Some(along) => update(to, along, |to, along| to - step * along),
            None => to.iter_mut().for_each(|to| *to = to.scaled(factor)),
        }
        let Some(sums) = &mut sums else { continue };
        let squared = square(to, part(weights, &rows));
        let product = match (part(left, &rows), part(scale, &rows)) {
            (Some(left), _) => dot(left, to),
            (None, Some(scale)) => {
                block_sum(to.iter().zip(scale).map(|(&to, &scale)| to.conjugate() * (scale * to)))
            }
            (None, None) if weights.is_some() => square(to, None),
            (None, None) => squared,
        };
        sums.as_chunks_mut().0[block] = [product, squared];
    }
}

pub fn turn<T: Number>(
    len: usize,
    state: &State<T>,
    is_first: bool,
    mut operands: Operands<'_, T>,
) {
    let (p, z, scale) = (operands.needed_output(), operands.needed_input(), operands.input());
    let (d, best) = (operands.needed_output(), operands.output());
    let [first, second, v] = [(); 3].map(|()| operands.input());
    if !is_first && state[MOVES].is_zero() {
        return;
    }
    let mut best = best.filter(|_| !state[KEEPS].is_zero());
    let [alpha, beta, omega] = [ALPHA, BETA, OMEGA].map(|slot| state[slot]);
    let mut scaled = [T::zero(); BLOCK];
    for (_, rows) in blocks(len) {
        let (p, d, mut z) = (&mut p[rows.clone()], &mut d[rows.clone()], &z[rows.clone()]);
        if let Some(scale) = part(scale, &rows) {
            scaled.iter_mut().zip(scale.iter().zip(z)).for_each(|(to, (&s, &z))| *to = s * z);
            z = &scaled[..rows.len()];
        }
        if is_first {
            d.fill(T::zero());
            p.copy_from_slice(z);
            continue;
        }
        if let Some(best) = &mut best {
            best[rows.clone()].copy_from_slice(d);
        }
        if first.is_none() && second.is_none() && v.is_none() {
            // CG: one loop keeps three streams from memory in flight.
            for ((p, d), &z) in p.iter_mut().zip(d).zip(z) {
                *d += alpha * *p;
                *p = z + beta * *p;
            }
            continue;
        }
        update(d, part(first, &rows).unwrap_or(p), |d, first| d + alpha * first);
        if let Some(second) = part(second, &rows) {
            update(d, second, |d, second| d + omega * second);
        }
        if let Some(v) = part(v, &rows) {
            update(p, v, |p, v| p - omega * v);
        }
        update(p, z, |p, z| z + beta * p);
    }
}

pub fn orthogonalise<T: Number>(
    len: usize,
    is_fresh: bool,
    normalises: bool,
    mut operands: Operands<'_, T>,
) {
    let (basis, w) = (operands.columns(), operands.needed_output());
    let (coefficients, weights) = (operands.input(), operands.input());
    let (mut sums, guard) = (operands.output(), operands.input());
    if has_stopped(guard) {
        return;
    }
    for (block, rows) in blocks(len) {
        let (w, weights) = (&mut w[rows.clone()], part(weights, &rows));
        let basis = basis.clone().map(|column| &column[rows.clone()]);
        if is_fresh {
            w.fill(T::zero());
        }
        for (column, &coefficient) in basis.clone().zip(coefficients.unwrap_or_default()) {
            update(w, column, |w, v| w - coefficient * v);
        }
        if normalises {
            let factor = guard.expect(NEEDED)[ALPHA].re();
            w.iter_mut().for_each(|w| *w = w.scaled(factor));
        }
        let Some(sums) = &mut sums else { continue };
        let sums = &mut sums[block * (basis.len() + 1)..];
        sums[basis.len()] = square(w, weights);
        for (sum, column) in sums.iter_mut().zip(basis) {
            *sum = match weights {
                None => dot(column, w),
                Some(weights) => block_sum(
                    (column.iter().zip(&*w).zip(weights))
                        .map(|((v, w), u)| v.scaled(u.re()).conjugate() * w.scaled(u.re())),
                ),
            };
        }
    }
}

pub fn measure<T: Number>(len: usize, ranges: [f64; 3], mut operands: Operands<'_, T>) {
    let (x, weights, sums) = (operands.needed_input(), operands.input(), operands.needed_output());
    let [large, up, down] = ranges.map(T::Part::from_f64);
    let (zero, one) = (T::Part::zero(), T::Part::one());
    let mut weighted = [T::zero(); BLOCK];
    for (block, rows) in blocks(len) {
        let x = {
            let weighted = &mut weighted[..rows.len()];
            weighted.copy_from_slice(&x[rows.clone()]);
            update(weighted, part(weights, &rows).unwrap_or_default(), |x, u| u * x);
            &*weighted
        };
        for (range, factor) in [up, one, down].into_iter().enumerate() {
            // NaN is medium.
            let range_of =
                |x: T::Part| 1 + usize::from(x.abs() > large) - usize::from(x.abs() < one / large);
            let squared =
                |x: T::Part| if range_of(x) == range { (x * factor) * (x * factor) } else { zero };
            sums[3 * block + range] =
                block_sum(x.iter().map(|x| T::real(squared(x.re()) + squared(x.im()))));
        }
    }
}

pub fn fold<T: Number>(width: usize, mut operands: Operands<'_, T>) {
    let (x, y) = (operands.needed_input(), operands.needed_output());
    for (rows, totals) in x.chunks(BLOCK * width).zip(y.chunks_mut(width)) {
        for (k, total) in totals.iter_mut().enumerate() {
            *total = block_sum(rows[k..].iter().step_by(width).copied());
        }
    }
}

pub fn weigh<T: Number>(factor: f64, mut operands: Operands<'_, T>) {
    let (x, factor) = (operands.needed_input(), T::Part::from_f64(factor));
    let weight = |x: T| (factor * (x.re().abs() + x.im().abs())).max(T::Part::one());
    update(operands.needed_output(), x, |_, x| T::real(weight(x)));
}

pub fn gather<T: Number>(mut operands: Operands<'_, T>) {
    let (x, y, indices) = (operands.needed_input(), operands.needed_output(), operands.indices());
    y.iter_mut().zip(indices).for_each(|(y, &index)| *y = x[index as usize]);
}
