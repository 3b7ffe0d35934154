//! A right program that gives a wrong result on PoCL 3.1, whose compiler mishandles one kernel.
//!
//! It holds nothing about checking. `story.sh` beside it finds the task, blames the driver, and
//! shrinks the kernel to a report for the vendor.

use quadriga::opencl::{Launch, Program};
use quadriga::{Result, Runtime};

const RING: usize = 16;
const SENSORS: usize = 8 * RING;

fn main() -> Result<()> {
    let program = Program::from_source("sensors.cl", include_str!("sensors.cl")).load()?;
    // SAFETY: each is launched over the length of its vectors, and `imbalance` in groups of a ring.
    let [calibrate, imbalance, square] =
        ["calibrate", "imbalance", "square"].map(|name| unsafe { program.kernel(name) });

    let runtime = Runtime::new()?;
    let readings = runtime.register((0..SENSORS as i32).map(|sensor| sensor % 19).collect());
    let scores = runtime.zeros::<i32>(SENSORS);

    runtime
        .task("calibrate", readings.read_write())
        .cpu(|readings| readings.iter_mut().for_each(|reading| *reading *= 3))
        .opencl(move |queue, readings| queue.launch(&calibrate, SENSORS, (3, readings)))
        .submit()?;
    runtime
        .task("imbalance", (readings.read(), scores.write()))
        .cpu(|(readings, scores)| {
            let boosted = |at: usize| readings[at] + if readings[at] < 24 { 100 } else { 0 };
            for (at, score) in scores.iter_mut().enumerate() {
                *score = boosted(at) - boosted(at ^ (RING / 2));
            }
        })
        .opencl(move |queue, views| {
            queue.launch(&imbalance, Launch::new(SENSORS).group(RING), views)
        })
        .submit()?;
    runtime
        .task("square", scores.read_write())
        .cpu(|scores| scores.iter_mut().for_each(|score| *score *= *score))
        .opencl(move |queue, scores| queue.launch(&square, SENSORS, scores))
        .submit()?;

    println!("score: {}", scores.to_vec()?.into_iter().map(i64::from).sum::<i64>());
    Ok(())
}
