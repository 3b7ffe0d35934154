//! N-dimensional arrays whose formulas run as one pass over memory, on the cores or on a device.
//!
//! ```
//! use quadriga::{Array, Runtime, s};
//!
//! let runtime = Runtime::new()?;
//! let x = Array::<f64>::linspace(&runtime, 0.0, 1.0, 1000);
//! let y = x.exp() * &x + 1.0; // nothing has run yet
//! assert_eq!(y.max().item()?, std::f64::consts::E + 1.0); // one pass, and `y` is never stored
//!
//! let a = Array::from_shape_vec(&runtime, [2, 2], vec![1.0, 2.0, 3.0, 4.0]);
//! a.assign(a.dot(&a) + a.t())?; // as if the right side came first
//! a.slice(s![.., -1]).assign(0.0)?;
//! assert_eq!(a.to_vec()?, [8.0, 0.0, 17.0, 0.0]);
//! # Ok::<(), quadriga::Error>(())
//! ```
//!
//! `docs/arrays.md` is the guide.

mod arguments;
mod context;
mod create;
mod display;
mod entry;
#[doc(hidden)]
pub mod erased;
#[cfg(feature = "faer")]
mod faer;
mod files;
mod functions;
mod graph;
mod handles;
mod host;
mod launch;
#[cfg(feature = "ndarray")]
mod ndarray;
mod operators;
mod reductions;
mod shapes;
mod slice;
mod store;
mod view;

use std::marker::PhantomData;

pub use arguments::{Indices, Operand, Shape, Whole};
pub use entry::{Bits, Entry, Float, Inexact, Integer, Number, Ordered};
use erased::AnyArray;
pub use slice::{NewAxis, Slice};

use crate::{Result, Runtime, WorkerClass};

/// An array of any number of axes, in row-major order.
///
/// - **Operations are lazy.** They run when a value is read or assigned, fused into as few passes as
///   possible. An expression keeps the value that it had when it was written.
/// - **Slices, transposes and most reshapes alias their base**, as in NumPy. [`Clone`] gives an
///   array of its own, and copies nothing until it must.
/// - **Errors travel with the array.** An operation on shapes that do not fit gives an array that
///   holds the error, and so does any operation on that. Reading or assigning it returns the error;
///   [`check`](Self::check) asks at once.
///
/// ```
/// use quadriga::{Array, Runtime};
///
/// let runtime = Runtime::new()?;
/// let a = Array::from_rows(&runtime, &[[1.0, 2.0], [3.0, 6.0]]);
/// let centred = &a - a.mean_axis(0); // broadcast over the rows
/// a.row(0).assign(0.0)?; // does not change `centred`
/// assert_eq!(centred.to_vec()?, [-1.0, -2.0, 1.0, 2.0]);
///
/// let wrong = &a + Array::ones(&runtime, 3);
/// assert!(wrong.sum().item().is_err());
/// # Ok::<(), quadriga::Error>(())
/// ```
#[must_use = "an array operation does nothing until its result is used"]
pub struct Array<T> {
    pub(crate) erased: AnyArray,
    entry: PhantomData<fn() -> T>,
}

impl<T: Entry> Array<T> {
    #[inline]
    pub(crate) fn over(erased: AnyArray) -> Self {
        debug_assert_eq!(erased.ty(), T::TYPE);
        Array { erased, entry: PhantomData }
    }

    /// The length of each axis. An array that was made with an error has no axes.
    pub fn shape(&self) -> &[usize] {
        self.erased.shape()
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.erased.size()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The runtime that it belongs to. Dropping a clone of this one waits for nothing.
    pub fn runtime(&self) -> &Runtime {
        self.erased.runtime()
    }

    /// Gives the error that the array holds, without evaluating anything or waiting.
    pub fn check(&self) -> Result<&Self> {
        self.erased.check().map(|()| self)
    }

    /// Submits the tasks that compute the array, and returns without waiting for them.
    pub fn eval(&self) -> Result<&Self> {
        self.erased.eval().map(|()| self)
    }

    /// Evaluates the array and waits for its values, wherever they are.
    #[track_caller]
    pub fn wait(&self) -> Result<()> {
        self.erased.wait()
    }

    /// Evaluates the array and starts moving its values to `class`. Work on an array that lives on
    /// a GPU stays there, however small.
    #[track_caller]
    pub fn prefetch(&self, class: WorkerClass) -> Result<()> {
        self.erased.prefetch(class)
    }

    /// Overwrites the elements with `source`, which is broadcast to the array's shape. It may read
    /// any of them: the result is as if it were evaluated first.
    ///
    /// # Errors
    /// If either holds an error, the shapes do not fit, or the array is a broadcast view. The array
    /// is then unchanged.
    #[track_caller]
    pub fn assign(&self, source: impl Operand<T>) -> Result<()> {
        self.erased.assign(source.into_argument())
    }

    /// The OpenCL program of the last pass that evaluating the array would run on a GPU. `None` if
    /// it is evaluated already, or would end in a matrix product or a Fourier transform.
    pub fn opencl_source(&self) -> Result<Option<String>> {
        self.erased.opencl_source()
    }
}

impl<T: Entry> Clone for Array<T> {
    /// An array with the same values, which aliases nothing.
    #[track_caller]
    fn clone(&self) -> Self {
        Array::over(self.erased.copy())
    }
}
