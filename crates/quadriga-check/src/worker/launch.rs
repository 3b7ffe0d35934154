//! A case's one launch, inside a worker.
//!
//! On a real device each buffer lies between two guard zones, and the kernel gets a sub-buffer:
//!
//! ```text
//! | guard | buffer ...  pointer ... | guard |
//!                       ^ aligned as the device demands
//! ```
//!
//! Oclgrind checks every access against the allocation, so there a buffer has no guards.

use quadriga_core::Bytes;
use quadriga_opencl::bare::{Built, Entry, Memory, Session, Value};
use quadriga_opencl::{DeviceInfo, Error};

use super::protocol::{Answer, Failure};
use super::signature;
use crate::{Binding, Buffer, Case, Group, Scalar, Stage};

const GUARD_BYTES: usize = 64 << 10;
const INVALID_ARG_SIZE: i32 = -51;
const INVALID_WORK_GROUP_SIZE: i32 = -54;

pub(super) fn signature(
    session: &Session,
    info: &DeviceInfo,
    case: &Case,
    began: &dyn Fn(Stage),
) -> Result<Answer, Failure> {
    began(Stage::Building);
    Ok(Answer::Signature(entry(&build(session, info, case)?, case)?.parameters()?))
}

pub(super) fn group(
    session: &Session,
    info: &DeviceInfo,
    case: &Case,
    began: &dyn Fn(Stage),
) -> Result<Answer, Failure> {
    began(Stage::Building);
    Ok(Answer::Group(group_of(&entry(&build(session, info, case)?, case)?, info, case)?))
}

pub(super) fn run(
    session: &Session,
    info: &DeviceInfo,
    case: &Case,
    began: &dyn Fn(Stage),
) -> Result<Answer, Failure> {
    began(Stage::Building);
    let program = build(session, info, case)?;
    let mut entry = entry(&program, case)?;
    signature::check(case, &entry.parameters()?)?;
    check_local_memory(info, case)?;

    began(Stage::Running);
    let place = |(index, name, buffer)| Placed::new(session, info, index, name, buffer);
    let placed: Vec<_> = case.buffers().map(place).collect::<Result<_, _>>()?;
    let _parts = bind(session, &mut entry, case, &placed)?;
    start(session, &entry, info, case)?;

    let fault = |error: Error| Failure::Fault(error.to_string());
    session.finish().map_err(fault)?;
    let (mut buffers, mut stray_writes) = (vec![None; case.arguments.len()], Vec::new());
    for mut one in placed {
        session.read(&one.whole, &mut one.image).map_err(fault)?;
        stray_writes.extend(one.stray_write());
        if one.buffer.is_compared() {
            one.image.truncate(one.start + one.buffer.bytes.len());
            one.image.drain(..one.start);
            buffers[one.index] = Some(one.image.into());
        }
    }
    Ok(Answer::Outputs { buffers, stray_writes })
}

fn build(session: &Session, info: &DeviceInfo, case: &Case) -> Result<Built, Failure> {
    let no_f64 = || Failure::Skipped("the device has no double precision".into());
    let has_doubles = case.arguments.iter().any(|argument| match &argument.binding {
        Binding::Value { element, .. } | Binding::Buffer(Buffer { element, .. }) => {
            element.slots().iter().any(|slot| slot.scalar == Scalar::Double)
        }
        _ => false,
    });
    if has_doubles && !info.has_f64 {
        return Err(no_f64());
    }
    session.build(&case.source, &case.options).map_err(|error| match error {
        Error::Build { log, .. } => {
            let errors = || log.lines().filter(|line| line.contains("error"));
            match !info.has_f64 && errors().any(|line| line.contains("cl_khr_fp64")) {
                true => no_f64(),
                false => Failure::Build(log),
            }
        }
        error => error.into(),
    })
}

fn entry(program: &Built, case: &Case) -> Result<Entry, Failure> {
    program.entry(&case.kernel).map_err(|error| match program.names() {
        Ok(names) if !names.contains(&case.kernel) => {
            let names = if names.is_empty() { "none".into() } else { names.join(", ") };
            let message = format!("the program has no kernel {:?}; it has {names}", case.kernel);
            Failure::Mismatch(None, message)
        }
        _ => error.into(),
    })
}

/// Sets the arguments, and gives the sub-buffers that must outlive the launch.
fn bind(
    session: &Session,
    entry: &mut Entry,
    case: &Case,
    placed: &[Placed<'_>],
) -> Result<Vec<Memory>, Failure> {
    // One sub-buffer for each pointer, as OpenCL does not define what overlapping ones see.
    let (mut pointers, mut parts) = (Vec::new(), Vec::new());
    for (index, argument) in case.arguments.iter().enumerate() {
        let mut pointer = |name: &str, offset: usize| {
            let one = placed.iter().find(|one| one.name == name).expect("the case is valid");
            let known = pointers.iter().position(|pointer| *pointer == (one.index, offset));
            if known.is_none() {
                parts.push(one.part(session, offset)?);
                pointers.push((one.index, offset));
            }
            Ok::<_, Failure>((one, known.unwrap_or(parts.len() - 1)))
        };
        let pointed = match &argument.binding {
            Binding::Buffer(buffer) => Some(pointer(&argument.name, buffer.offset)?),
            Binding::Same { buffer, offset } => Some(pointer(buffer, *offset)?),
            _ => None,
        };
        let value = match &argument.binding {
            Binding::Value { bytes, .. } => Value::Bytes(bytes),
            Binding::Local { bytes } => Value::Local(*bytes),
            _ => {
                Value::Memory(pointed.map(|(one, part)| parts[part].as_ref().unwrap_or(&one.whole)))
            }
        };
        // SAFETY: the signature was checked.
        unsafe { entry.set(index, value) }.map_err(|error| match (error, value) {
            (Error::Driver { code: INVALID_ARG_SIZE, .. }, Value::Bytes(bytes)) => {
                let (name, size) = (&argument.name, bytes.len());
                let message = format!("{name} has {size} bytes, and its parameter another size");
                Failure::Mismatch(Some(index), message)
            }
            (error, _) => Failure::Launch(format!("{}: {error}", argument.name)),
        })?;
    }
    Ok(parts.into_iter().flatten().collect())
}

fn is_simulated(info: &DeviceInfo) -> bool {
    info.platform == "Oclgrind"
}

/// Some drivers crash rather than refuse too much.
fn check_local_memory(info: &DeviceInfo, case: &Case) -> Result<(), Failure> {
    let needed = case.arguments.iter().fold(0u64, |sum, argument| match argument.binding {
        Binding::Local { bytes } => sum.saturating_add(bytes as u64),
        _ => sum,
    });
    if needed > info.local_memory {
        let (needed, most) = (Bytes(needed), Bytes(info.local_memory));
        return Err(Failure::Launch(format!(
            "the arguments need {needed} of local memory, and the device has {most}"
        )));
    }
    Ok(())
}

fn group_of(entry: &Entry, info: &DeviceInfo, case: &Case) -> Result<Group, Failure> {
    let required = entry.required_group()?.map(|sizes| sizes[..case.global.len()].to_vec());
    match (case.local.clone(), required) {
        (Some(local), Some(required)) if local != required => {
            let message = format!("the kernel requires groups of {required:?}, not {local:?}");
            Err(Failure::Mismatch(None, message))
        }
        (Some(sizes), _) | (_, Some(sizes)) => Ok(Group { sizes, is_open: false }),
        (None, None) => Ok(Group::choose(case, entry.max_group()?, info.max_work_items)),
    }
}

fn start(session: &Session, entry: &Entry, info: &DeviceInfo, case: &Case) -> Result<(), Failure> {
    let Group { sizes, is_open } = group_of(entry, info, case)?;
    let group = (!is_open || is_simulated(info)).then_some(&sizes[..]);
    // SAFETY: the arguments are set and alive, and this process is there to see what happens.
    let started = unsafe { session.start(entry, case.offset.as_deref(), &case.global, group) };
    started.map_err(|error| match (&error, entry.max_group()) {
        (Error::Driver { code: INVALID_WORK_GROUP_SIZE, .. }, Ok(most)) => {
            Failure::Launch(format!("{error}; a group may have {most} work-items here"))
        }
        _ => error.into(),
    })
}

/// A buffer on the device.
struct Placed<'a> {
    index: usize,
    name: &'a str,
    buffer: &'a Buffer,
    whole: Memory,
    /// The host's copy of `whole`.
    image: Vec<u8>,
    /// Where the buffer starts in it.
    start: usize,
    alignment: usize,
}

/// Differs from byte to byte and between buffers, so that copying a guard over another shows.
fn guard_byte(argument: usize, at: usize) -> u8 {
    0x80 | ((at.wrapping_mul(37) ^ (at >> 7)).wrapping_add(argument * 13) % 0x7e) as u8
}

impl<'a> Placed<'a> {
    fn new(
        session: &Session,
        info: &DeviceInfo,
        index: usize,
        name: &'a str,
        buffer: &'a Buffer,
    ) -> Result<Placed<'a>, Failure> {
        let is_simulated = is_simulated(info);
        let (guard, alignment) =
            if is_simulated { (0, 1) } else { (GUARD_BYTES, session.alignment()?) };
        let skipped = buffer.offset * buffer.element.size();
        let start = (guard + skipped).next_multiple_of(alignment) - skipped;
        let end = start + buffer.bytes.len();
        if (end + guard) as u64 > info.max_buffer {
            let (size, most) = (Bytes((end + guard) as u64), Bytes(info.max_buffer));
            return Err(Failure::Launch(format!("{name} needs {size}, and the limit is {most}")));
        }
        let mut image = Vec::with_capacity(end + guard);
        image.extend((0..start).map(|at| guard_byte(index, at)));
        image.extend_from_slice(&buffer.bytes);
        image.extend((end..end + guard).map(|at| guard_byte(index, at)));
        let whole = session.memory(image.len())?;
        if !(is_simulated && buffer.is_undefined) {
            session.write(&image, &whole)?;
        }
        Ok(Placed { index, name, buffer, whole, image, start, alignment })
    }

    /// The sub-buffer from element `offset` on, unless that is the whole.
    fn part(&self, session: &Session, offset: usize) -> Result<Option<Memory>, Failure> {
        let Placed { name, alignment, .. } = *self;
        let first = self.start + offset * self.buffer.element.size();
        if !first.is_multiple_of(alignment) {
            return Err(Failure::Skipped(format!(
                "pointers into {name} must be a multiple of {alignment} bytes apart on this device; \
                 pass the offset as a value instead"
            )));
        }
        let end = self.start + self.buffer.bytes.len();
        Ok((first > 0).then(|| session.part(&self.whole, first..end)).transpose()?)
    }

    fn stray_write(&self) -> Option<String> {
        let (name, count) = (self.name, self.buffer.count());
        let mut guards =
            (self.start + self.buffer.bytes.len()..self.image.len()).chain((0..self.start).rev());
        let at = guards.find(|&at| self.image[at] != guard_byte(self.index, at))?;
        let element = (at as i64 - self.start as i64).div_euclid(self.buffer.element.size() as i64);
        Some(format!("{name}[{element}] was written, but {name} has {count} elements"))
    }
}
