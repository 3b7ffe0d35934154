use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Argument, Launch};
use crate::{Context, DeviceInfo};

/// What a kernel takes, and what it can be launched on.
#[derive(Clone, Serialize, Deserialize)]
pub struct Signature {
    pub(crate) name: String,
    /// In their order.
    pub parameters: Vec<Parameter>,
    pub(crate) limits: Limits,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub max_group: usize,
    pub required_group: Option<[usize; 3]>,
    /// The local memory that the kernel declares itself.
    pub local_bytes: u64,
}

/// The memory that a parameter points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Space {
    /// Passed by value.
    Private,
    /// The device's.
    Global,
    /// The device's, and read-only.
    Constant,
    /// A work-group's.
    Local,
}

/// Which element types a parameter accepts.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
enum Accepts {
    /// The built-in type of this name.
    Named(String),
    /// Any type of this many bytes.
    Sized(usize),
    /// A struct or typedef whose size is not known.
    Unmeasured,
    /// `void`.
    Anything,
    /// An image, a sampler or the like.
    Nothing,
}

/// One parameter of a kernel. It is shown as it is declared.
#[derive(Clone, Serialize, Deserialize)]
pub struct Parameter {
    /// Its name in the source.
    pub name: String,
    /// Where it points, unless it is a value.
    pub space: Space,
    /// The type of the value, or of what is pointed to.
    pub type_name: String,
    is_const: bool,
    accepts: Accepts,
}

impl Parameter {
    pub(crate) fn new(name: &str, space: Space, type_name: &str, is_const: bool) -> Parameter {
        let type_name = match type_name.trim_end_matches(['*', ' ']) {
            "unsigned" => "uint".into(),
            name if name.starts_with("unsigned ") => name.replacen("unsigned ", "u", 1),
            name => name.trim_start_matches("signed ").to_owned(),
        };
        let accepts = Accepts::for_type(&type_name);
        Parameter { name: name.into(), space, type_name, is_const, accepts }
    }

    /// Whether the type is a struct or typedef, whose size only the compiler knows.
    pub(crate) fn is_unmeasured(&self) -> bool {
        self.accepts == Accepts::Unmeasured
    }

    pub(crate) fn set_size(&mut self, bytes: usize) {
        self.accepts = Accepts::Sized(bytes);
    }

    /// The bytes in a struct, a typedef or a `half`, if it is one and they are known.
    pub fn measured_size(&self) -> Option<usize> {
        if let Accepts::Sized(bytes) = self.accepts { Some(bytes) } else { None }
    }

    /// Whether it is a pointer to global memory that is not `const`.
    pub fn may_write(&self) -> bool {
        self.space == Space::Global && !self.is_const
    }

    /// Gives the end of a sentence about this parameter if `argument` does not suit it.
    fn check(&self, argument: &Argument<'_>, context: &Context) -> Result<(), String> {
        match (self.space, argument) {
            (Space::Private, Argument::Value(..) | Argument::Index(_))
            | (Space::Local, Argument::Local(_)) => {}
            (
                Space::Global | Space::Constant,
                Argument::Base(_, view) | Argument::Packed(_, view),
            ) => {
                if self.may_write() && !view.writable {
                    return Err("may be written, but was given a read-only view; declare the \
                                pointer const, or ask for write access"
                        .into());
                }
                if !context.owns(view.buffer) {
                    return Err("was given a view on another device or runtime".into());
                }
            }
            (space, _) => {
                let wanted = match space {
                    Space::Private => "a value",
                    Space::Global | Space::Constant => "a device view",
                    Space::Local => "Local::of(len)",
                };
                return Err(format!("takes {wanted}, but was given {}", describe(argument)));
            }
        }
        self.check_element(argument, context.info())
    }

    fn check_element(&self, argument: &Argument<'_>, device: &DeviceInfo) -> Result<(), String> {
        let (element, given) = (argument.element(), || describe(argument));
        if element.needs_f64 && !device.has_f64 {
            return Err(format!("was given {}, but {} has no f64", given(), device.name));
        }
        match &self.accepts {
            Accepts::Nothing => Err("has a type that Quadriga cannot pass; use a buffer".into()),
            _ if element.is_untyped() => Ok(()),
            Accepts::Named(name) if name != element.name => Err(format!("was given {}", given())),
            &Accepts::Sized(bytes) if bytes != element.bytes => Err(format!(
                "has a type of {bytes} bytes, but was given {}, a type of {} bytes",
                given(),
                element.bytes
            )),
            _ => Ok(()),
        }
    }
}

impl Accepts {
    fn for_type(name: &str) -> Accepts {
        let scalar = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        // A vector of three has the size of one of four.
        let (suffix, lanes) = match &name[scalar.len()..] {
            "" => ("", 1),
            "2" => ("2", 2),
            "3" | "4" => ("4", 4),
            "8" => ("8", 8),
            "16" => ("16", 16),
            _ => return Accepts::Unmeasured,
        };
        match scalar {
            "char" | "uchar" | "short" | "ushort" | "int" | "uint" | "long" | "ulong" | "float"
            | "double" => Accepts::Named(format!("{scalar}{suffix}")),
            "half" => Accepts::Sized(2 * lanes),
            "void" if lanes == 1 => Accepts::Anything,
            "sampler_t" | "queue_t" | "image1d_t" | "image1d_array_t" | "image1d_buffer_t"
            | "image2d_t" | "image2d_array_t" | "image3d_t" => Accepts::Nothing,
            _ => Accepts::Unmeasured,
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (space, star) = match self.space {
            Space::Private => ("", ""),
            Space::Global if self.is_const => ("global const ", "*"),
            Space::Global => ("global ", "*"),
            Space::Constant => ("constant ", "*"),
            Space::Local => ("local ", "*"),
        };
        write!(formatter, "{space}{}{star} {}", self.type_name, self.name)
    }
}

fn describe(argument: &Argument<'_>) -> String {
    let element = argument.element().name;
    match argument {
        Argument::Value(..) => format!("a value of type {element}"),
        Argument::Index(_) => format!("a view's offset or stride, of type {element}"),
        Argument::Local(_) => format!("local memory of type {element}"),
        Argument::Base(..) | Argument::Packed(..) => format!("a view of type {element}"),
    }
}

impl Signature {
    /// Says what is wrong with the arguments, if anything.
    pub(crate) fn check(
        &self,
        arguments: &[Argument<'_>],
        context: &Context,
    ) -> Result<(), String> {
        if arguments.len() != self.parameters.len() {
            let parameters: Vec<_> = self.parameters.iter().map(Parameter::to_string).collect();
            return Err(format!(
                "it takes {} arguments ({}), but was given {}",
                parameters.len(),
                parameters.join(", "),
                arguments.len()
            ));
        }
        let mut local_arguments = 0u64;
        for (parameter, argument) in self.parameters.iter().zip(arguments) {
            let named = |fault| format!("the parameter `{parameter}` {fault}");
            parameter.check(argument, context).map_err(named)?;
            if let Argument::Local(local) = argument {
                local_arguments = local_arguments.saturating_add(local.bytes() as u64);
            }
        }
        self.check_local(local_arguments, context.info())
    }

    /// Says why `device` would refuse a launch of `size`, with so many bytes of local memory in its
    /// arguments.
    pub fn check_limits(
        &self,
        size: &Launch,
        local_arguments: u64,
        device: &DeviceInfo,
    ) -> Result<(), String> {
        self.check_local(local_arguments, device)?;
        size.grid(&self.limits, device).map(drop)
    }

    fn check_local(&self, local_arguments: u64, device: &DeviceInfo) -> Result<(), String> {
        // rusticl 22 reports twice the local memory that a kernel declares.
        let is_doubled = device.platform == "rusticl" && device.driver_version.starts_with("22.");
        let declared = self.limits.local_bytes / if is_doubled { 2 } else { 1 };
        let needed = declared.saturating_add(local_arguments);
        if needed > device.local_memory {
            return Err(format!(
                "it needs {needed} bytes of local memory ({declared} of its own and \
                 {local_arguments} in arguments), but the limit on {} is {}",
                device.name, device.local_memory
            ));
        }
        Ok(())
    }
}
