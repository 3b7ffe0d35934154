//! SciPy's sparse `.npz`: a zip archive of `.npy` arrays, named as the matrix's attributes.

mod archive;
mod cross;
mod places;

use npyz::TypeChar;
use quadriga_core::Scalar;

use crate::band::Cross;
use crate::error::quoted;
use crate::npy::Header;
use crate::sparse::{self, Index, Triplets};
use crate::values::with_values;
use crate::{Band, Error, ErrorKind, Format, HostMatrix, Symmetry};
use archive::{Archive, inconsistent};
use places::{Layout, Places, Shape};

pub(crate) use archive::Seekable;

/// Integers are read as `f64`, which holds them exactly below this.
const LARGEST_DIMENSION: f64 = (1u64 << 53) as f64;

/// Whether a file is a zip archive that is named `.npz`, or whose first member is an array.
pub(crate) fn is_archive(extension: &str, start: &[u8]) -> bool {
    let first_name = || {
        let length = u16::from_le_bytes(*start.get(26..)?.first_chunk()?);
        start.get(30..30 + usize::from(length))
    };
    matches!(start, [b'P', b'K', 3 | 5, ..])
        && (extension == "npz" || first_name().is_some_and(|name| name.ends_with(b".npy")))
}

pub(crate) fn read(
    file: Box<dyn Seekable>,
    size: u64,
    band: Option<Band>,
) -> Result<HostMatrix, Error> {
    let mut archive = Archive::open(file, size)?;
    if !archive.has("format") {
        return Err(Error::unsupported(format!(
            "this .npz is not a sparse matrix from scipy.sparse.save_npz: it holds {}; save a \
             dense array by itself, in Python: numpy.save('A.npy', numpy.load(FILE)[NAME])",
            archive.names()
        )));
    }
    let layout = match &archive.word("format")?[..] {
        b"csr" => Layout::Rows,
        b"csc" => Layout::Columns,
        b"bsr" => Layout::Blocks,
        b"coo" => Layout::Coordinates,
        b"dia" => Layout::Diagonals,
        other => {
            return Err(Error::unsupported(format!(
                "the sparse format is {}; Quadriga reads csr, csc, coo, bsr and dia",
                quoted(other)
            )));
        }
    };
    let (shape, data) = (read_shape(&mut archive)?, archive.header("data")?);
    let matrix = match sparse::is_narrow(shape.rows, shape.cols) {
        true => read_entries::<u32>(&mut archive, layout, shape, &data, band),
        false => read_entries::<u64>(&mut archive, layout, shape, &data, band),
    }?;
    Ok(HostMatrix { is_vector: shape.is_vector, format: Some(Format::Npz), ..matrix })
}

fn read_shape(archive: &mut Archive) -> Result<Shape, Error> {
    let dimensions = archive.header("shape")?.rows;
    if !(1..=2).contains(&dimensions) {
        return Err(Error::unsupported(format!(
            "the array has {dimensions} dimensions, and a matrix has 1 or 2; reshape it, or save \
             one slice"
        )));
    }
    let sizes = archive.integers("shape", &[dimensions])?;
    if sizes.iter().any(|&size| size < 0.0) {
        return Err(inconsistent("the shape is negative".into()));
    }
    if sizes.iter().any(|&size| size >= LARGEST_DIMENSION) {
        return Err(Error::new(ErrorKind::TooLarge, "a .npz matrix's sides must be under 2^53"));
    }
    let cols = sizes.get(1).map_or(1, |&cols| cols as usize);
    Ok(Shape { rows: sizes[0] as usize, cols, is_vector: dimensions == 1 })
}

fn read_entries<I: Index>(
    archive: &mut Archive,
    layout: Layout,
    shape: Shape,
    data: &Header,
    band: Option<Band>,
) -> Result<HostMatrix, Error> {
    let value_bytes = if data.dtype.type_char() == TypeChar::Complex { 16 } else { 8 };
    let entry_bytes = 2 * size_of::<I>() + value_bytes;
    let share = data.rows / band.map_or(1, |band| band.ranks);
    sparse::require_memory(share as u128, entry_bytes, Symmetry::General)?;
    let (places, values) = match band {
        None => (places::find::<I>(archive, layout, shape, data)?, archive.values("data")?),
        Some(band) => {
            let cross = Cross::new(band, (shape.rows, shape.cols));
            let (places, items) = cross::find(archive, layout, shape, data, &cross)?;
            (places, archive.some_values("data", &items)?)
        }
    };
    let is_logical = data.dtype.type_char() == TypeChar::Bool;
    with_values!(values, values => assemble(places, values, shape, is_logical))
}

fn assemble<I: Index, T: Scalar>(
    Places { mut rows, mut cols, is_inside }: Places<I>,
    mut values: Vec<T>,
    shape: Shape,
    is_logical: bool,
) -> Result<HostMatrix, Error> {
    if let Some(mut is_kept) = is_inside {
        is_kept.iter_mut().zip(&values).for_each(|(is_kept, value)| *is_kept &= !value.is_zero());
        keep(&mut rows, &is_kept);
        keep(&mut cols, &is_kept);
        keep(&mut values, &is_kept);
    }
    let (pattern, mut values) =
        sparse::assemble(Triplets { rows, cols, values }, shape.cols, Symmetry::General)?;
    if is_logical {
        // True and true is true.
        values.iter_mut().filter(|sum| !sum.is_zero()).for_each(|sum| *sum = T::one());
    }
    let matrix = HostMatrix::new(shape.rows, shape.cols, values.into());
    Ok(HostMatrix { pattern: Some(pattern), ..matrix })
}

fn keep<X>(items: &mut Vec<X>, is_kept: &[bool]) {
    let mut is_kept = is_kept.iter();
    items.retain(|_| is_kept.next() == Some(&true));
}
