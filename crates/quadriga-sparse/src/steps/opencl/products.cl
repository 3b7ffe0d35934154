// The product in both layouts, and what becomes of its results. layout/*.rs describe the layouts.
//
// Groups that have the same rows of the matrix and different columns of x are neighbours, so all but
// one find those rows in the cache.

#define FACTORS uint squares, REAL alpha, REAL beta, REAL gamma
#define ENDING OUT(y), IN(minus), IN(scale), IN(plus), IN(left), OUT(sums), IN(guard)
#define FINISH(t, row) \
    finish(t, row, alpha, beta, gamma, PASS(y), PASS(minus), PASS(scale), PASS(plus))
#define SUM_UP(results, block) \
    sum_up(results, block, len, squares, PASS(left), PASS(sums), tree)

#define NO_COLUMN UINT_MAX

INLINE scalar finish(scalar t, uint row, real alpha, real beta, real gamma,
                     OUT(y), IN(minus), IN(scale), IN(plus))
{
    if (HAS(minus)) t -= AT(minus, row);
    if (HAS(scale)) t = times(AT(scale, row), t);
    t *= alpha;
    if (HAS(plus)) t += AT(plus, row) * beta;
    if (gamma != 0) t += AT(y, row) * gamma;
    if (HAS(y)) AT(y, row) = t;
    return t;
}

INLINE void sum_up(const scalar *results, uint block, uint len, uint squares,
                   IN(left), OUT(sums), __local scalar *tree)
{
    scalar terms[PER], dot = ZERO, squared = ZERO;
    if (HAS(left)) {
        EACH(i) {
            uint row = block * BLOCK + PLACE(i);
            terms[i] = row < len ? times(conjugate(AT(left, row)), results[i]) : NOTHING;
        }
        dot = block_sum(terms, tree);
    }
    if (squares) {
        EACH(i) terms[i] = block * BLOCK + PLACE(i) < len ? from_real(square(results[i])) : NOTHING;
        squared = block_sum(terms, tree);
    }
    if (ITEM == 0) {
        AT(sums, 2 * block) = dot;
        AT(sums, 2 * block + 1) = squared;
    }
}

KERNEL combine(uint len, FACTORS, IN(x), ENDING)
{
    __local scalar tree[TREE];
    if (HAS_STOPPED(guard)) return;
    const uint block = get_group_id(0), first = block * BLOCK;
    scalar results[PER];
    EACH(i) {
        uint row = first + PLACE(i);
        results[i] = row >= len ? ZERO : HAS(x) ? AT(x, row) : AT(y, row);
    }
    EACH(i) if (first + PLACE(i) < len) results[i] = FINISH(results[i], first + PLACE(i));
    if (HAS(sums)) SUM_UP(results, block);
}

APART scalar sliced_row(uint row, __global const scalar *restrict x,
                        __global const scalar *restrict values, __global const uint *restrict indices)
{
    const uint4 header = ((__global const uint4 *)indices)[row / LANES];
    const uint lane = row % LANES, form = header.z >> 16;
    __global const uint *words = indices + header.y;
    values += (ulong)header.x * LANES + lane;
    scalar sum = ZERO;
    for (int layers = header.z & 0xffff; layers > 0; layers -= DEPTH) {
        scalar entries[DEPTH], factors[DEPTH];
        uint columns[DEPTH];
        UNROLL for (int k = 0; k < DEPTH; k++) entries[k] = k < layers ? values[k * LANES] : ZERO;
        values += DEPTH * LANES;
        if (form == DIAGONAL) {
            UNROLL for (int k = 0; k < DEPTH; k++) {
                uint2 diagonal = k < layers ? ((__global const uint2 *)words)[k] : (uint2)(0);
                columns[k] = diagonal.y >> lane & 1 ? diagonal.x + lane : NO_COLUMN;
            }
            words += DEPTH * 2;
        } else if (form == NEAR) {
            UNROLL for (int k = 0; k < DEPTH; k++) {
                uint step = k < layers ? ((__global const ushort *)words)[k * LANES + lane] : 0xffff;
                columns[k] = step != 0xffff ? header.w + step : NO_COLUMN;
            }
            words += DEPTH * LANES / 2;
        } else {
            UNROLL for (int k = 0; k < DEPTH; k++)
                columns[k] = k < layers ? words[k * LANES + lane] : NO_COLUMN;
            words += DEPTH * LANES;
        }
        UNROLL for (int k = 0; k < DEPTH; k++)
            factors[k] = columns[k] != NO_COLUMN ? x[columns[k]] : ZERO;
        UNROLL for (int k = 0; k < DEPTH; k++) sum += times(entries[k], factors[k]);
    }
    return sum;
}

INLINE void multiply_block(uint block, uint len, FACTORS, IN(x), ENDING, IN(values), WORDS(indices),
                           __local scalar *tree)
{
    if (HAS_STOPPED(guard)) return;
    scalar results[PER];
    EACH(i) {
        uint row = block * BLOCK + PLACE(i);
        results[i] = ZERO;
        if (row < len) {
            scalar sum = sliced_row(row, &AT(x, 0), &AT(values, 0), &AT(indices, 0));
            results[i] = FINISH(sum, row);
        }
    }
    if (HAS(sums)) SUM_UP(results, block);
}

KERNEL sliced_product(uint len, uint sides, ulong x_stride, ulong y_stride, FACTORS,
                      IN(x), ENDING, IN(values), WORDS(indices))
{
    __local scalar tree[TREE];
    uint block = OWN_BLOCK;
    if (sides > 1) {
        x_at += block % sides * x_stride;
        y_at += block % sides * y_stride;
        block /= sides;
    }
    multiply_block(block, len, squares, alpha, beta, gamma, PASS(x), PASS(y), PASS(minus), PASS(scale),
                   PASS(plus), PASS(left), PASS(sums), PASS(guard), PASS(values), PASS(indices), tree);
}

// A group has this many pieces, or joins.
#define TEAMS ((GROUP + LANES - 1) / LANES)
#define SECTIONS uint bundles, uint pieces, uint joins, uint panels, uint panel, uint first_bundle
// For each column of x there is a slot for each piece; and between panels, for each of their lanes
// and for each row.
#define SLOTS_OF_A_SIDE (panels > 1 ? (ulong)pieces * (1 + LANES) + len : pieces)

INLINE scalar in_order(scalar sum, __local const scalar *terms, uint count)
{
    IN_ORDER for (uint at = 0; at < count; at++) sum += terms[at];
    return sum;
}

// Adds one lane's share of some entries of a piece.
INLINE scalar add_lane(scalar sum, uint lane, uint start, uint end, __global const scalar *restrict x,
                       __global const scalar *restrict values, __global const uint *restrict columns)
{
    IN_ORDER for (uint at = start + (lane - start) % LANES; at < end; at += DEPTH * LANES) {
        scalar terms[DEPTH];
        UNROLL for (uint k = 0; k < DEPTH; k++) {
            uint entry = min(at + k * LANES, end - 1);
            terms[k] = times(values[entry], x[columns[entry]]);
        }
        UNROLL for (uint k = 0; k < DEPTH; k++) if (at + k * LANES < end) sum += terms[k];
    }
    return sum;
}

// One panel. The first groups have pieces, and each of the others has a bundle. That it multiplies
// entry by entry into local memory, whatever the rows are, and then adds up row by row.
KERNEL balanced_product(uint len, uint sides, ulong x_stride, ulong y_stride, FACTORS, SECTIONS,
                        IN(x), ENDING, IN(values), WORDS(indices), OUT(slots))
{
    __local scalar terms[BUNDLE];
    if (HAS_STOPPED(guard)) return;
    const uint share = get_group_id(0) / sides, side = get_group_id(0) % sides;
    x_at += side * x_stride;
    y_at += side * y_stride;
    slots_at += side * SLOTS_OF_A_SIDE;
    __global const uint4 *shares = (__global const uint4 *)&AT(indices, 0);
    __global const uint *splits = &AT(indices, 4 * (bundles + pieces + joins));
    __global const uint *offsets = splits + (panels - 1) * pieces;
    __global const uint *columns = offsets + (ulong)panels * len + 1;

    const uint for_pieces = (pieces + TEAMS - 1) / TEAMS, team = ITEM / LANES, piece = share * TEAMS + team;
    const bool has_bundle = share >= for_pieces, has_piece = !has_bundle && piece < pieces;
    const bool is_first = panel == 0, is_last = panel == panels - 1;
    uint4 own = 0;
    if (has_piece) {
        own = shares[bundles + piece];
        const uint start = is_first ? 0 : splits[(panel - 1) * pieces + piece];
        const uint end = is_last ? own.y : splits[panel * pieces + piece];
        for (uint lane = ITEM % LANES; lane < LANES; lane += GROUP) {
            const ulong carry = pieces + (ulong)piece * LANES + lane;
            scalar sum = is_first ? ZERO : AT(slots, carry);
            sum = add_lane(sum, lane, start, end, &AT(x, 0), &AT(values, own.x), columns + own.x);
            if (is_last) terms[team * LANES + lane] = sum; else AT(slots, carry) = sum;
        }
    } else if (has_bundle) {
        own = shares[first_bundle + share - for_pieces];
        if (own.w > 0) UNROLL for (uint k = 0; k < BUNDLE / GROUP; k++) {
            uint entry = own.z + min(PLACE(k), own.w - 1);
            terms[PLACE(k)] = times(AT(values, entry), AT(x, columns[entry]));
        }
    }
    BARRIER();
    if (has_bundle) {
        offsets += (ulong)panel * len;
        for (uint at = ITEM; at < own.y; at += GROUP) {
            const uint row = own.x + at, start = offsets[row], end = offsets[row + 1] & ~LONG;
            const ulong carry = (ulong)pieces * (1 + LANES) + row;
            scalar sum = is_first ? ZERO : AT(slots, carry);
            if (!(start & LONG)) sum = in_order(sum, terms + (start - own.z), end - start);
            if (!is_last) AT(slots, carry) = sum; else if (!(start & LONG)) FINISH(sum, row);
        }
    } else if (has_piece && is_last && ITEM % LANES == 0) {
        scalar sum = in_order(ZERO, terms + team * LANES, LANES);
        if (own.w == WHOLE) FINISH(sum, own.z); else AT(slots, own.w) = sum;
    }
}

KERNEL join_pieces(uint len, uint sides, ulong x_stride, ulong y_stride, FACTORS, SECTIONS,
                   IN(x), ENDING, IN(values), WORDS(indices), IN(slots))
{
    __local scalar terms[TEAMS * LANES];
    if (HAS_STOPPED(guard)) return;
    const uint side = get_group_id(0) % sides, team = ITEM / LANES;
    const uint index = get_group_id(0) / sides * TEAMS + team;
    __global const uint4 *shares = (__global const uint4 *)&AT(indices, 0);
    const uint4 own = index < joins ? shares[bundles + pieces + index] : (uint4)(0);
    y_at += side * y_stride;
    slots_at += side * SLOTS_OF_A_SIDE;
    for (uint lane = ITEM % LANES; lane < LANES; lane += GROUP) {
        scalar sum = ZERO;
        IN_ORDER for (uint at = lane; at < own.y; at += LANES) sum += AT(slots, own.x + at);
        terms[team * LANES + lane] = sum;
    }
    BARRIER();
    if (ITEM % LANES == 0 && own.y > 0) FINISH(in_order(ZERO, terms + team * LANES, LANES), own.z);
}
