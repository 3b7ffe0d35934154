//! Tells from the environment whether this process is one of several ranks.

use std::env;

/// Whether `mpirun` or `srun` started this process as one of several ranks.
pub(crate) fn is_launched() -> bool {
    is_launched_by(|name| env::var(name).ok())
}

/// Whether a launcher started this process, even as the only rank.
pub fn has_launcher() -> bool {
    ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_RANK"].iter().any(|name| env::var_os(name).is_some())
}

fn is_launched_by(variable: impl Fn(&str) -> Option<String>) -> bool {
    let number = |name| variable(name)?.parse::<usize>().ok();
    // PMIx gives no size. Slurm's own variables are also set where it starts no MPI job.
    let by_pmix = || variable("PMIX_RANK").map(|_| number("SLURM_STEP_NUM_TASKS").unwrap_or(2));
    let size = number("OMPI_COMM_WORLD_SIZE").or_else(|| number("PMI_SIZE")).or_else(by_pmix);
    size.is_some_and(|size| size > 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_launched_with(variables: &[(&str, &str)]) -> bool {
        is_launched_by(|name| variables.iter().find(|set| set.0 == name).map(|set| set.1.into()))
    }

    #[test]
    fn launchers_are_known_by_their_variables() {
        assert!(is_launched_with(&[("OMPI_COMM_WORLD_SIZE", "4"), ("PMIX_RANK", "0")]));
        assert!(is_launched_with(&[("PMI_SIZE", "2")]));
        assert!(is_launched_with(&[("PMIX_RANK", "3"), ("SLURM_STEP_NUM_TASKS", "8")]));
        assert!(!is_launched_with(&[("OMPI_COMM_WORLD_SIZE", "1"), ("PMIX_RANK", "0")]));
        assert!(!is_launched_with(&[("SLURM_STEP_NUM_TASKS", "8")]));
    }
}
