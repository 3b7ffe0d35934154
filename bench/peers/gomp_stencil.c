// The stencil as OpenMP tasks. The thread that submits is one of the workers, as OpenMP has it.

#include <omp.h>

#include "stencil.h"

// libgomp's cost for a dependency grows with the unfinished tasks on the same address, and it does
// not throttle blocked tasks. Without a wait now and then, a run takes time quadratic in its steps.
enum { STEPS_BETWEEN_WAITS = 16 };

static double run(const struct stencil *stencil) {
    long n = stencil->columns;
    uint64_t spin_ns = stencil->spin_ns, start = 0;
    double seconds = 0;
#pragma omp parallel num_threads(n)
    {
#pragma omp single
        {
            if (omp_get_num_threads() != n)
                fail("OpenMP started %d threads, not %ld; check OMP_THREAD_LIMIT",
                     omp_get_num_threads(), n);
            start = now_ns();
            for (long step = 0; step < stencil->steps; step++) {
                struct cell *old = stencil->rows[step % 2], *new = stencil->rows[1 - step % 2];
                for (long c = 0; c < n; c++) {
                    uint64_t *left = &old[(c + n - 1) % n].value, *own = &old[c].value;
                    uint64_t *right = &old[(c + 1) % n].value, *out = &new[c].value;
#pragma omp task depend(in : *left, *own, *right) depend(out : *out) firstprivate(spin_ns)
                    *out = next_cell(*left, *own, *right, step, spin_ns);
                }
                if ((step + 1) % STEPS_BETWEEN_WAITS == 0) {
#pragma omp taskwait
                }
            }
        }
        // The barrier that ends `single` has waited for every task.
#pragma omp masked
        seconds = seconds_since(start);
    }
    return seconds;
}

int main(int argc, char **argv) {
    struct stencil_arguments given = parse_stencil_arguments(argc, argv);
    omp_set_dynamic(0);
    report_stencils("libgomp (built by GCC " __VERSION__ ")", &given, run);
}
