/* Runs one kernel on every OpenCL device, and says where it goes wrong.
 *
 *     cc repro.c -o repro -lOpenCL
 *     ./repro        every device, each in a process of its own
 *     ./repro N      only device N, in this process
 *
 * Exit status: 0 no fault; 1 a fault; 2 no device. */

#define _POSIX_C_SOURCE 200809L
#define CL_TARGET_OPENCL_VERSION 120
#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RIGHT, FAULT, NO_DEVICE };

struct argument {
    const char *name;
    enum { VALUE, BUFFER, SAME, LOCAL, NONE } kind;
    size_t size;          /* in bytes, as is the offset */
    const void *data;     /* before the launch */
    const void *expected; /* after it, if that is known */
    size_t offset;        /* of the kernel's pointer into the buffer */
    size_t same_as;       /* the argument whose buffer a SAME shares */
};

/* One scalar in each of the elements from `first` up to `end` of a buffer. */
struct comparison {
    size_t argument;
    const char *member;
    char kind; /* 'i', 'u' or 'f' */
    size_t size, offset, stride, first, end;
    double relative, absolute;
};

/* THE CASE */

#define COUNT(array) (sizeof(array) / sizeof *(array))

static void check(cl_int status, const char *call)
{
    if (status != CL_SUCCESS) {
        printf("  FAULT: %s gave the error %d\n", call, status);
        exit(FAULT);
    }
}

static long double half_value(cl_ushort bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    long double size = exponent ? (1024LL + fraction) << (exponent - 1) : fraction;
    size = exponent < 31 ? size / (1 << 24) : fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

static long double value_at(const struct comparison *c, const void *data, size_t element)
{
    union { cl_char c; cl_short s; cl_int i; cl_long l; cl_ulong u; cl_float f; cl_double d; } v;
    v.u = 0;
    memcpy(&v, (const char *)data + element * c->stride + c->offset, c->size);
    if (c->kind == 'f')
        return c->size == 2 ? half_value((cl_ushort)v.s) : c->size == 4 ? v.f : v.d;
    if (c->kind == 'u')
        return v.u;
    return c->size == 1 ? v.c : c->size == 2 ? v.s : c->size == 4 ? v.i : v.l;
}

/* Returns how many values are wrong, and prints the first few. */
static size_t compare(const struct comparison *c, const void *result)
{
    const struct argument *a = &arguments[c->argument];
    int digits = c->kind != 'f' ? 20 : c->size == 8 ? 17 : 9;
    size_t wrong = 0;
    for (size_t k = c->first; k < c->end; k++) {
        long double got = value_at(c, result, k), right = value_at(c, a->expected, k);
        long double bound = c->absolute + c->relative * (right < 0 ? -right : right);
        int is_close = isfinite(right) && got - right <= bound && right - got <= bound;
        if (got != right && !is_close && !(isnan(got) && isnan(right)) && wrong++ < 4)
            printf("  %s[%zu]%s is %.*Lg and should be %.*Lg\n", a->name, k, c->member, digits,
                   got, digits, right);
    }
    return wrong;
}

static cl_kernel build(cl_context context, cl_device_id device)
{
    cl_int status;
    const char *text = source;
    cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, &status);
    check(status, "clCreateProgramWithSource");
    status = clBuildProgram(program, 1, &device, options, NULL, NULL);
    if (status != CL_SUCCESS) {
        static char build_log[1 << 20];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof build_log, build_log,
                              NULL);
        printf("%s\n", build_log);
    }
    check(status, "clBuildProgram");
    cl_kernel kernel = clCreateKernel(program, kernel_name, &status);
    check(status, "clCreateKernel");
    return kernel;
}

static void bind(cl_context context, cl_kernel kernel, cl_mem *buffers)
{
    cl_int status;
    for (size_t i = 0; arguments[i].name; i++) {
        if (arguments[i].kind == BUFFER) {
            buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, arguments[i].size,
                                        (void *)arguments[i].data, &status);
            check(status, "clCreateBuffer");
        }
    }
    for (cl_uint i = 0; arguments[i].name; i++) {
        const struct argument *a = &arguments[i];
        size_t owner = a->kind == SAME ? a->same_as : i;
        cl_mem buffer = buffers[owner];
        if (a->offset) {
            cl_buffer_region region = {a->offset, arguments[owner].size - a->offset};
            buffer = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
            check(status, "clCreateSubBuffer");
        }
        if (a->kind == VALUE || a->kind == LOCAL)
            check(clSetKernelArg(kernel, i, a->size, a->data), "clSetKernelArg");
        else
            check(clSetKernelArg(kernel, i, sizeof buffer, &buffer), "clSetKernelArg");
    }
}

static int run(cl_device_id device)
{
    cl_int status;
    cl_mem buffers[COUNT(arguments)] = {0};
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "clCreateCommandQueue");
    cl_kernel kernel = build(context, device);
    bind(context, kernel, buffers);
    check(clEnqueueNDRangeKernel(queue, kernel, COUNT(global), offset, global,
                                 local[0] ? local : NULL, 0, NULL, NULL),
          "clEnqueueNDRangeKernel");
    check(clFinish(queue), "clFinish");

    size_t wrong = 0;
    for (const struct comparison *c = comparisons; c->member; c++) {
        void *result = clEnqueueMapBuffer(queue, buffers[c->argument], CL_TRUE, CL_MAP_READ, 0,
                                          arguments[c->argument].size, 0, NULL, NULL, &status);
        check(status, "clEnqueueMapBuffer");
        wrong += compare(c, result);
    }
    if (wrong)
        printf("  FAULT: %zu wrong\n", wrong);
    else
        printf(comparisons[0].member ? "  right\n" : "  finished\n");
    return wrong ? FAULT : RIGHT;
}

static int run_numbered(unsigned number)
{
    cl_platform_id platforms[64];
    cl_uint platform_count = 0, first = 0;
    clGetPlatformIDs(COUNT(platforms), platforms, &platform_count);
    for (cl_uint p = 0; p < platform_count && p < COUNT(platforms); p++) {
        cl_device_id devices[256];
        cl_uint count = 0;
        clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, COUNT(devices), devices, &count);
        if (number - first < count && number - first < COUNT(devices)) {
            cl_device_id device = devices[number - first];
            char platform[1024] = "", name[1024] = "", version[1024] = "";
            clGetPlatformInfo(platforms[p], CL_PLATFORM_NAME, sizeof platform, platform, NULL);
            clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
            clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof version, version, NULL);
            printf("%u: %s, %s, driver %s\n", number, platform, name, version);
            return run(device);
        }
        first += count;
    }
    return NO_DEVICE;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    int verdict = argc > 1 ? run_numbered((unsigned)atoi(argv[1])) : NO_DEVICE;
    for (unsigned number = 0; argc == 1; number++) {
        int end;
        pid_t child = fork();
        if (child == 0) {
            alarm(seconds);
            _exit(run_numbered(number));
        }
        if (child < 0 || waitpid(child, &end, 0) < 0) {
            perror("cannot start a process");
            return NO_DEVICE;
        }
        if (WIFSIGNALED(end) && WTERMSIG(end) == SIGALRM)
            printf("  FAULT: not finished after %u s\n", seconds);
        else if (WIFSIGNALED(end))
            printf("  FAULT: crashed (%s)\n", strsignal(WTERMSIG(end)));
        else if (WEXITSTATUS(end) == NO_DEVICE)
            break;
        verdict = end != 0 || verdict == FAULT ? FAULT : RIGHT;
        if (number == 255) /* Listing the devices may be what crashes. */
            break;
    }
    if (verdict == NO_DEVICE)
        printf("no such OpenCL device\n");
    return verdict;
}
