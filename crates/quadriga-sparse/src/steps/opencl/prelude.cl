// What all the kernels share: arithmetic, operands, and the sum of a block.
//
// Layout    A complex number is a vector (re, im). An operand is a pointer and an offset, which is
//           all ones if it is absent. A work-group has one block of rows; neighbouring items have
//           neighbouring rows, and each has PER of them, GROUP apart.
// Tunables  SCALAR, REAL, IS_COMPLEX, NEEDS_F64, EPSILON   the type
//           GROUP   work-items in a group: a power of two up to BLOCK; 1 on a CPU
//           DEPTH   entries of a row that an item has in flight

#if NEEDS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#pragma OPENCL FP_CONTRACT OFF

// Parameters are declared with the macros: drivers report a typedef by its own name.
typedef SCALAR scalar;
typedef REAL real;

// Oclgrind cannot run what inlining leaves behind in unoptimised code.
#if defined(__SPIR__) && !defined(__OPTIMIZE__)
#define INLINE static
#else
#define INLINE static inline __attribute__((always_inline))
#endif
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void

// Unrolling keeps a GPU's arrays in registers. A CPU would gain only compile time.
#if GROUP > 1
#define UNROLL _Pragma("unroll")
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#else
#define UNROLL _Pragma("nounroll")
#define BARRIER()
#endif

// Intel's compiler reorders a sum to vectorise its loop, which changes the last bits.
#ifdef __INTEL_CLANG_COMPILER
#define IN_ORDER _Pragma("clang loop vectorize(disable)")
#else
#define IN_ORDER
#endif

// If the sum of a row is inlined into a group of one item, PoCL 7.1 updates its result twice.
#if GROUP > 1
#define APART INLINE
#else
#define APART static __attribute__((noinline))
#endif

#define IN(name) __global const SCALAR *restrict name##_base, ulong name##_at
#define OUT(name) __global SCALAR *restrict name##_base, ulong name##_at
// Indices are a whole handle, so they are aligned as any buffer is.
#define WORDS(name) __global const uint *restrict name##_base, ulong name##_at
#define PASS(name) name##_base, name##_at
#define ABSENT 0, ULONG_MAX
#define HAS(name) (name##_at != ULONG_MAX)
#define AT(name, index) name##_base[name##_at + (index)]

#define ITEM ((uint)get_local_id(0))
#define PER (BLOCK / GROUP)
#define EACH(i) UNROLL for (uint i = 0; i < PER; i++)
#define PLACE(i) ((i) * GROUP + ITEM)

#define OWN_BLOCK ((uint)get_group_id(0))

#define ZERO ((scalar)(0))
// Adding it changes no number, not even -0.
#define NOTHING ((scalar)(-0.0f))

#if IS_COMPLEX

INLINE scalar from_real(real x) { return (scalar)(x, 0); }
INLINE real re(scalar x) { return x.x; }
INLINE real im(scalar x) { return x.y; }
INLINE real square(scalar x) { return x.x * x.x + x.y * x.y; }
// A product, not a negation, which Intel's compiler loses across a barrier.
INLINE scalar conjugate(scalar x) { return x * (scalar)(1, -1); }

INLINE scalar times(scalar x, scalar y)
{
    return (scalar)(x.x * y.x - x.y * y.y, x.x * y.y + x.y * y.x);
}

INLINE scalar over(scalar x, scalar y)
{
    real size = fmax(fabs(y.x), fabs(y.y));
    scalar unit = y / size;
    return times(x / size, conjugate(unit)) / square(unit);
}

#else

INLINE scalar from_real(real x) { return x; }
INLINE real re(scalar x) { return x; }
INLINE real im(scalar x) { return 0; }
INLINE real square(scalar x) { return x * x; }
INLINE scalar conjugate(scalar x) { return x; }
INLINE scalar times(scalar x, scalar y) { return x * y; }
INLINE scalar over(scalar x, scalar y) { return x / y; }

#endif

INLINE bool is_zero(scalar x) { return re(x) == 0 && im(x) == 0; }
INLINE bool is_finite(scalar x) { return isfinite(re(x)) && isfinite(im(x)); }

#define HAS_STOPPED(state) (HAS(state) && re(AT(state, STATUS)) != RUNNING)

// Three levels of eight. A gap after each eight spreads them over the banks of local memory.
#define PADDED(index) ((index) + (index) / 8)
#define TREE (PADDED(BLOCK) + PADDED(64) + 8)

INLINE scalar eight(__local const scalar *t)
{
    return ((t[0] + t[1]) + (t[2] + t[3])) + ((t[4] + t[5]) + (t[6] + t[7]));
}

// The pairwise sum of the group's terms, for every item. The tree may be used again at once.
INLINE scalar block_sum(const scalar *terms, __local scalar *tree)
{
    __local scalar *second = tree + PADDED(BLOCK), *third = second + PADDED(64);
    EACH(i) tree[PADDED(PLACE(i))] = terms[i];
    BARRIER();
    for (uint at = ITEM; at < 64; at += GROUP) second[PADDED(at)] = eight(tree + 9 * at);
    BARRIER();
    for (uint at = ITEM; at < 8; at += GROUP) third[at] = eight(second + 9 * at);
    BARRIER();
    return eight(third);
}
