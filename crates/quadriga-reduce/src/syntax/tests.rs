use super::*;

fn printed(source: &str) -> String {
    print(&Tree::parse(tokenize(source))).text
}

fn preprocessed(source: &str, predefined: &[(&str, i64)]) -> Option<String> {
    let predefined = predefined.iter().map(|&(name, value)| (name.into(), value)).collect();
    preprocess(&tokenize(source), &predefined).map(|tokens| spelled(&tokens))
}

pub const GRAMMAR: &str = "\
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef struct node {
    float4 at[2];
    int id, *next;
} node_t;
enum side { LEFT = 1 << 2, RIGHT };
__constant float weights[] = {1.5e+3f, .5f, -0x1p-2f};
int pick(int, node_t *n);

int pick(int k, node_t *n)
{
    switch (k & 3) {
    case LEFT:
        return n->id;
    default:
        k -= -(-k) - -1;
    }
    return k ? sizeof(node_t) : (int)n[0].at[1].x;
}

__kernel __attribute__((reqd_work_group_size(4, 1, 1))) void all(__global float *restrict out)
{
    node_t n = {.id = 2};
    float (*rows)[4] = 0;
    float4 v = (float4)(1, 2, 3, 4);
    #pragma unroll 4
    for (int i = 0, j = 1; i < 4; i++, j *= 2)
        if (i)
            continue;
        else if (!j) {
            goto end;
        } else
            *out++ += v.x * weights[i] / *out;
    do {
        --n.id;
    } while (pick(n.id, &n));
    for (;;)
        break;
end:
    printf(\"%d; }\\n\", n.id);
}
";

#[test]
fn the_grammar_is_understood_and_printed_as_it_was_written() {
    let tree = Tree::parse(tokenize(GRAMMAR));
    assert_eq!(tree.opaque_tokens(), 0);
    assert_eq!(tree.foreign_names(), ["printf"].into());
    let on_one_line =
        |line: &str| if line.contains('#') { format!("\n{line}\n") } else { line.into() };
    let squeezed: Vec<_> = GRAMMAR.lines().map(on_one_line).collect();
    assert_eq!(printed(&squeezed.join(" /* */ ")), GRAMMAR);
}

#[test]
fn names_resolve_to_the_innermost_declaration() {
    let tree = Tree::parse(tokenize("typedef int a; void f(a b) { a * c; { int a; a * b; } }"));
    let uses: Vec<_> =
        (tree.symbols.iter()).map(|it| (tree.text(it.declarations[0]), it.uses.len())).collect();
    assert_eq!(uses, [("a", 2), ("f", 0), ("b", 1), ("c", 0), ("a", 1)]);
}

#[test]
fn only_the_statement_that_is_not_understood_is_opaque() {
    let tree =
        Tree::parse(tokenize("void f(int a) { a++; asm volatile(\"x\" : \"=r\"(a)); a--; }"));
    assert_eq!(tree.opaque_tokens(), 11);
    assert_eq!(tree.symbols[1].uses.len(), 3);
}

#[test]
fn deep_nesting_and_long_chains_do_not_overflow_the_stack() {
    const DEEP: usize = 20_000;
    let shapes =
        [("(", ")"), ("{", "}"), ("-", ""), ("a=", ""), ("a+", ""), ("a?a:", ""), ("f(", ")")];
    for (open, close) in
        shapes.into_iter().chain([("if(a)", ""), ("struct{", "}"), ("int f(", ")")])
    {
        let source = format!("void k() {{ {} a {}; }}", open.repeat(DEEP), close.repeat(DEEP));
        assert_eq!(spelled(&tokenize(&printed(&source))), spelled(&tokenize(&source)), "{open}");
    }
    let calls = format!("#define F(x) x\n{}1{}", "F(".repeat(1000), ")".repeat(1000));
    assert_eq!(preprocessed(&calls, &[]), None);
}

#[test]
fn damaged_source_keeps_its_tokens_through_printing() {
    let (whole, mut random) = (tokenize(GRAMMAR), fastrand::Rng::with_seed(5));
    for _ in 0..500 {
        let mut tokens = whole.clone();
        for _ in 0..random.usize(1..20) {
            let token = tokens.remove(random.usize(..tokens.len()));
            tokens.insert(random.usize(..tokens.len()), token);
        }
        let text = print(&Tree::parse(tokens.clone())).text;
        assert_eq!(spelled(&tokenize(&text)), spelled(&tokens));
    }
}

#[test]
fn macros_expand_as_in_c() {
    let source = "#define N -1\n#define CAT(a, b) a##b\n#define TWICE(...) __VA_ARGS__, __VA_ARGS__\n\
                  #define loop loop N\n#define UNROLL _Pragma(\"unroll\")\n\
                  CAT(float, 4) -N TWICE(\n1.0e+3f, N) loop\n#pragma unroll N\n#undef N\nN UNROLL";
    let expected =
        "float4 - - 1 1.0e+3f , - 1 , 1.0e+3f , - 1 loop - 1 #pragma unroll - 1 N #pragma unroll";
    assert_eq!(preprocessed(source, &[]).unwrap(), expected);
}

#[test]
fn conditions_use_what_the_driver_defines() {
    let source = "#define LEVEL (VERSION / 100)\n#if defined(cl_khr_fp64) && LEVEL >= 2\na\n\
                  #elif 0 && 1 / 0\n#error no\n#else\n#ifndef OTHER\nb\n#endif\n#endif\n";
    let asked: Vec<_> = device_macros(&Tree::parse(tokenize(source))).into_iter().collect();
    let names = [("LEVEL", true), ("OTHER", false), ("VERSION", true), ("cl_khr_fp64", false)];
    assert_eq!(asked, names.map(|(name, needs_value)| (name.to_string(), needs_value)));
    assert_eq!(preprocessed(source, &[("cl_khr_fp64", 1), ("VERSION", 300)]).unwrap(), "a");
    assert_eq!(preprocessed(source, &[("cl_khr_fp64", 1), ("VERSION", 120)]).unwrap(), "b");
}
