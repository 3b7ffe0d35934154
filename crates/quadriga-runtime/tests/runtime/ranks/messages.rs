//! What is sent, what is kept, and what each rank takes of the machine.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fs, thread};

use quadriga_core::host;
use quadriga_opencl::test_device;
use quadriga_runtime::{Distribution, Reduction, Runtime, Vector, choose_among, collective};
use quadriga_trace::Trace;

use super::launcher::{case, launch, on_ranks};
use super::owned_by;
use crate::workers::{On, affine, cores, device_statistics};

/// sum ← sum + the last of `x`.
fn add_last(runtime: &Runtime, x: &Vector<u64>, sum: &Vector<u64>) {
    let task = runtime.task("add last", (x.read(), sum.read_write()));
    task.cpu(|(x, sum)| sum[0] += x[x.len() - 1]).submit().unwrap();
}

/// The messages that each rank has had once all is done.
fn received(runtime: &Runtime) -> Vec<u64> {
    runtime.wait_all().unwrap();
    collective::exchange(runtime, "counts", runtime.statistics().messages_received).unwrap()
}

/// These share a job, which takes longer to start than they do to run.
#[test]
fn ranks_send_what_is_needed_and_no_more() {
    on_ranks(&[4], || {
        a_copy_is_kept_until_it_is_written_or_dropped();
        a_reduction_goes_only_to_its_owner();
        work_goes_on_while_a_message_is_awaited();
        a_wait_covers_the_readers_of_copies();
        objects_and_loans_work_beside_distributed_handles();
        a_rank_may_skip_more_tasks_than_its_ledger_holds();
        dropped_handles_may_be_forgotten_at_different_times();
    });
}

fn a_copy_is_kept_until_it_is_written_or_dropped() {
    let runtime = cores(1);
    let (x, sum) = (owned_by(&runtime, 0, 5000), owned_by(&runtime, 2, 1));
    affine(&runtime, On::Cpu, &x, 1, 7);
    add_last(&runtime, &x, &sum);
    add_last(&runtime, &x.slice(10..20).unwrap(), &sum);
    assert_eq!(received(&runtime), [0, 0, 1, 0]);
    affine(&runtime, On::Cpu, &x, 1, 3);
    add_last(&runtime, &x, &sum);
    x.drop_copies().unwrap();
    add_last(&runtime, &x, &sum);
    assert_eq!(received(&runtime), [0, 0, 3, 0]);
    assert_eq!(runtime.statistics().workers[0].tasks, [2, 0, 4, 0][runtime.rank()]);
    assert_eq!(sum.to_vec().unwrap(), [34]);
}

fn a_reduction_goes_only_to_its_owner() {
    let (runtime, sum) = (cores(1), Reduction::new(0, u64::wrapping_add));
    let x = runtime.distributed_vector::<u64>(40, &Distribution::block_cyclic(1, 1)).unwrap();
    let total = owned_by(&runtime, 1, 1000);
    for part in x.chunks(1).unwrap() {
        let (task, rank) =
            (runtime.task("rank", (part.read(), total.reduce(&sum))), runtime.rank());
        task.cpu(move |(_, total)| total.fill(rank as u64)).submit().unwrap();
    }
    assert_eq!(received(&runtime), [0, 30, 0, 0]);
    assert_eq!(total.gather(1).unwrap(), (runtime.rank() == 1).then(|| vec![60; 1000]));
}

/// Rank 1's one core runs a later task while an earlier waits for rank 0, which waits for that.
fn work_goes_on_while_a_message_is_awaited() {
    let runtime = cores(1);
    let [late, sum, other] = [0, 1, 1].map(|rank| owned_by(&runtime, rank, 5000));
    let (release, released) = mpsc::channel::<()>();
    let hold = move |_: &mut [u64]| _ = released.recv();
    runtime.task("hold", late.read_write()).cpu(hold).submit().unwrap();
    add_last(&runtime, &late, &sum);
    affine(&runtime, On::Cpu, &other, 1, 9);
    let seen = runtime.single(0);
    let task = runtime.task("look", (other.read(), seen.write()));
    task.cpu(|(other, seen)| *seen = other[0]).submit().unwrap();
    assert_eq!(seen.get().unwrap(), 9);
    other.wait().unwrap();
    drop(release);
    runtime.wait_all().unwrap();
}

fn a_wait_covers_the_readers_of_copies() {
    let runtime = cores(1);
    for how in ["kept", "dropped", "assembled", "moved"] {
        let height = if how == "assembled" { 4 } else { 8 };
        let owner = usize::from(how == "moved");
        let blocks = Distribution::custom(height, 1, move |_, _| owner);
        let x = runtime.distributed_vector::<u64>(8, &blocks).unwrap();
        let has_read = Arc::new(AtomicBool::new(false));
        let (flag, sum) = (has_read.clone(), owned_by(&runtime, 1, 1));
        let task = runtime.task("slow", (x.read(), sum.write())).cpu(move |_| {
            thread::sleep(Duration::from_millis(50));
            flag.store(true, Relaxed);
        });
        task.submit().unwrap();
        match how {
            "dropped" => x.drop_copies().unwrap(),
            "moved" => x.move_to(0).unwrap(),
            _ => {}
        }
        x.wait().unwrap();
        assert_eq!(has_read.load(Relaxed), runtime.rank() == 1, "{how}");
    }
}

fn objects_and_loans_work_beside_distributed_handles() {
    let runtime = cores(1);
    let x = runtime.distributed_vector::<u64>(6, &Distribution::block()).unwrap();
    x.view_mut(|x| x.copy_from_slice(&[1, 2, 3, 4, 5, 6])).unwrap();
    let list = runtime.object(Vec::<u64>::new());
    let task = runtime.task("list", (x.read(), x.slice(3..3).unwrap().read(), list.read_write()));
    task.cpu(|(x, none, list)| list.extend(x.iter().chain(none))).submit().unwrap();
    assert_eq!(list.view(Vec::clone).unwrap(), [1, 2, 3, 4, 5, 6]);
    let both = runtime.task("both", (x.write(), list.write())).cpu(|_| ()).submit();
    assert!(both.unwrap_err().to_string().contains("make it two tasks"));

    let (mut lent, last) = ([0; 2], x.slice(4..).unwrap());
    let copy = |(from, to): (&[u64], &mut [u64])| to.copy_from_slice(from);
    let scoped = runtime.scope(|scope| {
        scope.task("copy", (last.read(), scope.borrow_mut(&mut lent).write())).cpu(copy).submit()
    });
    assert_eq!((scoped.is_ok(), lent, last.owner(), x.owner()), (true, [5, 6], Some(2), None));
}

fn a_rank_may_skip_more_tasks_than_its_ledger_holds() {
    let runtime = cores(1);
    let count = owned_by(&runtime, 3, 1);
    for _ in 0..70_000 {
        runtime.task("count", count.read_write()).cpu(|count| count[0] += 1).submit().unwrap();
    }
    assert_eq!(count.to_vec().unwrap(), [70_000]);
}

/// One rank keeps every handle, so it forgets none. All must still agree on when `kept` is evicted.
fn dropped_handles_may_be_forgotten_at_different_times() {
    let runtime = Runtime::builder().devices("cpu:1").remote_memory(8 << 20).build().unwrap();
    let (kept, sum, mut hoard) = (owned_by(&runtime, 0, 1), owned_by(&runtime, 1, 1), Vec::new());
    affine(&runtime, On::Cpu, &kept, 1, 1);
    for round in 0..1500 {
        let passing = owned_by(&runtime, 2, 1);
        add_last(&runtime, &passing, &sum);
        hoard.extend((runtime.rank() == 0).then_some(passing));
        // The budget holds 128 small copies, so it is found at 100 and is gone at 0.
        if [0, 100].contains(&(round % 250)) {
            add_last(&runtime, &kept, &sum);
        }
    }
    assert_eq!(received(&runtime), [0, 1500 + 6, 0, 0]);
    assert_eq!(sum.to_vec().unwrap(), [12]);
}

/// The most memory that this process has held, in MiB.
fn peak_memory() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.split_whitespace().next().unwrap().parse::<usize>().unwrap() >> 10
}

#[test]
fn a_rank_holds_its_own_blocks_and_no_more_copies_than_the_budget() {
    const BLOCK: usize = (4 << 20) / 8;
    on_ranks(&[2], || {
        let runtime = Runtime::builder().devices("cpu:1").remote_memory(12 << 20).build().unwrap();
        let before = peak_memory();
        let on_first = Distribution::custom(BLOCK, 1, |_, _| 0);
        // Eight terabytes, of which 200 MiB are used.
        let x = runtime.distributed_vector::<u64>(1 << 40, &on_first).unwrap();
        let sum = owned_by(&runtime, 1, 1);
        // A slow reader, so that all the blocks are on offer long before it can use them.
        let pause = |_: &mut [u64]| thread::sleep(Duration::from_millis(500));
        runtime.task("pause", sum.read_write()).cpu(pause).submit().unwrap();
        for block in x.slice(..50 * BLOCK).unwrap().chunks(BLOCK).unwrap() {
            runtime.task("fill", block.write()).cpu(|block| block.fill(2)).submit().unwrap();
            add_last(&runtime, &block, &sum);
        }
        assert_eq!(sum.to_vec().unwrap(), [100]);
        // Each rank also has 8 MiB of owners, twice while they are made.
        let growth = peak_memory() - before;
        assert!(growth < [240, 40][runtime.rank()], "{growth} MiB");
    });
}

#[test]
fn a_message_may_exceed_two_gibibytes() {
    const LEN: usize = (1 << 28) + 1000;
    const STEP: usize = 9_999_991;
    on_ranks(&[2], || {
        let runtime = cores(1);
        let (x, good) = (owned_by(&runtime, 0, LEN), owned_by(&runtime, 1, 1));
        let marks = || (0..LEN).rev().step_by(STEP);
        let mark = move |x: &mut [u64]| marks().for_each(|at| x[at] = at as u64);
        runtime.task("mark", x.read_write()).cpu(mark).submit().unwrap();
        let task = runtime.task("count", (x.read(), good.write()));
        let count = move |x: &[u64]| marks().filter(|&at| x[at - 1..=at] == [0, at as u64]).count();
        task.cpu(move |(x, good)| good[0] = count(x) as u64).submit().unwrap();
        assert_eq!(good.to_vec().unwrap(), [marks().count() as u64]);
        assert_eq!(runtime.statistics().bytes_received, [8, 8 * LEN as u64][runtime.rank()]);
    });
}

#[test]
fn values_on_a_device_are_staged_and_the_machine_is_shared_out() {
    let Some(launchers_cores) = case() else {
        return drop(launch(2, host::cores().to_string()).succeeds());
    };
    let builder = choose_among(Runtime::builder().devices("cpu,opencl:0"), vec![test_device()]);
    let runtime = builder.build().unwrap();
    let cores = runtime.statistics().workers.len() - 1;
    let all: usize = collective::exchange(&runtime, "cores", cores).unwrap().iter().sum();
    assert_eq!(all, launchers_cores.parse::<usize>().unwrap().max(2));

    let x = owned_by(&runtime, 0, 100_000);
    for rank in [1, 0, 1] {
        affine(&runtime, On::Device, &x, 2, 1);
        x.move_to(rank).unwrap();
    }
    affine(&runtime, On::Device, &x, 2, 1);
    assert_eq!(x.to_vec().unwrap(), vec![15; 100_000]);
    assert_eq!(device_statistics(&runtime).tasks, 2);
}

#[test]
fn one_trace_shows_every_rank_and_the_tree_of_messages() {
    if let Some(path) = case() {
        let runtime = Runtime::builder().devices("cpu:1").trace(path).build().unwrap();
        let x = owned_by(&runtime, 0, 5000);
        affine(&runtime, On::Cpu, &x, 1, 1);
        return (1..4).for_each(|rank| add_last(&runtime, &x, &owned_by(&runtime, rank, 1)));
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.json");
    launch(4, &path).succeeds();
    let text = fs::read_to_string(&path).unwrap();
    let lines = text.lines().filter(|line| line.contains(r#""bytes":40000"#));
    let digit = |line: &str, label| line.split_once(label).unwrap().1.as_bytes()[0] - b'0';
    let mut ends =
        Vec::from_iter(lines.map(|l| (digit(l, "from rank "), digit(l, r#""pid":"#) - 1)));
    ends.sort();
    assert_eq!(ends, [(0, 1), (0, 2), (1, 3)]);

    let (trace, mut page) = (Trace::read(&path).unwrap(), Vec::new());
    trace.write_page(&mut page).unwrap();
    let page = String::from_utf8(page).unwrap();
    assert_eq!(trace.task_count(), 4);
    for rank in 0..4 {
        assert!(page.contains(&format!("rank {rank}: cpu 0")));
        assert!(page.contains(&format!("rank {rank}: messages")));
    }
}
