use quadriga_trace::{Error, Trace};

use crate::runs::{FORMAT_1, read_text};

#[test]
fn the_first_format_still_opens() {
    assert_eq!(read_text(FORMAT_1).unwrap().task_count(), 6);
}

#[test]
fn events_of_unknown_kinds_are_passed_over() {
    let instant = r#"{"ph":"i","pid":1,"ts":1,"name":"note","args":{"text":"x"}},"#;
    let extended = FORMAT_1.replacen(r#"{"ph":"C""#, &format!(r#"{instant}{{"ph":"C""#), 1);
    assert_eq!(read_text(extended).unwrap().task_count(), 6);
}

#[test]
fn other_files_are_not_taken_for_traces() {
    let others: [&[u8]; 7] = [
        b"",
        b"[1, 2]",
        b"{}",
        br#"{"traceEvents":[]}"#,
        br#"{"otherData":{"version":"Chrome"},"traceEvents":[]}"#,
        b"%%MatrixMarket matrix array real general",
        b"\x1f\x8b\x08\x00\xff",
    ];
    for text in others {
        let error = read_text(text).unwrap_err();
        assert!(matches!(error, Error::NotATrace { .. }), "{error}");
    }
}

#[test]
fn a_file_cut_anywhere_after_its_version_is_called_truncated() {
    for length in FORMAT_1.find("traceEvents").unwrap()..FORMAT_1.trim_end().len() {
        let error = read_text(&FORMAT_1[..length]).unwrap_err();
        assert!(matches!(error, Error::Truncated { .. }), "at {length} bytes: {error}");
    }
}

#[test]
fn a_newer_format_asks_for_a_newer_release() {
    let error = read_text(r#"{"otherData":{"quadriga_format":7},"traceEvents":{}}"#).unwrap_err();
    assert!(error.to_string().contains("version 7, and this release reads versions up to 1"));
}

#[test]
fn damage_is_named_with_its_line() {
    for (sound, damaged, cause, line) in [
        (r#""dur":500.000"#, r#""dur":-5"#, r#""dur" is -5.0 µs"#, 11),
        (r#""ts":9000.000"#, r#""ts":1e300"#, r#""ts" is 1e300 µs"#, 12),
        (r#""tid":3,"ts""#, r#""tid":9,"ts""#, "thread 9 of process 1 is used before", 13),
        (r#""tid":3,"name""#, r#""tid":2,"name""#, "thread 2 of process 1 is described twice", 4),
        (r#"{"id":1}"#, "{}", r#"lacks its "id""#, 10),
        (r#""check",[3]"#, r#""check",[0]"#, "task 4 depends on a task that does not precede", 6),
        (r#""check",[3]"#, r#""check",[5]"#, "task 4 depends on a task that does not precede", 6),
    ] {
        let message = read_text(FORMAT_1.replace(sound, damaged)).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains(&format!("line {line} ")), "{message}");
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path(), &folder.path().join("absent.json")] {
        let error = Trace::read(path).unwrap_err();
        assert!(matches!(error, Error::Io { .. }), "{error}");
        assert!(error.to_string().contains(path.to_str().unwrap()));
    }
}

#[test]
fn random_damage_gives_a_page_or_an_error() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut opened = 0;
    for _ in 0..2000 {
        let mut text = FORMAT_1.as_bytes().to_vec();
        let place = random.usize(..text.len());
        text[place] = *random.choice(b"0189e-,\"[}").unwrap();
        if let Ok(trace) = read_text(text) {
            trace.write_page(std::io::sink()).unwrap();
            trace.write_graphviz(std::io::sink()).unwrap();
            opened += 1;
        }
    }
    assert!((100..1900).contains(&opened), "{opened} opened");
}
