//! The stand-alone programs, on every kind of argument and on text that needs escaping, and
//! the folder that they go into.

use std::fs;
use std::process::Command;

use quadriga_check::{Binding, Case};

use super::{Files, Folder, REPORT, c, python, seal};

const SOURCE: &str = r#"
typedef struct { char tag; float2 at; long id; } item;
kernel void every(global item *items, global float *x, global const float *tail, global half *h,
                local int *spare, global int *none, int3 step, ulong most)
{
    constant char *odd = "\"\\ ?\??! %s */ ''' é";
    int i = get_global_id(0) - 4;
    spare[i] = step.z;
    items[i].id += spare[i] + (none == 0) + (most == ULONG_MAX) + (odd[1] == '\\');
    items[i].at.y = -items[i].at.y;
    x[i] = tail[0] / i;
    vstore_half(-1.5f, i, h);
}
"#;

const CASE: &str = r#"
source = "all.cl"
kernel = "every"
options = "-w -cl-mad-enable"
global = [2]
offset = [4]
arg = [
    { name = "it\"ems */ ??/\\\n", type = "struct { char tag; float2 at; long id; }", init = [1, 2, 3, 4, 5, 6, nan, -9223372036854775808], expect = [1, 2, -3, 10, 5, 6, nan, -9223372036854775802] },
    { name = "x", type = "float", len = 1025, init = -2, expect = -2, compare = [[1, 1025]] },
    { name = "tail", same_as = "x", offset = 1024 },
    { name = "h", type = "half", init = [inf, 0], expect = -1.5 },
    { name = "spare", local_bytes = 8 },
    { name = "none", null = true },
    { name = "step", type = "int3", value = [1, 2, 3] },
    { name = "most", type = "ulong", value = "18446744073709551615" },
]
"#;

#[test]
fn both_programs_pass_every_kind_of_argument_and_tell_right_from_wrong() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("all.cl", SOURCE);
    write("all.toml", CASE);
    let mut case = Case::load(folder.path().join("all.toml")).unwrap();
    case.source = SOURCE.into();
    for (status, phrase) in
        [(0, "  right"), (1, "h[1] is -1.5 and should be 1.5\n  FAULT: 1 wrong")]
    {
        write("repro.c", &c::program(&case, 120));
        write("repro.py", &python::program(&case, 120));
        let compile =
            "cc -std=c99 -Wall -Wextra -pedantic -Werror repro.c -o repro -lOpenCL && ./repro 0";
        for line in [compile, "/usr/bin/python3 repro.py 0"] {
            let ran = Command::new("sh").args(["-c", line]).current_dir(&folder).output().unwrap();
            let said = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
            let is_right = ran.status.code() == Some(status) && said.contains(phrase);
            assert!(is_right, "{line}: {said}\nscripts/test installs what this needs");
        }
        if let Binding::Buffer(halves) = &mut case.arguments[3].binding {
            halves.expect.as_mut().unwrap()[3] &= 0x7f;
        }
    }
}

#[test]
fn an_edit_between_two_saves_is_not_overwritten() {
    let place = tempfile::tempdir().unwrap();
    let (folder, kernel) = (Folder::check(place.path()).unwrap(), place.path().join("kernel.cl"));
    let mut files =
        Files::from([("kernel.cl".into(), b"small".into()), (REPORT.into(), Vec::new())]);
    files.insert(REPORT.into(), seal(&files).into());
    folder.write(&files).unwrap();
    folder.write(&files).unwrap();
    fs::write(&kernel, "mine").unwrap();
    assert!(folder.write(&files).unwrap_err().to_string().contains("would be lost"));
    assert_eq!(fs::read_to_string(kernel).unwrap(), "mine");
}
