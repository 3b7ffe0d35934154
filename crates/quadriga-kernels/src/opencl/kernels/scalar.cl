// Arithmetic on one scalar type, so that every portable kernel serves all four.
//
// Layout    A complex number is a vector (re, im). A matrix is column-major and arrives as a
//           pointer, an offset and a stride, in elements.
// Tunables  SCALAR, REAL, IS_COMPLEX, NEEDS_F64   the type
//           SIDE   work-items that cooperate form a SIDE x SIDE group; 1 on a CPU

#if NEEDS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// Parameters are declared with the macros: drivers report a typedef by its own name.
typedef SCALAR scalar;
typedef REAL real;

#define GROUP (SIDE * SIDE)
#define KERNEL(items) __kernel __attribute__((reqd_work_group_size(items, 1, 1))) void
#define MATRIX(name) __global SCALAR *name, ulong name##_offset, ulong name##_stride
// Not for functions that return a struct: Oclgrind cannot run those once they are inlined.
#define INLINE static inline __attribute__((always_inline))

// Unrolling keeps a GPU's arrays in registers. A CPU would gain only compile time.
#if SIDE > 1
#define UNROLL _Pragma("unroll")
#else
#define UNROLL _Pragma("nounroll")
#endif

#define ZERO ((scalar)(0))

#if IS_COMPLEX

INLINE scalar from_real(real x) { return (scalar)(x, 0); }
INLINE real real_part(scalar x) { return x.x; }
INLINE real magnitude(scalar x) { return fabs(x.x) + fabs(x.y); }
INLINE real larger_part(scalar x) { return fmax(fabs(x.x), fabs(x.y)); }

// A product, not a negation, which Intel's compiler loses across a barrier.
INLINE scalar conjugate_if(int condition, scalar x)
{
    return (scalar)(x.x, x.y * (real)(1 - 2 * condition));
}

INLINE scalar times(scalar x, scalar y)
{
    return (scalar)(x.x * y.x - x.y * y.y, x.x * y.y + x.y * y.x);
}

INLINE scalar plus_product(scalar sum, scalar x, scalar y)
{
    return (scalar)(sum.x + x.x * y.x - x.y * y.y, sum.y + x.x * y.y + x.y * y.x);
}

INLINE scalar minus_product(scalar sum, scalar x, scalar y)
{
    return (scalar)(sum.x - x.x * y.x + x.y * y.y, sum.y - x.x * y.y - x.y * y.x);
}

// Both sides are scaled first, so the divisor's squared modulus lies between 1 and 2.
INLINE scalar divide(scalar x, scalar y)
{
    const real scale = larger_part(y);
    y /= scale;
    return times(x / scale, conjugate_if(1, y)) / (y.x * y.x + y.y * y.y);
}

#else

INLINE scalar from_real(real x) { return x; }
INLINE real real_part(scalar x) { return x; }
INLINE real magnitude(scalar x) { return fabs(x); }
INLINE real larger_part(scalar x) { return fabs(x); }
INLINE scalar conjugate_if(int condition, scalar x) { return x; }
INLINE scalar times(scalar x, scalar y) { return x * y; }
INLINE scalar plus_product(scalar sum, scalar x, scalar y) { return sum + x * y; }
INLINE scalar minus_product(scalar sum, scalar x, scalar y) { return sum - x * y; }
INLINE scalar divide(scalar x, scalar y) { return x / y; }

#endif

INLINE bool is_zero(scalar x) { return magnitude(x) == 0; }

// *c = alpha sum + beta *c, without reading *c when beta is zero.
INLINE void update(__global scalar *c, scalar alpha, scalar sum, scalar beta)
{
    scalar value = times(alpha, sum);
    if (!is_zero(beta))
        value = plus_product(value, beta, *c);
    *c = value;
}

// The values of an `op` argument.
#define TRANSPOSES(op) (((op) == 1) | ((op) == 2))
#define CONJUGATES(op) ((op) >= 2)
