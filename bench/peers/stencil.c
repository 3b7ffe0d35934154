#include "stencil.h"

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

static const double SWEEP_RUN_SECONDS = 0.05;

struct trial {
    struct stencil stencil;
    stencil_runner *run;
};

uint64_t next_cell(uint64_t left, uint64_t own, uint64_t right, uint64_t step, uint64_t spin_ns) {
    if (spin_ns > 0)
        for (uint64_t start = now_ns(); now_ns() - start < spin_ns;)
            continue;
    return left + 3 * own + 5 * right + step;
}

static void check(const struct stencil *stencil) {
    long n = stencil->columns;
    uint64_t rows[2][n];
    for (long c = 0; c < n; c++)
        rows[0][c] = c + 1;
    for (long step = 0; step < stencil->steps; step++) {
        uint64_t *old = rows[step % 2], *new = rows[1 - step % 2];
        for (long c = 0; c < n; c++)
            new[c] = next_cell(old[(c + n - 1) % n], old[c], old[(c + 1) % n], step, 0);
    }
    for (int row = 0; row < 2; row++)
        for (long c = 0; c < n; c++)
            if (stencil->rows[row][c].value != rows[row][c])
                fail("the peer's result is wrong: cell %ld of row %d is %" PRIu64 ", not %" PRIu64,
                     c, row, stencil->rows[row][c].value, rows[row][c]);
}

static double checked_run(void *context) {
    struct trial *trial = context;
    for (long c = 0; c < trial->stencil.columns; c++) {
        trial->stencil.rows[0][c].value = c + 1;
        trial->stencil.rows[1][c].value = 0;
    }
    double seconds = trial->run(&trial->stencil);
    check(&trial->stencil);
    return seconds;
}

// Doubles the steps until a run is long enough to scale from.
static long steps_for_sweep(struct trial trial, long most) {
    for (trial.stencil.steps = 1; trial.stencil.steps < most; trial.stencil.steps *= 2) {
        // The faster of two, so that one stall does not shorten the timed runs.
        double seconds = fmin(checked_run(&trial), checked_run(&trial));
        if (seconds >= SWEEP_RUN_SECONDS / 4)
            return fmin(most, ceil(trial.stencil.steps * SWEEP_RUN_SECONDS / seconds));
    }
    return most;
}

struct stencil_arguments parse_stencil_arguments(int argc, char **argv) {
    if (argc != 4)
        fail("usage: %s WORKERS STEPS SPIN_NS[,SPIN_NS...]", argv[0]);
    return (struct stencil_arguments){
        .workers = parse_number("WORKERS", argv[1], 1, 1024),
        .steps = parse_number("STEPS", argv[2], 1, 10000000),
        .spins_ns = parse_list("SPIN_NS", argv[3], 0, 1000000000),
    };
}

void report_stencils(const char *peer, const struct stencil_arguments *given, stencil_runner *run) {
    struct cell *cells = allocate(2 * given->workers, sizeof *cells);
    struct trial trial = {{.columns = given->workers, .rows = {cells, cells + given->workers}},
                          run};
    bool is_sweep = given->spins_ns.length > 1;
    for (size_t i = 0; i < given->spins_ns.length; i++) {
        trial.stencil.spin_ns = given->spins_ns.values[i];
        trial.stencil.steps = is_sweep ? steps_for_sweep(trial, given->steps) : given->steps;
        double seconds = measure(checked_run, &trial) / (given->workers * trial.stencil.steps);
        report(peer, seconds, is_sweep ? "spin_ns" : NULL, trial.stencil.spin_ns);
    }
    free(cells);
}
