// Solves levels first..end of a triangular system: x[target] = (b[source] - sum) * inverse_pivot.
//
// Layout    Equations lie level after level, and a level needs only those before it.
//           levels[l] = (its first equation, lanes), and `lanes` neighbouring work-items share an
//           equation's terms. A launch has either many groups and one level, or one group, whose
//           barriers order a run of levels. So no group waits for another.
// Tunables  SCALAR, IS_COMPLEX, NEEDS_F64   the type; a complex number is a vector (re, im)
//           GROUP   work-items in a group, a power of two

#if NEEDS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#if IS_COMPLEX
#define TIMES(a, b) (SCALAR)((a).x * (b).x - (a).y * (b).y, (a).x * (b).y + (a).y * (b).x)
#else
#define TIMES(a, b) ((a) * (b))
#endif

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void sweep(
    uint first, uint end, __global const uint2 *levels, __global const ulong *offsets,
    __global const uint *columns, __global const SCALAR *values,
    __global const SCALAR *inverse_pivots, __global const uint2 *places,
    __global const SCALAR *b, ulong b_offset, __global SCALAR *x, ulong x_offset)
{
    __local SCALAR sums[GROUP];
    const uint item = get_local_id(0);
    b += b_offset;
    x += x_offset;

    for (uint level = first; level < end; level++) {
        const uint lanes = min(levels[level].y, (uint)GROUP);
        const uint shift = 31 - clz(lanes);
        const uint lane = item & (lanes - 1);
        const ulong share = GROUP >> shift;
        const ulong stop = levels[level + 1].x;

        for (ulong base = levels[level].x + get_group_id(0) * share; base < stop;
             base += get_num_groups(0) * share) {
            const ulong equation = base + (item >> shift);
            const bool is_leader = equation < stop && lane == 0;
            SCALAR sum = (SCALAR)(0), rest = (SCALAR)(0), inverse_pivot = (SCALAR)(0);
            uint target = 0;
            // These loads come first, so that they overlap the longer chain of the terms.
            if (is_leader) {
                const uint2 place = places[equation];
                target = place.y;
                rest = b[place.x];
                inverse_pivot = inverse_pivots[equation];
            }
            if (equation < stop) {
                const ulong last = offsets[equation + 1];
                for (ulong term = offsets[equation] + lane; term < last; term += lanes) {
                    const SCALAR value = values[term], known = x[columns[term]];
                    sum += TIMES(value, known);
                }
            }
            for (uint distance = lanes >> 1; distance > 0; distance >>= 1) {
                sums[item] = sum;
                barrier(CLK_LOCAL_MEM_FENCE);
                if (lane < distance)
                    sum += sums[item + distance];
                barrier(CLK_LOCAL_MEM_FENCE);
            }
            if (is_leader) {
                rest -= sum;
                x[target] = TIMES(rest, inverse_pivot);
            }
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}
