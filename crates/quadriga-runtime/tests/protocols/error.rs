//! A poison without its error.

use std::sync::Arc;

pub struct Poison {
    pub sequence: u64,
}

impl Poison {
    pub fn keep_earliest(slot: &mut Option<Arc<Poison>>, poison: &Arc<Poison>) {
        if slot.as_ref().is_none_or(|held| poison.sequence < held.sequence) {
            *slot = Some(poison.clone());
        }
    }
}
