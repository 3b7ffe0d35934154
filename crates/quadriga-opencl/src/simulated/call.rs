use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use quadriga_core::Element;

/// A device buffer's bytes, which commands keep alive.
pub(super) type Memory = Arc<Mutex<Vec<u8>>>;

#[derive(Clone)]
pub(super) enum Given {
    Value(Vec<u8>),
    Buffer { memory: Memory, may_write: bool },
    Local,
}

/// One launch of a simulated kernel. Arguments are counted from 0, as in its signature.
///
/// A wrong or out-of-bounds access does nothing, and is a violation and a device fault.
pub struct Call {
    pub(super) global: [usize; 3],
    pub(super) arguments: Vec<Given>,
    pub(super) misuse: OnceCell<String>,
}

impl Call {
    /// The global size. Unused dimensions are 1.
    pub fn global(&self) -> [usize; 3] {
        self.global
    }

    /// An argument that was passed by value.
    pub fn value<T: Element>(&self, argument: usize) -> T {
        match self.arguments.get(argument) {
            Some(Given::Value(bytes)) if bytes.len() == size_of::<T>() => {
                bytemuck::pod_read_unaligned(bytes)
            }
            _ => self.misused(format!("argument {argument} is no {}", T::OPENCL_NAME)),
        }
    }

    /// Reads `pointer[index]`.
    pub fn load<T: Element>(&self, argument: usize, index: usize) -> T {
        if let Some(Given::Buffer { memory, .. }) = self.arguments.get(argument)
            && let Some(bytes) = memory.lock().get(place::<T>(index))
        {
            return bytemuck::pod_read_unaligned(bytes);
        }
        self.misused(format!("cannot read element {index} of argument {argument}"))
    }

    /// Writes `pointer[index]`.
    pub fn store<T: Element>(&mut self, argument: usize, index: usize, value: T) {
        if let Some(Given::Buffer { memory, may_write: true }) = self.arguments.get(argument)
            && let Some(bytes) = memory.lock().get_mut(place::<T>(index))
        {
            return bytes.copy_from_slice(bytemuck::bytes_of(&value));
        }
        self.misused::<T>(format!("cannot write element {index} of argument {argument}"));
    }

    fn misused<T: Element>(&self, how: String) -> T {
        self.misuse.get_or_init(|| how);
        T::zeroed()
    }
}

fn place<T>(index: usize) -> Range<usize> {
    let start = index.saturating_mul(size_of::<T>());
    start..start.saturating_add(size_of::<T>())
}
