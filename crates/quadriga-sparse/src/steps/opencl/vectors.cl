// The passes over vectors, as `Action` in mod.rs describes them.

#define ROW(i) (block * BLOCK + PLACE(i))
// An item's rows of a vector, with zeros beyond its end. All are asked for before any is used.
#define LOAD(values, vector) EACH(i) values[i] = ROW(i) < len ? AT(vector, ROW(i)) : ZERO
#define STORE(vector, values) EACH(i) if (ROW(i) < len) AT(vector, ROW(i)) = values[i]
// Sets `total` to the block's sum of `term`, an expression in i.
#define SUM(total, term)                                     \
    do {                                                     \
        scalar terms[PER];                                   \
        EACH(i) terms[i] = ROW(i) < len ? (term) : NOTHING;  \
        total = block_sum(terms, tree);                      \
    } while (0)

#define ADVANCE uint len, RULES, uint by_omega, REAL factor, DECISION, \
    OUT(to), IN(from), IN(along), IN(left), IN(scale), IN(weights), OUT(sums)
#define TURN uint len, RULES, uint is_first, DECISION, \
    OUT(p), IN(z), IN(scale), OUT(d), OUT(best), IN(first), IN(second), IN(v)

INLINE void advance_block(uint block, ADVANCE, __local scalar *tree)
{
    scalar state[SLOTS], own[PER], other[PER];
    DECIDE(state, block);
    if (!IS_RUNNING(state)) return;
    if (HAS(from)) LOAD(own, from); else LOAD(own, to);
    if (HAS(along)) {
        const scalar step = by_omega ? state[OMEGA] : state[ALPHA];
        LOAD(other, along);
        EACH(i) own[i] -= times(step, other[i]);
    } else {
        EACH(i) own[i] *= factor;
    }
    STORE(to, own);
    if (!HAS(sums)) return;

    scalar dot, squared;
    SUM(squared, from_real(square(HAS(weights) ? own[i] * re(AT(weights, ROW(i))) : own[i])));
    dot = squared;
    if (HAS(left) || HAS(scale) || HAS(weights))
        SUM(dot, HAS(left)    ? times(conjugate(AT(left, ROW(i))), own[i])
                 : HAS(scale) ? times(conjugate(own[i]), times(AT(scale, ROW(i)), own[i]))
                              : from_real(square(own[i])));
    if (ITEM == 0) {
        AT(sums, 2 * block) = dot;
        AT(sums, 2 * block + 1) = squared;
    }
}

KERNEL advance(ADVANCE)
{
    __local scalar tree[TREE];
    advance_block(OWN_BLOCK, len, rules, pairs, target, by_omega, factor, PASS_DECISION,
                  PASS(to), PASS(from), PASS(along), PASS(left), PASS(scale), PASS(weights), PASS(sums), tree);
}

INLINE void turn_block(uint block, TURN, __local scalar *tree)
{
    scalar state[SLOTS], direction[PER], steepest[PER], iterate[PER], other[PER];
    DECIDE(state, block);
    if (!is_first && is_zero(state[MOVES])) return;
    LOAD(steepest, z);
    if (!is_first) {
        LOAD(direction, p);
        LOAD(iterate, d);
    }
    if (HAS(scale)) {
        LOAD(other, scale);
        EACH(i) steepest[i] = times(other[i], steepest[i]);
    }
    if (is_first) {
        EACH(i) iterate[i] = ZERO;
        EACH(i) direction[i] = steepest[i];
    } else {
        if (HAS(best) && !is_zero(state[KEEPS])) STORE(best, iterate);
        if (HAS(first)) LOAD(other, first); else EACH(i) other[i] = direction[i];
        EACH(i) iterate[i] += times(state[ALPHA], other[i]);
        if (HAS(second)) {
            LOAD(other, second);
            EACH(i) iterate[i] += times(state[OMEGA], other[i]);
        }
        if (HAS(v)) {
            LOAD(other, v);
            EACH(i) direction[i] -= times(state[OMEGA], other[i]);
        }
        EACH(i) direction[i] = steepest[i] + times(state[BETA], direction[i]);
    }
    STORE(d, iterate);
    STORE(p, direction);
}

KERNEL turn(TURN)
{
    __local scalar tree[TREE];
    turn_block(OWN_BLOCK, len, rules, pairs, target, is_first, PASS_DECISION,
               PASS(p), PASS(z), PASS(scale), PASS(d), PASS(best), PASS(first), PASS(second), PASS(v), tree);
}

// The second look at a block of the basis finds it in the cache.
KERNEL orthogonalise(uint len, uint count, ulong stride, uint is_fresh, uint normalises,
                     IN(basis), OUT(w), IN(coefficients), IN(weights), OUT(sums), IN(guard))
{
    __local scalar tree[TREE];
    if (HAS_STOPPED(guard)) return;
    const uint block = OWN_BLOCK;
    const ulong first_at = basis_at;
    scalar own[PER], column[PER], next[PER], total;
    if (is_fresh) EACH(i) own[i] = ZERO; else LOAD(own, w);
    if (HAS(coefficients)) {
        _Pragma("unroll 4") for (uint k = 0; k < count; k++, basis_at += stride) {
            LOAD(column, basis);
            EACH(i) own[i] -= times(AT(coefficients, k), column[i]);
        }
        if (normalises) EACH(i) own[i] *= re(AT(guard, ALPHA));
        STORE(w, own);
    }
    if (!HAS(sums)) return;

    real weight[PER];
    EACH(i) weight[i] = HAS(weights) && ROW(i) < len ? re(AT(weights, ROW(i))) : 1;
    EACH(i) own[i] *= weight[i];
    sums_at += block * (ulong)(count + 1);
    basis_at = first_at;
    LOAD(next, basis);
    for (uint k = 0; k < count; k++) {
        EACH(i) column[i] = next[i];
        basis_at += stride;
        if (k + 1 < count) LOAD(next, basis);
        SUM(total, times(conjugate(column[i] * weight[i]), own[i]));
        if (ITEM == 0) AT(sums, k) = total;
    }
    SUM(total, from_real(square(own[i])));
    if (ITEM == 0) AT(sums, count) = total;
}

// NaN is medium.
INLINE real square_in_range(real x, int range, real large, real factor)
{
    return 1 + (fabs(x) > large) - (fabs(x) < 1 / large) == range ? (x * factor) * (x * factor) : 0;
}

KERNEL measure(uint len, REAL large, REAL up, REAL down, IN(x), IN(weights), OUT(sums))
{
    __local scalar tree[TREE];
    const uint block = OWN_BLOCK;
    scalar own[PER], total;
    LOAD(own, x);
    if (HAS(weights)) EACH(i) if (ROW(i) < len) own[i] = times(AT(weights, ROW(i)), own[i]);
    for (int range = 0; range < 3; range++) {
        const real factor = range == 0 ? up : range == 1 ? 1 : down;
        SUM(total, from_real(square_in_range(re(own[i]), range, large, factor)
                             + square_in_range(im(own[i]), range, large, factor)));
        if (ITEM == 0) AT(sums, 3 * block + range) = total;
    }
}

KERNEL fold(uint len, uint width, IN(x), OUT(y))
{
    __local scalar tree[TREE];
    const uint first = get_group_id(0) / width * BLOCK, k = get_group_id(0) % width;
    scalar terms[PER];
    EACH(i) terms[i] = first + PLACE(i) < len ? AT(x, (ulong)(first + PLACE(i)) * width + k) : NOTHING;
    const scalar total = block_sum(terms, tree);
    if (ITEM == 0) AT(y, get_group_id(0)) = total;
}

KERNEL weigh(uint len, REAL factor, IN(x), OUT(y))
{
    const uint block = OWN_BLOCK;
    scalar own[PER];
    LOAD(own, x);
    EACH(i) own[i] = from_real(fmax(factor * (fabs(re(own[i])) + fabs(im(own[i]))), (real)1));
    STORE(y, own);
}

KERNEL gather(uint len, IN(x), OUT(y), WORDS(indices))
{
    const uint block = OWN_BLOCK;
    EACH(i) if (ROW(i) < len) AT(y, ROW(i)) = AT(x, AT(indices, ROW(i)));
}
