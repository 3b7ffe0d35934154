use std::sync::{Arc, Barrier, Mutex};

use quadriga_runtime::Scratch;

use crate::workers::{On, affine, cores, hold, kernel, on_each_device, submit_on};

#[test]
fn readers_and_separate_tiles_run_at_the_same_time() {
    let runtime = cores(4);
    let shared = runtime.register(vec![7u8]);
    let matrix = runtime.zeros_matrix::<u8>(3, 3);
    let tiles = matrix.tiles(2, 2).unwrap();
    let all_running = Arc::new(Barrier::new(4));
    for at in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let all_running = all_running.clone();
        let task = runtime.task("corner", (shared.read(), tiles[at].read_write()));
        task.cpu(move |(shared, mut tile)| {
            all_running.wait();
            tile[(0, 0)] = shared[0];
        })
        .submit()
        .unwrap();
    }
    assert_eq!(matrix.to_vec().unwrap(), [7, 0, 7, 0, 0, 0, 7, 0, 7]);
}

#[test]
fn ready_tasks_start_by_priority_and_then_in_submission_order() {
    let runtime = cores(1);
    let order = Arc::new(Mutex::new(Vec::new()));
    let gate = hold(&runtime, &runtime.zeros(1));
    for (id, priority) in [0, -1, 5, 0, 9, 5].into_iter().enumerate() {
        let order = order.clone();
        let task = runtime.task("note", ()).priority(priority);
        task.cpu(move |()| order.lock().unwrap().push(id)).submit().unwrap();
    }
    drop(gate);
    runtime.wait_all().unwrap();
    assert_eq!(*order.lock().unwrap(), [4, 2, 5, 0, 3, 1]);
}

#[test]
fn an_urgent_successor_overtakes_the_one_that_a_core_kept_for_itself() {
    let runtime = cores(1);
    let (x, order) = (runtime.zeros(1), runtime.object(vec![]));
    let gate = hold(&runtime, &x);
    for priority in [0, 9] {
        let order = order.clone();
        let task = runtime.task("note", x.read()).priority(priority).cpu(|_| ());
        let runtime = runtime.clone();
        let note = move |_| {
            let task = runtime.task("push", order.read_write());
            task.cpu(move |order| order.push(priority)).submit().unwrap();
        };
        task.on_done(note).submit().unwrap();
    }
    drop(gate);
    runtime.wait_all().unwrap();
    assert_eq!(order.view(Vec::clone).unwrap(), [9, 0]);
}

#[test]
fn a_task_takes_any_number_of_operands_with_scratch_and_empty_ones() {
    for builder in on_each_device("cpu:1,opencl:0") {
        let runtime = builder.build().unwrap();
        for on in [On::Cpu, On::Device] {
            let terms: Vec<_> = (0..300).map(|term| runtime.register(vec![term; 3])).collect();
            let (sum, empty) = (runtime.register(vec![1u32; 3]), runtime.zeros::<u32>(0));
            let reads: Vec<_> = terms.iter().map(|term| term.read()).collect();
            let add = kernel("add");
            submit_on!(
                on,
                runtime
                    .task("sum", (reads, Scratch::<u32>::new(3), empty.write(), sum.read_write())),
                |(terms, partial, empty, sum)| {
                    assert!(empty.is_empty());
                    terms.iter().for_each(|term| (0..3).for_each(|i| partial[i] += term[i]));
                    (0..3).for_each(|i| sum[i] += partial[i]);
                },
                move |queue, (terms, partial, empty, sum)| {
                    queue.launch(&add, empty.len(), (empty, empty))?;
                    terms
                        .into_iter()
                        .try_for_each(|term| queue.launch(&add, 3, (term, partial)))?;
                    queue.launch(&add, 3, (partial, sum))
                }
            )
            .unwrap();
            assert_eq!(sum.to_vec().unwrap(), [44_851; 3]);
        }
    }
}

#[test]
fn several_threads_may_submit() {
    let runtime = cores(2);
    let x = runtime.zeros(1);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..25_000).for_each(|_| affine(&runtime, On::Cpu, &x, 1, 1)));
        }
    });
    assert_eq!(x.to_vec().unwrap(), [100_000]);
}

#[test]
fn a_view_on_the_host_takes_its_place_among_the_tasks() {
    for builder in on_each_device("opencl:0") {
        let runtime = builder.build().unwrap();
        let x = runtime.zeros(3);
        affine(&runtime, On::Device, &x, 1, 1);
        x.slice(1..).unwrap().view_mut(|x| x[0] += 10).unwrap();
        affine(&runtime, On::Device, &x, 2, 0);
        assert_eq!(x.to_vec().unwrap(), [2, 22, 2]);
    }
}
