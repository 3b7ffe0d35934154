use std::fs;

use quadriga_opencl::{Program, ProgramBuilder};

use crate::*;

fn program(text: &str, headers: &[(&str, &str)]) -> ProgramBuilder {
    let program = Program::from_source("main.cl", format!("{text}\n{ANSWER}"));
    headers.iter().fold(program, |program, (name, text)| program.header(*name, *text))
}

#[test]
fn includes_obey_conditions_that_only_the_driver_can_decide() {
    let text = r#"
        #if __OPENCL_VERSION__ < 120
        #include "guarded.h"
        #include "absent.h"
        #elif defined(CL_VERSION_1_2)
        #include "new.h"
        #else
        it's skipped
        #include "unbalanced.h"
        #endif
        #include "guarded.h"
        #if __has_include("new.h") && !__has_include(<absent.h>)
        #define ANSWER NEW + GUARDED
        #endif"#;
    let headers = [
        ("new.h", "#define NEW 30"),
        ("unbalanced.h", "#endif"),
        ("guarded.h", "#ifndef G\n#define G\n#define GUARDED 4\n#endif"),
    ];
    assert_eq!(answer(&mut real().1, program(text, &headers)).unwrap(), 34);
}

#[test]
fn a_missing_or_broken_include_that_is_reached_is_named() {
    let text = "\n#ifdef __OPENCL_VERSION__\n#include \"absent.h\"\n#endif\n\
        #include \"open.h\"\n#include UNDEFINED\n#include \"endless.h\"";
    let headers = [("open.h", "/* never closed"), ("endless.h", "#include \"endless.h\"")];
    assert_mentions(
        answer(&mut real().1, program(text, &headers).include_dir("some/folder")),
        &[
            "main.cl:3:",
            "cannot find the include absent.h (tried [some/folder/absent.h])",
            "open.h has an unclosed comment",
            "not: UNDEFINED",
            "does endless.h lack a guard?",
        ],
    );
}

#[test]
fn guards_and_pragma_once_hold_and_unguarded_files_repeat() {
    let text = r#"
        #include "a.h"
        #include "b.h"
        #if __OPENCL_VERSION__ < 100
        #include "once.h"
        #endif
        #ifdef A
        #include "once.h"
        #endif
        #include "once.h"
        constant int sum = 0
        #include "term.h"
        #include "term.h"
        #include "reset.h"
        #include "reset.h"
        #undef RESET
        #include "reset.h"
        ;
        #define ANSWER a + b + once + sum"#;
    let headers = [
        (
            "a.h",
            "// first\n#ifndef A\n#define A\n#include \"b.h\"\nconstant int a = 1;\n#endif // A",
        ),
        ("b.h", "#if !defined(B)\n#define B 1\n#include \"a.h\"\nconstant int b = 10;\n#endif"),
        ("once.h", "#pragma once\n#include \"once.h\"\nconstant int once = 100;"),
        ("term.h", "+ 1000"),
        ("reset.h", "#ifndef RESET\n#define RESET\n+ 10000\n#endif"),
    ];
    assert_eq!(answer(&mut real().1, program(text, &headers)).unwrap(), 22111);
}

#[test]
fn a_file_may_include_itself_for_each_of_its_types() {
    let instance = |index| format!("#define N {index}\n#include __FILE__\n#undef N\n");
    let instances: String = (1..=6).map(instance).collect();
    let template = format!("#ifndef N\n{instances}#else\n+ N\n#endif");
    let text = "constant int sum =\n#include \"template.h\"\n;\n#define ANSWER sum";
    assert_eq!(answer(&mut real().1, program(text, &[("template.h", &template)])).unwrap(), 21);
}

#[test]
fn diamonds_of_guarded_includes_do_not_multiply() {
    let mut diamonds = program("#include \"left0.h\"\n#define ANSWER left0 + right59", &[]);
    for level in 0..60 {
        let next = level + 1;
        let both = format!("#include \"left{next}.h\"\n#include \"right{next}.h\"");
        let below = match level % 3 {
            _ if next == 60 => String::new(),
            0 => both,
            _ => format!("#ifdef CL_VERSION_1_2\n{both}\n#endif"),
        };
        let body = |side| format!("{below}\nconstant int {side}{level} = {next};");
        let guarded = format!("#ifndef L{level}\n#define L{level}\n{}\n#endif", body("left"));
        diamonds = diamonds
            .header(format!("left{level}.h"), guarded)
            .header(format!("right{level}.h"), format!("#pragma once\n{}", body("right")));
    }
    assert_eq!(answer(&mut real().1, diamonds).unwrap(), 61);
}

#[test]
fn includes_that_double_without_end_are_refused() {
    let doubling = (0..60).fold(program("#include \"0.h\"", &[]), |program, level| {
        program.header(format!("{level}.h"), format!("#include \"{}.h\"\n", level + 1).repeat(2))
    });
    assert_mentions(doubling.load(), &["64.0 MiB", "include guards"]);
}

#[test]
fn an_include_may_be_a_macro() {
    let text = r#"
        #define TEXT(x) #x
        #define QUOTE(x) TEXT(x)
        #define PASTE(a, b) a ## b
        #define JOIN(a, b) PASTE(a, b)
        #include FROM_OPTIONS
        #if __OPENCL_VERSION__ >= 120
        #define KIND new
        #else
        #define KIND old
        #endif
        #include QUOTE(kinds/JOIN(is_, KIND).h)
        #include NEXT
        #undef NEXT
        #define NEXT <last.h>
        #include NEXT
        #define ANSWER FIRST + KIND_VALUE + MIDDLE + LAST"#;
    let headers = [
        ("first one.h", "#define FIRST 1"),
        ("kinds/is_old.h", "#error old"),
        ("kinds/is_new.h", "#define KIND_VALUE 20\n#define NEXT \"middle.h\""),
        ("middle.h", "#define MIDDLE 300"),
        ("last.h", "#define LAST 4000"),
    ];
    let program = program(text, &headers).options(r#"-DFROM_OPTIONS='"first one.h"'"#);
    assert_eq!(answer(&mut real().1, program).unwrap(), 4321);
}

#[test]
fn comments_continuations_and_encodings_do_not_confuse_includes() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("sub")).unwrap();
    let write = |name: &str, text: &[u8]| fs::write(folder.path().join(name), text).unwrap();
    let main = b"\xef\xbb\xbf#include \"sub/a.h\" // caf\xe9\r\n\
        /*\r\n#include \"absent.h\"\r\n*/\r\n\
        // continued \\\r\n#include \"absent.h\"\r\n\
        constant char text[] = \"\\\" /* \\\r\n#include <absent.h>\";\r\n\
        /* before */ # /* within\r\n */ inc\\\r\nlude \"c.h\"\r\n\
        constant int line = __LINE__;\r\n#define ANSWER A + B + C + line\r\n";
    write("main.cl", &[main, ANSWER.as_bytes()].concat());
    write("sub/a.h", b"\xef\xbb\xbf#include \"../b.h\"\n#define A 100 // no newline \\");
    write("b.h", b"#define B 2000");
    write("c.h", b"#define C 30000\n");
    let program = Program::from_file(folder.path().join("main.cl"));
    assert_eq!(answer(&mut real().1, program).unwrap(), 32112);
}
