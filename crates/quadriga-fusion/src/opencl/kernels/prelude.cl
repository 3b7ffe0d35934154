#pragma OPENCL FP_CONTRACT OFF

// Oclgrind cannot run what inlining leaves behind in unoptimised code.
#if defined(__SPIR__) && !defined(__OPTIMIZE__)
#define INLINE static
#else
#define INLINE static inline __attribute__((always_inline))
#endif
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define UNROLLED(i, count) _Pragma("unroll") for (uint i = 0; i < (count); i++)

// Intel's compiler loses a negation across a barrier, and makes one of a product with -1 or of a
// flipped sign bit. It keeps a subtraction from zero, which is right but for the sign of a zero.
#ifdef __INTEL_CLANG_COMPILER
#define MINUS_float(x) as_float(as_uint(0 - (x)) | (~as_uint(x) & 1u << 31))
#define MINUS_double(x) as_double(as_ulong(0 - (x)) | (~as_ulong(x) & 1ul << 63))
#else
#define MINUS_float(x) (-(x))
#define MINUS_double(x) (-(x))
#endif

#if GROUP > 1
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#else
#define BARRIER()
#endif

// n / divisor.x for n below half of Count's range, by Granlund and Montgomery's multiplier, which
// is divisor.y.
INLINE Count quotient(Count n, Divisor divisor)
{
    return (mul_hi(n, divisor.y) + n) >> (8 * sizeof(Count) - clz(divisor.x - 1));
}
