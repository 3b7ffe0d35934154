//! Shrinks and simplifies the arguments.

use quadriga_check::{Binding, Buffer, Case, Number, Type};

use super::edit::{Edit, fingerprint};
use crate::specimen::Specimen;

/// An edit to the binding of the argument that now has the `index`.
fn rebind(
    case: &Case,
    index: usize,
    variant: impl std::hash::Hash,
    change: impl Fn(&mut Binding) + Send + Sync + 'static,
) -> Edit {
    let name = case.arguments[index].name.clone();
    Edit::change((name.clone(), variant), move |case| {
        let arguments = case.arguments.iter_mut().filter(|argument| argument.name == name);
        arguments.for_each(|argument| change(&mut argument.binding));
    })
}

fn change_buffer(
    case: &Case,
    index: usize,
    variant: impl std::hash::Hash,
    change: impl Fn(&mut Buffer) + Send + Sync + 'static,
) -> Edit {
    rebind(case, index, variant, move |binding| {
        if let Binding::Buffer(buffer) = binding {
            change(buffer);
        }
    })
}

/// Drops an argument, unless it is the last output or another one needs it.
pub fn without_argument(specimen: &Specimen, index: usize) -> Option<Edit> {
    let name = specimen.case.arguments.get(index)?.name.clone();
    let outputs: Vec<_> = specimen.case.buffers().filter(|(.., it)| it.output).collect();
    let is_needed =
        specimen.is_aliased(index) || matches!(outputs[..], [(only, ..)] if only == index);
    let drop = move |case: &mut Case| case.arguments.retain(|argument| argument.name != name);
    (!is_needed).then(|| Edit::change(&specimen.case.arguments[index].name, drop))
}

/// Compares fewer buffers, so that what fills the others can go.
pub fn outputs(specimen: &Specimen) -> Vec<Edit> {
    let outputs: Vec<_> = specimen.case.buffers().filter(|(.., buffer)| buffer.output).collect();
    let several = outputs.iter().rev().filter(|_| outputs.len() > 1);
    let unobserved = |&(index, ..): &(usize, &str, &Buffer)| {
        change_buffer(&specimen.case, index, (), |buffer| buffer.output = false)
    };
    several.map(unobserved).collect()
}

/// Shorter buffers, and less local memory.
pub fn lengths(specimen: &Specimen) -> Vec<Edit> {
    let case = &*specimen.case;
    let work_items = case.global.iter().fold(1usize, |all, &size| all.saturating_mul(size));
    let shorter = |len: usize, unit: usize| {
        let mut lens = vec![unit, work_items.saturating_mul(unit), len / 16, len / 2];
        lens.retain(|&new| (unit..len).contains(&new) && new.is_multiple_of(unit));
        lens.sort_unstable();
        lens.dedup();
        lens
    };
    let mut edits = Vec::new();
    for (index, argument) in case.arguments.iter().enumerate() {
        match &argument.binding {
            Binding::Buffer(buffer) => {
                // With no range left, the whole buffer would be compared.
                let keeps_a_range = |start: usize, end: usize| {
                    let mut ranges = buffer.compare.iter();
                    !buffer.output
                        || buffer.compare.is_empty()
                        || ranges.any(|range| range.start < end && start < range.end)
                };
                if buffer.offset > 0
                    && !specimen.is_aliased(index)
                    && keeps_a_range(buffer.offset, buffer.count())
                {
                    edits.push(change_buffer(case, index, "offset", |it| {
                        keep(it, it.offset, it.count())
                    }));
                }
                let ends = shorter(buffer.count() - buffer.offset, 1).into_iter();
                let ends = ends.filter(|len| keeps_a_range(0, buffer.offset + len));
                edits.extend(ends.map(|len| {
                    change_buffer(case, index, len, move |it| keep(it, 0, it.offset + len))
                }));
            }
            Binding::Local { bytes } => edits.extend(shorter(*bytes, 4).into_iter().map(|bytes| {
                rebind(case, index, bytes, move |binding| *binding = Binding::Local { bytes })
            })),
            _ => {}
        }
    }
    edits
}

/// Keeps the elements from `start` to `end`.
fn keep(buffer: &mut Buffer, start: usize, end: usize) {
    let size = buffer.element.size();
    buffer.bytes = buffer.bytes[start * size..end * size].to_vec();
    buffer.offset -= start;
    let within = |at: usize| at.clamp(start, end) - start;
    let ranges = buffer.compare.iter().map(|range| within(range.start)..within(range.end));
    buffer.compare = ranges.filter(|range| !range.is_empty()).collect();
}

/// Bytes in which scalar `k` is `k × step`, as far as its type can count.
fn counting(element: &Type, len: usize, step: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    let starts = (0..len).step_by(element.size());
    let slots = starts.flat_map(|start| element.slots().iter().map(move |slot| (start, slot)));
    for (k, (start, slot)) in slots.enumerate() {
        let number = Number::Integer(
            (k * step % if slot.scalar.size() > 2 { usize::MAX } else { 128 }) as i128,
        );
        // What does not fit stays zero.
        let _ = slot.scalar.write(number, &mut bytes[start + slot.offset..]);
    }
    bytes
}

/// Zeros, or else 0, 1, 2, ..., or else zeros in one eighth after another.
pub fn contents(specimen: &Specimen) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (index, _, buffer) in specimen.case.buffers().filter(|(.., it)| !it.is_undefined) {
        let (len, size) = (buffer.bytes.len(), buffer.element.size());
        let patterns = [0, 1].map(|step| counting(&buffer.element, len, step));
        let is_patterned = patterns.contains(&buffer.bytes);
        for pattern in patterns.into_iter().take_while(|pattern| *pattern != buffer.bytes) {
            let variant = fingerprint(&pattern);
            edits.push(change_buffer(&specimen.case, index, variant, move |it| {
                it.bytes.clone_from(&pattern)
            }));
        }
        let eighth = buffer.count().div_ceil(8) * size;
        let parts = (0..len).step_by(eighth).map(|start| start..len.min(start + eighth));
        for part in parts.filter(|part| {
            !is_patterned && buffer.bytes[part.clone()].iter().any(|&byte| byte != 0)
        }) {
            edits.push(change_buffer(&specimen.case, index, part.clone(), move |it| {
                it.bytes[part.clone()].fill(0)
            }));
        }
    }
    edits
}

/// Lower values for large integer arguments, which are often sizes.
pub fn sizes(specimen: &Specimen) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (index, argument) in specimen.case.arguments.iter().enumerate() {
        if let Binding::Value { element, bytes } = &argument.binding
            && let [slot] = element.slots()
            && let Number::Integer(value @ 17..) = slot.scalar.read(bytes)
        {
            for lower in [2, 16, value / 2] {
                let (element, mut bytes) = (element.clone(), bytes.clone());
                slot.scalar.write(Number::Integer(lower), &mut bytes).expect("a lower value fits");
                let value = Binding::Value { element, bytes };
                edits.push(rebind(&specimen.case, index, lower, move |old| old.clone_from(&value)));
            }
        }
    }
    edits
}

#[cfg(test)]
mod tests {
    use quadriga_check::{Argument, Scalar};

    use super::*;
    use crate::passes::Batch;
    use crate::syntax::tokenize;

    #[test]
    fn no_length_cuts_off_every_compared_range() {
        for (offset, compare) in [(0, vec![20..22, 24..28]), (8, vec![0..2, 4..6])] {
            let plain = Buffer::new(Scalar::Int.into(), vec![0; 256]);
            let binding = Binding::Buffer(Buffer { output: true, offset, compare, ..plain });
            let arguments = vec![Argument { name: "o".into(), binding }];
            let case = Case { kernel: "k".into(), global: vec![4], arguments, ..Case::default() };
            let specimen = Specimen::new(tokenize("kernel void k(global int *o) {}"), &case);
            let edits = lengths(&specimen);
            assert!(!edits.is_empty());
            for edit in edits {
                let mut batch = Batch::default();
                batch.add(&edit);
                assert!(
                    batch.apply(&specimen).case.buffers().all(|(.., it)| !it.compare.is_empty())
                );
            }
        }
    }
}
