use quadriga_core::C64;
use quadriga_io::Format;

use crate::samples::*;

#[test]
fn a_table_gives_the_same_matrix_however_it_was_saved() {
    let plain = "1.5,-2,1000\n0,2.5e-1,6\n";
    let european = "1,5;-2;1000\r\n0;2,5E-01;6\r\n";
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [Vec<u8>; _] = [
        plain.into(),
        european.into(),
        gzip(plain.as_bytes()),
        format!("\u{feff}{plain}").trim_end().into(),
        utf16(&format!("\u{feff}{}", european.replace(';', "\t"))),
        plain.replace('\n', "\r").into(),
        plain.replace(',', ";").into(),
        plain.replace(',', " , ").into(),
        format!("sep=|\n{}", plain.replace(',', "|")).into(),
        format!("\"sep=;\"\r\n{european}").into(),
        "\"1,5\",\"-2\", \"1000\"\n0,\"0,25\",6".into(),
        format!("{},,,\n\n", plain.replace('\n', ",\n\n")).into(),
        format!("Report,,\n,,\nx,\"y\n(m)\",z\n{plain}").into(),
        [b"L\xe4nge;b;c\n", european.as_bytes()].concat(),
        format!("# made on 2 May, 2020\n{plain}").into(),
        ",,,\n,1.5,-2,1000\n,0,.25,6\n".into(),
        ",0,1,2\n0,1.5,-2,1000\n1,0,.25,6\n".into(),
        "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",1.5,-2,1000\n\"2\",0,.25,6\n".into(),
        "node,x,y,z\nA1,1.5,-2,1000\nA2,0,.25,6\n".into(),
    ];
    for file in files {
        let matrix = read_named("A.CSV", &file).unwrap();
        assert_eq!(reals(&matrix), [1.5, -2.0, 1000.0, 0.0, 0.25, 6.0], "{}", file.escape_ascii());
        assert_eq!((matrix.rows(), matrix.format()), (2, Some(Format::Csv)));
    }
    assert_eq!(read_named("63", european).unwrap().cols(), 3);
}

#[test]
fn one_column_is_a_vector() {
    for text in ["1.5\n2\n", "load\n1.5\n2", "sep=;\n1,5\n2\n", "\"1,5\"\n2\n", "1,5;\n2;\n"] {
        let vector = read_named("b.csv", text).unwrap();
        assert_eq!((vector.is_vector(), reals(&vector)), (true, vec![1.5, 2.0]), "{text}");
    }
}

#[test]
fn complex_cells_are_read_as_numpy_and_spreadsheets_write_them() {
    let matrix = read_named("A.csv", "4, (1.0e+00-2.0e-01j),3+i\n2.5i,1+2j,7").unwrap();
    let expected = [(4.0, 0.0), (1.0, -0.2), (3.0, 1.0), (0.0, 2.5), (1.0, 2.0), (7.0, 0.0)];
    assert_eq!(entries(&matrix), expected.map(|(re, im)| C64::new(re, im)));
}

#[test]
fn a_doubtful_table_gets_its_line_and_cause() {
    for (text, line, cause) in [
        ("1,2,3\r\n\r\n4,,6\r\n", Some(3), "column 2 is empty"),
        (",2\n3,4\n", Some(1), "column 1 is empty"),
        ("1,2\r3", Some(2), "ends in column 1, and that on line 1 in column 2"),
        ("1\n2,5\n", Some(2), "sep=;"),
        ("1,2\nTotal,2\n", Some(2), "\"Total\" in column 1 is not a number"),
        ("x,y\n1o,2\n", Some(2), "\"1o\" in column 1"),
        ("x,y\nl,2\n3,4\n", Some(3), "give every row a name"),
        ("x,y\n1,2,3\n", Some(2), "the header names columns 1 to 2"),
        ("#DIV/0!\n1\n", Some(1), "not a number"),
        ("n/a\n1\n", Some(1), "not a number"),
        ("１.５\n1\n", Some(1), "plain ASCII"),
        ("0,1\n4.0,1.0\n1.0,3.0\n", Some(1), "header that pandas adds"),
        (",1,2\n1,4,1\n2,1,3\n", Some(1), "a header of numbers"),
        ("row,col,value\n1,1,4\n", Some(1), "as Matrix Market"),
        ("Last\n1,5\n2,5\n", Some(2), "decimal commas"),
        ("1,5\n2,05\n", Some(1), "decimal commas"),
        ("nan\n1\n", Some(1), "is NaN"),
        ("1,1e999\n", Some(1), "overflows"),
        ("1.0 2.0\n", Some(1), "separate cells with commas"),
        ("1,5;2\n1.234;3\n", Some(2), "different marks"),
        ("1;2\n1.234;3\n", Some(2), "decimal mark or a thousands separator"),
        ("\"1,234\",2\n", Some(1), "decimal mark or a thousands separator"),
        ("1.234,5;2\n", Some(1), "thousands separators"),
        ("x,y\n", None, "no row of numbers"),
    ] {
        assert_eq!(assert_refused(read_named("A.csv", text), cause).line(), line, "{text}");
    }
}
