// A chain of dependent launches, in which one work-item makes x into 3x + 1.
#pragma once

#include <CL/cl.h>
#include <stdint.h>

enum { CHAIN_START = 1, MOST_LINKS = 10000000 };

// Ends the program if `status` is an OpenCL error.
void require_opencl(cl_int status, const char *action);

cl_kernel build_link(cl_context context, cl_device_id device);

// Sets the argument and enqueues one launch, with no event and no flush.
void enqueue_link(cl_command_queue queue, cl_kernel link, cl_mem x);

// Ends the program unless `links` launches make `found` of CHAIN_START.
void check_chain(uint64_t found, long links);

// Reports the seconds per link, with the device's name after the peer's.
void report_chain(const char *peer, cl_device_id device, double seconds, long links);
