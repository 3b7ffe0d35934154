//! Long runs of launches, which a second thread makes.

use quadriga_opencl::simulated::{Failure, Simulator};
use quadriga_opencl::{Buffer, Context, Result, Stream};

use crate::streams::increment;
use crate::{add, simulated, test_device};

fn add_to(stream: &mut Stream, x: &Buffer, amount: u32) -> Result<()> {
    stream.queue().launch(&add(), 1, (amount, x.vector::<u32>(0, 1, true).unwrap()))
}

/// A stream in the middle of a long run, and the buffer that it has counted to 100 in.
fn in_a_long_run() -> (Simulator, Stream, Buffer) {
    let (simulator, ..) = simulated(5);
    let context = Context::new(&simulator.device_with_courier(), None).unwrap();
    let mut stream = context.stream().unwrap();
    let x = stream.upload(&[0u32]).unwrap();
    (0..100).for_each(|_| increment(&mut stream, &x));
    stream.flush().unwrap();
    (simulator, stream, x)
}

#[test]
fn a_long_run_keeps_its_arguments_and_its_order_with_other_commands() {
    let (simulator, ..) = simulated(4);
    for device in [simulator.device_with_courier(), test_device()] {
        let context = Context::new(&device, None).unwrap();
        let (mut stream, add) = (context.stream().unwrap(), add());
        let totals = [(); 2].map(|()| stream.upload(&[0u32]).unwrap());
        let mut expected = [0, 0];
        for round in 0..6 {
            let passing = context.buffer(4).unwrap();
            stream.fill_zero(&passing, quadriga_opencl::Region::contiguous(0, 4)).unwrap();
            for amount in 0..300 {
                let which = (amount * round % 7 % 2) as usize;
                expected[which] += amount;
                for x in [&totals[which], &passing] {
                    let x = x.vector::<u32>(0, 1, true).unwrap();
                    stream.queue().launch(&add, 1, (amount, x)).unwrap();
                }
            }
            drop(passing);
            let found = totals.each_ref().map(|x| stream.download::<u32>(x, 1).unwrap()[0]);
            assert_eq!(found, expected);
        }
    }
    assert_eq!(simulator.violations(), [""; 0]);
}

#[test]
fn a_launch_on_a_new_buffer_or_of_a_new_size_is_still_refused_at_once() {
    let (simulator, mut stream, x) = in_a_long_run();
    let new = stream.queue().context().buffer(4).unwrap();
    simulator.fail_next(Failure::Launch, 0);
    add_to(&mut stream, &new, 1).unwrap_err();
    add_to(&mut stream, &x, 0).unwrap();
    simulator.fail_next(Failure::Launch, 0);
    stream.queue().launch(&add(), 2, (1u32, x.vector::<u32>(0, 1, true).unwrap())).unwrap_err();
    add_to(&mut stream, &x, 5).unwrap();
    assert_eq!(stream.download::<u32>(&x, 1).unwrap(), [105]);
}

#[test]
fn a_launch_that_fails_after_it_was_handed_over_fails_all_that_follows() {
    let (simulator, mut stream, x) = in_a_long_run();
    simulator.fail_next(Failure::Launch, 0);
    add_to(&mut stream, &x, 5).unwrap();
    assert!(stream.flush().unwrap_err().is_from_driver());
    stream.download::<u32>(&x, 1).unwrap_err();
}
