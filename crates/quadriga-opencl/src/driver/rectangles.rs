//! Rectangular transfers in the plainest form that OpenCL has.
//!
//! The specification accepts any rectangle whose bytes are in the buffer, but NVIDIA's driver has
//! refused such a write with `CL_INVALID_VALUE`. So each is cut into blocks of a matrix that starts
//! the buffer: no column crosses a multiple of the stride, and every stride ends in the buffer.

use smallvec::{SmallVec, smallvec};

use crate::{Region, Result};

/// A region's first byte and extent, as the rectangular commands take them.
pub(super) fn rectangle(region: Region) -> ([usize; 3], [usize; 3]) {
    let origin = [region.offset % region.stride, region.offset / region.stride, 0];
    (origin, [region.column_bytes, region.columns, 1])
}

/// Some of a region's bytes: a single run, or a block.
pub(super) struct Part {
    pub region: Region,
    /// Where its first byte is when the whole region is packed.
    pub packed_offset: usize,
}

pub(super) fn parts(
    mut region: Region,
    buffer_bytes: impl FnOnce() -> Result<usize>,
) -> Result<SmallVec<[Part; 3]>> {
    if region.is_contiguous() {
        return Ok(smallvec![Part { region: region.merged(), packed_offset: 0 }]);
    }
    let mut parts = SmallVec::new();
    let Region { offset, column_bytes, stride, .. } = region;
    let before_wrap = column_bytes.min(stride - offset % stride);
    let strides = offset / stride + region.columns + usize::from(before_wrap < column_bytes);
    if strides > buffer_bytes()? / stride {
        region.columns -= 1;
        let last = Region::contiguous(region.column_start(region.columns), column_bytes);
        parts.push(Part { region: last, packed_offset: region.bytes() });
    }
    for (start, end) in [(0, before_wrap), (before_wrap, column_bytes)] {
        if start < end {
            let region = Region { offset: offset + start, column_bytes: end - start, ..region };
            parts.push(Part { region, packed_offset: start });
        }
    }
    Ok(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_blocks_of_whole_strides_and_cover_each_byte_once() {
        for case in 0..20 * 6 * 4 * 8 {
            let (offset, column_bytes) = (case % 20, 1 + case / 20 % 6);
            let whole = Region { offset, column_bytes, columns: 2 + case / 120 % 4, stride: 7 };
            let size = whole.column_start(whole.columns - 1) + column_bytes + case / 480;
            let mut places = vec![Vec::new(); whole.bytes()];
            for Part { region, packed_offset } in parts(whole, || Ok(size)).unwrap() {
                let ([x, y, _], [width, height, _]) = rectangle(region);
                assert!(height == 1 || (x + width <= 7 && (y + height) * 7 <= size), "{whole:?}");
                for (column, byte) in (0..width * height).map(|at| (at / width, at % width)) {
                    let packed = packed_offset + column * column_bytes + byte;
                    places[packed].push(region.column_start(column) + byte);
                }
            }
            for (packed, places) in places.iter().enumerate() {
                let expected = whole.column_start(packed / column_bytes) + packed % column_bytes;
                assert_eq!(places[..], [expected], "{whole:?}");
            }
        }
    }
}
