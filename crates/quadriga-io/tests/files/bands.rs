//! What one of several ranks keeps of a file.

use quadriga_core::C64;
use quadriga_io::{Band, Error, HostMatrix, read_band};

use crate::samples::{assert_refused, doubles, market, npy, read_bytes};

const ORDER: usize = 530;

fn band(bytes: &[u8], rank: usize) -> Result<HostMatrix, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read_band(file.path(), Band { rank, ranks: 3 })
}

#[test]
fn a_band_has_its_own_rows_of_every_layout_and_no_others() {
    let numbers = |count: usize| String::from_iter((1..=count).map(|value| format!("{value}\n")));
    let lower = (1..=ORDER).map(|row| format!("{row} {} {row}\n", row * 7 / 10 + 1));
    let payload = doubles((0..3 * ORDER).map(|value| value as f64));
    for file in [
        market(&format!("array real general\n{ORDER} 3\n{}", numbers(3 * ORDER))),
        market(&format!(
            "array real skew-symmetric\n{ORDER} {ORDER}\n{}",
            numbers(ORDER * (ORDER - 1) / 2)
        )),
        market(&format!(
            "coordinate real symmetric\n{ORDER} {ORDER} {ORDER}\n{}",
            String::from_iter(lower)
        )),
        npy("'<f8'", false, &format!("({ORDER}, 3)"), &payload),
        npy("'<f8'", true, &format!("({ORDER}, 3)"), &payload),
    ] {
        let whole = read_bytes(&file).unwrap();
        for (rank, own) in [0..512, 512..ORDER, ORDER..ORDER].into_iter().enumerate() {
            let part = band(&file, rank).unwrap();
            let (top, rows) = part.place_in_file();
            assert_eq!(
                (rows, part.rows()),
                (ORDER, if part.is_sparse() { ORDER } else { own.len() })
            );
            for (row, col) in (0..whole.cols())
                .flat_map(|col| (top..top + part.rows()).map(move |row| (row, col)))
            {
                let is_kept = own.contains(&row) || own.contains(&col) || row == col;
                assert_eq!(
                    part.get(row - top, col),
                    if is_kept { whole.get(row, col) } else { C64::ZERO }
                );
            }
        }
    }
}

#[test]
fn faults_keep_their_lines_and_places() {
    let both = market("coordinate real symmetric\n600 600 3\n2 1 1\n600 590 1\n590 600 1\n");
    assert_refused(band(&both, 1), "row 600, column 590 on line 4");
    assert_refused(
        band(&npy("'<f8'", false, "(2, 2)", &doubles([0.0, 0.0, f64::NAN, 0.0])), 2),
        "a[1, 0]",
    );
}
