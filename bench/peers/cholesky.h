// What the peers' Cholesky programs share: the matrix and the check of problem.py, and OpenBLAS.
#pragma once

#include <stdint.h>
#include <strings.h>

#include "peer.h"

enum { RIGHT_SIDE_SEED = 3 };
static const double LARGEST_ERROR = 1e-11;

static double uniform(uint64_t row, uint64_t col, uint64_t seed) {
    uint64_t z = ((col << 32 | row) + (seed << 60) + 1) * 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return ((z ^ z >> 31) >> 11) * 0x1p-53 - 0.5;
}

static double entry(int order, int row, int col) {
    return (row < col ? uniform(col, row, 0) : uniform(row, col, 0)) + (row == col ? order : 0);
}

// On a processor newer than itself, OpenBLAS may choose kernels that are several times slower.
static void require_widest_kernels(const char *core) {
    if (__builtin_cpu_supports("avx512vl") && strcasecmp(core, "SkylakeX") != 0 &&
        strcasecmp(core, "Cooperlake") != 0 && strcasecmp(core, "SapphireRapids") != 0)
        fail("OpenBLAS chose its %s kernels on a processor with AVX-512; set "
             "OPENBLAS_CORETYPE=SkylakeX",
             core);
}
