//! The instrumented copy, under Oclgrind's own runner.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use super::instrument::{Instruments, instrument};
use super::unchecked::unchecked;
use crate::syntax::{Tree, print, tokenize};

const VARIABLES: &str = "int zero = 0, most = INT_MAX, least = INT_MIN, i = 3, unset[2], a[2] = {1, 2}; \
    uint u = UINT_MAX; long wide = LONG_MAX; char c = 127; float f = 3, huge = 3e38f; double d = 1e300; \
    int4 v = (int4)(1, 2, 0, INT_MAX); char2 small = 100; float4 w = 1e20f; const int n = 2, m = 2 * n; \
    struct { int at; float by; } s = {1, 2}, t; ";

/// Runs statements, which may set `out[0]`. Gives those that misbehaved, and that value.
fn run(statements: &[&str], nudge: i32) -> (Vec<String>, f32) {
    let blocks: String = statements.iter().map(|it| format!("{{ {VARIABLES} {it} }}\n")).collect();
    let tree = Tree::parse(tokenize(&format!("kernel void k(global float *out) {{ {blocks} }}")));
    assert_eq!(tree.opaque_tokens(), 0, "{}", print(&tree).text);
    let copy =
        instrument(&tree, Instruments { is_strict: true, tolerated: &BTreeSet::new(), nudge });
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cl"), copy.text).unwrap();
    fs::write(folder.path().join("k.sim"), "k.cl k 1 1 1 1 1 1 <size=4 fill=0 uint dump>\n")
        .unwrap();
    let mut oclgrind = Command::new("oclgrind-kernel");
    oclgrind.args(["--uninitialized", "--build-options", "-cl-opt-disable", "k.sim"]);
    let ran =
        oclgrind.current_dir(&folder).output().expect("this test needs Oclgrind; run scripts/test");
    let (printed, log) =
        (String::from_utf8_lossy(&ran.stdout), String::from_utf8_lossy(&ran.stderr));
    let bits = printed.split("out[0] = ").nth(1).unwrap_or_else(|| panic!("{log}"));

    let lines =
        log.split("At line ").skip(1).map(|rest| rest.split(' ').next().unwrap().parse().unwrap());
    let blocks = &tree[tree.functions().next().unwrap().1].children;
    let block =
        |at: &usize| blocks.iter().position(|&block| tree[block].span.contains(at)).unwrap();
    let flagged: BTreeSet<_> =
        lines.filter_map(|line: usize| copy.sites.get(&line)).map(block).collect();
    (
        flagged.into_iter().map(|index| statements[index].into()).collect(),
        f32::from_bits(bits.trim().parse().unwrap()),
    )
}

#[test]
fn undefined_operations_are_caught_on_their_actual_operands() {
    let undefined = [
        "i = i / zero;",
        "u %= zero;",
        "i = least / (zero - 1);",
        "v = 8 / v;",
        "i = most + i;",
        "i = least - 1;",
        "i = -least;",
        "most *= 2;",
        "most++;",
        "--least;",
        "wide = wide * i;",
        "v.w += 1;",
        "small = small + small;",
        "i = 1 << (i + 29);",
        "u >>= -i;",
        "v = v << (uint4)32;",
        "i = huge;",
        "int k = huge;",
        "f = (uchar)(f * 100);",
        "v = convert_int4(w);",
        "f = huge * f;",
        "d = d * d;",
        "f = sqrt(-f);",
        "i = unset[zero] * 2;",
    ];
    assert_eq!(run(&undefined, 0).0, undefined);
}

#[test]
fn defined_operations_pass_and_keep_their_values() {
    let defined = [
        "i = zero ? i / zero : 0;",
        "i = zero && i % zero;",
        "u = u * u + 1; u++; u = -u;",
        "c++; c += c; c = c * c;",
        "i = most * -1 + (least + most) * 1; wide = wide / 2 * -2;",
        "wide = wide >> 63; i = i << 31 >> 31; v = v >> 1;",
        "i = *(a + 1) + (out + 1 - out); a[zero++] += 2;",
        "int sized[m + 1]; sized[m] = sizeof(i / zero); switch (i) { case n + 1: i--; }",
        "t = s; s.at = f; s.by = huge; u = 4e9f + f; v = convert_int4_sat(w); bool b = huge;",
        "w = w / 2 + (float4)(f, i, 1, -f); w.xy *= 2; global float *p = 0; p = out; p++;",
        "f -= i++; out[0] = -f + (i *= 2) / 3 + (int)2.5f * cos(f);",
    ];
    assert_eq!(run(&defined, 0), (vec![], 4.0));
}

#[test]
fn a_nudge_moves_only_results_that_were_rounded() {
    let exact = ["out[0] = f * f + f / 4 - 1;"];
    let cancelling = ["f = 1.1f; float square = 1.21f; out[0] = (f * f == 1.1f * 1.1f) + square;"];
    assert_eq!(run(&exact, 1).1, 8.75);
    assert_eq!([0, 1].map(|nudge| run(&cancelling, nudge).1.floor()), [2.0, 1.0]);
}

#[test]
fn a_division_that_cannot_be_tested_must_keep_its_divisor() {
    let tree = Tree::parse(tokenize(
        "void f(int a, int *p) { a = a / a; p[a++] /= a | 1; @ a % max(a, 1) + a / 2; }",
    ));
    let mut divisors: Vec<_> =
        unchecked(&tree, true).into_iter().map(|(_, operand)| operand).collect();
    divisors.sort();
    assert_eq!(divisors, ["a | 1", "max ( a , 1 )"]);
    assert_eq!(unchecked(&tree, false).len(), 3);
}
