#include "starpu_setup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "peer.h"

void require_starpu(int status, const char *action) {
    if (status != 0)
        fail("StarPU could not %s: %s", action, strerror(-status));
}

const char *start_starpu(int cpu_workers, int opencl_workers) {
    // These have no field in `starpu_conf`. The user's own values are kept.
    setenv("STARPU_SILENT", "1", 0);
    setenv("STARPU_WORKERS_GETBIND", "1", 0);

    struct starpu_conf conf;
    require_starpu(starpu_conf_init(&conf), "read its settings");
    conf.precedence_over_environment_variables = 1;
    conf.sched_policy_name = "lws";
    conf.calibrate = 0;
    conf.ncpus = cpu_workers;
    conf.nopencl = opencl_workers;
    conf.ncuda = 0;
    require_starpu(starpu_init(&conf), "start its workers");
    starpu_profiling_status_set(STARPU_PROFILING_DISABLE);

    int cpus = starpu_cpu_worker_get_count(), devices = starpu_opencl_worker_get_count();
    if (cpus != cpu_workers || devices != opencl_workers)
        fail("StarPU started %d CPU and %d OpenCL workers, not %d and %d; this build allows %d CPU "
             "workers",
             cpus, devices, cpu_workers, opencl_workers, STARPU_MAXCPUS);

    static char name[32];
    int major, minor, release;
    starpu_get_version(&major, &minor, &release);
    snprintf(name, sizeof name, "StarPU %d.%d.%d", major, minor, release);
    return name;
}
