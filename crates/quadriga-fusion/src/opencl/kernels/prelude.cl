#pragma OPENCL FP_CONTRACT OFF

// Oclgrind cannot run what inlining leaves behind in unoptimised code.
#if defined(__SPIR__) && !defined(__OPTIMIZE__)
#define INLINE static
#else
#define INLINE static inline __attribute__((always_inline))
#endif
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define UNROLLED(i, count) _Pragma("unroll") for (uint i = 0; i < (count); i++)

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
