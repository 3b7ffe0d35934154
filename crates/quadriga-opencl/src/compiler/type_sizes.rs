//! The sizes of structs and typedefs in kernels' signatures.
//!
//! OpenCL reports such a type by name only, and not every driver checks an argument's size. It
//! does report a kernel's required work-group size, which may be any constant. So the program is
//! compiled once more with a trivial kernel for each byte of each `sizeof`. Nothing is run.

use std::collections::BTreeSet;

use crate::driver::{Owned, ProgramId};
use crate::launch::Signature;
use crate::program::{Source, lexer};
use crate::{Error, Result};

const BYTES_OF_A_SIZE: usize = 3;
/// Added to each byte, so that no size can be taken for the absence of a requirement.
const BIAS: usize = 2;

pub(super) fn measure(
    kernels: &mut [Signature],
    source: &Source,
    compile: impl Fn(&str) -> Result<Owned<ProgramId>>,
) -> Result<()> {
    let parameters = kernels.iter().flat_map(|kernel| &kernel.parameters);
    let unmeasured = parameters.filter(|parameter| parameter.is_unmeasured());
    let types: BTreeSet<_> = unmeasured.map(|parameter| parameter.type_name.clone()).collect();
    // One name that `sizeof` rejects would spoil the measurement of all.
    let (types, unnamed): (Vec<_>, Vec<_>) =
        types.into_iter().partition(|name| name.split(' ').all(lexer::is_identifier));
    if !unnamed.is_empty() {
        crate::warn(format_args!("{}: the sizes of {unnamed:?} will not be checked", source.name));
    }
    if types.is_empty() {
        return Ok(());
    }
    let mut text = source.text.clone();
    for (index, name) in types.iter().enumerate() {
        for byte in 0..BYTES_OF_A_SIZE {
            let digit = format!("((int)(sizeof({name}) >> {}) & 255) + {BIAS}", 8 * byte);
            text += &format!(
                "__kernel __attribute__((reqd_work_group_size({digit}, 1, 1)))\n\
                 void {}(__global int* quadriga_out) {{ *quadriga_out = 0; }}\n",
                probe_name(index, byte)
            );
        }
    }
    let probes = match compile(&text) {
        Err(Error::Build { log, .. }) => {
            crate::warn(format_args!(
                "{}: the sizes of {types:?} will not be checked: {log}",
                source.name
            ));
            return Ok(());
        }
        compiled => compiled?,
    };
    for (index, name) in types.iter().enumerate() {
        let Some(size) = read_size(&probes, index)? else {
            crate::warn(format_args!(
                "{}: the driver does not tell the size of {name}",
                source.name
            ));
            continue;
        };
        let parameters = kernels.iter_mut().flat_map(|kernel| &mut kernel.parameters);
        parameters.filter(|one| one.type_name == *name).for_each(|one| one.set_size(size));
    }
    Ok(())
}

fn probe_name(index: usize, byte: usize) -> String {
    format!("quadriga_size_{index}_{byte}")
}

fn read_size(probes: &Owned<ProgramId>, index: usize) -> Result<Option<usize>> {
    let (driver, mut size) = (&probes.driver, 0);
    for byte in 0..BYTES_OF_A_SIZE {
        let kernel = Owned::new(driver, driver.create_kernel(probes.id, &probe_name(index, byte))?);
        let Some([digit, ..]) = driver.limits(kernel.id)?.required_group else { return Ok(None) };
        size |= digit.saturating_sub(BIAS) << (8 * byte);
    }
    Ok(Some(size))
}
