//! The size of a work-group, for a case that gives none.
//!
//! Left to itself, Oclgrind makes groups of one work-item, in which nothing races.

use serde::{Deserialize, Serialize};

use crate::Case;

/// The most work-items in a chosen group. The second is for launches that nothing smaller divides.
const LIMITS: [usize; 2] = [64, 256];

/// The groups that a case is launched in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group {
    /// The work-items along each dimension.
    pub sizes: Vec<usize>,
    /// Whether the kernel cannot tell its groups apart, so that real drivers choose their own.
    pub is_open: bool,
}

impl Group {
    /// For a device that allows `most` work-items in a group, and `along` in each dimension.
    pub(crate) fn choose(case: &Case, most: usize, along: [usize; 3]) -> Group {
        let [usual, larger] = LIMITS.map(|limit| divisors(&case.global, limit.min(most), along));
        let sizes = if usual.iter().any(|&size| size > 1) { usual } else { larger };
        Group { sizes, is_open: !mentions_groups(&case.source) }
    }
}

/// The largest divisor along each dimension in turn, with a product of at most `room`.
fn divisors(global: &[usize], mut room: usize, along: [usize; 3]) -> Vec<usize> {
    let largest = |(&all, most): (&usize, usize)| {
        let size = (1..=room.min(most)).rfind(|&size| all.is_multiple_of(size)).unwrap_or(1);
        room /= size;
        size
    };
    global.iter().zip(along).map(largest).collect()
}

/// Whether the source names local memory, a barrier, or a function of groups.
fn mentions_groups(source: &str) -> bool {
    const STEMS: [&str; 5] =
        ["get_local_", "get_enqueued_", "get_group_", "work_group", "sub_group"];
    let lines = source.lines().filter(|line| !line.starts_with("#line "));
    let mut words =
        lines.flat_map(|line| line.split(|it: char| !it.is_alphanumeric() && it != '_'));
    words.any(|word| {
        matches!(word, "local" | "__local" | "barrier" | "get_num_groups")
            || STEMS.iter().any(|stem| word.contains(stem))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_group_divides_the_launch_and_fits_the_device() {
        let sizes = |global: &[usize], most| {
            Group::choose(&Case { global: global.into(), ..Case::default() }, most, [most, most, 2])
                .sizes
        };
        assert_eq!(sizes(&[1000], 1024), [50]);
        assert_eq!(sizes(&[1000], 32), [25]);
        assert_eq!(sizes(&[67], 1024), [67]);
        assert_eq!(sizes(&[4, 3, 8], 1024), [4, 3, 2]);
    }

    #[test]
    fn only_a_kernel_that_can_tell_is_bound_to_a_group() {
        assert!(
            ["__local int t;", "n=get_num_groups(0);", "get_local_id(0)"]
                .into_iter()
                .all(mentions_groups)
        );
        assert!(!mentions_groups("#line 1 \"/usr/local/k.cl\"\nint locale = get_global_id(0);"));
    }
}
