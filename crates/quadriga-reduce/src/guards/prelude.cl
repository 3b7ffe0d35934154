// What an instrumented kernel calls. Only Oclgrind compiles it, so Clang's extensions may be used.
//
// quadriga_check(op, x, y, r, nudge) tells whether r = x op y was undefined or not finite. It
// also moves a float r that was rounded by `nudge` units in the last place. The op 'f' stands for
// a function. Oclgrind's integers wrap round, and its division by zero does not trap. Nothing
// branches on an operand, so an uninitialised one is reported at the caller's line.

#define QUADRIGA_OVERLOAD static __attribute__((overloadable))

QUADRIGA_OVERLOAD int quadriga_any(int flag) { return flag; }

// Pointers, and halves.
QUADRIGA_OVERLOAD int quadriga_check(int op, void *x, void *y, void *r, int nudge) { return 0; }

#define QUADRIGA_INTEGER(S, N, LEAST)                                                              \
    QUADRIGA_OVERLOAD int quadriga_check(int op, S##N *x, S##N *y, S##N *r, int nudge) {           \
        switch (op) {                                                                              \
        case '+': return quadriga_any(add_sat(*x, *y) != *x + *y);                                 \
        case '-': return quadriga_any(sub_sat(*x, *y) != *x - *y);                                 \
        case '*': return quadriga_any(mul_hi(*x, *y) != *r >> (S)(8 * sizeof(S) - 1));             \
        default: return quadriga_any((*y == (S)0) | ((*y == (S)-1) & (*x == (S)LEAST)));           \
        }                                                                                          \
    }                                                                                              \
    QUADRIGA_OVERLOAD int quadriga_check(int op, u##S##N *x, u##S##N *y, u##S##N *r, int nudge) {  \
        return op == '/' || op == '%' ? quadriga_any(*y == (u##S)0) : quadriga_any(*r != *r);      \
    }

#define QUADRIGA_FLOAT(S, N, EPSILON)                                                              \
    QUADRIGA_OVERLOAD int quadriga_check(int op, S##N *x, S##N *y, S##N *r, int nudge) {           \
        S##N error = (S)1;                                                                         \
        switch (op) {                                                                              \
        case '+': error = fabs(*r - *x - *y) + fabs(*r - *y - *x); break;                          \
        case '-': error = fabs(*r - *x + *y) + fabs(*r + *y - *x); break;                          \
        case '*': error = fma(*x, *y, -*r); break;                                                 \
        case '/': error = fma(*r, *y, -*x); break;                                                 \
        }                                                                                          \
        if (nudge)                                                                                 \
            *r = error == (S)0 ? *r : *r * ((S)1 + nudge * EPSILON);                               \
        return quadriga_any(*r - *r != (S)0);                                                      \
    }

#define QUADRIGA_WIDTH(N)                                                                          \
    QUADRIGA_INTEGER(int, N, INT_MIN) QUADRIGA_INTEGER(long, N, LONG_MIN)                          \
    QUADRIGA_FLOAT(float, N, FLT_EPSILON) QUADRIGA_FLOAT(double, N, DBL_EPSILON)

#define QUADRIGA_ANY(T) QUADRIGA_OVERLOAD int quadriga_any(T flags) { return any(flags); }

#define QUADRIGA_VECTORS(N)                                                                        \
    QUADRIGA_ANY(char##N) QUADRIGA_ANY(short##N) QUADRIGA_ANY(int##N) QUADRIGA_ANY(long##N)        \
    QUADRIGA_INTEGER(char, N, CHAR_MIN) QUADRIGA_INTEGER(short, N, SHRT_MIN) QUADRIGA_WIDTH(N)

// Whether a float changed by more than its fraction on its way to an integer.
#define QUADRIGA_LOST(from, to) quadriga_any(!(fabs((from) - (to)) <= 1.0f))

// The value if it is of the given class of scalars (1 integer, 8 float), else a float.
#define QUADRIGA_IF_CLASS(class, value) \
    __builtin_choose_expr(__builtin_classify_type(value) == class, value, 0.0f)

// Whether storing `value` in something of the type of `place` leaves an integer's range.
#define QUADRIGA_MISFITS(value, place) ({                                                          \
    float quadriga_from = QUADRIGA_IF_CLASS(8, value);                                             \
    __typeof__(QUADRIGA_IF_CLASS(1, ((void)0, place))) quadriga_to = quadriga_from;                \
    __builtin_classify_type(place) == 1 && QUADRIGA_LOST(quadriga_from, (float)quadriga_to); })

QUADRIGA_WIDTH()
