//! Whether two results of a case are the same, as far as OpenCL promises.
//!
//! Integers must be equal. Floats may differ, as drivers may fuse a multiplication with an addition
//! and their functions are exact only to a few units in the last place. A result that cancels keeps
//! the errors of its terms, so the default absolute tolerance follows the size of the data.

use std::ops::Range;

use crate::{Buffer, Case, Number, Outputs, Scalar};

/// How many values are looked at to learn what is typical.
const SAMPLES: usize = 4099;

/// A scalar that differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Difference {
    /// The buffer's index among the arguments.
    pub argument: usize,
    /// Counts the buffer's scalars, of which an element may have several.
    pub index: usize,
}

impl Difference {
    fn buffer(self, case: &Case) -> (&str, &Buffer) {
        let found = case.buffers().find(|buffer| buffer.0 == self.argument);
        found.map(|(_, name, buffer)| (name, buffer)).expect("differences are in buffers")
    }

    /// Such as `out[3].x`.
    pub fn name(self, case: &Case) -> String {
        let (name, buffer) = self.buffer(case);
        let slots = buffer.element.slots();
        format!("{name}[{}]{}", self.index / slots.len(), slots[self.index % slots.len()].path)
    }

    /// The scalar in `outputs`, if they have its buffer.
    pub fn number(self, case: &Case, outputs: &Outputs) -> Option<Number> {
        let (scalar, at) = locate(self.buffer(case).1, self.index);
        Some(scalar.read(&outputs[self.argument].as_ref()?[at..]))
    }

    /// As text, what the scalar is in `outputs`, if they have its buffer.
    pub fn value(self, case: &Case, outputs: &Outputs) -> Option<String> {
        let (scalar, at) = locate(self.buffer(case).1, self.index);
        Some(scalar.show(&outputs[self.argument].as_ref()?[at..]))
    }
}

/// A scalar's type, and its offset in bytes.
fn locate(buffer: &Buffer, index: usize) -> (Scalar, usize) {
    let slots = buffer.element.slots();
    let slot = &slots[index % slots.len()];
    (slot.scalar, index / slots.len() * buffer.element.size() + slot.offset)
}

/// Where `got` is too far from `reference`, in the buffers that both have, in order.
pub fn differences<'a>(
    case: &'a Case,
    reference: &'a Outputs,
    got: &'a Outputs,
) -> impl Iterator<Item = Difference> + 'a {
    let both = case.buffers().filter_map(|(argument, _, buffer)| {
        let (reference, got) = (reference[argument].as_deref()?, got[argument].as_deref()?);
        (reference != got).then_some((argument, buffer, reference, got))
    });
    both.flat_map(move |(argument, buffer, reference, got)| {
        let slots = buffer.element.slots().len();
        let bounds: Vec<_> = (0..slots).map(|_| std::cell::OnceCell::new()).collect();
        let differs = move |&index: &usize| {
            let (scalar, at) = locate(buffer, index);
            match (scalar.read(&reference[at..]), scalar.read(&got[at..])) {
                (Number::Float(one), Number::Float(other)) if one.is_finite() && one != other => {
                    let slot = index % slots;
                    let (relative, absolute) =
                        *bounds[slot].get_or_init(|| tolerance(case, buffer, slot, reference));
                    other.is_nan() || (one - other).abs() > absolute + relative * one.abs()
                }
                (Number::Float(one), Number::Float(other)) if one.is_nan() => !other.is_nan(),
                (one, other) => one != other,
            }
        };
        let scalars =
            compared(buffer).flat_map(move |range| range.start * slots..range.end * slots);
        scalars.filter(differs).map(move |index| Difference { argument, index })
    })
}

fn compared(buffer: &Buffer) -> impl Iterator<Item = Range<usize>> {
    let all = buffer.compare.is_empty().then(|| 0..buffer.count());
    buffer.compare.iter().cloned().chain(all)
}

/// The relative and absolute tolerance for one float of each of a buffer's elements.
pub fn tolerance(case: &Case, buffer: &Buffer, slot: usize, reference: &[u8]) -> (f64, f64) {
    let (relative, epsilon, least_normal) = match buffer.element.slots()[slot].scalar {
        Scalar::Half => (1e-2, half::f16::EPSILON.into(), half::f16::MIN_POSITIVE.into()),
        Scalar::Float => (1e-4, f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        _ => (1e-11, f64::EPSILON, f64::MIN_POSITIVE),
    };
    let default_absolute = || {
        // A vector's components are of one kind, and a struct's members need not be.
        let slots = if buffer.element.scalar().is_some() { 0..usize::MAX } else { slot..slot + 1 };
        let mut outputs = sample(buffer, reference, &Vec::from_iter(compared(buffer)), slots);
        let is_blank = outputs.is_empty();
        let untouched = sentinel(buffer, &initial(buffer));
        outputs.retain(|value| Some(value.abs()) != untouched);

        let inputs = case.buffers().filter_map(|(.., one)| {
            let values = initial(one);
            sentinel(one, &values).map(|size| size.min(1.0)).or(median(&values))
        });
        let cancelled = |input| if is_blank { input } else { cancelled(input, &outputs, epsilon) };
        let terms = inputs.map(cancelled).reduce(f64::max).unwrap_or_else(|| cancelled(1.0));
        least_normal + 8.0 * epsilon * terms + relative / 10.0 * median(&outputs).unwrap_or(0.0)
    };
    let (own, shared) = (buffer.tolerance, case.tolerance);
    (
        own.relative.or(shared.relative).unwrap_or(relative),
        own.absolute.or(shared.absolute).unwrap_or_else(default_absolute),
    )
}

/// The size of the terms whose rounding errors `outputs` may hold, given inputs of size `input`.
fn cancelled(input: f64, outputs: &[f64], epsilon: f64) -> f64 {
    let Some(largest) = outputs.last().map(|value| value.abs()) else { return input.min(1.0) };
    let error = epsilon * input;
    let has_both_signs = outputs.iter().any(|it| *it < 0.0) && outputs.iter().any(|it| *it > 0.0);
    // What double precision leaves of a zero in `expect`. Of a large input, 1 / x is as small.
    let is_finer_zero = largest <= 1024.0 * f64::EPSILON * input && error < 1.0 / input;
    if largest < error / 16.0 && !is_finer_zero {
        // Cancellation leaves nothing so small, so these are true results.
        0.0
    } else if has_both_signs && largest <= 2.0 * error {
        // They look like nothing but the input's rounding errors.
        input
    } else {
        input.min(1.0)
    }
}

/// The size of the one value that mostly fills a compared buffer, such as 1e30 before a minimum.
/// If large, it says nothing of the data.
/// `initial` is a sample of the buffer.
fn sentinel(buffer: &Buffer, initial: &[f64]) -> Option<f64> {
    let largest = initial.last()?.abs();
    median(initial).filter(|&size| buffer.is_compared() && size == largest)
}

fn initial(buffer: &Buffer) -> Vec<f64> {
    sample(buffer, &buffer.bytes, std::slice::from_ref(&(0..buffer.count())), 0..usize::MAX)
}

/// Some of the floats in `bytes` that are finite and not 0, in order of size.
fn sample(
    buffer: &Buffer,
    bytes: &[u8],
    elements: &[Range<usize>],
    slots: Range<usize>,
) -> Vec<f64> {
    let (all, size) = (buffer.element.slots(), buffer.element.size());
    let slots = &all[slots.start..slots.end.min(all.len())];
    let count: usize = elements.iter().map(Range::len).sum();
    // An odd step does not fall in with data whose period is a power of two.
    let step = (count * slots.len() / SAMPLES) | 1;
    let floats = elements.iter().cloned().flatten().step_by(step).flat_map(|element| {
        let floats = slots.iter().filter(|slot| slot.scalar.is_float());
        floats.map(move |slot| slot.scalar.read(&bytes[element * size + slot.offset..]).to_f64())
    });
    let mut values: Vec<_> = floats.filter(|value| value.is_finite() && *value != 0.0).collect();
    values.sort_by(|one, other| one.abs().total_cmp(&other.abs()));
    values
}

/// The middle size in a [`sample`].
fn median(sample: &[f64]) -> Option<f64> {
    sample.get(sample.len().checked_sub(1)? / 2).map(|value| value.abs())
}
