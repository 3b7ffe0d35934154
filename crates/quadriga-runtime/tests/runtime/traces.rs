use std::collections::HashMap;

use serde_json::Value;

use crate::workers::{kernel, simulated, simulator};

#[test]
fn no_span_on_a_device_starts_before_its_predecessors_end() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    let simulator = simulator(9);
    let runtime = simulated("opencl:0", &[&simulator]).trace(&path).build().unwrap();
    let cells = Vec::from_iter((0..6).map(|_| runtime.register(vec![1u32])));
    let mut random = fastrand::Rng::with_seed(9);
    for step in 0..600 {
        let from = random.usize(..6);
        let (add, to) = (kernel("add"), &cells[(from + random.usize(1..6)) % 6]);
        // Long enough, by their own account, to be spread over the queues.
        let task = runtime.task(format!("add {step}"), (cells[from].read(), to.read_write()));
        task.opencl(move |queue, views| queue.launch(&add, 1, views)).flops(1e9).submit().unwrap();
    }
    runtime.wait_all().unwrap();
    drop((runtime, cells));

    let trace: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let spans: HashMap<u64, &Value> =
        events.iter().filter_map(|event| Some((event["args"]["id"].as_u64()?, event))).collect();
    let mut across_queues = 0;
    for task in events.iter().filter_map(|event| event["args"]["tasks"].as_array()).flatten() {
        let id = task[0].as_u64().unwrap();
        for distance in task[2].as_array().unwrap() {
            let (before, after) = (spans[&(id - distance.as_u64().unwrap())], spans[&id]);
            let time = |span: &Value, key: &str| span[key].as_f64().unwrap();
            let end = time(before, "ts") + time(before, "dur");
            assert!(end <= time(after, "ts") + 0.002, "{before} overlaps {after}");
            across_queues += usize::from(before["tid"] != after["tid"]);
        }
    }
    assert!(across_queues > 20, "only {across_queues} edges join two queues");
}
