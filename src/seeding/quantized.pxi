# Seeding on the int16 copy. A step's trials sit in lanes, and rows that are surely nearer
# their own seed are skipped, first by the triangle inequality and then in int8.


@cython.final
cdef class QuantizedScorer(TrialScorer):
    """Borrows the int16 copy of a screen that keeps its rows, and the memory of its bounds."""

    cdef QuantizedRows copy
    cdef Int16Panels panels  # the trials
    cdef Int8Panels int8_panels  # None while int8 is not in use
    cdef bint int8_is_allowed
    cdef uint8_t *int8_rows  # [row, column]
    cdef cnp.ndarray clearance  # [seed]: the squared distance within which no trial takes a row
    cdef float error_scale
    cdef Arena arena

    def __init__(self, QuantizedScreen screen not None):
        if not screen.keeps_rows:
            raise ValueError("QuantizedScorer needs a copy of all rows.")
        self.copy, self.error_scale, self.arena = screen.copy, screen.error_scale, Arena()
        self.tolerance, self.scale = self.copy.tolerance, self.copy.rescaling.scale
        self.pair_cost = screen.pair_cost
        self.int8_is_allowed = screen.use_int8 and (
            screen.rows.n_samples * self.copy.width <= screen.bounds_bytes)
        self.copy.pack_all()

    cdef void int8_task(self, Index task, int thread) noexcept nogil:
        cdef Index width = self.copy.width, size = self.copy.task_rows, i
        for i in range(task * size, min((task + 1) * size, self.copy.rows.n_samples)):
            to_int8(self.copy.integers + i * width, width, self.copy.stored + i, INT8_OFFSET,
                    self.int8_rows + i * width)

    cdef void write_norms(self, Index start, float *out) noexcept nogil:
        cdef Index r
        for r in range(BLOCK):
            out[r] = norm_of(self.copy.stored[min(start + r, self.copy.rows.n_samples - 1)])

    cdef int prepare(self, const Trials *trials, Centers points) except -1:
        cdef Rows rows = self.copy.rows
        cdef Index n = rows.n_samples, t
        if self.panels is None:
            self.panels = Int16Panels(self.copy.rescaling, trials.count, LANES, 1)
        if self.int8_is_allowed and trials.n_seeds == SEEDS_BEFORE_INT8 and (
                trials.n_clusters > 2 * SEEDS_BEFORE_INT8):
            self.int8_rows = <uint8_t *>self.arena.take(n * self.copy.width)
            rows.run(run_int8, self, ceil_div(n, self.copy.task_rows),
                     <double>n * rows.row_cost)
            self.int8_panels = Int8Panels(self.panels, self.error_scale, 1)
        for t in range(trials.count):
            put_center(self.panels, self.int8_panels, t, points.center(t), 0)
        self.clearance = new_vector(trials.n_seeds + TILE_ROWS, cnp.NPY_FLOAT32)
        self.measure_clearance(trials, <float *>self.clearance.data)
        return 0

    cdef void measure_clearance(self, const Trials *trials, float *clearance) noexcept nogil:
        """A row within half its seed's distance to every trial cannot be taken by any."""
        cdef vfloat[TILE_ROWS] values
        cdef float nearest
        cdef Index s, p, r
        for s from 0 <= s < trials.n_seeds by TILE_ROWS:
            for p in range(self.panels.n_panels):
                self.measure_trials(trials.seeds + s, trials.n_seeds - s, p, values)
                for r in range(min(TILE_ROWS, trials.n_seeds - s)):
                    nearest = (
                        bound_of(least_lane(values[r])) * (1 - 2 * self.tolerance.relative)
                        - self.tolerance.per_norm * norm_of(self.copy.stored[trials.seeds[s + r]])
                        - 4 * self.tolerance.floor)
                    nearest = nearest * nearest / 4 if nearest > 0 else 0
                    clearance[s + r] = min(clearance[s + r], nearest) if p else nearest

    cdef inline void measure_trials(self, const cnp.npy_intp *listed, Index count, Index panel,
                                    vfloat *values) noexcept nogil:
        """The screen values of a vector of trials for the first TILE_ROWS rows of a list."""
        cdef const int32_t *rows[TILE_ROWS]
        cdef const int32_t *upcoming[TILE_ROWS]
        cdef vint[TILE_ROWS] dots
        cdef Quantized stored
        cdef Index r
        point_at(self.copy.integers, 2 * self.copy.width, listed, count, rows, upcoming)
        int16_tile(
            rows, upcoming, TILE_ROWS, self.panels.panel(panel), 1, self.panels.n_pairs, dots)
        for r in range(TILE_ROWS):
            stored = self.copy.stored[listed[min(r, count - 1)]]
            values[r] = splat(base_value(stored)) + self.panels.partial_values(
                panel * LANES, dots[r], stored.step)

    cdef Index keep_by_int8(self, const Trials *trials, const cnp.npy_intp *listed, Index count,
                            Index panel, cnp.npy_intp *out) noexcept nogil:
        """Keep the listed rows that, judged in int8, one of a vector of trials may take."""
        cdef const int32_t *rows[TILE_ROWS]
        cdef const int32_t *upcoming[TILE_ROWS]
        cdef Int8Row[TILE_ROWS] scales
        cdef const Int8Row *pointers[TILE_ROWS]
        cdef vfloat[TILE_ROWS] values
        cdef Index n_passed = 0, i, r
        for i from 0 <= i < count by TILE_ROWS:
            point_at(self.int8_rows, self.copy.width, listed + i, count - i, rows, upcoming)
            for r in range(TILE_ROWS):
                scales[r] = int8_row(self.copy.stored[listed[min(i + r, count - 1)]])
                pointers[r] = scales + r
            self.int8_panels.lower_values(rows, upcoming, pointers, panel * LANES, 1, values)
            for r in range(TILE_ROWS):
                if i + r < count:
                    out[n_passed] = listed[i + r]
                    n_passed += 0 != not_beyond(values[r], splat(trials.limits[listed[i + r]]))
        return n_passed

    cdef void score(self, const Trials *trials, Index start, Index stop, const float *weights,
                    double *gains, int thread) noexcept nogil:
        cdef const float *clearance = <float *>self.clearance.data
        cdef cnp.npy_intp[TASK_ROWS] unclear, passed
        cdef const cnp.npy_intp *listed = unclear
        cdef vfloat[TILE_ROWS] values
        cdef Index n_unclear = 0, count, i, r, p
        cdef TrialTally tallied
        for i in range(start, stop):
            unclear[n_unclear] = i
            n_unclear += not trials.limits[i] < clearance[trials.nearest[i]]
        for p in range(self.panels.n_panels):
            memset(&tallied, 0, sizeof(TrialTally))
            count = n_unclear
            if self.int8_panels is not None:
                count = self.keep_by_int8(trials, unclear, n_unclear, p, passed)
                listed = passed
            for i from 0 <= i < count by TILE_ROWS:
                self.measure_trials(listed + i, count - i, p, values)
                for r in range(TILE_ROWS):
                    if i + r < count:
                        tally_row(
                            &tallied, trials, start, listed[i + r] - start, weights, values[r])
            hand_in(&tallied, trials, p * LANES, start, stop, gains)


cdef void run_int8(void *owner, Index task, int thread) noexcept nogil:
    (<QuantizedScorer>owner).int8_task(task, thread)
