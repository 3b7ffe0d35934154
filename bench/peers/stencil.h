// Task Bench's 1-D stencil, periodic, with as many columns as workers. Step s, counted from 0,
// reads row s % 2 and writes the other row.
#pragma once

#include <stdint.h>

#include "peer.h"

struct cell {
    _Alignas(CACHE_LINE) uint64_t value;
};

struct stencil {
    long columns, steps, spin_ns;
    struct cell *rows[2];
};

// Submits every task and waits for them all. Returns the seconds from the first submission on.
// The rows belong to the caller before and after.
typedef double stencil_runner(const struct stencil *stencil);

// The body of a task: spins for `spin_ns` and returns the new cell.
uint64_t next_cell(uint64_t left, uint64_t own, uint64_t right, uint64_t step, uint64_t spin_ns);

struct stencil_arguments {
    long workers, steps;
    struct list spins_ns;
};

// WORKERS STEPS SPIN_NS[,SPIN_NS...]
struct stencil_arguments parse_stencil_arguments(int argc, char **argv);

// Reports the seconds per task of each spin. If there are several, the steps are lowered so that
// a run takes about 50 ms.
void report_stencils(const char *peer, const struct stencil_arguments *, stencil_runner *);
