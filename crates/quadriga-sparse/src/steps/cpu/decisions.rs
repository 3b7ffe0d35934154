//! The solvers' scalar arithmetic, line for line as in `decisions.cl`.

use num_traits::{Float, One, Zero};
use quadriga_core::Scalar;

use super::number::{Number, block_sum, has_stopped};
use super::{NEEDED, Operands};
use crate::steps::state::*;

pub type State<T> = [T; SLOTS];

fn load<T: Number>(before: Option<&[T]>) -> State<T> {
    before.map_or([T::zero(); SLOTS], |before| std::array::from_fn(|slot| before[slot]))
}

fn number<T: Number>(value: impl Into<f64>) -> T {
    T::from_f64(value.into())
}

/// The status that one of CG's two quadratic forms calls for, after its value before, if any.
fn judge_form<T: Number>(now: T::Part, before: T) -> u8 {
    let zero = T::Part::zero();
    if !Float::is_finite(now) {
        NOT_FINITE
    } else if now == zero {
        BREAKDOWN
    } else if (now < zero && before.re() > zero) || (now > zero && before.re() < zero) {
        INDEFINITE
    } else {
        RUNNING
    }
}

/// The status that a quotient calls for.
fn judge_quotient<T: Number>(sum: T, quotient: T) -> u8 {
    match (sum.is_finite(), quotient.is_finite() && !sum.is_zero()) {
        (false, _) => NOT_FINITE,
        (true, false) => BREAKDOWN,
        (true, true) => RUNNING,
    }
}

/// Applies one rule to a state that is running, and gives its status.
fn apply<T: Number>(rule: u32, s: &mut State<T>, [dot, square]: [T; 2], target: T::Part) -> u8 {
    let square = square.re();
    match rule {
        BEGIN => {
            (s[LEAST], s[IS_BEST]) = (T::real(square), T::one());
            RUNNING
        }
        CG_ALPHA => {
            let status = judge_form(dot.re(), s[CURVATURE]);
            (s[CURVATURE], s[ALPHA]) = (T::real(dot.re()), T::real(s[RHO].re() / dot.re()));
            status
        }
        BI_ALPHA => {
            s[ALPHA] = s[RHO].over(dot);
            judge_quotient(dot, s[ALPHA])
        }
        BI_OMEGA => {
            s[OMEGA] = if square.is_zero() { T::zero() } else { dot.conjugate().divided(square) };
            if Float::is_finite(square) { RUNNING } else { NOT_FINITE }
        }
        CHECK if !Float::is_finite(square) => NOT_FINITE,
        CHECK => {
            let is_best = square <= s[LEAST].re();
            s[KEEPS] = if is_best { T::zero() } else { s[IS_BEST] };
            (s[MOVES], s[IS_BEST]) = (T::one(), number(is_best));
            s[LEAST] = T::real(square.min(s[LEAST].re()));
            if square <= target { REACHED } else { RUNNING }
        }
        CG_BETA => {
            let status = judge_form(dot.re(), s[RHO]);
            s[BETA] = if s[RHO].is_zero() { T::zero() } else { T::real(dot.re() / s[RHO].re()) };
            s[RHO] = T::real(dot.re());
            status
        }
        _ => {
            let is_first = s[RHO].is_zero();
            let beta =
                if is_first { T::zero() } else { dot.over(s[RHO]) * s[ALPHA].over(s[OMEGA]) };
            let status = judge_quotient(dot, beta);
            (s[RHO], s[BETA]) = (dot, if status == RUNNING { beta } else { T::zero() });
            status
        }
    }
}

/// Takes a decision's operands, and gives the state after it.
pub fn decide<T: Number>(decision: Decision, operands: &mut Operands<'_, T>) -> State<T> {
    let (mut state, after) = (load(operands.input()), operands.output());
    let (partials, mut log) = (operands.input(), operands.output());
    if decision.rules == 0 {
        return state;
    }
    let pairs = partials.expect(NEEDED).as_chunks::<2>().0;
    let totals = [0, 1].map(|k| block_sum(pairs.iter().map(|pair| pair[k])));
    if decision.rules & (CG_ALPHA | BI_ALPHA) != 0 {
        state[MOVES] = T::zero();
    }
    for rule in (0..=BI_BETA.ilog2()).map(|bit| 1 << bit).filter(|rule| decision.rules & rule != 0)
    {
        let was_running = !has_stopped(Some(&state));
        if was_running {
            state[STATUS] =
                number(apply(rule, &mut state, totals, T::Part::from_f64(decision.target)));
        }
        if let Some(log) = log.as_mut().filter(|_| rule == CHECK) {
            let square = if was_running { totals[1] } else { T::zero() };
            log.copy_from_slice(&[state[STATUS], square, state[IS_BEST]]);
        }
    }
    after.expect(NEEDED).copy_from_slice(&state);
    state
}

pub fn rotate<T: Number>(column: usize, target: f64, mut operands: Operands<'_, T>) {
    let (mut s, after) = (load(operands.input()), operands.needed_output());
    let totals = [operands.needed_input(), operands.needed_input()];
    let (triangle, log) = (operands.needed_output(), operands.needed_output());
    if column == 0 {
        s[RHO] = T::one();
    }
    if !has_stopped(Some(&s)) {
        s[STATUS] = number(add_column(column, totals, triangle, &mut s, T::Part::from_f64(target)));
    }
    log.copy_from_slice(&[s[STATUS], T::real(s[RHO].square()), T::one()]);
    after.copy_from_slice(&s);
}

fn add_column<T: Number>(
    column: usize,
    [first, second]: [&[T]; 2],
    triangle: &mut [T],
    s: &mut State<T>,
    target: T::Part,
) -> u8 {
    let (zero, part) = (T::Part::zero(), T::Part::from_f64);
    let (earlier, own) = triangle.split_at_mut(column_at(column));
    // What the second pass leaves, by Pythagoras. If that takes most, the first left only rounding.
    let (whole, left) = (first[column + 1].re(), second[column + 1].re());
    let rest = second[..=column].iter().fold(left, |rest, entry| rest - entry.square());
    let below = if rest > left * part(0.25) { rest.sqrt() } else { zero };

    let mut entry = first[0] + second[0];
    for row in 0..column {
        let (cosine, sine) = (earlier[column_at(row)], earlier[column_at(row) + 1].re());
        let next = first[row + 1] + second[row + 1];
        own[3 + row] = cosine.conjugate() * entry + next.scaled(sine);
        entry = cosine * next - entry.scaled(sine);
    }
    let length = (entry.square() + below * below).sqrt();
    if !Float::is_finite(whole) || !Float::is_finite(length) {
        return NOT_FINITE;
    }
    if length <= part(4.0 * <T as Scalar>::EPSILON) * whole.sqrt() {
        return BREAKDOWN;
    }
    let (cosine, sine, residual) = (entry.divided(length), below / length, s[RHO].re());
    own[..3].copy_from_slice(&[cosine, T::real(sine), cosine.conjugate().scaled(residual)]);
    own[3 + column] = T::real(length);
    s[RHO] = T::real(zero - sine * residual);
    s[ALPHA] = T::real(if below > zero { T::Part::one() / below } else { zero });
    if s[RHO].square() <= target { REACHED } else { RUNNING }
}
