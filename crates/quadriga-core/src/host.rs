//! What this process may use of the host, within its CPU affinity, control group and `ulimit`.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::{fs, thread};

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, System};

/// How many threads can run at once.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// The processor's make and model.
pub fn processor_name() -> String {
    let mut system = System::new();
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    system.cpus().first().map_or("", |cpu| cpu.brand()).to_owned()
}

/// How many more bytes this process can fill before it swaps, is refused or is killed.
pub fn available_memory() -> u64 {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let own = |name| fs::read_to_string(Path::new("/proc/self").join(name)).unwrap_or_default();
    let in_groups = room_in_groups(Path::new("/sys/fs/cgroup"), &own("cgroup"));
    let under_limits = room_under_limits(&own("limits"), &own("status"));
    [in_groups, under_limits].into_iter().flatten().fold(system.available_memory(), u64::min)
}

/// The room under `ulimit -v` and `ulimit -d`, if either is set. They count what is mapped, touched
/// or not, so an eighth is kept for the stacks and heaps of threads yet to start.
fn room_under_limits(limits: &str, status: &str) -> Option<u64> {
    let number_after = |text: &str, label| {
        let rest = text.lines().find_map(|line| line.strip_prefix(label))?;
        rest.split_whitespace().next()?.parse::<u64>().ok()
    };
    let room = |(limit, mapped_kib)| {
        let mapped = 1024 * number_after(status, mapped_kib).unwrap_or(0);
        Some(number_after(limits, limit)?.saturating_sub(mapped) / 8 * 7)
    };
    [("Max address space", "VmSize:"), ("Max data size", "VmData:")]
        .into_iter()
        .filter_map(room)
        .min()
}

/// The names of a memory controller's files, which differ between cgroup v1 and v2.
struct Controller {
    limit: &'static str,
    usage: &'static str,
    /// The lines of `memory.stat` that count file cache, which the kernel gives back on demand.
    reclaimable: [&'static str; 2],
}

const V1: Controller = Controller {
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    reclaimable: ["total_inactive_file", "total_active_file"],
};
const V2: Controller = Controller {
    limit: "memory.max",
    usage: "memory.current",
    reclaimable: ["inactive_file", "active_file"],
};

/// The least room in the process's group and its ancestors. A batch scheduler sets its limit on
/// an ancestor, so reading the root or the leaf alone would miss it.
fn room_in_groups(mount: &Path, membership: &str) -> Option<u64> {
    let room_along = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, controller): (PathBuf, _) = match controllers {
            "" => (mount.into(), &V2),
            _ if controllers.split(',').any(|name| name == "memory") => (mount.join("memory"), &V1),
            _ => return None,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        groups.filter_map(|group| room_in(&root.join(group), controller)).min()
    };
    membership.lines().filter_map(room_along).min()
}

fn room_in(group: &Path, controller: &Controller) -> Option<u64> {
    let read = |name| fs::read_to_string(group.join(name)).ok();
    let number = |name| read(name)?.trim().parse::<u64>().ok();
    let limit = number(controller.limit)?;
    let reclaimable: u64 = read("memory.stat")
        .unwrap_or_default()
        .lines()
        .filter_map(|line| line.split_once(' '))
        .filter(|(key, _)| controller.reclaimable.contains(key))
        .filter_map(|(_, value)| value.parse::<u64>().ok())
        .sum();
    let used = number(controller.usage).unwrap_or(0).saturating_sub(reclaimable);
    Some(limit.saturating_sub(used))
}

/// Asks for huge pages under all of a large vector's capacity. Faults on small pages take longer
/// than most work that fills them.
pub fn prefer_huge_pages<T>(items: &Vec<T>) {
    let bytes = items.capacity() * size_of::<T>();
    if bytes >= 4 << 20 {
        // Whole pages keep the allocation one mapping, which can then grow without a copy.
        #[cfg(target_os = "linux")]
        {
            let start = items.as_ptr().cast_mut();
            let before = start.addr() % rustix::param::page_size();
            let (page, advice) =
                (start.wrapping_byte_sub(before), rustix::mm::Advice::LinuxHugepage);
            // SAFETY: this advice changes no contents, and its refusal costs only time.
            let _ = unsafe { rustix::mm::madvise(page.cast(), before + bytes, advice) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mount(files: &[(&str, &str)]) -> tempfile::TempDir {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = mount.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        mount
    }

    #[test]
    fn a_limit_on_an_ancestor_counts_and_file_cache_does_not() {
        let mount = mount(&[
            ("job/memory.max", "1000\n"),
            ("job/memory.current", "900\n"),
            ("job/memory.stat", "anon 300\ninactive_file 500\nactive_file 100\n"),
            ("job/step/memory.max", "max\n"),
        ]);
        assert_eq!(room_in_groups(mount.path(), "0::/job/step\n"), Some(700));
        assert_eq!(room_in_groups(mount.path(), "0::/other\n"), None);
    }

    #[test]
    fn what_is_mapped_counts_only_against_a_soft_limit_that_is_set() {
        let room = |space: &str, data: &str| {
            let limits = format!(
                "Max data size  {data}  unlimited  bytes\nMax address space  {space}  99999  bytes\n"
            );
            room_under_limits(&limits, "VmSize:\t   4 kB\nVmData:\t   1 kB\n")
        };
        assert_eq!(room("unlimited", "unlimited"), None);
        assert_eq!(room("4896", "unlimited"), Some(700));
        assert_eq!(room("4896", "1104"), Some(70));
        assert_eq!(room("100", "unlimited"), Some(0));
    }

    #[test]
    fn a_version_1_container_sees_its_limit_at_the_root() {
        let mount = mount(&[
            ("memory/memory.limit_in_bytes", "4096\n"),
            ("memory/memory.usage_in_bytes", "96\n"),
        ]);
        let membership = "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n";
        assert_eq!(room_in_groups(mount.path(), membership), Some(4000));
    }
}
