//! The binomial tree. A value that starts at place 0 reaches n places in ⌈log₂ n⌉ rounds, and the
//! first n places form a tree for every n.

/// Whom `place` hears from.
pub fn parent(place: usize) -> Option<usize> {
    place.checked_ilog2().map(|bit| place - (1 << bit))
}

/// Whom `place` tells, among `count` places. Those with more to tell in turn come first.
pub fn children(place: usize, count: usize) -> impl Iterator<Item = usize> {
    let bits = place.checked_ilog2().map_or(0, |bit| bit + 1)..usize::BITS;
    bits.map(move |bit| place + (1 << bit)).take_while(move |&child| child < count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_is_told_once_and_within_the_logarithm() {
        for count in [1, 2, 3, 7, 8, 1000, 1024] {
            let mut rounds = vec![None; count];
            rounds[0] = Some(0);
            for place in 0..count {
                for (child, later) in children(place, count).zip(1..) {
                    assert_eq!((parent(child), rounds[child]), (Some(place), None));
                    rounds[child] = rounds[place].map(|round| round + later);
                }
            }
            let most = count.next_power_of_two().ilog2();
            assert!(rounds.iter().all(|round| round.is_some_and(|round| round <= most)));
        }
    }
}
