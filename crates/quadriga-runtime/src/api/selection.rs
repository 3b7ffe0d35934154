//! Turns a list such as `cpu:4,opencl:nvidia` into workers.

use quadriga_core::host;
use quadriga_mpi::Share;
use quadriga_opencl::{Device, DeviceKind, Discovery};

/// Beyond this a count is a slip of the keyboard.
const MOST_CORES: usize = 4096;
/// Sets of devices are kept in the bits of one word.
const MOST_DEVICES: usize = 64;
const CHOICES: &str = "the choices are cpu, cpu:N for N workers, gpu, and opencl:TEXT for a \
                       device's index or part of its name, separated by commas";

pub(super) struct Selection {
    pub cores: usize,
    /// Each with its cap in bytes.
    pub devices: Vec<(Device, u64)>,
}

enum Choice<'a> {
    Cores(usize),
    Gpus { required: bool },
    OpenCl(&'a str),
}

/// `discover` is not called if only the cores are listed. An error says what is wrong with `list`.
pub(super) fn select(
    list: Option<&str>,
    cap: Option<u64>,
    share: Share,
    discover: impl FnOnce() -> Discovery,
) -> Result<Selection, String> {
    let choices = match list {
        Some(list) => {
            list.split(',').map(|item| parse(item, share.cores)).collect::<Result<_, _>>()?
        }
        None => vec![Choice::Cores(share.cores), Choice::Gpus { required: false }],
    };
    let counts: Vec<usize> = (choices.iter())
        .filter_map(|choice| if let Choice::Cores(count) = choice { Some(*count) } else { None })
        .collect();
    if counts.len() > 1 {
        return Err("cpu is listed twice; write cpu:N for N workers".into());
    }
    let mut devices = Vec::new();
    if counts.len() < choices.len() {
        let found = discover();
        let mut is_chosen = vec![false; found.devices.len()];
        for choice in &choices {
            matching(choice, &found)?.into_iter().for_each(|index| is_chosen[index] = true);
        }
        let count = is_chosen.iter().filter(|&&is_chosen| is_chosen).count();
        let chosen = found.devices.into_iter().zip(is_chosen).filter(|(_, is_chosen)| *is_chosen);
        devices.extend(chosen.enumerate().filter_map(|(index, (device, _))| {
            let memory = usable_memory(&device) / share.users_of_device(index, count)? as u64;
            Some((device, memory.min(cap.unwrap_or(u64::MAX))))
        }));
    }
    if devices.len() > MOST_DEVICES {
        return Err(format!("{} devices are chosen; the most is {MOST_DEVICES}", devices.len()));
    }
    Ok(Selection { cores: counts.into_iter().sum(), devices })
}

fn parse(item: &str, cores: usize) -> Result<Choice<'_>, String> {
    let (kind, detail) = match item.split_once(':') {
        Some((kind, detail)) => (kind, Some(detail.trim())),
        None => (item, None),
    };
    match (kind.trim().to_ascii_lowercase().as_str(), detail) {
        ("cpu", None) => Ok(Choice::Cores(cores)),
        ("cpu", Some(count)) => match count.parse() {
            Ok(count @ 1..=MOST_CORES) => Ok(Choice::Cores(count)),
            _ => {
                Err(format!("{item:?} needs a count of workers from 1 to {MOST_CORES}; {CHOICES}"))
            }
        },
        ("gpu", None) => Ok(Choice::Gpus { required: true }),
        ("opencl", Some(text)) if !text.is_empty() => Ok(Choice::OpenCl(text)),
        _ => Err(format!("{item:?} is not a device; {CHOICES}")),
    }
}

fn matching(choice: &Choice, found: &Discovery) -> Result<Vec<usize>, String> {
    let those = |is_wanted: &dyn Fn(usize, &Device) -> bool| -> Vec<usize> {
        (0..found.devices.len()).filter(|&index| is_wanted(index, &found.devices[index])).collect()
    };
    let gpus = || those(&|_, device| device.info().kind == DeviceKind::Gpu);
    let (indices, complaint) = match *choice {
        Choice::Cores(_) => return Ok(vec![]),
        Choice::Gpus { required: false } => return Ok(gpus()),
        Choice::Gpus { required: true } => (gpus(), "there is no GPU".to_owned()),
        Choice::OpenCl(text) => {
            // A number that is too large for an index may be part of a name, as in RTX 4090.
            let indices = match text.parse::<usize>() {
                Ok(wanted) if wanted < MOST_DEVICES => those(&|index, _| index == wanted),
                _ => those(&|_, device| device.matches(text)),
            };
            (indices, format!("no OpenCL device matches {text:?}"))
        }
    };
    if !indices.is_empty() {
        return Ok(indices);
    }
    let listed = found.devices.iter().enumerate().map(|(index, device)| {
        format!(", opencl:{index} ({}, {})", device.info().name, device.info().platform)
    });
    let problems = found.problems.iter().map(|problem| format!("; {problem}"));
    Err(format!("{complaint}; the choices are cpu{}", listed.chain(problems).collect::<String>()))
}

/// Leaves room for the driver and for kernels' temporaries. A CPU's driver shares the host's
/// memory with the host's own copies, and knows nothing of control groups.
fn usable_memory(device: &Device) -> u64 {
    let most = device.info().global_memory / 16 * 15;
    match device.info().kind {
        DeviceKind::Gpu | DeviceKind::Accelerator => most,
        _ => most.min(host::available_memory() / 2),
    }
}
