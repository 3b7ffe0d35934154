//! Writes a dense matrix as an array file, and a sparse one as a coordinate file.

use std::io::{self, BufWriter, Write};

use quadriga_core::Scalar;

use crate::HostMatrix;
use crate::values::with_values;

pub(crate) fn write(matrix: &HostMatrix, sink: &mut dyn Write) -> io::Result<()> {
    let mut sink = BufWriter::with_capacity(1 << 18, sink);
    with_values!(&matrix.values, values => write_typed(matrix, values, &mut sink))?;
    sink.into_inner()?;
    Ok(())
}

fn write_typed<T: Scalar>(
    matrix: &HostMatrix,
    values: &[T],
    sink: &mut impl Write,
) -> io::Result<()> {
    let HostMatrix { rows, cols, .. } = matrix;
    let field = if T::IS_COMPLEX { "complex" } else { "real" };
    let Some(pattern) = &matrix.pattern else {
        writeln!(sink, "%%MatrixMarket matrix array {field} general\n{rows} {cols}")?;
        return values.iter().try_for_each(|&value| write_value(value, sink));
    };
    let count = values.len();
    writeln!(sink, "%%MatrixMarket matrix coordinate {field} general\n{rows} {cols} {count}")?;
    for (col, places) in pattern.columns() {
        for place in places {
            for index in [pattern.row(place), col] {
                sink.write_all(itoa::Buffer::new().format(index + 1).as_bytes())?;
                sink.write_all(b" ")?;
            }
            write_value(values[place], sink)?;
        }
    }
    Ok(())
}

/// Writes the shortest digits that give the value back as an `f64`, which is what readers parse.
/// An `f32`'s own shortest digits would read back as a slightly different number.
fn write_value<T: Scalar>(value: T, sink: &mut impl Write) -> io::Result<()> {
    let (value, mut digits) = (value.to_c64(), ryu::Buffer::new());
    sink.write_all(digits.format(value.re).as_bytes())?;
    if T::IS_COMPLEX {
        sink.write_all(b" ")?;
        sink.write_all(digits.format(value.im).as_bytes())?;
    }
    sink.write_all(b"\n")
}
