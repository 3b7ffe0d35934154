//! `quadriga devices`: what this machine has.

use quadriga::opencl::{DeviceInfo, DeviceKind};
use quadriga::{Hardware, WorkerKind};
use quadriga_core::Bytes;
use serde_json::json;

use crate::answer::Answer;
use crate::figures::{counted, headings, table};
use crate::settings::Settings;
use crate::workers;

/// Lists everything whatever the settings, and then says what they choose.
pub fn run(settings: &Settings) -> Answer {
    let Hardware { cores, free_memory, devices, problems, .. } = quadriga::hardware();
    let name = counted(cores as u64, "core");
    let mut rows = vec![
        headings(&["device", "kind", "memory", "f64", "name"]),
        vec![
            "cpu".into(),
            "cpu".into(),
            Bytes(free_memory).to_string(),
            "yes".into(),
            name.clone(),
        ],
    ];
    let mut list = vec![json!({
        "selector": "cpu",
        "name": name,
        "kind": WorkerKind::Core.to_string(),
        "cores": cores,
        "memory": free_memory,
        "f64": true,
    })];
    for (index, device) in devices.iter().enumerate() {
        let DeviceInfo { name, platform, driver_version, global_memory, has_f64, .. } = device;
        let (selector, kind) = (format!("opencl:{index}"), WorkerKind::Device(device.kind));
        list.push(json!({
            "selector": selector,
            "index": index,
            "name": name,
            "kind": kind.to_string(),
            "platform": platform,
            "vendor": device.vendor,
            "driver_version": driver_version,
            "compute_units": device.compute_units,
            "memory": global_memory,
            "f64": has_f64,
        }));
        let (memory, f64) = (Bytes(*global_memory), if *has_f64 { "yes" } else { "no" });
        rows.push(vec![selector, kind.to_string(), memory.to_string(), f64.into(), name.clone()]);
        let driver = console::style(format!("{platform} {driver_version}")).dim().to_string();
        rows.push([vec![String::new(); 4], vec![driver]].concat());
    }

    let mut text = table("<<><<", &rows) + "\n";
    text.extend(problems.iter().map(|problem| format!("OpenCL: {problem}\n")));
    let mut complaint = None;
    if settings.makes_a_choice() {
        match settings.start_runtime() {
            Ok(runtime) => {
                text += &format!("Your settings use {}.\n", workers::names(&runtime.statistics()));
            }
            Err(error) => complaint = Some(error),
        }
    } else if devices.iter().any(|device| device.kind == DeviceKind::Gpu) {
        text +=
            "Work runs on the cores and every GPU. Choose with --devices, as in --devices gpu.\n";
    } else if devices.is_empty() {
        text += "Work runs on the cores.\n";
    } else {
        text += "There is no GPU, so work runs on the cores. Choose with --devices opencl:0.\n";
    }
    Answer { text, json: json!({ "devices": list, "problems": problems }), complaint }
}
