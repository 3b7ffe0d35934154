// The stencil as StarPU tasks. They are filled in by hand, which costs less than
// `starpu_task_insert`. The thread that submits is not one of the workers.

#include "starpu_setup.h"
#include "stencil.h"

// Set before a run, so that the step fits in `cl_arg` itself and a task needs no allocation.
static uint64_t spin_ns;

static uint64_t *cell(void *buffer) { return (uint64_t *)STARPU_VARIABLE_GET_PTR(buffer); }

static void update(void *buffers[], void *step) {
    uint64_t left = *cell(buffers[1]), own = *cell(buffers[2]), right = *cell(buffers[3]);
    *cell(buffers[0]) = next_cell(left, own, right, (uintptr_t)step, spin_ns);
}

static struct starpu_codelet UPDATE = {
    .cpu_funcs = {update},
    .nbuffers = 4,
    .modes = {STARPU_W, STARPU_R, STARPU_R, STARPU_R},
};

static double run(const struct stencil *stencil) {
    long n = stencil->columns;
    starpu_data_handle_t rows[2][n];
    for (int row = 0; row < 2; row++)
        for (long c = 0; c < n; c++)
            starpu_variable_data_register(&rows[row][c], STARPU_MAIN_RAM,
                                          (uintptr_t)&stencil->rows[row][c].value,
                                          sizeof(uint64_t));
    spin_ns = stencil->spin_ns;

    uint64_t start = now_ns();
    for (long step = 0; step < stencil->steps; step++) {
        starpu_data_handle_t *old = rows[step % 2], *new = rows[1 - step % 2];
        for (long c = 0; c < n; c++) {
            struct starpu_task *task = starpu_task_create();
            task->cl = &UPDATE;
            task->cl_arg = (void *)(uintptr_t)step;
            task->handles[0] = new[c];
            task->handles[1] = old[(c + n - 1) % n];
            task->handles[2] = old[c];
            task->handles[3] = old[(c + 1) % n];
            require_starpu(starpu_task_submit(task), "submit a task");
        }
    }
    require_starpu(starpu_task_wait_for_all(), "wait for its tasks");
    double seconds = seconds_since(start);

    for (int row = 0; row < 2; row++)
        for (long c = 0; c < n; c++)
            starpu_data_unregister(rows[row][c]);
    return seconds;
}

int main(int argc, char **argv) {
    struct stencil_arguments given = parse_stencil_arguments(argc, argv);
    report_stencils(start_starpu(given.workers, 0), &given, run);
    starpu_shutdown();
}
