// Unlike fmin and fmax, these pass NaN on, and put -0 below +0. I is an integer of T's size.
#define FLOAT_OPERATIONS(T, I)                                                                     \
    INLINE T minimum_##T(T a, T b)                                                                 \
    {                                                                                              \
        const T if_equal = as_##T(as_##I(a) | as_##I(b)), otherwise = (a < b) | (a != a) ? a : b;  \
        return a == b ? if_equal : otherwise;                                                      \
    }                                                                                              \
    INLINE T maximum_##T(T a, T b)                                                                 \
    {                                                                                              \
        const T if_equal = as_##T(as_##I(a) & as_##I(b)), otherwise = (a > b) | (a != a) ? a : b;  \
        return a == b ? if_equal : otherwise;                                                      \
    }
