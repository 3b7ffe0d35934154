// Accumulates along each line. No group waits for another, so lines of several chunks take three
// steps: the chunks' totals, a scan of those, and the outputs. Every output is the result of a
// shallow tree, so its error grows with the logarithm of the length.
//
// Layout    An item scans each of its runs, keeps the values and puts the total in its slot. Level
//           by level, FAN slots are then scanned in place, so that what precedes a run is one
//           slot from each level. The chunks' totals are partials at `to`: a launch that
//           `is_totalling` writes them, and any other adds them in. A launch that `is_merging`
//           scans the partials at `from` in place.

// Puts `earlier` before a prefix, which may not exist yet.
INLINE void prepend(Outputs earlier, Outputs *prefix, bool *exists)
{
    *prefix = *exists ? merge(earlier, *prefix) : earlier;
    *exists = true;
}

KERNEL fused_scan(PARAMETERS, Count lines, Count length, uint abreast_bits, uint place_bits,
                  Divisor tiles_abreast, uint is_aligned, __global ulong *scratch, Count from,
                  Count to, uint is_merging, uint is_totalling)
{
    __local Outputs slots[PADDED(SLOTS)];
    __global Outputs *partials = (__global Outputs *)scratch;
    const Tile tile = tile_of_group(lines, length, abreast_bits, place_bits, tiles_abreast);

    Outputs values[TURNS][BATCH][LANES];
    for (uint turn = 0; turn < TURNS; turn++) {
        if (is_merging) {
            UNROLLED(i, BATCH)
                fetch_run(partials + from, tile, run_in(tile, slot_of(turn, i)), values[turn][i]);
        } else {
            Inputs in[BATCH][LANES];
            load_batch(ARGUMENTS, tile, turn, is_aligned, in);
            UNROLLED(i, BATCH)
                evaluate_run(ARGUMENTS, run_in(tile, slot_of(turn, i)), in[i], values[turn][i]);
        }
        UNROLLED(i, BATCH) {
            Outputs *run = values[turn][i];
            UNROLLED(lane, LANES - 1) run[lane + 1] = merge(run[lane], run[lane + 1]);
            slots[PADDED(slot_of(turn, i))] = run[LANES - 1];
        }
    }
    BARRIER();

    for (uint done = 0; done < place_bits; done += FAN_BITS) {
        const uint bits = min(done + FAN_BITS, place_bits), step = 1 << (done + abreast_bits);
        for (uint n = get_local_id(0); n < SLOTS >> bits; n += GROUP) {
            const uint first = leading_slot(tile, n, bits) + step - (1 << abreast_bits);
            Outputs total = slots[PADDED(first)];
            UNROLLED(i, FAN - 1) {
                const uint slot = first + (i + 1) * step;
                if (i + 1 < 1u << (bits - done))
                    slots[PADDED(slot)] = total = merge(total, slots[PADDED(slot)]);
            }
        }
        BARRIER();
    }

    for (uint turn = 0; turn < TURNS; turn++) UNROLLED(i, BATCH) {
        const uint slot = slot_of(turn, i);
        const Run run = run_in(tile, slot);
        if (run.points && is_totalling && run.place == (1u << place_bits) - 1)
            partials[to + tile.chunk * lines + run.line] = slots[PADDED(slot)];
        if (!run.points || is_totalling)
            continue;

        const Point at = locate(ARGUMENTS, run.line, run.first);
        Outputs prefix = of_nothing();
        bool has_prefix = false;
        UNROLLED(level, 4) {
            const uint skipped = (run.place & ((1 << level * FAN_BITS) - 1)) + 1;
            if (run.place >> level * FAN_BITS & (FAN - 1))
                prepend(slots[PADDED(slot - (skipped << abreast_bits))], &prefix, &has_prefix);
        }
        if (tile.chunk > 0)
            prepend(partials[to + (tile.chunk - 1) * lines + run.line], &prefix, &has_prefix);
#if HAS_CARRY
        if (!is_merging)
            prepend(load_carry(ARGUMENTS, at), &prefix, &has_prefix);
#endif

        Outputs out[LANES];
        UNROLLED(lane, LANES) {
            const bool is_inclusive = IS_INCLUSIVE || is_merging;
            const Outputs own = values[turn][i][lane], before = values[turn][i][lane - (lane > 0)];
            out[lane] = is_inclusive ? own : before;
            if (!is_inclusive && lane == 0)
                out[lane] = prefix;
            else if (has_prefix)
                out[lane] = merge(prefix, out[lane]);
        }
        if (is_aligned && !is_merging && run.points == LANES) {
            store_run(ARGUMENTS, at, out);
            continue;
        }
        UNROLLED(lane, LANES) {
            if (lane < run.points && is_merging)
                partials[from + (run.first + lane) * lines + run.line] = out[lane];
            else if (lane < run.points)
                store(ARGUMENTS, locate(ARGUMENTS, run.line, run.first + lane), out[lane]);
        }
    }
}
