//! Whether a case's arguments fit its kernel. A driver given the wrong kind may well crash.

use quadriga_opencl::bare::{Parameter, Space};

use super::protocol::Failure;
use crate::{Argument, Binding, Case, Scalar, Type};

pub(super) fn check(case: &Case, parameters: &[Parameter]) -> Result<(), Failure> {
    let (kernel, given, wanted) = (&case.kernel, case.arguments.len(), parameters.len());
    if given != wanted {
        let names: Vec<_> = parameters.iter().map(|one| one.name.as_str()).collect();
        let names = names.join(", ");
        let message =
            format!("{kernel}({names}) takes {wanted} arguments, and the case has {given}");
        return Err(Failure::Mismatch((given > wanted).then_some(wanted), message));
    }
    for (index, (argument, parameter)) in case.arguments.iter().zip(parameters).enumerate() {
        let Parameter { name, .. } = parameter;
        let namesake = parameters.iter().position(|other| other.name == argument.name);
        let flaw = match namesake.filter(|other| *other != index) {
            Some(other) => {
                Some(format!("is {name}, and {} is number {}", argument.name, other + 1))
            }
            None => flaw(argument, parameter).map(|flaw| format!("({name}) {flaw}")),
        };
        if let Some(flaw) = flaw {
            let message = format!("parameter {} of {kernel} {flaw}", index + 1);
            return Err(Failure::Mismatch(Some(index), message));
        }
    }
    Ok(())
}

fn flaw(argument: &Argument, parameter: &Parameter) -> Option<String> {
    let name = &parameter.type_name;
    if name.starts_with("image") && name.ends_with("_t") || name == "sampler_t" {
        return Some(format!("has the type {name}; cases cannot hold images or samplers"));
    }
    let declared = Type::built_in(name);
    let (given, fits) = match (parameter.space, &argument.binding) {
        (Space::Private, Binding::Value { element, .. }) => {
            let fits =
                |declared: Type| declared.size() == element.size() && agree(&declared, element);
            (element, declared.is_none_or(fits))
        }
        (Space::Global | Space::Constant, Binding::Buffer(buffer)) => {
            let is_raw = buffer.element.scalar() == Some(Scalar::Uchar);
            (&buffer.element, is_raw || declared.is_none_or(|one| agree(&one, &buffer.element)))
        }
        (Space::Global | Space::Constant, Binding::Same { .. } | Binding::Null)
        | (Space::Local, Binding::Local { .. }) => return None,
        (Space::Private, _) => return Some(format!("is passed by value: give it a {name} value")),
        (Space::Local, _) => return Some("points to local memory: give it local_bytes".into()),
        (Space::Global | Space::Constant, _) => {
            return Some("points to a buffer: give it len and init".into());
        }
    };
    (!fits).then(|| format!("is declared with {name}, but the case gives {given}"))
}

/// Signs and lanes may differ. Bytes, halves as their bits, and structs stand for anything.
fn agree(declared: &Type, given: &Type) -> bool {
    match (declared.scalar(), given.scalar()) {
        (Some(Scalar::Half), Some(Scalar::Ushort)) | (Some(Scalar::Char | Scalar::Uchar), _) => {
            true
        }
        (Some(one), Some(other)) => {
            (one.size(), one.is_float()) == (other.size(), other.is_float())
        }
        _ => true,
    }
}
