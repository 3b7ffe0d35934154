// Intel's compiler loses a negation across a barrier, and makes one of a product with -1 or of a
// flipped sign bit. It keeps a subtraction from zero, which is right but for the sign of a zero.
#ifdef __INTEL_CLANG_COMPILER
#define NEGATIVE(T, I, a) as_##T(as_##I(0 - a) | (~as_##I(a) & as_##I((T)-0.0f)))
#else
#define NEGATIVE(T, I, a) -a
#endif

// Unlike fmin and fmax, the extremes pass NaN on, and put -0 below +0. I is an integer of T's size.
#define FLOAT_OPERATIONS(T, I)                                                                     \
    INLINE T negative_##T(T a) { return NEGATIVE(T, I, a); }                                       \
    INLINE T minimum_##T(T a, T b)                                                                 \
    {                                                                                              \
        const T if_equal = as_##T(as_##I(a) | as_##I(b));                                          \
        const T otherwise = ((a < b) | (a != a)) ? a : b;                                          \
        return a == b ? if_equal : otherwise;                                                      \
    }                                                                                              \
    INLINE T maximum_##T(T a, T b)                                                                 \
    {                                                                                              \
        const T if_equal = as_##T(as_##I(a) & as_##I(b));                                          \
        const T otherwise = ((a > b) | (a != a)) ? a : b;                                          \
        return a == b ? if_equal : otherwise;                                                      \
    }
