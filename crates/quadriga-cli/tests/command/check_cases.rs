//! `quadriga check`: what a case can say, seen from the kernel.

use crate::check::{POCL, check};
use crate::sandbox::Sandbox;

#[test]
fn every_kind_of_argument_reaches_the_kernel() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("my headers")).unwrap();
    let header = "typedef struct { char tag; float3 at; long id[2]; } Body;";
    let source = r#"#include "body.h"
        kernel void k(Body one, global Body *bodies, short3 shift, global const int *from,
                      global int *to, local int *tile, constant ulong *big, global int *none,
                      global half *halves, global double2 *out) {
            size_t x = get_global_id(0) - 5, y = get_global_id(1) - 6, z = get_global_id(2) - 7;
            size_t i = x + 2 * y + 2 * z;
            tile[x] = from[i] * SCALE;
            barrier(CLK_LOCAL_MEM_FENCE);
            to[i] = tile[1 - x] + shift.z + (none != 0);
            out[i] = (double2)(vload_half(i, halves), big[0] >> 60);
            if (i == 0) {
                bodies[1].at.y = one.at.z;
                bodies[1].id[1] = one.id[0] + one.tag;
            }
        }"#;
    let case = r#"
        source = "k.cl"
        kernel = "k"
        options = "-DSCALE=10 -I 'my headers' -cl-mad-enable"
        global = [2, 1, 2]
        local = [2, 1, 1]
        offset = [5, 6, 7]
        arg = [
            { type = "Body", value = { id = [40, 0], tag = 2, at = [1, 2, 3] } },
            { type = "Body", expect = [[0, 0, 0, 0, 0, 0], [0, 0, 3, 0, 0, 42]] },
            { type = "short3", value = [0, 0, -1] },
            { name = "from", type = "int", len = 261, init = "iota", offset = 1, compare = [[257, 261]], expect = "to.npy" },
            { same_as = "from", offset = 257 },
            { type = "int", len = 2, local = true },
            { type = "ulong", init = ["0xf000000000000001"] },
            { null = true },
            { type = "half", init = [0.5, 1.5, -2, 1024] },
            { type = "double2", expect = [[0.5, 15], [1.5, 15], [-2, 15], [1024, 15]] },
        ]"#;
    let mut expect = vec![0.0; 257];
    expect.extend([19.0, 9.0, 39.0, 29.0]);
    sandbox.put("to.npy", &quadriga::io::HostMatrix::from_dense(261, 1, expect).unwrap());
    sandbox.put_text("my headers/body.h", header).put_text("k.cl", source);
    assert_eq!(check(sandbox.put_text("case.toml", case), ".", "agree")["judged"], true);
}

const ADD: &str = "kernel void add(global const float *a, global float *b, local int *t, uint n) {
    size_t i = get_global_id(0);
    if (i < n) b[i] += a[i];
}";

#[test]
fn simulator_files_take_their_types_from_the_kernel() {
    let sandbox = Sandbox::new();
    let sim = |b: &str, n: &str| {
        let text = format!(
            "add.cl # comment\nadd\n8 1 1\n4 1 1\n<size=16 range=0:0.5:1.5>\n{b}\n<size=4>\n{n}\n"
        );
        sandbox.put_text("add.cl", ADD).put_text("add.sim", &text)
    };
    check(sim("<size=16 dump>\n1 2\n3 4", "<size=4 hex fill=4>"), "add.sim", "agree");
    let object = check(sim("<size=16 fill=0 dump>", "<size=4> 5"), "add.sim", "kernel-bug");
    assert_eq!(object["findings"][0]["line"], 3);
    let object = check(sim("<size=16 noinit dump>", "<size=4> 4"), "add.sim", "kernel-bug");
    assert_eq!(object["findings"][0]["kind"], "uninitialized");
    let ran = sim("<size=16> 1 2 3", "<size=4> 4").run(&format!("check add.sim {POCL}"));
    ran.expect(2, &["add.sim:7", "3 of its 4 values"]);
}

#[test]
fn a_case_that_does_not_fit_its_kernel_is_refused_at_its_line() {
    let right = "source = 'add.cl'\nkernel = 'add'\nglobal = 4\narg = [
        { name = 'a', type = 'float', len = 4 },
        { name = 'b', type = 'float', len = 4 },
        { local_bytes = 4 },
        { type = 'uint', value = 4 },\n]";
    for (old, new, line, phrase) in [
        ("= 'add'", "= 'sum'", 2, "it has add"),
        ("{ local_bytes = 4 },", "", 2, "takes 4 arguments, and the case has 3"),
        ("'b', type = 'float'", "'b', type = 'int'", 6, "declared with float"),
        ("'a'", "'n'", 5, "n is number 4"),
        ("local_bytes = 4", "type = 'int', value = 4", 7, "give it local_bytes"),
        ("'uint'", "'ulong'", 8, "declared with uint"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.put_text("add.cl", ADD).put_text("add.toml", &right.replace(old, new));
        let ran = sandbox.run(&format!("check add.toml {POCL}"));
        ran.expect(2, &[&format!("add.toml:{line}:"), phrase]);
    }
}

#[test]
fn a_race_in_a_header_is_found_even_where_oclgrind_dies_at_first() {
    let sandbox = Sandbox::new();
    let header = "\nvoid put(global float4 *to, float2 v) { *to = (float4)(v, v + 1); }\n";
    let source =
        "#include \"put.h\"\nkernel void k(global float4 *out) { put(out, get_global_id(0)); }";
    let case = "source = 'k.cl'\nkernel = 'k'\nglobal = 2\narg = [{ type = 'float4', len = 1 }]";
    sandbox.put_text("put.h", header).put_text("k.cl", source).put_text("k.toml", case);
    let finding = &check(&sandbox, "k.toml", "kernel-bug")["findings"][0];
    assert_eq!([&finding["kind"], &finding["file"]], ["race", "put.h"]);
    assert_eq!(finding["line"], 2);
}

/// A sandbox whose `k.toml` launches `source` on 64 work-items, with no `local`.
fn without_group(source: &str, arguments: &str) -> Sandbox {
    let case = format!("source = 'k.cl'\nkernel = 'k'\nglobal = 64\narg = [{arguments}]");
    let sandbox = Sandbox::new();
    sandbox.put_text("k.cl", source).put_text("k.toml", &case);
    sandbox
}

const COUNTING: &str = "{ type = 'int', len = 64, expect = 'iota' }";

#[test]
fn a_case_without_a_group_size_still_shows_a_race_within_a_group() {
    let source = "kernel void k(global int *o) { local int t; int g = get_global_id(0);
        t = g; barrier(CLK_LOCAL_MEM_FENCE); o[g] = t; }";
    let object = check(&without_group(source, COUNTING), "k.toml", "kernel-bug");
    assert_eq!(object["findings"][0]["kind"], "race");
}

#[test]
fn a_kernel_that_only_oclgrind_lacks_is_compared_unjudged() {
    let source = "#if __OPENCL_VERSION__ >= 200
        kernel void k(global int *o) { o[get_global_id(0)] = get_global_id(0); }\n#endif\n";
    assert_eq!(check(&without_group(source, COUNTING), "k.toml", "agree")["judged"], false);
}

#[test]
fn too_much_local_memory_is_refused_with_both_sizes() {
    let source = "kernel void k(global int *o, local int *t) { t[0] = 1; o[0] = t[0]; }";
    let sandbox = without_group(source, &format!("{COUNTING}, {{ local_bytes = 104857600 }}"));
    let object = sandbox.run(&format!("check k.toml --json {POCL}")).expect(2, &[]).json();
    let driver = &object["drivers"][1];
    assert_eq!(driver["status"], "launch-error");
    let message = driver["message"].as_str().unwrap();
    assert!(message.contains("need 100") && message.contains("the device has"), "{message}");
}
