// What reductions and scans share: a group's tile of the lines that they work along.
//
// Layout    There are `lines` lines of `length` points, cut into runs of LANES. A tile has SLOTS
//           runs: the same chunk of 2^place_bits runs from each of several lines. Neighbouring
//           items take neighbouring slots, whose numbers have the bits
//               line (high bits) | place in the chunk | line (low `abreast_bits`)
//           So with abreast_bits = 0 neighbours read along a line, as suits rows, and otherwise
//           across lines, as suits columns. Chunks leave their results in `partials`, chunk by
//           chunk, and a later launch takes these as its points.
// Tunables  GROUP (items), LANES (points in a run), BATCH (an item's runs in flight), TURNS

#define SLOTS (GROUP * BATCH * TURNS)
#define PADDED(slot) ((slot) + (slot) / 32)
#define FAN_BITS 3
#define FAN (1 << FAN_BITS)

typedef struct {
    Count lines, length, first_line, chunk;
    uint abreast_bits, place_bits;
} Tile;

typedef struct {
    Count line, first;
    uint place, points;
} Run;

INLINE Tile tile_of_group(Count lines, Count length, uint abreast_bits, uint place_bits,
                          Divisor tiles_abreast)
{
    const Count group = get_group_id(0), chunk = quotient(group, tiles_abreast);
    const Count first_line = (group - chunk * tiles_abreast.x) * (SLOTS >> place_bits);
    return (Tile){lines, length, first_line, chunk, abreast_bits, place_bits};
}

// The slot of an item's run in a batch.
INLINE uint slot_of(uint turn, uint run)
{
    return (turn * BATCH + run) * GROUP + get_local_id(0);
}

// The n-th of the slots whose place is a multiple of 2^bits.
INLINE uint leading_slot(Tile tile, uint n, uint bits)
{
    const uint low = n & ((1 << tile.abreast_bits) - 1);
    return ((n - low) << bits) + low;
}

INLINE Run run_in(Tile tile, uint slot)
{
    const uint low = slot & ((1 << tile.abreast_bits) - 1), rest = slot >> tile.abreast_bits;
    Run run;
    run.line = tile.first_line + (rest >> tile.place_bits << tile.abreast_bits) + low;
    run.place = rest & ((1 << tile.place_bits) - 1);
    run.first = ((tile.chunk << tile.place_bits) + run.place) * LANES;
    const bool exists = run.line < tile.lines && run.first < tile.length;
    run.points = exists ? min(tile.length - run.first, (Count)LANES) : 0;
    return run;
}

// How many runs of its line the tile has, from this one on.
INLINE uint runs_from(Tile tile, Run run)
{
    const Count in_line = run.points ? (tile.length - run.first + LANES - 1) / LANES : 0;
    return min(in_line, (Count)((1 << tile.place_bits) - run.place));
}

// The inputs of an item's batch, with zeros beyond each run's points.
INLINE void load_batch(PARAMETERS, Tile tile, uint turn, bool is_aligned, Inputs in[BATCH][LANES])
{
    Run runs[BATCH];
    bool are_whole = is_aligned;
    UNROLLED(i, BATCH) {
        runs[i] = run_in(tile, slot_of(turn, i));
        are_whole &= runs[i].points % LANES == 0;
        UNROLLED(lane, LANES) in[i][lane] = (Inputs){0};
    }
    if (are_whole) {
        UNROLLED(i, BATCH) {
            if (runs[i].points)
                load_run(ARGUMENTS, locate(ARGUMENTS, runs[i].line, runs[i].first), in[i]);
        }
    } else {
        UNROLLED(i, BATCH) UNROLLED(lane, LANES) {
            const Run run = runs[i];
            if (lane < run.points)
                in[i][lane] = load(ARGUMENTS, locate(ARGUMENTS, run.line, run.first + lane));
        }
    }
}

// The formula's values in a run. Those beyond its points mean nothing.
INLINE void evaluate_run(PARAMETERS, Run run, const Inputs *in, Outputs *values)
{
    UNROLLED(lane, LANES)
        values[lane] = formula(ARGUMENTS, locate(ARGUMENTS, run.line, run.first + lane), in[lane]);
}

// The same from the partial results of an earlier launch.
INLINE void fetch_run(__global const Outputs *partials, Tile tile, Run run, Outputs *values)
{
    UNROLLED(lane, LANES) {
        values[lane] = of_nothing();
        if (lane < run.points)
            values[lane] = partials[(run.first + lane) * tile.lines + run.line];
    }
}
