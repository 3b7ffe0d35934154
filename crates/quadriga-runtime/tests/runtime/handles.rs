//! The kinds of data, halos and hints.

use std::cell::Cell;

use quadriga_runtime::{Scratch, WorkerClass};

use crate::workers::{
    On, affine, cores, device_statistics, kernel, on_each_device, simulated, simulator,
};

#[test]
fn any_value_that_can_be_sent_is_data_for_the_cores() {
    let runtime = simulated("cpu:2,gpu", &[&simulator(1)]).build().unwrap();
    let (text, not_sync) = (runtime.object(String::from("a")), runtime.object(Cell::new(0)));
    runtime.task("grow", text.read_write()).cpu(|text| text.push('b')).submit().unwrap();
    let task = runtime.task("count", (text.read(), not_sync.read_write())).flops(1e15);
    task.cpu(|(text, count)| count.set(text.len())).opencl(|_, _| Ok(())).submit().unwrap();
    assert_eq!(not_sync.view(Cell::get).unwrap(), 2);
    let refusal = runtime.task("kernel", text.read()).opencl(|_, ()| Ok(())).submit().unwrap_err();
    assert!(refusal.to_string().contains("cannot hold"), "{refusal}");
}

#[test]
fn a_halo_fetches_only_the_edges_of_the_neighbours() {
    let simulator = simulator(2);
    let runtime = simulated("cpu:1,gpu", &[&simulator]).build().unwrap();
    let parts = runtime.zeros::<u64>(3000).chunks(1000).unwrap();
    affine(&runtime, On::Device, &parts[0], 1, 1);
    affine(&runtime, On::Device, &parts[2], 1, 2);
    let middle = parts[1].with_halo(2);
    assert_eq!((middle.position(), middle.len(), parts[0].with_halo(2).len()), (998, 1004, 1002));
    assert_eq!(middle.view(|x| x.iter().sum::<u64>()).unwrap(), 6);
    assert_eq!(simulator.counts().downloaded_bytes, 32);

    let corner = runtime.zeros_matrix::<u8>(10, 10).block(4..10, 0..3).unwrap().with_halo(1);
    assert_eq!((corner.position(), corner.rows(), corner.cols()), ((3, 0), 7, 4));
}

#[test]
fn a_box_of_a_block_is_indexed_from_its_own_corner_on_cores_and_devices() {
    for builder in on_each_device("cpu:1,opencl:0") {
        let runtime = builder.build().unwrap();
        let whole = runtime.register_block([3, 4, 5], (0..60u64).collect()).unwrap();
        let inner = whole.block([1..3, 2..4, 1..5]).unwrap().block([0..2, 0..2, 2..4]).unwrap();
        assert_eq!(inner.to_vec().unwrap(), [43, 44, 46, 47, 55, 56, 58, 59]);
        let affine = kernel("affine");
        let task = runtime.task("corner", inner.read_write()).opencl(move |queue, view| {
            let matrix = view.matrix();
            let last = matrix.block(view.strides()[0] + view.strides()[1]..matrix.rows(), 1..2);
            queue.launch(&affine, 1, (last, 0u64, 1u64, 1000u64))
        });
        task.submit().unwrap();
        let task = runtime.task("copy", inner.read_write());
        task.cpu(|mut view| view[[0, 1, 0]] = view[[1, 1, 1]]).submit().unwrap();
        let values = whole.to_vec().unwrap();
        assert_eq!((values[45], values[46], values[59]), (45, 1059, 1059));
        assert!(whole.block([0..4, 0..1, 0..1]).is_err());
        assert!(runtime.register_block([1 << 32, 1 << 32, 16], vec![0u8; 16]).is_err());
    }
}

#[test]
fn rows_of_a_sparse_matrix_are_operands_and_a_malformed_one_is_refused() {
    for builder in on_each_device("cpu:2,opencl:0") {
        let runtime = builder.build().unwrap();
        let a =
            runtime.register_csr((5, 3), vec![0, 0, 2, 2, 3, 3], vec![0, 2, 1], vec![1u64, 2, 3]);
        let (a, x, y) = (a.unwrap(), runtime.register(vec![1, 10, 100]), runtime.zeros::<u64>(5));
        for rows in [0..2, 2..5] {
            let (part, y) = (a.slice(rows.clone()).unwrap(), y.slice(rows).unwrap());
            let affine = kernel("affine");
            let task = runtime.task("shift", part.read_write()).opencl(move |queue, a| {
                queue.launch(&affine, a.values.len(), (a.values.with_offset(), 1u64, 1u64))
            });
            task.submit().unwrap();
            let task = runtime.task("product", (part.read(), x.read(), y.write()));
            task.cpu(|(a, x, y)| {
                for (row, y) in y.iter_mut().enumerate() {
                    *y = a.row(row).map(|at| a.values[at] * x[a.columns[at] as usize]).sum();
                }
            })
            .submit()
            .unwrap();
        }
        assert_eq!(y.to_vec().unwrap(), [0, 302, 0, 40, 0]);
    }
    let refusal = |rows, offsets, columns| {
        cores(1).register_csr((rows, 2), offsets, columns, vec![1u8; 2]).unwrap_err().to_string()
    };
    assert!(refusal(4, vec![0, 2], vec![0, 1]).contains("2 offsets"));
    assert!(refusal(2, vec![0, 3, 2], vec![0, 1]).contains("row 1"));
    assert!(refusal(1, vec![0, 2], vec![0, 2]).contains("column 2"));
}

#[test]
fn a_prefetch_moves_data_early_and_a_discard_spares_the_write_back() {
    let simulator = simulator(3);
    let runtime = simulated("gpu", &[&simulator]).device_memory(8000).build().unwrap();
    let [x, y] = [(); 2].map(|()| runtime.register(vec![1u64; 1000]));
    x.prefetch(WorkerClass::Device(0)).unwrap();
    runtime.wait_all().unwrap();
    assert_eq!(runtime.statistics().bytes_moved, 8000);
    affine(&runtime, On::Device, &x, 1, 1);
    x.discard().unwrap();
    runtime.wait_all().unwrap();
    affine(&runtime, On::Device, &y, 1, 1);
    y.prefetch(WorkerClass::Cores).unwrap();
    runtime.wait_all().unwrap();
    assert_eq!(
        (runtime.statistics().bytes_moved, device_statistics(&runtime).evictions),
        (24_000, 0)
    );
    assert_eq!(y.to_vec().unwrap(), [2; 1000]);
    assert_eq!(runtime.statistics().bytes_moved, 24_000);
}

#[test]
fn devices_of_different_platforms_work_on_one_handle() {
    let devices = vec![quadriga_opencl::test_device(), simulator(4).device()];
    let builder = quadriga_runtime::Runtime::builder().devices("opencl:0,opencl:1");
    let runtime = quadriga_runtime::choose_among(builder, devices).build().unwrap();
    let x = runtime.zeros::<u64>(5000);
    for step in 0..10 {
        let affine = kernel("affine");
        let task = runtime.task("step", x.read_write()).on(WorkerClass::Device(step % 2));
        task.opencl(move |queue, x| queue.launch(&affine, 5000, (x.with_offset(), 2u64, 1u64)))
            .submit()
            .unwrap();
    }
    assert_eq!(x.to_vec().unwrap(), [1023; 5000]);
    assert!(runtime.statistics().workers.iter().all(|device| device.tasks == 5));
}

#[test]
fn scratch_is_not_allocated_until_its_task_runs() {
    let runtime = simulated("cpu:1,gpu", &[&simulator(5)]).build().unwrap();
    let gate = crate::workers::hold(&runtime, &runtime.zeros(1));
    let task = runtime.task("huge", Scratch::<u8>::new(1 << 60)).cpu(|_| ()).submit().unwrap();
    assert!(!task.is_done());
    drop(gate);
    assert!(runtime.wait(&task).unwrap_err().to_string().contains("host memory"));
}

#[test]
fn every_row_and_then_every_column_can_be_used_without_a_cell_for_each_element() {
    // With nine million cells, this would take gigabytes and minutes.
    let (runtime, side) = (cores(2), 3000);
    let matrix = runtime.zeros_matrix::<u8>(side, side);
    let rows = (0..side).map(|row| (row..row + 1, 0..side, 1));
    for (rows, cols, amount) in rows.chain((0..side).map(|col| (0..side, col..col + 1, 2))) {
        let line = matrix.block(rows, cols).unwrap();
        line.view_mut(|mut line| line.column_mut(0)[0] += amount).unwrap();
    }
    let values = matrix.to_vec().unwrap();
    assert_eq!([values[0], values[1], values[side], values[side + 1]], [3, 1, 2, 0]);
    assert_eq!(values.iter().map(|&value| usize::from(value)).sum::<usize>(), 3 * side);
}
