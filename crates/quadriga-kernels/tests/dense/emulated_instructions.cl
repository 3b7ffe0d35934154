// What tensor_instructions.cl does, in plain OpenCL C, after the PTX manual's tables.
//
// Layout    Addresses count bytes from the start of the ring. Copies happen at once. The lanes of a
//           matrix instruction exchange their operands in an extension of the ring.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Unrolled, the kernel would have hundreds of barriers, which take PoCL minutes to compile.
#undef UNROLL
#define UNROLL _Pragma("nounroll")

typedef double wide;

typedef struct {
    wide a[MMA_DEPTH / 2], b[MMA_DEPTH / 4];
} Operands;

#define RING_LEN(len) ((len) + ITEMS * sizeof(Operands) / SCALAR_BYTES + 1)
#define END_SLAB
#define AWAIT_ALL_BUT(slabs)

INLINE uint opaque(uint address) { return address; }
INLINE uint address_of(__local scalar *ring) { return 0; }
INLINE scalar read_local(__local scalar *ring, uint at) { return ring[at / SCALAR_BYTES]; }
INLINE void prefetch_line(__global const scalar *entry) {}
INLINE void add_in_cache(__global double *entry, double value) { *entry += value; }
INLINE wide widen(real x) { return x; }

// A misaligned copy, which would be a fault, gives NaN.
INLINE void start_short_copy(__local scalar *ring, uint to, __global const scalar *from, int bytes)
{
    const bool is_aligned = (to | (ulong)from) % COPY_BYTES == 0;
    for (int i = 0; i < COPY_BYTES / SCALAR_BYTES; i++)
        ring[to / SCALAR_BYTES + i] =
            i * SCALAR_BYTES >= bytes ? ZERO : is_aligned ? from[i] : (scalar)NAN;
}

INLINE void start_copy(__local scalar *ring, uint to, __global const scalar *from)
{
    start_short_copy(ring, to, from, COPY_BYTES);
}

INLINE void mma(__local scalar *ring, wide *c, const wide *a, const wide *b)
{
    const int lane = get_local_id(0) % 32, g = lane / 4, t = lane % 4;
    __local Operands *warp =
        (__local Operands *)(ring + STAGES * (ROWS + COLS) * DEPTH) + get_local_id(0) / 32 * 32;
    for (int r = 0; r < MMA_DEPTH / 2; r++) {
        warp[lane].a[r] = a[r];
        warp[lane].b[r / 2] = b[r / 2];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int r = 0; r < 4; r++)
        for (int step = 0; step < MMA_DEPTH; step++)
            c[r] += warp[4 * g + step % 4].a[r / 2 + step / 4 * 2] *
                    warp[4 * (2 * t + r % 2) + step % 4].b[step / 4];
    barrier(CLK_LOCAL_MEM_FENCE);
}
