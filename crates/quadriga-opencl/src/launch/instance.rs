use smallvec::SmallVec;

use super::size::Grid;
use super::{Argument, Signature, Space, Temporaries};
use crate::commands::Commands;
use crate::driver::{KernelId, Owned, RawArgument};
use crate::{Buffer, Context, Error, Kernel, Launch, Region, Result};

/// A driver's kernel object, used by one queue.
pub(crate) struct Instance {
    handle: Owned<KernelId>,
    kernel: Kernel,
    signature: Signature,
    /// What each parameter was last set to, so that it need not be set again.
    settings: Vec<Option<Setting>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Setting {
    Value {
        bytes: [u8; 16],
        len: u8,
    },
    /// A driver may give a new buffer the handle of a freed one, so handles cannot be compared.
    Buffer {
        serial: u64,
    },
    Local {
        bytes: usize,
    },
}

/// A view that the kernel sees through a packed temporary.
struct Detour<'a> {
    home: &'a Buffer,
    region: Region,
    /// The parameters that are given this view.
    parameters: SmallVec<[usize; 2]>,
    is_written: bool,
    /// The largest temporary that every one of the parameters accepts.
    at_most: usize,
}

type Detours<'a> = SmallVec<[Detour<'a>; 4]>;

impl Instance {
    pub fn new(context: &Context, kernel: &Kernel) -> Result<Instance> {
        let built = context.compiler().built(kernel.source())?;
        let Some(signature) = built.kernels.iter().find(|known| known.name == kernel.name()) else {
            let names: Vec<_> = built.kernels.iter().map(|known| known.name.as_str()).collect();
            // PoCL renames the built-in functions with macros, and so a kernel named like one.
            let reason = if names.contains(&&*format!("_cl_{}", kernel.name())) {
                "that is the name of a built-in function of OpenCL C; rename the kernel".into()
            } else {
                let (program, names) = (&kernel.source().name, names.join(", "));
                format!("the program {program} has no such kernel, only [{names}]")
            };
            return Err(Error::Launch { kernel: kernel.name().into(), reason });
        };
        let driver = context.driver();
        Ok(Instance {
            handle: Owned::new(driver, driver.create_kernel(built.program.id, kernel.name())?),
            kernel: kernel.clone(),
            signature: signature.clone(),
            settings: vec![None; signature.parameters.len()],
        })
    }

    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    pub fn launch(
        &mut self,
        commands: &mut Commands,
        temporaries: &mut Temporaries,
        size: &Launch,
        arguments: &[Argument<'_>],
    ) -> Result<()> {
        let context = &commands.context;
        let refuse = |reason| Error::Launch { kernel: self.signature.name.clone(), reason };
        self.signature.check(arguments, context).map_err(refuse)?;
        let grid = size.grid(&self.signature.limits, context.info()).map_err(refuse)?;
        let mut detours = Detours::new();
        self.plan_detours(arguments, context, &mut detours).map_err(refuse)?;
        if detours.is_empty() {
            return self.enqueue(commands, &grid, arguments, |_| None);
        }

        let mut copies = SmallVec::<[Buffer; 4]>::new();
        let packed = |detour: &Detour<'_>| Region::contiguous(0, detour.region.bytes());
        for detour in &detours {
            let copy =
                temporaries.take(&commands.context, detour.region.bytes(), detour.at_most)?;
            commands.copy(detour.home, detour.region, &copy, packed(detour))?;
            copies.push(copy);
        }
        self.enqueue(commands, &grid, arguments, |index| {
            let detour = detours.iter().position(|detour| detour.parameters.contains(&index))?;
            Some(&copies[detour])
        })?;
        for (detour, copy) in detours.iter().zip(copies) {
            if detour.is_written {
                commands.copy(&copy, packed(detour), detour.home, detour.region)?;
            }
            temporaries.give_back(&commands.context, copy);
        }
        Ok(())
    }

    /// Finds the views that the kernel cannot be given where they lie.
    fn plan_detours<'a>(
        &self,
        arguments: &[Argument<'a>],
        context: &Context,
        detours: &mut Detours<'a>,
    ) -> std::result::Result<(), String> {
        let parameters = &self.signature.parameters;
        let views = || {
            let view = |(index, argument): (usize, &Argument<'a>)| {
                Some((index, *argument, argument.window().filter(|window| !window.is_empty())?))
            };
            arguments.iter().enumerate().filter_map(view)
        };
        for (index, argument, window) in views() {
            let parameter = &parameters[index];
            let at_most = match parameter.space {
                Space::Constant => context.info().constant_memory.try_into().unwrap_or(usize::MAX),
                _ => usize::MAX,
            };
            let is_packed = matches!(argument, Argument::Packed(..));
            let home = window.buffer;
            if home.bytes() <= at_most && (!is_packed || window.is_packed_at_start()) {
                continue;
            }
            let region = window.region(argument.element().bytes).merged();
            let bytes = if is_packed { region.bytes() } else { home.bytes() };
            if bytes > at_most {
                return Err(format!(
                    "the parameter `{parameter}` was given {bytes} bytes, but the limit of \
                     constant memory on {} is {at_most}; declare it global const",
                    context.info().name
                ));
            }
            let is_same =
                |other: &Detour<'_>| other.home.serial == home.serial && other.region == region;
            let known = detours.iter().position(is_same).unwrap_or_else(|| {
                let parameters = SmallVec::new();
                detours.push(Detour { home, region, parameters, is_written: false, at_most });
                detours.len() - 1
            });
            let detour = &mut detours[known];
            detour.parameters.push(index);
            detour.is_written |= parameter.may_write();
            detour.at_most = detour.at_most.min(at_most);
        }
        // Copying a temporary back would undo what the kernel wrote there by another way.
        for detour in detours.iter().filter(|detour| detour.is_written) {
            for (index, argument, window) in views() {
                if parameters[index].may_write()
                    && window.buffer.serial == detour.home.serial
                    && !detour.parameters.contains(&index)
                    && window.region(argument.element().bytes).overlaps(&detour.region)
                {
                    return Err(format!(
                        "the parameters `{}` and `{}` may both be written, and their views \
                         overlap; pass them with with_offset() or strided()",
                        parameters[detour.parameters[0]], parameters[index]
                    ));
                }
            }
        }
        Ok(())
    }

    /// Sets checked arguments and enqueues the kernel. `copy_for` gives a parameter's temporary.
    fn enqueue<'a>(
        &mut self,
        commands: &mut Commands,
        grid: &Grid,
        arguments: &[Argument<'a>],
        copy_for: impl Fn(usize) -> Option<&'a Buffer>,
    ) -> Result<()> {
        if let Some(mut recording) = commands.recording.take() {
            let described = self.signature.parameters.iter().zip(arguments).enumerate().map(
                |(index, (parameter, argument))| {
                    let home = argument.window().map(|window| window.buffer);
                    (parameter, argument, copy_for(index).or(home))
                },
            );
            let added = recording.add(commands, (&self.kernel, grid), &Vec::from_iter(described));
            commands.recording = Some(recording);
            added?;
        }
        for (index, argument) in arguments.iter().enumerate() {
            let (raw, setting) = match argument {
                Argument::Value(_, bytes) => value(bytes),
                Argument::Index(number) => value(bytemuck::bytes_of(number)),
                Argument::Local(local) => {
                    let bytes = local.bytes();
                    (RawArgument::Local { bytes }, Some(Setting::Local { bytes }))
                }
                Argument::Base(_, window) | Argument::Packed(_, window) => {
                    let buffer = copy_for(index).unwrap_or(window.buffer);
                    (
                        RawArgument::Memory(buffer.id()),
                        Some(Setting::Buffer { serial: buffer.serial }),
                    )
                }
            };
            if setting.is_none() || self.settings[index] != setting {
                self.settings[index] = None;
                // SAFETY: this queue alone has the kernel object, and the kinds were checked.
                unsafe { self.handle.driver.set_argument(self.handle.id, index, raw) }
                    .map_err(|error| self.blame(index, error))?;
                self.settings[index] = setting;
            }
        }
        // SAFETY: every argument was just set, or is still set, to something borrowed for this
        // call. Whoever declared the kernel promised that it stays within its arguments.
        unsafe { commands.launch(self.handle.id, grid.global(), grid.group()) }
    }

    fn blame(&self, index: usize, error: Error) -> Error {
        if error.is_out_of_memory() {
            return error;
        }
        let parameter = &self.signature.parameters[index];
        let reason = format!("the driver refused the parameter `{parameter}`: {error}");
        Error::Launch { kernel: self.signature.name.clone(), reason }
    }
}

/// A value for the driver, and how to recognise it again if it is small.
fn value(value: &[u8]) -> (RawArgument<'_>, Option<Setting>) {
    let mut bytes = [0; 16];
    let fits = bytes.get_mut(..value.len()).map(|start| start.copy_from_slice(value));
    (RawArgument::Value(value), fits.map(|()| Setting::Value { bytes, len: value.len() as u8 }))
}
