typedef struct {
    float scale;
    int shift;
    float padding[70];
} Affine;
typedef float real;

kernel void mixed(Affine map, float3 weights, unsigned char bump, global const float2* restrict x,
                  constant int* table, global float* y, local float* shared) {
    size_t i = get_global_id(0), lane = get_local_id(0);
    shared[lane] = x[i].x * weights.x + x[i].y * weights.z;
    barrier(CLK_LOCAL_MEM_FENCE);
    y[i] = shared[get_local_size(0) - 1 - lane] * map.scale + map.shift + bump + table[1];
}

kernel void twice(global const uint* from, global uint* to) {
    to[get_global_id(0)] = 2 * from[get_global_id(0)];
}

kernel void both(global uint* first, global uint* second) {
    first[get_global_id(0)] += 100;
    second[get_global_id(0)] += 1000;
}

kernel void add_row(global const uint* row, ulong at, global uint* a, ulong offset, ulong stride) {
    a[offset + get_global_id(0) + get_global_id(1) * stride] += row[at + get_global_id(1)];
}

kernel void opaque(Affine map, global real* x) {
    *x = map.scale;
}

kernel __attribute__((reqd_work_group_size(4, 2, 1))) void fixed(global uint* out) {
    if (get_global_id(0) + get_global_id(1) == 0) *out = 10 * get_local_size(0) + get_local_size(1);
}

kernel void roomy(global uint* out, local uint* extra) {
    local uint own[1024];
    own[*out] = extra[*out] = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    *out = own[get_local_id(0)] + extra[get_local_id(0)];
}
