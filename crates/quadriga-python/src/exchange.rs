//! Copies between Python's buffers and the library's memory.

use std::mem::MaybeUninit;
use std::{slice, thread};

use bytemuck::Pod;
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::{PyBufferError, PyMemoryError};
use pyo3::prelude::*;
use quadriga::array::erased::AnyArray;
use quadriga_core::{Bytes, host};

use crate::errors::exception;
use crate::waiting::wait;

/// Less is copied in the time that it takes to start a thread.
const BYTES_PER_THREAD: usize = 4 << 20;
/// More threads find the memory busy.
const MOST_THREADS: usize = 8;
/// Asking how much memory is free reads several files, which only a large copy is worth.
const CHECKED_FROM: usize = 64 << 20;

/// The bytes of a buffer in C order.
pub fn bytes_of(buffer: &PyUntypedBuffer) -> PyResult<&[u8]> {
    if !buffer.is_c_contiguous() {
        return Err(PyBufferError::new_err("the buffer is not contiguous"));
    }
    Ok(match buffer.len_bytes() {
        0 => &[],
        // SAFETY: the exporter keeps so many bytes there while the buffer lives. A thread that
        // writes them meanwhile races as it would with NumPy's own loops.
        len => unsafe { slice::from_raw_parts(buffer.buf_ptr().cast(), len) },
    })
}

/// Most of the time goes to faults on the target's fresh pages, which threads take side by side.
fn copy(source: &[u8], target: &mut [MaybeUninit<u8>]) {
    assert_eq!(source.len(), target.len());
    if source.len() < 2 * BYTES_PER_THREAD {
        target.write_copy_of_slice(source);
        return;
    }
    let threads = host::cores().min(MOST_THREADS);
    let share = source.len().div_ceil(threads).next_multiple_of(BYTES_PER_THREAD);
    thread::scope(|scope| {
        for (source, target) in source.chunks(share).zip(target.chunks_mut(share)) {
            scope.spawn(|| _ = target.write_copy_of_slice(source));
        }
    });
}

/// A copy of a buffer in C order, which need not be aligned.
pub fn to_vec<T: Pod + Send>(py: Python<'_>, buffer: &PyUntypedBuffer) -> PyResult<Vec<T>> {
    let (source, mut values) = (bytes_of(buffer)?, Vec::<T>::new());
    let (len, bytes) = (source.len() / size_of::<T>(), source.len());
    let is_too_large = bytes >= CHECKED_FROM && bytes as u64 > host::available_memory();
    if is_too_large || values.try_reserve_exact(len).is_err() {
        let (needed, free) = (Bytes(bytes as u64), Bytes(host::available_memory()));
        return Err(PyMemoryError::new_err(format!("a copy needs {needed}, and {free} is free")));
    }
    host::prefer_huge_pages(&values);
    // SAFETY: the vector has room for `len` elements, and nothing else refers to that.
    let target =
        unsafe { slice::from_raw_parts_mut(values.as_mut_ptr().cast(), len * size_of::<T>()) };
    match bytes < BYTES_PER_THREAD {
        true => copy(source, target),
        false => wait(py, || copy(source, target))?,
    }
    // SAFETY: they have been written, and any bits are a `T`.
    unsafe { values.set_len(len) };
    Ok(values)
}

/// Waits for `array`, and copies its elements to a buffer of their size that only the caller has.
pub fn read_into(py: Python<'_>, array: &AnyArray, buffer: &PyUntypedBuffer) -> PyResult<()> {
    let len = array.size() * array.ty().size();
    if buffer.readonly() || !buffer.is_c_contiguous() || buffer.len_bytes() != len {
        return Err(PyBufferError::new_err("the buffer does not suit the array"));
    }
    let target = match len {
        0 => &mut [],
        // SAFETY: the exporter keeps so many writable bytes there while the buffer lives.
        _ => unsafe { slice::from_raw_parts_mut(buffer.buf_ptr().cast(), len) },
    };
    wait(py, || array.read_bytes(&mut |source| copy(source, target)))?.map_err(exception)
}
