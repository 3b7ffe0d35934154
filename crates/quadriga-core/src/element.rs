use bytemuck::Pod;

use crate::{C32, C64};

/// Plain data that can lie in a handle, travel to a device and be a kernel's argument.
///
/// Implemented for the integers, the floats, their complex forms (OpenCL's `float2` and
/// `double2`) and arrays of 2, 4, 8 or 16 of them (OpenCL's vectors; a three-component vector
/// has the layout of an array of 4). Implement it for a `#[repr(C)]` struct of your own to share
/// that struct with a kernel.
pub trait Element: Pod + Send + Sync {
    /// The type's name in OpenCL C, which launches are checked against.
    const OPENCL_NAME: &'static str;
    /// Whether a device needs double precision to work on this type.
    const NEEDS_F64: bool = false;
}

macro_rules! element {
    ($type:ty, $name:expr, $needs_f64:literal) => {
        impl Element for $type {
            const OPENCL_NAME: &'static str = $name;
            const NEEDS_F64: bool = $needs_f64;
        }
    };
}

macro_rules! element_and_vectors {
    ($($type:ty, $name:literal, $needs_f64:literal;)*) => {$(
        element!($type, $name, $needs_f64);
        element!([$type; 2], concat!($name, "2"), $needs_f64);
        element!([$type; 4], concat!($name, "4"), $needs_f64);
        element!([$type; 8], concat!($name, "8"), $needs_f64);
        element!([$type; 16], concat!($name, "16"), $needs_f64);
    )*};
}

element_and_vectors! {
    i8, "char", false;
    u8, "uchar", false;
    i16, "short", false;
    u16, "ushort", false;
    i32, "int", false;
    u32, "uint", false;
    i64, "long", false;
    u64, "ulong", false;
    f32, "float", false;
    f64, "double", true;
}
element!(C32, "float2", false);
element!(C64, "double2", true);
