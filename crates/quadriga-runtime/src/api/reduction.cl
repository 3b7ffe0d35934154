// Merges one task's contribution into a reduction's target. Both are column-major, and one
// work-item handles one entry. The host puts the type `element` and the function `merge` above.

kernel void merge_into(global const element *part, ulong part_offset, ulong part_stride,
                       global element *total, ulong offset, ulong stride) {
    const ulong i = get_global_id(0), j = get_global_id(1), at = offset + i + j * stride;
    total[at] = merge(total[at], part[part_offset + i + j * part_stride]);
}
