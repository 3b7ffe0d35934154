// Row exchanges: row j with row pivots[j], for j < count.
//
// Layout    A group takes GROUP exchanges at a time. Item j follows its two rows back through all
//           of them to find where their values come from; then the values move at once, in
//           batches of SWAP_COLUMNS columns. A group keeps the same columns throughout.
//           A pivot outside the matrix exchanges nothing.
// Tunables  SIDE, SWAP_COLUMNS. It is built with lu.cl.

KERNEL(GROUP) swap_rows(MATRIX(a), int rows, int cols, __global const uint *pivots,
                        ulong pivots_offset, int count, int backward)
{
    __local uint partners[GROUP];
    const int item = get_local_id(0), chunks = (count + GROUP - 1) / GROUP;
    a += a_offset;

    for (int turn = 0; turn < chunks; turn++) {
        const int start = (backward ? chunks - 1 - turn : turn) * GROUP;
        const int len = min(GROUP, count - start);
        const uint first_row = start, row = first_row + item;
        const uint pivot = item < len ? pivots[pivots_offset + start + item] : row;
        const uint partner = pivot < rows ? pivot : row;
        partners[item] = partner;
        barrier(CLK_LOCAL_MEM_FENCE);

        // Each row has one writer: its own item, or else the first item that names it.
        uint row_source = row, partner_source = partner;
        int writes_partner = partner - first_row >= len;
#pragma unroll 4
        for (int step = 0; step < (item < len ? len : 0); step++) {
            const int j = backward ? step : len - 1 - step;
            row_source = exchanged(row_source, first_row + j, partners[j]);
            partner_source = exchanged(partner_source, first_row + j, partners[j]);
            writes_partner &= (j >= item) | (partners[j] != partner);
        }
        const int moves_row = row_source != row;
        const int moves_partner = writes_partner && partner_source != partner;

        for (int left = get_group_id(0) * SWAP_COLUMNS; left < cols;
             left += get_num_groups(0) * SWAP_COLUMNS) {
            __global scalar *batch = a + left * a_stride;
            scalar to_row[SWAP_COLUMNS], to_partner[SWAP_COLUMNS];
            UNROLL for (int j = 0; j < SWAP_COLUMNS; j++) {
                const int exists = left + j < cols;
                to_row[j] = exists && moves_row ? batch[row_source + j * a_stride] : ZERO;
                to_partner[j] =
                    exists && moves_partner ? batch[partner_source + j * a_stride] : ZERO;
            }
            barrier(CLK_GLOBAL_MEM_FENCE);
            UNROLL for (int j = 0; j < SWAP_COLUMNS; j++) {
                if (left + j < cols && moves_row)
                    batch[row + j * a_stride] = to_row[j];
                if (left + j < cols && moves_partner)
                    batch[partner + j * a_stride] = to_partner[j];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}
