//! Other crates' tests rely on the simulator to be as unforgiving as it says.

use std::collections::BTreeSet;
use std::thread;

use quadriga_opencl::simulated::Failure;
use quadriga_opencl::{Context, Region};

use crate::streams::increment;
use crate::*;

#[test]
fn a_missing_wait_between_streams_gives_results_that_depend_on_the_seed() {
    let race = |seed| {
        let (_, context, mut first) = simulated(seed);
        let (mut second, x) = (context.stream().unwrap(), first.upload(&[0u32]).unwrap());
        increment(&mut first, &x);
        first.flush().unwrap();
        second.download::<u32>(&x, 1).unwrap()[0]
    };
    assert_eq!((0..50).map(race).collect::<BTreeSet<_>>(), [0, 1].into());
    assert!((0..50).all(|seed| race(seed) == race(seed)));
}

#[test]
fn nothing_unflushed_runs() {
    let (_, context, mut first) = simulated(0);
    let (mut second, x) = (context.stream().unwrap(), first.upload(&[0u32]).unwrap());
    increment(&mut first, &x);
    assert!((0..100).all(|_| second.download::<u32>(&x, 1).unwrap() == [0]));
}

#[test]
fn a_paused_device_completes_nothing_until_resumed() {
    let (simulator, _, mut stream) = simulated(0);
    let x = stream.upload(&[0u32]).unwrap();
    simulator.pause();
    increment(&mut stream, &x);
    stream.flush().unwrap();
    assert!((0..100).all(|_| stream.poll().unwrap() == 1));
    thread::scope(|scope| {
        let waiter = scope.spawn(|| stream.wait(2));
        while simulator.counts().host_waits < 2 {
            thread::yield_now();
        }
        assert!(!waiter.is_finished());
        simulator.resume();
        waiter.join().unwrap().unwrap();
    });
}

#[test]
fn a_kernel_out_of_bounds_kills_the_device_and_nothing_panics() {
    let (simulator, context, mut stream) = simulated(0);
    let x = stream.upload(&[0u32]).unwrap();
    stream.queue().launch(&add(), 2, (1u32, x.vector::<u32>(0, 1, true).unwrap())).unwrap();
    let error = stream.wait(2).unwrap_err();
    assert!(error.is_from_driver() && !error.is_out_of_memory());
    assert!(stream.poll().is_err() && context.buffer(4).is_err());
    assert!(stream.fill_zero(&x, Region::contiguous(0, 4)).is_err());
    assert_eq!(simulator.violations(), ["kernel add: cannot read element 1 of argument 1"]);
}

#[test]
fn allocations_and_launches_fail_on_demand_and_the_device_lives() {
    let simulator = simulated(0).0.with_memory(1000, 600);
    let context = Context::new(&simulator.device(), None).unwrap();
    assert_mentions(context.buffer(601), &["601 B", "600 B"]);
    simulator.fail_next(Failure::Allocation, 1);
    let x = context.buffer(600).unwrap();
    assert!(
        [4, 401, 601].iter().all(|&bytes| context.buffer(bytes).unwrap_err().is_out_of_memory())
    );
    assert_eq!((context.buffer(400).unwrap().bytes(), simulator.counts().peak_bytes), (400, 1000));

    let mut stream = context.stream().unwrap();
    simulator.fail_next(Failure::Launch, 0);
    assert!(
        stream.queue().launch(&add(), 1, (1u32, x.vector::<u32>(0, 1, true).unwrap())).is_err()
    );
    increment(&mut stream, &x);
    assert_eq!(stream.issued(), 1);
    assert_ne!(stream.download::<u64>(&x, 2).unwrap()[1], 0, "new buffers hold garbage");
}
