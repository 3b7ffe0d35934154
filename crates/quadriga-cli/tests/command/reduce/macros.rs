//! PoCL's fault, buried in 5,000 lines that are heavy with macros.

use std::fmt::Write;

use crate::sandbox::Sandbox;

const STAGES: u32 = 230;
/// The kernel calls one stage in so many. With all, each of PoCL's builds takes half a minute.
const STRIDE: usize = 5;

const HEAD: &str = "\
#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
#define WORD PASTE(u, int)
#define ONCE(...) do { __VA_ARGS__; } while (0)
#define TWICE(step, x) ONCE(step(x); step(x))
#define FOLD(x, by) ((x) ^ ((x) >> ((by) & 31)))
#define SAFE_DIV(a, b) ((b) != 0 ? (a) / (b) : (a))
#define FUNCTION(n) WORD PASTE(stage_, n)(WORD x)
#define CALL(n, x) ONCE((x) = PASTE(stage_, n)(x))
#define UNLESS(bad, then) if (bad) then
#define LIFT(v) ONCE(if ((v) < 8) { UNLESS((v) < 0, return); (v) += 100; })
#define SYNC barrier(PASTE(CLK_LOCAL, _MEM_FENCE))
";

/// Macros, a function that computes as `stage` does, and one that nothing calls.
fn stage_source(n: u32) -> String {
    let (factor, by) = (2 * n + 3, n % 13 + 3);
    format!(
        "#define FACTOR_{n} ({factor}u)
#if defined(__OPENCL_VERSION__) && FACTOR_{n} % 3 != 0
#define STEP_{n}(x) ((x) = FOLD((x) * FACTOR_{n}, {by}))
#else
#define STEP_{n}(x) \\
    ((x) += SAFE_DIV((x), (x) % FACTOR_{n}) + {by})
#endif

FUNCTION({n})
{{
    TWICE(STEP_{n}, x);
    UNLESS(x & 1, x += {n});
    return x;
}}

FUNCTION(spare_{n})
{{
    for (int k = 0; k < {by}; k++)
        CALL({n}, x);
    return FOLD(x, x);
}}

"
    )
}

fn stage(n: u32, mut x: u32) -> u32 {
    let (factor, by) = (2 * n + 3, n % 13 + 3);
    for _ in 0..2 {
        x = match x.wrapping_mul(factor) {
            product if factor % 3 != 0 => product ^ (product >> by),
            _ => x.wrapping_add(x.checked_div(x % factor).unwrap_or(x)).wrapping_add(by),
        };
    }
    x.wrapping_add(n * (x & 1))
}

#[test]
#[ignore = "takes minutes"]
fn the_fault_is_shrunk_out_of_five_thousand_lines_of_macros() {
    let mut source = HEAD.to_owned() + &(0..STAGES).map(stage_source).collect::<String>();
    source += "kernel void buried(global const int *in, global WORD *out)\n{\n    \
               local int tile[16];\n    int lid = get_local_id(0), v = in[lid];\n    WORD x = v;\n";
    for n in (0..STAGES).step_by(STRIDE) {
        if n == STAGES / 2 {
            source += "    LIFT(v);\n    tile[lid] = v;\n    SYNC;\n    x += tile[15 - lid];\n";
        }
        writeln!(source, "    CALL({n}, x);").unwrap();
    }
    source += "    out[lid] = x;\n}\n";
    let expected = (0..16).map(|lid| {
        let mirrored = 15 - lid + if lid > 7 { 100 } else { 0 };
        let half =
            (0..STAGES / 2).step_by(STRIDE).fold(lid, |x, n| stage(n, x)).wrapping_add(mirrored);
        (STAGES / 2..STAGES).step_by(STRIDE).fold(half, |x, n| stage(n, x))
    });
    let case = format!(
        "source = 'buried.cl'\nkernel = 'buried'\nglobal = [16]\nlocal = [16]\ntimeout = 600\n\
         [[arg]]\nname = 'in'\ntype = 'int'\nlen = 16\ninit = 'iota'\n\
         [[arg]]\nname = 'out'\ntype = 'uint'\nlen = 16\ninit = 'zeros'\nexpect = {:?}\n",
        Vec::from_iter(expected)
    );

    let sandbox = Sandbox::new();
    sandbox.put_text("buried.cl", &source).put_text("buried.toml", &case);
    let result = sandbox.run("reduce buried.toml -o small --json").expect(0, &[]).json();
    println!("{result:#}\n{}", super::text(&sandbox, "small/kernel.cl"));
    assert!(result["before"]["lines"].as_u64().unwrap() >= 5000);
    assert!(result["after"]["lines"].as_u64().unwrap() <= 15);
    assert_eq!(result["verdict"], "driver-bug");
}
