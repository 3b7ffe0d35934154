//! Writes a dense matrix with commas and decimal points, and complex numbers as `1.0+2.0j`.

use std::io::{self, Write};

use crate::HostMatrix;

pub(crate) fn write(matrix: &HostMatrix, sink: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::WriterBuilder::new().buffer_capacity(1 << 18).from_writer(sink);
    let (mut cell, mut digits) = (String::new(), ryu::Buffer::new());
    let keep_kind = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        _ => unreachable!("every row has as many cells"),
    };
    for row in 0..matrix.rows {
        for value in (0..matrix.cols).map(|col| matrix.get(row, col)) {
            cell.clear();
            cell += digits.format(value.re);
            if matrix.is_complex() {
                cell += if value.im.is_sign_negative() { "" } else { "+" };
                cell += digits.format(value.im);
                cell += "j";
            }
            table.write_field(&cell).map_err(keep_kind)?;
        }
        table.write_record(None::<&[u8]>).map_err(keep_kind)?;
    }
    table.flush()
}
