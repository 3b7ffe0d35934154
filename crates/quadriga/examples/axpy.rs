//! A task with a kernel of your own: y ← a·x + y, in parts that any worker may take.

use quadriga::Runtime;
use quadriga::opencl::Program;

const SOURCE: &str = "
kernel void axpy(float a, global const float *x, ulong x_offset, global float *y, ulong y_offset) {
    const size_t i = get_global_id(0);
    y[y_offset + i] += a * x[x_offset + i];
}";

fn main() -> quadriga::Result<()> {
    let program = Program::from_source("axpy.cl", SOURCE).load()?;
    // SAFETY: it is launched with one work-item for each element of both vectors.
    let axpy = unsafe { program.kernel("axpy") };

    let runtime = Runtime::new()?;
    let (a, len, part) = (2.0f32, 1 << 22, 1 << 18);
    let x = runtime.register((0..len).map(|i| (i % 100) as f32).collect());
    let y = runtime.zeros::<f32>(len);

    for _ in 0..10 {
        for (x, y) in x.chunks(part)?.iter().zip(y.chunks(part)?) {
            let axpy = axpy.clone();
            runtime
                .task("axpy", (x.read(), y.read_write()))
                .cpu(move |(x, y)| y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x))
                .opencl(move |queue, (x, y)| {
                    queue.launch(&axpy, y.len(), (a, x.with_offset(), y.with_offset()))
                })
                .submit()?;
        }
    }

    // Viewing the whole waits for the tasks on all its parts.
    assert!(y.view(|y| y.iter().enumerate().all(|(i, &y)| y == (i % 100 * 20) as f32))?);
    for worker in runtime.statistics().workers {
        println!("{}: {} tasks", worker.name, worker.tasks);
    }
    Ok(())
}
