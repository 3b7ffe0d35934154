// One step of the heat equation on one tile, with a work-item for each point.
//
//     +-----------+   `halo` has `size` rows and columns, and the tile starts at `corner` in it.
//     | +-------+ |   At the plate's edge the halo is cut off, and what lies beyond counts as zero.
//     | | tile  | |
//     | +-------+ |   Each matrix comes as the pointer, offset and stride that `strided()` gives.
//     +-----------+

float at(global const float *halo, ulong stride, int2 size, int i, int j) {
    return 0 <= i && i < size.x && 0 <= j && j < size.y ? halo[i + j * stride] : 0.0f;
}

kernel void diffuse(float rate,
                    global const float *halo, ulong halo_offset, ulong stride,
                    int2 size, int2 corner,
                    global float *next, ulong next_offset, ulong next_stride) {
    const int row = get_global_id(0), col = get_global_id(1);
    const int i = corner.x + row, j = corner.y + col;
    halo += halo_offset;
    const float here = at(halo, stride, size, i, j);
    const float around = at(halo, stride, size, i - 1, j) + at(halo, stride, size, i + 1, j)
                       + at(halo, stride, size, i, j - 1) + at(halo, stride, size, i, j + 1);
    next[next_offset + row + col * next_stride] = here + rate * (around - 4.0f * here);
}
