//! Failures and differences end the job with their cause, and never hang it.

use std::io::Write;
use std::process;

use quadriga_runtime::{Distribution, Error, Runtime, Vector};

use super::launcher::{case, launch, on_ranks};
use super::owned_by;
use crate::workers::{On, affine, cores};

fn fail(runtime: &Runtime, x: &Vector<u64>) {
    runtime.task("doomed", x.write()).try_cpu(|_| Err("no luck")).submit().unwrap();
}

fn copy(runtime: &Runtime, from: &Vector<u64>, to: &Vector<u64>) {
    let task = runtime.task("copy", (from.read(), to.write()));
    task.cpu(|(from, to)| to.copy_from_slice(from)).submit().unwrap();
}

/// As `main` would with the error, in one write.
fn exit_with(runtime: Runtime, error: Error) -> ! {
    let line = format!("rank {} heard: {error}\n", runtime.rank());
    std::io::stderr().write_all(line.as_bytes()).unwrap();
    drop(runtime);
    process::exit(1)
}

#[track_caller]
fn assert_all_heard(output: &str, ranks: usize, words: &[&str]) {
    for rank in 0..ranks {
        let heard = |line: &&str| line.contains(&format!("rank {rank} heard: "));
        let line = output.lines().find(heard).unwrap_or_else(|| panic!("{output}"));
        assert!(words.iter().all(|words| line.contains(words)), "{output}");
    }
}

#[test]
fn a_failure_reaches_every_rank_that_depends_on_it_and_the_job_fails() {
    if case().is_none() {
        let output = launch(3, "").fails();
        assert!(output.contains("rank 0 heard: on rank 1: task"), "{output}");
        return assert_all_heard(&output, 3, &["\"doomed\"", "failures.rs", "no luck"]);
    }
    let runtime = cores(1);
    let [first, second, apart] = [1, 2, 2].map(|rank| owned_by(&runtime, rank, 5000));
    fail(&runtime, &first);
    copy(&runtime, &first, &second);
    affine(&runtime, On::Cpu, &apart, 1, 4);
    assert_eq!(apart.to_vec().unwrap(), [4; 5000]);
    exit_with(runtime, second.to_vec().unwrap_err());
}

#[test]
fn a_failure_that_nothing_reads_still_fails_the_job() {
    if case().is_none() {
        let output = launch(2, "").fails();
        return assert!(
            output.contains("nothing had read the results when task \"doomed\""),
            "{output}"
        );
    }
    let runtime = cores(1);
    let x = owned_by(&runtime, 1, 1);
    fail(&runtime, &x);
    // A message that the failure spoils on arrival is no reader.
    x.scatter(0, vec![1]).unwrap();
}

#[test]
fn refusals_and_handled_failures_leave_the_job_well() {
    on_ranks(&[2], || {
        let runtime = cores(1);
        let x = runtime.distributed_vector::<u64>(8, &Distribution::block()).unwrap();
        let says = |error: Error, words| assert!(error.to_string().contains(words), "{error}");
        says(x.gather(2).unwrap_err(), "no rank 2 among 0..2");
        says(x.slice(..3).unwrap().move_to(1).unwrap_err(), "blocks of 4 x 1");
        says(runtime.zeros::<u64>(1).move_to(1).unwrap_err(), "plain handle");
        let (inner, inside) = (runtime.clone(), x.clone());
        let nested = move |()| inner.task("nested", inside.write()).cpu(|_| ()).submit().map(drop);
        let ticket = runtime.task("outer", ()).try_cpu(nested).submit().unwrap();
        says(runtime.wait(&ticket).unwrap_err(), "cannot use a distributed handle");

        affine(&runtime, On::Device, &x.slice(4..).unwrap(), 1, 1);
        says(x.wait().unwrap_err(), "on rank 1: no worker can run task \"affine\"");
        assert_eq!(x.scatter(0, vec![1; 7]).is_err(), runtime.rank() == 0);
        says(x.to_vec().unwrap_err(), "cannot scatter 7 values over 8 x 1");
        assert!(runtime.wait_all().is_err());
        x.discard().unwrap();
        x.scatter(1, vec![5; 8]).unwrap();
        assert_eq!(x.to_vec().unwrap(), [5; 8]);

        let last = x.slice(4..).unwrap();
        let scoped = runtime
            .scope(|scope| scope.task("scoped", last.write()).try_cpu(|_| Err("no luck")).submit());
        says(scoped.unwrap_err(), "on rank 1: task \"scoped\"");

        let alone = Runtime::builder().devices("cpu:1").mpi(false).build().unwrap();
        assert_eq!((alone.rank(), alone.ranks(), runtime.ranks()), (0, 1, 2));
    });
}

/// The last rank takes another way at step 4, while large messages are on offer in both directions.
fn diverge(how: &str) {
    let runtime = cores(1);
    let last = runtime.ranks() - 1;
    let is_odd = runtime.rank() == last;
    let [x, y] = [0, last].map(|rank| owned_by(&runtime, rank, 50_000));
    copy(&runtime, &x, &y);
    let part = |odd: usize| x.slice(..if is_odd { odd } else { 100 }).unwrap();
    match how {
        "task" if is_odd => fail(&runtime, &x),
        "task" => copy(&runtime, &y, &x),
        "operand" => affine(&runtime, On::Cpu, &part(99), 1, 1),
        "owner" => _ = owned_by(&runtime, usize::from(is_odd), 1),
        "exit" if is_odd => process::exit(0),
        _ => {}
    }
    // The owner of y may have its values before it hears of the difference.
    let error = y.to_vec().and_then(|_| runtime.wait_all()).unwrap_err();
    exit_with(runtime, error);
}

#[test]
fn ranks_whose_programs_differ_are_told_the_first_difference() {
    if let Some(how) = case() {
        return diverge(&how);
    }
    let first = "the ranks' programs differ from step 4: ";
    let task =
        ["rank 1 submits task copy with handle 1[0..50000, 0..1],", "rank 3 submits task doomed"];
    assert_all_heard(&launch(4, "task").fails(), 4, &[first, task[0], task[1], "failures.rs"]);
    let operand = ["0[0..100, 0..1] written", "but rank 1", "0[0..99, 0..1] written"];
    assert_all_heard(&launch(2, "operand").fails(), 2, &[&[first], &operand[..]].concat());
    assert_all_heard(&launch(2, "owner").fails(), 2, &[first, "differ in an owner"]);
    assert_all_heard(&launch(3, "exit").fails(), 2, &[first, "rank 2 ends its program"]);
}

#[test]
fn a_difference_after_the_last_wait_fails_the_job() {
    if case().is_none() {
        let output = launch(2, "").fails();
        return assert!(output.contains("rank 0 ends its program, but rank 1 submits"), "{output}");
    }
    let runtime = cores(1);
    let x = owned_by(&runtime, 1, 1);
    if runtime.rank() == 1 {
        affine(&runtime, On::Cpu, &x, 1, 1);
    }
}

#[test]
fn a_task_that_exits_ends_the_job() {
    if case().is_none() {
        let output = launch(2, "").fails();
        return assert!(output.contains("of rank 1 called exit"), "{output}");
    }
    let runtime = cores(1);
    let x = owned_by(&runtime, 1, 1);
    runtime.task("stop", x.write()).cpu(|_| process::exit(0)).submit().unwrap();
    panic!("a rank that has exited gave {:?}", x.to_vec());
}
