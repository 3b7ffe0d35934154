// The small steps around products with triangles.
//
// Layout    A group takes GROUP * PART_RUN consecutive entries, of fewer than 2^31 in all.
// Tunables  SIDE, PART_RUN

#define EACH_ENTRY(index, count)                                                                   \
    for (uint turn = 0, index = get_group_id(0) * GROUP * PART_RUN + get_local_id(0);              \
         turn < PART_RUN && index < (count); turn++, index += GROUP)

// Copies all of a matrix (part 0), or its lower (1) or upper (2) triangle with zeros in the other.
KERNEL(GROUP) copy_part(int m, int n, const MATRIX(from), MATRIX(to), int part, int is_unit)
{
    EACH_ENTRY(index, m * n) {
        const uint row = index % m, col = index / m;
        const int is_stored = row == col ? !is_unit : part != (row < col ? 1 : 2);
        to[to_offset + row + col * to_stride] =
            is_stored ? from[from_offset + row + col * from_stride] : from_real(row == col);
    }
}

KERNEL(GROUP) real_diagonal(int n, MATRIX(c))
{
    EACH_ENTRY(index, n) {
        __global scalar *entry = c + c_offset + index * (1 + c_stride);
        *entry = from_real(real_part(*entry));
    }
}
