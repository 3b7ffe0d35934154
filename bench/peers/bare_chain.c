// The chain with no runtime: one in-order queue, no events, and one wait at the end.

#define _GNU_SOURCE // strcasestr

#include <stdio.h>
#include <string.h>

#include "chain.h"
#include "peer.h"

struct chain {
    long links;
    cl_command_queue queue;
    cl_kernel link;
    cl_mem x;
};

// The first device with `text`, in either case, in its own name or its platform's.
static cl_device_id find_device(const char *text) {
    cl_uint platform_count;
    require_opencl(clGetPlatformIDs(0, NULL, &platform_count), "find a driver");
    cl_platform_id platforms[platform_count];
    require_opencl(clGetPlatformIDs(platform_count, platforms, NULL), "list the platforms");
    for (cl_uint p = 0; p < platform_count; p++) {
        char platform[1024], name[1024];
        require_opencl(
            clGetPlatformInfo(platforms[p], CL_PLATFORM_NAME, sizeof platform, platform, NULL),
            "name a platform");
        cl_uint count = 0;
        cl_int status = clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 0, NULL, &count);
        if (status == CL_DEVICE_NOT_FOUND)
            continue;
        require_opencl(status, "count the devices");
        cl_device_id devices[count];
        require_opencl(clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, count, devices, NULL),
                       "list the devices");
        for (cl_uint d = 0; d < count; d++) {
            require_opencl(clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name, name, NULL),
                           "name a device");
            if (strcasestr(platform, text) || strcasestr(name, text))
                return devices[d];
        }
    }
    fail("no OpenCL platform or device has \"%s\" in its name; `clinfo -l` lists them", text);
}

static double run(void *context) {
    struct chain *chain = context;
    uint64_t x = CHAIN_START;
    require_opencl(
        clEnqueueWriteBuffer(chain->queue, chain->x, CL_TRUE, 0, sizeof x, &x, 0, NULL, NULL),
        "write the first value");
    require_opencl(clFinish(chain->queue), "wait for the first value");

    uint64_t start = now_ns();
    for (long i = 0; i < chain->links; i++)
        enqueue_link(chain->queue, chain->link, chain->x);
    require_opencl(clFinish(chain->queue), "wait for the chain");
    double seconds = seconds_since(start);

    require_opencl(
        clEnqueueReadBuffer(chain->queue, chain->x, CL_TRUE, 0, sizeof x, &x, 0, NULL, NULL),
        "read the result");
    check_chain(x, chain->links);
    return seconds;
}

int main(int argc, char **argv) {
    if (argc != 3)
        fail("usage: %s DEVICE_TEXT LINKS", argv[0]);
    struct chain chain = {.links = parse_number("LINKS", argv[2], 1, MOST_LINKS)};
    cl_device_id device = find_device(argv[1]);
    cl_int status;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    require_opencl(status, "create a context");
    chain.queue = clCreateCommandQueue(context, device, 0, &status);
    require_opencl(status, "create a queue");
    chain.x = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(uint64_t), NULL, &status);
    require_opencl(status, "create a buffer");
    chain.link = build_link(context, device);

    char version[256], peer[2 * sizeof version];
    require_opencl(clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof version, version, NULL),
                   "read the driver's version");
    snprintf(peer, sizeof peer, "Bare launches, driver %s", version);
    report_chain(peer, device, measure(run, &chain), chain.links);
}
