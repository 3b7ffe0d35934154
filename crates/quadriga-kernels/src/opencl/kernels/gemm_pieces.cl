// What the kernels for C = alpha op(A) op(B) + beta C share: their parameters, the order of the
// tiles, and the sum of a tile that was split along k.
//
// Layout    C is cut into tiles of ROWS x COLS, and each member of a batch has `cells` of them.
//           They are walked in bands of `band` tiles' width, row by row, so that those running
//           together share their factors in the cache. A triangle is first folded into a
//           rectangle of `height` cells, by pairing its first column of tiles with its last:
//
//               a . . .        a b
//               a b . .        a b        An odd column stays by itself, in front.
//               a b c .   ->   a b        Where tiles are not square, a few cells
//               a b c d        a c        lie outside the triangle and do nothing.
//                              d c
//
//           The work is a list of `pieces`, which the groups take in turn. The first `whole`
//           are tiles. The remaining tiles, too few to fill the device, are each cut into `slices`
//           along k. Their sums go to `partial`, and gemm_sum adds them in a fixed order.
// Tunables  ROWS, COLS, ITEMS (of a group)

#define PRODUCT                                                                                    \
    int m, int n, int k, int part, int op_a, int op_b, SCALAR alpha, SCALAR beta,                  \
        const MATRIX(a), ulong a_step, const MATRIX(b), ulong b_step, MATRIX(c), ulong c_step,     \
        MATRIX(partial), int cells, int height, int band, int whole, int slices, int slice_depth,  \
        int pieces

// The values of `part`.
#define FULL 0
#define LOWER 1
#define UPPER 2

typedef struct {
    int member, top, left;
    int first_step, steps;
    // Which tile of `partial` takes the sums, or a negative number if C does.
    int slot;
} Piece;

// The row and column of a cell.
INLINE int2 walk_bands(uint cell, uint height, uint width, uint band)
{
    const uint first = cell / (height * band) * band, across = min(band, width - first);
    cell -= first * height;
    return (int2)(cell / across, first + cell % across);
}

// The same in a lower triangle of m x n entries, with tiles of rows x cols.
INLINE int2 unfold(int cell, int height, int band, int m, int n, int rows, int cols)
{
    const int down = (m + rows - 1) / rows, across = (n + cols - 1) / cols, odd = across % 2;
    if (cell < odd * down)
        return (int2)(cell, 0);
    const int2 at = walk_bands(cell - odd * down, height, across / 2, band);
    const int above = (odd + at.y) * cols / rows;
    return at.x < down - above ? (int2)(down - 1 - at.x, odd + at.y)
                               : (int2)(down - height + at.x, across - 1 - at.y);
}

#define FIND_PIECE(piece, index)                                                                   \
    find_piece(&piece, index, m, n, k, part, cells, height, band, whole, slices, slice_depth, pieces)

INLINE void find_piece(Piece *piece, int index, int m, int n, int k, int part, uint cells,
                       int height, int band, int whole, uint slices, int slice_depth, int pieces)
{
    uint cell = index;
    piece->slot = index - whole;
    piece->first_step = 0;
    piece->steps = k;
    if (index >= whole) {
        const uint split = (pieces - whole) / slices;
        cell = whole + piece->slot % split;
        piece->first_step = piece->slot / split * slice_depth;
        piece->steps = min(slice_depth, k - piece->first_step);
    }
    piece->member = cell / cells;
    cell %= cells;
    const int2 at = part == LOWER   ? unfold(cell, height, band, m, n, ROWS, COLS)
                    : part == UPPER ? unfold(cell, height, band, n, m, COLS, ROWS).yx
                                    : walk_bands(cell, height, (n + COLS - 1) / COLS, band);
    piece->top = at.x * ROWS;
    piece->left = at.y * COLS;
    if (part == LOWER ? piece->top + ROWS <= piece->left
                      : part == UPPER && piece->left + COLS <= piece->top)
        piece->steps = 0;
}

// A "line" is a row of op(A) or a column of op(B). This is where a piece's first line starts.
#define FIRST_OF(x, along_k, line, piece)                                                          \
    (x + x##_offset + (piece).member * x##_step +                                                  \
     ((along_k) ? (piece).first_step + (line) * x##_stride                                         \
                : (line) + (piece).first_step * x##_stride))

// Where a piece's sums go: corner[row + col * stride] = alpha sum + beta (the same entry).
typedef struct {
    __global scalar *corner;
    ulong stride;
    scalar alpha, beta;
    // The limits of row, of col and of row - col.
    int rows, cols, lowest, highest;
} Target;

#define FIND_TARGET(target, piece)                                                                 \
    find_target(&target, &piece, m, n, part, alpha, beta, c + c_offset + (piece).member * c_step,  \
                c_stride, partial + partial_offset)

INLINE void find_target(Target *target, const Piece *piece, int m, int n, int part, scalar alpha,
                        scalar beta, __global scalar *c, ulong stride, __global scalar *partial)
{
    const int is_split = piece->slot >= 0;
    target->corner = is_split ? partial + (ulong)piece->slot * (ROWS * COLS)
                              : c + piece->top + piece->left * stride;
    target->stride = is_split ? ROWS : stride;
    target->alpha = is_split ? from_real(1) : alpha;
    target->beta = is_split ? ZERO : beta;
    target->rows = min(m - piece->top, ROWS);
    target->cols = min(n - piece->left, COLS);
    target->lowest = part == LOWER ? piece->left - piece->top : -COLS;
    target->highest = part == UPPER ? piece->left - piece->top : ROWS;
}

INLINE bool is_wanted(const Target *target, int row, int col)
{
    return (row < target->rows) & (col < target->cols) & (row - col >= target->lowest) &
           (row - col <= target->highest);
}

// Group (x, y) finishes share x of split tile y.
#define SHARE (ITEMS > ROWS ? ITEMS : ROWS)

KERNEL(ITEMS) gemm_sum(PRODUCT)
{
    const int split = (pieces - whole) / slices, first = get_group_id(0) * SHARE;
    Piece piece;
    FIND_PIECE(piece, whole + get_group_id(1));
    piece.slot = -1;
    Target target;
    FIND_TARGET(target, piece);
    partial += partial_offset + get_group_id(1) * (ROWS * COLS);

    for (int entry = first + get_local_id(0); entry < first + SHARE; entry += ITEMS) {
        const int row = entry % ROWS, col = entry / ROWS;
        if (is_wanted(&target, row, col)) {
            scalar sum = ZERO;
#pragma unroll 8
            for (int slice = 0; slice < slices; slice++)
                sum += partial[entry + (ulong)slice * split * (ROWS * COLS)];
            update(target.corner + row + col * c_stride, alpha, sum, beta);
        }
    }
}
