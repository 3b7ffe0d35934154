// Reduces each line by the pairwise tree on its points' numbers: neighbours, then neighbouring
// pairs, and so on, an odd one passing up unchanged. Runs and chunks are aligned powers of two,
// hence subtrees, so no tunable affects the result.
//
// Layout    An item reduces each of its runs into its slot. Then, level by level, FAN slots of a
//           line become one. With several chunks to a line, the results are partials at `to`.
//           A launch that `is_merging` reads those at `from` in place of the formula.

// Reduces the first `count` of `size` values, a power of two.
#define REDUCE(values, size, count)                                                                \
    UNROLLED(level, 4) UNROLLED(pair, (size) >> (level + 1)) {                                     \
        const uint left = pair << (level + 1), right = left + (1 << level);                        \
        if (right < (count))                                                                       \
            (values)[left] = merge((values)[left], (values)[right]);                               \
    }

KERNEL fused_reduce(PARAMETERS, Count lines, Count length, uint abreast_bits, uint place_bits,
                    Divisor tiles_abreast, uint is_aligned, __global ulong *scratch, Count from,
                    Count to, uint is_merging)
{
    __local Outputs slots[PADDED(SLOTS)];
    __global Outputs *partials = (__global Outputs *)scratch;
    const Tile tile = tile_of_group(lines, length, abreast_bits, place_bits, tiles_abreast);

    for (uint turn = 0; turn < TURNS; turn++) {
        Outputs values[BATCH][LANES];
        if (is_merging)
            fetch_batch(partials + from, tile, turn, values);
        else
            evaluate_batch(ARGUMENTS, tile, turn, is_aligned, values);
        UNROLLED(i, BATCH) {
            const uint slot = slot_of(turn, i), points = run_in(tile, slot).points;
            REDUCE(values[i], LANES, points)
            slots[PADDED(slot)] = values[i][0];
        }
    }
    BARRIER();

    for (uint done = 0; done < place_bits; done += FAN_BITS) {
        const uint bits = min(done + FAN_BITS, place_bits);
        for (uint n = get_local_id(0); n < SLOTS >> bits; n += GROUP) {
            const uint slot = leading_slot(tile, n, bits);
            const uint count = (runs_from(tile, run_in(tile, slot)) + (1 << done) - 1) >> done;
            Outputs values[FAN];
            UNROLLED(i, FAN)
                values[i] = slots[PADDED(slot + (i < count ? i << (done + abreast_bits) : 0))];
            REDUCE(values, FAN, count)
            slots[PADDED(slot)] = values[0];
        }
        BARRIER();
    }

    for (uint n = get_local_id(0); n < SLOTS >> place_bits; n += GROUP) {
        const uint slot = leading_slot(tile, n, place_bits);
        const Count line = run_in(tile, slot).line;
        if (line < lines) {
            Outputs result = slots[PADDED(slot)];
            if (length == 0)
                result = of_nothing();
            if (length > LANES << place_bits)
                partials[to + tile.chunk * lines + line] = result;
            else
                store(ARGUMENTS, locate(ARGUMENTS, line, 0), result);
        }
    }
}
