// LU with partial pivoting of a narrow panel.
//
// Layout    An item eliminates whole rows, in registers, and meanwhile looks for the next pivot.
//           A short panel is one launch of one group. A tall one takes a launch for each column,
//           because only the end of a launch orders groups.
//           The panel starts `top` rows down the matrix whose rows `pivots` counts.
// Tunables  SIDE, LU_BLOCK (the widest panel)

#define PANEL                                                                                      \
    MATRIX(a), int rows, int cols, __global uint *pivots, ulong pivots_offset, uint top,           \
        uint first, __global uint *status, ulong status_offset

// A row that could be the pivot's.
typedef struct {
    real size;
    int row;
} Candidate;

static inline Candidate no_candidate(void)
{
    const Candidate none = {-2, INT_MAX};
    return none;
}

// NaN ranks below every number, yet above no candidate, so that a pivot is always found.
static inline Candidate candidate(scalar value, int row)
{
    const Candidate found = {magnitude(value) >= 0 ? magnitude(value) : -1, row};
    return found;
}

static inline Candidate better(Candidate x, Candidate y)
{
    const bool wins = (y.size > x.size) | ((y.size == x.size) & (y.row < x.row));
    const Candidate best = {wins ? y.size : x.size, wins ? y.row : x.row};
    return best;
}

typedef struct {
    real sizes[GROUP + SIDE];
    int rows[GROUP + SIDE];
} Ballot;

// The best of SIDE entries, compared in a tree to keep the chain short.
static inline Candidate best_of(__local const Ballot *ballot, int first, int step)
{
    Candidate entries[SIDE];
    UNROLL for (int i = 0; i < SIDE; i++) {
        entries[i].size = ballot->sizes[first + i * step];
        entries[i].row = ballot->rows[first + i * step];
    }
    UNROLL for (int i = SIDE - 1; i > 0; i--)
        entries[i / 2] = better(entries[i / 2], entries[i]);
    return entries[0];
}

// The best row of the whole group. It also makes the group's writes to the panel visible to it.
INLINE int elect(__local Ballot *ballot, Candidate own)
{
    const int item = get_local_id(0);
    ballot->sizes[item] = own.size;
    ballot->rows[item] = own.row;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (item < SIDE) {
        const Candidate best = best_of(ballot, item, SIDE);
        ballot->sizes[GROUP + item] = best.size;
        ballot->rows[GROUP + item] = best.row;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return best_of(ballot, GROUP, 1).row;
}

// This item's best row in the panel's first column.
static inline Candidate search(__global const scalar *a, int rows)
{
    Candidate best = no_candidate();
    for (int row = get_global_id(0); row < rows; row += get_global_size(0))
        best = better(best, candidate(a[row], row));
    return best;
}

// Eliminates column `col` from this item's rows below the diagonal, and gives its best row in the
// next column. `pivot` is the pivot's row from `col` on.
static inline Candidate eliminate(__global scalar *a, ulong stride, int rows, int cols, int col,
                                  __local const scalar *pivot)
{
    const int width = cols - col, items = get_global_size(0);
    Candidate best = no_candidate();
    a += col * stride;
    for (int row = get_global_id(0); row < rows; row += items) {
        if (row > col) {
            scalar values[LU_BLOCK];
            UNROLL for (int j = 0; j < LU_BLOCK; j++)
                values[j] = j < width ? a[row + j * stride] : ZERO;
            const scalar multiplier = is_zero(pivot[0]) ? values[0] : divide(values[0], pivot[0]);
            a[row] = multiplier;
            UNROLL for (int j = 1; j < LU_BLOCK; j++)
                if (j < width) {
                    values[j] = minus_product(values[j], multiplier, pivot[j]);
                    a[row + j * stride] = values[j];
                }
            best = better(best, candidate(values[1], row));
        }
    }
    return best;
}

INLINE void record(__global uint *pivot, uint row, scalar value, __global uint *status, uint column)
{
    *pivot = row;
    if (is_zero(value) && *status == 0)
        *status = column + 1;
}

KERNEL(GROUP) lu_short(PANEL)
{
    __local Ballot ballot;
    __local scalar pivot[LU_BLOCK];
    a += a_offset;

    Candidate best = search(a, rows);
    for (int col = 0; col < cols; col++) {
        const int row = elect(&ballot, best);
        for (int j = get_local_id(0); j < cols; j += GROUP) {
            const scalar rising = a[row + j * a_stride];
            a[row + j * a_stride] = a[col + j * a_stride];
            a[col + j * a_stride] = rising;
            if (j >= col)
                pivot[j - col] = rising;
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (get_local_id(0) == 0)
            record(pivots + pivots_offset + col, top + row, pivot[0], status + status_offset,
                   first + col);
        best = eliminate(a, a_stride, rows, cols, col, pivot);
    }
}

#if SIDE > 1

// Column `col` of a tall panel; column -1 only looks for the first pivot. At most GROUP groups.
//
// Every group needs the pivot's row while its owner overwrites it. So each group ends by copying
// its best row to `copies` and its number to `nominees`, and the next launch reads those; launches
// alternate between the halves of both. The diagonal's row is touched by one group alone: the
// pivot's owner.
KERNEL(GROUP) lu_tall(PANEL, int col, __global SCALAR *copies, ulong copies_offset,
                      __global int *nominees, ulong nominees_offset)
{
    __local Ballot ballot;
    __local scalar pivot[LU_BLOCK];
    const int item = get_local_id(0), group = get_group_id(0), groups = get_num_groups(0);
    const int read = (col & 1) * groups, written = groups - read;
    a += a_offset;
    copies += copies_offset;
    nominees += nominees_offset;

    Candidate best = no_candidate();
    if (col >= 0 && item < groups) {
        const Candidate own = candidate(copies[(read + item) * LU_BLOCK], nominees[read + item]);
        if (own.row < rows)
            best = own;
    }
    const int row = elect(&ballot, best), owner = row / GROUP % groups;
    if (col >= 0 && item < cols) {
        if (item >= col)
            pivot[item - col] = copies[(read + owner) * LU_BLOCK + item - col];
        if (group == owner) {
            const scalar rising = a[row + item * a_stride];
            a[row + item * a_stride] = a[col + item * a_stride];
            a[col + item * a_stride] = rising;
            if (item == col)
                record(pivots + pivots_offset + col, top + row, rising, status + status_offset,
                       first + col);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    best = col < 0 ? search(a, rows) : eliminate(a, a_stride, rows, cols, col, pivot);
    const int nominee = elect(&ballot, best);
    if (item == 0)
        nominees[written + group] = nominee;
    if (col + 1 + item < cols)
        copies[(written + group) * LU_BLOCK + item] =
            nominee < rows ? a[nominee + (col + 1 + item) * a_stride] : ZERO;
}

#endif
