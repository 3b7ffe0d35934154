//! The modes, parts and hints of blocks, sparse matrices and objects.

use std::collections::BTreeMap;

use quadriga_runtime::{Block, Csr, Reduction, Runtime, WorkerClass};

use crate::workers::{On, affine, cores, hold, kernel, on_each_device, simulated, simulator};

fn indices([nx, ny, nz]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..nx * ny * nz).map(move |at| [at % nx, at / nx % ny, at / (nx * ny)])
}

/// Of shape 3 x 4 x 5, with each element's place in memory as its value.
fn numbered(runtime: &Runtime) -> Block<u64, 3> {
    runtime.register_block([3, 4, 5], (0..60).collect()).unwrap()
}

#[test]
fn a_stencil_on_parts_with_halos_gives_the_sequential_result_whichever_axis_is_cut() {
    let runtime = cores(2);
    let whole = numbered(&runtime);
    let is_near = |a: [usize; 3], b: [usize; 3]| (0..3).all(|axis| a[axis].abs_diff(b[axis]) <= 1);
    let sum_near = |centre| {
        let near = indices(whole.shape()).zip(0..).filter(|&(index, _)| is_near(index, centre));
        near.map(|(_, value)| value).sum::<u64>()
    };
    let expected: Vec<u64> = indices(whole.shape()).map(sum_near).collect();
    for [first, second] in [[0, 1], [1, 2], [2, 0]] {
        let result = runtime.zeros_block::<u64, 3>(whole.shape()).unwrap();
        let cut = |block: &Block<u64, 3>| {
            let lengths = [1, 0, block.shape()[second] - 1];
            let slabs = block.chunks(first, 2).unwrap().into_iter();
            slabs.flat_map(|slab| slab.partition(second, &lengths).unwrap()).collect::<Vec<_>>()
        };
        for (part, target) in cut(&whole).iter().zip(cut(&result)) {
            let source = part.with_halo(1);
            let (corner, outer_corner) = (part.position(), source.position());
            let task = runtime.task("stencil", (source.read(), target.write()));
            task.cpu(move |(source, mut target)| {
                for index in indices(target.shape()) {
                    let centre = [0, 1, 2].map(|a| index[a] + corner[a] - outer_corner[a]);
                    let near = indices(source.shape()).filter(|&other| is_near(other, centre));
                    target[index] = near.map(|other| source[other]).sum();
                }
            })
            .submit()
            .unwrap();
        }
        assert_eq!(result.to_vec().unwrap(), expected);
    }
    let halo = whole.block([0..1, 2..3, 3..5]).unwrap().with_halo(usize::MAX);
    assert_eq!((halo.position(), halo.shape()), ([0; 3], [3, 4, 5]));
}

#[test]
fn a_block_is_not_cut_or_made_in_a_way_that_makes_no_sense() {
    let runtime = cores(1);
    let whole = numbered(&runtime);
    assert!(whole.chunks(3, 1).unwrap_err().to_string().contains("no axis 3"));
    assert!(whole.chunks(0, 0).unwrap_err().to_string().contains("size 0"));
    assert!(whole.partition(1, &[1, 2]).unwrap_err().to_string().contains("add up to 3"));
    assert!(runtime.zeros_block::<u8, 3>([1 << 32; 3]).is_err());
    assert_eq!(runtime.zeros_block::<u8, 2>([0, 3]).unwrap().to_vec().unwrap(), [0; 0]);
}

#[test]
fn writing_or_discarding_a_box_spares_what_lies_between_its_elements() {
    for builder in on_each_device("cpu:1,opencl:0") {
        let runtime = builder.build().unwrap();
        let whole = numbered(&runtime);
        // Elements 1, 4 and 7 of each layer.
        let sparse_box = whole.block([1..2, 0..3, 0..5]).unwrap();
        sparse_box.discard().unwrap();
        let affine = kernel("affine");
        let task = runtime.task("clear", sparse_box.write()).opencl(move |queue, view| {
            let [_, step, _] = view.strides();
            indices(view.shape()).try_for_each(|[_, j, k]| {
                let element = view.matrix().block(j * step..j * step + 1, k..k + 1);
                queue.launch(&affine, 1, (element, 0u64, 0u64, 0u64))
            })
        });
        task.submit().unwrap();
        let expected = (0..60).map(|at| if [1, 4, 7].contains(&(at % 12)) { 0 } else { at });
        assert_eq!(whole.to_vec().unwrap(), expected.collect::<Vec<_>>());
    }
}

#[test]
fn a_layer_that_is_written_or_discarded_is_not_fetched_and_is_good_again() {
    let simulator = simulator(1);
    let runtime = simulated("cpu:1,gpu", &[&simulator]).build().unwrap();
    let layers = numbered(&runtime).chunks(2, 1).unwrap();
    for layer in &layers {
        runtime.task("bad", layer.read_write()).try_cpu(|_| Err("no")).submit().unwrap();
    }
    runtime.task("fill", layers[0].write()).opencl(|_, _| Ok(())).submit().unwrap();
    layers[1].discard().unwrap();
    assert_eq!([0, 1, 2].map(|index| layers[index].wait().is_ok()), [true, true, false]);
    assert_eq!(simulator.counts().uploads, 0);
}

#[test]
fn overlapping_boxes_are_reduced_into_commuted_on_and_viewed() {
    let runtime = cores(2);
    let (whole, sum) = (numbered(&runtime), Reduction::new(0, u64::wrapping_add));
    let mut expected: Vec<u64> = (0..60).collect();
    for (amount, corner) in (100..).zip(indices([2, 3, 4])) {
        let part = whole.block(corner.map(|start| start..start + 2)).unwrap();
        let task = runtime.task("deposit", part.reduce(&sum));
        task.cpu(move |mut part| part[[1, 0, 1]] += amount).submit().unwrap();
        let task = runtime.task("count", part.commute());
        task.cpu(|mut part| part[[0, 1, 0]] += 1).submit().unwrap();
        part.view_mut(|mut part| part[[1, 1, 1]] *= 2).unwrap();
        let at = corner[0] + 3 * corner[1] + 12 * corner[2];
        expected[at + 13] += amount;
        expected[at + 3] += 1;
        expected[at + 16] *= 2;
    }
    assert_eq!(whole.to_vec().unwrap(), expected);
    assert_eq!(whole.view(|all| all[[2, 1, 3]]).unwrap(), expected[41]);
}

/// Rows of 0, 2, 0, 1 and 1 entries.
fn sparse(runtime: &Runtime) -> Csr<u64> {
    runtime.register_csr((5, 3), vec![0, 0, 2, 2, 3, 4], vec![0, 2, 1, 2], vec![1; 4]).unwrap()
}

#[test]
fn a_sparse_matrix_is_assembled_in_every_mode() {
    let runtime = cores(2);
    let (a, sum) = (sparse(&runtime), Reduction::new(0, u64::wrapping_add));
    runtime.task("bad", a.read_write()).try_cpu(|_| Err("no")).submit().unwrap();
    assert!(a.wait().is_err());
    for rows in a.chunks(2).unwrap() {
        let first = rows.position();
        let task = runtime.task("number", rows.write()).cpu(move |a| {
            for row in 0..a.offsets.len() - 1 {
                a.row(row).for_each(|at| a.values[at] = 10 * (first + row) as u64);
            }
        });
        task.submit().unwrap();
    }
    for rows in a.partition(&[1, 0, 3, 1]).unwrap() {
        let task = runtime.task("add the column", rows.reduce(&sum));
        task.cpu(|a| a.values.iter_mut().zip(a.columns).for_each(|(x, &col)| *x += u64::from(col)))
            .submit()
            .unwrap();
    }
    let task = runtime.task("add 100", a.slice(3..).unwrap().commute());
    task.cpu(|a| a.values.iter_mut().for_each(|x| *x += 100)).submit().unwrap();
    assert_eq!(a.values().to_vec().unwrap(), [10, 12, 131, 142]);
    assert!(a.partition(&[4]).unwrap_err().to_string().contains("add up to 4"));
}

#[test]
fn a_sparse_matrix_is_prefetched_whole_and_a_discard_keeps_its_pattern() {
    let simulator = simulator(2);
    let runtime = simulated("cpu:1,gpu", &[&simulator]).build().unwrap();
    let a = sparse(&runtime);
    a.prefetch(WorkerClass::Devices).unwrap();
    runtime.wait_all().unwrap();
    assert_eq!(simulator.counts().uploaded_bytes, 6 * 8 + 4 * 4 + 4 * 8);
    affine(&runtime, On::Device, a.values(), 2, 0);
    a.discard().unwrap();
    let task = runtime.task("pattern", a.read()).cpu(|a| assert_eq!(a.columns[a.row(1)], [0, 2]));
    runtime.wait(&task.submit().unwrap()).unwrap();
    assert_eq!(simulator.counts().downloads, 0);
}

#[test]
fn an_object_that_is_overwritten_is_good_again() {
    let runtime = cores(1);
    let text = runtime.object(String::from("old"));
    runtime.task("bad", text.read_write()).try_cpu(|_| Err("no")).submit().unwrap();
    assert!(text.wait().is_err());
    runtime.task("replace", text.write()).cpu(|text| *text = "new".into()).submit().unwrap();
    assert_eq!(text.view(String::clone).unwrap(), "new");
}

#[test]
fn contributions_to_an_object_run_in_any_order_and_are_merged_in_submission_order() {
    type Groups = BTreeMap<u64, Vec<u64>>;
    let merge = |total: &mut Groups, part: Groups| {
        part.into_iter().for_each(|(key, values)| total.entry(key).or_default().extend(values));
    };
    let runtime = cores(2);
    let groups = runtime.object(Groups::from([(0, vec![100])]));
    let inputs = runtime.register((0..20).collect()).chunks(1).unwrap();
    let gate = hold(&runtime, &inputs[0]);
    let contribute = |input: &quadriga_runtime::Vector<u64>| {
        let task = runtime.task("group", (input.read(), groups.reduce(merge)));
        task.cpu(|(input, part)| *part = [(input[0] % 2, vec![input[0]])].into()).submit().unwrap()
    };
    let tickets: Vec<_> = inputs.iter().map(contribute).collect();
    runtime.wait(&tickets[1]).unwrap();
    drop(gate);
    let evens = [100].into_iter().chain((0..20).step_by(2)).collect();
    let expected = Groups::from([(0, evens), (1, (1..20).step_by(2).collect())]);
    assert_eq!(groups.view(Groups::clone).unwrap(), expected);
}
