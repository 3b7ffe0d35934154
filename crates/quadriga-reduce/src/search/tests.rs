//! The search and its passes, under judges that read the text instead of running it.

use std::sync::atomic::{AtomicUsize, Ordering};

use quadriga_check::{Argument, Binding, Buffer, Case, Scalar};

use super::*;
use crate::syntax::{tests::GRAMMAR, tokenize};

struct Reader<F> {
    is_faulty: F,
    asked: AtomicUsize,
    accepted: Vec<String>,
}

impl<F: Fn(&Case) -> bool + Sync> Judge for Reader<F> {
    type Proof = ();

    fn admits(&self, _: &Pass) -> bool {
        true
    }

    fn begin_round(&mut self, _: &Specimen) -> Result<()> {
        Ok(())
    }

    fn judge(&self, candidate: &Specimen, _: &Pass, _: &AtomicBool) -> Result<Option<()>> {
        self.asked.fetch_add(1, Ordering::Relaxed);
        Ok((self.is_faulty)(&candidate.to_case()).then_some(()))
    }

    fn accept(&mut self, best: &Specimen, (): ()) -> Result<()> {
        self.accepted.push(best.to_case().source);
        Ok(())
    }
}

fn buffer(name: &str, output: bool) -> Argument {
    let buffer = Buffer { output, ..Buffer::new(Scalar::Int.into(), vec![7; 4096]) };
    Argument { name: name.into(), binding: Binding::Buffer(buffer) }
}

fn case(arguments: Vec<Argument>) -> Case {
    Case {
        kernel: "k".into(),
        global: vec![1024],
        local: Some(vec![64]),
        arguments,
        ..Case::default()
    }
}

/// The result, each step to it, and how many candidates were judged.
fn shrink(
    source: &str,
    case: &Case,
    jobs: usize,
    is_faulty: impl Fn(&Case) -> bool + Sync,
) -> (Case, Vec<String>, usize) {
    let mut reader = Reader { is_faulty, asked: AtomicUsize::new(0), accepted: Vec::new() };
    let best = search(Specimen::new(tokenize(source), case), &mut reader, jobs).unwrap();
    (best.to_case(), reader.accepted, reader.asked.into_inner())
}

/// The body of the kernel `k`, on one line, once it has shrunk while it holds each of `needed`.
fn body(source: &str, needed: &[&str]) -> String {
    let holds = |case: &Case| needed.iter().all(|text| case.source.contains(text));
    let (best, ..) = shrink(source, &case(vec![buffer("out", true)]), 1, holds);
    let body = best.source.strip_prefix("kernel void k(global int *out)\n{").expect(&best.source);
    body.trim_end().trim_end_matches('}').split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn branches_loops_and_operands_around_the_fault_go() {
    let source = "kernel void k(global int *out) { int a = out[1], b = 2; \
        for (int i = 0; i < 9; i++) { if (a > i) b++; else { switch (b) { case 1: b--; break; \
        default: do { out[0] = (a + clz(7) * b) / (i ? 2 : a); } while (a--); } } } }";
    assert_eq!(body(source, &["out[0] =", "clz(7)"]), "out[0] = clz(7);");
}

#[test]
fn functions_and_types_are_inlined_without_capturing_names() {
    let source = "typedef int T; struct unused { T a; }; void put(global T *, T, T); \
        T twice(T v) { return v * 3; } \
        void put(global T *to, T a, T idle) { a++; to[0] = twice(a + 5); } \
        kernel void k(global int *out) { T a = out[2]; out[1] = a; put(out, a, 4); }";
    let needed = ["= out[2]", "out[1] = a", "++", "[0] =", "+ 5", "* 3"];
    let inlined = body(source, &needed);
    assert!(inlined.ends_with("a2++; out[0] = (a2 + 5) * 3;"), "{inlined}");
}

#[test]
fn what_the_parser_does_not_understand_still_shrinks() {
    let source =
        "kernel void k(global int *out) { out[0] = ({ f(1); if (g) { h(2, fault, 3); } 4; }); }";
    let rest = body(source, &["fault"]);
    assert!(rest.len() <= "({ fault; });".len(), "{rest}");
}

#[test]
fn arguments_launch_data_and_options_shrink() {
    let scalar = Binding::Value { element: Scalar::Int.into(), bytes: 9i32.to_le_bytes().into() };
    let scalar = Argument { name: "n".into(), binding: scalar };
    let mut case = case(vec![buffer("in", false), buffer("a", true), scalar, buffer("b", true)]);
    (case.options, case.offset) = ("-cl-mad-enable -w".into(), Some(vec![64]));
    let source = "kernel void k(global int *in, global int *a, int n, global int *b) \
                  { a[0] = in[0]; b[63] = n; }";
    let is_faulty = |case: &Case| {
        let has_value = case.source.contains("] = 9") || case.source.contains("] = n");
        has_value && case.options.contains("-w") && case.global[0] >= 2
    };
    let (best, ..) = shrink(source, &case, 1, is_faulty);
    assert_eq!(best.source, "kernel void k(global int *b)\n{\n    b[1] = 9;\n}\n");
    assert_eq!((&best.global[..], &best.offset, &best.options[..]), (&[2][..], &None, "-w"));
    assert_eq!(best.buffers().map(|(.., it)| &it.bytes[..]).collect::<Vec<_>>(), [[0; 4]]);
}

#[test]
fn a_few_statements_among_thousands_take_few_candidates_for_any_number_of_jobs() {
    let statements: String = (0..2000).map(|k| format!("out[{k}] = {k};")).collect();
    let source = format!("kernel void k(global int *out) {{ {statements} }}");
    let holds =
        |case: &Case| ["= 77;", "= 1200;", "= 1201;"].iter().all(|it| case.source.contains(it));
    let case = case(vec![buffer("out", true)]);
    let (best, steps, asked) = shrink(&source, &case, 1, holds);
    assert_eq!(best.source.lines().count(), 6);
    assert!(asked < 80, "{asked}");
    assert_eq!(shrink(&source, &case, 4, holds).1, steps);
}

#[test]
fn the_search_ends_whatever_the_judge_says() {
    let mut case = case(vec![buffer("out", true)]);
    case.kernel = "all".into();
    let mut random = fastrand::Rng::with_seed(9);
    for seed in 0..60 {
        let mut tokens = tokenize(GRAMMAR);
        for _ in 0..seed % 3 {
            tokens.remove(random.usize(..tokens.len()));
        }
        let source = crate::syntax::print(&Tree::parse(tokens)).text;
        let whim = |case: &Case| {
            crate::passes::fingerprint((seed, &case.source)).is_multiple_of(2 + seed / 4)
        };
        shrink(&source, &case, 1, whim);
    }
}
