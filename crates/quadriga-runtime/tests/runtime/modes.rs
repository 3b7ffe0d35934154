//! Commuting and reducing.

use std::time::Duration;

use quadriga_runtime::{Reduction, WorkerClass};

use crate::workers::{SCHEDULERS, cores, hold, on_each_device};

#[test]
fn a_commuting_task_does_not_wait_for_an_earlier_one_that_is_held_up() {
    let runtime = cores(2);
    let (late, log) = (runtime.zeros(1), runtime.object(vec![]));
    let gate = hold(&runtime, &late);
    let first = runtime.task("first", (late.read(), log.commute()));
    first.cpu(|(_, log)| log.push(1)).submit().unwrap();
    let second = runtime.task("second", log.commute()).cpu(|log| log.push(2)).submit().unwrap();
    runtime.task("last", log.read_write()).cpu(|log| log.push(3)).submit().unwrap();
    runtime.wait(&second).unwrap();
    drop(gate);
    assert_eq!(log.view(Vec::clone).unwrap(), [2, 1, 3]);
}

#[test]
fn commuting_tasks_on_a_ring_of_handles_exclude_each_other_without_deadlock() {
    let runtime = cores(4);
    let cells = runtime.zeros::<u32>(5).chunks(1).unwrap();
    for step in 0..500 {
        let task =
            runtime.task("pair", (cells[step % 5].commute(), cells[(step + 1) % 5].commute()));
        task.cpu(|(a, b)| {
            let before = (a[0], b[0]);
            std::thread::sleep(Duration::from_micros(20));
            (a[0], b[0]) = (before.0 + 1, before.1 + 1);
        })
        .submit()
        .unwrap();
    }
    assert!(cells.iter().all(|cell| cell.to_vec().unwrap() == [200]));
}

#[test]
fn a_failed_commuting_task_poisons_the_others_that_follow_it() {
    let runtime = cores(2);
    let (late, shared, copy) = (runtime.zeros(1), runtime.single(0u8), runtime.single(0u8));
    let gate = hold(&runtime, &late);
    let reader = runtime.task("copies", (late.read(), shared.commute(), copy.write()));
    reader.cpu(|(_, shared, copy)| *copy = *shared).submit().unwrap();
    let broken = runtime.task("broken", shared.commute()).try_cpu(|_| Err("half done"));
    assert!(runtime.wait(&broken.submit().unwrap()).is_err());
    drop(gate);
    assert!(shared.get().is_err() && copy.get().is_err());
}

#[test]
fn a_sum_of_floats_has_the_same_bits_whoever_finishes_first() {
    let terms: Vec<f32> = (0..200).map(|i| (i as f32 * 1.7).sin() * 10f32.powi(i % 9)).collect();
    let expected = terms.iter().fold(1.0, |total, term| total + term);
    let sum = Reduction::sum();
    for scheduler in SCHEDULERS {
        let [real, _] = on_each_device("cpu:4,opencl:0");
        let runtime = real.scheduler(scheduler).build().unwrap();
        let total = runtime.single(1.0f32);
        for (index, &term) in terms.iter().enumerate() {
            let task = runtime.task("term", total.reduce(&sum)).priority(index as i32);
            task.cpu(move |part| *part += term).submit().unwrap();
        }
        assert_eq!(total.get().unwrap().to_bits(), expected.to_bits());
    }
}

#[test]
fn contributions_run_at_the_same_time_and_start_from_the_identity() {
    let runtime = cores(2);
    let (least, min) = (runtime.register(vec![5, 50]), Reduction::new(i32::MAX, i32::min));
    let both_running = std::sync::Barrier::new(2);
    let outcome = runtime.scope(|scope| {
        [9, 7].into_iter().try_for_each(|value| {
            let both_running = &both_running;
            let task = scope.task("least", least.reduce(&min)).cpu(move |part| {
                both_running.wait();
                assert_eq!(part, [i32::MAX; 2]);
                part.fill(value);
            });
            task.submit().map(drop)
        })
    });
    outcome.unwrap();
    assert_eq!(least.to_vec().unwrap(), [5, 7]);
}

#[test]
fn a_reduction_that_cannot_be_merged_is_refused_before_anything_runs() {
    let [_, simulated] = on_each_device("opencl:0");
    let runtime = simulated.build().unwrap();
    let least = runtime.single(0).reduce(&Reduction::new(i32::MAX, i32::min));
    let task = runtime.task("least", least).opencl(|_, _| Ok(())).on(WorkerClass::Devices);
    assert!(task.submit().unwrap_err().to_string().contains("\"merge\""));
    runtime.wait_all().unwrap();
    assert_eq!(runtime.statistics().workers[0].tasks, 0);
}

#[test]
fn a_failed_commuting_task_spares_those_on_other_values() {
    let runtime = cores(1);
    let whole = runtime.zeros::<u8>(2);
    let halves = whole.chunks(1).unwrap();
    runtime.task("both", whole.commute()).cpu(|x| x.fill(1)).submit().unwrap();
    runtime.task("bad", halves[0].commute()).try_cpu(|_| Err("no")).submit().unwrap();
    assert!(runtime.wait_all().is_err());
    runtime.task("good", halves[1].commute()).cpu(|x| x[0] += 1).submit().unwrap();
    assert_eq!(halves[1].to_vec().unwrap(), [2]);
}

#[test]
fn large_accumulators_do_not_pile_up_behind_a_late_merge() {
    let runtime = cores(2);
    let (total, sum) = (runtime.zeros::<u64>(1000), Reduction::new(0, u64::wrapping_add));
    let gate = hold(&runtime, &total);
    let submit = |_| runtime.task("one", total.reduce(&sum)).cpu(|part| part.fill(1)).submit();
    let tickets: Vec<_> = (0..50).map(submit).map(Result::unwrap).collect();
    runtime.wait(&tickets[3]).unwrap();
    std::thread::sleep(Duration::from_millis(20));
    assert_eq!(tickets.iter().filter(|ticket| ticket.is_done()).count(), 4);
    drop(gate);
    assert_eq!(total.to_vec().unwrap(), [50; 1000]);
}

#[test]
fn what_a_failed_commuting_task_spoiled_is_good_again_once_overwritten() {
    let runtime = cores(1);
    let whole = runtime.zeros::<u8>(2);
    let left = whole.slice(..1).unwrap();
    runtime.task("both", whole.commute()).cpu(|x| x.fill(1)).submit().unwrap();
    runtime.wait_all().unwrap();
    runtime.task("bad", left.commute()).try_cpu(|_| Err("no")).submit().unwrap();
    runtime.task("mend", left.write()).cpu(|x| x[0] = 5).submit().unwrap();
    runtime.task("good", whole.commute()).cpu(|x| x[1] += x[0]).submit().unwrap();
    assert_eq!(whole.to_vec().unwrap(), [5, 6]);
}
