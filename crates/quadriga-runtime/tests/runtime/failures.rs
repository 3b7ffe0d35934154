use quadriga_opencl::simulated::Failure;
use quadriga_runtime::{Error, Runtime, Vector};

use crate::workers::{On, affine, cores, device_statistics, hold, kernel, simulated, simulator};

fn explode(runtime: &Runtime, name: &'static str, x: &Vector<u64>) {
    runtime.task(name, x.read_write()).cpu(|_| panic!("no good")).submit().unwrap();
}

#[test]
fn a_panic_poisons_its_outputs_and_nothing_else() {
    let runtime = cores(2);
    let [input, output, derived, other] =
        [1, 2, 3, 4].map(|value| runtime.register(vec![value; 2]));
    let line = line!() + 1;
    let task = runtime.task("broken", (input.read(), output.write()));
    task.cpu(|_| panic!("no good")).submit().unwrap();
    let task = runtime.task("dependant", (output.read(), derived.read_write()));
    task.cpu(|_| std::process::abort()).submit().unwrap();
    affine(&runtime, On::Cpu, &input, 1, 10);
    affine(&runtime, On::Cpu, &other, 1, 10);

    let message = derived.to_vec().unwrap_err().to_string();
    assert!(message.contains("\"broken\"") && message.contains("no good"), "{message}");
    assert!(message.contains(&format!("failures.rs:{line}")), "{message}");
    assert_eq!(input.to_vec().unwrap(), [11, 11]);
    assert_eq!(other.to_vec().unwrap(), [14, 14]);
    assert!(matches!(runtime.wait_all(), Err(Error::TaskFailed { task, .. }) if task == "broken"));
    runtime.wait_all().unwrap();
    affine(&runtime, On::Cpu, &derived, 1, 1);
    assert!(runtime.wait_all().is_err(), "a skipped task is reported too");

    // Overwriting clears the poison, tile by tile.
    let first = output.slice(..1).unwrap();
    runtime.task("reset", first.write()).cpu(|x| x.fill(9)).submit().unwrap();
    assert_eq!(first.to_vec().unwrap(), [9]);
    assert!(output.to_vec().is_err());
}

#[test]
fn the_first_failure_in_submission_order_is_the_one_named() {
    let runtime = cores(2);
    let whole = runtime.zeros(2);
    let parts = whole.chunks(1).unwrap();
    let gate = hold(&runtime, &parts[0]);
    explode(&runtime, "first", &parts[0]);
    explode(&runtime, "second", &parts[1]);
    assert!(parts[1].to_vec().is_err());
    drop(gate);
    assert!(whole.to_vec().unwrap_err().to_string().contains("\"first\""));
}

#[test]
fn poison_runs_down_a_long_chain_without_recursion() {
    let runtime = cores(1);
    let x = runtime.zeros(1);
    let gate = hold(&runtime, &x);
    let task = runtime.task("refuses", x.read_write());
    task.try_cpu(|_| "x".parse::<u8>().map(drop)).submit().unwrap();
    (0..60_000).for_each(|_| affine(&runtime, On::Cpu, &x, 1, 1));
    drop(gate);
    assert!(x.to_vec().unwrap_err().to_string().contains("invalid digit"));
}

#[test]
fn a_refused_launch_fails_its_task_and_the_device_goes_on() {
    let simulator = simulator(1);
    let runtime = simulated("gpu", &[&simulator]).build().unwrap();
    let [bad, wrong, good] = [(); 3].map(|()| runtime.zeros(2));
    simulator.fail_next(Failure::Launch, 0);
    affine(&runtime, On::Device, &bad, 1, 1);
    affine(&runtime, On::Device, &bad, 1, 1);
    assert!(matches!(bad.to_vec(), Err(Error::TaskFailed { .. })));

    let affine_kernel = kernel("affine");
    let task = runtime.task("wrong", wrong.read());
    task.opencl(move |queue, x| queue.launch(&affine_kernel, 2, (x.with_offset(), 1u64, 1u64)))
        .submit()
        .unwrap();
    affine(&runtime, On::Device, &good, 1, 1);
    assert_eq!(good.to_vec().unwrap(), [1, 1]);
    assert_eq!(wrong.to_vec().unwrap(), [0, 0]);
}

#[test]
fn a_late_fault_names_the_tasks_in_flight_and_spares_what_the_host_has() {
    let simulator = simulator(2);
    let runtime = simulated("cpu:1,gpu", &[&simulator]).build().unwrap();
    let [only_there, also_here, victim] = [(); 3].map(|()| runtime.zeros(2));
    affine(&runtime, On::Device, &only_there, 1, 1);
    affine(&runtime, On::Device, &also_here, 1, 2);
    assert_eq!(also_here.to_vec().unwrap(), [2, 2]);
    runtime.wait_all().unwrap();

    let crash = kernel("crash");
    let task = runtime.task("wild pointer", victim.read_write());
    task.opencl(move |queue, x| queue.launch(&crash, 1, x)).submit().unwrap();
    let error = victim.to_vec().unwrap_err();
    assert!(matches!(error, Error::DeviceFailed { .. }));
    assert!(error.to_string().contains("\"wild pointer\""), "{error}");
    assert!(matches!(only_there.to_vec(), Err(Error::DeviceFailed { .. })));

    affine(&runtime, On::Either, &also_here, 1, 1);
    assert_eq!(also_here.to_vec().unwrap(), [3, 3]);
    let refusal = runtime.task("more", ()).opencl(|_, ()| Ok(())).submit().unwrap_err();
    assert!(refusal.to_string().contains("wild pointer"), "{refusal}");
}

#[test]
fn a_device_with_less_memory_than_it_claims_evicts_or_says_so() {
    let simulator = simulator(3);
    let runtime = simulated("gpu", &[&simulator]).build().unwrap();
    let [old, new] = [100, 200].map(|len| runtime.zeros(len));
    affine(&runtime, On::Device, &old, 1, 1);
    runtime.wait_all().unwrap();
    simulator.fail_next(Failure::Allocation, 0);
    affine(&runtime, On::Device, &new, 1, 2);
    assert_eq!((new.to_vec().unwrap(), old.to_vec().unwrap()), (vec![2; 200], vec![1; 100]));
    assert_eq!(device_statistics(&runtime).evictions, 1);
}

#[test]
fn a_device_without_f64_gets_no_f64_work() {
    let simulator = simulator(4).without_f64();
    let runtime = simulated("cpu:1,gpu", &[&simulator]).build().unwrap();
    let (double, single) = (runtime.zeros::<f64>(1), runtime.zeros::<f32>(1));
    let task = runtime.task("double", double.write()).flops(1e12);
    task.cpu(|x| x.fill(0.1)).opencl(|_, _| Ok(())).submit().unwrap();
    assert_eq!(double.to_vec().unwrap(), [0.1]);
    assert_eq!(device_statistics(&runtime).tasks, 0);

    let inferred = runtime.task("double", double.read()).opencl(|_, _| Ok(())).submit();
    let declared = runtime.task("inside", single.read()).opencl(|_, _| Ok(())).needs_f64().submit();
    for outcome in [inferred, declared] {
        assert!(outcome.unwrap_err().to_string().contains("needs f64"));
    }
}

#[test]
fn a_task_that_no_worker_can_run_is_refused() {
    let on_cores = cores(1).task("kernel", ()).opencl(|_, ()| Ok(())).submit();
    assert!(on_cores.unwrap_err().to_string().contains("no OpenCL device is in use"));
    let runtime = simulated("gpu", &[&simulator(5)]).build().unwrap();
    let on_device = runtime.task("closure", ()).cpu(|()| ()).submit();
    assert!(on_device.unwrap_err().to_string().contains("the cores are not among"));
}

#[test]
fn overlapping_operands_with_a_writer_and_foreign_handles_are_refused() {
    let runtime = cores(1);
    let a = runtime.zeros_matrix::<u8>(4, 4);
    let [top, middle, bottom] = [0..2, 1..3, 2..4].map(|rows| a.block(rows, ..).unwrap());
    let task = runtime.task("overlap", (top.read(), bottom.read(), middle.write()));
    let message = task.cpu(|_| ()).submit().unwrap_err().to_string();
    assert!(message.contains("operands 0 and 2"), "{message}");
    runtime.task("apart", (top.write(), bottom.write())).cpu(|_| ()).submit().unwrap();
    runtime.task("reads", (a.read(), a.read())).cpu(|_| ()).submit().unwrap();

    let foreign = cores(1).task("foreign", a.read()).cpu(|_| ()).submit();
    assert!(foreign.unwrap_err().to_string().contains("another runtime"));
}

#[test]
fn waiting_inside_a_task_is_an_error_and_not_a_hang() {
    let runtime = cores(1);
    let x = runtime.zeros::<u8>(1);
    let (same_runtime, same_x) = (runtime.clone(), x.clone());
    let waits = move |x: &mut [u8]| {
        assert!(matches!(same_runtime.wait_all(), Err(Error::WaitInsideTask)));
        assert!(matches!(same_x.to_vec(), Err(Error::WaitInsideTask)));
        x[0] = 1;
    };
    runtime.task("waits", x.read_write()).cpu(waits).submit().unwrap();
    drop(runtime);
    assert!(matches!(x.view(|_| x.to_vec()), Ok(Err(Error::WaitInsideTask))));
    assert_eq!(x.to_vec().unwrap(), [1]);
}

#[test]
fn sizes_that_wrap_or_exceed_memory_are_errors() {
    let runtime = cores(1);
    assert!(runtime.register_matrix(65536, 65536, vec![0u8; 16]).is_err());
    assert!(runtime.register_strided(2, 3, 1 << 63, vec![0u8; 16]).is_err());
    assert!(runtime.zeros::<u8>(4).slice(2..5).is_err());
    assert!(runtime.zeros::<u8>(4).partition(&[1, usize::MAX, 4]).is_err());
    assert!(runtime.zeros::<u8>(4).chunks(0).is_err());
    assert!(runtime.zeros::<u8>(usize::MAX).chunks(1).is_err());
    let too_many = runtime.zeros_matrix::<u8>(100_000, 100_000).tiles(1, 1).unwrap_err();
    assert!(too_many.to_string().contains("10000000000 pieces"), "{too_many}");
    assert!(matches!(runtime.zeros::<f64>(1 << 50).to_vec(), Err(Error::OutOfMemory { .. })));
    let huge = runtime.zeros_matrix::<f64>(1 << 40, 1 << 40);
    runtime.task("fill", huge.write()).cpu(|_| ()).submit().unwrap();
    assert!(runtime.wait_all().unwrap_err().to_string().contains("host memory"));
}

#[test]
fn values_that_the_host_has_no_room_for_stay_on_their_device() {
    let simulator = simulator(3);
    let runtime = simulated("opencl:0", &[&simulator]).device_memory(1024).build().unwrap();
    let stranded = runtime.zeros::<u32>(1 << 50).slice(..100).unwrap();
    let add = |from: &Vector<u32>, to: &Vector<u32>| {
        let (add, task) = (kernel("add"), runtime.task("add", (from.read(), to.read_write())));
        task.opencl(move |queue, (from, to)| queue.launch(&add, to.len(), (from, to))).submit()
    };
    add(&runtime.register(vec![7; 100]), &stranded).unwrap();
    assert!(matches!(stranded.to_vec(), Err(Error::OutOfMemory { .. })));

    let large = runtime.zeros::<u64>(128);
    affine(&runtime, On::Device, &large, 1, 1);
    assert!(large.to_vec().unwrap_err().to_string().contains("what would be evicted"));

    let rescued = runtime.zeros(100);
    add(&stranded, &rescued).unwrap();
    assert_eq!(rescued.to_vec().unwrap(), [7; 100]);
}
