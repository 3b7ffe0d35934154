//! gzip and pipes.

use crate::samples::*;

const COLUMN: &str = "array real general\n2 1\n10\n20\n";

#[test]
fn gzip_members_are_joined() {
    let text = market(COLUMN);
    let (first, second) = text.split_at(text.len() - 2);
    assert_eq!(reals(&read_bytes([gzip(first), gzip(second)].concat()).unwrap()), [10.0, 20.0]);
}

#[test]
fn damaged_gzip_is_an_error_even_after_the_last_entry() {
    let long = market(&format!("array real general\n5000 1\n{}", "1\n".repeat(5000)));
    for file in [market(COLUMN), long, npy("'<f8'", false, "(1000,)", &[0; 8000])] {
        let mut packed = gzip(&file);
        for length in 2..packed.len() {
            assert_refused(read_bytes(&packed[..length]), "truncated");
        }
        let checksum = packed.len() - 8;
        packed[checksum] ^= 1;
        assert_refused(read_bytes(packed), "gzip data is damaged");
    }
}

#[cfg(unix)]
mod pipes {
    use std::io::{self, Read};

    use quadriga_io::{Error, ErrorKind, HostMatrix};

    use super::*;

    fn read_piped(mut source: impl Read + Send) -> Result<HostMatrix, Error> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("pipe");
        fifo(&path);
        std::thread::scope(|scope| {
            // The copy fails when the reader refuses the input and closes the pipe.
            scope.spawn(|| io::copy(&mut source, &mut std::fs::File::create(&path)?));
            quadriga_io::read(&path)
        })
    }

    #[test]
    fn every_format_can_come_through_a_pipe() {
        let array = npy("'<f8'", false, "(2,)", &doubles([10.0, 20.0]));
        for file in [market(COLUMN), gzip(&market(COLUMN)), array, "10\n20".into()] {
            assert_eq!(reals(&read_piped(&file[..]).unwrap()), [10.0, 20.0]);
        }
        assert_eq!(read_piped(&from_scipy("csr")[..]).unwrap().nonzeros(), 7);
    }

    #[test]
    fn a_claim_beyond_memory_is_refused() {
        for file in [
            market("array real general\n9000000 9000000\n"),
            market("coordinate real general\n9 9 99999999999999999999999\n"),
            npy("'<f8'", false, "(9000000, 9000000)", &[]),
        ] {
            let error = assert_refused(read_piped(&file[..]), "is available");
            assert_eq!(error.kind(), ErrorKind::TooLarge);
        }
    }

    #[test]
    fn an_endless_line_is_refused() {
        let start = market("array real general\n1 1\n");
        assert_refused(read_piped(start.chain(io::repeat(b'1'))), "line 3: the line is longer");
        assert_refused(read_piped(b"1,2\n".chain(io::repeat(b'1'))), "line 2: the row is longer");
    }
}
