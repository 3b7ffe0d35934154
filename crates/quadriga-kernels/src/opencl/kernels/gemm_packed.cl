// The product for a device that is a CPU: no local memory and no barriers.
//
// Layout    One work-item computes a tile. For each DEPTH steps along k it packs op(B) once, then
//           op(A) a strip of ITEM_VECTORS vectors at a time, and multiplies the strip by ITEM_COLS
//           columns at a time in vector registers.
//           A complex product is packed as a real one of twice the depth:
//           a b = a re(b) + (i a) im(b).
// Tunables  ROWS, COLS, DEPTH, ITEM_VECTORS, ITEM_COLS, VECTOR_BYTES (which holds LANES reals)

#define PARTS (1 + IS_COMPLEX)
#define STRIP (ITEM_VECTORS * VECTOR_BYTES / SCALAR_BYTES)
#define IN_REGISTERS _Pragma("unroll")

#define JOIN_EXPANDED(x, y) x##y
#define JOIN(x, y) JOIN_EXPANDED(x, y)
typedef JOIN(REAL, LANES) vector;

// Vectors go through memory, because passing a wide one by value depends on the CPU's ABI.
typedef union {
    vector vectors[ITEM_VECTORS];
    scalar rows[STRIP];
} Strip;

INLINE void pack_strip(Strip *packed, __global const scalar *a, ulong stride, int op, int rows,
                       int steps)
{
    if (!TRANSPOSES(op) && rows == STRIP) {
        UNROLL for (int step = 0; step < steps; step++)
            for (int i = 0; i < STRIP; i++)
                packed[PARTS * step].rows[i] = a[i + step * stride];
    } else {
        const ulong row_step = TRANSPOSES(op) ? stride : 1, k_step = TRANSPOSES(op) ? 1 : stride;
        UNROLL for (int i = 0; i < STRIP; i++)
            UNROLL for (int step = 0; step < steps; step++)
                packed[PARTS * step].rows[i] = i < rows ? a[i * row_step + step * k_step] : ZERO;
    }
#if IS_COMPLEX
    UNROLL for (int step = 0; step < steps; step++)
        UNROLL for (int i = 0; i < STRIP; i++) {
            const scalar value = conjugate_if(CONJUGATES(op), packed[2 * step].rows[i]);
            packed[2 * step].rows[i] = value;
            packed[2 * step + 1].rows[i] = value.yx * (scalar)(-1, 1);
        }
#endif
}

// The last column is repeated up to a multiple of ITEM_COLS.
INLINE void pack_columns(real (*packed)[PARTS * DEPTH][ITEM_COLS], __global const scalar *b,
                         ulong stride, int op, int cols, int steps)
{
    const ulong col_step = TRANSPOSES(op) ? 1 : stride, k_step = TRANSPOSES(op) ? stride : 1;
    UNROLL for (int col = 0; col < cols; col += ITEM_COLS)
        UNROLL for (int step = 0; step < steps; step++)
            IN_REGISTERS for (int j = 0; j < ITEM_COLS; j++) {
                const ulong index = min(col + j, cols - 1) * col_step + step * k_step;
                const scalar value = conjugate_if(CONJUGATES(op), b[index]);
                packed[col / ITEM_COLS][PARTS * step][j] = real_part(value);
#if IS_COMPLEX
                packed[col / ITEM_COLS][2 * step + 1][j] = value.y;
#endif
            }
}

INLINE void multiply(Strip *sums, const Strip *strip, const real (*weights)[ITEM_COLS], int steps)
{
#define EACH_SUM                                                                                   \
    IN_REGISTERS for (int j = 0; j < ITEM_COLS; j++)                                               \
        IN_REGISTERS for (int i = 0; i < ITEM_VECTORS; i++)
    vector sum[ITEM_COLS][ITEM_VECTORS];
    EACH_SUM sum[j][i] = 0;
    UNROLL for (int step = 0; step < PARTS * steps; step++)
        EACH_SUM sum[j][i] += strip[step].vectors[i] * weights[step][j];
    EACH_SUM sums[j].vectors[i] = sum[j][i];
}

// Writes the sums of the strip at `row`, for the columns from `col`.
INLINE void store(const Target *target, const Strip *sums, int row, int col)
{
    const scalar alpha = target->alpha, beta = target->beta;
    UNROLL for (int j = 0; j < min(ITEM_COLS, target->cols - col); j++) {
        __global scalar *restrict c = target->corner + row + (col + j) * target->stride;
        const int first = max(col + j + target->lowest - row, 0);
        const int end = min(min(target->rows, col + j + target->highest + 1) - row, STRIP);
        if (first == 0 && end == STRIP && !is_zero(beta)) {
            for (int i = 0; i < STRIP; i++)
                c[i] = plus_product(times(alpha, sums[j].rows[i]), beta, c[i]);
        } else {
            UNROLL for (int i = first; i < end; i++)
                update(c + i, alpha, sums[j].rows[i], beta);
        }
    }
}

KERNEL(1) gemm(PRODUCT)
{
    real columns[COLS / ITEM_COLS][PARTS * DEPTH][ITEM_COLS];
    Strip strip[PARTS * DEPTH], sums[ITEM_COLS];

    for (int index = get_group_id(0); index < pieces; index += get_num_groups(0)) {
        Piece piece;
        FIND_PIECE(piece, index);
        Target target;
        FIND_TARGET(target, piece);
        // An empty product still takes one turn, which applies beta.
        do {
            const int steps = min(DEPTH, piece.steps);
            pack_columns(columns, FIRST_OF(b, !TRANSPOSES(op_b), piece.left, piece), b_stride, op_b,
                         target.cols, steps);
            const int end = min(target.rows, target.cols + target.highest);
            for (int row = max(target.lowest, 0); row < end; row += STRIP) {
                pack_strip(strip, FIRST_OF(a, TRANSPOSES(op_a), piece.top + row, piece), a_stride,
                           op_a, min(STRIP, end - row), steps);
                const int right = min(target.cols, row + STRIP - target.lowest);
                for (int col = max(row - target.highest, 0) / ITEM_COLS * ITEM_COLS; col < right;
                     col += ITEM_COLS) {
                    multiply(sums, strip, columns[col / ITEM_COLS], steps);
                    store(&target, sums, row, col);
                }
            }
            target.beta = from_real(1);
            piece.first_step += DEPTH;
            piece.steps -= DEPTH;
        } while (piece.steps > 0);
    }
}
