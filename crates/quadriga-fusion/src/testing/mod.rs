//! For the tests of every back end: a plain evaluator of passes, and random passes to compare on.

mod case;
mod data;
mod evaluate;
mod generate;
mod scalar;

use pulp::Arch;

pub use case::Case;
pub use data::{Data, edge_values, same_value};
pub use evaluate::evaluate;
pub use generate::random_case;

use crate::{Pass, cpu};

/// What `pass` leaves in copies of `buffers` on each instruction set that this core has, by name.
pub fn run_on_each_instruction_set(
    pass: &Pass,
    buffers: &[Data],
) -> Vec<(&'static str, Vec<Data>)> {
    let mut sets = vec![("baseline", Arch::Scalar)];
    #[cfg(target_arch = "x86_64")]
    {
        sets.extend(pulp::x86::V3::try_new().map(|simd| ("AVX2", Arch::V3(simd))));
        sets.extend(pulp::x86::V4::try_new().map(|simd| ("AVX-512", Arch::V4(simd))));
    }
    #[cfg(not(target_arch = "x86_64"))]
    sets.push(("native", Arch::new()));
    let run = |(name, arch)| {
        let mut copies = buffers.to_vec();
        let mut views: Vec<_> = copies.iter_mut().map(Data::buffer).collect();
        cpu::run_with(arch, pass, &mut views).expect("the pass is valid");
        (name, copies)
    };
    sets.into_iter().map(run).collect()
}
