// Tiled Cholesky on StarPU, with one thread of OpenBLAS in each task. Each tile is contiguous,
// and laying the matrix out that way is not timed. The matrix and the check are problem.py's.

#include <cblas.h>
#include <f77blas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cholesky.h"
#include "peer.h"
#include "starpu_setup.h"

enum { MOST_TILES_ACROSS = 256 };

struct tile {
    double *entries;
    int rows, cols;
};

// Only the tiles on and below the diagonal exist.
struct matrix {
    int order, tile, tiles;
    starpu_data_handle_t *handles;
};

static struct tile view(void *buffer) {
    return (struct tile){(double *)STARPU_MATRIX_GET_PTR(buffer), STARPU_MATRIX_GET_NX(buffer),
                         STARPU_MATRIX_GET_NY(buffer)};
}

static void potrf(void *buffers[], void *unused __attribute__((unused))) {
    struct tile a = view(buffers[0]);
    blasint pivot;
    dpotrf_("L", &a.rows, a.entries, &a.rows, &pivot);
    if (pivot != 0)
        fail("the peer's result is wrong: pivot %d of a tile is not positive", pivot);
}

static void trsm(void *buffers[], void *unused __attribute__((unused))) {
    struct tile b = view(buffers[0]), l = view(buffers[1]);
    cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, b.rows, b.cols, 1,
                l.entries, l.rows, b.entries, b.rows);
}

static void syrk(void *buffers[], void *unused __attribute__((unused))) {
    struct tile c = view(buffers[0]), a = view(buffers[1]);
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, c.rows, a.cols, -1, a.entries, a.rows, 1,
                c.entries, c.rows);
}

static void gemm(void *buffers[], void *unused __attribute__((unused))) {
    struct tile c = view(buffers[0]), a = view(buffers[1]), b = view(buffers[2]);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, c.rows, c.cols, a.cols, -1, a.entries,
                a.rows, b.entries, b.rows, 1, c.entries, c.rows);
}

static struct starpu_codelet
    POTRF = {.cpu_funcs = {potrf}, .nbuffers = 1, .modes = {STARPU_RW}},
    TRSM = {.cpu_funcs = {trsm}, .nbuffers = 2, .modes = {STARPU_RW, STARPU_R}},
    SYRK = {.cpu_funcs = {syrk}, .nbuffers = 2, .modes = {STARPU_RW, STARPU_R}},
    GEMM = {.cpu_funcs = {gemm}, .nbuffers = 3, .modes = {STARPU_RW, STARPU_R, STARPU_R}};

static starpu_data_handle_t at(const struct matrix *a, int i, int j) {
    return a->handles[i * a->tiles + j];
}

static struct tile on_host(const struct matrix *a, int i, int j) {
    return view(starpu_data_get_interface_on_node(at(a, i, j), STARPU_MAIN_RAM));
}

static void submit(struct starpu_codelet *codelet, int priority, starpu_data_handle_t written,
                   starpu_data_handle_t first_read, starpu_data_handle_t second_read) {
    struct starpu_task *task = starpu_task_create();
    task->cl = codelet;
    task->priority = priority;
    task->handles[0] = written;
    task->handles[1] = first_read;
    task->handles[2] = second_read;
    require_starpu(starpu_task_submit(task), "submit a task");
}

// Priorities fall with the step and with the row and column written, as the path to the end does.
static void factor(const struct matrix *a) {
    int n = a->tiles, last = 3 * (n - 1);
    for (int k = 0; k < n; k++) {
        submit(&POTRF, last - 3 * k, at(a, k, k), NULL, NULL);
        for (int i = k + 1; i < n; i++)
            submit(&TRSM, last - 2 * k - i, at(a, i, k), at(a, k, k), NULL);
        for (int j = k + 1; j < n; j++) {
            submit(&SYRK, last - k - 2 * j, at(a, j, j), at(a, j, k), NULL);
            for (int i = j + 1; i < n; i++)
                submit(&GEMM, last - k - j - i, at(a, i, j), at(a, i, k), at(a, j, k));
        }
    }
    require_starpu(starpu_task_wait_for_all(), "wait for its tasks");
}

static void acquire_tiles(const struct matrix *a) {
    for (int i = 0; i < a->tiles; i++)
        for (int j = 0; j <= i; j++)
            require_starpu(starpu_data_acquire(at(a, i, j), STARPU_RW), "hand over a tile");
}

static void release_tiles(const struct matrix *a) {
    for (int i = 0; i < a->tiles; i++)
        for (int j = 0; j <= i; j++)
            starpu_data_release(at(a, i, j));
}

static void fill(const struct matrix *a) {
    for (int i = 0; i < a->tiles; i++)
        for (int j = 0; j <= i; j++) {
            struct tile t = on_host(a, i, j);
            for (int col = 0; col < t.cols; col++)
                for (int row = 0; row < t.rows; row++)
                    *t.entries++ = entry(a->order, i * a->tile + row, j * a->tile + col);
        }
}

// Overwrites x with the solution of L Lᵀ y = x.
static void solve(const struct matrix *l, double *x) {
    for (int i = 0; i < l->tiles; i++) {
        for (int j = 0; j < i; j++) {
            struct tile t = on_host(l, i, j);
            cblas_dgemv(CblasColMajor, CblasNoTrans, t.rows, t.cols, -1, t.entries, t.rows,
                        x + j * l->tile, 1, 1, x + i * l->tile, 1);
        }
        struct tile t = on_host(l, i, i);
        cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, t.rows, t.entries,
                    t.rows, x + i * l->tile, 1);
    }
    for (int j = l->tiles - 1; j >= 0; j--) {
        for (int i = j + 1; i < l->tiles; i++) {
            struct tile t = on_host(l, i, j);
            cblas_dgemv(CblasColMajor, CblasTrans, t.rows, t.cols, -1, t.entries, t.rows,
                        x + i * l->tile, 1, 1, x + j * l->tile, 1);
        }
        struct tile t = on_host(l, j, j);
        cblas_dtrsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, t.rows, t.entries, t.rows,
                    x + j * l->tile, 1);
    }
}

static void check(const struct matrix *l) {
    int n = l->order;
    double *expected = allocate(n, sizeof(double)), *x = allocate(n, sizeof(double));
    for (int row = 0; row < n; row++)
        expected[row] = uniform(row, 0, RIGHT_SIDE_SEED);
    for (int row = 0; row < n; row++) {
        double sum = 0;
        for (int col = 0; col < n; col++)
            sum += entry(n, row, col) * expected[col];
        x[row] = sum;
    }
    solve(l, x);
    cblas_daxpy(n, -1, expected, 1, x, 1);
    double error = cblas_dnrm2(n, x, 1) / cblas_dnrm2(n, expected, 1);
    if (!(error <= LARGEST_ERROR))
        fail("the peer's result is wrong: its relative error is %.1e", error);
    free(x);
    free(expected);
}

// The caller holds the tiles before and after.
static double run(void *context) {
    const struct matrix *a = context;
    fill(a);
    release_tiles(a);
    uint64_t start = now_ns();
    factor(a);
    double seconds = seconds_since(start);
    acquire_tiles(a);
    check(a);
    return seconds;
}

static int extent(const struct matrix *a, int index) {
    return index + 1 < a->tiles ? a->tile : a->order - index * a->tile;
}

static double measure_with_tile(int order, int tile) {
    struct matrix a = {order, tile, (order + tile - 1) / tile, NULL};
    a.handles = allocate(a.tiles * a.tiles, sizeof *a.handles);
    for (int i = 0; i < a.tiles; i++)
        for (int j = 0; j <= i; j++) {
            size_t rows = extent(&a, i), cols = extent(&a, j);
            starpu_matrix_data_register(&a.handles[i * a.tiles + j], STARPU_MAIN_RAM,
                                        (uintptr_t)allocate(rows * cols, sizeof(double)), rows,
                                        rows, cols, sizeof(double));
        }
    acquire_tiles(&a);
    double seconds = measure(run, &a);
    release_tiles(&a);
    for (int i = 0; i < a.tiles; i++)
        for (int j = 0; j <= i; j++) {
            double *entries = on_host(&a, i, j).entries;
            starpu_data_unregister(at(&a, i, j));
            free(entries);
        }
    free(a.handles);
    return seconds;
}

int main(int argc, char **argv) {
    if (argc != 4)
        fail("usage: %s WORKERS ORDER TILE[,TILE...]", argv[0]);
    int workers = parse_number("WORKERS", argv[1], 1, 1024);
    int order = parse_number("ORDER", argv[2], 1, 65536);
    struct list tiles = parse_list("TILE", argv[3], 1 + (order - 1) / MOST_TILES_ACROSS, order);
    const char *core = openblas_get_corename();
    require_widest_kernels(core);
    openblas_set_num_threads(1);

    char peer[256];
    snprintf(peer, sizeof peer, "%s with%s(%s)", start_starpu(workers, 0), OPENBLAS_VERSION, core);
    double best = INFINITY;
    long best_tile = 0;
    for (size_t i = 0; i < tiles.length; i++) {
        double seconds = measure_with_tile(order, tiles.values[i]);
        if (seconds < best) {
            best = seconds;
            best_tile = tiles.values[i];
        }
    }
    report(peer, best, "tile", best_tile);
    starpu_shutdown();
}
