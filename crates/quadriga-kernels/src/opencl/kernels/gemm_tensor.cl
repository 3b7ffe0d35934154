// The product on NVIDIA's tensor cores.
//
// Layout    Each of a group's WARPS_DOWN x WARPS_ACROSS warps computes a rectangle of the tile.
//           Slabs of DEPTH steps along k pass through a ring of STAGES slots in local memory,
//           filled by asynchronous copies of COPY_BYTES. A slab keeps the orientation it has in
//           global memory:
//
//               lines adjacent   step * LINES + (line ^ twist(step))
//               steps adjacent   line * DEPTH + (step ^ twist(line))
//
//           so that, without padding, the lanes that read together meet different banks.
//           A "move" multiplies one instruction's rows by all of the warp's columns. Each move
//           reads the fragments of the next, across the barrier too, and starts a few copies.
//           A group starts the copies for its next piece before it writes the sums of the last.
//
//           f32 is multiplied and summed in f64: the tensor cores are as fast in that as the
//           ordinary ones are in f32. A complex product is a real one, of
//
//               | re a  -im a |  | re b |
//               | im a   re a |  | im b |
//
// Tunables  ROWS, COLS, DEPTH, STAGES, WARPS_DOWN, WARPS_ACROSS, MMA_DEPTH
// Variants  A_ALONG_K, B_ALONG_K: whether the operand's steps are adjacent in memory
//           COPY_BYTES: 16, or the size of an entry if a column does not start at such a multiple

#define PARTS (1 + IS_COMPLEX)
#define WARP_ROWS (ROWS / WARPS_DOWN)
#define WARP_COLS (COLS / WARPS_ACROSS)
// The instructions down and across a warp's rectangle, and the fours of steps in each.
#define DOWN (WARP_ROWS * PARTS / 16)
#define ACROSS (WARP_COLS / 8)
#define QUADS (MMA_DEPTH / PARTS / 4)
#define MOVES (DEPTH / 4 / QUADS * DOWN)

#define B_SLAB (ROWS * DEPTH * SCALAR_BYTES)
#define SLOT ((ROWS + COLS) * DEPTH * SCALAR_BYTES)
// The bytes and the entries that span the banks once.
#define BANKS 128
#define SPAN (BANKS / SCALAR_BYTES)

INLINE uint slab_offset(int along_k, int lines, uint line, uint step)
{
    const uint twist = DEPTH < SPAN ? line * DEPTH / SPAN * 4 % DEPTH : line * 4 % SPAN;
    return SCALAR_BYTES * (along_k ? line * DEPTH + (step ^ twist)
                                   : step * lines + (line ^ step % 4 * SPAN / 4));
}

// The items copy a slab as a grid that is NEAR wide along the direction of memory.
#define PER_COPY (COPY_BYTES / SCALAR_BYTES)
#define WIDEST(x, y) ((x) > (y) ? (x) : (y))
#define NEAR(along_k) ((along_k) ? DEPTH / PER_COPY : WIDEST(ITEMS / DEPTH, SPAN / PER_COPY))
#define COPIES(lines) ((lines) * DEPTH / PER_COPY / ITEMS)

// One item's share in copying an operand's slabs.
typedef struct {
    __global const scalar *source;
    ulong stride;
    int lines_left, steps_left;
} Feed;

// The line and step of an item's first copy.
INLINE uint2 first_copy(int along_k)
{
    const uint item = get_local_id(0), near = item % NEAR(along_k) * PER_COPY;
    return along_k ? (uint2)(item / NEAR(1), near) : (uint2)(near, item / NEAR(0));
}

INLINE void start_feed(Feed *feed, int along_k, __global const scalar *first, ulong stride,
                       int lines, int steps)
{
    const uint2 at = first_copy(along_k);
    feed->source = first + (along_k ? at.y + at.x * stride : at.x + at.y * stride);
    feed->stride = stride;
    feed->lines_left = lines - (int)at.x;
    feed->steps_left = steps - (int)at.y;
}

// Starts the item's copy number `index`. Unless the slab is known to be inside the matrix, what
// lies outside becomes zero and is not read.
INLINE void copy(__local scalar *ring, int along_k, int lines, Feed *feed, uint slab, int index,
                 int is_inside)
{
    const int run = NEAR(along_k) * PER_COPY, runs = along_k ? 1 : lines / run;
    const int near = index % runs * run, far = index / runs * (ITEMS / NEAR(along_k));
    const uint2 at = first_copy(along_k) + (along_k ? (uint2)(far % 8, 0) : (uint2)(0, far % 4));
    const int beyond = along_k ? far / 8 * 8 * DEPTH : far / 4 * 4 * lines + near;
    const uint to = slab + slab_offset(along_k, lines, at.x, at.y) + beyond * SCALAR_BYTES;
    __global const scalar *from = feed->source + far * feed->stride + near;
    if (is_inside) {
        start_copy(ring, to, from);
    } else {
        const int near_left = (along_k ? feed->steps_left : feed->lines_left) - near;
        const int far_left = (along_k ? feed->lines_left : feed->steps_left) - far;
        const int entries = far_left > 0 ? min(max(near_left, 0), PER_COPY) : 0;
        start_short_copy(ring, to, from, entries * SCALAR_BYTES);
    }
    if (index == COPIES(lines) - 1) {
        feed->source += DEPTH * (along_k ? 1 : feed->stride);
        feed->steps_left -= DEPTH;
    }
}

// Starts share `share` of `shares` of the copies into a slot.
INLINE void copy_share(__local scalar *ring, Feed *a, Feed *b, uint slot, int share, int shares,
                       int is_inside)
{
    UNROLL for (int index = 0; index < COPIES(ROWS); index++)
        if (index * shares / (COPIES(ROWS) + COPIES(COLS)) == share)
            copy(ring, A_ALONG_K, ROWS, a, slot, index, is_inside);
    UNROLL for (int index = 0; index < COPIES(COLS); index++)
        if ((COPIES(ROWS) + index) * shares / (COPIES(ROWS) + COPIES(COLS)) == share)
            copy(ring, B_ALONG_K, COLS, b, slot + B_SLAB, index, is_inside);
    if (share == shares - 1)
        END_SLAB;
}

// The entry 8 * eight lines and 4 * quad steps on from the lane's `origin`.
INLINE scalar fragment(__local scalar *ring, int along_k, int lines, uint origin, int eight,
                       int quad)
{
    const uint near = (along_k ? 4 * quad : 8 * eight) * SCALAR_BYTES;
    const uint far = (along_k ? 8 * eight * DEPTH : 4 * quad * lines) * SCALAR_BYTES;
    return read_local(ring, (origin ^ near % BANKS) + (near / BANKS * BANKS + far));
}

typedef struct {
    wide a[MMA_DEPTH / 2], b[ACROSS][MMA_DEPTH / 4];
} Fragments;

#if IS_COMPLEX
INLINE wide negate_if(int condition, wide x)
{
    return as_double(as_ulong(x) ^ (ulong)condition << 63);
}
#endif

// Reads what a move needs that the one before it did not. Both conjugations are applied to A.
INLINE void read_fragments(__local scalar *ring, Fragments *f, uint2 origin, int move,
                           int2 conjugates)
{
    const int i = move % DOWN, first = move / DOWN * QUADS;
    UNROLL for (int q = 0; q < QUADS; q++) {
#if IS_COMPLEX
        const scalar value = fragment(ring, A_ALONG_K, ROWS, origin.x, i, first + q);
        f->a[4 * q] = widen(value.x);
        f->a[4 * q + 1] = negate_if(conjugates.x, widen(value.y));
        f->a[4 * q + 2] = negate_if(conjugates.x == conjugates.y, widen(value.y));
        f->a[4 * q + 3] = negate_if(conjugates.y, widen(value.x));
#else
        f->a[2 * q] = widen(fragment(ring, A_ALONG_K, ROWS, origin.x, 2 * i, first + q));
        f->a[2 * q + 1] = widen(fragment(ring, A_ALONG_K, ROWS, origin.x, 2 * i + 1, first + q));
#endif
    }
    if (i == 0) {
        UNROLL for (int j = 0; j < ACROSS; j++)
            UNROLL for (int q = 0; q < QUADS; q++) {
                const scalar value = fragment(ring, B_ALONG_K, COLS, origin.y, j, first + q);
                f->b[j][PARTS * q] = widen(real_part(value));
#if IS_COMPLEX
                f->b[j][2 * q + 1] = widen(value.y);
#endif
            }
    }
}

typedef wide Sums[DOWN][ACROSS][4];

// The state of the main loop. `slot` is being read, and `spare` refilled.
typedef struct {
    Feed a, b;
    Fragments fragments;
    uint first_slot, slot, spare;
    uint2 origin;
    int2 conjugates;
} Pipeline;

INLINE uint2 origin_in_slot(const Pipeline *p)
{
    return (uint2)(opaque(p->slot + p->origin.x), opaque(p->slot + p->origin.y));
}

INLINE void multiply_slab(__local scalar *ring, Sums sum, Pipeline *p, int is_inside)
{
    const int shares = MOVES > 1 ? MOVES - 1 : 1;
    const uint spare = p->spare;
    uint2 origin = origin_in_slot(p);
    UNROLL for (int move = 0; move < MOVES; move++) {
        const Fragments now = p->fragments;
        if (move < shares)
            copy_share(ring, &p->a, &p->b, spare, move, shares, is_inside);
        if (move == MOVES - 1) {
            AWAIT_ALL_BUT(STAGES - 2);
            barrier(CLK_LOCAL_MEM_FENCE);
            p->spare = p->slot;
            p->slot = p->slot == p->first_slot + (STAGES - 1) * SLOT ? p->first_slot
                                                                     : p->slot + SLOT;
            origin = origin_in_slot(p);
        }
        read_fragments(ring, &p->fragments, origin, (move + 1) % MOVES, p->conjugates);
        UNROLL for (int j = 0; j < ACROSS; j++)
            mma(ring, sum[move % DOWN][j], now.a, now.b[j]);
    }
}

// Has the old entries of a tile on their way to the cache while its last slabs are multiplied.
INLINE void prefetch_tile(const Target *target)
{
    for (uint line = get_local_id(0); line < ROWS / SPAN * COLS; line += ITEMS) {
        const int row = line % (ROWS / SPAN) * SPAN, col = line / (ROWS / SPAN);
        if (row < target->rows && col < target->cols)
            prefetch_line(target->corner + row + col * target->stride);
    }
}

// How sums meet the old entries of C. Where beta is 1, the cache can add them, and the warp need
// not wait for anything. Each entry is added to once, so the result does not depend on any order.
// In f32 the cache would flush subnormal numbers.
#define CAN_ADD (NEEDS_F64 && !IS_COMPLEX)
enum { OVERWRITE, UPDATE, ADD };

// Writes a lane's sums, the first of which is at (row, col) in the tile. Old values are read a
// batch at a time, so that their latencies overlap.
INLINE void store(Sums sum, const Target *target, int row, int col, int is_whole, int way)
{
#define EIGHTS (WARP_ROWS / 8)
#define BATCH (EIGHTS * SCALAR_BYTES > 64 ? 1 : 2)
#define EACH_ENTRY                                                                                 \
    UNROLL for (int e = 0; e < BATCH; e++)                                                         \
        UNROLL for (int i = 0; i < EIGHTS; i++)
#define COL (first / 2 * 8 + first % 2 + e)
#define ENTRY (corner + COL * target->stride)[8 * i]
#define IS_WANTED (is_whole || is_wanted(target, row + 8 * i, col + COL))
    __global scalar *corner = target->corner + row + col * target->stride;
    UNROLL for (int first = 0; first < 2 * ACROSS; first += BATCH) {
        scalar old[BATCH][EIGHTS];
        EACH_ENTRY old[e][i] = way == UPDATE && IS_WANTED ? ENTRY : ZERO;
        EACH_ENTRY {
#if IS_COMPLEX
            const wide *parts = sum[i][first / 2] + first % 2 + e;
            const scalar value = (scalar)((real)parts[0], (real)parts[2]);
#else
            const scalar value = sum[i / 2][first / 2][i % 2 * 2 + first % 2 + e];
#endif
#if CAN_ADD
            if (way == ADD && IS_WANTED)
                add_in_cache(&ENTRY, target->alpha * value);
#endif
            if (way != ADD && IS_WANTED)
                ENTRY = plus_product(times(target->alpha, value), target->beta, old[e][i]);
        }
    }
}

KERNEL(ITEMS) gemm(PRODUCT)
{
    __local scalar ring[RING_LEN(STAGES * SLOT / SCALAR_BYTES)] __attribute__((aligned(BANKS)));
    const int warp = get_local_id(0) / 32, g = get_local_id(0) % 32 / 4, t = get_local_id(0) % 4;
    const int warp_top = warp % WARPS_DOWN * WARP_ROWS, warp_left = warp / WARPS_DOWN * WARP_COLS;
    Pipeline p;
    p.first_slot = address_of(ring);
    p.origin = (uint2)(slab_offset(A_ALONG_K, ROWS, warp_top + g, t),
                       slab_offset(B_ALONG_K, COLS, warp_left + g, t) + B_SLAB);
    p.conjugates = (int2)(CONJUGATES(op_a), CONJUGATES(op_b));
    Sums sum;
    Piece piece;
    Target target;

    // Each turn starts a piece, writes the one before it, and multiplies.
    for (int index = get_group_id(0);; index += get_num_groups(0)) {
        const int is_first = index == get_group_id(0);
        if (!is_first)
            FIND_TARGET(target, piece);
        AWAIT_ALL_BUT(0);
        if (index < pieces) {
            FIND_PIECE(piece, index);
            start_feed(&p.a, A_ALONG_K, FIRST_OF(a, A_ALONG_K, piece.top, piece), a_stride,
                       m - piece.top, piece.steps);
            start_feed(&p.b, B_ALONG_K, FIRST_OF(b, B_ALONG_K, piece.left, piece), b_stride,
                       n - piece.left, piece.steps);
            _Pragma("unroll 1") for (int stage = 0; stage < STAGES - 1; stage++)
                copy_share(ring, &p.a, &p.b, p.first_slot + stage * SLOT, 0, 1, 0);
        }
        if (!is_first) {
            const int row = warp_top + g, col = warp_left + 2 * t;
            const int way = is_zero(target.beta) ? OVERWRITE : UPDATE;
            if (!is_wanted(&target, 0, COLS - 1) || !is_wanted(&target, ROWS - 1, 0))
                store(sum, &target, row, col, 0, way);
            else if (CAN_ADD && real_part(target.beta) == 1)
                store(sum, &target, row, col, 1, ADD);
            else
                store(sum, &target, row, col, 1, way);
        }
        if (index >= pieces)
            break;

        UNROLL for (int i = 0; i < DOWN; i++)
            UNROLL for (int j = 0; j < ACROSS; j++)
                sum[i][j][0] = sum[i][j][1] = sum[i][j][2] = sum[i][j][3] = 0;
        p.slot = p.first_slot;
        p.spare = p.first_slot + (STAGES - 1) * SLOT;
        AWAIT_ALL_BUT(STAGES - 2);
        barrier(CLK_LOCAL_MEM_FENCE);
        read_fragments(ring, &p.fragments, origin_in_slot(&p), 0, p.conjugates);

        int steps = piece.steps;
        const int is_inside = piece.top + ROWS <= m && piece.left + COLS <= n;
        _Pragma("unroll 1") for (; is_inside && steps >= STAGES * DEPTH; steps -= DEPTH)
            multiply_slab(ring, sum, &p, 1);
        if (piece.slot < 0 && !is_zero(beta)) {
            FIND_TARGET(target, piece);
            prefetch_tile(&target);
        }
        _Pragma("unroll 1") for (; steps > 0; steps -= DEPTH)
            multiply_slab(ring, sum, &p, 0);
    }
}
