//! Data that streams through a device's cap moves while kernels run.

use std::time::{Duration, Instant};

use quadriga_opencl::simulated::Simulator;
use quadriga_runtime::{Runtime, Ticket, Vector};

use crate::workers::{On, affine, device_statistics, hold, kernel, simulated, simulator};

const TILE: usize = 1000;
const TILES: usize = 7;
const RESIDENT_TILES: usize = 4;

fn capped(simulator: &Simulator) -> (Runtime, Vector<u64>, Vec<Vector<u64>>) {
    let cap = (RESIDENT_TILES * TILE * size_of::<u64>()) as u64;
    let runtime = simulated("cpu:2,gpu", &[simulator]).device_memory(cap).build().unwrap();
    let whole = runtime.register(vec![1; TILES * TILE]);
    let tiles = whole.chunks(TILE).unwrap();
    (runtime, whole, tiles)
}

/// The limit only turns a hang into a failure.
fn comes_true(condition: impl Fn() -> bool) -> bool {
    let started = Instant::now();
    while !condition() && started.elapsed() < Duration::from_secs(20) {
        std::thread::sleep(Duration::from_millis(1));
    }
    condition()
}

#[test]
fn uploads_and_write_backs_are_enqueued_before_any_kernel_has_ended() {
    let simulator = simulator(1);
    let (runtime, whole, tiles) = capped(&simulator);
    let gate = hold(&runtime, &whole);
    tiles.iter().for_each(|tile| affine(&runtime, On::Device, tile, 3, 0));
    simulator.pause();
    drop(gate);
    comes_true(|| simulator.counts().launches == TILES as u64);
    let counts = simulator.counts();
    simulator.resume();

    let enqueued = [counts.uploads, counts.launches, counts.downloads].map(|count| count as usize);
    assert_eq!(enqueued, [TILES, TILES, TILES - RESIDENT_TILES]);
    assert_eq!(counts.host_waits, 0);
    assert_eq!(whole.to_vec().unwrap(), [3; TILES * TILE]);
    assert_eq!(simulator.violations(), [""; 0]);
}

#[test]
fn a_long_kernel_holds_up_neither_earlier_write_backs_nor_later_uploads() {
    for seed in 0..10 {
        let simulator = simulator(seed);
        let (runtime, whole, tiles) = capped(&simulator);
        simulator.define("linger", |_| Ok(()));
        simulator.pause_at("linger");

        // The long kernel's tile fills the device. Each later tile takes an earlier one's place.
        let (earlier, [long, later @ ..]) = tiles.split_at(RESIDENT_TILES - 1) else { panic!() };
        let gate = hold(&runtime, &whole);
        earlier.iter().for_each(|tile| affine(&runtime, On::Device, tile, 3, 0));
        let linger = kernel("linger");
        let task = runtime.task("long", long.read_write()).flops(1e12);
        let task = task.opencl(move |queue, x| queue.launch(&linger, 1, x.with_offset()));
        let long = task.submit().unwrap();
        later.iter().for_each(|tile| affine(&runtime, On::Device, tile, 3, 0));
        drop(gate);

        let is_issued = comes_true(|| simulator.counts().launches == TILES as u64);
        let evictions = device_statistics(&runtime).evictions;
        let read_on_host = |tile: &Vector<u64>| {
            let task = runtime.task("check", tile.read());
            task.cpu(|tile| assert_eq!(tile, [3; TILE])).submit().unwrap()
        };
        let checks: Vec<Ticket> = earlier.iter().chain(later).map(read_on_host).collect();
        let have_arrived = comes_true(|| checks.iter().all(Ticket::is_done));
        let was_running = !long.is_done();
        simulator.resume();

        assert_eq!([is_issued, have_arrived, was_running], [true; 3], "seed {seed}");
        assert_eq!(evictions, later.len() as u64);
        runtime.wait_all().unwrap();
        assert_eq!(simulator.violations(), [""; 0]);
    }
}
