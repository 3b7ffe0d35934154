// The solvers' scalar arithmetic, line for line as in cpu/decisions.rs. state.rs names the slots and
// the rules.
//
// Every item of a launch makes a decision for itself, in registers, which saves a launch for the
// scalars alone. The first item stores the result.

#define RULES uint rules, uint pairs, REAL target
#define DECISION IN(before), OUT(after), IN(partials), OUT(log)
#define PASS_DECISION PASS(before), PASS(after), PASS(partials), PASS(log)
#define DECIDE(state, block) make_decision(state, block, rules, pairs, target, PASS_DECISION, tree)

#define IS_RUNNING(state) (re(state[STATUS]) == RUNNING)

// Unrolled on every device. In a group of one item, PoCL 7.1 may run the code between a loop and a
// branch twice, which does no harm to a state that is in registers.
#define EACH_SLOT _Pragma("unroll") for (uint slot = 0; slot < SLOTS; slot++)

INLINE void load_state(scalar *state, IN(before))
{
    EACH_SLOT state[slot] = HAS(before) ? AT(before, slot) : ZERO;
}

INLINE void store_state(const scalar *state, OUT(after))
{
    EACH_SLOT AT(after, slot) = state[slot];
}

INLINE scalar judge_form(real now, scalar before)
{
    bool has_turned = (now < 0 && re(before) > 0) || (now > 0 && re(before) < 0);
    return from_real(!isfinite(now) ? NOT_FINITE : now == 0 ? BREAKDOWN : has_turned ? INDEFINITE : RUNNING);
}

INLINE scalar judge_quotient(scalar sum, scalar quotient)
{
    return from_real(!is_finite(sum) ? NOT_FINITE : is_finite(quotient) && !is_zero(sum) ? RUNNING : BREAKDOWN);
}

INLINE void make_decision(scalar *s, uint block, RULES, DECISION, __local scalar *tree)
{
    load_state(s, PASS(before));
    if (rules == 0) return;
    scalar dots[PER], squares[PER], dot = ZERO, second = ZERO;
    EACH(i) {
        dots[i] = PLACE(i) < pairs ? AT(partials, 2 * PLACE(i)) : NOTHING;
        squares[i] = PLACE(i) < pairs ? AT(partials, 2 * PLACE(i) + 1) : NOTHING;
    }
    if (rules & ~(BEGIN | CHECK)) dot = block_sum(dots, tree);
    if (rules & (BEGIN | BI_OMEGA | CHECK)) second = block_sum(squares, tree);
    const real squared = re(second);
    const bool is_leader = block == 0 && ITEM == 0;

    if (rules & (CG_ALPHA | BI_ALPHA)) s[MOVES] = ZERO;
    if (rules & BEGIN) {
        s[LEAST] = from_real(squared);
        s[IS_BEST] = from_real(1);
    }
    if (rules & CG_ALPHA && IS_RUNNING(s)) {
        s[STATUS] = judge_form(re(dot), s[CURVATURE]);
        s[CURVATURE] = from_real(re(dot));
        s[ALPHA] = from_real(re(s[RHO]) / re(dot));
    }
    if (rules & BI_ALPHA && IS_RUNNING(s)) {
        s[ALPHA] = over(s[RHO], dot);
        s[STATUS] = judge_quotient(dot, s[ALPHA]);
    }
    if (rules & BI_OMEGA && IS_RUNNING(s)) {
        s[OMEGA] = squared == 0 ? ZERO : conjugate(dot) / squared;
        s[STATUS] = from_real(isfinite(squared) ? RUNNING : NOT_FINITE);
    }
    if (rules & CHECK) {
        const bool was_running = IS_RUNNING(s), is_best = squared <= re(s[LEAST]);
        if (was_running && !isfinite(squared)) {
            s[STATUS] = from_real(NOT_FINITE);
        } else if (was_running) {
            s[KEEPS] = is_best ? ZERO : s[IS_BEST];
            s[MOVES] = from_real(1);
            s[IS_BEST] = from_real(is_best);
            s[LEAST] = from_real(fmin(squared, re(s[LEAST])));
            s[STATUS] = from_real(squared <= target ? REACHED : RUNNING);
        }
        if (is_leader) {
            AT(log, 0) = s[STATUS];
            AT(log, 1) = was_running ? second : ZERO;
            AT(log, 2) = s[IS_BEST];
        }
    }
    if (rules & CG_BETA && IS_RUNNING(s)) {
        s[STATUS] = judge_form(re(dot), s[RHO]);
        s[BETA] = is_zero(s[RHO]) ? ZERO : from_real(re(dot) / re(s[RHO]));
        s[RHO] = from_real(re(dot));
    }
    if (rules & BI_BETA && IS_RUNNING(s)) {
        scalar beta = is_zero(s[RHO]) ? ZERO : times(over(dot, s[RHO]), over(s[ALPHA], s[OMEGA]));
        s[STATUS] = judge_quotient(dot, beta);
        s[RHO] = dot;
        s[BETA] = IS_RUNNING(s) ? beta : ZERO;
    }
    if (is_leader) store_state(s, PASS(after));
}

KERNEL decide(uint len, RULES, DECISION)
{
    __local scalar tree[TREE];
    scalar state[SLOTS];
    DECIDE(state, OWN_BLOCK);
}

#define COLUMN_AT(column) ((column) * ((column) + 7) / 2)

INLINE uint add_column(uint column, IN(first), IN(second), OUT(triangle), scalar *s, real target)
{
    __global scalar *own = &AT(triangle, COLUMN_AT(column));
    const real whole = re(AT(first, column + 1)), left = re(AT(second, column + 1));
    real rest = left;
    IN_ORDER for (uint row = 0; row <= column; row++) rest -= square(AT(second, row));
    const real below = rest > left * 0.25f ? sqrt(rest) : 0;

    scalar entry = AT(first, 0) + AT(second, 0);
    for (uint row = 0; row < column; row++) {
        scalar cosine = AT(triangle, COLUMN_AT(row)), next = AT(first, row + 1) + AT(second, row + 1);
        real sine = re(AT(triangle, COLUMN_AT(row) + 1));
        own[3 + row] = times(conjugate(cosine), entry) + next * sine;
        entry = times(cosine, next) - entry * sine;
    }
    const real length = sqrt(square(entry) + below * below);
    if (!isfinite(whole) || !isfinite(length)) return NOT_FINITE;
    if (length <= 4 * EPSILON * sqrt(whole)) return BREAKDOWN;
    const real sine = below / length, residual = re(s[RHO]);
    own[0] = entry / length;
    own[1] = from_real(sine);
    own[2] = conjugate(entry / length) * residual;
    own[3 + column] = from_real(length);
    s[RHO] = from_real(0 - sine * residual);
    s[ALPHA] = from_real(below > 0 ? 1 / below : 0);
    return square(s[RHO]) <= target ? REACHED : RUNNING;
}

KERNEL rotate_column(uint len, uint column, REAL target,
                     IN(before), OUT(after), IN(first), IN(second), OUT(triangle), OUT(log))
{
    if (ITEM > 0) return;
    scalar s[SLOTS];
    load_state(s, PASS(before));
    if (column == 0) s[RHO] = from_real(1);
    if (IS_RUNNING(s))
        s[STATUS] = from_real(add_column(column, PASS(first), PASS(second), PASS(triangle), s, target));
    AT(log, 0) = s[STATUS];
    AT(log, 1) = from_real(square(s[RHO]));
    AT(log, 2) = from_real(1);
    store_state(s, PASS(after));
}
