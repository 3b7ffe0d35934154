// NVIDIA's instructions for gemm_tensor.cl, in inline PTX.
//
// Layout    Local memory is known by 32-bit addresses. In a matrix instruction, lane 4 g + t holds
//
//               a[r] = A(g + 8 (r % 2), t + 4 (r / 2))
//               b[r] = B(t + 4 r, g)
//               c[r] = C(g + 8 (r / 2), 2 t + r % 2)
//
// Tunables  MMA_ROWS, MMA_DEPTH; IS_TF32; COPY_BYTES; IS_WIDE, for more local memory than the
//           compiler grants: the ring is then declared small, and enlarged in the binary

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define RING_LEN(len) (IS_WIDE ? 256 : (len))

// Hides how an address was made, so that constants are added to it last and cost nothing.
INLINE uint opaque(uint address)
{
    asm volatile("" : "+r"(address));
    return address;
}

INLINE uint address_of(__local scalar *ring) { return opaque((uint)(ulong)ring); }

INLINE scalar read_local(__local scalar *ring, uint address)
{
#if IS_COMPLEX
    real x, y;
#if NEEDS_F64
    asm volatile("ld.shared.v2.f64 {%0, %1}, [%2];" : "=d"(x), "=d"(y) : "r"(address) : "memory");
#else
    asm volatile("ld.shared.v2.f32 {%0, %1}, [%2];" : "=f"(x), "=f"(y) : "r"(address) : "memory");
#endif
    return (scalar)(x, y);
#else
    real x;
#if NEEDS_F64
    asm volatile("ld.shared.f64 %0, [%1];" : "=d"(x) : "r"(address) : "memory");
#else
    asm volatile("ld.shared.f32 %0, [%1];" : "=f"(x) : "r"(address) : "memory");
#endif
    return x;
#endif
}

#if COPY_BYTES == 16
#define COPY "cp.async.cg.shared.global.L2::128B [%0], [%1], 16"
#elif COPY_BYTES == 8
#define COPY "cp.async.ca.shared.global.L2::128B [%0], [%1], 8"
#else
#define COPY "cp.async.ca.shared.global.L2::128B [%0], [%1], 4"
#endif

INLINE void start_copy(__local scalar *ring, uint to, __global const scalar *from)
{
    asm volatile(COPY ";" : : "r"(to), "l"(from) : "memory");
}

// Reads only `bytes`, and fills up with zeros.
INLINE void start_short_copy(__local scalar *ring, uint to, __global const scalar *from, int bytes)
{
    asm volatile(COPY ", %2;" : : "r"(to), "l"(from), "r"(bytes) : "memory");
}

#define END_SLAB asm volatile("cp.async.commit_group;" ::: "memory")
#define AWAIT_ALL_BUT(slabs) asm volatile("cp.async.wait_group %0;" : : "n"(slabs) : "memory")

INLINE void prefetch_line(__global const scalar *entry)
{
    asm volatile("prefetch.global.L2 [%0];" : : "l"(entry));
}

INLINE void add_in_cache(__global double *entry, double value)
{
    asm volatile("red.global.add.f64 [%0], %1;" : : "l"(entry), "d"(value) : "memory");
}

#if IS_TF32

typedef float wide;

INLINE wide widen(real x)
{
    uint rounded;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(x));
    return as_float(rounded);
}

INLINE void mma(__local scalar *ring, wide *c, const wide *a, const wide *b)
{
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                 : "r"(as_uint(a[0])), "r"(as_uint(a[1])), "r"(as_uint(a[2])), "r"(as_uint(a[3])),
                   "r"(as_uint(b[0])), "r"(as_uint(b[1])));
}

#else

typedef double wide;

INLINE wide widen(real x) { return x; }

INLINE void mma(__local scalar *ring, wide *c, const wide *a, const wide *b)
{
#if MMA_ROWS == 8
    UNROLL for (int r = 0; r < MMA_DEPTH / 2; r++)
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 "
                     "{%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+d"(c[r % 2 * 2]), "+d"(c[r % 2 * 2 + 1])
                     : "d"(a[r]), "d"(b[r / 2]));
#elif MMA_DEPTH == 4
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                 "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
                 : "d"(a[0]), "d"(a[1]), "d"(b[0]));
#elif MMA_DEPTH == 8
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
                 : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, "
                 "{%4, %5, %6, %7, %8, %9, %10, %11}, {%12, %13, %14, %15}, {%0, %1, %2, %3};"
                 : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
                 : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(a[4]), "d"(a[5]), "d"(a[6]),
                   "d"(a[7]), "d"(b[0]), "d"(b[1]), "d"(b[2]), "d"(b[3]));
#endif
}

#endif
