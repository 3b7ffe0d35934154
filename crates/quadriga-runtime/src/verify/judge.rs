//! Whether a device's results are near enough to the CPU's.
//!
//! Integers must be equal. Two implementations may add in different orders, so a float is measured
//! against its own size, the typical size of its operand, and the rounding errors of the inputs.

use quadriga_check::{Argument, Binding, Buffer, Case, Scalar, Tolerance, Type, differences};

use super::copies::Copies;
use crate::task::{Mode, Operand, Operands};

const F32_TOLERANCE: f64 = 1e-3;
const F64_TOLERANCE: f64 = 1e-8;
/// What may be left of inputs that cancel, in units of their last place.
const CANCELLATION: f64 = 64.0;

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

/// The root mean square of the finite floats.
fn typical(operand: &Operand, values: &[u8]) -> f64 {
    let Some(element) = element_of(operand) else { return 0.0 };
    let sizes = || {
        let floats = element.scalars(values).filter(|(scalar, _)| scalar.is_float());
        floats.map(|(scalar, bytes)| scalar.read(bytes).to_f64().abs()).filter(|x| x.is_finite())
    };
    let largest = sizes().fold(f64::MIN_POSITIVE, f64::max);
    let (sum, count) =
        sizes().fold((0.0, 0), |(sum, n), x| (sum + (x / largest).powi(2), n + 1u64));
    largest * (sum / count.max(1) as f64).sqrt()
}

pub(super) fn judge<'a>(
    operands: &'a Operands,
    (inputs, expected): (&'a Copies, &'a Copies),
    chosen: Option<f64>,
) -> Judgement<'a> {
    let read = operands.0.iter().zip(&inputs.0).filter(|(operand, _)| operand.mode.reads());
    let read = Vec::from_iter(read.map(|(o, values)| (typical(o, values), o.rect.area() as f64)));
    let tolerance = |(operand, values): (&Operand, &Vec<u8>)| {
        let (default, epsilon, least) = match element_of(operand).and_then(|one| one.scalar()) {
            _ if !is_result(operand) => return Tolerance::default(),
            Some(Scalar::Float) => (F32_TOLERANCE, f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
            Some(Scalar::Double) => (F64_TOLERANCE, f64::EPSILON, f64::MIN_POSITIVE),
            _ => return Tolerance::default(),
        };
        let relative = chosen.unwrap_or(default);
        // An input with many values for each result is probably summed.
        let summed =
            |&(size, area): &(f64, f64)| size * (area / operand.rect.area() as f64).max(1.0).sqrt();
        let cancelled = read.iter().map(summed).fold(0.0, f64::max);
        let absolute = relative * typical(operand, values)
            + relative.min(CANCELLATION * epsilon) * cancelled
            + least;
        Tolerance { relative: Some(relative), absolute: Some(absolute.min(f64::MAX)) }
    };
    let tolerances = operands.0.iter().zip(&expected.0).map(tolerance).collect();
    Judgement { operands, inputs, expected, tolerances }
}

impl Judgement<'_> {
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
