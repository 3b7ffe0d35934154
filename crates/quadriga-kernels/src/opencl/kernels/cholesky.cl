// Cholesky's factorisation of a small matrix by one work-group.
//
// Layout    Item (x, y) keeps the entries (x + SIDE p, y + SIDE q), q <= p, in registers. Each
//           column passes through local memory once, before it is scaled, and every item takes
//           the root itself: one barrier a column.
// Tunables  SIDE, CHOLESKY_BLOCK (the largest matrix; a multiple of SIDE)

#define SPAN (CHOLESKY_BLOCK / SIDE)

KERNEL(GROUP) cholesky(MATRIX(a), int len, uint first, __global uint *status, ulong status_offset)
{
    __local scalar columns[2][CHOLESKY_BLOCK];
    const int x = get_local_id(0) % SIDE, y = get_local_id(0) / SIDE;
    a += a_offset + x + y * a_stride;

#define IS_STORED(p, q) (x + SIDE * (p) < len && y + SIDE * (q) <= x + SIDE * (p))
    scalar entries[SPAN][SPAN];
    UNROLL for (int q = 0; q < SPAN; q++)
        UNROLL for (int p = q; p < SPAN; p++)
            entries[q][p] = IS_STORED(p, q) ? a[SIDE * (p + q * a_stride)] : ZERO;

    int failed = len;
    UNROLL for (int band = 0; band < SPAN; band++) {
        _Pragma("nounroll") for (int owner = 0; owner < SIDE; owner++) {
            const int col = band * SIDE + owner;
            __local scalar *column = columns[col % 2];
            if (y == owner) {
                UNROLL for (int p = band; p < SPAN; p++)
                    column[x + SIDE * p] = entries[band][p];
            }
            barrier(CLK_LOCAL_MEM_FENCE);

            const real pivot = col < len ? real_part(column[col]) : 1;
            const real scale = rsqrt(pivot);
            failed = pivot > 0 ? failed : min(failed, col);
            scalar down[SPAN];
            UNROLL for (int p = band; p < SPAN; p++)
                down[p] = column[x + SIDE * p] * scale;
            UNROLL for (int q = band; q < SPAN; q++) {
                const scalar across = conjugate_if(1, column[y + SIDE * q] * scale);
                UNROLL for (int p = q; p < SPAN; p++) {
                    if (q > band || y > owner)
                        entries[q][p] = minus_product(entries[q][p], down[p], across);
                    else if (y == owner)
                        entries[q][p] = p == q && x == y ? from_real(real_part(down[p])) : down[p];
                }
            }
        }
    }

    UNROLL for (int q = 0; q < SPAN; q++)
        UNROLL for (int p = q; p < SPAN; p++)
            if (IS_STORED(p, q))
                a[SIDE * (p + q * a_stride)] = entries[q][p];
    if (get_local_id(0) == 0 && failed < len && status[status_offset] == 0)
        status[status_offset] = first + failed + 1;
}
