# Seeding on the integer copy. A step's trials sit in lanes, and rows that are surely nearer
# their own seed are skipped, first by the triangle inequality and then in bytes.

cdef enum:
    # With fewer seeds than this, bytes would let too many rows through to be worth reading.
    SEEDS_BEFORE_INT8 = 24


cdef class TrialScreen(IntegerScreen):
    cdef uint8_t *bytes  # all rows
    cdef cnp.ndarray clearance

    cdef bint begin_seeding(self) except -1:
        if self.n_kept < self.rows.n_samples:
            return False
        if not self.packed:
            self.run_over_spans(<Task>TrialScreen.pack_task)
        self.packed, self.panels, self.bytes = True, None, NULL
        return True

    @cython.final
    cdef int run_over_spans(self, Task task) except -1:
        cdef Index n = self.rows.n_samples
        return self.rows.run(task, self, ceil_div(n, self.task_rows), <double>n * self.rows.row_cost)

    cdef void pack_task(self, Index task, int thread) noexcept nogil:
        cdef Index start = task * self.task_rows
        self.pack(start, NULL, min(self.task_rows, self.rows.n_samples - start), start, thread)

    cdef void narrow_task(self, Index task, int thread) noexcept nogil:
        cdef Index width = self.width, i
        for i in range(task * self.task_rows, min((task + 1) * self.task_rows, self.rows.n_samples)):
            to_int8(self.integers + i * width, width, self.stored + i, INT8_OFFSET,
                   self.bytes + i * width)

    cdef void write_norms(self, Index start, float *out) noexcept nogil:
        cdef Index r
        for r in range(BLOCK):
            out[r] = norm_of(self.stored[min(start + r, self.rows.n_samples - 1)])

    cdef int prepare_trials(self, const Trials *trials, Centers points) except -1:
        cdef Index t
        if self.use_int8 and trials.n_seeds == SEEDS_BEFORE_INT8 and (
                trials.n_clusters > 2 * SEEDS_BEFORE_INT8
                and self.rows.n_samples * self.width <= self.memory):
            # This memory goes to the bounds once the seeding is over.
            self.run_arena = Arena()
            self.bytes = <uint8_t *>self.run_arena.take(self.rows.n_samples * self.width)
            self.run_over_spans(<Task>TrialScreen.narrow_task)
            self.panels = None
        if self.panels is None:
            self.plan_panels(trials.count, LANES, self.bytes != NULL)
        for t in range(trials.count):
            self.put_center(t, points.center(t), 0)
        self.clearance = new_vector(trials.n_seeds + TILE_ROWS, cnp.NPY_FLOAT32)
        self.measure_clearance(trials, <float *>self.clearance.data)
        return 0

    @cython.final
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
                        - self.tolerance.per_norm * norm_of(self.stored[trials.seeds[s + r]])
                        - 4 * self.tolerance.floor)
                    nearest = nearest * nearest / 4 if nearest > 0 else 0
                    clearance[s + r] = min(clearance[s + r], nearest) if p else nearest

    @cython.final
    cdef inline void measure_trials(self, const cnp.npy_intp *listed, Index count, Index panel,
                                    vfloat *values) noexcept nogil:
        """The screen values of a vector of trials for the first TILE_ROWS rows of a list."""
        cdef const int32_t *rows[TILE_ROWS]
        cdef const int32_t *upcoming[TILE_ROWS]
        cdef vint[TILE_ROWS] dots
        cdef Quantized stored
        cdef Index r
        point_at(self.integers, 2 * self.width, listed, count, rows, upcoming)
        int16_tile(
            rows, upcoming, TILE_ROWS, self.panels.panel(panel), 1, self.panels.n_pairs, dots)
        for r in range(TILE_ROWS):
            stored = self.stored[listed[min(r, count - 1)]]
            values[r] = splat(base_value(stored)) + self.panels.partial_values(
                panel * LANES, dots[r], stored.step)

    @cython.final
    cdef Index keep_by_int8(self, const Trials *trials, const cnp.npy_intp *listed, Index count,
                           Index panel, cnp.npy_intp *out) noexcept nogil:
        """Keep the listed rows that, judged in bytes, one of a vector of trials may take."""
        cdef const int32_t *rows[TILE_ROWS]
        cdef const int32_t *upcoming[TILE_ROWS]
        cdef Int8Row[TILE_ROWS] scales
        cdef const Int8Row *pointers[TILE_ROWS]
        cdef vfloat[TILE_ROWS] values
        cdef Index n_passed = 0, i, r
        for i from 0 <= i < count by TILE_ROWS:
            point_at(self.bytes, self.width, listed + i, count - i, rows, upcoming)
            for r in range(TILE_ROWS):
                scales[r] = int8_row(self.stored[listed[min(i + r, count - 1)]])
                pointers[r] = scales + r
            self.int8_panels.lower_values(rows, upcoming, pointers, panel * LANES, 1, values)
            for r in range(TILE_ROWS):
                if i + r < count:
                    out[n_passed] = listed[i + r]
                    n_passed += 0 != not_beyond(values[r], splat(trials.limits[listed[i + r]]))
        return n_passed

    cdef void score_trials(self, const Trials *trials, Index start, Index stop,
                           const float *weights, double *gains, int thread) noexcept nogil:
        cdef const float *clearance = <float *>self.clearance.data
        cdef cnp.npy_intp[TASK_ROWS] unclear, sifted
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
            if self.bytes != NULL:
                count = self.keep_by_int8(trials, unclear, n_unclear, p, sifted)
                listed = sifted
            for i from 0 <= i < count by TILE_ROWS:
                self.measure_trials(listed + i, count - i, p, values)
                for r in range(TILE_ROWS):
                    if i + r < count:
                        tally_row(
                            &tallied, trials, start, listed[i + r] - start, weights, values[r])
            hand_in(&tallied, trials, p * LANES, start, stop, gains)
