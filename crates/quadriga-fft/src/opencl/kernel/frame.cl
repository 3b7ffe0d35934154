// The formulas above round each operation. The transform below may fuse them.
#pragma OPENCL FP_CONTRACT ON

// fma() is very slow on a device that lacks it.
#if defined(__NV_CL_C_VERSION) || defined(__NVPTX__)
#define MUL_ADD(a, b, c) fma(a, b, c)
#else
#define MUL_ADD(a, b, c) ((a) * (b) + (c))
#endif

// PoCL 7.1 repeats a load after a barrier rather than keep its value, unless it is volatile.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define LOCAL volatile __local
#else
#define LOCAL __local
#endif

// In place, an item may overwrite what another has read.
#if IS_IN_PLACE
#define MEET() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#else
#define MEET() barrier(CLK_LOCAL_MEM_FENCE)
#endif

// Split a line's number into one counter, and those outside it.
INLINE Index outside(Divisor length, Index number)
{
    return quotient(number, length);
}

INLINE Index inside(Divisor length, Index number)
{
    return number - quotient(number, length) * length.x;
}
