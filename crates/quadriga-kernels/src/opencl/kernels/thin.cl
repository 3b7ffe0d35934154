// C = alpha op(A) op(B) + beta C where one side is very short, at the speed of memory.
//
// Layout    gemv: group (x n + j, y) sums slice y of k for some rows of column j. Its items form
//           rows x lanes, or lanes x rows when A is transposed, so that neighbours read
//           neighbouring addresses. With several slices, C holds each column's partial sums side
//           by side, and gemv_sum adds them in a fixed order. If `is_turned`, C is transposed.
//           outer: an item takes OUTER_COLS entries of one row.
// Tunables  SIDE, OUTER_COLS

// The items along a column.
#define ADJACENT (2 * SIDE)
#define IN_FLIGHT 8

#define TARGET SCALAR alpha, SCALAR beta, MATRIX(c), int is_turned
#define TARGET_AT(row, col)                                                                        \
    (c + c_offset + (is_turned ? (col) + (row) * c_stride : (row) + (col) * c_stride))

// Gives the first of `lanes` items, which lie `apart`, the total of their sums.
INLINE scalar gather(__local scalar *sums, scalar sum, int lane, int lanes, int apart)
{
    sums[get_local_id(0)] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int other = 1; other < lanes && lane == 0; other++)
        sum += sums[get_local_id(0) + other * apart];
    return sum;
}

KERNEL(GROUP) gemv(int m, int n, int k, int slice, int op_a, int op_b, const MATRIX(a),
                   const MATRIX(b), TARGET)
{
    __local scalar sums[GROUP];
    const int item = get_local_id(0), col = (uint)get_group_id(0) % n;
    const int near = item % ADJACENT, far = item / ADJACENT;
    const int lanes = TRANSPOSES(op_a) ? ADJACENT : GROUP / ADJACENT;
    const int lane = TRANSPOSES(op_a) ? near : far, output = TRANSPOSES(op_a) ? far : near;
    const int row = (uint)get_group_id(0) / n * (GROUP / lanes) + output;
    const ulong a_step = TRANSPOSES(op_a) ? 1 : a_stride, b_step = TRANSPOSES(op_b) ? b_stride : 1;
    a += a_offset + row * (TRANSPOSES(op_a) ? a_stride : 1);
    b += b_offset + col * (TRANSPOSES(op_b) ? 1 : b_stride);

    const int start = get_group_id(1) * slice, end = row < m ? min(start + slice, k) : 0;
    scalar sum = ZERO;
    for (int first = start + lane; first < end; first += IN_FLIGHT * lanes) {
        scalar x[IN_FLIGHT], y[IN_FLIGHT];
        UNROLL for (int i = 0; i < IN_FLIGHT; i++) {
            const int step = first + i * lanes;
            x[i] = step < end ? a[step * a_step] : ZERO;
            y[i] = step < end ? b[step * b_step] : ZERO;
        }
        UNROLL for (int i = 0; i < IN_FLIGHT; i++)
            sum = plus_product(sum, conjugate_if(CONJUGATES(op_a), x[i]),
                               conjugate_if(CONJUGATES(op_b), y[i]));
    }
    sum = gather(sums, sum, lane, lanes, TRANSPOSES(op_a) ? 1 : ADJACENT);
    if (lane == 0 && row < m)
        update(TARGET_AT(row, col * get_num_groups(1) + get_group_id(1)), alpha, sum, beta);
}

KERNEL(GROUP) gemv_sum(int m, int slices, const MATRIX(partial), TARGET)
{
    __local scalar sums[GROUP];
    const int row = get_group_id(0) * ADJACENT + get_local_id(0) % ADJACENT, col = get_group_id(1);
    const int lane = get_local_id(0) / ADJACENT, lanes = GROUP / ADJACENT;
    scalar sum = ZERO;
#pragma unroll 4
    for (int slice = lane; slice < (row < m ? slices : 0); slice += lanes)
        sum += partial[partial_offset + row + (col * slices + slice) * partial_stride];
    sum = gather(sums, sum, lane, lanes, ADJACENT);
    if (lane == 0 && row < m)
        update(TARGET_AT(row, col), alpha, sum, beta);
}

KERNEL(GROUP) outer(int m, int n, int k, int op_a, int op_b, SCALAR alpha, SCALAR beta,
                    const MATRIX(a), const MATRIX(b), MATRIX(c))
{
    const int row = get_global_id(0), left = get_group_id(1) * OUTER_COLS;
    const int cols = row < m ? n - left : 0;
    const ulong a_step = TRANSPOSES(op_a) ? 1 : a_stride, b_step = TRANSPOSES(op_b) ? b_stride : 1;
    const ulong b_across = TRANSPOSES(op_b) ? 1 : b_stride;
    a += a_offset + row * (TRANSPOSES(op_a) ? a_stride : 1);
    b += b_offset + left * b_across;
    c += c_offset + row + left * c_stride;

    scalar old[OUTER_COLS], sum[OUTER_COLS];
    UNROLL for (int j = 0; j < OUTER_COLS; j++) {
        old[j] = j < cols && !is_zero(beta) ? c[j * c_stride] : ZERO;
        sum[j] = ZERO;
    }
    for (int step = 0; step < (cols > 0 ? k : 0); step++) {
        const scalar x = conjugate_if(CONJUGATES(op_a), a[step * a_step]);
        UNROLL for (int j = 0; j < OUTER_COLS; j++) {
            const scalar y = b[min(j, cols - 1) * b_across + step * b_step];
            sum[j] = plus_product(sum[j], x, conjugate_if(CONJUGATES(op_b), y));
        }
    }
    UNROLL for (int j = 0; j < OUTER_COLS; j++)
        if (j < cols)
            c[j * c_stride] = plus_product(times(alpha, sum[j]), beta, old[j]);
}
