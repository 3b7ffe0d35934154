//! `quadriga tune`, always on PoCL: a GPU must not be made to crash or hang.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use quadriga_opencl::discover;
use quadriga_tuning::{Class, Database, Entry, Family, Number, Target, Variant};

use crate::sandbox::{Ran, Sandbox, number};

/// The packed kernel has one `do` loop. Through this macro, its variants of 96 rows fail to build,
/// crash, hang or give wrong sums, by their columns.
const SABOTAGE: &str = "-Ddo=(void)sizeof(char[ROWS==96&&COLS==48?-1:1]);\
                        if(ROWS==96&&COLS==64)*(volatile/**/global/**/int*)8=1;\
                        if(ROWS==96&&COLS==96&&!index)for(volatile/**/int/**/i=1;i;);\
                        if(ROWS==96&&COLS==128)target.alpha=1;do";

fn command(sandbox: &Sandbox, line: &str) -> Command {
    let mut command = sandbox.command(line);
    command.env("QUADRIGA_CACHE_DIR", sandbox.path("cache")).env("QUADRIGA_DEVICES", "opencl:pocl");
    command
}

fn run(sandbox: &Sandbox, line: &str) -> Ran {
    Ran::of(&mut command(sandbox, line))
}

/// Entries for PoCL with tiles of 96 rows and these columns, as if from other drivers.
fn entries(number: Number, columns: &[u16]) -> String {
    let pocl = discover().devices.into_iter().find(|device| device.matches("pocl"));
    let target = Target::of(pocl.expect("PoCL is missing; run scripts/test").info());
    let mut database = Database::default();
    for &cols in columns {
        let mut identity = target.identity.clone();
        identity.driver = format!("older {cols}");
        let kernel = Variant::new(Family::Packed, &[96, cols, 64, 1, 4, 16]).unwrap();
        database.record(Entry { identity, number, class: Class::Large, gflops: 1e6, kernel });
    }
    database.to_text()
}

#[test]
fn a_search_survives_faulty_candidates_and_being_killed_and_its_result_is_used() {
    let sandbox = Sandbox::new();
    sandbox.put_text("faulty.toml", &entries(Number::F32, &[48, 64, 128]));
    // An entry that times out holds its class back, so the hang is in another type.
    sandbox.put_text("hung.toml", &entries(Number::F64, &[96]));
    let sabotaged = |line: &str| {
        let mut command = command(&sandbox, line);
        command.env("POCL_EXTRA_BUILD_FLAGS", SABOTAGE);
        command
    };
    let line =
        "tune --import faulty.toml --import hung.toml --type f64,f32 --budget 600 --timeout 12";
    let mut search = sabotaged(line).stdout(Stdio::null()).spawn().unwrap();
    let measured = || {
        let database = Database::of_user(&sandbox.path("cache")).unwrap();
        database.entries().iter().find(|entry| entry.gflops < 1e6).cloned()
    };
    let start = Instant::now();
    while measured().is_none() && start.elapsed() < Duration::from_secs(120) {
        thread::sleep(Duration::from_millis(20));
    }
    search.kill().unwrap();
    search.wait().unwrap();
    assert_eq!(measured().map(|entry| entry.number), Some(Number::F32));

    let object =
        Ran::of(&mut sabotaged("tune --type f32 --budget 1.5 --json")).expect(0, &[]).json();
    let device = &object["devices"][0];
    assert!(number(&device["resumed"]) >= 5.0, "{device}");
    let failures = device["failures"].as_array().unwrap();
    for (cols, cause) in
        [(48, "does not build"), (64, "crashed"), (96, "out of time"), (128, "entry (0, 0)")]
    {
        let mut own =
            failures.iter().filter(|f| f["kernel"]["rows"] == 96 && f["kernel"]["cols"] == cols);
        let reason = own.next().unwrap()["message"].as_str().unwrap();
        assert!(reason.contains(cause), "{cols}: {reason}");
    }

    // The faulty entries come before the default, so only the measured one avoids a warning.
    let ran = Ran::of(&mut sabotaged("bench gemm-f32 --size 64 --json")).expect(0, &[]);
    assert_eq!(ran.json()["warnings"], serde_json::json!([]));
}

#[test]
fn an_imported_entry_that_fails_its_check_is_passed_over_with_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.put_text("faulty.toml", &entries(Number::F32, &[128]));
    run(&sandbox, "tune --import faulty.toml").expect(0, &[]);
    let mut bench = command(&sandbox, "bench gemm-f32 --size 64");
    let ran = Ran::of(bench.env("POCL_EXTRA_BUILD_FLAGS", SABOTAGE));
    assert_eq!(ran.expect(0, &["rows=96 cols=128"]).stderr.matches("failed its check").count(), 1);
}

#[test]
fn databases_are_merged_and_exported_without_a_device() {
    let sandbox = Sandbox::new();
    sandbox.put_text("a.toml", &entries(Number::F64, &[48, 64]));
    sandbox.put_text("b.toml", &entries(Number::F64, &[64, 96]));
    let text = run(&sandbox, "tune --import a.toml --devices cpu").expect(0, &[]).stdout;
    assert!(text.contains("Imported 2 of 2") && text.contains("rows=96 cols=48"), "{text}");
    let object =
        run(&sandbox, "tune --import b.toml --export all.toml --json").expect(0, &[]).json();
    assert!(object["imported"] == 1 && object["entries"][2]["kernel"]["cols"] == 96, "{object}");
    let exported = fs::read_to_string(sandbox.path("all.toml")).unwrap();
    assert_eq!(exported, entries(Number::F64, &[48, 64, 96]));
}

#[test]
fn bad_input_is_refused_and_changes_nothing() {
    let sandbox = Sandbox::new();
    let good = entries(Number::F64, &[48]);
    sandbox.put_text("good.toml", &good).put_text("bad.toml", &good.replace("= 48", "= 49"));
    for (line, cause) in [
        ("--import good.toml --import bad.toml", "`cols` is 49"),
        ("--import missing.toml", "cannot read missing.toml"),
        ("--import good.toml --export nowhere/out.toml", "cannot write nowhere/out.toml"),
        ("--budget -1", "number of seconds"),
        ("--budget inf", "number of seconds"),
        ("--type f16", "f64, f32"),
        ("--devices cpu", "no OpenCL device to tune"),
        ("--devices opencl:nonsense", "--devices: no OpenCL device matches"),
    ] {
        run(&sandbox, &format!("tune {line}")).expect(2, &[cause]);
    }
    assert!(!sandbox.path("cache/tuning.toml").exists());

    // A database that cannot be read is the user's all the same.
    fs::create_dir_all(sandbox.path("cache")).unwrap();
    sandbox.put_text("cache/tuning.toml", "format = 9");
    run(&sandbox, "tune --import good.toml").expect(2, &["format 9"]);
    run(&sandbox, "bench gemm --size 8").expect(0, &["format 9", "the shipped tuning is used"]);
    assert_eq!(fs::read_to_string(sandbox.path("cache/tuning.toml")).unwrap(), "format = 9");
}
