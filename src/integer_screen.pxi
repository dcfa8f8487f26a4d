# The int16 copy of wide rows, and seeding on it. PanelScreen adds assignment.
#
# The tile measures between stored vectors. Each is within e times its norm of the true one,
# e = sqrt(d) / (2 INTEGER_NORM), so a distance r is off by e (|x| + |c|) <= e (2 |x| + r).

cdef enum:
    MAX_PANEL_FEATURES = 1 << 18
    MAX_CHUNK = 512
    CHUNK_BYTES = 1 << 19
    RESERVED_BOUND_BYTES = 72
    # With fewer seeds than this, bytes would let too many rows through to be worth reading.
    SEEDS_BEFORE_BYTES = 24

MAX_INTEGER_FEATURES = MAX_PANEL_FEATURES


cdef class IntegerScreen(Screen):
    cdef public bint use_bytes
    cdef Frame frame
    cdef IntegerPanels panels
    cdef BytePanels byte_panels  # None while bytes are not in use
    cdef Index width  # values per stored row
    cdef bint packed
    # The first n_kept rows, and then a span for each thread, in which the others pass through.
    cdef Index n_kept
    cdef int16_t *integers
    cdef Quantized *stored
    cdef PerThread floats
    cdef uint8_t *bytes  # all rows, while seeding
    cdef cnp.ndarray clearance

    cdef int set_up(self) except -1:
        cdef Index n = self.rows.n_samples, d = self.rows.n_features, n_rows
        cdef int threads = self.rows.n_threads
        cdef float error = 1.03 * sqrt(d) / (2 * INTEGER_NORM) + 8 * UNIT_ROUNDOFF
        if self.rows.sparse or d > MAX_PANEL_FEATURES:
            raise ValueError("IntegerScreen is for dense rows of limited width.")
        self.frame = Frame(self.rows)
        self.scale, self.pair_cost = self.frame.scale, (d + 8.0) / (3 * LANES)
        self.tolerance = Tolerance(self.slack * (error + 32 * UNIT_ROUNDOFF),
                                   self.slack * 2 * error, self.frame.floor, 2 * CANCELLATION)
        self.use_bytes = FAST_BYTES and d >= MIN_BYTE_FEATURES
        self.width = padded_width(d)
        self.span = max(BLOCK, min(MAX_CHUNK, CHUNK_BYTES // (2 * self.width),
                                   n // (4 * threads)) // BLOCK * BLOCK)
        self.n_kept = n if self.resident else 0
        if self.n_kept * self.copy_bytes() > self.memory - n * self.bound_bytes():
            self.n_kept = max(self.memory - n * self.bound_bytes(), 0) // (
                self.copy_bytes() * self.span) * self.span
        self.memory -= self.n_kept * self.copy_bytes()
        n_rows = min(n, self.n_kept + threads * self.span)
        self.integers = <int16_t *>self.arena.take(2 * self.width * n_rows)
        self.stored = <Quantized *>self.arena.take(sizeof(Quantized) * n_rows)
        self.floats = self.arena.take_zeros_each(threads, 4 * scratch_width(d))
        return 0

    @cython.final
    cdef Index copy_bytes(self) noexcept:
        return 2 * self.width + sizeof(Quantized)

    @cython.final
    cdef Index bound_bytes(self) noexcept:
        """Per row: what is set aside for bounds, which save more than the copy does."""
        return min(self.width, RESERVED_BOUND_BYTES)

    @cython.final
    cdef Index place_of(self, Index start, int thread) noexcept nogil:
        """Where the span of rows from `start` is stored."""
        cdef Index n_places = self.n_kept + self.rows.n_threads * self.span
        if start < self.n_kept or self.rows.n_samples <= n_places:
            return start
        return self.n_kept + thread * self.span

    @cython.final
    cdef int plan_panels(self, Index count, Index width, bint with_bytes) except -1:
        self.panels = IntegerPanels(self.frame, count, width, self.rows.n_threads)
        self.byte_panels = (
            BytePanels(self.panels, self.slack, self.rows.n_threads) if with_bytes else None)
        return 0

    @cython.final
    cdef void put_center(self, Index slot, const double *center, int thread) noexcept nogil:
        cdef Quantized stored = self.panels.put(slot, center, thread)
        if self.byte_panels is not None:
            self.byte_panels.put(slot, stored, thread)

    @cython.final
    cdef void pack(self, Index start, const int32_t *listed, Index size, Index place,
                   int thread) noexcept nogil:
        """Store the rows start + listed[i] as numbers place + listed[i]. NULL lists them all."""
        cdef Index d = self.rows.n_features, step = self.rows.itemsize, done = 0, count, i, r
        cdef Index ahead = 1 + PREFETCH_BYTES // (d * step), following
        cdef float *placed = <float *>part_of(self.floats, thread)
        cdef const double *x = NULL
        while done < size:
            count = min(self.rows.per_read, size - done)
            if not self.frame.reads_floats:
                x = (self.rows.read(start + done, count, thread) if listed == NULL
                     else self.rows.gather(start, listed + done, count, thread)).values
            for i in range(done, done + count):
                r = i if listed == NULL else listed[i]
                if self.frame.reads_floats:
                    # A value that is not finite makes a close call, whose read then notices it.
                    self.frame.place_floats(<float *>self.rows.address(start + r), placed)
                else:
                    self.frame.place(x + (i - done) * d, placed)
                following = r + ahead if listed == NULL else listed[min(i + ahead, size - 1)]
                self.stored[place + r] = quantize(
                    placed, d, LARGEST_ROW_SQUARE, self.integers + (place + r) * self.width,
                    self.rows.address(min(start + following, self.rows.n_samples - 1)), step)
            done += count

    cdef bint begin_seeding(self) except -1:
        if self.n_kept < self.rows.n_samples:
            return False
        if not self.packed:
            self.run_over_spans(<Task>IntegerScreen.pack_task)
        self.packed, self.panels, self.bytes = True, None, NULL
        return True

    @cython.final
    cdef int run_over_spans(self, Task task) except -1:
        cdef Index n = self.rows.n_samples
        return self.rows.run(task, self, ceil_div(n, self.span), <double>n * self.rows.row_cost)

    cdef void pack_task(self, Index task, int thread) noexcept nogil:
        cdef Index start = task * self.span
        self.pack(start, NULL, min(self.span, self.rows.n_samples - start), start, thread)

    cdef void narrow_task(self, Index task, int thread) noexcept nogil:
        cdef Index width = self.width, i
        for i in range(task * self.span, min((task + 1) * self.span, self.rows.n_samples)):
            narrow(self.integers + i * width, width, self.stored + i, BYTE_OFFSET,
                   self.bytes + i * width)

    cdef void write_norms(self, Index start, float *out) noexcept nogil:
        cdef Index r
        for r in range(BLOCK):
            out[r] = norm_of(self.stored[min(start + r, self.rows.n_samples - 1)])

    cdef int prepare_trials(self, const Trials *trials, Centers points) except -1:
        cdef Index t
        if self.use_bytes and trials.n_seeds == SEEDS_BEFORE_BYTES and (
                trials.n_clusters > 2 * SEEDS_BEFORE_BYTES
                and self.rows.n_samples * self.width <= self.memory):
            # This memory goes to the bounds once the seeding is over.
            self.run_arena = Arena()
            self.bytes = <uint8_t *>self.run_arena.take(self.rows.n_samples * self.width)
            self.run_over_spans(<Task>IntegerScreen.narrow_task)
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
        integer_tile(
            rows, upcoming, TILE_ROWS, self.panels.panel(panel), 1, self.panels.n_pairs, dots)
        for r in range(TILE_ROWS):
            stored = self.stored[listed[min(r, count - 1)]]
            values[r] = splat(base_value(stored)) + self.panels.partial_values(
                panel * LANES, dots[r], stored.step)

    @cython.final
    cdef Index sift_trials(self, const Trials *trials, const cnp.npy_intp *listed, Index count,
                           Index panel, cnp.npy_intp *out) noexcept nogil:
        """Keep the listed rows that, judged in bytes, one of a vector of trials may take."""
        cdef const int32_t *rows[TILE_ROWS]
        cdef const int32_t *upcoming[TILE_ROWS]
        cdef ByteRow[TILE_ROWS] scales
        cdef const ByteRow *pointers[TILE_ROWS]
        cdef vfloat[TILE_ROWS] values
        cdef Index n_kept = 0, i, r
        for i from 0 <= i < count by TILE_ROWS:
            point_at(self.bytes, self.width, listed + i, count - i, rows, upcoming)
            for r in range(TILE_ROWS):
                scales[r] = byte_row(self.stored[listed[min(i + r, count - 1)]])
                pointers[r] = scales + r
            self.byte_panels.lower_values(rows, upcoming, pointers, panel * LANES, 1, values)
            for r in range(TILE_ROWS):
                if i + r < count:
                    out[n_kept] = listed[i + r]
                    n_kept += 0 != not_beyond(values[r], splat(trials.limits[listed[i + r]]))
        return n_kept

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
                count = self.sift_trials(trials, unclear, n_unclear, p, sifted)
                listed = sifted
            for i from 0 <= i < count by TILE_ROWS:
                self.measure_trials(listed + i, count - i, p, values)
                for r in range(TILE_ROWS):
                    if i + r < count:
                        tally_row(
                            &tallied, trials, start, listed[i + r] - start, weights, values[r])
            hand_in(&tallied, trials, p * LANES, start, stop, gains)


ctypedef fused RowNumber:
    int32_t
    cnp.npy_intp


cdef inline void point_at(const void *first, Index stride, const RowNumber *listed, Index count,
                          const int32_t **rows, const int32_t **upcoming) noexcept nogil:
    """Address a tile of listed rows, and the next. Past the end, the last row is repeated."""
    cdef Index r
    for r in range(TILE_ROWS):
        rows[r] = <const int32_t *>(<char *>first + listed[min(r, count - 1)] * stride)
        upcoming[r] = <const int32_t *>(
            <char *>first + listed[min(TILE_ROWS + r, count - 1)] * stride)
