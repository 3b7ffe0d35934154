//! Model checks of the runtime's protocols.
//!
//! The runtime's own source files are compiled here on loom's locks and atomics. Loom runs each
//! test over and over, varying the interleaving and the stale values that loads see. A lost wake-up
//! shows as a deadlock, and a missing happens-before edge as a race on a cell.

#[allow(dead_code, reason = "prefetching is a hint, and no part of the protocol")]
#[path = "../../src/task/links.rs"]
mod links;
#[path = "../../src/progress.rs"]
#[allow(dead_code, reason = "the throttle is arithmetic, and no part of the protocol")]
mod progress;
#[path = "../../src/cores/sleep.rs"]
mod sleep;

// What those files take from the rest of the crate.
mod error;
mod graph;
mod grid;
mod sync;
use graph::{Task, TaskRef};

mod commuting;
mod dependencies;
mod idling;
mod waiting;

/// Runs `model` under every schedule, or those with at most so many `preemptions`. Blocking is not
/// one. `LOOM_MAX_PREEMPTIONS` replaces the bound, for a longer search.
fn explore(preemptions: Option<usize>, model: impl Fn() + Send + Sync + 'static) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound = checker.preemption_bound.or(preemptions);
    checker.check(model);
}
