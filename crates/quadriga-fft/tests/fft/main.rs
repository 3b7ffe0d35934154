//! Transforms on the cores and on the test device, against a reference in higher precision.

mod cpu;
mod opencl;
mod reference;
