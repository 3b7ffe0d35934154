// Stores the formula's value at every point.
//
// Layout    Points are numbered in row-major order. A group takes TURNS batches of consecutive
//           points, and each item has all its loads of a batch in flight at once. Where the
//           operands are aligned, an item moves runs of LANES points as vectors:
//               item 0 0 0 0 1 1 1 1 2 2 2 2 ...
//           Otherwise, and in a ragged batch, neighbouring items take neighbouring points:
//               item 0 1 2 3 4 5 6 7 ...
//           The first batch begins `early`, before point 0, so that writes fill whole cache lines.
// Tunables  GROUP (items), LANES (points in a run), BATCH (an item's runs in a batch), TURNS

#define BATCH_POINTS (GROUP * BATCH * LANES)

INLINE Count point_number(Count start, bool in_runs, uint run, uint lane)
{
    const uint item = get_local_id(0);
    return start + run * GROUP * LANES + (in_runs ? item * LANES + lane : lane * GROUP + item);
}

KERNEL fused_store(PARAMETERS, Count points, uint early, uint is_aligned)
{
    for (uint turn = 0; turn < TURNS; turn++) {
        const Count passed = ((Count)get_group_id(0) * TURNS + turn) * BATCH_POINTS;
        if (passed >= early + points)
            break;
        // Points before 0 wrap around, and so lie beyond the end.
        const Count start = passed - early;
        const bool is_whole = passed >= early && start + BATCH_POINTS <= points;
        const bool in_runs = HAS_RUNS && is_aligned && is_whole;

        Inputs in[BATCH][LANES];
        if (in_runs) {
            UNROLLED(run, BATCH)
                load_run(ARGUMENTS, locate(ARGUMENTS, point_number(start, true, run, 0)), in[run]);
        } else {
            UNROLLED(run, BATCH) UNROLLED(lane, LANES) {
                const Count point = point_number(start, false, run, lane);
                in[run][lane] = (Inputs){0};
                if (point < points)
                    in[run][lane] = load(ARGUMENTS, locate(ARGUMENTS, point));
            }
        }

        UNROLLED(run, BATCH) {
            Outputs out[LANES];
            UNROLLED(lane, LANES) {
                const Point at = locate(ARGUMENTS, point_number(start, in_runs, run, lane));
                out[lane] = formula(ARGUMENTS, at, in[run][lane]);
            }
            if (in_runs) {
                store_run(ARGUMENTS, locate(ARGUMENTS, point_number(start, true, run, 0)), out);
            } else {
                UNROLLED(lane, LANES) {
                    const Count point = point_number(start, false, run, lane);
                    if (point < points)
                        store(ARGUMENTS, locate(ARGUMENTS, point), out[lane]);
                }
            }
        }
    }
}
