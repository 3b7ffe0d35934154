// Substitution with a small triangle: the base cases of a triangular solve.
//
// Layout    Every form is seen as L x = b, solved first to last, for `count` right-hand sides:
//
//               L(i, j) = a[i a_down + j a_across], conjugated if `conjugates`
//               x(i) of right-hand side r = b[i b_down + r b_across]
//
//           Transposed forms exchange the steps; backward ones start at the end and negate them.
// Tunables  SIDE, SUBSTITUTE_BLOCK (the largest triangle), SUBSTITUTE_GROUP (at least as large)

#define SYSTEM                                                                                     \
    const MATRIX(a), MATRIX(b), int len, int count, int is_right, int transposes, int conjugates,  \
        int backward, int is_unit

#define ORIENT_SYSTEM                                                                              \
    const long direction = 1 - 2 * backward, start = backward ? len - 1 : 0;                       \
    const long a_down = direction * (transposes ? (long)a_stride : 1);                             \
    const long a_across = direction * (transposes ? 1 : (long)a_stride);                           \
    const long b_down = direction * (is_right ? (long)b_stride : 1);                               \
    const long b_across = is_right ? 1 : b_stride;                                                 \
    a += a_offset + start * (1 + a_stride);                                                        \
    b += b_offset + start * (is_right ? b_stride : 1)

// Division as two products. `scale` is a power of two that keeps the reciprocal a normal number.
typedef struct {
    scalar reciprocal;
    real scale;
} Divisor;

INLINE Divisor divisor_of(scalar x)
{
    const real size = larger_part(x);
    Divisor divisor;
    divisor.scale = size < 0x1p-64f ? 0x1p64f : size > 0x1p64f ? 0x1p-64f : 1.0f;
    divisor.reciprocal = divide(from_real(1), x * divisor.scale);
    return divisor;
}

// Many right-hand sides: each item keeps one in registers, and L lies in local memory.
KERNEL(SUBSTITUTE_GROUP) substitute_many(SYSTEM)
{
#define BLOCK SUBSTITUTE_BLOCK
    // A GPU pads L with the identity, so that all its indices are constants.
#define PADDED (SIDE > 1 ? BLOCK : len)
    __local scalar columns[BLOCK][BLOCK + 2] __attribute__((aligned(16)));
    __local scalar reciprocals[BLOCK] __attribute__((aligned(16)));
    __local real scales[BLOCK] __attribute__((aligned(16)));
    const int item = get_local_id(0), own_len = get_global_id(0) < count ? len : 0;
    ORIENT_SYSTEM;
    b += get_global_id(0) * b_across;

    scalar fetched[BLOCK * BLOCK / SUBSTITUTE_GROUP];
    UNROLL for (int load = 0; load < BLOCK * BLOCK / SUBSTITUTE_GROUP; load++) {
        const int index = item + load * SUBSTITUTE_GROUP, near = index % BLOCK, far = index / BLOCK;
        const int i = transposes ? far : near, j = transposes ? near : far;
        fetched[load] = j < i && i < len ? a[i * a_down + j * a_across] : ZERO;
    }
    const scalar diagonal = item < len && !is_unit ? a[item * (a_down + a_across)] : from_real(1);
    scalar x[BLOCK];
    UNROLL for (int i = 0; i < PADDED; i++)
        x[i] = i < own_len ? b[i * b_down] : ZERO;

    UNROLL for (int load = 0; load < BLOCK * BLOCK / SUBSTITUTE_GROUP; load++) {
        const int index = item + load * SUBSTITUTE_GROUP, near = index % BLOCK, far = index / BLOCK;
        columns[transposes ? near : far][transposes ? far : near] = conjugate_if(conjugates, fetched[load]);
    }
    if (item < BLOCK) {
        const Divisor divisor = divisor_of(conjugate_if(conjugates, diagonal));
        reciprocals[item] = divisor.reciprocal;
        scales[item] = divisor.scale;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLL for (int j = 0; j < PADDED; j++) {
        x[j] = times(x[j] * scales[j], reciprocals[j]);
        // Compilers unroll the nest fully only if the inner bounds are constants.
        UNROLL for (int i = SIDE > 1 ? 0 : j + 1; i < PADDED; i++)
            if (i > j)
                x[i] = minus_product(x[i], columns[j][i], x[j]);
    }
    UNROLL for (int i = 0; i < PADDED; i++)
        if (i < own_len)
            b[i * b_down] = x[i];
#undef BLOCK
}

#if SIDE > 1

#define AHEAD 16

// Few right-hand sides: a group takes one, and item i keeps x(i). L has up to GROUP rows and is
// read AHEAD columns before it is needed.
KERNEL(GROUP) substitute_few(SYSTEM)
{
    __local scalar solved[GROUP];
    const int i = get_local_id(0), before = i < len ? i : 0;
    ORIENT_SYSTEM;
    a += i * a_down;
    b += i * b_down + get_group_id(0) * b_across;

    scalar weights[AHEAD], next[AHEAD];
    UNROLL for (int j = 0; j < AHEAD; j++)
        next[j] = j < before ? a[j * a_across] : ZERO;
    scalar x = i < len ? b[0] : ZERO;
    const scalar diagonal = i < len && !is_unit ? a[i * a_across] : from_real(1);
    const Divisor divisor = divisor_of(conjugate_if(conjugates, diagonal));

    for (int first = 0; first < len; first += AHEAD) {
        UNROLL for (int j = 0; j < AHEAD; j++) {
            weights[j] = conjugate_if(conjugates, next[j]);
            next[j] = first + AHEAD + j < before ? a[(first + AHEAD + j) * a_across] : ZERO;
        }
        UNROLL for (int j = 0; j < AHEAD; j++) {
            if (i == first + j)
                solved[i] = times(x * divisor.scale, divisor.reciprocal);
            barrier(CLK_LOCAL_MEM_FENCE);
            x = minus_product(x, weights[j], solved[first + j]);
        }
    }
    if (i < len)
        b[0] = solved[i];
}

#endif
