//! A folder to run the command in, and what came of a run.

use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use quadriga::io::HostMatrix;
use serde_json::Value;
use tempfile::TempDir;

pub fn binary() -> PathBuf {
    let given = env::var_os("QUADRIGA_TEST_BINARY");
    fs::canonicalize(given.unwrap_or(env!("CARGO_BIN_EXE_quadriga").into())).unwrap()
}

pub struct TestDevice {
    /// Its name in `--devices`.
    pub selector: String,
    pub is_gpu: bool,
}

pub static DEVICE: LazyLock<TestDevice> = LazyLock::new(|| {
    let text = env::var("QUADRIGA_TEST_DEVICE").unwrap_or("pocl".into());
    let selector = format!("opencl:{text}");
    let ran = Sandbox::new().run(&format!("solve spd:0 --json --devices {selector}"));
    assert_eq!(ran.status, 0, "this test needs {selector}; run scripts/test: {}", ran.stderr);
    TestDevice { is_gpu: ran.json()["workers"][0]["kind"] == "gpu", selector }
});

/// The cores alone, and the test device alone.
pub fn each_worker() -> [&'static str; 2] {
    ["cpu", &DEVICE.selector]
}

/// The rows of a collection's `index.tsv`, or none if the data is not at hand.
pub fn collected(collection: &str) -> Vec<Collected> {
    let Some(data) = env::var_os("QUADRIGA_TEST_DATA") else {
        eprintln!("did not run: QUADRIGA_TEST_DATA is not set");
        return Vec::new();
    };
    let folder = fs::canonicalize(data).unwrap().join(collection);
    let index = fs::read_to_string(folder.join("index.tsv")).unwrap();
    let mut lines = index.lines().map(|line| line.split('\t').map(String::from));
    let columns = lines.next().unwrap();
    let row =
        |cells| Collected { folder: folder.clone(), cells: columns.clone().zip(cells).collect() };
    let rows: Vec<_> = lines.map(row).collect();
    assert!(!rows.is_empty());
    rows
}

pub struct Collected {
    folder: PathBuf,
    cells: Vec<(String, String)>,
}

impl Collected {
    pub fn text(&self, column: &str) -> &str {
        &self.cells.iter().find(|(name, _)| name == column).unwrap().1
    }

    pub fn number(&self, column: &str) -> f64 {
        self.text(column).parse().unwrap()
    }

    /// A sandbox in which the file is called `a`.
    pub fn sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        std::os::unix::fs::symlink(self.folder.join(self.text("file")), sandbox.path("a")).unwrap();
        sandbox
    }
}

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Sandbox {
        Sandbox(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, matrix: &HostMatrix) -> &Sandbox {
        quadriga::io::write(self.path(name), matrix).unwrap();
        self
    }

    pub fn put_text(&self, name: &str, text: &str) -> &Sandbox {
        fs::write(self.path(name), text).unwrap();
        self
    }

    pub fn get(&self, name: &str) -> HostMatrix {
        quadriga::io::read(self.path(name)).unwrap()
    }

    pub fn files(&self) -> Vec<String> {
        let name = |entry: fs::DirEntry| entry.file_name().into_string().unwrap();
        let mut names: Vec<_> = fs::read_dir(&self.0).unwrap().flatten().map(name).collect();
        names.sort();
        names
    }

    /// `quadriga` with the words of `line`, which runs on the cores unless they say otherwise.
    pub fn command(&self, line: &str) -> Command {
        self.wrapped(&[], line)
    }

    /// The same, started through another program.
    pub fn wrapped(&self, wrapper: &[&str], line: &str) -> Command {
        let mut words = wrapper.iter().map(PathBuf::from).chain([binary()]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words).args(line.split_whitespace());
        command.current_dir(&self.0).stdin(Stdio::null());
        for variable in ["DEVICE_MEMORY", "SCHEDULER", "TRACE", "VERIFY"] {
            command.env_remove(format!("QUADRIGA_{variable}"));
        }
        if env::var_os("QUADRIGA_CACHE_DIR").is_none() {
            command.env("QUADRIGA_CACHE_DIR", env::current_exe().unwrap().with_file_name("cache"));
        }
        command.env("QUADRIGA_DEVICES", "cpu");
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// The object of a solve that must succeed.
    #[track_caller]
    pub fn solve(&self, line: &str) -> Value {
        let object = self.run(&format!("solve {line} --json")).expect(0, &[]).json();
        assert_eq!(object["converged"], true);
        object
    }
}

pub struct Ran {
    command: String,
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        let Output { status, stdout, stderr } = command.output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let status = status.code().unwrap_or_else(|| panic!("{command:?}: {status}\n{stderr}"));
        Ran { command: format!("{command:?}"), status, stdout, stderr }
    }

    /// Checks the exit status, and that standard error says each of `phrases`.
    #[track_caller]
    pub fn expect(self, status: i32, phrases: &[&str]) -> Ran {
        let Ran { command, stdout, stderr, .. } = &self;
        assert_eq!(self.status, status, "{command}\n{stdout}\n{stderr}");
        for phrase in phrases {
            assert!(stderr.contains(phrase), "{command} did not say {phrase:?}:\n{stderr}");
        }
        self
    }

    /// Fails unless standard output is one object in strict JSON, which has no NaN.
    #[track_caller]
    pub fn json(&self) -> Value {
        let object: Value = serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{}: {error}\n{}", self.command, self.stdout));
        assert!(object.is_object());
        object
    }
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}
