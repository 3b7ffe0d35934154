use quadriga_runtime::{Runtime, WorkerKind};

use crate::workers::{simulated, simulator};

fn kinds(list: &str) -> Result<Vec<String>, String> {
    let runtime = simulated(list, &[&simulator(0), &simulator(1)]).build();
    let workers = runtime.map_err(|error| error.to_string())?.statistics().workers;
    Ok(workers.iter().map(|worker| worker.kind.to_string()).collect())
}

#[test]
fn a_list_chooses_each_worker_once() {
    assert_eq!(kinds("cpu:2").unwrap(), ["cpu", "cpu"]);
    assert_eq!(kinds(" CPU:1 , opencl:1").unwrap(), ["cpu", "gpu"]);
    assert_eq!(kinds("gpu,opencl:SIMULATED,opencl:0").unwrap(), ["gpu", "gpu"]);
}

#[test]
fn a_list_that_cannot_be_understood_or_met_gets_the_choices() {
    for list in ["cuda", "", "cpu,", "cpu:0", "cpu:many", "cpu:99999999", "opencl:"] {
        assert!(kinds(list).unwrap_err().contains("cpu, cpu:N"), "{list}");
    }
    for list in ["opencl:2", "opencl:radeon"] {
        assert!(kinds(list).unwrap_err().contains("opencl:1 (Simulated GPU"), "{list}");
    }
    let no_gpu = simulated("gpu", &[]).build().unwrap_err().to_string();
    assert!(no_gpu.starts_with("QUADRIGA_DEVICES: there is no GPU"), "{no_gpu}");
    assert!(Runtime::builder().device_memory(0).build().is_err());
    assert!(Runtime::builder().scheduler("fastest").build().is_err());
}

#[test]
fn the_cores_are_those_that_the_process_may_use() {
    let workers = Runtime::builder().devices("cpu").build().unwrap().statistics().workers;
    assert_eq!(workers.len(), std::thread::available_parallelism().unwrap().get());
    assert!(workers.iter().all(|worker| worker.kind == WorkerKind::Core));
}
