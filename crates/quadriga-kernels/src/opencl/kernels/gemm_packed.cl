// C = alpha op(A) op(B) + beta C for a device that is a CPU: no local memory and no barriers.
//
// Layout    One work-item computes TILE_ROWS x TILE_COLS of C. For each DEPTH steps along k it
//           packs op(B) once, then op(A) a strip of STRIP rows (one vector) at a time, and
//           multiplies the strip by 4 columns at a time in vector registers.
//           A complex product is packed as a real one of twice the depth:
//           a b = a re(b) + (i a) im(b).
// Tunables  GEMM_TILE_ROWS, GEMM_TILE_COLS, GEMM_DEPTH, GEMM_LANES (reals in a vector)

#define PARTS (1 + IS_COMPLEX)
#define STRIP (GEMM_LANES / PARTS)
#define DEPTH GEMM_DEPTH

#define JOIN_EXPANDED(x, y) x##y
#define JOIN(x, y) JOIN_EXPANDED(x, y)
typedef JOIN(REAL, GEMM_LANES) vector;

// Vectors go through memory, because passing a wide one by value depends on the CPU's ABI.
typedef union {
    vector whole;
    scalar rows[STRIP];
} Strip;

// Where entry (row, col) of op(X) is stored.
INLINE __global const scalar *entry(__global const scalar *x, ulong stride, int op, int row,
                                    int col)
{
    return x + (TRANSPOSES(op) ? col + row * stride : row + col * stride);
}

INLINE void pack_strip(Strip *packed, __global const scalar *a, ulong stride, int op, int rows,
                       int steps)
{
    if (!TRANSPOSES(op) && rows == STRIP) {
        for (int step = 0; step < steps; step++)
#pragma unroll
            for (int i = 0; i < STRIP; i++)
                packed[PARTS * step].rows[i] = a[i + step * stride];
    } else {
        const ulong row_step = TRANSPOSES(op) ? stride : 1, k_step = TRANSPOSES(op) ? 1 : stride;
        for (int i = 0; i < STRIP; i++)
            for (int step = 0; step < steps; step++)
                packed[PARTS * step].rows[i] =
                    i < rows ? conjugate_if(CONJUGATES(op), a[i * row_step + step * k_step]) : ZERO;
    }
#if IS_COMPLEX
    for (int step = 0; step < steps; step++)
        for (int i = 0; i < STRIP; i++)
            packed[2 * step + 1].rows[i] = packed[2 * step].rows[i].yx * (scalar)(-1, 1);
#endif
}

// Columns are padded with zeros to a multiple of 4.
INLINE void pack_columns(real (*packed)[PARTS * DEPTH][4], __global const scalar *b, ulong stride,
                         int op, int cols, int steps)
{
    const ulong col_step = TRANSPOSES(op) ? 1 : stride, k_step = TRANSPOSES(op) ? stride : 1;
    for (int col = 0; col < cols; col += 4)
        for (int step = 0; step < steps; step++)
#pragma unroll
            for (int j = 0; j < 4; j++) {
                const ulong index = (col + j) * col_step + step * k_step;
                const scalar value = col + j < cols ? conjugate_if(CONJUGATES(op), b[index]) : ZERO;
                packed[col / 4][PARTS * step][j] = real_part(value);
#if IS_COMPLEX
                packed[col / 4][2 * step + 1][j] = value.y;
#endif
            }
}

KERNEL(1) gemm(int m, int n, int k, SCALAR alpha, const MATRIX(a), const MATRIX(b), SCALAR beta,
               MATRIX(c), int lower, int op_a, int op_b)
{
    real columns[GEMM_TILE_COLS / 4][PARTS * DEPTH][4];
    Strip strip[PARTS * DEPTH];
    const int row_tiles = (m + GEMM_TILE_ROWS - 1) / GEMM_TILE_ROWS;
    const int left = get_group_id(0) / row_tiles * GEMM_TILE_COLS;
    const int tile_top = get_group_id(0) % row_tiles * GEMM_TILE_ROWS;
    const int top = lower ? max(tile_top, left) : tile_top;
    const int bottom = min(tile_top + GEMM_TILE_ROWS, m), right = min(left + GEMM_TILE_COLS, n);
    a += a_offset;
    b += b_offset;
    c += c_offset;

    // An empty product still takes one turn, which applies beta.
    for (int done = 0; done < max(k, 1) && top < bottom; done += DEPTH, beta = from_real(1)) {
        const int steps = min(DEPTH, k - done);
        pack_columns(columns, entry(b, b_stride, op_b, done, left), b_stride, op_b, right - left,
                     steps);
        for (int row = top; row < bottom; row += STRIP) {
            const int rows = min(STRIP, bottom - row);
            pack_strip(strip, entry(a, a_stride, op_a, row, done), a_stride, op_a, rows, steps);
            for (int col = left; col < (lower ? min(right, row + rows) : right); col += 4) {
                const real(*weights)[4] = columns[(col - left) / 4];
                vector sum0 = 0, sum1 = 0, sum2 = 0, sum3 = 0;
#pragma unroll 2
                for (int step = 0; step < PARTS * steps; step++) {
                    sum0 += strip[step].whole * weights[step][0];
                    sum1 += strip[step].whole * weights[step][1];
                    sum2 += strip[step].whole * weights[step][2];
                    sum3 += strip[step].whole * weights[step][3];
                }
                const Strip sums[4] = {{sum0}, {sum1}, {sum2}, {sum3}};
                for (int j = 0; j < min(4, right - col); j++) {
                    __global scalar *target = c + row + (col + j) * c_stride;
                    const int above = lower ? max(col + j - row, 0) : 0;
                    if (above == 0 && rows == STRIP) {
#pragma unroll
                        for (int i = 0; i < STRIP; i++)
                            update(target + i, alpha, sums[j].rows[i], beta);
                    } else {
                        UNROLL for (int i = above; i < rows; i++)
                            update(target + i, alpha, sums[j].rows[i], beta);
                    }
                }
            }
        }
    }
}
