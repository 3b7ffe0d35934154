//! `quadriga info`: what a matrix holds.

use std::path::PathBuf;

use quadriga::io::{Format, Precision, Symmetry};
use serde_json::{Value, json};

use crate::answer::{Answer, Complaint};
use crate::figures::{count, sheet};
use crate::messages;
use crate::operand::{self, Operand};
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = operand::HELP)]
    a: PathBuf,
}

struct Facts {
    /// There is none for a generated matrix.
    format: Option<Format>,
    is_sparse: bool,
    is_complex: bool,
    precision: Precision,
    symmetry: Symmetry,
    nonzeros: u128,
    frobenius: f64,
}

pub fn run(arguments: &Arguments) -> Result<Answer, Complaint> {
    let name = arguments.a.display().to_string();
    let (rows, cols, facts) = Progress::during(None, |progress| {
        progress.begin(format!("Reading {name}"));
        let a = Operand::load(&arguments.a)?;
        Ok::<_, Complaint>((a.source().rows(), a.source().cols(), measure(&a)?))
    })?;
    let Facts { format, is_sparse, is_complex, precision, symmetry, nonzeros, frobenius } = facts;
    if frobenius.is_infinite() {
        messages::warning("the Frobenius norm is beyond the range of f64");
    }

    let field = if is_complex { "complex" } else { "real" };
    let density = 100.0 * nonzeros as f64 / (rows as f64 * cols as f64).max(1.0);
    let density = match density {
        0.0 | 0.01.. => format!("{density:.2}%"),
        _ => "under 0.01%".into(),
    };
    let declared = match symmetry {
        Symmetry::General => "none declared".into(),
        symmetry => symmetry.to_string(),
    };
    let origin = format.map_or("generated".into(), |format| format.to_string());
    let text = sheet(
        &name,
        &[
            ("size", format!("{} x {}", count(rows), count(cols))),
            ("format", format!("{origin}, {}", if is_sparse { "sparse" } else { "dense" })),
            ("values", format!("{field}, {precision}")),
            ("symmetry", declared),
            ("nonzeros", format!("{} ({density})", count(nonzeros))),
            ("frobenius", format!("{frobenius:.9e}")),
        ],
    );
    let json = json!({
        "rows": rows,
        "cols": cols,
        "nonzeros": u64::try_from(nonzeros).map_or(Value::from(nonzeros as f64), Value::from),
        "frobenius": frobenius,
        "format": format.map_or("generated", short_name),
        "sparse": is_sparse,
        "field": field,
        "precision": precision.to_string(),
        "symmetry": symmetry.to_string(),
    });
    Ok(Answer { text, json, complaint: None })
}

fn short_name(format: Format) -> &'static str {
    match format {
        Format::MatrixMarketArray | Format::MatrixMarketCoordinate => "mtx",
        Format::Npy => "npy",
        Format::Npz => "npz",
        Format::Csv => "csv",
        _ => "other",
    }
}

fn measure(a: &Operand) -> Result<Facts, Complaint> {
    Ok(match a {
        Operand::File(matrix) => Facts {
            format: matrix.format(),
            is_sparse: matrix.is_sparse(),
            is_complex: matrix.is_complex(),
            precision: matrix.precision(),
            symmetry: matrix.symmetry(),
            nonzeros: matrix.nonzeros() as u128,
            frobenius: matrix.frobenius(),
        },
        Operand::Generated(matrix) => Facts {
            format: None,
            is_sparse: matrix.is_sparse(),
            is_complex: false,
            precision: Precision::Double,
            symmetry: if matrix.is_symmetric() { Symmetry::Symmetric } else { Symmetry::General },
            nonzeros: matrix.nonzeros(),
            frobenius: matrix.frobenius()?,
        },
    })
}
