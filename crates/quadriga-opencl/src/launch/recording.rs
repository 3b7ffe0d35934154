//! Launches as plain data, with what their buffers held, so that they can be made again elsewhere.

use super::size::Grid;
use super::{Argument, Parameter};
use crate::commands::Commands;
use crate::{Buffer, Kernel, Region, Result};

/// The first launches that some code made.
#[derive(Default)]
pub struct Recording {
    /// In order.
    pub launches: Vec<Recorded>,
    /// How many more there were.
    pub omitted: usize,
    /// The launches and the bytes that may still be kept.
    room: (usize, usize),
}

/// One launch.
pub struct Recorded {
    /// The program, with its includes inlined.
    pub source: String,
    /// Its build options.
    pub options: String,
    /// The kernel's name.
    pub kernel: String,
    /// The work-items along each dimension.
    pub global: Vec<usize>,
    /// The size of a group, if the driver was given one.
    pub group: Option<Vec<usize>>,
    /// One for each parameter.
    pub arguments: Vec<RecordedArgument>,
}

/// What one parameter was given.
pub struct RecordedArgument {
    /// The parameter's name.
    pub name: String,
    /// The name in OpenCL C and the size of the value, or of an element.
    pub element: (&'static str, usize),
    /// What it was.
    pub given: Given,
}

/// The kinds of argument.
pub enum Given {
    /// A value's bytes.
    Value(Vec<u8>),
    /// So many bytes of local memory.
    Local(usize),
    /// A pointer to the start of a buffer.
    Buffer {
        /// Its [`Buffer::serial`].
        serial: u64,
        /// What it held before the launch.
        contents: Vec<u8>,
        /// Whether this or a later parameter may write it.
        is_written: bool,
    },
    /// The same buffer as the argument at this index.
    Same(usize),
}

impl Recording {
    /// Keeps at most so many launches, with so many bytes in their buffers.
    pub fn new(launches: usize, bytes: usize) -> Recording {
        Recording { room: (launches, bytes), ..Recording::default() }
    }

    /// Adds a launch that is about to be enqueued. `buffers` has each pointer's.
    pub(super) fn add(
        &mut self,
        commands: &mut Commands,
        (kernel, grid): (&Kernel, &Grid),
        arguments: &[(&Parameter, &Argument<'_>, Option<&Buffer>)],
    ) -> Result<()> {
        let bytes: usize = arguments.iter().filter_map(|one| one.2).map(Buffer::bytes).sum();
        let room = self.room.0.checked_sub(1).zip(self.room.1.checked_sub(bytes));
        self.room = room.unwrap_or_default();
        if room.is_none() {
            self.omitted += 1;
            return Ok(());
        }
        let mut recorded = Vec::new();
        for (index, &(parameter, argument, buffer)) in arguments.iter().enumerate() {
            let shares = |other: &Option<&Buffer>| {
                other.zip(buffer).is_some_and(|(other, own)| other.serial == own.serial)
            };
            let given = match (argument, arguments[..index].iter().position(|one| shares(&one.2))) {
                (_, Some(first)) => Given::Same(first),
                (Argument::Value(_, bytes), _) => Given::Value(bytes.to_vec()),
                (Argument::Index(number), _) => Given::Value(number.to_ne_bytes().into()),
                (Argument::Local(local), _) => Given::Local(local.bytes()),
                (Argument::Base(..) | Argument::Packed(..), _) => {
                    let buffer = buffer.expect("a pointer has a buffer");
                    let is_written =
                        arguments.iter().any(|one| shares(&one.2) && one.0.may_write());
                    let contents = contents(commands, buffer)?;
                    Given::Buffer { serial: buffer.serial, contents, is_written }
                }
            };
            let element = (argument.element().name, argument.element().bytes);
            recorded.push(RecordedArgument { name: parameter.name.clone(), element, given });
        }
        self.launches.push(Recorded {
            source: kernel.source().text.clone(),
            options: kernel.source().flags.clone(),
            kernel: kernel.name().into(),
            global: grid.global().into(),
            group: grid.group().map(Into::into),
            arguments: recorded,
        });
        Ok(())
    }
}

fn contents(commands: &mut Commands, buffer: &Buffer) -> Result<Vec<u8>> {
    let mut bytes = vec![0; buffer.bytes()];
    // SAFETY: `bytes` has the buffer's size, and is left alone until the queue has finished.
    unsafe { commands.read(buffer, Region::contiguous(0, bytes.len()), bytes.as_mut_ptr())? };
    commands.handle.driver.finish(commands.handle.id)?;
    Ok(bytes)
}
