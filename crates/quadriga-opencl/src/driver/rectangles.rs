//! Rectangular transfers in the plainest form that OpenCL has.
//!
//! The specification accepts any rectangle whose bytes are in the buffer, but NVIDIA's driver has
//! refused such writes and copies with `CL_INVALID_VALUE`. So each is cut into blocks of a matrix that starts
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
    let Region { offset, column_bytes, .. } = region;
    let before_wrap = before_wrap(region);
    if overhangs(region, buffer_bytes()?) {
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

/// The bytes of each column that come before a multiple of the stride.
fn before_wrap(region: Region) -> usize {
    region.column_bytes.min(region.stride - region.offset % region.stride)
}

/// Whether the last stride that the region touches goes past the end of its buffer.
fn overhangs(region: Region, buffer_bytes: usize) -> bool {
    let wraps = before_wrap(region) < region.column_bytes;
    region.offset / region.stride + region.columns + usize::from(wraps)
        > buffer_bytes / region.stride
}

/// Cuts two regions of one shape, in buffers of these sizes, into pairs of single runs or blocks.
pub(super) fn paired_parts(
    mut regions: [Region; 2],
    sizes: [usize; 2],
) -> SmallVec<[[Region; 2]; 4]> {
    let mut pairs = SmallVec::new();
    if overhangs(regions[0], sizes[0]) || overhangs(regions[1], sizes[1]) {
        regions.iter_mut().for_each(|region| region.columns -= 1);
        pairs.push(
            regions.map(|all| Region::contiguous(all.column_start(all.columns), all.column_bytes)),
        );
    }
    let [first, second] = regions.map(before_wrap);
    let cuts = [0, first.min(second), first.max(second), regions[0].column_bytes];
    for cut in cuts.windows(2).filter(|cut| cut[0] < cut[1] && regions[0].columns > 0) {
        let column_bytes = cut[1] - cut[0];
        pairs.push(regions.map(|all| Region { offset: all.offset + cut[0], column_bytes, ..all }));
    }
    pairs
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

    #[test]
    fn paired_parts_are_blocks_of_whole_strides_and_copy_each_byte_once() {
        let bytes = |region: Region| {
            let starts = (0..region.columns).map(move |col| region.column_start(col));
            starts.flat_map(move |start| start..start + region.column_bytes)
        };
        for case in 0..9 * 11 * 5 * 3 * 6 {
            let (column_bytes, columns) = (1 + case / 99 % 5, 1 + case / 495 % 3);
            let wholes = [(case % 9, 7), (case / 9 % 11, 5)].map(|(offset, stride)| Region {
                offset,
                column_bytes,
                columns,
                stride,
            });
            let sizes =
                wholes.map(|all| all.column_start(columns - 1) + column_bytes + case / 1485);
            let mut copied = Vec::new();
            for pair in paired_parts(wholes, sizes) {
                let is_plain = |side: usize| {
                    before_wrap(pair[side]) == pair[side].column_bytes
                        && !overhangs(pair[side], sizes[side])
                };
                assert!(pair[0].columns == 1 || (is_plain(0) && is_plain(1)), "{pair:?}");
                copied.extend(bytes(pair[0]).zip(bytes(pair[1])));
            }
            copied.sort_unstable();
            assert!(copied.into_iter().eq(bytes(wholes[0]).zip(bytes(wholes[1]))));
        }
    }
}
