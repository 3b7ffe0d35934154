//! Matrices whose entries are computed when they are needed, and never stored.

use std::fmt;
use std::num::IntErrorKind;
use std::str::FromStr;

use quadriga_core::{Scalar, host};

use super::{Error, threads};
use crate::uniform::uniform;

/// Summing a dense matrix's squares takes time that grows with its area.
const LARGEST_MEASURED: usize = 1 << 17;

/// A real square test matrix, parsed from its name. It is the same on every run and machine.
///
/// | Name | Matrix |
/// |---|---|
/// | `spd:N` | Dense, symmetric and positive definite: uniform in (−1, 1), with N on the diagonal |
/// | `random:N` | Dense and uniform in (−1, 1). If N > 1 its first entry is 0, so it needs pivoting |
/// | `poisson2d:M` | The 5-point Laplacian on M² points, with zero boundary values |
/// | `poisson3d:M` | The 7-point Laplacian on M³ points, with zero boundary values |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Generated {
    family: Family,
    size: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Family {
    Spd,
    Random,
    Poisson { dimensions: u32 },
}

const FAMILIES: [(&str, Family); 4] = [
    ("spd", Family::Spd),
    ("random", Family::Random),
    ("poisson2d", Family::Poisson { dimensions: 2 }),
    ("poisson3d", Family::Poisson { dimensions: 3 }),
];

impl Generated {
    /// Whether `text` starts with a family's name and a colon, whatever follows.
    #[doc(hidden)]
    pub fn is_named_by(text: &str) -> bool {
        split(text).is_some()
    }

    /// The number of rows, which is that of columns.
    pub fn order(&self) -> usize {
        self.size.pow(self.family.dimensions())
    }

    /// Whether most entries are zero.
    pub fn is_sparse(&self) -> bool {
        matches!(self.family, Family::Poisson { .. })
    }

    /// Whether the family's matrices are symmetric.
    pub fn is_symmetric(&self) -> bool {
        self.family != Family::Random
    }

    /// The number of entries that are not zero.
    pub fn nonzeros(&self) -> u128 {
        let (order, size) = (self.order() as u128, self.size as u128);
        match self.family {
            Family::Spd => order * order,
            Family::Random => order * order - u128::from(order > 1),
            Family::Poisson { dimensions } => {
                let edges = size.pow(dimensions - 1) * size.saturating_sub(1);
                order + 2 * u128::from(dimensions) * edges
            }
        }
    }

    /// Computes the Frobenius norm on all cores. Fails for a dense matrix of over 131,072 rows.
    pub fn frobenius(&self) -> Result<f64, Error> {
        let order = self.order();
        if let Family::Poisson { dimensions } = self.family {
            let diagonal = f64::from(2 * dimensions).powi(2) * order as f64;
            return Ok((diagonal + (self.nonzeros() - order as u128) as f64).sqrt());
        }
        if order > LARGEST_MEASURED {
            return Err(Error::Invalid(format!(
                "{self} is too large to measure; the limit is {LARGEST_MEASURED} rows"
            )));
        }
        let mut squares = vec![0.0; order];
        threads::spread(host::cores(), squares.iter_mut().enumerate(), |(col, sum)| {
            let mut column = vec![0.0; order];
            self.read_column(0, col, &mut column);
            *sum = column.iter().map(|value: &f64| value * value).sum();
        });
        Ok(squares.iter().fold(0.0, |total, sum| total + sum).sqrt())
    }

    /// The sides of a Laplacian's grid.
    pub(super) fn grid(&self) -> Option<Vec<usize>> {
        self.is_sparse().then(|| vec![self.size; self.family.dimensions() as usize])
    }

    /// Overwrites `values` with a column's entries from row `top` on.
    pub(super) fn read_column<W: Scalar>(&self, top: usize, col: usize, values: &mut [W]) {
        match self.family {
            Family::Spd => {
                for (value, row) in values.iter_mut().zip(top..) {
                    *value = W::from_f64(uniform(row.max(col), row.min(col)));
                }
            }
            Family::Random => {
                for (value, row) in values.iter_mut().zip(top..) {
                    *value = W::from_f64(uniform(row, col));
                }
            }
            Family::Poisson { .. } => values.fill(W::zero()),
        }
        self.for_each_fixed_entry(col, |row, entry| {
            if let Some(value) = row.checked_sub(top).and_then(|offset| values.get_mut(offset)) {
                *value = W::from_f64(entry);
            }
        });
    }

    /// Visits a column's entries that are not random: for a sparse matrix, all but the zeros.
    pub(super) fn for_each_fixed_entry(&self, col: usize, mut visit: impl FnMut(usize, f64)) {
        match self.family {
            Family::Spd => visit(col, self.size as f64),
            Family::Random if col == 0 && self.size > 1 => visit(0, 0.0),
            Family::Random => {}
            Family::Poisson { dimensions } => {
                visit(col, f64::from(2 * dimensions));
                for step in (0..dimensions).map(|axis| self.size.pow(axis)) {
                    let position = col / step % self.size;
                    if position > 0 {
                        visit(col - step, -1.0);
                    }
                    if position + 1 < self.size {
                        visit(col + step, -1.0);
                    }
                }
            }
        }
    }
}

impl Family {
    fn dimensions(self) -> u32 {
        if let Family::Poisson { dimensions } = self { dimensions } else { 1 }
    }
}

fn split(text: &str) -> Option<(Family, &str)> {
    let (name, size) = text.split_once(':')?;
    FAMILIES.iter().find(|(known, _)| *known == name).map(|(_, family)| (*family, size))
}

impl FromStr for Generated {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = |cause: &str| Error::Invalid(format!("{text:?} {cause}"));
        let (family, size) = split(text).ok_or_else(|| {
            invalid(
                "is not a generated matrix; the choices are spd:N, random:N, poisson2d:M and \
                 poisson3d:M",
            )
        })?;
        let too_large = || invalid(&format!("is too large: it has over {} rows", usize::MAX));
        let size = size.parse::<usize>().map_err(|error| match error.kind() {
            IntErrorKind::PosOverflow => too_large(),
            _ => invalid("needs a whole number after the colon, as in spd:1000"),
        })?;
        size.checked_pow(family.dimensions()).ok_or_else(too_large)?;
        Ok(Generated { family, size })
    }
}

impl fmt::Display for Generated {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = FAMILIES.iter().find(|(_, family)| *family == self.family);
        write!(formatter, "{}:{}", named.ok_or(fmt::Error)?.0, self.size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn columns(matrix: Generated) -> Vec<Vec<f64>> {
        let column = |col| {
            let mut values = vec![f64::NAN; matrix.order()];
            let (upper, lower) = values.split_at_mut(matrix.order() / 3);
            matrix.read_column(0, col, upper);
            matrix.read_column(upper.len(), col, lower);
            values
        };
        (0..matrix.order()).map(column).collect()
    }

    #[test]
    fn counts_norms_and_symmetry_are_those_of_the_entries() {
        for name in ["spd:31", "random:31", "random:1", "poisson2d:5", "poisson3d:4", "poisson3d:0"]
        {
            let matrix: Generated = name.parse().unwrap();
            let (columns, order) = (columns(matrix), matrix.order());
            let values = || columns.iter().flatten();
            assert_eq!(matrix.to_string(), name);
            assert_eq!(matrix.nonzeros(), values().filter(|x| **x != 0.0).count() as u128);
            let norm = values().map(|x| x * x).sum::<f64>().sqrt();
            assert!((matrix.frobenius().unwrap() - norm).abs() <= 1e-14 * norm, "{name}");
            let is_symmetric = (0..order).all(|i| (0..i).all(|j| columns[i][j] == columns[j][i]));
            assert_eq!(is_symmetric, matrix.is_symmetric() || order == 1, "{name}");
        }
    }

    #[test]
    fn the_laplacian_does_not_wrap_round_the_grid() {
        let columns = columns("poisson2d:3".parse().unwrap());
        assert_eq!(columns[2], [0.0, -1.0, 4.0, 0.0, 0.0, -1.0, 0.0, 0.0, 0.0]);
        assert_eq!(columns[4], [0.0, -1.0, 0.0, -1.0, 4.0, -1.0, 0.0, -1.0, 0.0]);
    }
}
