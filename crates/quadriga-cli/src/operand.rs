//! The argument A: a file, or the name of a generated matrix.

use std::io;
use std::path::Path;

use quadriga::io::{ErrorKind, HostMatrix};
use quadriga::solve::{Generated, Source};
use quadriga_io::Band;

use crate::answer::Complaint;

pub const HELP: &str = "A .mtx, .mtx.gz, .npy, sparse .npz or .csv file, or a generated matrix: \
                        spd:N, random:N, poisson2d:M or poisson3d:M";

pub enum Operand {
    File(HostMatrix),
    Generated(Generated),
}

impl Operand {
    /// A file called `spd:10` is reached as `./spd:10`.
    pub fn load(argument: &Path) -> Result<Operand, Complaint> {
        Operand::load_band(argument, Band { rank: 0, ranks: 1 })
    }

    /// Keeps what one rank needs of a file.
    pub fn load_band(argument: &Path, band: Band) -> Result<Operand, Complaint> {
        let text = argument.to_string_lossy();
        if Generated::is_named_by(&text) {
            return Ok(Operand::Generated(text.parse()?));
        }
        quadriga_io::read_band(argument, band).map(Operand::File).map_err(|error| {
            let is_missing = error.kind() == ErrorKind::Io(io::ErrorKind::NotFound);
            match text.parse::<Generated>() {
                Err(choices) if is_missing && !text.contains(['/', '.']) => {
                    Complaint::trouble(format!("{error}; and {choices}"))
                }
                _ => error.into(),
            }
        })
    }

    pub fn source(&self) -> Source<'_> {
        match self {
            Operand::File(matrix) => matrix.into(),
            Operand::Generated(matrix) => (*matrix).into(),
        }
    }
}
