// Householder's QR of a narrow block of a panel: one launch for each column.
//
// A reflector needs the norm of its column x and the products of x with the block's other columns,
// and only the end of a launch orders groups. So each launch ends by leaving every group's share
// of those sums for the next column, and the next launch starts by adding them up.
//
// Layout    An item updates whole rows, in registers. Slot j of the sums holds x^H a_j, and slot
//           LEAF holds x^H x, with x scaled by a power of two so that no square leaves the range.
//           `shares` has a record for each group, which is its slots and then that exponent, and
//           a last record for the row on the diagonal. Launches alternate between its halves.
//           `a` is the block from its diagonal down, and `r` and `t` its columns of R and T.
// Tunables  ITEMS, LEAF (the most columns in a block), SLOTS (at least ITEMS; the most groups)

#define RECORD (LEAF + 2)
#define PARTS (ITEMS > LEAF ? ITEMS / (LEAF + 1) : 1)

#if NEEDS_F64
#define BIAS 1023
#define FIELD(x) (int)(as_ulong(x) >> 52)
#define WITH_FIELD(field) as_double((ulong)(field) << 52)
#else
#define BIAS 127
#define FIELD(x) (int)(as_uint(x) >> 23)
#define WITH_FIELD(field) as_float((uint)(field) << 23)
#endif
#define LEAST_EXPONENT (1 - BIAS)

// Within the range in which the power and its reciprocal are both normal numbers.
INLINE int exponent_of(scalar x)
{
    return clamp(FIELD(larger_part(x)) - BIAS, LEAST_EXPONENT, BIAS - 1);
}

// Zero if it would be subnormal.
INLINE real power_of_two(int exponent) { return WITH_FIELD(max(exponent + BIAS, 0)); }

// What brings a slot from one exponent to a larger one.
INLINE real shrinking(int slot, int from, int to)
{
    return power_of_two((from - to) * (slot == LEAF ? 2 : 1));
}

typedef struct {
    scalar sums[LEAF + 1][SLOTS + 1], parts[LEAF + 1][PARTS], totals[LEAF + 1];
    int exponents[SLOTS], exponent[2];
} Tally;

// Adds up the first `count` entries of each slot, in a fixed order. Their largest exponent has
// been entered for this `turn`.
INLINE void add_up(__local Tally *tally, int count, int turn)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int job = get_local_id(0); job < (LEAF + 1) * PARTS; job += ITEMS) {
        const int slot = job / PARTS, part = job % PARTS;
        scalar sum = ZERO;
        for (int i = part; i < count; i += PARTS)
            sum += tally->sums[slot][i] *
                   shrinking(slot, tally->exponents[i], tally->exponent[turn]);
        tally->parts[slot][part] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int slot = get_local_id(0); slot <= LEAF; slot += ITEMS) {
        scalar sum = ZERO;
        UNROLL for (int part = 0; part < PARTS; part++)
            sum += tally->parts[slot][part];
        tally->totals[slot] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

// H = I - tau v v^H, where v = x scale gain under a leading 1. Each column j to the right loses
// v weights[j], and overlaps[j] is v_j^H v for each to the left.
typedef struct {
    scalar weights[LEAF], overlaps[LEAF], diagonal_row[LEAF], tau, gain;
    real scale;
} Reflector;

// Column j's part in the reflector of column `col`. Gives R's entry there.
INLINE scalar derive(__local Reflector *h, __local const Tally *tally, int col, int j)
{
    const int exponent = max(tally->exponent[0], exponent_of(h->diagonal_row[col]));
    const real scale = power_of_two(-exponent), shrink = shrinking(0, tally->exponent[0], exponent);
    const scalar alpha = h->diagonal_row[col] * scale;
    const real squares = real_part(tally->totals[LEAF]);
    const real norm =
        sqrt(real_part(times(alpha, conjugate_if(1, alpha))) + squares * shrink * shrink);
    const bool is_done = squares == 0 && is_zero(alpha - from_real(real_part(alpha)));
    const real beta = is_done ? real_part(alpha) : -copysign(norm, real_part(alpha));
    const scalar tau = is_done ? ZERO : (from_real(beta) - alpha) / beta;
    const scalar gain = is_done ? ZERO : divide(from_real(1), alpha - from_real(beta));

    const scalar product =
        plus_product(h->diagonal_row[j], conjugate_if(1, gain) * shrink, tally->totals[j]);
    const scalar weight = times(conjugate_if(1, tau), product);
    h->weights[j] = j > col ? weight : ZERO;
    h->overlaps[j] = conjugate_if(1, product);
    if (j == col) {
        h->tau = tau;
        h->gain = gain;
        h->scale = scale;
    }
    return j == col ? from_real(beta * power_of_two(exponent)) : h->diagonal_row[j] - weight;
}

// Column `col` of the block, which lies `start` down the diagonal of a panel of `panel_cols`.
// Column -1 starts the sums, moves the rows above the block to R, and clears the rest of R and T.
KERNEL(ITEMS) qr_column(MATRIX(a), int rows, int cols, int col, MATRIX(r), MATRIX(t),
                        int panel_cols, int start, __global SCALAR *shares, ulong shares_offset)
{
    __local Tally tally;
    __local Reflector h;
    const int item = get_local_id(0), group = get_group_id(0), groups = get_num_groups(0);
    const int half_len = (groups + 1) * RECORD, next = col + 1;
    __global const scalar *given = shares + shares_offset + (col & 1) * half_len;
    __global scalar *passed = shares + shares_offset + (next & 1) * half_len;
    a += a_offset;
    r += r_offset;
    t += t_offset;

    if (item == 0)
        tally.exponent[0] = tally.exponent[1] = LEAST_EXPONENT;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int at = item; at < (col < 0 ? 0 : groups * RECORD + cols); at += ITEMS) {
        const int record = at / RECORD, slot = at % RECORD;
        const scalar value = given[at];
        if (record == groups)
            h.diagonal_row[slot] = value;
        else if (slot <= LEAF)
            tally.sums[slot][record] = value;
        else
            atomic_max(&tally.exponent[0], tally.exponents[record] = (int)real_part(value));
    }
    add_up(&tally, col < 0 ? 0 : groups, 0);
    for (int j = item; j < LEAF; j += ITEMS) {
        h.weights[j] = ZERO;
        if (col >= 0 && j < cols) {
            const scalar entry = derive(&h, &tally, col, j);
            if (group == 0 && j >= col) {
                r[start + col + j * r_stride] = entry;
                a[col + j * a_stride] = from_real(j == col);
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    scalar sums[LEAF + 1];
    UNROLL for (int slot = 0; slot <= LEAF; slot++)
        sums[slot] = ZERO;
    int exponent = LEAST_EXPONENT;
    _Pragma("nounroll") for (int row = next + get_global_id(0); row < rows;
                             row += get_global_size(0)) {
        scalar values[LEAF];
        UNROLL for (int j = 0; j < LEAF; j++)
            values[j] = j < cols ? a[row + j * a_stride] : ZERO;
        scalar x = values[0];
        if (col >= 0) {
            const scalar v = times(a[row + col * a_stride] * h.scale, h.gain);
            UNROLL for (int j = 0; j < LEAF; j++) {
                values[j] = j == col ? v : minus_product(values[j], v, h.weights[j]);
                x = j == next ? values[j] : x;
                if (j >= col && j < cols)
                    a[row + j * a_stride] = values[j];
            }
        }
        if (row == next) {
            UNROLL for (int j = 0; j < LEAF; j++)
                passed[groups * RECORD + j] = values[j];
        } else {
            const int larger = max(exponent, exponent_of(x));
            x *= power_of_two(-larger);
            const scalar across = conjugate_if(1, x);
            UNROLL for (int j = 0; j < LEAF; j++)
                sums[j] = plus_product(sums[j] * shrinking(0, exponent, larger), across, values[j]);
            sums[LEAF] = plus_product(sums[LEAF] * shrinking(LEAF, exponent, larger), across, x);
            exponent = larger;
        }
    }
    UNROLL for (int slot = 0; slot <= LEAF; slot++)
        tally.sums[slot][item] = sums[slot];
    atomic_max(&tally.exponent[1], tally.exponents[item] = exponent);
    add_up(&tally, ITEMS, 1);
    for (int slot = item; slot < RECORD; slot += ITEMS)
        passed[group * RECORD + slot] =
            slot <= LEAF ? tally.totals[slot] : from_real(tally.exponent[1]);

    if (col < 0) {
        for (int at = get_global_id(0); at < panel_cols * cols; at += get_global_size(0)) {
            const int i = at % panel_cols, j = at / panel_cols;
            __global scalar *above = a - start + i + j * a_stride;
            r[i + j * r_stride] = i < start ? *above : ZERO;
            *(i < start ? above : t + i + j * t_stride) = ZERO;
        }
    } else if (group == groups - 1) {
        for (int i = ITEMS - 1 - item; i <= col; i += ITEMS) {
            scalar sum = from_real(i == col);
            UNROLL for (int j = 0; j < LEAF; j++)
                if (j >= i && j < col)
                    sum = minus_product(sum, t[start + i + j * t_stride], h.overlaps[j]);
            t[start + i + col * t_stride] = times(h.tau, sum);
        }
    }
}
