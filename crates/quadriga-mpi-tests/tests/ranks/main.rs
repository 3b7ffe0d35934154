//! Programs on real ranks. Each test starts itself again under `mpirun`.

mod dense;
mod failures;
mod launcher;
mod messages;
mod random_programs;
mod sparse;
#[expect(dead_code, unused_imports, reason = "the runtime's own tests use the rest")]
#[path = "../../../quadriga-runtime/tests/runtime/workers.rs"]
mod workers;
