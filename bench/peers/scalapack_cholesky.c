// ScaLAPACK's Cholesky on a square grid of ranks, each with one thread of OpenBLAS. The matrix and the
// check are problem.py's.

#include <cblas.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "cholesky.h"
#include "peer.h"

enum { DESCRIPTOR = 9 };
static const int ZERO = 0, ONE = 1;

// ScaLAPACK has no header.
void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int cols);
void Cblacs_gridinfo(int context, int *rows, int *cols, int *row, int *col);
int numroc_(const int *len, const int *block, const int *place, const int *first, const int *count);
void descinit_(int *descriptor, const int *rows, const int *cols, const int *height, const int *width,
               const int *first_row, const int *first_col, const int *context, const int *stride,
               int *info);
void pdpotrf_(const char *triangle, const int *order, double *a, const int *row, const int *col,
              const int *descriptor, int *info, size_t triangle_length);
void pdpotrs_(const char *triangle, const int *order, const int *sides, const double *a,
              const int *a_row, const int *a_col, const int *a_descriptor, double *b,
              const int *b_row, const int *b_col, const int *b_descriptor, int *info,
              size_t triangle_length);

// PBLAS works in steps of this many columns. The library's own function says 32 and asks to be
// replaced; that would keep every update far below the speed of a product.
static int logical_block, was_asked;
int pilaenv_(const int *context, const char *precision) {
    (void)context, (void)precision;
    was_asked = 1;
    return logical_block;
}

struct problem {
    int order, block, context;
    // The grid, this rank's place in it, and the shape of its part of the matrix.
    int down, across, row, col, rows, cols;
    // All of A times the expected answer.
    const double *b;
};

static int global(const struct problem *p, int local, int place, int count) {
    return (local / p->block * count + place) * p->block + local % p->block;
}

static void describe(const struct problem *p, int cols, int *descriptor) {
    int stride = p->rows > 0 ? p->rows : 1, info;
    descinit_(descriptor, &p->order, &cols, &p->block, &p->block, &ZERO, &ZERO, &p->context, &stride,
              &info);
}

static void check(const struct problem *p, const double *l, const int *of_l) {
    double *x = allocate(p->rows + 1, sizeof(double)), squares[2] = {0};
    for (int i = 0; i < p->rows; i++)
        x[i] = p->b[global(p, i, p->row, p->down)];
    int of_x[DESCRIPTOR], info;
    describe(p, 1, of_x);
    pdpotrs_("L", &p->order, &ONE, l, &ONE, &ONE, of_l, x, &ONE, &ONE, of_x, &info, 1);
    for (int i = 0; i < p->rows && p->col == 0; i++) {
        double expected = uniform(global(p, i, p->row, p->down), 0, RIGHT_SIDE_SEED);
        squares[0] += (x[i] - expected) * (x[i] - expected);
        squares[1] += expected * expected;
    }
    MPI_Allreduce(MPI_IN_PLACE, squares, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    double error = sqrt(squares[0] / squares[1]);
    if (!(error <= LARGEST_ERROR))
        fail("the peer's result is wrong: its relative error is %.1e", error);
    free(x);
}

// The slowest rank's time.
static double run(void *context) {
    const struct problem *p = context;
    double *a = allocate((size_t)p->rows * p->cols + 1, sizeof(double)), *next = a;
    for (int j = 0; j < p->cols; j++)
        for (int i = 0, col = global(p, j, p->col, p->across); i < p->rows; i++)
            *next++ = entry(p->order, global(p, i, p->row, p->down), col);
    int descriptor[DESCRIPTOR], pivot;
    describe(p, p->order, descriptor);
    MPI_Barrier(MPI_COMM_WORLD);
    uint64_t start = now_ns();
    pdpotrf_("L", &p->order, a, &ONE, &ONE, descriptor, &pivot, 1);
    double seconds = seconds_since(start);
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (!was_asked && p->order > p->block)
        fail("this build of ScaLAPACK does not let pilaenv_ be replaced");
    if (pivot != 0)
        fail("the peer's result is wrong: pivot %d is not positive", pivot);
    check(p, a, descriptor);
    free(a);
    return seconds;
}

static double *right_side(int order, int rank, int ranks) {
    double *b = allocate(order, sizeof(double));
    for (int row = 0; row < order; row++) {
        b[row] = 0;
        for (int col = 0; col < order && row % ranks == rank; col++)
            b[row] += entry(order, row, col) * uniform(col, 0, RIGHT_SIDE_SEED);
    }
    MPI_Allreduce(MPI_IN_PLACE, b, order, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return b;
}

int main(int argc, char **argv) {
    if (argc != 3)
        fail("usage: mpirun -n RANKS %s ORDER BLOCK[,BLOCK...]", argv[0]);
    struct problem p = {.order = parse_number("ORDER", argv[1], 1, 1 << 20)};
    struct list blocks = parse_list("BLOCK", argv[2], 1, 4096);
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require_widest_kernels(openblas_get_corename());
    openblas_set_num_threads(1);
    for (p.down = sqrt(ranks); ranks % p.down != 0;)
        p.down--;
    Cblacs_get(-1, 0, &p.context);
    Cblacs_gridinit(&p.context, "Row", p.down, ranks / p.down);
    Cblacs_gridinfo(p.context, &p.down, &p.across, &p.row, &p.col);
    p.b = right_side(p.order, rank, ranks);

    double best = INFINITY;
    long best_block = 0;
    for (size_t i = 0; i < blocks.length; i++) {
        p.block = logical_block = blocks.values[i];
        p.rows = numroc_(&p.order, &p.block, &p.row, &ZERO, &p.down);
        p.cols = numroc_(&p.order, &p.block, &p.col, &ZERO, &p.across);
        double seconds = measure(run, &p);
        if (seconds < best) {
            best = seconds;
            best_block = p.block;
        }
    }
    char peer[256];
    snprintf(peer, sizeof peer, "ScaLAPACK, %d x %d ranks, blocks of %ld, OpenBLAS (%s)", p.down,
             p.across, best_block, openblas_get_corename());
    if (rank == 0)
        report(peer, best, "block", best_block);
    MPI_Finalize();
}
