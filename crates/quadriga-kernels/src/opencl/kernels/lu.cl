// LU with partial pivoting: up to WIDTH columns of a panel in one launch.
//
// Only the end of a launch orders groups, and a launch for each column would cost more than the
// rest of the factorisation. So the groups do not agree on the pivots: each finds them all for
// itself, by scanning the whole height of these few columns, and then eliminates its own share.
//
// Layout    `from` and `to` hold rows 0..rows and columns 0..cols of the block in hand. Nobody may
//           overwrite what another group still scans, so launches alternate between the panel and
//           a copy. Pivots are found for the window, columns col..col + width. Columns to its left
//           only follow the exchanges, and those to its right are updated. The panel's other
//           columns have their rows exchanged in place; the block lies `start` down its diagonal.
//           A row's "source" is where it lies in `from`, its "place" where the exchanges put it.
// Tunables  ITEMS, WIDTH, LEAF (the most columns in a block), BATCH (rows that an item scans at once)

#define LANES (ITEMS < 32 ? ITEMS : 32)
#define CHUNK 8

// The scan and the elimination must round alike, so contraction is not left to the compiler.
#if IS_COMPLEX
INLINE scalar fused_minus(scalar sum, scalar x, scalar y)
{
    return (scalar)(fma(x.y, y.y, fma(-x.x, y.x, sum.x)), fma(-x.y, y.x, fma(-x.x, y.y, sum.y)));
}

INLINE scalar fused_times(scalar x, scalar y)
{
    return (scalar)(fma(x.x, y.x, -x.y * y.y), fma(x.x, y.y, x.y * y.x));
}
#else
INLINE scalar fused_minus(scalar sum, scalar x, scalar y) { return fma(-x, y, sum); }
INLINE scalar fused_times(scalar x, scalar y) { return x * y; }
#endif

// What a group has found so far. Division by pivot s is a product with scales[s], a power of two
// that keeps the reciprocal a normal number, and then with reciprocals[s].
typedef struct {
    scalar u[LEAF][WIDTH], reciprocals[WIDTH];
    real scales[WIDTH];
    uint high[WIDTH], low[WIDTH];
    int places[WIDTH];
} Pivots;

// Turns the first `steps` of a row's values in the window into multipliers, and updates the rest.
INLINE void eliminate(scalar *values, int steps, int len, __local const Pivots *found, int col)
{
    UNROLL for (int s = 0; s < WIDTH; s++)
        if (s < steps) {
            values[s] = fused_times(values[s] * found->scales[s], found->reciprocals[s]);
            UNROLL for (int j = 0; j < WIDTH; j++)
                if (j > s && j < len)
                    values[j] = fused_minus(values[j], values[s], found->u[col + j][s]);
        }
}

INLINE void load_window(scalar *values, __global const scalar *row, ulong stride, int len)
{
    UNROLL for (int j = 0; j < WIDTH; j++)
        values[j] = j < len ? row[j * stride] : ZERO;
}

// A row's entry in a column to the right of the window, after `steps` eliminations.
INLINE scalar updated(scalar value, const scalar *multipliers, int steps, __local const scalar *u)
{
    UNROLL for (int s = 0; s < WIDTH; s++)
        if (s < steps)
            value = fused_minus(value, multipliers[s], u[s]);
    return value;
}

INLINE int exchanged(int row, int one, int other)
{
    return row == one ? other : row == other ? one : row;
}

INLINE int place_of(int row, int steps, __local const Pivots *found, int col)
{
    UNROLL for (int s = 0; s < WIDTH; s++)
        if (s < steps)
            row = exchanged(row, col + s, found->places[s]);
    return row;
}

INLINE int source_of(int row, int steps, __local const Pivots *found, int col)
{
    UNROLL for (int s = WIDTH - 1; s >= 0; s--)
        if (s < steps)
            row = exchanged(row, col + s, found->places[s]);
    return row;
}

// The first place of the greatest size in the whole group. Sizes order like their bits, and a
// negative one is no candidate.
INLINE void elect(__local Pivots *found, int step, real size, int place)
{
#if NEEDS_F64
    const ulong key = size >= 0 ? as_ulong(size) + 1 : 0;
#else
    const ulong key = size >= 0 ? (ulong)(as_uint(size) + 1) << 32 : 0;
#endif
    atomic_max(&found->high[step], (uint)(key >> 32));
    barrier(CLK_LOCAL_MEM_FENCE);
    const bool is_leading = key != 0 && found->high[step] == (uint)(key >> 32);
    if (is_leading)
        atomic_max(&found->low[step], (uint)key);
    barrier(CLK_LOCAL_MEM_FENCE);
    // A column of nothing but NaN keeps its diagonal.
    const bool is_void = (found->high[step] | found->low[step]) == 0;
    if (is_void ? get_local_id(0) == 0 : is_leading && found->low[step] == (uint)key)
        atomic_min(&found->places[step], place);
    barrier(CLK_LOCAL_MEM_FENCE);
}

// Finds pivot `step` and its row of U. `sources` are the rows of the earlier ones.
INLINE void find_pivot(__local Pivots *found, int *sources, int step, __global const scalar *from,
                       ulong stride, int rows, int cols, int col, int width)
{
    const int item = get_local_id(0);
    __global const scalar *window = from + col * stride;
    real best = -1;
    int best_place = col + step;
    // Below the window's own rows, a row that is not a pivot's is still in its place.
    _Pragma("nounroll") for (int first = col + width + item / LANES * LANES * BATCH + item % LANES;
                             first < rows; first += ITEMS * BATCH) {
        scalar values[BATCH][WIDTH];
        UNROLL for (int b = 0; b < BATCH; b++)
            load_window(values[b], window + first + b * LANES, stride,
                        first + b * LANES < rows ? step + 1 : 0);
        UNROLL for (int b = 0; b < BATCH; b++) {
            const int row = first + b * LANES;
            eliminate(values[b], step, step + 1, found, col);
            const real size = magnitude(values[b][step]);
            bool wins = (size > best) & (row < rows);
            UNROLL for (int s = 0; s < WIDTH; s++)
                wins &= s >= step || row != sources[s];
            best = wins ? size : best;
            best_place = wins ? row : best_place;
        }
    }
    for (int row = col + ITEMS - 1 - item; row < col + width; row += ITEMS) {
        scalar values[WIDTH];
        load_window(values, window + row, stride, step + 1);
        eliminate(values, step, step + 1, found, col);
        const real size = magnitude(values[step]);
        const int place = place_of(row, step, found, col);
        if (place >= col + step && (size > best || (size == best && place < best_place))) {
            best = size;
            best_place = place;
        }
    }
    elect(found, step, best, best_place);

    sources[step] = source_of(found->places[step], step, found, col);
    for (int j = col + step + item; j < cols; j += ITEMS) {
        scalar values[WIDTH];
        const scalar old = from[sources[step] + j * stride];
        load_window(values, window + sources[step], stride, step);
        eliminate(values, step, step, found, col);
        const scalar u = found->u[j][step] = updated(old, values, step, found->u[j]);
        if (j == col + step) {
            const real size = larger_part(u);
            const real scale = size < 0x1p-64f ? 0x1p64f : size > 0x1p64f ? 0x1p-64f : 1.0f;
            found->scales[step] = scale;
            found->reciprocals[step] = size == 0 ? ZERO : divide(from_real(1), u * scale);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

// Makes the window's exchanges in one column, reading all before writing any.
INLINE void exchange(__global scalar *column, __local const Pivots *found, int col, int width)
{
    scalar rising[WIDTH], sinking[WIDTH];
    UNROLL for (int s = 0; s < WIDTH; s++)
        if (s < width) {
            rising[s] = column[source_of(col + s, width, found, col)];
            sinking[s] = column[source_of(found->places[s], width, found, col)];
        }
    UNROLL for (int s = 0; s < WIDTH; s++)
        if (s < width) {
            column[col + s] = rising[s];
            column[found->places[s]] = sinking[s];
        }
}

// Writes the row that ends at `place`: chunks `lane`, `lane + lanes` and so on of its columns.
// Chunk 0 reaches to the end of the window.
INLINE void write_row(__global const scalar *from, ulong from_stride, __global scalar *to,
                      ulong to_stride, int place, int cols, int col, int width,
                      __local const Pivots *found, int lane, int lanes)
{
    const int steps = clamp(place - col, 0, width);
    from += source_of(place, width, found, col);
    to += place;
    scalar multipliers[WIDTH], finished[WIDTH];
    load_window(multipliers, from + col * from_stride, from_stride, width);
    load_window(finished, from, from_stride, lane == 0 ? col : 0);
    eliminate(multipliers, steps, width, found, col);
    UNROLL for (int j = 0; j < WIDTH; j++) {
        if (lane == 0 && j < col)
            to[j * to_stride] = finished[j];
        if (lane == 0 && j < width)
            to[(col + j) * to_stride] = multipliers[j];
    }
    _Pragma("nounroll") for (int left = col + width + ((lane == 0 ? lanes : lane) - 1) * CHUNK;
                             left < cols; left += lanes * CHUNK) {
        scalar values[CHUNK];
        UNROLL for (int j = 0; j < CHUNK; j++)
            values[j] = left + j < cols ? from[(left + j) * from_stride] : ZERO;
        UNROLL for (int j = 0; j < CHUNK; j++)
            if (left + j < cols)
                to[(left + j) * to_stride] =
                    updated(values[j], multipliers, steps, found->u[left + j]);
    }
}

// `col` is at most WIDTH. `first` numbers the panel's first column for `status`.
KERNEL(ITEMS) lu_window(const MATRIX(from), MATRIX(to), int rows, int cols, int col, int width,
                        MATRIX(panel), int panel_cols, int start, __global uint *pivots,
                        ulong pivots_offset, uint first, __global uint *status, ulong status_offset)
{
    __local Pivots found __attribute__((aligned(16)));
    const int item = get_local_id(0), group = get_group_id(0), groups = get_num_groups(0);
    from += from_offset;
    for (int s = item; s < WIDTH; s += ITEMS) {
        found.high[s] = found.low[s] = 0;
        found.places[s] = INT_MAX;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    int sources[WIDTH];
    UNROLL for (int step = 0; step < WIDTH; step++)
        if (step < width)
            find_pivot(&found, sources, step, from, from_stride, rows, cols, col, width);

    for (int other = (ITEMS - 1 - item) * groups + group; other < panel_cols - cols;
         other += ITEMS * groups) {
        const int j = other < start ? other : other + cols;
        exchange(panel + panel_offset + start + j * panel_stride, &found, col, width);
    }

    // Items that are left over when each row has one share the rows' columns.
    const int items = get_global_size(0), span = min((rows + LANES - 1) / LANES * LANES, items);
    const int lane = get_global_id(0) / span, lanes = items / span;
    for (int place = lane < lanes ? get_global_id(0) % span : rows; place < rows; place += span)
        write_row(from, from_stride, to + to_offset, to_stride, place, cols, col, width, &found,
                  lane, lanes);

    if (group == groups - 1 && item == ITEMS / 2) {
        for (int s = 0; s < width; s++) {
            pivots[pivots_offset + start + col + s] = start + found.places[s];
            if (is_zero(found.u[col + s][s]) && status[status_offset] == 0)
                status[status_offset] = first + start + col + s + 1;
        }
    }
}
