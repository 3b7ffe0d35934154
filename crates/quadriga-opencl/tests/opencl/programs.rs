use std::fmt::Write;
use std::{fs, thread};

use quadriga_opencl::{Error, Program};

use crate::*;

#[test]
fn a_source_of_2_mb_and_options_of_8_kb_count_to_their_ends() {
    let mut source = String::from("int last_line(void);\n#define ANSWER last_line() + LAST\n");
    source += ANSWER;
    while source.len() < 2 << 20 {
        let name = source.len();
        writeln!(source, "#define UNUSED_{name} \"{}\" // a long line", "x".repeat(100)).unwrap();
    }
    source += "int last_line(void) { return 4000; }";
    let mut options = "-cl-mad-enable ".repeat(600);
    for index in 0..600 {
        write!(options, "-DOPTION_{index}={index} ").unwrap();
    }
    options += "-DLAST=1 -D 'LAST=OPTION_599 + 1'";
    let program = Program::from_source("long.cl", source).options(&options);
    assert_eq!(answer(&mut real().1, program).unwrap(), 4600);
}

#[test]
fn a_path_of_3000_characters_may_have_spaces_accents_and_quotes() {
    let root = tempfile::tempdir().unwrap();
    let mut folder = root.path().join("a \"quoted\" \\ name??");
    while folder.to_str().unwrap().chars().count() < 3000 {
        folder.push("données de l'été passé, rangées dans un dossier profond");
    }
    fs::create_dir_all(folder.join("en têtes")).unwrap();
    fs::write(folder.join("près.h"), "#include <loin.h>").unwrap();
    fs::write(folder.join("en têtes/loin.h"), "#define ANSWER 7").unwrap();
    fs::write(folder.join("noyau.cl"), format!("#include \"près.h\"\n{ANSWER}")).unwrap();
    let option =
        format!("-I {}", shlex::try_quote(folder.join("en têtes").to_str().unwrap()).unwrap());
    let program = Program::from_file(folder.join("noyau.cl")).options(&option);
    let (_, mut stream) = real();
    assert_eq!(answer(&mut stream, program.clone()).unwrap(), 7);

    fs::write(folder.join("en têtes/loin.h"), "\nconstant int x = oublie;").unwrap();
    let place = format!("{}:2:", folder.join("en têtes/loin.h").display());
    assert_mentions(answer(&mut stream, program), &[&place, "oublie"]);
}

#[test]
fn a_build_error_shows_the_users_file_line_and_name() {
    let source =
        "#if 0\n#include \"fine.h\"\n#endif\n#include \"broken.h\"\n\nint f(void) { return lost; }";
    let program = Program::from_source("main.cl", source)
        .define("SHIFTS_LINES", 1)
        .header("fine.h", "\n\n\n")
        .header(
            "broken.h",
            "#if 0\n#include \"fine.h\"\n#else\nint g(void) { return undeclared; }\n#endif",
        );
    let (context, mut stream) = real();
    assert_mentions(answer(&mut stream, program.clone()), &["broken.h:4:", "undeclared"]);
    assert_mentions(answer(&mut stream, program), &["main.cl:6:", "lost"]);
    assert_eq!(context.builds(), 1, "a failed build is not repeated");
}

#[test]
fn an_option_that_the_driver_does_not_know_is_named() {
    let program = Program::from_source("p.cl", ANSWER).options("-DANSWER=1 -cl-no-such-option");
    assert_mentions(answer(&mut real().1, program), &["p.cl", "-cl-no-such-option"]);
}

#[test]
fn malformed_options_and_unreadable_files_are_refused_when_loaded() {
    let program = || Program::from_source("p.cl", ANSWER);
    assert_mentions(program().options("-DX='open").load(), &["p.cl", "quotation"]);
    assert_mentions(program().options("-I").load(), &["-I lacks a value"]);
    assert_mentions(program().options("-D=3").load(), &["not a macro's name"]);
    assert_mentions(program().options("-include x.h").load(), &["#include"]);
    for escaping in ["1\n#error", "1 \\", "1 /* open"] {
        assert_mentions(program().define("X", escaping).load(), &["macro X"]);
    }
    let folder = tempfile::tempdir().unwrap();
    assert_mentions(Program::from_file(folder.path().join("absent.cl")).load(), &["absent.cl"]);
    assert!(matches!(Program::from_file(folder.path()).load(), Err(Error::Read { .. })));
    assert_mentions(Program::from_source("p.cl", "k\0e\0").load(), &["UTF-8"]);
}

#[test]
fn kernels_streams_and_equal_programs_share_one_build() {
    let (simulator, context, _) = simulated(0);
    let source = format!("{ADD}\nkernel void other() {{}}");
    thread::scope(|scope| {
        for name in ["add", "other", "add", "other"] {
            let (source, mut stream) = (&source, context.stream().unwrap());
            scope.spawn(move || {
                let program = Program::from_source("two.cl", source).load().unwrap();
                stream.queue().max_group_size(&kernel(&program, name)).unwrap();
            });
        }
    });
    assert_eq!((simulator.counts().builds, context.builds()), (1, 1));
}

#[test]
fn a_new_program_for_every_task_keeps_memory_bounded() {
    let (simulator, context, mut stream) = simulated(0);
    let x = stream.upload(&[0u32]).unwrap();
    for task in 0..3000 {
        let program = Program::from_source("add.cl", ADD).define("TASK", task).load().unwrap();
        let arguments = (1u32, x.vector::<u32>(0, 1, true).unwrap());
        stream.queue().launch(&kernel(&program, "add"), 1, arguments).unwrap();
    }
    assert_eq!(stream.download::<u32>(&x, 1).unwrap(), [3000]);
    assert!(simulator.counts().live_code_objects < 1000);
    drop((stream, context, x));
    assert_eq!((simulator.counts().live_code_objects, simulator.counts().live_bytes), (0, 0));
}
