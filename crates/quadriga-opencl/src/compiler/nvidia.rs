//! What only NVIDIA's compiler is asked for.

/// Requests that are passed to NVIDIA's driver, and to no other.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NvidiaOptions {
    pub registers: usize,
    pub local_bytes: Option<usize>,
}

/// Enlarges the one array in local memory of a program's binary, which is PTX text.
///
/// From source, local memory stops at 48 KiB. The assembler grants all that a multiprocessor has
/// if the target is the exact chip, `sm_90a`. NVIDIA does not document that a binary may be
/// edited, so whoever asks for this must check the result and be able to do without.
pub(super) fn enlarge_local_memory(binary: &[u8], bytes: usize) -> Result<Vec<u8>, &'static str> {
    let text = str::from_utf8(binary).map_err(|_| "the driver's binary is not PTX text")?;
    let (mut targets, mut arrays, mut edited) = (0, 0, String::new());
    for line in text.split_inclusive('\n') {
        let mut words = line.split([' ', '\t', ',', '\n', '\r']).filter(|word| !word.is_empty());
        match (words.next(), line.split_once('[')) {
            (Some(".target"), _) if words.next() == Some("sm_90") => {
                targets += 1;
                edited += &line.replacen("sm_90", "sm_90a", 1);
            }
            (Some(".shared"), Some((declaration, _))) if words.any(|word| word == ".b8") => {
                arrays += 1;
                edited += &format!("{declaration}[{bytes}];\n");
            }
            _ => edited += line,
        }
    }
    if (targets, arrays) != (1, 1) {
        return Err("the driver's binary is not PTX for sm_90 with one array in local memory");
    }
    Ok(edited.into_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_target_and_the_one_array_are_edited() {
        let ptx = |target: &str, bytes: usize| {
            format!(
                ".version 9.0\n.target {target}, texmode_independent\n.entry gemm(\n\
                 \t.param .u64 .ptr .shared .align 8 p\n)\n{{\n\
                 \t.shared .align 128 .b8 gemm_$_ring[{bytes}];\n\
                 \tld.shared.f64 %fd1, [%r1];\n}}\n\0"
            )
        };
        let enlarge = |text: String| enlarge_local_memory(text.as_bytes(), 131072);
        assert_eq!(enlarge(ptx("sm_90", 2048)), Ok(ptx("sm_90a", 131072).into_bytes()));
        assert!(enlarge(ptx("sm_80", 2048)).is_err());
        assert!(enlarge(ptx("sm_90", 2048) + "\n.shared .align 4 .b8 other[4];\n").is_err());
        assert!(enlarge_local_memory(b"\x7fELF\xff", 1).is_err());
    }
}
