//! Recovers the list of OpenCL drivers that a launcher has cut short.
//!
//! `mpirun` surveys the machine with hwloc, which starts the OpenCL loader. Khronos's loader, which
//! CUDA ships, splits its list by writing NULs into the environment, so the ranks inherit only the
//! first driver. The rest still follow it in the launcher's environment, as entries without a name.

use std::ffi::OsString;

/// The variable that lists the drivers.
pub const DRIVER_LIST: &str = "OCL_ICD_FILENAMES";

/// The whole list, if this process was given only its start by a launcher that is its parent.
#[cfg(target_os = "linux")]
pub fn uncut_driver_list() -> Option<OsString> {
    use std::os::unix::{ffi::OsStringExt, process::parent_id};

    let own = std::env::var_os(DRIVER_LIST).filter(|_| crate::has_launcher())?;
    let parents = std::fs::read(format!("/proc/{}/environ", parent_id())).ok()?;
    rejoin(&own.into_vec(), &parents).map(OsString::from_vec)
}

/// Only Linux shows the launcher's environment.
#[cfg(not(target_os = "linux"))]
pub fn uncut_driver_list() -> Option<OsString> {
    None
}

#[cfg(target_os = "linux")]
fn rejoin(own: &[u8], environment: &[u8]) -> Option<Vec<u8>> {
    let entry = [DRIVER_LIST.as_bytes(), b"=", own].concat();
    let following =
        environment.split(|&byte| byte == 0).skip_while(|&other| other != entry).skip(1);
    let lost = following.take_while(|piece| !piece.contains(&b'=')).filter(|it| !it.is_empty());
    let drivers = Vec::from_iter([own].into_iter().chain(lost));
    (drivers.len() > 1).then(|| drivers.join(&b':'))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn only_a_list_that_was_cut_is_rejoined() {
        let cut = b"A=1\0OCL_ICD_FILENAMES=a.so\0/lib/b.so\0c.so\0B=2\0";
        assert_eq!(rejoin(b"a.so", cut).unwrap(), b"a.so:/lib/b.so:c.so");
        assert_eq!(rejoin(b"a.so", b"OCL_ICD_FILENAMES=a.so\0b.so\0").unwrap(), b"a.so:b.so");
        assert_eq!(rejoin(b"chosen.so", cut), None);
        assert_eq!(rejoin(b"a.so", b"OCL_ICD_FILENAMES=a.so\0"), None);
        assert_eq!(rejoin(b"a.so", b"OCL_ICD_FILENAMES=a.so:b.so\0B=2\0"), None);
    }
}
