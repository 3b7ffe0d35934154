//! Steps on the calling core. Each works through its rows a block at a time, in the nearest cache.

mod decisions;
mod ending;
mod number;
mod products;
mod vectors;

use std::convert::Infallible;
use std::marker::PhantomData;
use std::ops::Range;
use std::slice;

use self::number::Number;
use super::{Action, BLOCK, Step, iteration};
use crate::with_kind;

/// An operand in the host's memory.
pub type Operand = super::Operand<*mut u8>;

/// Runs a step.
///
/// # Safety
/// Each operand holds its type, and is the caller's to read. Those that the action writes are the
/// caller's alone, and overlap no other.
pub unsafe fn run(step: &Step, operands: &[Option<Operand>]) {
    with_kind!(step.kind, T => run_as::<T>(step, Operands::of(operands)));
}

fn run_as<T: Number>(step: &Step, mut operands: Operands<'_, T>) {
    let Step { len, action, .. } = *step;
    match action {
        Action::Product(outline, factors) => products::run(len, outline, factors, operands),
        Action::Combine(factors) => ending::combine(len, factors, operands),
        Action::Decide(decision) => _ = decisions::decide(decision, &mut operands),
        Action::Advance { decision, by_omega, factor } => {
            let state = decisions::decide(decision, &mut operands);
            vectors::advance(len, &state, by_omega, factor, operands);
        }
        Action::Turn { decision, is_first } => {
            let state = decisions::decide(decision, &mut operands);
            vectors::turn(len, &state, is_first, operands);
        }
        Action::Iterate { target } => {
            let skip = |start: *mut u8, count| start.wrapping_add(count * size_of::<T>());
            let Ok(()) = iteration::each_pass(
                (step, target),
                operands.0.as_slice(),
                skip,
                |step, operands| {
                    run_as::<T>(step, Operands::of(operands));
                    Ok::<(), Infallible>(())
                },
            );
        }
        Action::Orthogonalise { is_fresh, normalises } => {
            vectors::orthogonalise(len, is_fresh, normalises, operands);
        }
        Action::Rotate { column, target } => decisions::rotate(column, target, operands),
        Action::Measure => vectors::measure(len, step.kind.ranges(), operands),
        Action::Fold(width) => vectors::fold(width, operands),
        Action::Weigh(factor) => vectors::weigh(factor, operands),
        Action::Gather => vectors::gather(operands),
    }
}

/// Hands out the operands in order, under the promises made to [`run`].
struct Operands<'a, T>(slice::Iter<'a, Option<Operand>>, PhantomData<T>);

impl<'a, T: Number> Operands<'a, T> {
    /// Any beyond these are absent.
    fn of(list: &'a [Option<Operand>]) -> Self {
        Operands(list.iter(), PhantomData)
    }

    fn starts<U>(&mut self) -> impl ExactSizeIterator<Item = (*mut U, usize)> + Clone + use<T, U> {
        let absent = Operand { start: std::ptr::null_mut(), rows: 0, cols: 0, stride: 0 };
        let Operand { start, rows, cols, stride } =
            self.0.next().copied().flatten().unwrap_or(absent);
        (0..cols).map(move |col| (start.cast::<U>().wrapping_add(col * stride), rows))
    }

    /// The columns of the next operand; none if it is absent.
    fn columns(&mut self) -> impl ExactSizeIterator<Item = &'a [T]> + Clone + use<'a, T> {
        // SAFETY: the promise of `run`.
        self.starts().map(|(start, rows)| unsafe { slice::from_raw_parts(start, rows) })
    }

    fn columns_mut(&mut self) -> impl Iterator<Item = &'a mut [T]> + use<'a, T> {
        // SAFETY: the promise of `run`, and each column is handed out once.
        self.starts().map(|(start, rows)| unsafe { slice::from_raw_parts_mut(start, rows) })
    }

    fn input(&mut self) -> Option<&'a [T]> {
        self.columns().next()
    }

    fn output(&mut self) -> Option<&'a mut [T]> {
        self.columns_mut().next()
    }

    fn needed_input(&mut self) -> &'a [T] {
        self.input().expect(NEEDED)
    }

    fn needed_output(&mut self) -> &'a mut [T] {
        self.output().expect(NEEDED)
    }

    fn indices(&mut self) -> &'a [u32] {
        let (start, len) = self.starts().next().expect(NEEDED);
        // SAFETY: the promise of `run`.
        unsafe { slice::from_raw_parts(start, len) }
    }
}

const NEEDED: &str = "the action needs this operand";

/// The index and the rows of each block.
fn blocks(len: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    (0..len).step_by(BLOCK).map(move |first| (first / BLOCK, first..len.min(first + BLOCK)))
}

/// Some rows of a vector that may be absent.
fn part<'a, T>(vector: Option<&'a [T]>, rows: &Range<usize>) -> Option<&'a [T]> {
    vector.map(|vector| &vector[rows.clone()])
}

#[inline(always)]
fn update<T: Copy>(values: &mut [T], with: &[T], change: impl Fn(T, T) -> T) {
    values.iter_mut().zip(with).for_each(|(value, &other)| *value = change(*value, other));
}
