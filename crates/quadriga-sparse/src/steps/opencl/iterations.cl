// Many iterations of CG in one launch, for systems so small that a launch costs more than a pass.
// iteration.rs has the same passes as launches of their own.
//
// A job is one block of one pass. It may start once all the jobs of the pass before have ended.
//
// OpenCL promises nothing between the groups of a launch, so in general one group does every job.
// With SHARES_JOBS, PTX's acquire and release order the memory, and the groups draw jobs in order
// from a counter. A group then waits only for jobs that running groups have drawn, so the launch
// ends however few of them the device runs at a time.

// Other groups write these during the launch, so they are neither `const` nor `restrict`.
#define SHARED(name) __global SCALAR *name##_base, ulong name##_at

#define PASSES 3
#define NO_JOB UINT_MAX
// What a job adds to the count of those that have ended, if no later one is to start.
#define LAST_OF_ALL (1u << 30)

// The two counters, in cache lines of their own.
#define DRAWN counters
#define ENDED (counters + COUNTERS / 2)

KERNEL clear_counters(__global uint *counters)
{
    if (ITEM == 0) *DRAWN = *ENDED = 0;
}

// Ends `job`, which counts so much, and gives the group's next once that may start.
INLINE uint next_job(uint job, uint counts, uint blocks, uint jobs,
                     __global uint *counters, __local uint *chosen)
{
#if GROUP > 1
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
#if SHARES_JOBS
    if (ITEM == 0) {
        const uint next = atomic_inc(DRAWN);
        if (job != NO_JOB)
            asm volatile("red.release.gpu.global.add.u32 [%0], %1;" : : "l"(ENDED), "r"(counts) : "memory");
        const uint needed = next < jobs ? next / blocks * blocks : 0;
        uint ended;
        do {
            asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(ended) : "l"(ENDED) : "memory");
        } while (ended < needed);
        *chosen = ended < LAST_OF_ALL ? next : jobs;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    return *chosen;
#else
    return counts == LAST_OF_ALL ? jobs : job + 1;
#endif
}

// Leaves what the remaining iterations would, since the solver has stopped.
INLINE void skip_iterations(uint from, uint count, SHARED(state), SHARED(halfway), SHARED(log))
{
    AT(state, MOVES) = ZERO;
    EACH_SLOT AT(halfway, slot) = AT(state, slot);
    for (uint iteration = from; iteration < count; iteration++) {
        AT(log, LOGGED * iteration) = AT(halfway, STATUS);
        AT(log, LOGGED * iteration + 1) = ZERO;
        AT(log, LOGGED * iteration + 2) = AT(halfway, IS_BEST);
    }
}

KERNEL iterate(uint len, uint count, REAL target,
               SHARED(state), SHARED(halfway), SHARED(curvatures), SHARED(norms), SHARED(log),
               SHARED(p), SHARED(r), SHARED(q), SHARED(d), SHARED(best),
               IN(scale), IN(weights), IN(values), WORDS(indices), __global uint *counters)
{
    __local scalar tree[TREE];
    __local uint chosen;
    const uint blocks = (len + BLOCK - 1) / BLOCK, jobs = count * PASSES * blocks;
    uint job = NO_JOB, counts = 1;
    while ((job = next_job(job, counts, blocks, jobs, counters, &chosen)) < jobs) {
        const uint block = job % blocks, pass = job / blocks % PASSES, iteration = job / blocks / PASSES;
        if (pass == 1) {
            advance_block(block, len, CG_ALPHA, blocks, target, 0, 0,
                          PASS(state), PASS(halfway), PASS(curvatures), ABSENT,
                          PASS(r), ABSENT, PASS(q), ABSENT, PASS(scale), PASS(weights), PASS(norms), tree);
        } else if (pass == 2) {
            turn_block(block, len, CHECK | CG_BETA, blocks, target, 0,
                       PASS(halfway), PASS(state), PASS(norms), log_base, log_at + LOGGED * iteration,
                       PASS(p), PASS(r), PASS(scale), PASS(d), PASS(best), ABSENT, ABSENT, ABSENT, tree);
        } else if (!HAS_STOPPED(state)) {
            multiply_block(block, len, 0, 1, 0, 0, PASS(p), PASS(q), ABSENT, ABSENT, ABSENT, PASS(p),
                           PASS(curvatures), ABSENT, PASS(values), PASS(indices), tree);
        } else if (block == 0) {
            if (ITEM == 0) skip_iterations(iteration, count, PASS(state), PASS(halfway), PASS(log));
            counts = LAST_OF_ALL;
        }
    }
}
