//! Every operation against a plain reference, on the CPU and on the OpenCL test device.

mod backend;
mod batch;
mod cholesky;
mod lu;
mod matrix;
mod product;
mod qr;
mod triangular;
mod variants;

/// Makes a module of tests from `fn name<T: Dense>(&mut Backend)`.
///
/// A CPU driver gets the serial kernels by default, so the cooperative ones of GPUs are also run
/// there, for one real and one complex type.
macro_rules! on_every_backend {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            use quadriga_core::{C32, C64};

            use crate::backend::Backend;

            fn every_type(mut backend: Backend) {
                super::$name::<f32>(&mut backend);
                super::$name::<f64>(&mut backend);
                super::$name::<C32>(&mut backend);
                super::$name::<C64>(&mut backend);
            }

            #[test]
            fn cpu() {
                every_type(Backend::Cpu);
            }

            #[test]
            fn opencl() {
                every_type(Backend::opencl());
            }

            #[test]
            fn opencl_cooperative() {
                super::$name::<f64>(&mut Backend::cooperative::<f64>(16));
                super::$name::<C32>(&mut Backend::cooperative::<C32>(8));
            }
        }
    )*};
}
use on_every_backend;
