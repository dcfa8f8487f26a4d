# Each row's deciding distance to its own centre.

cdef double[BLOCK] UNIT_WEIGHTS
UNIT_WEIGHTS[:] = [1.0 for _ in range(BLOCK)]


cdef inline double block_total(Rows rows, Index start, const double *distances) noexcept nogil:
    """The weighted sum of the distances of one block of rows."""
    cdef const double *weights = UNIT_WEIGHTS
    if rows.weights != NULL:
        weights = rows.weights + start
    return dot(distances, weights, min(BLOCK, rows.n_samples - start))


@cython.final
cdef class Residuals:
    """The deciding distance of each row to the centre of its label, and their weighted sum.

    It is filled by `measure`, or by `Screen.assign` while the rows are in the cache.
    """

    cdef readonly cnp.ndarray distances  # None unless asked for
    cdef readonly cnp.ndarray block_peaks  # the same: the most in each block, among weighted rows
    cdef Rows rows
    cdef Index task_rows
    cdef Centers centers
    cdef const int32_t *labels
    cdef double *kept
    cdef cnp.ndarray block_totals

    def __init__(self, Rows rows not None, *, bint keep_distances=False, bint keep_peaks=False):
        self.rows, self.task_rows = rows, rows_per_task(rows.n_samples, TASK_ROWS, rows.team)
        self.block_totals = new_vector(ceil_div(rows.n_samples, BLOCK), cnp.NPY_FLOAT64)
        self.block_peaks = np.zeros_like(self.block_totals) if keep_peaks else None
        if keep_distances:
            self.distances = new_vector(rows.n_samples, cnp.NPY_FLOAT64)
            self.kept = <double *>cnp.PyArray_DATA(self.distances)

    def measure(self, Centers centers not None, cnp.ndarray labels not None):
        cdef Index n = self.rows.n_samples
        self.centers, self.labels = centers, <int32_t *>data_of(labels, cnp.NPY_INT32, n)
        self.rows.run(run_measure, self, ceil_div(n, self.task_rows),
                      <double>n * self.rows.row_cost)
        return self

    def total(self):
        return dd_total(<double *>cnp.PyArray_DATA(self.block_totals), self.block_totals.shape[0])

    cdef void measure_task(self, Index task, int thread) noexcept nogil:
        cdef Index start = task * self.task_rows
        self.measure_range(start, min(start + self.task_rows, self.rows.n_samples), thread)

    cdef void measure_range(self, Index start, Index stop, int thread) noexcept nogil:
        """`start` is at the edge of a block."""
        cdef double[BLOCK] passing
        cdef double *out
        cdef double peak
        cdef Index r
        while start < stop:
            out = &passing[0] if self.kept == NULL else self.kept + start
            measure_rows(self.rows, start, NULL, min(BLOCK, stop - start), &self.centers.table,
                         self.labels + start, 1, out, thread)
            (<double *>self.block_totals.data)[start // BLOCK] = block_total(self.rows, start, out)
            if self.block_peaks is not None:
                peak = 0
                for r in range(min(BLOCK, stop - start)):
                    peak = max(peak, out[r] if self.rows.weight(start + r) > 0 else 0)
                (<double *>self.block_peaks.data)[start // BLOCK] = peak
            start += BLOCK


cdef inline void measure_rows(Rows rows, Index start, const int32_t *listed, Index size,
                              const CenterTable *shared, const int32_t *labels, Index label_step,
                              double *out, int thread) noexcept nogil:
    """out[r]: the distance of the r-th of some rows to centre labels[r * label_step]."""
    cdef CenterTable table = shared[0]
    cdef Index d = table.n_features, done = 0, count, r
    cdef Row row
    if rows.has_float_rows() and d >= PARTIAL_SUMS:
        measure_floats(rows, start, listed, size, table.values, labels, label_step, out, thread)
        return
    while done < size:
        count = min(rows.per_read, size - done)
        row = (rows.read(start + done, count, thread) if listed == NULL
               else rows.gather(start, listed + done, count, thread))
        if rows.sparse or table.cosine or table.missing:
            for r in range(count):
                out[done + r] = deciding_distance(Row(row.values + r * d, row.columns, row.size),
                                                  &table, labels[(done + r) * label_step])
        # Constant widths unroll.
        elif d == 2:
            measure_dense(row.values, count, 2, table.values, labels + done * label_step,
                          label_step, out + done)
        elif d == 3:
            measure_dense(row.values, count, 3, table.values, labels + done * label_step,
                          label_step, out + done)
        else:
            measure_dense(row.values, count, d, table.values, labels + done * label_step,
                          label_step, out + done)
        done += count


cdef void measure_floats(Rows rows, Index start, const int32_t *listed, Index size,
                         const double *centers, const int32_t *labels, Index label_step,
                         double *out, int thread) noexcept nogil:
    """The same, straight from float32 rows."""
    cdef Index d = rows.n_features, ahead = 1 + PREFETCH_BYTES // (4 * d), r, i
    cdef bint scattered = listed != NULL or rows.index != NULL
    for r in range(size):
        if scattered and r + ahead < size:
            rows.prefetch_row(start + listed_row(listed, r + ahead))
        i = start + listed_row(listed, r)
        out[r] = ordered_sum(<const float *>rows.address(i), centers + labels[r * label_step] * d,
                             d, SQUARED_DIFFERENCES)
        if not out[r] < INFINITY:
            rows.read(i, 1, thread)  # which notices the cause


cdef inline void measure_dense(const double *x, Index count, Index d, const double *centers,
                               const int32_t *labels, Index label_step, double *out) noexcept nogil:
    cdef Index r
    for r in range(count):
        out[r] = ordered_sum(
            x + r * d, centers + labels[r * label_step] * d, d, SQUARED_DIFFERENCES)


cdef void run_measure(void *owner, Index task, int thread) noexcept nogil:
    (<Residuals>owner).measure_task(task, thread)
