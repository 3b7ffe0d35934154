//! Tells of the cores and the GPUs that a launcher has kept from a rank, and gets drivers back.

use std::env;
use std::path::Path;
use std::sync::Once;

use quadriga_mpi::{DRIVER_LIST, Share, has_launcher, uncut_driver_list};
use quadriga_opencl::{DeviceKind, Discovery, warn};

/// What NVIDIA's and AMD's kernel drivers make for a GPU that can compute.
const GPU_FILES: [&str; 2] = ["/dev/nvidiactl", "/dev/kfd"];
const CURE: &str = "start the job as `HWLOC_COMPONENTS=-opencl mpirun ...`";

/// Gives this process the OpenCL drivers that its launcher has cut from the list.
///
/// # Safety
/// It sets an environment variable, so no other thread may be running.
pub unsafe fn restore_driver_list() {
    if let Some(list) = uncut_driver_list() {
        // SAFETY: the caller's promise.
        unsafe { env::set_var(DRIVER_LIST, list) };
    }
}

pub(super) fn warn_of_idle_cores(share: Share) {
    static WARNED: Once = Once::new();
    WARNED.call_once(|| share.binding_warning().into_iter().for_each(warn));
}

/// `takes_any_gpu` if finding none is no error.
pub(super) fn discover(takes_any_gpu: bool) -> Discovery {
    static WARNED: Once = Once::new();
    let (uncut, found) = (uncut_driver_list(), quadriga_opencl::discover());
    let lacks_gpu = || found.devices.iter().all(|device| device.info().kind != DeviceKind::Gpu);
    let warning = match uncut {
        Some(list) => Some(format!(
            "the launcher has cut {DRIVER_LIST}={} after its first driver; {CURE}",
            list.display()
        )),
        None if takes_any_gpu && has_launcher() && lacks_gpu() => {
            GPU_FILES.iter().find(|file| Path::new(file).exists()).map(|file| {
                format!(
                    "this rank finds no GPU, although {file} exists; if `quadriga devices` lists \
                     one without the launcher, {CURE}, or set QUADRIGA_DEVICES=cpu to do without"
                )
            })
        }
        None => None,
    };
    if let Some(warning) = warning {
        WARNED.call_once(|| warn(warning));
    }
    found
}
