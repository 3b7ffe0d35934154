use std::sync::{Arc, OnceLock};

use cl3::device::*;
use cl3::error_codes::error_text;
use cl3::ext::CL_PLATFORM_NOT_FOUND_KHR;
use cl3::platform::{CL_PLATFORM_NAME, get_platform_data, get_platform_ids};

use super::system::{System, text};
use crate::{Device, DeviceInfo, DeviceKind};

const GET_A_DRIVER: &str = "a GPU's OpenCL driver comes with its vendor's graphics driver; for \
    OpenCL on the cores, install PoCL (Debian and Ubuntu: pocl-opencl-icd)";

/// The OpenCL devices of this machine.
#[derive(Clone, Debug, Default)]
pub struct Discovery {
    /// The usable devices, in the loader's order.
    pub devices: Vec<Device>,
    /// Why a loader, driver or device is missing or unusable, and how to get it.
    pub problems: Vec<String>,
}

/// Finds the OpenCL devices. A machine without OpenCL has none, and a problem that says why.
pub fn discover() -> Discovery {
    // Loaders read their drivers once, and some drivers crash if two threads start them at once.
    static FOUND: OnceLock<Discovery> = OnceLock::new();
    FOUND
        .get_or_init(|| {
            let mut found = Discovery::default();
            if let Err(problem) = search(&mut found) {
                found.problems.push(problem);
            }
            found
        })
        .clone()
}

/// Khronos's loader splits `OCL_ICD_FILENAMES` by writing NULs into the environment itself, after
/// which child processes find only the first driver. This puts the separators back.
pub fn keeping_driver_list<R>(start_loader: impl FnOnce() -> R) -> R {
    // SAFETY: the name is a C string.
    let list = unsafe { libc::getenv(c"OCL_ICD_FILENAMES".as_ptr()) };
    if list.is_null() {
        return start_loader();
    }
    // SAFETY: `getenv` gave a C string, and changing the environment beside other threads is the
    // changer's unsafety.
    let before = unsafe { std::ffi::CStr::from_ptr(list) }.to_bytes().to_vec();
    let result = start_loader();
    for (index, byte) in before.into_iter().enumerate() {
        // SAFETY: inside the same string. Only bytes that the loader wrote are written again.
        unsafe {
            let place = list.add(index).cast::<u8>();
            if place.read() == 0 {
                place.write(byte);
            }
        }
    }
    result
}

fn search(found: &mut Discovery) -> Result<(), String> {
    let api = cl3::load_library().as_ref().map_err(|error| {
        format!(
            "the OpenCL library could not be loaded ({error}); install a loader (Debian and \
             Ubuntu: ocl-icd-libopencl1) and a driver: {GET_A_DRIVER}"
        )
    })?;
    let platforms = match keeping_driver_list(get_platform_ids) {
        Ok(platforms) if !platforms.is_empty() => platforms,
        Ok(_) | Err(CL_PLATFORM_NOT_FOUND_KHR) => {
            return Err(format!("the OpenCL loader found no driver: {GET_A_DRIVER}"));
        }
        Err(code) => return Err(format!("the OpenCL loader {}", failed(code))),
    };
    for platform in platforms {
        let name = get_platform_data(platform, CL_PLATFORM_NAME);
        let name = name.map_or_else(|_| "without a name".into(), |name| text(&name));
        let mut report = |problem| found.problems.push(format!("the driver {name} {problem}"));
        let devices = match get_device_ids(platform, CL_DEVICE_TYPE_ALL) {
            Ok(devices) if devices.is_empty() => {
                report("has no device; check that the hardware is there and accessible".into());
                continue;
            }
            Ok(devices) => devices,
            Err(code) => {
                report(failed(code));
                continue;
            }
        };
        for device in devices {
            match describe(device, &name) {
                Ok(info) => found.devices.push(Device {
                    driver: Arc::new(System::new(api, platform, device)),
                    info: Arc::new(info),
                }),
                Err(problem) => report(problem),
            }
        }
    }
    Ok(())
}

fn failed(code: i32) -> String {
    format!("failed with {} ({code}); reinstall or update it", error_text(code))
}

/// The device's description, or the end of a sentence that says why it cannot be used.
fn describe(device: cl_device_id, platform: &str) -> Result<DeviceInfo, String> {
    let string = |what| get_device_data(device, what).map(|data| text(&data)).map_err(failed);
    let query = |what| get_device_info(device, what).map_err(failed);
    let (name, version) = (string(CL_DEVICE_NAME)?, string(CL_DEVICE_VERSION)?);
    if version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1") {
        return Err(format!("offers {version} on {name}; update it to OpenCL 1.2 or later"));
    }
    if query(CL_DEVICE_AVAILABLE)?.to_uint() == 0 {
        return Err(format!("says that {name} is not available; another process may hold it"));
    }
    if query(CL_DEVICE_COMPILER_AVAILABLE)?.to_uint() == 0 {
        return Err(format!("has no compiler for {name}; install the vendor's full driver"));
    }
    if (query(CL_DEVICE_ENDIAN_LITTLE)?.to_uint() != 0) != cfg!(target_endian = "little") {
        return Err(format!("offers {name}, whose byte order is not the host's"));
    }
    let extensions = string(CL_DEVICE_EXTENSIONS)?;
    let has = |wanted| extensions.split_whitespace().any(|extension| extension == wanted);
    let nvidia_capability = if has("cl_nv_device_attribute_query") {
        let major = query(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV)?.to_uint();
        Some((major, query(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV)?.to_uint()))
    } else {
        None
    };
    let work_items = query(CL_DEVICE_MAX_WORK_ITEM_SIZES)?.to_vec_size();
    let single = query(CL_DEVICE_SINGLE_FP_CONFIG)?.to_ulong();
    Ok(DeviceInfo {
        name,
        platform: platform.into(),
        vendor: string(CL_DEVICE_VENDOR)?,
        driver_version: string(CL_DRIVER_VERSION)?,
        version,
        kind: match query(CL_DEVICE_TYPE)?.to_ulong() & !CL_DEVICE_TYPE_DEFAULT {
            CL_DEVICE_TYPE_GPU => DeviceKind::Gpu,
            CL_DEVICE_TYPE_CPU => DeviceKind::Cpu,
            CL_DEVICE_TYPE_ACCELERATOR => DeviceKind::Accelerator,
            _ => DeviceKind::Other,
        },
        compute_units: query(CL_DEVICE_MAX_COMPUTE_UNITS)?.to_uint(),
        clock_mhz: query(CL_DEVICE_MAX_CLOCK_FREQUENCY)?.to_uint(),
        global_memory: query(CL_DEVICE_GLOBAL_MEM_SIZE)?.to_ulong(),
        max_buffer: query(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?.to_ulong(),
        local_memory: query(CL_DEVICE_LOCAL_MEM_SIZE)?.to_ulong(),
        constant_memory: query(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)?.to_ulong(),
        max_work_group: query(CL_DEVICE_MAX_WORK_GROUP_SIZE)?.to_size(),
        max_work_items: std::array::from_fn(|axis| work_items.get(axis).copied().unwrap_or(1)),
        has_f64: has("cl_khr_fp64"),
        has_f32_subnormals: single & CL_FP_DENORM != 0,
        has_f32_rounded_division: single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        max_parameter_bytes: query(CL_DEVICE_MAX_PARAMETER_SIZE)?.to_size(),
        nvidia_capability,
    })
}
