// Stores the formula's value at every point, where some inputs are turned: they lie along the
// columns of a plane, and the outputs along its rows.
//
// Layout    A group takes a tile of AREA points, 2^height_bits high, so that a thin plane has thin
//           tiles. It reads the turned inputs down the columns into local memory, padded against
//           bank conflicts, and then works along the rows. Consecutive groups go along a row of
//           tiles, then down the plane, then to the next plane.
// Tunables  GROUP (items), BATCH (an item's loads in flight), TURNS (batches in a tile)

#define AREA (GROUP * BATCH * TURNS)

INLINE uint padded(uint cell, uint height_bits)
{
    return cell + (cell >> max(height_bits, 5u));
}

KERNEL fused_transpose(PARAMETERS, Count height, Count width, uint height_bits, Divisor tiles_down,
                       Divisor tiles_across)
{
    __local Turned tile[AREA + AREA / 32];
    const uint item = get_local_id(0), width_bits = 31 - clz((uint)AREA) - height_bits;
    const Count group = get_group_id(0), strip = quotient(group, tiles_across);
    const Count plane = quotient(strip, tiles_down);
    const Count top = (strip - plane * tiles_down.x) << height_bits;
    const Count left = (group - strip * tiles_across.x) << width_bits;

    for (uint turn = 0; turn < TURNS; turn++) {
        Turned turned[BATCH];
        UNROLLED(i, BATCH) {
            const uint cell = (turn * BATCH + i) * GROUP + item;
            const Count row = top + (cell & ((1 << height_bits) - 1));
            const Count column = left + (cell >> height_bits);
            turned[i] = (Turned){0};
            if (row < height && column < width)
                turned[i] = load_turned(ARGUMENTS, locate(ARGUMENTS, plane, row, column));
        }
        UNROLLED(i, BATCH)
            tile[padded((turn * BATCH + i) * GROUP + item, height_bits)] = turned[i];
    }
    BARRIER();

    for (uint turn = 0; turn < TURNS; turn++) {
        Inputs in[BATCH];
        Point at[BATCH];
        bool is_inside[BATCH];
        UNROLLED(i, BATCH) {
            const uint cell = (turn * BATCH + i) * GROUP + item;
            const uint down = cell >> width_bits, across = cell & ((1 << width_bits) - 1);
            at[i] = locate(ARGUMENTS, plane, top + down, left + across);
            is_inside[i] = top + down < height && left + across < width;
            in[i] = (Inputs){0};
            if (is_inside[i])
                in[i] = load(ARGUMENTS, at[i]);
            in[i].turned = tile[padded((across << height_bits) + down, height_bits)];
        }
        UNROLLED(i, BATCH) {
            if (is_inside[i])
                store(ARGUMENTS, at[i], formula(ARGUMENTS, at[i], in[i]));
        }
    }
}
