# Seeding on the int16 copy. Each task takes the first of these ways that is open to it.
#
# 1. A row within half its seed's distance to every trial, its seed's *clearance*, cannot be taken.
#    Where that leaves few rows, only those are measured, with the trials in lanes.
# 2. After many seeds, int8 panels of the rows find the few that must be measured in that way.
# 3. Rows of few columns are all measured in int16 panels.
# 4. All rows are measured with the trials in lanes.

@cython.final
cdef class QuantizedScorer(TrialScorer):
    """Borrows the int16 copy of a screen that keeps its rows, and the memory of its bounds."""

    cdef QuantizedRows copy
    cdef Int16Panels points  # the trials
    cdef Int16RowPanels int16_panels  # None while not in use, as is the next
    cdef Int8RowPanels int8_panels
    cdef Index int8_from  # the number of seeds at which int8 takes over
    cdef const Trials *trials
    cdef float *clearance  # [seed], squared
    cdef bint has_clearance  # for this step
    cdef Flag clearance_paid
    cdef float error_scale
    cdef double pair_cost
    cdef Arena arena

    def __init__(self, QuantizedScreen screen not None, Index n_clusters):
        cdef Index n = screen.rows.n_samples, d = screen.rows.n_features
        if not screen.keeps_rows:
            raise ValueError("QuantizedScorer needs a copy of all rows.")
        self.copy, self.error_scale, self.arena = screen.copy, screen.error_scale, Arena()
        self.tolerance, self.scale = self.copy.tolerance, self.copy.rescaling.scale
        self.pair_cost, self.wants_nearest = screen.pair_cost, True
        self.task_rows = rows_per_task(n, min(TASK_ROWS, SEEDING_TASK_VALUES // d),
                                       screen.rows.team)
        self.clearance = <float *>self.arena.take(sizeof(float) * n_clusters)
        self.copy.pack_all()
        self.int8_from = SEEDS_BEFORE_INT8
        if d <= INT16_PANEL_FEATURES and n_clusters >= INT16_PANEL_SEEDS and (
                n * (2 * d + 8) <= screen.bounds_bytes):
            self.int16_panels = Int16RowPanels(self.copy)
            self.int8_from = SEEDS_BEFORE_INT8 + INT8_SEED_FEATURES // d
        if not (screen.use_int8 and n_clusters > 2 * self.int8_from
                and n * (d + d // 16 + 24) <= screen.bounds_bytes):
            self.int8_from = n_clusters

    cdef float largest_norm(self, Index first, int thread) noexcept nogil:
        cdef float largest = 0
        cdef Index i
        for i in range(first, min(first + BLOCK, self.copy.rows.n_samples)):
            largest = max(largest, norm_of(self.copy.stored[i]))
        return largest

    cdef int prepare(self, const Trials *trials) except -1:
        cdef Quantized stored
        cdef Index t
        if self.points is None:
            self.points = Int16Panels(self.copy.rescaling, trials.count, LANES, 1)
        for t in range(trials.count):
            stored = self.copy.stored[trials.rows[t]]
            # A trial out of range seems to take every row, so that they are all measured exactly.
            self.points.put_integers(t, self.copy.integers + trials.rows[t] * self.copy.width,
                                     stored.step, stored.square if stored.step else -INFINITY)
        if trials.n_seeds == self.int8_from:
            self.int16_panels = None
            self.int8_panels = Int8RowPanels(self.copy, trials.count, self.error_scale)
        if self.int8_panels is not None:
            self.int8_panels.prepare(trials, self.points)
        self.row_cost = trials.count * self.pair_cost + 2
        self.has_clearance = (
            is_raised(&self.clearance_paid) or trials.n_seeds % SEEDS_BETWEEN_CLEARANCES == 0)
        if self.has_clearance:
            self.trials = trials
            lower_flag(&self.clearance_paid)
            run_tasks(run_measure_clearance, self, ceil_div(trials.n_seeds, TILE_ROWS),
                      trials.n_seeds * LANES * self.pair_cost, self.copy.rows.team)
        return 0

    cdef void measure_clearance(self, Index task, int thread) noexcept nogil:
        cdef Index first = task * TILE_ROWS, count = self.trials.n_seeds - first, p, r
        cdef const cnp.npy_intp *seeds = self.trials.seeds + first
        cdef float *clearance = self.clearance + first
        cdef vfloat[TILE_ROWS] values
        cdef float nearest
        for p in range(self.points.n_panels):
            measure_trials(self, 0, seeds, count, p, values)
            for r in range(min(TILE_ROWS, count)):
                nearest = (bound_of(least_lane(values[r])) * (1 - 2 * self.tolerance.relative)
                           - self.tolerance.per_norm * norm_of(self.copy.stored[seeds[r]])
                           - 4 * self.tolerance.floor)
                nearest = nearest * nearest / 4 if nearest > 0 else 0
                clearance[r] = min(clearance[r], nearest) if p else nearest

    cdef void score(self, const Trials *trials, Index start, Index stop, double *gains,
                    int thread) noexcept nogil:
        cdef bint has_panels = self.int8_panels is not None or self.int16_panels is not None
        cdef int32_t[TASK_ROWS + LANES] listed
        cdef Index size = stop - start, count = 0, r
        if self.has_clearance:
            for r in range(size):
                listed[count] = r
                count += not trials.limits[start + r] < self.clearance[trials.nearest[start + r]]
        if self.has_clearance and count < (size // CLEARED_SHARE if has_panels else size):
            if not is_raised(&self.clearance_paid):
                raise_flag(&self.clearance_paid)
        elif self.int8_panels is not None:
            count = self.int8_panels.list_open(trials, start, stop, listed)
        elif self.int16_panels is not None:
            self.int16_panels.score(trials, self.points, start, stop, gains)
            return
        else:
            count = size
            for r in range(size):
                listed[r] = r
        if count:
            self.score_listed(trials, start, stop, listed, count, gains)

    cdef void score_listed(self, const Trials *trials, Index start, Index stop,
                           const int32_t *listed, Index count, double *gains) noexcept nogil:
        cdef vfloat[TILE_ROWS] values
        cdef TrialTally tallied
        cdef Index i, r, p
        for p in range(self.points.n_panels):
            memset(&tallied, 0, sizeof(Gain) + sizeof(vint) * ceil_div(stop - start, 32))
            for i from 0 <= i < count by TILE_ROWS:
                measure_trials(self, start, listed + i, count - i, p, values)
                for r in range(TILE_ROWS):
                    if i + r < count:
                        tally_row(&tallied, trials, start, listed[i + r], values[r])
            hand_in(&tallied, trials, p * LANES, start, stop, gains)


cdef inline void measure_trials(QuantizedScorer self, Index start, const RowNumber *listed,
                                Index count, Index panel, vfloat *values) noexcept nogil:
    """The screen values of a vector of trials for the first TILE_ROWS of rows start + listed."""
    cdef const int32_t *rows[TILE_ROWS]
    cdef const int32_t *upcoming[TILE_ROWS]
    cdef vint[TILE_ROWS] dots
    cdef Index width = self.copy.width, r
    cdef Quantized stored
    point_at(self.copy.integers + start * width, 2 * width, listed, count, rows, upcoming)
    int16_tile(rows, upcoming, TILE_ROWS, self.points.panel(panel), 1, self.points.n_pairs, dots)
    for r in range(TILE_ROWS):
        stored = self.copy.stored[start + listed[min(r, count - 1)]]
        values[r] = splat(base_value(stored)) + self.points.partial_values(
            panel * LANES, dots[r], stored.step)


cdef void run_measure_clearance(void *owner, Index task, int thread) noexcept nogil:
    (<QuantizedScorer>owner).measure_clearance(task, thread)
