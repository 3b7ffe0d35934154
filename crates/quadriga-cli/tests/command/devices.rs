//! Finding workers, and choosing among them.

use std::fs;

use crate::sandbox::{DEVICE, Ran, Sandbox, number};

#[test]
fn the_listed_index_chooses_the_device() {
    let sandbox = Sandbox::new();
    let used = sandbox.solve(&format!("spd:0 --devices {}", DEVICE.selector))["workers"][0].take();
    let listing = sandbox.run("devices --json").expect(0, &[]).json();
    let devices = listing["devices"].as_array().unwrap();
    assert_eq!(devices[0]["kind"], "cpu");
    let listed = devices.iter().find(|device| device["name"] == used["name"]).unwrap();
    assert!(listed["kind"] == used["kind"] && listed["f64"] == true);
    assert!(number(&listed["memory"]) > 0.0);

    let selector = format!("opencl:{}", listed["index"]);
    let object = sandbox.solve(&format!("spd:50 --devices {selector}"));
    assert_eq!(object["workers"][0]["name"], used["name"]);
    let text = sandbox.run("devices").expect(0, &[]).stdout;
    assert!(text.contains(&selector) && text.contains(used["name"].as_str().unwrap()), "{text}");
}

#[test]
fn without_a_driver_the_cores_work_and_the_lack_is_explained() {
    let sandbox = Sandbox::new();
    let run = |line: &str| {
        let mut command = sandbox.command(line);
        command.env_remove("QUADRIGA_DEVICES").env_remove("OCL_ICD_FILENAMES");
        Ran::of(command.env("OCL_ICD_VENDORS", sandbox.path(".")))
    };
    let listing = run("devices --json").expect(0, &[]).json();
    assert_eq!(listing["devices"].as_array().unwrap().len(), 1);
    let problem = listing["problems"][0].as_str().unwrap();
    assert!(run("devices").stdout.contains(problem));
    let object = run("solve spd:100 --json").expect(0, &[]).json();
    assert!(object["workers"].as_array().unwrap().iter().all(|worker| worker["kind"] == "cpu"));
    run("solve spd:100 --devices gpu").expect(2, &["no GPU", problem]);
}

#[test]
fn the_number_of_workers_obeys_the_affinity() {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let allowed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    let pinned = ["taskset", "-c", allowed.trim().split([',', '-']).next().unwrap()];
    let sandbox = Sandbox::new();
    let run = |line| Ran::of(&mut sandbox.wrapped(&pinned, line)).expect(0, &[]).json();
    assert_eq!(run("solve spd:100 --json")["workers"].as_array().unwrap().len(), 1);
    assert_eq!(run("devices --json")["devices"][0]["cores"], 1);
}

#[test]
fn kernels_are_kept_in_the_cache_folder_and_a_bad_one_is_a_warning() {
    let sandbox = Sandbox::new();
    let line = format!("spd:20 --devices {} --cache-dir", DEVICE.selector);
    assert_eq!(sandbox.solve(&format!("{line} cache"))["warnings"].as_array().unwrap().len(), 0);
    assert!(fs::read_dir(sandbox.path("cache")).unwrap().count() > 0);

    let ran = sandbox.put_text("file", "").run(&format!("solve {line} file/cache --json"));
    let object = ran.expect(0, &["warning", "file/cache"]).json();
    assert!(object["warnings"][0].as_str().unwrap().contains("file/cache"));
}

#[test]
fn a_cap_that_nothing_fits_under_is_an_error() {
    let line = format!("solve random:500 --devices {} --device-memory 1KiB", DEVICE.selector);
    Sandbox::new().run(&line).expect(2, &["1.0 KiB", "QUADRIGA_DEVICE_MEMORY"]);
}
