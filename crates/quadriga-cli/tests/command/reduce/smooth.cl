// Lifts the dark pixels of a row, smooths it, and sums each work-group's part.
#define GROUP 16
#define DARK 8
#define AT(tile, k) tile[clamp((k), 0, GROUP - 1)]

typedef int pixel;

#if defined(__OPENCL_VERSION__) && __OPENCL_VERSION__ >= 110
#define FENCE CLK_LOCAL_MEM_FENCE
#else
#error This kernel needs OpenCL 1.1
#endif

pixel lift(pixel value, int gain)
{
    return value * gain + 100;
}

pixel invert(pixel value)
{
    return 255 - value;
}

pixel smooth(__local const pixel *tile, int centre)
{
    pixel sum = 0;
    int weights = 0;
    for (int k = -1; k <= 1; k++) {
        int weight = k == 0 ? 2 : 1;
        sum += weight * AT(tile, centre + k);
        weights += weight;
    }
    return weights != 0 ? sum / weights : 0;
}

__kernel void smooth_row(__global const pixel *row, __global pixel *out, __global int *sums, int gain)
{
    __local pixel tile[GROUP];
    const int lid = get_local_id(0);
    const int gid = get_global_id(0);

    pixel value = row[gid];
    if (value < DARK) {
        if (value < 0)
            return;
        value = lift(value, gain);
    }
    tile[lid] = value;
    barrier(FENCE);

    out[gid] = smooth(tile, lid);
    if (lid == 0) {
        int sum = 0;
        for (int k = 0; k < GROUP; k++)
            sum += tile[k];
        sums[get_group_id(0)] = sum;
    }
}
