#line 1 "<options>"
#undef SCALE
#define SCALE 100
#line 1 "every.cl"
#line 1 "headers/point.h"
typedef struct { int id; float2 at; } Point;


#line 2 "every.cl"

kernel void every(global int *out, global const int *second_half, global const ulong *words,
                  constant float *weights, global const Point *points, global const short *ramp,
                  global const int *noise, global const float *ones, global float *sums,
                  global const int *nothing, global int *partly, global uchar *copy,
                  local int *pair, local float *spare, int2 shift, float factor)
{
    int i = get_global_id(0) - get_global_offset(0), own = get_local_id(0);
    pair[own] = i;
    spare[own] = weights[i] * factor;
    barrier(CLK_LOCAL_MEM_FENCE);

    out[i] = second_half[i] + SCALE * pair[1 - own] + points[i % 2].id + shift.y
           + (nothing == 0) + (int)(words[1] >> 60) + (int)get_global_offset(0);
    sums[i] = spare[own] + points[i % 2].at.y + ones[i];
    partly[i] = noise[i];
    for (int k = i; k < 300; k += 4)
        copy[k] = ramp[k] % 7 == k % 7;
}
