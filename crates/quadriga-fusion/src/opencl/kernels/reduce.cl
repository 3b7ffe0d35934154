// Reduces each line by the pairwise tree on its points' numbers: neighbours, then neighbouring
// pairs, and so on, an odd one passing up unchanged. Runs and chunks are aligned powers of two,
// hence subtrees, so no tunable affects the result.
//
// Layout    An item reduces each of its runs into its slot. Then, level by level, FAN slots of a
//           line become one. With several chunks to a line, the results are partials at `to`.
//           A launch that `is_merging` reads those at `from` in place of the formula.

// The tree on the first `count` of `size` values, where `size` is a constant up to 16.
#define REDUCE(values, size, count)                                                                \
    UNROLLED(level, 4) UNROLLED(pair, size / 2) {                                                  \
        const uint left = pair << (level + 1), right = left + (1 << level);                        \
        if (right < size && right < count)                                                         \
            values[left] = merge(values[left], values[right]);                                     \
    }

KERNEL fused_reduce(PARAMETERS, Count lines, Count length, uint abreast_bits, uint place_bits,
                    Divisor tiles_abreast, uint is_aligned, __global ulong *scratch, Count from,
                    Count to, uint is_merging)
{
    __local Outputs slots[PADDED(SLOTS)];
    __global Outputs *partials = (__global Outputs *)scratch;
    const Tile tile = tile_of_group(lines, length, abreast_bits, place_bits, tiles_abreast);

    for (uint turn = 0; turn < TURNS; turn++) {
        Outputs values[LANES];
        if (is_merging) {
            UNROLLED(i, BATCH) {
                const Run run = run_in(tile, slot_of(turn, i));
                fetch_run(partials + from, tile, run, values);
                REDUCE(values, LANES, run.points)
                slots[PADDED(slot_of(turn, i))] = values[0];
            }
        } else {
            Inputs in[BATCH][LANES];
            load_batch(ARGUMENTS, tile, turn, is_aligned, in);
            UNROLLED(i, BATCH) {
                const Run run = run_in(tile, slot_of(turn, i));
                evaluate_run(ARGUMENTS, run, in[i], values);
                // Testing each merge would double its cost in the usual case.
                if (run.points == LANES) {
                    REDUCE(values, LANES, LANES)
                } else {
                    REDUCE(values, LANES, run.points)
                }
                slots[PADDED(slot_of(turn, i))] = values[0];
            }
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
