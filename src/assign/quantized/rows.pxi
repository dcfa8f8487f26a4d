# The int16 copy of the rows, which the quantised screen and its seeding share.
#
# The tile measures between stored vectors. Each is within e times its norm of the true one,
# e = sqrt(d) / (2 INT16_NORM), so a distance r is off by e (|x| + |c|) <= e (2 |x| + r).


cdef inline Index quantized_bytes_per_row(Index d) noexcept nogil:
    return sizeof(int16_t) * padded_width(d) + sizeof(Quantized)


@cython.final
cdef class QuantizedRows:
    """As many of the first rows as fit in `copy_bytes`, and room for the others to pass through."""

    cdef Rows rows
    cdef Rescaling rescaling
    cdef Tolerance tolerance  # of the int16 tile
    cdef Index width  # values per stored row
    cdef Index task_rows
    cdef Index n_kept  # later rows are quantised anew in each pass, in a buffer for each thread
    cdef bint packed  # whether the kept rows have been stored
    cdef int16_t *integers  # [place, column]
    cdef Quantized *stored  # [place]
    cdef PerThread floats
    cdef Arena arena

    def __init__(self, Rows rows not None, Index copy_bytes, float error_scale):
        cdef Index n = rows.n_samples, d = rows.n_features, n_places
        cdef float error = INT16_STEP_MARGIN * sqrt(d) / (2 * INT16_NORM) + INT16_PLACING_ERROR
        if rows.sparse or d > QUANTIZED_FEATURES:
            raise ValueError("QuantizedRows is for dense rows of limited width.")
        self.rows, self.rescaling, self.arena = rows, Rescaling(rows), Arena()
        self.tolerance = Tolerance(
            relative=error_scale * (error + INT16_COMBINING_ERROR),
            per_norm=error_scale * 2 * error, floor=self.rescaling.floor,
            per_square=2 * CANCELLATION)
        self.width = padded_width(d)
        self.task_rows = rows_per_task(
            n, min(QUANTIZED_TASK_ROWS, QUANTIZED_TASK_BYTES // (2 * self.width)), rows.team)
        self.n_kept = copy_bytes // quantized_bytes_per_row(d)
        self.n_kept = n if self.n_kept >= n else self.n_kept // self.task_rows * self.task_rows
        n_places = min(n, self.n_kept + rows.n_threads * self.task_rows)
        self.integers = <int16_t *>self.arena.take(sizeof(int16_t) * self.width * n_places)
        self.stored = <Quantized *>self.arena.take(sizeof(Quantized) * n_places)
        self.floats = self.arena.take_zeros_each(rows.n_threads, sizeof(float) * scratch_width(d))

    cdef Index place_of(self, Index start, int thread) noexcept nogil:
        """Where the task's rows from `start` are stored."""
        cdef Index n_places = self.n_kept + self.rows.n_threads * self.task_rows
        if start < self.n_kept or self.rows.n_samples <= n_places:
            return start
        return self.n_kept + thread * self.task_rows

    cdef int pack_all(self) except -1:
        """For a copy that keeps every row."""
        cdef Index n = self.rows.n_samples
        if not self.packed:
            self.rows.run(run_pack_int16, self, ceil_div(n, self.task_rows),
                          <double>n * self.rows.row_cost)
        self.packed = True
        return 0

    cdef void pack_task(self, Index task, int thread) noexcept nogil:
        cdef Index start = task * self.task_rows
        self.pack(start, NULL, min(self.task_rows, self.rows.n_samples - start), start, thread)

    cdef void pack(self, Index start, const int32_t *listed, Index size, Index place,
                   int thread) noexcept nogil:
        """Store the rows start + listed[i] as numbers place + listed[i]. NULL lists them all."""
        cdef Index d = self.rows.n_features, done = 0, count, i, r
        cdef Index step = size_of_format(self.rows.format)
        cdef Index ahead = 1 + PREFETCH_BYTES // (d * step), following
        cdef float *placed = <float *>part_of(self.floats, thread)
        cdef const double *x = NULL
        while done < size:
            count = min(self.rows.per_read, size - done)
            if not self.rescaling.reads_floats:
                x = (self.rows.read(start + done, count, thread) if listed == NULL
                     else self.rows.gather(start, listed + done, count, thread)).values
            for i in range(done, done + count):
                r = listed_row(listed, i)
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


cdef void run_pack_int16(void *owner, Index task, int thread) noexcept nogil:
    (<QuantizedRows>owner).pack_task(task, thread)
