//! `quadriga bench`.

use crate::sandbox::{Sandbox, number};

#[test]
fn every_listed_benchmark_runs_and_checks_its_result() {
    let sandbox = Sandbox::new();
    let mut listed = sandbox.run("bench --list --json").expect(0, &[]).json()["benchmarks"].take();
    listed.as_array_mut().unwrap().retain(|benchmark| benchmark["name"] != "skipped-task");
    let device = std::env::var("QUADRIGA_TEST_DEVICE").unwrap_or("pocl".into());
    let everywhere = format!("bench --size 100 --json --devices cpu,opencl:{device}");
    let object = sandbox.run(&everywhere).expect(0, &["it needs several ranks"]).json();
    let (listed, results) = (listed.as_array().unwrap(), object["benchmarks"].as_array().unwrap());
    assert!(!listed.is_empty() && listed.len() == results.len());
    for (benchmark, result) in listed.iter().zip(results) {
        assert!(result["name"] == benchmark["name"] && result["size"] == 100);
        assert!(["seconds", "repeats"].iter().all(|key| number(&result[key]) > 0.0));
        assert!(number(&result["error"]) < 1e-3);
    }
    assert!(object["workers"].as_array().unwrap().iter().any(|w| number(&w["tasks"]) > 0.0));

    assert!(number(&results[0]["gflops"]) > 0.0);
    sandbox.run("bench --size 20 --devices cpu").expect(0, &["chain is left out"]);
    let family = sandbox
        .run("bench fft --size 64 --devices cpu")
        .expect(0, &["fft-plan is left out"])
        .stdout;
    assert!(family.contains("fft-2d") && !family.contains("gemm"), "{family}");
    sandbox.run("bench chain --devices cpu").expect(2, &["no OpenCL device"]);
    let streamed =
        format!("bench gemm-from-host --size 700 --device-memory 3MB --devices opencl:{device}");
    let object = sandbox.run(&format!("{streamed} --json")).expect(0, &[]).json();
    assert!(number(&object["workers"][0]["evictions"]) > 0.0);

    let name = listed[0]["name"].as_str().unwrap();
    assert!(sandbox.run("bench --list").stdout.contains(name));
    let text = sandbox.run(&format!("bench {name} --size 64")).expect(0, &[]).stdout;
    assert_eq!(text.matches("FLOP/s").count(), 1, "{text}");
    sandbox.run("bench nonsense").expect(2, &["nonsense", name]);
}

#[test]
fn a_size_that_cannot_be_run_is_refused() {
    for size in ["0", "4000000", "18446744073709551615"] {
        let ran = Sandbox::new().run(&format!("bench --size {size} --json"));
        assert!(ran.expect(2, &[]).json()["error_message"].is_string());
    }
}
