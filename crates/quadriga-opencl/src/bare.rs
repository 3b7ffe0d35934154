//! One launch exactly as it is described, for judging kernels and drivers.

use crate::Program;

/// What a driver is given to build `program`: its text, and the options that are not macros.
pub fn text_and_options(program: &Program) -> (&str, &str) {
    let source = program.source();
    (&source.text, &source.flags)
}
