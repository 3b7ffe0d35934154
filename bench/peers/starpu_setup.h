// StarPU as it is fastest: the `lws` scheduler, with no profiling and no performance models.
#pragma once

#include <starpu.h>

// Starts exactly these workers or ends the program. Returns StarPU's name and version.
const char *start_starpu(int cpu_workers, int opencl_workers);

// Ends the program if `status`, as StarPU's functions return it, is an error.
void require_starpu(int status, const char *action);
