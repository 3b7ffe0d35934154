// Unlike fmin and fmax, these pass NaN on, and put -0 below +0.
#define FLOAT_OPERATIONS(T)                                                                        \
    INLINE T minimum_##T(T a, T b) { return a < b | a != a | (a == b & signbit(a)) ? a : b; }      \
    INLINE T maximum_##T(T a, T b) { return a > b | a != a | (a == b & signbit(b)) ? a : b; }
