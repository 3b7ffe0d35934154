//! Saves the launches of a task that differs as cases for `quadriga check`.
//!
//! Recording a launch means copying its buffers, so it is only done now, in a second run on the same
//! inputs. Packed operands make the smallest cases, and are tried first.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use quadriga_check::{Argument, Binding, Buffer, Case, Type};
use quadriga_opencl::Stream;
use quadriga_opencl::recording::{Given, Recorded, RecordedArgument, Recording};

use super::Subject;
use super::copies::{Arrangement, Replay, packed};
use super::judge::{Judgement, built_in, is_result};
use crate::data::Layout;

const MOST_LAUNCHES: usize = 256;
const MOST_BYTES: usize = 2 << 30;

/// Gives the case files, and anything that their reader should know.
pub(super) fn save(
    subject: &Subject<'_>,
    stream: &mut Stream,
    judgement: &Judgement<'_>,
    folder: &Path,
) -> Result<(Vec<PathBuf>, Vec<String>), String> {
    let mut remarks = Vec::new();
    let mut replay = |layouts| {
        judgement.inputs.replay(subject, stream, layouts, Recording::new(MOST_LAUNCHES, MOST_BYTES))
    };
    let differs = |replay: &Replay| matches!(judgement.of(&replay.results), Ok(Some(_)));
    let mut best = replay(judgement.operands.0.iter().map(packed).enumerate().collect())?;
    if !differs(&best) {
        let arrangement = as_they_lay(subject);
        let firsts = arrangement.iter().enumerate().filter(|(index, place)| *index == place.0);
        if firsts.map(|(_, place)| place.1.bytes()).sum::<usize>() > MOST_BYTES {
            remarks.push(
                "it did not recur on packed operands, and their handles are too large to save"
                    .into(),
            );
        } else if let Some(again) = Some(replay(arrangement)?).filter(differs) {
            best = again;
        } else {
            remarks.push("it did not recur, so suspect a race or a stray read".to_owned());
        }
    }
    let Recording { launches, omitted, .. } = std::mem::take(&mut best.recording);
    if omitted > 0 {
        remarks.push(format!("its last {omitted} launches are too many or too large to save"));
    } else if launches.is_empty() {
        remarks.push("it launches no kernel".into());
    }
    if launches.is_empty() {
        return Ok((Vec::new(), remarks));
    }
    let folder = new_folder(folder, &subject.task.spec.name)?;
    // The CPU's result says nothing of one launch among several.
    let is_alone = launches.len() + omitted == 1;
    let save = |(index, launch): (usize, Recorded)| {
        let own = format!("{:03}-{}", index + 1, file_name(&launch.kernel));
        let folder = if is_alone { folder.clone() } else { folder.join(own) };
        let case = case_of(launch, |serial, buffer| {
            let operands = judgement.operands;
            let mut inside = (0..operands.0.len()).filter(|&index| best.serials[index] == serial);
            if let Some(index) = inside.clone().find(|&index| is_result(&operands.0[index])) {
                let first = best.arrangement[index].0;
                buffer.expect = is_alone
                    .then(|| judgement.expected.laid_out(operands, &best.arrangement, first));
                buffer.tolerance = judgement.tolerances[index];
            } else if is_alone {
                buffer.output &= inside.next().is_none();
            }
        });
        case.and_then(|case| case.save(&folder)).map(|()| folder.join("case.toml"))
    };
    let files = launches.into_iter().enumerate().map(save).collect::<Result<_, _>>();
    Ok((files.map_err(|error| error.to_string())?, remarks))
}

/// The operands' places in the task's own run.
fn as_they_lay(Subject { slabs, work, .. }: &Subject<'_>) -> Arrangement {
    let place = |(index, (buffer, layout)): (usize, &(&quadriga_opencl::Buffer, Layout))| {
        let first = slabs.iter().position(|(other, _)| other.serial() == buffer.serial());
        // Empty operands share a buffer that is none of theirs.
        (first.filter(|_| !work.operands.0[index].rect.is_empty()).unwrap_or(index), *layout)
    };
    slabs.iter().enumerate().map(place).collect()
}

/// `complete` adds what is known of the buffer with a given serial.
fn case_of(
    Recorded { source, options, kernel, global, group, arguments: recorded }: Recorded,
    complete: impl Fn(u64, &mut Buffer),
) -> quadriga_check::Result<Case> {
    let mut arguments: Vec<Argument> = Vec::new();
    for RecordedArgument { name, element, given } in recorded {
        let element = || built_in(element).map_or_else(|| Type::bytes(element.1), Ok);
        let binding = match given {
            Given::Value(bytes) => Binding::Value { element: element()?, bytes },
            Given::Local(bytes) => Binding::Local { bytes },
            Given::Same(first) => {
                Binding::Same { buffer: arguments[first].name.clone(), offset: 0 }
            }
            Given::Buffer { serial, mut contents, is_written } => {
                let element = element()?;
                // A case has no empty buffer, and a temporary may end in part of an element.
                contents.resize(contents.len().max(1).next_multiple_of(element.size()), 0);
                let mut buffer = Buffer { output: is_written, ..Buffer::new(element, contents) };
                complete(serial, &mut buffer);
                Binding::Buffer(buffer)
            }
        };
        arguments.push(Argument { name, binding });
    }
    Ok(Case { source, options, kernel, global, local: group, arguments, ..Case::default() })
}

/// A folder named for the task, which holds nothing of an earlier run.
fn new_folder(parent: &Path, task: &str) -> Result<PathBuf, String> {
    let name = file_name(task);
    let mut folder = parent.join(&name);
    for number in 2.. {
        match fs::create_dir_all(parent).and_then(|()| fs::create_dir(&folder)) {
            Ok(()) => break,
            Err(error) if error.kind() == ErrorKind::AlreadyExists && parent.is_dir() => {
                folder = parent.join(format!("{name}-{number}"));
            }
            Err(error) => return Err(format!("cannot make {}: {error}", folder.display())),
        }
    }
    Ok(folder)
}

fn file_name(text: &str) -> String {
    let plain = text.chars().take(48).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    Some(String::from_iter(plain)).filter(|name| !name.is_empty()).unwrap_or("task".into())
}
