use std::io::{Seek, Write};

use crate::samples::*;

#[test]
fn no_mutated_file_panics() {
    let originals = [
        market("coordinate real symmetric\n% note\n3 3 3\n1 1 1.5\n3 1 -2D3\n2 3 4\n"),
        market("coordinate complex hermitian\n2 2 2\n1 1 1 0\n2 1 2 3\n"),
        market("coordinate pattern general\n3 2 2\n3 1\n1 2\n"),
        market("array integer skew-symmetric\n3 3\n2\n3\n5\n"),
        market("array real general\n1 2\n2\n3\n"),
        npy("'>f4'", false, "(2, 3)", &[1; 24]),
        npy("'<c32'", true, "(1,)", &[0; 32]),
        "sep=;\nx;y\na;1,5\nb;\"(2+3j)\"\n".into(),
        ",0,1\n0,1.5,2\n1,3,4i\n".into(),
        gzip(&market("array real general\n1 1\n2\n")),
    ];
    let insertions: Vec<_> =
        "0|1|9|-|.| |\n|\r|%|(|,|;|\"|L|e308|nan|4294967296|9223372036854775807"
            .split('|')
            .collect();
    let mut random = fastrand::Rng::with_seed(2);
    let (mut accepted, mut refused) = (0, 0);
    let mut on_disk = tempfile::NamedTempFile::new().unwrap();
    for round in 0..16_000 {
        let mut file = originals[round % originals.len()].clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..file.len());
            let replaced = at..file.len().min(at + random.usize(..3));
            let insertion = match random.u8(..4) {
                0 => vec![random.u8(..)],
                1 => vec![],
                _ => random.choice(&insertions).unwrap().as_bytes().into(),
            };
            file.splice(replaced, insertion);
        }
        // Rewriting in place spares a busy disk thousands of new files.
        on_disk.rewind().unwrap();
        on_disk.write_all(&file).unwrap();
        on_disk.as_file().set_len(file.len() as u64).unwrap();
        match quadriga_io::read(on_disk.path()) {
            Ok(matrix) => {
                assert!(!matrix.frobenius().is_nan(), "{}", file.escape_ascii());
                accepted += 1;
            }
            Err(error) => {
                assert!(error.path().is_some(), "{error}");
                refused += 1;
            }
        }
    }
    assert!(accepted > 200 && refused > 200, "{accepted} accepted, {refused} refused");
}
