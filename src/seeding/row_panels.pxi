# The rows in lanes, in int16 or in int8, so that a step's few trials waste no lanes.
#
# These are the screen's own tiles with the roles swapped: rows stand in panels, and the trials,
# which are rows too, are broadcast.

cdef inline Index tile_size(Index n_left) noexcept nogil:
    """How many trials to take at once, so that the last tile is not much smaller."""
    return ceil_div(n_left, ceil_div(n_left, TILE_TRIALS))


@cython.final
cdef class Int16RowPanels:
    """A second int16 copy of all rows."""

    cdef QuantizedRows copy
    cdef Index n_pairs
    cdef int32_t *pairs  # [panel, pair of columns, row]
    cdef float *steps  # [row], as is the next
    cdef float *bases
    cdef Arena arena

    def __init__(self, QuantizedRows copy not None):
        cdef Index n = round_up(copy.rows.n_samples, PANEL)
        self.copy, self.n_pairs, self.arena = copy, ceil_div(copy.rows.n_features, 2), Arena()
        self.pairs = <int32_t *>self.arena.take(sizeof(int32_t) * n * self.n_pairs)
        self.steps = <float *>self.arena.take(sizeof(float) * n)
        self.bases = <float *>self.arena.take(sizeof(float) * n)
        run_tasks(run_fill_int16, self, n // PANEL, 2.0 * n * self.n_pairs, copy.rows.team)

    cdef void fill(self, Index panel, int thread) noexcept nogil:
        cdef int32_t *out = self.pairs + panel * PANEL * self.n_pairs
        cdef Index n_pairs = self.n_pairs, r, i, j
        cdef Quantized stored
        for r in range(PANEL):
            i = min(panel * PANEL + r, self.copy.rows.n_samples - 1)
            for j in range(n_pairs):
                memcpy(out + j * PANEL + r, self.copy.integers + i * self.copy.width + 2 * j, 4)
            stored = self.copy.stored[i]
            self.steps[panel * PANEL + r] = stored.step
            self.bases[panel * PANEL + r] = base_value(stored)

    cdef void score(self, const Trials *trials, Int16Panels points, Index start, Index stop,
                    double *gains) noexcept nogil:
        """As `TrialScorer.score`. `points` holds the trials' steps and squares."""
        cdef Index t = 0, size
        while t < trials.count:
            size = tile_size(trials.count - t)
            # Constant sizes keep the sums in registers.
            if size == 5:
                self.score_tile(trials, points, t, 5, start, stop, gains)
            elif size == 4:
                self.score_tile(trials, points, t, 4, start, stop, gains)
            elif size == 3:
                self.score_tile(trials, points, t, 3, start, stop, gains)
            else:
                size = 1
                self.score_tile(trials, points, t, 1, start, stop, gains)
            t += size

    cdef inline void score_tile(self, const Trials *trials, Int16Panels points, Index first_trial,
                                Index size, Index start, Index stop, double *gains) noexcept nogil:
        cdef const int32_t *rows[TILE_TRIALS]
        cdef vint[TILE_TRIALS * PANEL_VECTORS] dots
        cdef vfloat[PANEL_VECTORS] values
        cdef vfloat step, square
        cdef Gain[TILE_TRIALS] gained
        cdef Index n_pairs = self.n_pairs, first, t, v, j
        for t in range(size):
            rows[t] = <int32_t *>(
                self.copy.integers + trials.rows[first_trial + t] * self.copy.width)
            gained[t] = Gain(splat(0), splat(0))
        for first from start <= first < stop by PANEL:
            for t in range(size * PANEL_VECTORS):
                dots[t] = splat_i(0)
            for j in range(n_pairs):
                add_column(rows, size, self.pairs + first * n_pairs, PANEL_VECTORS, j, INT16_PAIRS,
                           dots)
            for t in range(size):
                step = splat(points.steps[first_trial + t])
                square = splat(points.squares[first_trial + t])
                for v in range(PANEL_VECTORS):
                    values[v] = load(self.bases + first + v * LANES) + multiply_add(
                        to_float(dots[t * PANEL_VECTORS + v]) * step,
                        load(self.steps + first + v * LANES), square)
                tally_places(gained + t, trials, first_trial + t, first, values, PANEL_VECTORS)
        for t in range(size):
            add_gain(gains, first_trial + t, gained[t])


@cython.final
cdef class Int8RowPanels:
    """An int8 copy of all rows, which finds those that no trial can take."""

    cdef QuantizedRows copy
    cdef Int8Panels panels
    cdef float *bases  # [row]
    cdef uint8_t *points  # [trial, column]
    cdef Int8Row *scales  # [trial]
    cdef Arena arena

    def __init__(self, QuantizedRows copy not None, Index n_trials, float error_scale):
        cdef Rows rows = copy.rows
        cdef Index n = round_up(rows.n_samples, PANEL)
        self.copy, self.arena = copy, Arena()
        self.bases = <float *>self.arena.take(sizeof(float) * n)
        self.points = <uint8_t *>self.arena.take(n_trials * copy.width)
        self.scales = <Int8Row *>self.arena.take(n_trials * sizeof(Int8Row))
        self.panels = Int8Panels(rows.n_features, n, PANEL, error_scale, rows.n_threads)
        self.panels.squares = self.bases
        run_tasks(run_fill_int8, self, n // PANEL, <double>n * rows.row_cost, rows.team)

    cdef void fill(self, Index panel, int thread) noexcept nogil:
        cdef Index slot, i
        for slot in range(panel * PANEL, (panel + 1) * PANEL):
            i = min(slot, self.copy.rows.n_samples - 1)
            self.bases[slot] = base_value(self.copy.stored[i])
            self.panels.put(
                slot, self.copy.integers + i * self.copy.width, self.copy.stored + i, thread)

    cdef void prepare(self, const Trials *trials, Int16Panels points) noexcept nogil:
        cdef Index width = self.copy.width, t, i
        for t in range(trials.count):
            i = trials.rows[t]
            to_int8(self.copy.integers + i * width, width, self.copy.stored + i, INT8_OFFSET,
                    self.points + t * width)
            self.scales[t] = int8_row(self.copy.stored[i])
            self.scales[t].base = points.squares[t]

    cdef Index list_open(self, const Trials *trials, Index start, Index stop,
                         int32_t *out) noexcept nogil:
        """List the rows, less `start`, that some trial may take, and count them."""
        cdef Index count = 0, first, t, size
        cdef uint64_t bits
        for first from start <= first < stop by PANEL:
            bits = t = 0
            while t < trials.count:
                size = tile_size(trials.count - t)
                if size == 5:
                    bits |= self.open_in_tile(trials, t, 5, first)
                elif size == 4:
                    bits |= self.open_in_tile(trials, t, 4, first)
                elif size == 3:
                    bits |= self.open_in_tile(trials, t, 3, first)
                else:
                    size = 1
                    bits |= self.open_in_tile(trials, t, 1, first)
                t += size
            bits &= first_bits(stop - first)
            for t from 0 <= t < PANEL by LANES:
                count += list_lanes(bits >> t & ALL_LANES, first + t - start, out + count)
        return count

    cdef inline uint64_t open_in_tile(self, const Trials *trials, Index first_trial, Index size,
                                      Index first) noexcept nogil:
        cdef const int32_t *rows[TILE_TRIALS]
        cdef const Int8Row *scales[TILE_TRIALS]
        cdef vfloat[TILE_TRIALS * PANEL_VECTORS] values
        cdef uint64_t bits = 0
        cdef Index t, v
        for t in range(size):
            rows[t] = <int32_t *>(self.points + (first_trial + t) * self.copy.width)
            scales[t] = self.scales + first_trial + t
        self.panels.lower_values(rows, scales, size, first, PANEL_VECTORS, True, values)
        for t in range(size):
            for v in range(PANEL_VECTORS):
                bits |= not_beyond(values[t * PANEL_VECTORS + v],
                                   load(trials.limits + first + v * LANES)) << v * LANES
        return bits


cdef void run_fill_int16(void *owner, Index task, int thread) noexcept nogil:
    (<Int16RowPanels>owner).fill(task, thread)


cdef void run_fill_int8(void *owner, Index task, int thread) noexcept nogil:
    (<Int8RowPanels>owner).fill(task, thread)
