use bytemuck::{Pod, Zeroable};
use quadriga_core::{C32, Element};
use quadriga_opencl::{Arguments, Context, Kernel, Launch, Local, Program};

use crate::*;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Affine {
    scale: f32,
    shift: i32,
    padding: [[f32; 10]; 7],
}

impl Element for Affine {
    const OPENCL_NAME: &'static str = "Affine";
}

fn named(name: &str) -> Kernel {
    kernel(&Program::from_source("launches.cl", include_str!("launches.cl")).load().unwrap(), name)
}

#[test]
fn scalars_vectors_structs_and_local_memory_reach_the_kernel() {
    let (_, mut stream) = real();
    let x: Vec<_> = (0..1024).map(|i| C32::new(i as f32, 1.0)).collect();
    let (x, y) = (stream.upload(&x).unwrap(), stream.upload(&[0f32; 1024]).unwrap());
    // The table's buffer is larger than most devices' constant memory.
    let table = stream.upload(&[7i32].repeat(1 << 20)).unwrap();
    fn values() -> impl Arguments {
        let map = Affine { scale: 2.0, shift: -3, ..Affine::zeroed() };
        (map, [1f32, 0.0, 10.0, 0.0], 5u8).bundled()
    }
    let views = (
        x.vector::<C32>(0, 1024, false).unwrap(),
        table.vector::<i32>(0, 2, false).unwrap(),
        y.vector::<f32>(0, 1024, true).unwrap(),
    );
    let arguments = (values(), views, Local::of::<f32>(32));
    stream.queue().launch(&named("mixed"), Launch::groups(32, 32), arguments).unwrap();
    let expected: Vec<_> = (0..1024).map(|i| ((i ^ 31) + 10) as f32 * 2.0 + 9.0).collect();
    assert_eq!(stream.download::<f32>(&y, 1024).unwrap(), expected);
}

#[test]
fn a_wrong_argument_is_refused_with_the_parameters_name() {
    let (context, mut stream) = real();
    let buffer = context.buffer(64).unwrap();
    let (queue, twice, opaque) = (stream.queue(), named("twice"), named("opaque"));
    let x = buffer.vector::<u32>(0, 4, true).unwrap();
    let read_only = buffer.vector::<u32>(0, 4, false).unwrap();
    let floats = buffer.vector::<f32>(0, 4, true).unwrap();
    let longs = buffer.vector::<u64>(0, 4, true).unwrap();
    let map = Affine::zeroed();
    assert_mentions(queue.launch(&twice, 4, (x, 1u64)), &["twice", "uint* to", "a value of type"]);
    assert_mentions(queue.launch(&twice, 4, x), &["takes 2", "uint* from", "given 1"]);
    assert_mentions(queue.launch(&twice, 4, (floats, x)), &["uint* from", "float"]);
    assert_mentions(queue.launch(&twice, 4, (x, read_only)), &["uint* to", "read-only"]);
    assert_mentions(queue.launch(&twice, 4, (x, Local::of::<u32>(4))), &["uint* to", "local"]);
    assert_mentions(queue.launch(&named("roomy"), 4, (x, x)), &["uint* extra", "Local::of"]);
    assert_mentions(queue.launch(&opaque, 1, (floats, floats)), &["Affine map", "takes a value"]);
    assert_mentions(queue.launch(&opaque, 1, (0u64, floats)), &["Affine map", "288", "8 bytes"]);
    assert_mentions(queue.launch(&opaque, 1, (map, longs)), &["real* x", "4 bytes", "8 bytes"]);
    assert_mentions(queue.launch(&named("absent"), 1, ()), &["absent", "launches.cl", "twice"]);
    assert_eq!(stream.issued(), 0);
}

#[test]
fn a_launch_beyond_a_limit_is_refused_with_the_request_and_the_limit() {
    let (context, mut stream) = real();
    let (buffer, info) = (stream.upload(&[0u32]).unwrap(), context.info());
    let x = buffer.vector::<u32>(0, 1, true).unwrap();
    let (queue, roomy, fixed) = (stream.queue(), named("roomy"), named("fixed"));
    let (limit, some) = (queue.max_group_size(&roomy).unwrap(), Local::of::<u32>(1));
    let too_many = queue.launch(&roomy, Launch::groups(1, [limit, 2]), (x, some));
    assert_mentions(too_many, &[&format!("{limit}×2"), &format!("limit of {limit}")]);
    let all = Local::of::<u32>(info.local_memory as usize / 4);
    let (given, limit) = (format!("{} in arguments", info.local_memory), info.local_memory);
    assert_mentions(queue.launch(&roomy, 1, (x, all)), &[&given, &format!("is {limit}")]);
    assert_mentions(queue.launch(&roomy, 1, (x, Local::of::<u32>(usize::MAX))), &["local memory"]);
    assert_mentions(queue.launch(&roomy, Launch::new(10).group(4), (x, some)), &["10", "size 4"]);
    assert_mentions(queue.launch(&roomy, Launch::groups(3, 0), (x, some)), &["empty"]);
    assert_mentions(queue.launch(&roomy, [usize::MAX, 2], (x, some)), &["overflows"]);
    assert_mentions(queue.launch(&fixed, Launch::groups(1, 8), x), &["4×2", "not 8"]);
    queue.launch(&fixed, [8, 8], x).unwrap();
    assert_eq!(stream.download::<u32>(&buffer, 1).unwrap(), [42]);
}

#[test]
fn a_device_refuses_f64_dimensions_and_buffers_that_it_lacks() {
    let (simulator, other, _) = simulated(0);
    let context = Context::new(&simulator.without_f64().device(), None).unwrap();
    let (mut stream, buffer) = (context.stream().unwrap(), context.buffer(1 << 17).unwrap());
    let text = "kernel void k(double alpha) {} kernel void c(constant uint* table) {}";
    let program = Program::from_source("p.cl", text).load().unwrap();
    let (queue, foreign) = (stream.queue(), other.buffer(4).unwrap());
    assert_mentions(queue.launch(&kernel(&program, "k"), 1, 1f64), &["alpha", "no f64"]);
    let x = buffer.vector::<u32>(0, 1 << 15, true).unwrap();
    assert_mentions(queue.launch(&kernel(&program, "c"), 1, x), &["table", "131072", "65536"]);
    let deep = Launch::groups(1, [1, 1, 128]);
    assert_mentions(queue.launch(&add(), deep, (1u32, x)), &["1×1×128", "64 in dimension 2"]);
    let foreign = foreign.vector::<u32>(0, 1, true).unwrap();
    assert_mentions(queue.launch(&add(), 1, (1u32, foreign)), &["uint* x", "another device"]);
}

#[test]
fn a_bare_view_starts_at_its_first_element_and_is_packed() {
    let (_, mut stream) = real();
    let buffer = stream.upload(&(0..12).collect::<Vec<u32>>()).unwrap();
    let (whole, queue) = (buffer.vector::<u32>(0, 12, true).unwrap(), stream.queue());
    let matrix = whole.as_matrix(4, 3);
    queue.launch(&named("twice"), 4, (whole.slice(8..12), matrix.block(1..3, 0..2))).unwrap();
    // One view twice is one temporary, and blocks that interleave do not overlap.
    let (top, bottom) = (matrix.block(0..1, 0..3), matrix.block(3..4, 0..3));
    queue.launch(&named("both"), 3, (top, top)).unwrap();
    queue.launch(&named("both"), 3, (bottom, top)).unwrap();
    let overlapping = queue.launch(&named("both"), 3, (top, whole.slice(2..5)));
    assert_mentions(overlapping, &["first", "second", "overlap"]);
    let expected = [2100, 16, 18, 103, 2104, 20, 22, 107, 2108, 9, 10, 111];
    assert_eq!(stream.download::<u32>(&buffer, 12).unwrap(), expected);
}

#[test]
fn views_with_their_offsets_and_strides_are_not_copied() {
    let (_, mut stream) = real();
    let (row, a) = (stream.upload(&[1u32, 2, 3]).unwrap(), stream.upload(&[0u32; 9]).unwrap());
    let row = row.vector::<u32>(0, 3, false).unwrap().slice(1..3);
    let block = a.matrix::<u32>(0, 3, 3, 3, true).unwrap().block(1..3, 1..3);
    let before = stream.issued();
    stream.queue().launch(&named("add_row"), [2, 2], (row.with_offset(), block.strided())).unwrap();
    assert_eq!(stream.issued(), before + 1);
    assert_eq!(stream.download::<u32>(&a, 9).unwrap(), [0, 0, 0, 0, 2, 2, 0, 3, 3]);
}

#[test]
fn views_stay_within_their_buffers_and_may_be_empty() {
    let (simulator, context, mut stream) = simulated(0);
    let (buffer, empty) = (context.buffer(64).unwrap(), context.buffer(0).unwrap());
    assert_mentions(buffer.matrix::<u32>(0, 65536, 65536, 65536, true), &["16 elements"]);
    assert!(buffer.vector::<u32>(1 << 32, 1, true).is_err());
    assert!(buffer.vector::<u32>(usize::MAX / 4, 2, true).is_err());
    assert!(buffer.matrix::<u32>(0, 4, 2, 3, true).is_err());
    let nothing = empty.vector::<u32>(5, 0, true).unwrap();
    stream.queue().launch(&add(), 0, (1u32, nothing)).unwrap();
    assert_eq!(stream.issued(), 0);
    simulator.define("add", |_| Ok(()));
    stream.queue().launch(&add(), 1, (1u32, nothing)).unwrap();
    stream.wait(1).unwrap();
    assert_eq!((stream.issued(), simulator.violations()), (1, vec![]));
}

#[test]
fn only_changed_arguments_are_set_though_handles_are_recycled() {
    let (simulator, _, mut stream) = simulated(0);
    for round in 0..5u32 {
        let x = stream.upload(&[round]).unwrap();
        for _ in 0..10 {
            stream.queue().launch(&add(), 1, (3u32, x.vector::<u32>(0, 1, true).unwrap())).unwrap();
        }
        assert_eq!(stream.download::<u32>(&x, 1).unwrap(), [round + 30]);
    }
    assert_eq!(simulator.counts().arguments_set, 1 + 5);
}

#[test]
fn temporaries_are_reused_and_few_stay_idle() {
    let simulator = simulated(0).0.with_memory(64 << 20, 16 << 20);
    let mut stream = Context::new(&simulator.device(), None).unwrap().stream().unwrap();
    let mut use_one = |len| {
        let queue = stream.queue();
        queue.with_temporary::<u32, _>(len, |queue, x| queue.launch(&add(), 1, (1u32, x))).unwrap();
    };
    (0..20).for_each(|_| use_one(1000));
    assert_eq!(simulator.counts().buffers_created, 1);
    (1..60).for_each(|step| use_one(step * 5000));
    assert!(simulator.counts().live_bytes <= 1 << 20);
}
