//! Whether a device's results are near enough to the CPU's.
//!
//! Integers must be equal. Two implementations may add in different orders, so a float is measured
//! against its own size, the typical size of its operand, and how far the CPU's own results move
//! when the inputs change in their last places.

use quadriga_check::{Argument, Binding, Buffer, Case, Scalar, Tolerance, Type, differences};

use super::copies::Copies;
use crate::task::{Body, Mode, Operand, Operands, Work};

const F32_TOLERANCE: f64 = 1e-3;
const F64_TOLERANCE: f64 = 1e-8;
/// The rounding errors of a long computation, as a multiple of those of its inputs.
const CANCELLATION: f64 = 64.0;
/// One trial's changes may happen to cancel.
const TRIALS: u64 = 3;
const SAMPLES: usize = 4099;

pub(super) struct Judgement<'a> {
    pub operands: &'a Operands,
    pub inputs: &'a Copies,
    pub expected: &'a Copies,
    pub tolerances: Vec<Tolerance>,
}

pub(super) fn is_result(operand: &Operand) -> bool {
    operand.mode.writes() && operand.mode != Mode::Scratch && !operand.rect.is_empty()
}

/// One of OpenCL's own types, unless it is the user's struct.
pub(super) fn built_in((name, bytes): (&str, usize)) -> Option<Type> {
    name.parse().ok().filter(|known: &Type| known.size() == bytes && known.scalar().is_some())
}

fn element_of(operand: &Operand) -> Option<Type> {
    built_in((operand.data.kind.element, operand.data.layout.element_bytes))
}

/// The type of its floats, with their epsilon and their least normal value.
fn float_of(operand: &Operand) -> Option<(Scalar, f64, f64)> {
    match element_of(operand)?.scalar()? {
        Scalar::Float => Some((Scalar::Float, f32::EPSILON.into(), f32::MIN_POSITIVE.into())),
        Scalar::Double => Some((Scalar::Double, f64::EPSILON, f64::MIN_POSITIVE)),
        _ => None,
    }
}

fn sample(scalar: Scalar, values: &[u8]) -> impl Iterator<Item = f64> {
    let floats = values.chunks_exact(scalar.size());
    // An odd step does not fall in with data whose period is a power of two.
    let step = (floats.len() / SAMPLES) | 1;
    floats.step_by(step).map(move |bytes| scalar.read(bytes).to_f64())
}

/// The size that nine in ten stay within, zeros apart. A few huge markers do not move it.
fn typical(values: impl Iterator<Item = f64>) -> f64 {
    let mut sizes = Vec::from_iter(values.map(f64::abs).filter(|x| x.is_finite() && *x > 0.0));
    sizes.sort_by(f64::total_cmp);
    sizes.get(sizes.len().saturating_sub(1) * 9 / 10).copied().unwrap_or(0.0)
}

impl<'a> Judgement<'a> {
    pub fn new(
        operands: &'a Operands,
        (inputs, expected): (&'a Copies, &'a Copies),
        chosen: Option<f64>,
    ) -> Self {
        let tolerance = |(operand, values): (&Operand, &Vec<u8>)| {
            let Some((scalar, _, least)) = float_of(operand).filter(|_| is_result(operand)) else {
                return Tolerance::default();
            };
            let default = if scalar == Scalar::Float { F32_TOLERANCE } else { F64_TOLERANCE };
            let relative = chosen.unwrap_or(default);
            let absolute = least + relative * typical(sample(scalar, values));
            Tolerance { relative: Some(relative), absolute: Some(absolute.min(f64::MAX)) }
        };
        let tolerances = operands.0.iter().zip(&expected.0).map(tolerance).collect();
        Judgement { operands, inputs, expected, tolerances }
    }

    /// Widens the tolerances by what rounding leaves of inputs that cancel. That is measured, since
    /// a result may also be small beside its inputs and yet exact. It is bounded by the inputs' own
    /// errors, since a step function also moves far.
    pub fn allow_for_cancellation(&mut self, work: &Work<dyn Body>) {
        let trials = (0..TRIALS).filter_map(|seed| self.nudged(seed).after_cpu_body(work).ok());
        let mut moved = vec![0.0f64; self.tolerances.len()];
        for trial in trials {
            for (index, operand) in self.operands.0.iter().enumerate() {
                let Some((scalar, ..)) = float_of(operand) else { continue };
                let pairs =
                    sample(scalar, &trial.0[index]).zip(sample(scalar, &self.expected.0[index]));
                moved[index] = moved[index].max(typical(pairs.map(|(one, other)| one - other)));
            }
        }
        for (index, operand) in self.operands.0.iter().enumerate() {
            let (
                Some((_, epsilon, _)),
                Tolerance { relative: Some(relative), absolute: Some(absolute) },
            ) = (float_of(operand), &mut self.tolerances[index])
            else {
                continue;
            };
            // An input with many values for each result is probably summed.
            let summed = |(input, values): (&Operand, &Vec<u8>)| {
                let (scalar, ..) = float_of(input).filter(|_| input.mode.reads())?;
                let terms = (input.rect.area() as f64 / operand.rect.area() as f64).max(1.0);
                Some(typical(sample(scalar, values)) * terms.sqrt())
            };
            let terms = self.operands.0.iter().zip(&self.inputs.0).filter_map(summed);
            let left = (moved[index] / epsilon).min(terms.fold(0.0, f64::max));
            *absolute = (*absolute + relative.min(CANCELLATION * epsilon) * left).min(f64::MAX);
        }
    }

    /// The inputs, with the last two bits of each ordinary float changed at random.
    fn nudged(&self, seed: u64) -> Copies {
        let (mut copies, mut random) = (self.inputs.0.clone(), fastrand::Rng::with_seed(seed));
        for (operand, values) in self.operands.0.iter().zip(&mut copies) {
            let Some((scalar, _, least)) = float_of(operand) else { continue };
            let lowest = if cfg!(target_endian = "little") { 0 } else { scalar.size() - 1 };
            for bytes in values.chunks_exact_mut(scalar.size()) {
                if (least..f64::INFINITY).contains(&scalar.read(bytes).to_f64().abs()) {
                    bytes[lowest] ^= random.u8(..4);
                }
            }
        }
        Copies(copies)
    }

    /// Describes the first result that differs, or says why it cannot tell.
    pub fn of(&self, results: &Copies) -> Result<Option<String>, String> {
        let mut verdict = Ok(None);
        for (index, operand) in self.operands.0.iter().enumerate() {
            if !is_result(operand) || self.expected.0[index] == results.0[index] {
                continue;
            }
            match element_of(operand).map(|element| self.describe(index, element, results)) {
                Some(None) => {}
                Some(found) => return Ok(found),
                None => {
                    let name = operand.data.kind.element;
                    verdict = Err(format!(
                        "the bytes of operand {index} differ, but the members of a {name} are not \
                         known, so that may be rounding"
                    ));
                }
            }
        }
        verdict
    }

    fn describe(&self, index: usize, element: Type, results: &Copies) -> Option<String> {
        let (slots, rect) = (element.slots().to_vec(), self.operands.0[index].rect);
        let buffer = Buffer::new(element, self.expected.0[index].clone());
        let binding = Binding::Buffer(Buffer { tolerance: self.tolerances[index], ..buffer });
        let case =
            Case { arguments: vec![Argument { name: String::new(), binding }], ..Case::default() };
        let [expected, found] = [self.expected, results].map(|of| vec![Some(of.0[index].clone())]);
        let mut all = differences(&case, &expected, &found);
        let first = all.next()?;
        let (at, part) = (first.index / slots.len(), &slots[first.index % slots.len()].path);
        let place = match rect.cols() {
            1 => format!("[{at}]{part}"),
            _ => format!("[{}, {}]{part}", at % rect.rows(), at / rect.rows()),
        };
        Some(format!(
            "{} of {} values of operand {index} are off, and {place} is {} where the CPU has {}",
            1 + all.count(),
            rect.area() * slots.len(),
            first.value(&case, &found)?,
            first.value(&case, &expected)?,
        ))
    }
}
