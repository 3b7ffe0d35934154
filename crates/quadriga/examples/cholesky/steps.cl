// The steps of a tiled Cholesky factorisation, written to be read and not to be fast.

// The three parameters that `strided()` fills, and an element of that tile.
#define TILE(a) float *a, ulong a##_offset, ulong a##_stride
#define AT(a, i, j) a[a##_offset + (i) + (j) * a##_stride]

// A = L, where A = L L^T. One work-item does it all.
kernel void factor(uint order, global TILE(a)) {
    for (uint j = 0; j < order; j++) {
        for (uint i = j; i < order; i++) {
            float known = 0.0f;
            for (uint k = 0; k < j; k++)
                known += AT(a, i, k) * AT(a, j, k);
            const float rest = AT(a, i, j) - known;
            AT(a, i, j) = i == j ? sqrt(rest) : rest / AT(a, j, j);
        }
    }
}

// B = B L^-T, with a work-item for each row of B.
kernel void solve(uint order, global const TILE(l), global TILE(b)) {
    const size_t i = get_global_id(0);
    for (uint j = 0; j < order; j++) {
        float known = 0.0f;
        for (uint k = 0; k < j; k++)
            known += AT(b, i, k) * AT(l, j, k);
        AT(b, i, j) = (AT(b, i, j) - known) / AT(l, j, j);
    }
}

// C = C - A B^T, with a work-item for each element of C.
kernel void subtract_product(uint depth, global const TILE(a), global const TILE(b),
                             global TILE(c)) {
    const size_t i = get_global_id(0), j = get_global_id(1);
    float product = 0.0f;
    for (uint k = 0; k < depth; k++)
        product += AT(a, i, k) * AT(b, j, k);
    AT(c, i, j) -= product;
}
