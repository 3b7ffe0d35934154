//! Lets the ranks of a job give one answer: rank 0 speaks for all.

use std::sync::OnceLock;

use quadriga::Runtime;
use quadriga_runtime::collective::exchange;

use crate::answer::Complaint;

/// This process's rank, and the number of ranks.
static PLACE: OnceLock<(usize, usize)> = OnceLock::new();

pub fn join(runtime: &Runtime) {
    PLACE.get_or_init(|| (runtime.rank(), runtime.ranks()));
}

pub fn count() -> usize {
    PLACE.get().map_or(1, |place| place.1)
}

/// The rank of this process, unless it is the one that speaks.
pub fn follower() -> Option<usize> {
    PLACE.get().map(|place| place.0).filter(|&rank| rank > 0)
}

/// Waits for every rank's outcome. If any has a complaint, all get the first.
#[track_caller]
pub fn together<T>(runtime: &Runtime, outcome: Result<T, Complaint>) -> Result<T, Complaint> {
    let own = outcome
        .as_ref()
        .err()
        .map(|complaint| (complaint.message().to_owned(), complaint.status()));
    let all = match exchange(runtime, "its outcome", own.clone()) {
        Ok(all) => all,
        // A rank has left the others' way, and only its own complaint can say why.
        Err(divergence) => {
            let cause = own.filter(|(message, _)| !message.contains(&divergence.to_string()));
            if let (Some((message, _)), Some(rank)) = (cause, follower()) {
                crate::messages::error(&format!("on rank {rank}: {message}"));
            }
            return outcome.and(Err(divergence.into()));
        }
    };
    match all.iter().enumerate().find_map(|(rank, complaint)| Some((rank, complaint.as_ref()?))) {
        None => outcome,
        Some((rank, (message, status))) => {
            let is_plain = rank == 0 || message.starts_with("on rank ");
            let place = if is_plain { String::new() } else { format!("on rank {rank}: ") };
            Err(Complaint::new(format!("{place}{message}"), *status))
        }
    }
}
