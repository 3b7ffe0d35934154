// The chain as asynchronous StarPU tasks on the first GPU. The kernel is made once, which costs
// less than `starpu_opencl_load_kernel` in every task.

#include "chain.h"
#include "peer.h"
#include "starpu_setup.h"

struct chain {
    long links;
    unsigned device_memory;
    cl_command_queue queue;
    cl_kernel link;
    uint64_t x;
    starpu_data_handle_t handle;
};

static void launch(void *buffers[], void *context) {
    struct chain *chain = context;
    enqueue_link(chain->queue, chain->link, (cl_mem)STARPU_VECTOR_GET_DEV_HANDLE(buffers[0]));
}

static struct starpu_codelet LINK = {
    .opencl_funcs = {launch},
    .opencl_flags = {STARPU_OPENCL_ASYNC},
    .nbuffers = 1,
    .modes = {STARPU_RW},
};

static double run(void *context) {
    struct chain *chain = context;
    require_starpu(starpu_data_acquire(chain->handle, STARPU_W), "write the first value");
    chain->x = CHAIN_START;
    starpu_data_release(chain->handle);
    require_starpu(starpu_data_fetch_on_node(chain->handle, chain->device_memory, 0),
                   "copy the first value to the device");

    uint64_t start = now_ns();
    for (long i = 0; i < chain->links; i++) {
        struct starpu_task *task = starpu_task_create();
        task->cl = &LINK;
        task->cl_arg = chain;
        task->handles[0] = chain->handle;
        require_starpu(starpu_task_submit(task), "submit a task");
    }
    require_starpu(starpu_task_wait_for_all(), "wait for its tasks");
    double seconds = seconds_since(start);

    require_starpu(starpu_data_acquire(chain->handle, STARPU_R), "read the result");
    check_chain(chain->x, chain->links);
    starpu_data_release(chain->handle);
    return seconds;
}

int main(int argc, char **argv) {
    if (argc != 2)
        fail("usage: %s LINKS", argv[0]);
    struct chain chain = {.links = parse_number("LINKS", argv[1], 1, MOST_LINKS)};
    const char *peer = start_starpu(0, 1);
    int worker = starpu_worker_get_by_type(STARPU_OPENCL_WORKER, 0);
    int index = starpu_worker_get_devid(worker);
    cl_context context;
    cl_device_id device;
    starpu_opencl_get_context(index, &context);
    starpu_opencl_get_device(index, &device);
    starpu_opencl_get_queue(index, &chain.queue);
    chain.device_memory = starpu_worker_get_memory_node(worker);
    chain.link = build_link(context, device);
    starpu_vector_data_register(&chain.handle, STARPU_MAIN_RAM, (uintptr_t)&chain.x, 1,
                                sizeof chain.x);

    report_chain(peer, device, measure(run, &chain), chain.links);

    starpu_data_unregister(chain.handle);
    require_opencl(clReleaseKernel(chain.link), "release the kernel");
    starpu_shutdown();
}
