//! How a task declares its operands, and the views that its bodies get for them.

use std::fmt;
use std::marker::PhantomData;

use quadriga_core::{Element, MatrixView, MatrixViewMut};
use quadriga_opencl::{DeviceMatrix, DeviceVector};

use super::handle::{Matrix, Single, Vector};
use crate::data::{Data, Layout, Storage};
use crate::engine::Engine;
use crate::error::Result;
use crate::ranks::tasks::Contribution;
use crate::task::{DeviceViews, HostViews, Mode, Operand, Operands};

pub(super) mod sealed {
    pub trait Sealed {}
}

/// What a task's operands come to.
#[derive(Default)]
pub struct Declared {
    pub(super) operands: Operands,
    pub(super) reductions: Option<Box<Reductions>>,
}

#[derive(Default)]
pub(super) struct Reductions {
    pub merges: Vec<Merge>,
    pub contributions: Vec<Contribution>,
}

/// Checks the task that merges a contribution to a reduction, and returns what submits it.
pub(super) type Merge =
    Box<dyn for<'e> FnOnce(&'e Engine) -> Result<Box<dyn FnOnce() + 'e>> + Send>;

/// A task's operands: a handle in one of its modes, a [`Scratch`], or a tuple or `Vec` of these.
///
/// The bodies get the same shape, with a view for each operand:
///
/// | Operand | On a core | On a device |
/// |---|---|---|
/// | [`Vector`], [`Scratch`] | `&[T]` or `&mut [T]` | [`DeviceVector`] |
/// | [`Matrix`] | [`MatrixView`] or [`MatrixViewMut`] | [`DeviceMatrix`] |
/// | [`Single`] | `&T` or `&mut T` | a [`DeviceVector`] of one |
/// | [`Block`](crate::Block) | [`BlockView`](crate::BlockView) | [`BlockView`](crate::BlockView) |
/// | [`Csr`](crate::Csr) | [`CsrView`](crate::CsrView) | [`CsrView`](crate::CsrView) |
/// | [`Object`](crate::Object) | `&T` or `&mut T` | |
pub trait Access: sealed::Sealed + 'static {
    /// What the CPU body gets.
    type Cpu<'a>;
    /// What the OpenCL body gets.
    type Device<'a>;

    /// What is needed to group the views again: the lengths of the `Vec`s.
    #[doc(hidden)]
    type Shape: Send;

    #[doc(hidden)]
    fn flatten(self, declared: &mut Declared) -> Self::Shape;

    /// # Safety
    /// The next views are those of the operands that `flatten` gave with `shape`, and their task
    /// has its turn with them for `'a`.
    #[doc(hidden)]
    unsafe fn cpu<'a>(shape: &Self::Shape, views: &mut HostViews<'a>) -> Self::Cpu<'a>;

    #[doc(hidden)]
    fn device<'a>(shape: &Self::Shape, views: &mut DeviceViews<'a>) -> Self::Device<'a>;
}

macro_rules! mode {
    ($($(#[$doc:meta])* $mode:ident;)*) => {$(
        $(#[$doc])*
        #[must_use = "an operand does nothing until it is given to a task"]
        pub struct $mode<Handle>(pub(super) Operand, PhantomData<fn() -> Handle>);

        impl<Handle> $mode<Handle> {
            pub(super) fn of(operand: Operand) -> Self {
                $mode(operand, PhantomData)
            }
        }

        impl<Handle> fmt::Debug for $mode<Handle> {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.debug_struct(stringify!($mode)).finish_non_exhaustive()
            }
        }
    )*};
}

mode! {
    /// An operand that is only read.
    Read;
    /// An operand that is overwritten.
    Write;
    /// An operand that is updated.
    ReadWrite;
    /// An operand that is updated, in any order with its neighbours that commute too.
    Commute;
}

/// Working memory for one task, wherever it runs. It starts as zeros.
///
/// ```
/// # use quadriga_runtime as quadriga;
/// # let runtime = quadriga::Runtime::new()?;
/// let x = runtime.register(vec![1u32, 2, 3]);
/// runtime
///     .task("reverse", (x.read_write(), quadriga::Scratch::<u32>::new(3)))
///     .cpu(|(x, old)| {
///         old.copy_from_slice(x);
///         x.iter_mut().zip(old.iter().rev()).for_each(|(x, old)| *x = *old);
///     })
///     .submit()?;
/// assert_eq!(x.to_vec()?, [3, 2, 1]);
/// # Ok::<(), quadriga::Error>(())
/// ```
#[must_use = "an operand does nothing until it is given to a task"]
pub struct Scratch<T>(Operand, PhantomData<fn() -> T>);

impl<T: Element> Scratch<T> {
    /// Room for `len` elements.
    pub fn new(len: usize) -> Self {
        let layout = Layout::of::<T>(len, 1, len);
        let data = Data::new::<T>(None, layout, Storage::zeros::<T>(layout.bytes()));
        Scratch(Operand { data, rect: layout.whole, mode: Mode::Scratch }, PhantomData)
    }
}

impl<T> fmt::Debug for Scratch<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Scratch").finish_non_exhaustive()
    }
}

macro_rules! operand {
    ($($operand:ty => $cpu:ty, $device:ident, $next:ident, $view:expr;)*) => {$(
        impl<T: Element> sealed::Sealed for $operand {}

        impl<T: Element> Access for $operand {
            type Cpu<'a> = $cpu;
            type Device<'a> = $device<'a, T>;
            type Shape = ();

            #[inline]
            fn flatten(self, declared: &mut Declared) {
                declared.operands.0.push(self.0);
            }

            unsafe fn cpu<'a>((): &(), views: &mut HostViews<'a>) -> $cpu {
                // SAFETY: by the caller's promise the memory holds `T`s that nothing else writes,
                // nor reads if this operand is written: overlaps within a task were refused.
                unsafe { $view(views) }
            }

            fn device<'a>((): &(), views: &mut DeviceViews<'a>) -> $device<'a, T> {
                views.$next()
            }
        }
    )*};
}

operand! {
    Read<Vector<T>> => &'a [T], DeviceVector, next_vector, HostViews::slice;
    Write<Vector<T>> => &'a mut [T], DeviceVector, next_vector, HostViews::slice_mut;
    ReadWrite<Vector<T>> => &'a mut [T], DeviceVector, next_vector, HostViews::slice_mut;
    Commute<Vector<T>> => &'a mut [T], DeviceVector, next_vector, HostViews::slice_mut;
    Read<Single<T>> => &'a T, DeviceVector, next_vector, HostViews::one;
    Write<Single<T>> => &'a mut T, DeviceVector, next_vector, HostViews::one_mut;
    ReadWrite<Single<T>> => &'a mut T, DeviceVector, next_vector, HostViews::one_mut;
    Commute<Single<T>> => &'a mut T, DeviceVector, next_vector, HostViews::one_mut;
    Commute<Matrix<T>> => MatrixViewMut<'a, T>, DeviceMatrix, next_matrix, HostViews::matrix_mut;
    Scratch<T> => &'a mut [T], DeviceVector, next_vector, HostViews::slice_mut;
    Read<Matrix<T>> => MatrixView<'a, T>, DeviceMatrix, next_matrix, HostViews::matrix;
    Write<Matrix<T>> => MatrixViewMut<'a, T>, DeviceMatrix, next_matrix, HostViews::matrix_mut;
    ReadWrite<Matrix<T>> => MatrixViewMut<'a, T>, DeviceMatrix, next_matrix, HostViews::matrix_mut;
}

impl<A: Access> sealed::Sealed for Vec<A> {}

impl<A: Access> Access for Vec<A> {
    type Cpu<'a> = Vec<A::Cpu<'a>>;
    type Device<'a> = Vec<A::Device<'a>>;
    type Shape = Vec<A::Shape>;

    fn flatten(self, declared: &mut Declared) -> Self::Shape {
        self.into_iter().map(|access| access.flatten(declared)).collect()
    }

    unsafe fn cpu<'a>(shapes: &Self::Shape, views: &mut HostViews<'a>) -> Self::Cpu<'a> {
        // SAFETY: the items are taken in the order in which they were flattened.
        shapes.iter().map(|shape| unsafe { A::cpu(shape, views) }).collect()
    }

    fn device<'a>(shapes: &Self::Shape, views: &mut DeviceViews<'a>) -> Self::Device<'a> {
        shapes.iter().map(|shape| A::device(shape, views)).collect()
    }
}

impl sealed::Sealed for () {}

impl Access for () {
    type Cpu<'a> = ();
    type Device<'a> = ();
    type Shape = ();

    fn flatten(self, _: &mut Declared) {}
    unsafe fn cpu((): &(), _: &mut HostViews<'_>) {}
    fn device((): &(), _: &mut DeviceViews<'_>) {}
}

macro_rules! tuples {
    ([$($item:ident $index:tt)*]) => {};
    ([$($item:ident $index:tt)*] $next:ident $next_index:tt $($rest:tt)*) => {
        tuple!($($item $index)* $next $next_index);
        tuples!([$($item $index)* $next $next_index] $($rest)*);
    };
}

macro_rules! tuple {
    ($($item:ident $index:tt)*) => {
        impl<$($item: Access),*> sealed::Sealed for ($($item,)*) {}

        impl<$($item: Access),*> Access for ($($item,)*) {
            type Cpu<'a> = ($($item::Cpu<'a>,)*);
            type Device<'a> = ($($item::Device<'a>,)*);
            type Shape = ($($item::Shape,)*);

            #[inline]
fn flatten(self, declared: &mut Declared) -> Self::Shape { ($(self.$index.flatten(declared),)*)
            }

            unsafe fn cpu<'a>(shape: &Self::Shape, views: &mut HostViews<'a>) -> Self::Cpu<'a> {
                // SAFETY: the items are taken in the order in which they were flattened.
                unsafe { ($($item::cpu(&shape.$index, views),)*) }
            }

            fn device<'a>(shape: &Self::Shape, views: &mut DeviceViews<'a>) -> Self::Device<'a> {
                ($($item::device(&shape.$index, views),)*)
            }
        }
    };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
