//! How the ranks on one machine share out its cores and devices.

use std::env;
use std::hash::BuildHasher;

use quadriga_core::host;
use rustc_hash::FxBuildHasher;

/// The variables by which a launcher or a user gives ranks different devices.
const DEVICE_VARIABLES: [&str; 6] = [
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "ROCR_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
    "SLURM_STEP_GPUS",
    "QUADRIGA_DEVICES",
];

/// A bit for each processor.
type Mask = [u64; 16];

/// What a rank tells the others on its machine.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Tenant {
    mask: Mask,
    /// Fewer than the mask has, if a control group's quota binds.
    cores: u64,
    /// Ranks that agree in this see the same devices.
    devices: u64,
}

/// One rank's part of its machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    /// The workers that it should have on the cores.
    pub cores: usize,
    /// The ranks on the machine, this one included.
    pub tenants: usize,
    /// Its place among the ranks that see the same devices, and their number.
    for_devices: (usize, usize),
    /// On the machine's first rank, the processors that any of its ranks may use.
    covered: Option<usize>,
}

impl Tenant {
    pub fn this() -> Tenant {
        let devices = FxBuildHasher.hash_one(DEVICE_VARIABLES.map(env::var_os));
        Tenant { mask: affinity::of(0).unwrap_or([!0; 16]), cores: host::cores() as u64, devices }
    }
}

impl Share {
    /// That of a process which is alone.
    pub fn whole() -> Share {
        let covered = affinity::of(0).map(count);
        Share { cores: host::cores(), tenants: 1, for_devices: (0, 1), covered }
    }

    pub(crate) fn of(own: usize, tenants: &[Tenant]) -> Share {
        let Tenant { mask, cores, devices } = tenants[own];
        let among = |shares: &dyn Fn(&Tenant) -> bool| {
            let count = |tenants: &[Tenant]| tenants.iter().filter(|other| shares(other)).count();
            (count(&tenants[..own]), count(tenants))
        };
        let part = |all: usize, (place, count): (usize, usize)| (all + count - 1 - place) / count;
        let allowed = count(mask);
        let union = std::array::from_fn(|at| tenants.iter().fold(0, |all, it| all | it.mask[at]));
        let of_mask =
            part(allowed, among(&|other| other.mask.iter().zip(mask).any(|(a, b)| a & b != 0)));
        let of_quota = match cores as usize {
            quota if quota < allowed => part(quota, (own, tenants.len())),
            _ => of_mask,
        };
        Share {
            cores: of_mask.min(of_quota).max(1),
            tenants: tenants.len(),
            for_devices: among(&|other| other.devices == devices),
            covered: (own == 0).then(|| count(union)),
        }
    }

    /// A warning, for one rank of a machine, if `mpirun` has kept the ranks off most of its cores.
    pub fn binding_warning(&self) -> Option<String> {
        env::var_os("OMPI_COMM_WORLD_SIZE").filter(|_| !is_binding_chosen())?;
        self.shortfall(count(affinity::of_parent()?))
    }

    fn shortfall(&self, offered: usize) -> Option<String> {
        self.covered.filter(|covered| 2 * covered < offered).map(|covered| {
            format!(
                "mpirun has bound this machine's ranks to {covered} of its {offered} processors; \
                 start it with --bind-to none to use them all"
            )
        })
    }

    /// How many ranks use device `index` of `count`, if this rank is one of them.
    pub fn users_of_device(&self, index: usize, count: usize) -> Option<usize> {
        let (place, ranks) = self.for_devices;
        match count >= ranks {
            true => (index % ranks == place).then_some(1),
            false => (place % count == index).then(|| (ranks - index).div_ceil(count)),
        }
    }
}

/// Unless told otherwise, Open MPI binds each of one or two ranks to one core, which suits programs
/// without threads. This gives such a rank all of the launcher's cores again, to be shared out.
pub(crate) fn undo_default_binding() {
    if env::var_os("OMPI_COMM_WORLD_SIZE").is_some_and(|size| size == "1" || size == "2")
        && env::var_os("OMPI_MCA_orte_bound_at_launch").is_some()
        && !is_binding_chosen()
    {
        affinity::take_parents();
    }
}

/// Whether the user is known to have told Open MPI where to put the ranks.
fn is_binding_chosen() -> bool {
    const CHOICES: [&str; 4] =
        ["hwloc_base_", "rmaps_base_mapping", "rmaps_rank_file", "orte_rankfile"];
    let is_choice = |name: &str| {
        name.strip_prefix("OMPI_MCA_")
            .is_some_and(|name| CHOICES.iter().any(|c| name.starts_with(c)))
    };
    env::vars_os().any(|(name, _)| is_choice(&name.to_string_lossy()))
}

fn count(mask: Mask) -> usize {
    mask.iter().map(|word| word.count_ones() as usize).sum()
}

#[cfg(target_os = "linux")]
mod affinity {
    use std::{fs, os::unix::process::parent_id};

    use super::Mask;

    /// Process 0 is the calling thread.
    pub fn of(process: u32) -> Option<Mask> {
        let mut mask = Mask::default();
        // SAFETY: it writes at most the size given.
        let status = unsafe {
            libc::sched_getaffinity(process as _, size_of::<Mask>(), mask.as_mut_ptr().cast())
        };
        (status == 0).then_some(mask)
    }

    pub fn of_parent() -> Option<Mask> {
        of(parent_id())
    }

    /// A refusal leaves the binding as it is, and the rank's share follows that.
    pub fn take_parents() {
        let Some(mask) = of_parent() else { return };
        let threads = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
        for thread in threads.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
            // SAFETY: it reads the size given.
            unsafe { libc::sched_setaffinity(thread, size_of::<Mask>(), mask.as_ptr().cast()) };
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod affinity {
    pub fn of(_: u32) -> Option<super::Mask> {
        None
    }

    pub fn of_parent() -> Option<super::Mask> {
        None
    }

    pub fn take_parents() {}
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(masks: &[u64], quota: u64, devices: impl Fn(usize) -> u64) -> Vec<Share> {
        let tenant = |(rank, &first): (usize, &u64)| Tenant {
            mask: std::array::from_fn(|word| if word == 0 { first } else { 0 }),
            cores: quota.min(first.count_ones().into()),
            devices: devices(rank),
        };
        let tenants = Vec::from_iter(masks.iter().enumerate().map(tenant));
        (0..masks.len()).map(|rank| Share::of(rank, &tenants)).collect()
    }

    #[test]
    fn cores_are_split_among_the_ranks_that_may_use_them() {
        let cores = |masks: &[u64], quota| {
            Vec::from_iter(shares(masks, quota, |_| 0).iter().map(|share| share.cores))
        };
        assert_eq!(cores(&[0xffff; 3], 64), [6, 5, 5]);
        assert_eq!(cores(&[0xff, 0xff00, 0xff], 64), [4, 8, 4]);
        assert_eq!(cores(&[0xff, 0xff00], 6), [3, 3]);
        assert_eq!(cores(&[0b11; 4], 64), [1; 4]);
    }

    #[test]
    fn one_rank_warns_of_a_binding_that_leaves_most_cores_idle() {
        let bound = shares(&[0b01, 0b10], 64, |_| 0);
        assert!(bound[0].shortfall(16).unwrap().contains("2 of its 16 processors"));
        assert_eq!([bound[1].shortfall(16), bound[0].shortfall(4)], [None, None]);
    }

    #[test]
    fn devices_are_dealt_out_and_shared_only_when_they_are_too_few() {
        let users = |share: &Share, count| {
            Vec::from_iter((0..count).map(|index| share.users_of_device(index, count).unwrap_or(0)))
        };
        let alike = shares(&[1; 3], 1, |_| 0);
        assert_eq!(alike.iter().map(|s| users(s, 2)).collect::<Vec<_>>(), [[2, 0], [0, 1], [2, 0]]);
        assert_eq!(users(&alike[0], 4), [1, 0, 0, 1]);
        assert!(shares(&[1; 3], 1, |rank| rank as u64).iter().all(|share| users(share, 1) == [1]));
    }
}
