// C = alpha op(A) op(B) + beta C in f64 on NVIDIA's tensor cores (compute capability 9.0 on).
//
// Layout    A group computes ROWS x COLS of C, each of its WARPS_DOWN x WARPS_ACROSS warps a
//           rectangle of that. A "line" is a row of op(A) or a column of op(B). Slabs of DEPTH
//           steps along k pass through a ring of STAGES slots in local memory, filled by cp.async
//           16 bytes at a time: offsets and strides of A and B must be even. A slab keeps the
//           orientation it has in global memory:
//
//               lines adjacent   step * LINES + (line ^ 4 (step % 4))
//               steps adjacent   line * DEPTH + (step ^ twist(line))
//
//           so that, without padding, the 4 lines x 4 steps that half a warp reads lie in
//           different banks. The fragments for the next instruction are loaded while the present
//           ones are multiplied, across the barrier too.
//           Groups walk C in bands of BAND tiles' width, row by row, so that those running
//           together share lines in L2. For the lower part a band starts at the diagonal.
// Tunables  ROWS, COLS, WARPS_DOWN, WARPS_ACROSS, DEPTH (4, 8 or 16), STAGES, BAND
// Variants  A_ALONG_K, B_ALONG_K: whether the operand's steps are adjacent in memory

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")

#define ITEMS (32 * WARPS_DOWN * WARPS_ACROSS)
#define WARP_ROWS (ROWS / WARPS_DOWN)
#define WARP_COLS (COLS / WARPS_ACROSS)
#define SLOT ((ROWS + COLS) * DEPTH)
// A turn is the 4 steps of one instruction.
#define TURNS (DEPTH / 4)

INLINE int slab_index(int along_k, int lines, int line, int step)
{
    const int twist = DEPTH == 16 ? 4 * (line & 3) : DEPTH == 8 ? 2 * (line & 2) : 0;
    return along_k ? line * DEPTH + (step ^ twist) : step * lines + (line ^ 4 * (step & 3));
}

// One item's share in copying an operand's slabs.
typedef struct {
    __global const double *source;
    ulong stride;
    int lines_left, steps_left;
    int line, step;
} Feed;

INLINE Feed start_feed(int along_k, int lines, __global const double *matrix, ulong stride,
                       int first_line, int all_lines, int k)
{
    const int pairs = (along_k ? DEPTH : lines) / 2;
    const int near = get_local_id(0) % pairs * 2, far = get_local_id(0) / pairs;
    Feed feed;
    feed.line = along_k ? far : near;
    feed.step = along_k ? near : far;
    feed.source = matrix + near + far * stride + first_line * (along_k ? stride : 1);
    feed.stride = stride;
    feed.lines_left = all_lines - first_line - feed.line;
    feed.steps_left = k - feed.step;
    return feed;
}

// Starts the copy of the next slab. What lies outside the matrix becomes zero and is not read.
INLINE void copy_slab(int along_k, int lines, Feed *feed, __local double *slab)
{
    const int leap = ITEMS / ((along_k ? DEPTH : lines) / 2);
    const int near_left = along_k ? feed->steps_left : feed->lines_left;
    const int far_left = along_k ? feed->lines_left : feed->steps_left;
    const int bytes = 8 * min(max(near_left, 0), 2);
    UNROLL for (int far = 0; far < (along_k ? lines : DEPTH); far += leap) {
        const int index = along_k ? slab_index(1, lines, feed->line, feed->step) + far * DEPTH
                                  : slab_index(0, lines, feed->line, feed->step + far % 4) +
                                        far / 4 * 4 * lines;
        asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;"
                     :
                     : "r"((uint)(ulong)(slab + index)), "l"(feed->source + far * feed->stride),
                       "r"(far < far_left ? bytes : 0)
                     : "memory");
    }
    feed->source += DEPTH * (along_k ? 1 : feed->stride);
    feed->steps_left -= DEPTH;
}

INLINE void copy_slabs(Feed *a, Feed *b, __local double *slot)
{
    copy_slab(A_ALONG_K, ROWS, a, slot);
    copy_slab(B_ALONG_K, COLS, b, slot + ROWS * DEPTH);
    asm volatile("cp.async.commit_group;" ::: "memory");
}

// Lane 4 g + t holds step t of a turn, for line g of each eight lines.
typedef struct {
    double a[WARP_ROWS / 8], b[WARP_COLS / 8];
} Fragments;

// The value 8 * eight lines and 4 * turn steps on from the lane's `origin`.
INLINE double fragment(int along_k, int lines, __local const double *slab, int origin, int eight,
                       int turn)
{
    return along_k ? (slab + (origin ^ 4 * turn))[8 * eight * DEPTH]
                   : (slab + (origin ^ 8 * (eight % 2)))[eight / 2 * 16 + 4 * turn * lines];
}

INLINE void load_fragments(Fragments *to, __local const double *slot, int2 origin, int turn)
{
    UNROLL for (int i = 0; i < WARP_ROWS / 8; i++)
        to->a[i] = fragment(A_ALONG_K, ROWS, slot, origin.x, i, turn);
    UNROLL for (int j = 0; j < WARP_COLS / 8; j++)
        to->b[j] = fragment(B_ALONG_K, COLS, slot + ROWS * DEPTH, origin.y, j, turn);
}

// Lane 4 g + t holds sum[j][e][i], at row 8 i + g and column 8 j + 2 t + e of its warp's rectangle.
typedef double Sums[WARP_COLS / 8][2][WARP_ROWS / 8];

INLINE void multiply(Sums sum, const Fragments *f, int first, int end)
{
    UNROLL for (int j = first; j < end; j++)
        UNROLL for (int i = 0; i < WARP_ROWS / 8; i += 2)
            asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                         "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                         : "+d"(sum[j][0][i]), "+d"(sum[j][1][i]), "+d"(sum[j][0][i + 1]),
                           "+d"(sum[j][1][i + 1])
                         : "d"(f->a[i]), "d"(f->a[i + 1]), "d"(f->b[j]));
}

// The first row and column of this group's tile. The host counts the groups in the same way.
INLINE int2 find_tile(int m, int n, int lower)
{
    const int row_tiles = (m + ROWS - 1) / ROWS, col_tiles = (n + COLS - 1) / COLS;
    int tile = get_group_id(0), first_row = 0, first_col = 0;
    if (lower) {
        while (first_col + BAND < col_tiles && tile >= (row_tiles - first_row) * BAND) {
            tile -= (row_tiles - first_row) * BAND;
            first_col += BAND;
            first_row = first_col * COLS / ROWS;
        }
    } else {
        first_col = tile / (row_tiles * BAND) * BAND;
        tile -= first_col * row_tiles;
    }
    const int width = min(BAND, col_tiles - first_col);
    return (int2)((first_row + tile / width) * ROWS, (first_col + tile % width) * COLS);
}

// Writes a lane's sums. `c` is its first entry; entries with row - col < diagonal are left alone.
// Old values are read a batch at a time, so that their latencies overlap.
INLINE void store(Sums sum, double alpha, double beta, __global double *c, ulong stride,
                  int is_whole, int rows, int cols, int diagonal)
{
#define BATCH (WARP_COLS / 16)
#define EACH_ENTRY                                                                                 \
    UNROLL for (int j = 0; j < BATCH; j++)                                                         \
        UNROLL for (int e = 0; e < 2; e++)                                                         \
            UNROLL for (int i = 0; i < WARP_ROWS / 8; i++)
#define COL (8 * (first + j) + e)
#define IS_WANTED (is_whole || (8 * i < rows && COL < cols && 8 * i - COL >= diagonal))
    UNROLL for (int first = 0; first < WARP_COLS / 8; first += BATCH) {
        double old[BATCH][2][WARP_ROWS / 8];
        EACH_ENTRY old[j][e][i] = beta != 0 && IS_WANTED ? (c + COL * stride)[8 * i] : 0;
        EACH_ENTRY if (IS_WANTED)
            (c + COL * stride)[8 * i] = alpha * sum[first + j][e][i] + beta * old[j][e][i];
    }
}

__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
gemm_tensor(int m, int n, int k, double alpha, __global const double *a, ulong a_offset,
            ulong a_stride, __global const double *b, ulong b_offset, ulong b_stride, double beta,
            __global double *c, ulong c_offset, ulong c_stride, int lower)
{
    __local double ring[STAGES * SLOT] __attribute__((aligned(16)));
    const int2 tile = find_tile(m, n, lower);
    const int top = tile.x, left = tile.y;
    if (lower && top + ROWS <= left)
        return;

    Feed a_feed = start_feed(A_ALONG_K, ROWS, a + a_offset, a_stride, top, m, k);
    Feed b_feed = start_feed(B_ALONG_K, COLS, b + b_offset, b_stride, left, n, k);
    UNROLL for (int stage = 0; stage < STAGES; stage++)
        copy_slabs(&a_feed, &b_feed, ring + stage * SLOT);

    const int warp = get_local_id(0) / 32, g = get_local_id(0) % 32 / 4, t = get_local_id(0) % 4;
    const int warp_top = warp % WARPS_DOWN * WARP_ROWS, warp_left = warp / WARPS_DOWN * WARP_COLS;
    const int2 origin = (int2)(slab_index(A_ALONG_K, ROWS, warp_top + g, t),
                               slab_index(B_ALONG_K, COLS, warp_left + g, t));
    Sums sum;
    UNROLL for (int j = 0; j < WARP_COLS / 8; j++)
        UNROLL for (int i = 0; i < WARP_ROWS / 8; i++)
            sum[j][0][i] = sum[j][1][i] = 0;

    Fragments fragments[2];
    int slot = 0;
    asm volatile("cp.async.wait_group %0;" : : "n"(STAGES - 1) : "memory");
    barrier(CLK_LOCAL_MEM_FENCE);
    load_fragments(&fragments[0], ring, origin, 0);

    // A round is an even number of turns, so that the two sets of fragments never trade places.
#define ROUND_TURNS (TURNS == 1 ? 2 : TURNS)
#pragma unroll 1
    for (int steps = k; steps > 0; steps -= 4 * ROUND_TURNS) {
        UNROLL for (int turn = 0; turn < ROUND_TURNS; turn++) {
            const int next_turn = (turn + 1) % TURNS, spent = slot;
            if (next_turn == 0) {
                asm volatile("cp.async.wait_group %0;" : : "n"(STAGES - 2) : "memory");
                barrier(CLK_LOCAL_MEM_FENCE);
                slot = slot == (STAGES - 1) * SLOT ? 0 : slot + SLOT;
            }
            load_fragments(&fragments[(turn + 1) % 2], ring + slot, origin, next_turn);
            // Some products go first, to keep the tensor cores busy while the copy is set up.
            multiply(sum, &fragments[turn % 2], 0, 1);
            if (next_turn == 0)
                copy_slabs(&a_feed, &b_feed, ring + spent);
            multiply(sum, &fragments[turn % 2], 1, WARP_COLS / 8);
        }
    }

    const int row = top + warp_top + g, col = left + warp_left + 2 * t;
    c += c_offset + row + col * c_stride;
    if (top + ROWS <= m && left + COLS <= n && (!lower || top >= left + COLS))
        store(sum, alpha, beta, c, c_stride, 1, 0, 0, 0);
    else
        store(sum, alpha, beta, c, c_stride, 0, m - row, n - col, lower ? col - row : -COLS);
    asm volatile("cp.async.wait_all;" ::: "memory");
}
