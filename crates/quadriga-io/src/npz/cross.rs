//! The items of a SciPy matrix's `data` that one of several ranks keeps.
//!
//! An archive yields one array at a time, so the indices pass several times and none is held whole.

use std::ops::Range;

use super::archive::Archive;
use super::places::{self, Layout, Places, Shape};
use crate::band::Cross;
use crate::npy::Header;
use crate::sparse::Index;
use crate::{Error, memory};

/// An item's number, its row and its column.
type Entry<I> = (usize, I, I);

/// Where the rows, or the columns, of the items are stored.
#[derive(Clone, Copy)]
enum Axis {
    /// As the start of each line.
    Compressed,
    Listed(&'static str),
    /// In this row of `coords`, which has so many.
    Coordinate(usize, usize),
    /// Nowhere: all are 0.
    Absent,
}

/// Their places, and their numbers in ascending order.
pub(super) fn find<I: Index>(
    archive: &mut Archive,
    layout: Layout,
    Shape { rows, cols, is_vector }: Shape,
    data: &Header,
    cross: &Cross,
) -> Result<(Places<I>, Vec<usize>), Error> {
    let indices = Axis::Listed("indices");
    let mut entries: Vec<Entry<I>> = match (layout, &data.shape[..]) {
        (Layout::Rows | Layout::Columns | Layout::Coordinates, &[count]) => {
            let [down, across] = match (layout, is_vector) {
                (Layout::Rows, false) => [Axis::Compressed, indices],
                (Layout::Rows | Layout::Columns, _) => [indices, Axis::Compressed],
                _ if !archive.has("coords") => ["row", "col"].map(Axis::Listed),
                (_, true) => [Axis::Coordinate(0, 1), Axis::Absent],
                (_, false) => [0, 1].map(|axis| Axis::Coordinate(axis, 2)),
            };
            sift(archive, count, [(down, rows, &cross.rows), (across, cols, &cross.cols)])?
        }
        (Layout::Blocks, [_, _, _]) => blocks(archive, (rows, cols), data, cross)?,
        (Layout::Diagonals, [_, _]) => diagonals(archive, (rows, cols), data, cross)?,
        _ => return Err(places::misshapen(data)),
    };
    entries.sort_unstable();
    let is_inside = (layout == Layout::Diagonals).then(|| vec![true; entries.len()]);
    let (items, rows, cols) = entries.into_iter().collect();
    Ok((Places { rows, cols, is_inside }, items))
}

/// Those of `count` items that lie in the wanted range of either axis, given after its length.
fn sift<I: Index>(
    archive: &mut Archive,
    count: usize,
    [(down, rows, own_rows), (across, cols, own_cols)]: [(Axis, usize, &Range<usize>); 2],
) -> Result<Vec<Entry<I>>, Error> {
    let (mut in_rows, mut entries) = (Vec::new(), Vec::new());
    each_index(archive, (down, rows), count, &mut |item, row| {
        if own_rows.contains(&row) { push(&mut in_rows, item) } else { Ok(()) }
    })?;
    let mut in_rows = in_rows.into_iter().peekable();
    each_index(archive, (across, cols), count, &mut |item, col| {
        let is_kept = in_rows.next_if_eq(&item).is_some() || own_cols.contains(&col);
        if is_kept { push(&mut entries, (item, I::new(0), I::new(col))) } else { Ok(()) }
    })?;
    let mut unplaced = entries.iter_mut().peekable();
    each_index(archive, (down, rows), count, &mut |item, row| {
        if let Some(entry) = unplaced.next_if(|entry| entry.0 == item) {
            entry.1 = I::new(row);
        }
        Ok(())
    })?;
    Ok(entries)
}

/// Shows `visit` each item's number, in order, and its index along an axis of length `len`.
fn each_index(
    archive: &mut Archive,
    (axis, len): (Axis, usize),
    count: usize,
    visit: &mut dyn FnMut(usize, usize) -> Result<(), Error>,
) -> Result<(), Error> {
    match axis {
        Axis::Absent => (0..count).try_for_each(|item| visit(item, 0)),
        Axis::Listed(name) => archive.each_integer((name, &[count]), &mut |item, index| {
            visit(item, places::check_index((name, item), index, len)?)
        }),
        Axis::Coordinate(axis, axes) => {
            let (name, strides) = (format!("coords[{axis}]"), archive.header("coords")?.strides());
            archive.each_integer(("coords", &[axes, count]), &mut |at, index| {
                let item = at / strides[1] % count;
                match at / strides[0] % axes == axis {
                    true => visit(item, places::check_index((&name, item), index, len)?),
                    false => Ok(()),
                }
            })
        }
        Axis::Compressed => {
            let (mut first, mut last) = (0.0, 0.0);
            archive.each_integer(("indptr", &[len + 1]), &mut |at, offset| {
                let start = std::mem::replace(&mut last, offset);
                match at.checked_sub(1) {
                    None => first = offset,
                    Some(_) if offset < start => return Err(places::descending(at)),
                    Some(line) => (start as usize..count.min(offset as usize))
                        .try_for_each(|item| visit(item, line))?,
                }
                Ok(())
            })?;
            places::check_ends([first, last], count)
        }
    }
}

fn blocks<I: Index>(
    archive: &mut Archive,
    (rows, cols): (usize, usize),
    data: &Header,
    cross: &Cross,
) -> Result<Vec<Entry<I>>, Error> {
    let (height, width) = places::block_shape((rows, cols), data)?;
    let [own_rows, own_cols] = [(&cross.rows, height), (&cross.cols, width)]
        .map(|(band, side)| band.start / side..band.end.div_ceil(side));
    let axes = [
        (Axis::Compressed, rows / height, &own_rows),
        (Axis::Listed("indices"), cols / width, &own_cols),
    ];
    let (mut entries, strides) = (Vec::new(), data.strides());
    for (block, down, across) in sift::<I>(archive, data.shape[0], axes)? {
        for (i, j) in (0..height).flat_map(|i| (0..width).map(move |j| (i, j))) {
            let (row, col) = (down.get() * height + i, across.get() * width + j);
            if cross.contains(row, col) {
                let item = block * strides[0] + i * strides[1] + j * strides[2];
                push(&mut entries, (item, I::new(row), I::new(col)))?;
            }
        }
    }
    Ok(entries)
}

/// Item (d, j) belongs in column j, `offsets[d]` places above the diagonal.
fn diagonals<I: Index>(
    archive: &mut Archive,
    (rows, cols): (usize, usize),
    data: &Header,
    cross: &Cross,
) -> Result<Vec<Entry<I>>, Error> {
    let (mut entries, strides) = (Vec::new(), data.strides());
    for (diagonal, &offset) in archive.integers("offsets", &data.shape[..1])?.iter().enumerate() {
        for col in 0..data.shape[1].min(cols) {
            let row = col.checked_sub_signed(offset as isize).filter(|&row| row < rows);
            if let Some(row) = row.filter(|&row| cross.contains(row, col)) {
                let item = diagonal * strides[0] + col * strides[1];
                push(&mut entries, (item, I::new(row), I::new(col)))?;
            }
        }
    }
    Ok(entries)
}

fn push<X>(items: &mut Vec<X>, item: X) -> Result<(), Error> {
    memory::grow(items, 1).map(|()| items.push(item))
}
