# The int16 copy of wide rows. TrialScreen adds seeding to it, and QuantizedScreen assignment.
#
# The tile measures between stored vectors. Each is within e times its norm of the true one,
# e = sqrt(d) / (2 INT16_NORM), so a distance r is off by e (|x| + |c|) <= e (2 |x| + r).

cdef enum:
    QUANTIZED_FEATURES = 1 << 18
    QUANTIZED_TASK_ROWS = 512
    QUANTIZED_TASK_BYTES = 1 << 19
    RESERVED_BOUND_BYTES = 72

MAX_QUANTIZED_FEATURES = QUANTIZED_FEATURES


cdef class IntegerScreen(Screen):
    cdef public bint use_int8
    cdef Rescaling rescaling
    cdef Int16Panels panels
    cdef Int8Panels int8_panels  # None while bytes are not in use
    cdef Index width  # values per stored row
    cdef bint packed
    # The first n_kept rows, and then a task_rows for each thread, in which the others pass through.
    cdef Index n_kept
    cdef int16_t *integers
    cdef Quantized *stored
    cdef PerThread floats

    cdef int set_up(self) except -1:
        cdef Index n = self.rows.n_samples, d = self.rows.n_features, n_rows
        cdef int threads = self.rows.n_threads
        cdef float error = 1.03 * sqrt(d) / (2 * INT16_NORM) + 8 * UNIT_ROUNDOFF
        if self.rows.sparse or d > QUANTIZED_FEATURES:
            raise ValueError("IntegerScreen is for dense rows of limited width.")
        self.rescaling = Rescaling(self.rows)
        self.scale, self.pair_cost = self.rescaling.scale, (d + 8.0) / (3 * LANES)
        self.tolerance = Tolerance(self.error_scale * (error + 32 * UNIT_ROUNDOFF),
                                   self.error_scale * 2 * error, self.rescaling.floor, 2 * CANCELLATION)
        self.use_int8 = FAST_INT8 and d >= MIN_INT8_FEATURES
        self.width = padded_width(d)
        self.task_rows = max(BLOCK, min(QUANTIZED_TASK_ROWS, QUANTIZED_TASK_BYTES // (2 * self.width),
                                   n // (4 * threads)) // BLOCK * BLOCK)
        self.n_kept = n if self.keeps_state else 0
        if self.n_kept * self.copy_bytes() > self.memory - n * self.bound_bytes():
            self.n_kept = max(self.memory - n * self.bound_bytes(), 0) // (
                self.copy_bytes() * self.task_rows) * self.task_rows
        self.memory -= self.n_kept * self.copy_bytes()
        n_rows = min(n, self.n_kept + threads * self.task_rows)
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
        """Where the task_rows of rows from `start` is stored."""
        cdef Index n_places = self.n_kept + self.rows.n_threads * self.task_rows
        if start < self.n_kept or self.rows.n_samples <= n_places:
            return start
        return self.n_kept + thread * self.task_rows

    @cython.final
    cdef int plan_panels(self, Index count, Index width, bint with_int8) except -1:
        self.panels = Int16Panels(self.rescaling, count, width, self.rows.n_threads)
        self.int8_panels = (
            Int8Panels(self.panels, self.error_scale, self.rows.n_threads) if with_int8 else None)
        return 0

    @cython.final
    cdef void put_center(self, Index slot, const double *center, int thread) noexcept nogil:
        cdef Quantized stored = self.panels.put(slot, center, thread)
        if self.int8_panels is not None:
            self.int8_panels.put(slot, stored, thread)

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
            if not self.rescaling.reads_floats:
                x = (self.rows.read(start + done, count, thread) if listed == NULL
                     else self.rows.gather(start, listed + done, count, thread)).values
            for i in range(done, done + count):
                r = i if listed == NULL else listed[i]
                if self.rescaling.reads_floats:
                    # A value that is not finite makes a close call, whose read then notices it.
                    self.rescaling.place_floats(<float *>self.rows.address(start + r), placed)
                else:
                    self.rescaling.place(x + (i - done) * d, placed)
                following = r + ahead if listed == NULL else listed[min(i + ahead, size - 1)]
                self.stored[place + r] = quantize(
                    placed, d, LARGEST_ROW_SQUARE, self.integers + (place + r) * self.width,
                    self.rows.address(min(start + following, self.rows.n_samples - 1)), step)
            done += count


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
