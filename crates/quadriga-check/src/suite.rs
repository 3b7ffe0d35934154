//! The cases that a path stands for.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::{Error, Result};

/// The files of other tools that often lie beside cases.
const NOT_CASES: [&str; 5] =
    ["Cargo.toml", "pyproject.toml", "rustfmt.toml", "ruff.toml", "rust-toolchain.toml"];

/// What is to be checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cases {
    /// A file, or a folder whose only case is its `case.toml`.
    One(PathBuf),
    /// The cases in a folder and those below it, by name.
    Suite(Vec<PathBuf>),
}

/// Finds the `.toml` and `.sim` files under `path`, leaving out hidden ones.
pub fn find_cases(path: &Path) -> Result<Cases> {
    if !path.is_dir() {
        return Ok(Cases::One(path.into()));
    }
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || NOT_CASES.contains(&&*name))
    };
    let mut cases = Vec::new();
    for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_wanted) {
        let file = entry.map_err(Error::new)?.into_path();
        let ending = file.extension().unwrap_or_default().to_ascii_lowercase();
        if (ending == "toml" || ending == "sim") && !file.is_dir() {
            cases.push(file);
        }
    }
    match &cases[..] {
        [] => Err(Error::new(format!("{} holds no .toml or .sim file", path.display()))),
        [only] if *only == path.join("case.toml") => Ok(Cases::One(only.clone())),
        _ => Ok(Cases::Suite(cases)),
    }
}
