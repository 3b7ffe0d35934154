//! Lets the ranks of a job give one answer: rank 0 speaks for all.

use std::sync::OnceLock;

use quadriga::RuntimeBuilder;
use quadriga_runtime::collective::Peers;

use crate::answer::Complaint;

static PEERS: OnceLock<Option<Peers>> = OnceLock::new();

/// Joins the job, if there is one and `builder` would.
pub fn join(builder: &RuntimeBuilder) {
    PEERS.get_or_init(|| Peers::join(builder));
}

fn peers() -> Option<Peers> {
    *PEERS.get()?
}

pub fn count() -> usize {
    peers().map_or(1, |peers| peers.place().1)
}

/// The rank of this process, unless it is the one that speaks.
pub fn follower() -> Option<usize> {
    peers().map(|peers| peers.place().0).filter(|&rank| rank > 0)
}

/// Waits for every rank's outcome. If any has a complaint, all get the first.
#[track_caller]
pub fn together<T>(outcome: Result<T, Complaint>) -> Result<T, Complaint> {
    let Some(peers) = peers() else { return outcome };
    let own = outcome
        .as_ref()
        .err()
        .map(|complaint| (complaint.message().to_owned(), complaint.status()));
    let all = match peers.exchange("its outcome", &own) {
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
