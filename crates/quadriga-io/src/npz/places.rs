//! Where each item of a SciPy matrix's `data` belongs, in each of its layouts.

use super::archive::{Archive, inconsistent};
use crate::npy::Header;
use crate::sparse::Index;
use crate::{Error, memory};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Rows,
    Columns,
    Blocks,
    Coordinates,
    Diagonals,
}

/// An array of one dimension is a column.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub rows: usize,
    pub cols: usize,
    pub is_vector: bool,
}

/// A row and a column for each item, in the order stored.
pub(super) struct Places<I> {
    pub rows: Vec<I>,
    pub cols: Vec<I>,
    /// Which items lie in the matrix, if the layout has padding.
    pub is_inside: Option<Vec<bool>>,
}

pub(super) fn find<I: Index>(
    archive: &mut Archive,
    layout: Layout,
    shape: Shape,
    data: &Header,
) -> Result<Places<I>, Error> {
    let Shape { rows, cols, is_vector } = shape;
    let (rows, cols) = match (layout, &data.shape[..]) {
        (Layout::Rows, &[count]) if !is_vector => compressed(archive, rows, cols, count)?,
        (Layout::Rows | Layout::Columns, &[count]) => {
            let (cols, rows) = compressed(archive, cols, rows, count)?;
            (rows, cols)
        }
        (Layout::Coordinates, &[count]) => coordinates(archive, shape, count)?,
        (Layout::Blocks, [_, _, _]) => blocks(archive, shape, data)?,
        (Layout::Diagonals, [_, _]) => return diagonals(archive, shape, data),
        _ => return Err(misshapen(data)),
    };
    Ok(Places { rows, cols, is_inside: None })
}

/// Each entry's line, of `lines` that are compressed, and its index along that line.
fn compressed<I: Index>(
    archive: &mut Archive,
    lines: usize,
    length: usize,
    count: usize,
) -> Result<(Vec<I>, Vec<I>), Error> {
    let offsets = archive.integers("indptr", &[lines + 1])?;
    check_ends([offsets[0], offsets[lines]], count)?;
    if let Some(line) = offsets.windows(2).position(|ends| ends[0] > ends[1]) {
        return Err(descending(line + 1));
    }
    let along = checked("indices", archive.integers("indices", &[count])?.into_iter(), length)?;
    let mut line_of = memory::with_capacity(count)?;
    for (line, &end) in offsets[1..].iter().enumerate() {
        line_of.resize(end as usize, I::new(line));
    }
    Ok((line_of, along))
}

fn coordinates<I: Index>(
    archive: &mut Archive,
    Shape { rows, cols, is_vector }: Shape,
    count: usize,
) -> Result<(Vec<I>, Vec<I>), Error> {
    if !archive.has("coords") {
        let mut read =
            |name, limit| checked(name, archive.integers(name, &[count])?.into_iter(), limit);
        return Ok((read("row", rows)?, read("col", cols)?));
    }
    let coords = archive.integers("coords", &[if is_vector { 1 } else { 2 }, count])?;
    let strides = archive.header("coords")?.strides();
    let axis = |axis: usize, limit| {
        let indices = (0..count).map(|at| coords[axis * strides[0] + at * strides[1]]);
        checked(&format!("coords[{axis}]"), indices, limit)
    };
    Ok((axis(0, rows)?, if is_vector { memory::zeros(count)? } else { axis(1, cols)? }))
}

fn blocks<I: Index>(
    archive: &mut Archive,
    Shape { rows, cols, .. }: Shape,
    data: &Header,
) -> Result<(Vec<I>, Vec<I>), Error> {
    let (count, (height, width)) = (data.shape[0], block_shape((rows, cols), data)?);
    let (down, across) = compressed::<I>(archive, rows / height, cols / width, count)?;
    let (mut rows, mut cols) = (memory::zeros(data.rows)?, memory::zeros(data.rows)?);
    let strides = data.strides();
    for (block, (down, across)) in down.iter().zip(across).enumerate() {
        for (i, j) in (0..height).flat_map(|i| (0..width).map(move |j| (i, j))) {
            let at = block * strides[0] + i * strides[1] + j * strides[2];
            rows[at] = I::new(down.get() * height + i);
            cols[at] = I::new(across.get() * width + j);
        }
    }
    Ok((rows, cols))
}

/// Item (d, j) belongs in column j, `offsets[d]` places above the diagonal.
fn diagonals<I: Index>(
    archive: &mut Archive,
    shape: Shape,
    data: &Header,
) -> Result<Places<I>, Error> {
    let (mut rows, mut cols) = (memory::zeros(data.rows)?, memory::zeros(data.rows)?);
    let (mut is_inside, strides) = (memory::zeros(data.rows)?, data.strides());
    for (diagonal, offset) in archive.integers("offsets", &data.shape[..1])?.iter().enumerate() {
        for col in 0..data.shape[1].min(shape.cols) {
            let row = col.checked_sub_signed(*offset as isize).filter(|&row| row < shape.rows);
            if let Some(row) = row {
                let at = diagonal * strides[0] + col * strides[1];
                (rows[at], cols[at], is_inside[at]) = (I::new(row), I::new(col), true);
            }
        }
    }
    Ok(Places { rows, cols, is_inside: Some(is_inside) })
}

fn checked<I: Index>(
    name: &str,
    indices: impl ExactSizeIterator<Item = f64>,
    limit: usize,
) -> Result<Vec<I>, Error> {
    let mut checked = memory::with_capacity(indices.len())?;
    for (at, index) in indices.enumerate() {
        checked.push(I::new(check_index((name, at), index, limit)?));
    }
    Ok(checked)
}

#[inline]
pub(super) fn check_index(
    (name, at): (&str, usize),
    index: f64,
    limit: usize,
) -> Result<usize, Error> {
    if !(0.0..limit as f64).contains(&index) {
        let fault = format!("{name}[{at}] is {index}, and must be at least 0 and under {limit}");
        return Err(inconsistent(fault));
    }
    Ok(index as usize)
}

/// Those of `indptr`.
pub(super) fn check_ends([first, last]: [f64; 2], count: usize) -> Result<(), Error> {
    if first != 0.0 || last != count as f64 {
        let fault = format!("indptr runs from {first} to {last}, but data holds {count} entries");
        return Err(inconsistent(fault));
    }
    Ok(())
}

pub(super) fn descending(line: usize) -> Error {
    inconsistent(format!("indptr[{line}] is less than indptr[{}]", line - 1))
}

pub(super) fn misshapen(data: &Header) -> Error {
    inconsistent(format!("data has the shape {:?}, unlike its format", data.shape))
}

pub(super) fn block_shape(
    (rows, cols): (usize, usize),
    data: &Header,
) -> Result<(usize, usize), Error> {
    let (height, width) = (data.shape[1], data.shape[2]);
    if rows.checked_rem(height) != Some(0) || cols.checked_rem(width) != Some(0) {
        return Err(inconsistent(format!(
            "blocks of {height} x {width} do not tile a {rows} x {cols} matrix"
        )));
    }
    Ok((height, width))
}
