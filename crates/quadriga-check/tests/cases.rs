//! The case format and the comparison. What needs a driver is tested through the command.

use std::fs;

use quadriga_check::{
    Argument, Binding, Buffer, Case, Error, Scalar, Tolerance, Type, differences,
};

const HEAD: &str = "source = 'k.cl'\nkernel = 'k'\nglobal = 4\n[[arg]]\n";
const SOURCE: &str = "#define N 2\ntypedef float real; /* struct P { int no; }; */
    struct P { uchar a, b[N]; real c; };\ntypedef Loop Loop;\n";

fn load_with(text: &str, npy: &[u8]) -> Result<Case, Error> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in [("k.cl", SOURCE.as_bytes()), ("k.toml", text.as_bytes()), ("x.npy", npy)]
    {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    Case::load(folder.path().join("k.toml"))
}

fn buffer(keys: &str, npy: &[u8]) -> Result<Buffer, Error> {
    Ok(load_with(&format!("{HEAD}{keys}"), npy)?.buffers().next().unwrap().2.clone())
}

fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes(), data].concat()
}

#[test]
fn structs_are_laid_out_as_in_opencl_c() {
    for (spelling, size, offsets) in [
        ("float3", 16, &[0, 4, 8][..]),
        ("unsigned short int", 2, &[0]),
        ("struct P", 8, &[0, 1, 2, 4]),
        ("struct { char a; short3 b; char c; }", 24, &[0, 8, 10, 12, 16]),
        ("struct { char a; struct { double b; } c[2]; }", 24, &[0, 8, 16]),
        ("struct { char a; int b; } __attribute__((packed))", 5, &[0, 1]),
    ] {
        let element = buffer(&format!("type = '{spelling}'\nlen = 1"), &[]).unwrap().element;
        assert_eq!(element.size(), size, "{spelling}");
        assert_eq!(Vec::from_iter(element.slots().iter().map(|slot| slot.offset)), offsets);
        assert_eq!(element.to_string().parse::<Type>().unwrap(), element);
    }
}

#[test]
fn a_saved_case_loads_with_every_bit() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut arguments = Vec::new();
    for name in ["char", "ulong", "half", "float", "float3", "double2", "struct { char a; int b; }"]
    {
        for count in [1, 5, 300] {
            let element: Type = name.parse().unwrap();
            let mut bytes = || Vec::from_iter((0..count * element.size()).map(|_| random.u8(..)));
            let (init, expect) = (bytes(), Some(bytes()));
            let binding = match count {
                1 => Binding::Value { element, bytes: init },
                _ => {
                    let (offset, compare) = (2, vec![0..1, 3..5]);
                    Binding::Buffer(Buffer {
                        expect,
                        offset,
                        compare,
                        ..Buffer::new(element, init)
                    })
                }
            };
            arguments.push(Argument { name: format!("../\"{name}\n{count}"), binding });
        }
    }
    let same = Binding::Same { buffer: arguments[1].name.clone(), offset: 1 };
    let others = [("s", same), ("l", Binding::Local { bytes: 8 }), ("n", Binding::Null)];
    arguments.extend(others.map(|(name, binding)| Argument { name: name.into(), binding }));
    let case = Case {
        source: SOURCE.into(),
        options: "-cl-mad-enable".into(),
        kernel: "k".into(),
        global: vec![4, 6],
        local: Some(vec![2, 3]),
        offset: Some(vec![0, 9]),
        arguments,
        tolerance: Tolerance { relative: Some(0.0), absolute: Some(1e-7) },
        ..Case::default()
    };
    let folder = tempfile::tempdir().unwrap();
    case.save(folder.path()).unwrap();
    let loaded = Case::load(folder.path().join("case.toml")).unwrap();
    assert_eq!(loaded.files().unwrap(), case.files().unwrap());
    assert_eq!(Case { source: SOURCE.into(), ..loaded }, case);
}

#[test]
fn numpy_data_is_converted_exactly_or_refused() {
    let read =
        |name: &str, file: Vec<u8>| buffer(&format!("type = '{name}'\ninit = 'x.npy'"), &file);
    let bytes = |name, file| read(name, file).unwrap().bytes;
    let odd = (1u64 << 63) + 1;
    assert_eq!(bytes("ulong", npy("'>u8'", "(1, 1, 1)", &odd.to_be_bytes())), odd.to_le_bytes());
    assert_eq!(bytes("float", npy("'<f8'", "()", &0.1f64.to_le_bytes())), 0.1f32.to_le_bytes());
    assert_eq!(bytes("char3", npy("'|i1'", "(1, 3)", &[1, 2, 3])), [1, 2, 3, 0]);
    assert_eq!(bytes("struct P", npy("[('a', '<u8')]", "(1,)", &[7; 8])), [7; 8]);
    for (file, phrase) in [
        (npy("'<i2'", "(1,)", &[0, 1]), "256 does not fit uchar"),
        (npy("'<i2'", "(2,)", &[0, 1]), "2 bytes for 2 items"),
        (npy("'<i2'", "(4294967296, 4294967296)", &[]), "damaged"),
        (npy("'|O'", "(1,)", &[0; 8]), "no type like"),
    ] {
        assert!(read("uchar", file).unwrap_err().message.contains(phrase), "{phrase}");
    }
}

#[test]
fn random_data_is_the_same_in_every_release() {
    assert_eq!(buffer("type = 'uchar'\nlen = 2\ninit = 'random'", &[]).unwrap().bytes, [35, 0]);
}

#[test]
fn a_mistake_is_shown_at_its_line() {
    let argument = |keys: &str| format!("{HEAD}{keys}");
    for (text, line, phrase) in [
        (argument("type = 'flaot'\nlen = 1"), 5, "flaot is not known"),
        (argument("type = 'Loop'\nlen = 1"), 5, "nests"),
        (argument("type = 'int'\nlenn = 1"), 6, "no key \"lenn\""),
        (argument("type = 'int'\nlen = -1"), 6, "1 or more"),
        (argument("type = 'int'\nlen = 99999999999999"), 6, "limit"),
        (argument("type = 'int'\nlen = 3\nexpect = [1, 2]"), 7, "2 values, but 3"),
        (argument("type = 'char'\ninit = [1,\n128]"), 7, "-128 to 127"),
        (argument("type = 'int'\nvalue = 1.5"), 6, "whole number"),
        (argument("type = 'int'\nlen = 1\ninit = 'absent.npy'"), 7, "absent.npy"),
        (argument("same_as = 'x'"), 5, "no buffer has that name"),
        (argument("type = 'int'"), 4, "needs a value"),
        (argument("type = "), 5, ""),
        (format!("local = 3\n{HEAD}"), 1, "does not divide"),
        (format!("format = 2\nnew = 1\n{HEAD}"), 1, "update it"),
        (HEAD.replace("k.cl", "absent.cl"), 1, "absent.cl"),
    ] {
        let error = load_with(&text, &[]).unwrap_err();
        assert_eq!(error.place.as_ref().unwrap().line, line, "{error}");
        assert!(error.message.contains(phrase), "{error}");
    }
}

#[test]
fn a_byte_order_mark_and_windows_line_ends_change_nothing() {
    let text = format!("{HEAD}type = 'int'\ninit = [\n1,\n2]\n");
    let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let arguments = |text| load_with(text, &[]).unwrap().arguments;
    assert_eq!(arguments(&saved), arguments(&text));
}

/// The indices at which `got` differs, for a kernel whose input is `input`.
fn differing(input: f32, reference: &[f32], got: &[f32], tolerance: Tolerance) -> Vec<usize> {
    let bytes = |values: &[f32]| Vec::from_iter(values.iter().flat_map(|x| x.to_le_bytes()));
    let buffer = Buffer::new(Scalar::Float.into(), bytes(&vec![input; got.len()]));
    let arguments = vec![Argument { name: "x".into(), binding: Binding::Buffer(buffer) }];
    let case = Case { arguments, tolerance, ..Case::default() };
    let (reference, got) = (vec![Some(bytes(reference))], vec![Some(bytes(got))]);
    differences(&case, &reference, &got).map(|difference| difference.index).collect()
}

#[test]
fn default_tolerances_accept_rounding_at_any_scale_and_nothing_more() {
    let by_default =
        |input, one: &[f32], other: &[f32]| differing(input, one, other, Tolerance::default());
    for scale in [1e-20, 1.0, 1e20] {
        let reference = [1.0, 1.0, 0.0, 1e9, 1.0].map(|x| x * scale);
        assert_eq!(
            by_default(scale, &reference, &[1.00001, 1.001, 1e-7, 1e9, 2.0].map(|x| x * scale)),
            [1, 4]
        );
        assert_eq!(by_default(scale, &[0.0, 0.0], &[6e-8 * scale, 1e-3 * scale]), [1]);
    }
    assert_eq!(by_default(1e6, &[0.5, 1.0], &[0.5, 1.01]), [1]);
    let (nan, inf) = (f32::NAN, f32::INFINITY);
    let got = [-nan, inf, -0.0, 0.0, -inf, nan, inf];
    assert_eq!(by_default(1.0, &[nan, inf, 0.0, nan, inf, 1.0, 1.0], &got), [3, 4, 5, 6]);
    let exact = Tolerance { relative: Some(0.0), absolute: Some(0.0) };
    assert_eq!(differing(1.0, &[1.0], &[1f32.next_up()], exact), [0]);
}

#[test]
fn large_inputs_excuse_only_what_looks_like_their_rounding_errors() {
    let against_zeros = |input, one: &[f32]| differing(input, one, &[0.0; 2], Tolerance::default());
    for x in [1e2, 3e3, 1e5, 1e7, 1e12, 1e30] {
        assert_eq!(against_zeros(x, &[1.0 / x, 0.9 / x]), [0, 1], "1 / {x}");
    }
    assert_eq!(against_zeros(1e7, &[1e-7, -1e-7]), [0, 1]);
    assert_eq!(against_zeros(1e30, &[500.0, -600.0]), [0, 1]);
    assert!(against_zeros(1e7, &[0.4, -0.3]).is_empty());
    assert!(differing(1.5, &[1e-16], &[1e-7], Tolerance::default()).is_empty());
}

#[test]
fn an_outputs_sentinel_does_not_widen_its_tolerance() {
    let bytes = |values: [f32; 4]| Vec::from_iter(values.iter().flat_map(|x| x.to_le_bytes()));
    for expect in ["[500, -600, 7000, 8]", "[0, 0, 0, 0]", "[5, 1e30, 1e30, 1e30]"] {
        let text = format!("{HEAD}type = 'float'\nlen = 4\ninit = 1e30\nexpect = {expect}");
        let case = load_with(&text, &[]).unwrap();
        let (expected, got) = (case.expected(), vec![Some(bytes([1.0, 2.0, 3.0, 4.0]))]);
        assert_eq!(differences(&case, &expected, &got).count(), 4, "{expect}");
    }
}

#[test]
fn each_argument_has_its_own_random_data() {
    let keys = "type = 'float'\nlen = 64\ninit = 'random'\n";
    let case = load_with(&format!("{HEAD}{keys}[[arg]]\n{keys}"), &[]).unwrap();
    let data = Vec::from_iter(case.buffers().map(|(.., buffer)| &buffer.bytes));
    assert!(data[0].chunks(4).all(|one| data[1].chunks(4).all(|other| one != other)));
}
