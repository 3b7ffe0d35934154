// C = alpha op(A) op(B) + beta C for any GPU.
//
// Layout    A group computes a TILE x TILE tile of C. It takes DEPTH steps along k at a time
//           through local memory, a_tile[step][row] and b_tile[step][col], while the next ones
//           are on their way to registers. Item (x, y) holds the PER x PER entries
//           (x + SIDE i, y + SIDE j).
// Tunables  SIDE, GEMM_TILE_ROWS (also the columns), GEMM_DEPTH

#define TILE GEMM_TILE_ROWS
#define DEPTH GEMM_DEPTH
#define PER (TILE / SIDE)
#define LOADS (TILE * DEPTH / GROUP)

// The (line, step) of an item's `load`th value. Neighbouring items read neighbouring addresses.
INLINE int2 position(int load, int along_k)
{
    const int index = get_local_id(0) + load * GROUP;
    return along_k ? (int2)(index / DEPTH, index % DEPTH) : (int2)(index % TILE, index / TILE);
}

// `corner` is the tile's first value; `lines` and `steps` remain from there.
INLINE void fetch(scalar *values, __global const scalar *corner, ulong stride, int along_k,
                  int lines, int steps)
{
    UNROLL for (int load = 0; load < LOADS; load++) {
        const int2 at = position(load, along_k);
        const ulong index = along_k ? at.y + at.x * stride : at.x + at.y * stride;
        values[load] = at.x < lines && at.y < steps ? corner[index] : ZERO;
    }
}

INLINE void publish(__local scalar (*tile)[TILE + 1], const scalar *values, int along_k, int op)
{
    UNROLL for (int load = 0; load < LOADS; load++) {
        const int2 at = position(load, along_k);
        tile[at.y][at.x] = conjugate_if(CONJUGATES(op), values[load]);
    }
}

KERNEL(GROUP) gemm(int m, int n, int k, SCALAR alpha, const MATRIX(a), const MATRIX(b),
                   SCALAR beta, MATRIX(c), int lower, int op_a, int op_b)
{
    __local scalar a_tile[DEPTH][TILE + 1], b_tile[DEPTH][TILE + 1];
    const int row_tiles = (m + TILE - 1) / TILE;
    const int top = get_group_id(0) % row_tiles * TILE, left = get_group_id(0) / row_tiles * TILE;
    const int x = get_local_id(0) % SIDE, y = get_local_id(0) / SIDE;
    const int a_along_k = TRANSPOSES(op_a), b_along_k = !TRANSPOSES(op_b);
    if (lower && top < left)
        k = 0;
    a += a_offset + top * (a_along_k ? a_stride : 1);
    b += b_offset + left * (b_along_k ? b_stride : 1);

    scalar sum[PER][PER], a_next[LOADS], b_next[LOADS];
    UNROLL for (int j = 0; j < PER; j++)
        UNROLL for (int i = 0; i < PER; i++)
            sum[j][i] = ZERO;
    fetch(a_next, a, a_stride, a_along_k, m - top, k);
    fetch(b_next, b, b_stride, b_along_k, n - left, k);

    for (int steps = k; steps > 0; steps -= DEPTH) {
        publish(a_tile, a_next, a_along_k, op_a);
        publish(b_tile, b_next, b_along_k, op_b);
        barrier(CLK_LOCAL_MEM_FENCE);
        a += DEPTH * (a_along_k ? 1 : a_stride);
        b += DEPTH * (b_along_k ? 1 : b_stride);
        fetch(a_next, a, a_stride, a_along_k, m - top, steps - DEPTH);
        fetch(b_next, b, b_stride, b_along_k, n - left, steps - DEPTH);
#pragma unroll 4
        for (int step = 0; step < DEPTH; step++)
            UNROLL for (int j = 0; j < PER; j++)
                UNROLL for (int i = 0; i < PER; i++)
                    sum[j][i] = plus_product(sum[j][i], a_tile[step][x + SIDE * i],
                                             b_tile[step][y + SIDE * j]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    UNROLL for (int j = 0; j < PER; j++)
        UNROLL for (int i = 0; i < PER; i++) {
            const int row = top + x + SIDE * i, col = left + y + SIDE * j;
            if (row < m && col < n && (!lower || row >= col))
                update(c + c_offset + row + col * c_stride, alpha, sum[j][i], beta);
        }
}
