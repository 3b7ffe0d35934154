//! Algebra on real ranks. Each test starts itself again under `mpirun`.

mod dense;
#[expect(dead_code, reason = "the runtime's own tests use the rest")]
#[path = "../../../../quadriga-runtime/tests/runtime/ranks/launcher.rs"]
mod launcher;
mod sparse;

use quadriga::Runtime;

fn cores(count: usize) -> Runtime {
    Runtime::builder().devices(format!("cpu:{count}")).build().unwrap()
}
