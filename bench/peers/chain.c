#include "chain.h"

#include <inttypes.h>
#include <stdio.h>

#include "peer.h"

// It cannot be called `step`, which is a built-in function of OpenCL C.
static const char *SOURCE = "kernel void advance(global ulong *x) { x[0] = x[0] * 3 + 1; }";

void require_opencl(cl_int status, const char *action) {
    if (status != CL_SUCCESS)
        fail("OpenCL could not %s: error %d", action, status);
}

cl_kernel build_link(cl_context context, cl_device_id device) {
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
    require_opencl(status, "create the program");
    require_opencl(clBuildProgram(program, 1, &device, "", NULL, NULL), "build the program");
    cl_kernel link = clCreateKernel(program, "advance", &status);
    require_opencl(status, "create the kernel");
    require_opencl(clReleaseProgram(program), "release the program");
    return link;
}

void enqueue_link(cl_command_queue queue, cl_kernel link, cl_mem x) {
    const size_t one = 1;
    require_opencl(clSetKernelArg(link, 0, sizeof x, &x), "set the argument");
    require_opencl(clEnqueueNDRangeKernel(queue, link, 1, NULL, &one, &one, 0, NULL, NULL),
                   "launch the kernel");
}

void check_chain(uint64_t found, long links) {
    uint64_t expected = CHAIN_START;
    for (long i = 0; i < links; i++)
        expected = expected * 3 + 1;
    if (found != expected)
        fail("the peer's result is wrong: it is %" PRIu64 ", not %" PRIu64, found, expected);
}

void report_chain(const char *peer, cl_device_id device, double seconds, long links) {
    char name[1024], both[2 * sizeof name];
    require_opencl(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL),
                   "name the device");
    snprintf(both, sizeof both, "%s (%s)", peer, name);
    report(both, seconds / links, NULL, 0);
}
