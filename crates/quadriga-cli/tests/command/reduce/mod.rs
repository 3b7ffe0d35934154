//! `quadriga reduce`. The faults are those of Debian's PoCL 3.1.

mod macros;

use std::fs;
use std::process::{Command, Stdio};

use crate::process::{expect_prompt_end, wait_until};
use crate::sandbox::{Ran, Sandbox};

const FILES: [&str; 5] = ["case.toml", "kernel.cl", "report.md", "repro.c", "repro.py"];

fn text(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path(name)).unwrap()
}

fn names(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path(folder)).unwrap().flatten();
    let mut names: Vec<_> = entries.map(|it| it.file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// A sandbox whose `k.toml` runs `body` on 16 work-items. `in` counts up from `first`.
fn with_kernel(element: &str, first: f64, body: &str, more: &str) -> Sandbox {
    let source = format!(
        "kernel void k(global const {element} *in, global {element} *out)\n{{\n\
         int i = get_global_id(0);\n{body}\n}}\n"
    );
    let inputs = Vec::from_iter((0..16).map(|k| first + f64::from(k)));
    let case = format!(
        "source = 'k.cl'\nkernel = 'k'\nglobal = [16]\nlocal = [16]\ntimeout = 300\n\
         [[arg]]\nname = 'in'\ntype = '{element}'\ninit = {inputs:?}\n\
         [[arg]]\nname = 'out'\ntype = '{element}'\nlen = 16\ninit = 'zeros'\noutput = true\n{more}"
    );
    let sandbox = Sandbox::new();
    sandbox.put_text("k.cl", &source).put_text("k.toml", &case);
    sandbox
}

/// Runs both programs in `small`, each of which must fail and say `symptom`.
fn assert_both_programs_show(sandbox: &Sandbox, symptom: &str) {
    let shell = |line: &str| {
        Ran::of(Command::new("sh").args(["-c", line]).current_dir(sandbox.path("small")))
    };
    shell("cc -std=c99 -Wall -Wextra -pedantic -Werror repro.c -o ../repro -lOpenCL")
        .expect(0, &[]);
    for program in ["../repro", "/usr/bin/python3 -B repro.py"] {
        let ran = shell(program).expect(1, &[]);
        let shows =
            ran.stdout.contains("Portable Computing Language") && ran.stdout.contains(symptom);
        assert!(
            shows,
            "{program}: {}{}\nscripts/test installs what this needs",
            ran.stdout, ran.stderr
        );
    }
}

#[test]
fn a_long_kernel_that_pocl_miscompiles_shrinks_to_a_few_lines_that_still_show_it() {
    let sandbox = Sandbox::new();
    sandbox.put_text("smooth.cl", include_str!("smooth.cl"));
    sandbox.put_text("smooth.toml", include_str!("smooth.toml"));
    let ran = sandbox.run("reduce smooth.toml -o small --json --jobs 1");
    let result = ran.expect(0, &["holds the best so far", "candidates tried"]).json();
    let kernel = text(&sandbox, "small/kernel.cl");
    assert!(kernel.lines().count() <= 15 && kernel.contains("return;"), "{kernel}");
    assert_eq!(result["after"]["lines"], kernel.lines().count());
    assert_eq!((&result["fault"], &result["warnings"]), (&"wrong".into(), &serde_json::json!([])));
    assert_eq!(names(&sandbox, "small"), FILES);

    let checked = sandbox.run("check small/case.toml --json").expect(1, &[]).json();
    assert_eq!(checked["verdict"], "driver-bug");
    assert_both_programs_show(&sandbox, "and should be");
    let report = text(&sandbox, "small/report.md");
    for phrase in [&kernel, "`driver-bug`", "`-cl-opt-disable` does not cure it", "| 3.1"] {
        assert!(report.contains(phrase), "{phrase} is not in:\n{report}");
    }
}

#[test]
fn an_interrupted_reduction_keeps_its_best_and_leaves_nothing_running() {
    let body = "local int tile[16]; tile[i] = 0; int spare = in[i] * 7; out[i] = spare;\n\
                if (i % 2 == 0) { if (in[i] < 0) return; tile[i] = 1; }\n\
                barrier(CLK_LOCAL_MEM_FENCE); out[i] = tile[0];";
    let sandbox = with_kernel("int", 0.0, body, "expect = 1");
    fs::create_dir(sandbox.path("tmp")).unwrap();
    let mut command = sandbox.command("reduce k.toml -o small");
    command.env("POCL_CACHE_DIR", sandbox.path("pocl"));
    let mut child =
        command.env("TMPDIR", sandbox.path("tmp")).stderr(Stdio::null()).spawn().unwrap();
    wait_until(&mut child, |_| {
        fs::read_to_string(sandbox.path("small/kernel.cl")).is_ok_and(|it| !it.contains("spare"))
    });
    expect_prompt_end(child, libc::SIGINT);
    let folders = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .flat_map(|it| fs::read_link(it.path().join("cwd")));
    assert_eq!(folders.filter(|folder| folder.starts_with(sandbox.path(""))).count(), 0);
    assert_eq!(
        (names(&sandbox, "small"), names(&sandbox, "tmp")),
        (FILES.map(String::from).into(), vec![])
    );
    assert!(!names(&sandbox, "pocl").iter().any(|name| name.starts_with("_UNCACHED")));

    assert!(text(&sandbox, "small/report.md").contains("had not finished"));
    let checked = sandbox.run("check small/case.toml --json").expect(1, &[]).json();
    assert_eq!(checked["verdict"], "driver-bug");
    assert_both_programs_show(&sandbox, "FAULT: crashed");
}

#[test]
fn a_finding_is_kept_on_its_line_and_only_an_untouched_result_is_replaced() {
    let body = "local int part[16]; part[i] = in[i]; barrier(CLK_LOCAL_MEM_FENCE);\n\
                for (int step = 8; step > 0; step /= 2) if (i < step) part[i] += part[i + step];\n\
                if (i == 0) out[0] = part[0];";
    let sandbox = with_kernel("int", 0.0, body, "");
    sandbox.run("reduce k.toml -o small").expect(0, &[]);
    sandbox.put_text("small/notes.txt", "mine");
    let result = sandbox.run("reduce small/case.toml -o small --json").expect(0, &[]).json();
    assert_eq!((&result["verdict"], &result["fault"]), (&"kernel-bug".into(), &"race".into()));
    let kernel = text(&sandbox, "small/kernel.cl");
    assert!(kernel.contains("part[i]") && !kernel.contains("out["), "{kernel}");

    sandbox.put_text("small/kernel.cl", "// edited");
    sandbox.run("reduce k.toml -o small").expect(2, &["kernel.cl", "would be lost"]);
    assert_eq!(
        text(&sandbox, "small/kernel.cl") + &text(&sandbox, "small/notes.txt"),
        "// editedmine"
    );
}

#[test]
fn no_step_adds_undefined_arithmetic_though_the_finding_would_stay() {
    // Without `min`, the square overflows and is still out of bounds.
    let sandbox = with_kernel("int", 100_000.0, "int n = min(in[0], 5); out[n * n] = 0;", "");
    let result = sandbox.run("reduce k.toml -o small --json").expect(0, &[]).json();
    assert_eq!(
        (&result["fault"], &result["warnings"]),
        (&"out-of-bounds".into(), &serde_json::json!([]))
    );
}

#[test]
fn a_difference_that_is_the_kernels_own_doing_is_not_laid_on_the_driver() {
    let overflow = with_kernel("int", f64::from(i32::MAX - 15), "out[i] = in[i] + 4 > in[i];", "");
    // Neither an `expect` that all meet nor a group size from the kernel changes that.
    let case = text(&overflow, "k.toml").replace("local = [16]\n", "");
    let met =
        format!("expect = {:?}\n[[arg]]\nname = 'out'", Vec::from_iter(i32::MAX - 15..=i32::MAX));
    overflow.put_text("k.toml", &case.replace("[[arg]]\nname = 'out'", &met));
    let source = text(&overflow, "k.cl");
    overflow.put_text("k.cl", &format!("__attribute__((reqd_work_group_size(8, 1, 1))) {source}"));
    let rounding = "out[i] = tan(in[i]);";
    let rounding = with_kernel("float", 1000.1, rounding, "rtol = 0\natol = 0");
    for (sandbox, caveat) in [(overflow, "the + on line"), (rounding, "differences in rounding")] {
        let result = sandbox.run("reduce k.toml -o small --json").expect(0, &[caveat]).json();
        assert_eq!(result["verdict"], "disagree");
        assert!(!text(&sandbox, "small/case.toml").contains("expect"));
        assert!(!text(&sandbox, "small/repro.py").contains("local_size=None"));
        assert!(text(&sandbox, "small/report.md").contains(caveat));
    }
}

#[test]
fn what_cannot_be_reduced_is_refused_with_the_reason_and_nothing_is_written() {
    let sound = with_kernel("int", 0.0, "out[i] = 1;", "");
    sound.run("reduce k.toml -o small").expect(1, &["nothing to reduce", "does not fail"]);
    sound.run("reduce k.toml -o k.cl").expect(2, &["cannot write into the folder k.cl"]);
    sound.run("reduce k.toml -o k.cl/small").expect(2, &["cannot write into the folder"]);
    Ran::of(sound.command("reduce k.toml -o small").env("PATH", ""))
        .expect(2, &["install Oclgrind"]);
    assert_eq!(sound.files(), ["k.cl", "k.toml"]);
    let mistaken = with_kernel("int", 0.0, "out[i] = 1;", "expect = 2");
    mistaken.run("reduce k.toml -o small").expect(1, &["misses `expect`"]);
}
