// Substitution with a small triangle: the base cases of a triangular solve.
//
// Layout    Every form is seen as L x = b, solved first to last, for `count` right-hand sides:
//
//               L(i, j) = a[i a_down + j a_across], conjugated if `conjugates`
//               x(i) of right-hand side r = b[i b_down + r b_across]
//
//           Transposed forms exchange the steps; backward ones start at the end and negate them.
// Tunables  SIDE, SUBSTITUTE_BLOCK (the largest triangle), SUBSTITUTE_GROUP (a multiple of it),
//           SUBSTITUTE_RUN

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

static inline Divisor divisor_of(scalar x)
{
    const real size = larger_part(x);
    Divisor divisor;
    divisor.scale = size < 0x1p-64f ? 0x1p64f : size > 0x1p64f ? 0x1p-64f : 1.0f;
    divisor.reciprocal = divide(from_real(1), x * divisor.scale);
    return divisor;
}

#define BLOCK SUBSTITUTE_BLOCK
#define RUN SUBSTITUTE_RUN

// Solves for RUN unknowns in registers. L(i, j) is corner[i + j stride].
INLINE void solve_run(scalar *x, __local const scalar *corner, int stride,
                      __local const scalar *reciprocals, __local const real *scales)
{
    UNROLL for (int j = 0; j < RUN; j++) {
        x[j] = times(x[j] * scales[j], reciprocals[j]);
        // Compilers unroll the nest fully only if the inner bounds are constants.
        UNROLL for (int i = SIDE > 1 ? 0 : j + 1; i < RUN; i++)
            if (i > j)
                x[i] = minus_product(x[i], corner[i + j * stride], x[j]);
    }
}

#define SIDES (SUBSTITUTE_GROUP / (BLOCK / RUN))
#define FETCHES (BLOCK * BLOCK / SUBSTITUTE_GROUP)

// Many right-hand sides: a group takes SIDES of them, and each item keeps a run of RUN unknowns
// of one in registers. The runs are solved in turn, and each is passed on to the later ones
// through local memory. L lies there too, padded with the identity.
KERNEL(SUBSTITUTE_GROUP) substitute_many(SYSTEM)
{
    __local scalar columns[BLOCK][BLOCK + 2] __attribute__((aligned(16)));
    __local scalar passed[2][RUN < BLOCK ? RUN : 1][SIDES], reciprocals[BLOCK];
    __local real scales[BLOCK];
    const int item = get_local_id(0), side = item % SIDES, own = item / SIDES * RUN;
    const int own_len = get_group_id(0) * SIDES + side < count ? len - own : 0;
    ORIENT_SYSTEM;
    b += own * b_down + (get_group_id(0) * SIDES + side) * b_across;

    scalar x[RUN];
    UNROLL for (int i = 0; i < RUN; i++)
        x[i] = i < own_len ? b[i * b_down] : ZERO;
    const scalar diagonal = item < len && !is_unit ? a[item * (a_down + a_across)] : from_real(1);

    // Neighbouring items read neighbouring addresses, and all reads come before any wait.
    const int near = item % BLOCK;
    scalar fetched[FETCHES];
    UNROLL for (int load = 0; load < FETCHES; load++) {
        const int far = item / BLOCK + load * (SUBSTITUTE_GROUP / BLOCK);
        const int is_stored = transposes ? (near < far) & (far < len) : (far < near) & (near < len);
        fetched[load] = is_stored ? a[direction * (near + far * (long)a_stride)] : ZERO;
    }
    UNROLL for (int load = 0; load < FETCHES; load++) {
        const int far = item / BLOCK + load * (SUBSTITUTE_GROUP / BLOCK);
        columns[transposes ? near : far][transposes ? far : near] =
            conjugate_if(conjugates, fetched[load]);
    }
    if (item < BLOCK) {
        const Divisor divisor = divisor_of(conjugate_if(conjugates, diagonal));
        reciprocals[item] = divisor.reciprocal;
        scales[item] = divisor.scale;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    _Pragma("nounroll") for (int first = 0; first < (RUN < BLOCK ? len : 1); first += RUN) {
        if (own == first)
            solve_run(x, &columns[first][first], BLOCK + 2, reciprocals + first, scales + first);
#if RUN < BLOCK
        if (own == first) {
            UNROLL for (int j = 0; j < RUN; j++)
                passed[first / RUN % 2][j][side] = x[j];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own > first) {
            UNROLL for (int j = 0; j < RUN; j++)
                UNROLL for (int i = 0; i < RUN; i++)
                    x[i] = minus_product(x[i], columns[first + j][own + i],
                                         passed[first / RUN % 2][j][side]);
        }
#endif
    }
    UNROLL for (int i = 0; i < RUN; i++)
        if (i < own_len)
            b[i * b_down] = x[i];
}

#if SIDE > 1

#define AHEAD (2 * RUN)

// Few right-hand sides: a group takes one, and item i keeps x(i). L has up to GROUP rows and is
// read AHEAD columns before it is needed. One item solves each run, which all others then use.
KERNEL(GROUP) substitute_few(SYSTEM)
{
    __local scalar unknowns[GROUP], reciprocals[GROUP], corner[RUN * RUN];
    __local real scales[GROUP];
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
    reciprocals[i] = divisor.reciprocal;
    scales[i] = divisor.scale;

    for (int left = 0; left < len; left += AHEAD) {
        UNROLL for (int j = 0; j < AHEAD; j++) {
            weights[j] = conjugate_if(conjugates, next[j]);
            next[j] = left + AHEAD + j < before ? a[(left + AHEAD + j) * a_across] : ZERO;
        }
        UNROLL for (int run = 0; run < AHEAD; run += RUN) {
            const int first = left + run;
            if (i / RUN == first / RUN) {
                unknowns[i] = x;
                UNROLL for (int j = 0; j < RUN; j++)
                    corner[i % RUN + j * RUN] = weights[run + j];
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            if (i == first) {
                scalar solved[RUN];
                UNROLL for (int j = 0; j < RUN; j++)
                    solved[j] = unknowns[first + j];
                solve_run(solved, corner, RUN, reciprocals + first, scales + first);
                UNROLL for (int j = 0; j < RUN; j++)
                    unknowns[first + j] = solved[j];
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            UNROLL for (int j = 0; j < RUN; j++)
                x = minus_product(x, weights[run + j], unknowns[first + j]);
        }
    }
    if (i < len)
        b[0] = unknowns[i];
}

#endif
