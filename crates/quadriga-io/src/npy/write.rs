//! Writes a dense matrix as it lies in memory: Fortran order, and this machine's byte order.

use std::io::{self, Write};

use npyz::{DType, Endianness, Order, WriteOptions, WriterBuilder};
use quadriga_core::Scalar;

use crate::HostMatrix;
use crate::values::with_values;

pub(crate) fn write(matrix: &HostMatrix, sink: &mut dyn Write) -> io::Result<()> {
    let shape = [matrix.rows as u64, matrix.cols as u64];
    let shape = if matrix.is_vector { &shape[..1] } else { &shape };
    with_values!(&matrix.values, values => write_typed(shape, values, sink))
}

fn write_typed<T: Scalar>(shape: &[u64], values: &[T], sink: &mut dyn Write) -> io::Result<()> {
    let kind = if T::IS_COMPLEX { 'c' } else { 'f' };
    let dtype = format!("{}{kind}{}", Endianness::of_machine(), size_of::<T>());
    // One column is the same in both orders, and more readers accept C order.
    let order = if matches!(shape, [_] | [_, 1]) { Order::C } else { Order::Fortran };
    let mut header = Vec::new();
    WriteOptions::new_header_only()
        .dtype(DType::Plain(dtype.parse().map_err(io::Error::other)?))
        .order(order)
        .shape(shape)
        .writer(&mut header)
        .write_header_only()?;
    sink.write_all(&header)?;
    // A signal waits for the write in progress, so each is kept short.
    bytemuck::cast_slice(values).chunks(1 << 24).try_for_each(|bytes| sink.write_all(bytes))
}
