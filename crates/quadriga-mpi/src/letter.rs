//! The small messages that ranks send each other unasked. Some have a tail of bytes.

use serde::{Deserialize, Serialize};

use crate::cargo::Failure;
use crate::step::Digest;

/// One of a step's messages.
pub(crate) type Key = (Digest, u32);

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Letter {
    /// Values that are few enough to be the tail.
    Values(Key),
    /// Values are ready, in so many columns of so many bytes.
    Offer(Key, (usize, usize)),
    /// There will be no values.
    Failed(Key, Failure),
    /// Receives for an offer have been posted.
    Accept { key: Key, tag: i32, pieces: usize },
    /// The receiver has no use for an offer.
    Decline(Key),
    /// The tail is for a thread that waits.
    Note(Key),
    /// The tail is for the listener that this step set up.
    Report(Digest),
    /// The tail has those of the sender's next steps.
    Digests,
    /// The parent's first steps are the same, up to this count.
    Agreed(u64),
    /// The parent's step with this number is another.
    Differs { step: u64, parents: String },
    /// The job cannot go on, for this reason.
    Diverged(String),
}

impl Letter {
    pub fn seal(&self, tail: &[u8]) -> Vec<u8> {
        let mut bytes = postcard::to_stdvec(self).expect("a vector accepts every write");
        bytes.extend_from_slice(tail);
        bytes
    }

    pub fn open(bytes: &[u8]) -> (Letter, &[u8]) {
        postcard::take_from_bytes(bytes).expect("all ranks run the same version of Quadriga")
    }
}
