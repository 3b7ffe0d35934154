use quadriga_opencl::{discover, test_device};

use crate::{assert_passes, child_input, spawn_test};

#[test]
fn a_device_is_found_by_part_of_its_name_in_any_case() {
    let device = test_device();
    let info = device.info();
    assert!(device.matches(&info.name[1..].to_uppercase()) && device.matches(&info.platform));
    assert!(!device.matches("no such device"));
    assert!(info.compute_units > 0 && info.max_buffer <= info.global_memory);
}

#[test]
fn a_loader_without_drivers_gives_no_devices_and_advice() {
    if child_input().is_some() {
        let found = discover();
        assert!(found.devices.is_empty());
        assert!(found.problems[0].contains("pocl-opencl-icd"), "{:?}", found.problems);
        return;
    }
    let empty = tempfile::tempdir().unwrap();
    let name = "discovery::a_loader_without_drivers_gives_no_devices_and_advice";
    let variables =
        [("OCL_ICD_VENDORS", empty.path().to_str().unwrap()), ("OCL_ICD_FILENAMES", "")];
    assert_passes(spawn_test(name, "", &variables));
}

#[test]
#[cfg(target_os = "linux")]
fn a_loader_that_cannot_be_opened_gives_no_devices_and_advice() {
    if child_input().is_some() {
        let found = discover();
        assert!(found.devices.is_empty());
        assert!(found.problems[0].contains("ocl-icd-libopencl1"), "{:?}", found.problems);
        return;
    }
    // An empty file first on the path hides the real loader, and shows that it is not linked in.
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("libOpenCL.so.1"), "").unwrap();
    let name = "discovery::a_loader_that_cannot_be_opened_gives_no_devices_and_advice";
    assert_passes(spawn_test(name, "", &[("LD_LIBRARY_PATH", folder.path().to_str().unwrap())]));
}
