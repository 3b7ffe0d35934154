//! Transforms on the cores and on the test device, against a reference in higher precision.

mod opencl;
mod reference;
