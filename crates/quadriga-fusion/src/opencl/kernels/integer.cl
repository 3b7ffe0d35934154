// Operations on an integer type T, whose unsigned form is U, that C leaves undefined in places.
#define INTEGER_OPERATIONS(T, U, IS_SIGNED)                                                        \
    INLINE T add_##T(T a, T b) { return (U)a + (U)b; }                                             \
    INLINE T subtract_##T(T a, T b) { return (U)a - (U)b; }                                        \
    INLINE T multiply_##T(T a, T b) { return (U)a * (U)b; }                                        \
    INLINE T divide_##T(T a, T b)                                                                  \
    {                                                                                              \
        const bool is_special = b == 0 || (IS_SIGNED && b == (T)-1);                               \
        return is_special ? multiply_##T(a, b) : a / (is_special ? 1 : b);                         \
    }                                                                                              \
    INLINE T remainder_##T(T a, T b) { return a % (b == 0 || (IS_SIGNED && b == (T)-1) ? 1 : b); } \
    INLINE T shift_left_##T(T a, T b) { return (U)b < 8 * sizeof(T) ? (U)a << b : 0; }             \
    INLINE T shift_right_##T(T a, T b)                                                             \
    {                                                                                              \
        return (U)b < 8 * sizeof(T) ? a >> b : IS_SIGNED ? a >> (8 * sizeof(T) - 1) : 0;           \
    }                                                                                              \
    INLINE T power_##T(T a, T b)                                                                   \
    {                                                                                              \
        T power = IS_SIGNED && b < 0 ? a == 1 || a == (T)-1 : 1;                                   \
        for (U rest = b; rest != 0; rest >>= 1, a = multiply_##T(a, a))                            \
            power = rest & 1 ? multiply_##T(power, a) : power;                                     \
        return power;                                                                              \
    }
