use quadriga_opencl::{Buffer, Pool, Region, Stream};

use crate::*;

pub fn increment(stream: &mut Stream, x: &Buffer) {
    stream.queue().launch(&add(), 1, (1u32, x.vector::<u32>(0, 1, true).unwrap())).unwrap();
}

#[test]
fn a_batch_costs_one_marker_and_one_flush_and_then_completes_by_polling() {
    let (simulator, _, mut stream) = simulated(1);
    let x = stream.upload(&[0u32]).unwrap();
    let before = simulator.counts();
    for batch in 1..=3 {
        (0..50).for_each(|_| increment(&mut stream, &x));
        stream.flush().unwrap();
        stream.flush().unwrap();
        assert!((0..1000).any(|_| stream.poll().unwrap() == stream.issued()));
        let counts = simulator.counts();
        assert_eq!(
            (counts.flushes - before.flushes, counts.markers - before.markers),
            (batch, batch)
        );
        assert_eq!(counts.host_waits, before.host_waits);
    }
    assert_eq!(stream.download::<u32>(&x, 1).unwrap(), [150]);
    assert_eq!(simulator.violations(), [""; 0]);
}

#[test]
fn a_marker_after_the_last_flush_is_not_polled_and_a_wait_flushes_it() {
    let (simulator, _, mut stream) = simulated(2);
    let x = stream.upload(&[0u32]).unwrap();
    increment(&mut stream, &x);
    stream.flush().unwrap();
    increment(&mut stream, &x);
    stream.mark().unwrap();
    assert_eq!((0..200).map(|_| stream.poll().unwrap()).max(), Some(2));
    increment(&mut stream, &x);
    stream.wait(3).unwrap();
    assert_eq!(stream.completed(), 3, "the earliest marker is the one waited on");
    assert_mentions(stream.wait(5), &["command 5", "only 4"]);
    assert_eq!(simulator.violations(), [""; 0]);
}

/// Passes a counter to and fro between two streams.
fn relay(mut first: Stream, mut second: Stream) -> u32 {
    let (x, y) = (first.upload(&[0u32]).unwrap(), first.upload(&[0u32]).unwrap());
    let all = Region::contiguous(0, 4);
    for _ in 0..20 {
        increment(&mut first, &x);
        let number = first.issued();
        second.wait_for(&mut first, number).unwrap();
        second.wait_for(&mut first, number).unwrap();
        second.copy(&x, all, &y, all).unwrap();
        increment(&mut second, &y);
        let number = second.issued();
        first.wait_for(&mut second, number).unwrap();
        first.copy(&y, all, &x, all).unwrap();
    }
    first.download(&x, 1).unwrap()[0]
}

#[test]
fn streams_wait_for_each_other_without_the_host() {
    for seed in 0..20 {
        let (simulator, context, first) = simulated(seed);
        assert_eq!(relay(first, context.stream().unwrap()), 40);
        let counts = simulator.counts();
        assert_eq!((counts.barriers, counts.host_waits, counts.queues_used), (40, 3, 2));
        assert_eq!(simulator.violations(), [""; 0]);
    }
    let (context, first) = real();
    assert_eq!(relay(first, context.stream().unwrap()), 40);
}

#[test]
fn a_rectangle_is_zeroed_in_few_commands_and_copied_in_one() {
    for mut stream in [real().1, simulated(0).2] {
        // Each column crosses a multiple of the stride, and the last one ends the buffer.
        let region = Region { offset: 9, column_bytes: 7, columns: 1000, stride: 11 };
        let len = 9 + 999 * 11 + 7;
        let is_inside = |at: usize| at >= 9 && (at - 9) % 11 < 7;
        let (zeroed, copied) =
            (stream.upload(&vec![1u8; len]).unwrap(), stream.upload(&vec![2u8; 9000]).unwrap());
        stream.fill_zero(&zeroed, region).unwrap();
        assert_eq!(stream.issued(), 2 + 11);
        stream.copy(&zeroed, region, &copied, Region { offset: 1, stride: 9, ..region }).unwrap();
        let expected: Vec<_> = (0..len).map(|at| u8::from(!is_inside(at))).collect();
        assert_eq!(stream.download::<u8>(&zeroed, len).unwrap(), expected);
        assert_eq!(
            stream.download::<u8>(&copied, 9000).unwrap(),
            [2, 0, 0, 0, 0, 0, 0, 0, 2].repeat(1000)
        );
        assert_mentions(stream.fill_zero(&copied, region), &["do not fit in 9000 bytes"]);
    }
}

#[test]
fn a_pool_gives_the_best_fit_or_the_oldest() {
    let (_, context, _) = simulated(0);
    let mut pool = Pool::default();
    for (tag, bytes) in [400, 100, 200, 200].into_iter().enumerate() {
        pool.put(context.buffer(bytes).unwrap(), tag);
    }
    assert!(pool.take(101..=199).is_none());
    assert_eq!(pool.take(150..=400).unwrap().1, 2);
    assert_eq!(pool.take_oldest().unwrap().1, 0);
    assert_eq!(pool.idle_bytes(), 300);
}

#[test]
fn a_transfer_is_awaited_by_its_own_event_and_not_by_a_marker() {
    let (simulator, _, mut stream) = simulated(3);
    let x = stream.upload(&[7u32]).unwrap();
    assert_eq!(stream.download::<u32>(&x, 1).unwrap(), [7]);
    assert_eq!(simulator.counts().markers, 0);
    increment(&mut stream, &x);
    stream.flush().unwrap();
    assert_eq!(simulator.counts().markers, 1);
}

#[test]
fn a_diagonal_can_be_copied_although_its_last_stride_leaves_the_buffer() {
    let context = Context::new(&test_device(), None).unwrap();
    let mut stream = context.stream().unwrap();
    let matrix = stream.upload(&Vec::from_iter(0..25u64)).unwrap();
    let packed = context.buffer(40).unwrap();
    let diagonal = Region { offset: 0, column_bytes: 8, columns: 5, stride: 48 };
    stream.copy(&matrix, diagonal, &packed, Region::contiguous(0, 40)).unwrap();
    assert_eq!(stream.download::<u64>(&packed, 5).unwrap(), [0, 6, 12, 18, 24]);
}
