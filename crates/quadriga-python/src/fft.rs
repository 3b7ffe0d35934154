//! Fourier transforms of the package's arrays, and of NumPy's where they lie.

use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use quadriga::array::erased::{AnyArray, Loan, Type};
use quadriga::fft::erased::{self, DefaultAxes, Kind};
use quadriga::fft::{Norm, Options};

use crate::array::Array;
use crate::inexact::compute;
use crate::process::runtime;
use crate::types::Dtype;
use crate::waiting::submit;

const KINDS: [Kind; 6] = [Kind::Fft, Kind::Ifft, Kind::Rfft, Kind::Irfft, Kind::Hfft, Kind::Ihfft];
const NORMS: [Norm; 3] = [Norm::Backward, Norm::Ortho, Norm::Forward];

/// Python's `Transform`: an index into [`KINDS`], the axes, their lengths, and one into [`NORMS`].
#[derive(FromPyObject)]
pub struct Transform(usize, Vec<isize>, Vec<usize>, usize);

impl Transform {
    fn of(&self, x: &AnyArray) -> AnyArray {
        let Transform(kind, axes, lengths, norm) = self;
        let options = Options::new().axes(&axes[..]).lengths(&lengths[..]).norm(NORMS[*norm]);
        erased::transform(x, KINDS[*kind], DefaultAxes::Last, &options)
    }
}

#[pyfunction]
pub fn transform(py: Python<'_>, x: &Array, transform: Transform) -> PyResult<Array> {
    let x = x.get()?;
    Array::new(submit(py, x.runtime(), || transform.of(x))?)
}

/// Along all of the last axis, for a caller that has checked nothing. `None` if `x` does not suit.
#[pyfunction]
pub fn plain_transform(py: Python<'_>, x: &Array, kind: usize) -> PyResult<Option<Array>> {
    let x = x.get()?;
    let transform = || erased::transform(x, KINDS[kind], DefaultAxes::Last, &Options::new());
    Ok(Array::new(submit(py, x.runtime(), transform)?).ok())
}

/// Writes the transform of `x` to `output`, and waits. Both are NumPy's arrays with some elements,
/// and `output` is a new one that nobody else can reach.
#[pyfunction]
pub fn transform_on_host(
    py: Python<'_>,
    x: &Bound<'_, PyAny>,
    dtype: Dtype,
    transform: Transform,
    output: &Bound<'_, PyAny>,
) -> PyResult<()> {
    let Dtype(ty) = dtype;
    let (runtime, x, output) =
        (runtime(py)?, PyUntypedBuffer::get(x)?, PyUntypedBuffer::get(output)?);
    let size = ty.size() as isize;
    let is_whole = x.item_size() == ty.size() && x.strides().iter().all(|step| step % size == 0);
    if !is_whole || x.item_count() == 0 || output.readonly() || !output.is_c_contiguous() {
        return Err(PyValueError::new_err("these buffers cannot be transformed where they lie"));
    }
    let steps = || x.shape().iter().zip(x.strides());
    let reaches = || steps().map(|(&len, &step)| (len as isize - 1) * step);
    let lowest: isize = reaches().map(|reach| reach.min(0)).sum();
    let span = reaches().map(isize::unsigned_abs).sum::<usize>() + ty.size();
    let axes = &Vec::from_iter(steps().map(|(&len, &step)| (len, (step / size) as i64)));
    compute(py, &|| {
        // SAFETY: an array's elements lie in one allocation, which its buffer keeps. Only elements
        // are read, and as in SciPy's own transforms, no other thread may write them meanwhile.
        let bytes =
            unsafe { std::slice::from_raw_parts(x.buf_ptr().byte_offset(lowest).cast(), span) };
        // SAFETY: the buffer is writable and contiguous, and nobody else uses it.
        let output =
            unsafe { std::slice::from_raw_parts_mut(output.buf_ptr().cast(), output.len_bytes()) };
        Loan { ty, bytes, axes }.transform(runtime, &|x| transform.of(x), output)
    })
}

#[pyfunction]
pub fn frequencies(py: Python<'_>, len: usize, spacing: f64, is_halved: bool) -> PyResult<Array> {
    let runtime = runtime(py)?;
    let make = || erased::frequencies(runtime, Type::F64, len, spacing, is_halved);
    Array::new(submit(py, runtime, make)?)
}

#[pyfunction]
pub fn shifted(py: Python<'_>, x: &Array, axes: Vec<isize>, is_inverse: bool) -> PyResult<Array> {
    let x = x.get()?;
    Array::new(compute(py, &|| Ok(erased::shifted(x, Some(&axes), is_inverse)))?)
}

#[pyfunction]
pub fn next_fast_len(len: usize) -> usize {
    quadriga::fft::next_fast_len(len)
}
