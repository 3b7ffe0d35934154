// Fills a column-major block with the benchmarks' random matrix; random.rs defines it.
// One work-item for each entry: dimension 0 runs down the rows. REAL is the type.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

kernel void fill(global REAL *a, ulong offset, ulong stride, ulong rows, ulong top, ulong left,
                 ulong seed, uint is_symmetric, REAL scale, REAL shift) {
    const ulong i = get_global_id(0), j = get_global_id(1);
    if (i < rows) {
        const ulong row = top + i, col = left + j;
        const bool is_mirrored = is_symmetric && row < col;
        ulong z = ((is_mirrored ? row << 32 | col : col << 32 | row) + (seed << 60) + 1) *
                  0x9E3779B97F4A7C15UL;
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9UL;
        z = (z ^ z >> 27) * 0x94D049BB133111EBUL;
        const REAL uniform = (REAL)((z ^ z >> 31) >> 11) * 0x1p-53f - 0.5f;
        a[offset + i + j * stride] = scale * uniform + (row == col ? shift : 0);
    }
}
