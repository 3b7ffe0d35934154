use std::marker::PhantomData;

use quadriga_core::Element;
use smallvec::SmallVec;

use crate::view::Window;
use crate::{DeviceMatrix, DeviceVector};

/// What a launch needs to know of an [`Element`].
#[derive(Debug)]
pub(crate) struct ElementType {
    pub name: &'static str,
    pub bytes: usize,
    pub needs_f64: bool,
}

impl ElementType {
    /// Bytes that suit a parameter of any type.
    pub const UNTYPED: &'static ElementType =
        &ElementType { name: "untyped bytes", bytes: 1, needs_f64: false };

    pub fn is_untyped(&self) -> bool {
        self.name == ElementType::UNTYPED.name
    }

    pub fn of<T: Element>() -> &'static ElementType {
        &const { ElementType { name: T::OPENCL_NAME, bytes: size_of::<T>(), needs_f64: T::NEEDS_F64 } }
    }
}

/// What goes to one parameter of a kernel.
#[derive(Clone, Copy)]
pub(crate) enum Argument<'a> {
    Value(&'static ElementType, &'a [u8]),
    /// A view's offset or stride.
    Index(u64),
    Local(Local),
    /// A pointer to the start of the view's buffer.
    Base(&'static ElementType, &'a Window<'a>),
    /// A pointer to the view's elements, packed.
    Packed(&'static ElementType, &'a Window<'a>),
}

impl<'a> Argument<'a> {
    pub fn element(&self) -> &'static ElementType {
        match *self {
            Argument::Index(_) => ElementType::of::<u64>(),
            Argument::Local(Local { element, .. })
            | Argument::Value(element, _)
            | Argument::Base(element, _)
            | Argument::Packed(element, _) => element,
        }
    }

    pub fn window(&self) -> Option<&'a Window<'a>> {
        match *self {
            Argument::Base(_, window) | Argument::Packed(_, window) => Some(window),
            _ => None,
        }
    }
}

/// A launch's arguments, flattened.
#[derive(Default)]
pub struct ArgumentList<'a>(pub(super) SmallVec<[Argument<'a>; 32]>);

impl<'a> ArgumentList<'a> {
    pub(crate) fn as_slice(&self) -> &[Argument<'a>] {
        &self.0
    }
}

/// Seals [`Arguments`]: other crates cannot name it.
pub trait Flatten<Shape> {
    fn append_to<'a>(&'a self, list: &mut ArgumentList<'a>);
}

/// What a kernel can be launched with.
///
/// | Rust | OpenCL C |
/// |---|---|
/// | Any [`Element`]: a scalar, vector or struct | The same type, by value |
/// | [`DeviceVector`], [`DeviceMatrix`] | `global T*` or `constant T*` |
/// | [`DeviceVector::with_offset`] | `global T*, ulong` |
/// | [`DeviceMatrix::strided`] | `global T*, ulong, ulong` |
/// | [`Local`] | `local T*` |
/// | A tuple of up to 16 of these, or of tuples | Each in turn |
///
/// `Shape` tells tuples from elements and is always inferred. A function that passes arguments on
/// is written `fn run<Shape>(arguments: impl Arguments<Shape>)`, and one that returns a tuple as
/// `impl Arguments` calls [`bundled`](Self::bundled) on it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel",
    note = "kernels take `Element`s, device views, `Local`, and tuples of these; `usize` and \
            `bool` have no fixed size on a device, so convert them to `u64` or `u32`",
    note = "where a tuple stands for a plain `impl Arguments`, call `.bundled()` on it"
)]
pub trait Arguments<Shape = ()>: Flatten<Shape> {
    /// The same arguments, as a value of the default `Shape`.
    fn bundled(self) -> Bundle<Self, Shape>
    where
        Self: Sized,
    {
        Bundle(self, PhantomData)
    }
}

impl<Shape, T: Flatten<Shape>> Arguments<Shape> for T {}

/// Local memory for each work-group, passed to a `local T*` parameter.
#[derive(Clone, Copy, Debug)]
pub struct Local {
    element: &'static ElementType,
    len: usize,
}

impl Local {
    /// Room for `len` elements.
    pub fn of<T: Element>(len: usize) -> Local {
        Local { element: ElementType::of::<T>(), len }
    }

    pub(super) fn untyped(bytes: usize) -> Local {
        Local { element: ElementType::UNTYPED, len: bytes }
    }

    /// OpenCL has no empty local arguments.
    pub(crate) fn bytes(&self) -> usize {
        self.len.max(1).saturating_mul(self.element.bytes)
    }
}

/// Arguments that count as one: see [`Arguments::bundled`].
#[derive(Clone, Copy)]
pub struct Bundle<T, Shape>(T, PhantomData<Shape>);

impl<Shape, T: Flatten<Shape>> Flatten<()> for Bundle<T, Shape> {
    fn append_to<'a>(&'a self, list: &mut ArgumentList<'a>) {
        self.0.append_to(list);
    }
}

#[derive(Clone, Copy)]
pub(crate) struct WithOffset<'a, T>(pub DeviceVector<'a, T>);

#[derive(Clone, Copy)]
pub(crate) struct Strided<'a, T>(pub DeviceMatrix<'a, T>);

impl<T: Element> Flatten<()> for T {
    fn append_to<'a>(&'a self, list: &mut ArgumentList<'a>) {
        list.0.push(Argument::Value(ElementType::of::<T>(), bytemuck::bytes_of(self)));
    }
}

impl Flatten<()> for Local {
    fn append_to<'a>(&'a self, list: &mut ArgumentList<'a>) {
        list.0.push(Argument::Local(*self));
    }
}

impl<T: Element> Flatten<()> for DeviceVector<'_, T> {
    fn append_to<'a>(&'a self, list: &mut ArgumentList<'a>) {
        list.0.push(Argument::Packed(ElementType::of::<T>(), &self.window));
    }
}

impl<T: Element> Flatten<()> for DeviceMatrix<'_, T> {
    fn append_to<'a>(&'a self, list: &mut ArgumentList<'a>) {
        list.0.push(Argument::Packed(ElementType::of::<T>(), &self.window));
    }
}

impl<T: Element> Flatten<()> for WithOffset<'_, T> {
    fn append_to<'a>(&'a self, list: &mut ArgumentList<'a>) {
        list.0.push(Argument::Base(ElementType::of::<T>(), &self.0.window));
        list.0.push(Argument::Index(self.0.offset() as u64));
    }
}

impl<T: Element> Flatten<()> for Strided<'_, T> {
    fn append_to<'a>(&'a self, list: &mut ArgumentList<'a>) {
        list.0.push(Argument::Base(ElementType::of::<T>(), &self.0.window));
        list.0.push(Argument::Index(self.0.offset() as u64));
        list.0.push(Argument::Index(self.0.stride() as u64));
    }
}

impl Flatten<[(); 0]> for () {
    fn append_to<'a>(&'a self, _: &mut ArgumentList<'a>) {}
}

/// Implements the trait for the tuple of all the given types, and for each shorter one.
macro_rules! tuples {
    () => {};
    ($first:ident $first_shape:ident $($type:ident $shape:ident)*) => {
        impl<$first_shape, $first: Flatten<$first_shape>, $($shape, $type: Flatten<$shape>),*>
            Flatten<($first_shape, $($shape),*)> for ($first, $($type),*)
        {
            #[allow(non_snake_case)]
            fn append_to<'a>(&'a self, list: &mut ArgumentList<'a>) {
                let ($first, $($type),*) = self;
                $first.append_to(list);
                $($type.append_to(list);)*
            }
        }
        tuples!($($type $shape)*);
    };
}
tuples!(A SA B SB C SC D SD E SE F SF G SG H SH I SI J SJ K SK L SL M SM N SN O SO P SP);
