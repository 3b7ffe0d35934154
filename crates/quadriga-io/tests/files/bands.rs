//! What one of several ranks keeps of a file.

use quadriga_core::C64;
use quadriga_io::{Band, Error, HostMatrix, read, read_band};
use tempfile::NamedTempFile;

use crate::npz::{archive, list, longs, word};
use crate::samples::{assert_refused, doubles, gzip, market, npy};

const ORDER: usize = 530;

/// Its name says nothing of its format.
fn saved(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn band(bytes: &[u8], rank: usize) -> Result<HostMatrix, Error> {
    read_band(saved(bytes).path(), Band { rank, ranks: 3 })
}

/// One in each of SciPy's layouts, with entries on both sides of the bands' edge.
fn archives() -> [Vec<u8>; 7] {
    let order = ORDER as i64;
    let up_to = |count: i64| Vec::from_iter(0..count);
    let (items, far) = (up_to(order), Vec::from_iter((0..order).map(|at| at * 37 % order)));
    let pairs = Vec::from_iter(items.iter().zip(&far).flat_map(|(&row, &col)| [row, col]));
    let blocks = Vec::from_iter((0..order / 10).map(|at| at * 7 % (order / 5)));
    let in_columns = |shape: &str, values: &[i64]| {
        let bytes = Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
        npy("'<i8'", true, shape, &bytes)
    };
    let compressed = || vec![("indptr", list(&up_to(order + 1))), ("indices", list(&far))];
    [
        ("csr", compressed()),
        ("csc", compressed()),
        ("coo", vec![("row", list(&far)), ("col", list(&items))]),
        ("coo", vec![("coords", longs("(2, 530)", &pairs))]),
        ("coo", vec![("coords", in_columns("(2, 530)", &pairs))]),
        (
            "bsr",
            vec![
                ("indptr", list(&up_to(order / 10 + 1))),
                ("indices", list(&blocks)),
                ("data", in_columns("(53, 10, 5)", &up_to(5 * order))),
            ],
        ),
        ("dia", vec![("offsets", list(&[9, -20])), ("data", longs("(2, 530)", &pairs))]),
    ]
    .map(|(format, members)| {
        let shape = ("shape", list(&[order; 2]));
        archive([vec![("format", word(format)), shape, ("data", list(&items))], members].concat())
    })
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
        gzip(&npy("'<f8'", true, &format!("({ORDER}, 3)"), &payload)),
        gzip(format!("x,y\n{}1+2j,0\n", "3,4.5\n".repeat(ORDER - 1)).as_bytes()),
        numbers(ORDER).into_bytes(),
    ]
    .into_iter()
    .chain(archives())
    {
        let whole = read(saved(&file).path()).unwrap();
        for (rank, own) in [0..512, 512..ORDER, ORDER..ORDER].into_iter().enumerate() {
            let part = band(&file, rank).unwrap();
            let (top, rows) = part.place_in_file();
            assert_eq!(part.is_complex(), whole.is_complex());
            assert_eq!(
                (rows, part.rows()),
                (ORDER, if part.is_sparse() { ORDER } else { own.len() })
            );
            for (row, col) in (0..whole.cols())
                .flat_map(|col| (top..top + part.rows()).map(move |row| (row, col)))
            {
                let is_kept = own.contains(&row) || own.contains(&col);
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
        band(&npy("'<f8'", false, "(2, 2)", &doubles([0.0, 0.0, f64::NAN, 0.0])), 0),
        "a[1, 0]",
    );
    let tall = |values: &[f64]| npy("'<f8'", true, "(600, 2)", &doubles(values.iter().copied()));
    let mut values = vec![0.0; 1201];
    values[600 + 520] = f64::NAN;
    assert_refused(band(&tall(&values[..1200]), 1), "a[520, 1]");
    assert_refused(band(&gzip(&tall(&values[..1119])), 1), "ends sooner");
    assert_refused(band(&gzip(&tall(&values)), 0), "more follow");
    for (member, cause) in [
        (("indptr", list(&[0, 4, 3])), "indptr[2] is less than indptr[1]"),
        (("indptr", list(&[1, 2, 4])), "runs from 1 to 4"),
        (("indices", list(&[1, 2, 0])), "indices[1] is 2"),
        (("data", longs("(3,)", &[1, 2])), "takes 24 bytes"),
    ] {
        assert_refused(band(&archive(vec![member]), 0), cause);
    }
}

#[test]
fn an_archive_is_sifted_across_the_pieces_in_which_it_is_read() {
    const COUNT: usize = (1 << 19) + 2;
    let bytes = |values: Vec<u8>| npy("'|u1'", false, &format!("({COUNT},)"), &values);
    let members = vec![
        ("shape", list(&[513, 3])),
        ("indptr", list(&[vec![0], vec![COUNT as i64 - 4; 512], vec![COUNT as i64]].concat())),
        ("indices", bytes([vec![0; COUNT - 4], vec![0, 1, 1, 2]].concat())),
        ("data", bytes([vec![9; COUNT - 4], vec![1, 2, 3, 4]].concat())),
    ];
    let part = band(&archive(members), 1).unwrap();
    assert_eq!((part.nonzeros(), [0, 1, 2].map(|col| part.get(512, col).re)), (3, [1.0, 5.0, 4.0]));
}
