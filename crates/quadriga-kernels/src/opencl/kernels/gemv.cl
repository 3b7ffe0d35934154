// C = alpha op(A) op(B) + beta C for a C of very few columns, at the speed of reading A.
//
// Layout    Group (x, y, z) sums slice z of k for OUTPUTS rows of column y. Its items form
//           OUTPUTS x LANES, or LANES x OUTPUTS when A is transposed, so that neighbours read
//           neighbouring addresses. With several slices, C holds each column's partial sums side
//           by side, and gemv_sum adds them in a fixed order.
// Tunables  SIDE, GEMV_ADJACENT (items along a column of A)

#define IN_FLIGHT 8

KERNEL(GROUP) gemv(int m, int k, int slice, SCALAR alpha, const MATRIX(a), const MATRIX(b),
                   SCALAR beta, MATRIX(c), int op_a, int op_b)
{
    __local scalar sums[GROUP];
    const int item = get_local_id(0), col = get_group_id(1);
    const int near = item % GEMV_ADJACENT, far = item / GEMV_ADJACENT;
    const int lanes = TRANSPOSES(op_a) ? GEMV_ADJACENT : GROUP / GEMV_ADJACENT;
    const int lane = TRANSPOSES(op_a) ? near : far, output = TRANSPOSES(op_a) ? far : near;
    const int row = get_group_id(0) * (GROUP / lanes) + output;
    const ulong a_step = TRANSPOSES(op_a) ? 1 : a_stride, b_step = TRANSPOSES(op_b) ? b_stride : 1;
    a += a_offset + row * (TRANSPOSES(op_a) ? a_stride : 1);
    b += b_offset + col * (TRANSPOSES(op_b) ? 1 : b_stride);

    const int start = get_group_id(2) * slice, end = row < m ? min(start + slice, k) : 0;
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
    sums[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (lane == 0 && row < m) {
        for (int other = 1; other < lanes; other++)
            sum += sums[item + other * (TRANSPOSES(op_a) ? 1 : GEMV_ADJACENT)];
        const ulong target = col * get_num_groups(2) + get_group_id(2);
        update(c + c_offset + row + target * c_stride, alpha, sum, beta);
    }
}

KERNEL(GROUP) gemv_sum(int m, int slices, SCALAR alpha, const MATRIX(partial), SCALAR beta,
                       MATRIX(c))
{
    const int row = get_global_id(0), col = get_group_id(1);
    if (row < m) {
        scalar sum = ZERO;
#pragma unroll 8
        for (int slice = 0; slice < slices; slice++)
            sum += partial[partial_offset + row + (col * slices + slice) * partial_stride];
        update(c + c_offset + row + col * c_stride, alpha, sum, beta);
    }
}
