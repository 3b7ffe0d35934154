// The product for any GPU.
//
// Layout    A group takes DEPTH steps along k at a time through one of two slabs in local memory,
//           slab[step][line], while the next ones are on their way to registers. An item holds
//           ITEM_ROWS x ITEM_COLS of the tile. Its lines come in runs of 16 bytes, which are read
//           as vectors, and neighbouring items have neighbouring runs.
// Tunables  ROWS, COLS, DEPTH, ITEM_ROWS, ITEM_COLS

#define VECTOR (16 / SCALAR_BYTES)
#define RUN(lines) ((lines) < VECTOR ? (lines) : VECTOR)
#define PITCH(lines) ((lines) + VECTOR)
#define LOADS(lines) ((lines) * DEPTH / ITEMS)
#define DOWN (ROWS / ITEM_ROWS)
#define ACROSS (COLS / ITEM_COLS)

// Line `index` of the `own` lines of the item at `place`, among `items` along that side.
INLINE int own_line(int place, int index, int own, int items)
{
    return (index / RUN(own) * items + place) * RUN(own) + index % RUN(own);
}

// One item's share in staging an operand. Neighbouring items read neighbouring addresses, and an
// item's loads lie `leap` columns of memory apart.
typedef struct {
    __global const scalar *source;
    ulong stride;
    int along_k, leap, lines_left, steps_left, place;
} Feed;

INLINE void start_feed(Feed *feed, int lines, int along_k, __global const scalar *first,
                       ulong stride, int lines_left, int steps)
{
    const int item = get_local_id(0);
    const int line = along_k ? item / DEPTH : item % lines;
    const int step = along_k ? item % DEPTH : item / lines;
    feed->source = first + (along_k ? step + line * stride : line + step * stride);
    feed->stride = stride;
    feed->along_k = along_k;
    feed->leap = along_k ? ITEMS / DEPTH : ITEMS / lines;
    feed->lines_left = lines_left - line;
    feed->steps_left = steps - step;
    feed->place = step * PITCH(lines) + line;
}

// What lies outside the matrix becomes zero and is not read.
INLINE void fetch(scalar *values, int lines, Feed *feed)
{
    const int near_left = feed->along_k ? feed->steps_left : feed->lines_left;
    const int far_left = near_left <= 0 ? 0 : feed->along_k ? feed->lines_left : feed->steps_left;
    UNROLL for (int load = 0; load < LOADS(lines); load++)
        values[load] =
            load * feed->leap < far_left ? feed->source[load * feed->leap * feed->stride] : ZERO;
    feed->source += DEPTH * (feed->along_k ? 1 : feed->stride);
    feed->steps_left -= DEPTH;
}

INLINE void publish(__local scalar *slab, int lines, const Feed *feed, const scalar *values, int op)
{
    const int leap = feed->leap * (feed->along_k ? 1 : PITCH(lines));
    UNROLL for (int load = 0; load < LOADS(lines); load++)
        slab[feed->place + load * leap] = conjugate_if(CONJUGATES(op), values[load]);
}

KERNEL(ITEMS) gemm(PRODUCT)
{
    __local scalar a_slabs[2][DEPTH * PITCH(ROWS)] __attribute__((aligned(16)));
    __local scalar b_slabs[2][DEPTH * PITCH(COLS)] __attribute__((aligned(16)));
    const int x = get_local_id(0) % DOWN, y = get_local_id(0) / DOWN;
    const int a_along_k = TRANSPOSES(op_a), b_along_k = !TRANSPOSES(op_b);
    int slot = 0;

    for (int index = get_group_id(0); index < pieces; index += get_num_groups(0)) {
        Piece piece;
        FIND_PIECE(piece, index);
        Feed a_feed, b_feed;
        start_feed(&a_feed, ROWS, a_along_k, FIRST_OF(a, a_along_k, piece.top, piece), a_stride,
                   m - piece.top, piece.steps);
        start_feed(&b_feed, COLS, b_along_k, FIRST_OF(b, b_along_k, piece.left, piece), b_stride,
                   n - piece.left, piece.steps);
        scalar sum[ITEM_COLS][ITEM_ROWS], a_next[LOADS(ROWS)], b_next[LOADS(COLS)];
        UNROLL for (int j = 0; j < ITEM_COLS; j++)
            UNROLL for (int i = 0; i < ITEM_ROWS; i++)
                sum[j][i] = ZERO;
        fetch(a_next, ROWS, &a_feed);
        fetch(b_next, COLS, &b_feed);

        // Even an empty piece takes a turn: PoCL 3.1 miscompiles barriers that may be skipped.
        int steps = piece.steps;
        do {
            publish(a_slabs[slot], ROWS, &a_feed, a_next, op_a);
            publish(b_slabs[slot], COLS, &b_feed, b_next, op_b);
            barrier(CLK_LOCAL_MEM_FENCE);
            fetch(a_next, ROWS, &a_feed);
            fetch(b_next, COLS, &b_feed);
            UNROLL for (int step = 0; step < DEPTH; step++) {
                __local const scalar *a_lines = a_slabs[slot] + step * PITCH(ROWS);
                __local const scalar *b_lines = b_slabs[slot] + step * PITCH(COLS);
                UNROLL for (int j = 0; j < ITEM_COLS; j++)
                    UNROLL for (int i = 0; i < ITEM_ROWS; i++)
                        sum[j][i] = plus_product(sum[j][i], a_lines[own_line(x, i, ITEM_ROWS, DOWN)],
                                                 b_lines[own_line(y, j, ITEM_COLS, ACROSS)]);
            }
            slot ^= 1;
            steps -= DEPTH;
        } while (steps > 0);

        Target target;
        FIND_TARGET(target, piece);
        UNROLL for (int j = 0; j < ITEM_COLS; j++)
            UNROLL for (int i = 0; i < ITEM_ROWS; i++) {
                const int row = own_line(x, i, ITEM_ROWS, DOWN);
                const int col = own_line(y, j, ITEM_COLS, ACROSS);
                if (is_wanted(&target, row, col))
                    update(target.corner + row + col * target.stride, target.alpha, sum[j][i],
                           target.beta);
            }
    }
}
