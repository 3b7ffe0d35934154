// The tests' kernels. Each has a twin in Rust for the simulated device, in workers.rs.

kernel void affine(global ulong *x, ulong offset, ulong scale, ulong shift) {
    const ulong i = offset + get_global_id(0);
    x[i] = x[i] * scale + shift;
}

kernel void add(global const uint *x, global uint *y) {
    y[get_global_id(0)] += x[get_global_id(0)];
}

// target = keep * target + salt + source, which repeats if it is the smaller. keep = 0 reads nothing.
kernel void mix_in(global const uint *source, ulong source_offset, ulong source_stride, ulong rows,
                   ulong cols, global uint *target, ulong offset, ulong stride, uint keep, uint salt) {
    const ulong i = get_global_id(0), j = get_global_id(1), at = offset + i + j * stride;
    const uint kept = keep == 0 ? 0 : keep * target[at];
    target[at] = kept + salt + source[source_offset + i % rows + j % cols * source_stride];
}

// Only for the simulated device, where it is a fault.
kernel void crash(global ulong *x) {}

// Only for the simulated device, which is paused at it.
kernel void linger(global ulong *x, ulong offset) {}
