//! Views and arguments whose types are known only at run time, for generated kernels.

use quadriga_core::Element;
use smallvec::SmallVec;

use super::arguments::{Argument, ArgumentList, ElementType, Flatten, Local};
use crate::DeviceVector;
use crate::view::Window;

/// A [`DeviceVector`] that carries its element type as a value.
#[derive(Clone, Copy, Debug)]
pub struct ErasedVector<'a> {
    element: &'static ElementType,
    window: Window<'a>,
}

impl<'a, T: Element> From<DeviceVector<'a, T>> for ErasedVector<'a> {
    fn from(vector: DeviceVector<'a, T>) -> Self {
        ErasedVector { element: ElementType::of::<T>(), window: vector.window }
    }
}

impl ErasedVector<'_> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.window.rows
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.window.is_empty()
    }

    /// How many elements of the buffer precede the first.
    pub fn offset(&self) -> usize {
        self.window.offset
    }

    /// All but the first `count` elements. Panics if there are fewer.
    pub fn skip(self, count: usize) -> Self {
        let rows = self.len().checked_sub(count).expect("the vector has so many elements");
        let window = Window { offset: self.offset() + count, rows, stride: rows, ..self.window };
        ErasedVector { window, ..self }
    }

    /// Whether a kernel may write to it.
    pub fn is_writable(&self) -> bool {
        self.window.writable
    }

    /// The element type's [`OPENCL_NAME`](Element::OPENCL_NAME).
    pub fn element_name(&self) -> &'static str {
        self.element.name
    }
}

/// The largest value that a [`DynamicArguments`] holds.
const VALUE_BYTES: usize = 16;

enum Entry<'a> {
    Value(&'static ElementType, [u8; VALUE_BYTES]),
    Base(ErasedVector<'a>),
    UntypedValue(&'a [u8]),
    UntypedView(Window<'a>),
    UntypedLocal(usize),
}

/// Arguments collected one by one. A reference to them is launched like a tuple, and checked alike.
#[derive(Default)]
pub struct DynamicArguments<'a>(SmallVec<[Entry<'a>; 32]>);

impl<'a> DynamicArguments<'a> {
    /// Appends a value of at most 16 bytes.
    pub fn push_value<T: Element>(&mut self, value: T) {
        const { assert!(size_of::<T>() <= VALUE_BYTES) };
        let mut bytes = [0; VALUE_BYTES];
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        self.0.push(Entry::Value(ElementType::of::<T>(), bytes));
    }

    /// Appends a pointer to the start of the view's buffer. The kernel must add the view's
    /// [`offset`](ErasedVector::offset) itself.
    pub fn push_base(&mut self, view: ErasedVector<'a>) {
        self.0.push(Entry::Base(view));
    }
}

/// For a caller that has checked the types itself, against the kernel's
/// [`Signature`](crate::Signature).
impl<'a> DynamicArguments<'a> {
    /// Appends a value of any type.
    pub fn push_untyped_value(&mut self, bytes: &'a [u8]) {
        self.0.push(Entry::UntypedValue(bytes));
    }

    /// Appends a pointer of any type to the view's first element.
    pub fn push_untyped_view(&mut self, ErasedVector { element, window }: ErasedVector<'a>) {
        let (offset, rows) = (window.offset * element.bytes, window.rows * element.bytes);
        self.0.push(Entry::UntypedView(Window { offset, rows, stride: rows, ..window }));
    }

    /// Appends local memory of any type.
    pub fn push_untyped_local(&mut self, bytes: usize) {
        self.0.push(Entry::UntypedLocal(bytes));
    }
}

impl Flatten<DynamicArguments<'static>> for &DynamicArguments<'_> {
    fn append_to<'a>(&'a self, list: &mut ArgumentList<'a>) {
        list.0.extend(self.0.iter().map(|entry| match entry {
            Entry::Value(element, bytes) => Argument::Value(element, &bytes[..element.bytes]),
            Entry::Base(view) => Argument::Base(view.element, &view.window),
            Entry::UntypedValue(bytes) => Argument::Value(ElementType::UNTYPED, bytes),
            Entry::UntypedView(window) => Argument::Packed(ElementType::UNTYPED, window),
            Entry::UntypedLocal(bytes) => Argument::Local(Local::untyped(*bytes)),
        }));
    }
}
