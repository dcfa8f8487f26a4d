# Centres as the deciding distance needs them, and each row's distance to its own.

cdef enum:
    BLOCKS_PER_TASK = 16
    TASK_ROWS = BLOCKS_PER_TASK * BLOCK

BLOCK_ROWS = BLOCK


@cython.final
cdef class Centers:
    """A float matrix in float64, prepared for distances to `rows`. It is copied unless `borrow`."""

    cdef readonly Index n_clusters
    cdef CenterTable table
    cdef const char *source
    cdef int itemsize
    cdef double unusable
    cdef object borrowed
    cdef Arena arena

    def __init__(self, cnp.ndarray values not None, Rows rows not None, bint borrow=False):
        cdef Index k = values.shape[0], d = rows.n_features
        values = cnp.PyArray_FROM_OF(values, cnp.NPY_ARRAY_CARRAY_RO)
        self.source = <char *>data_of(values, cnp.PyArray_TYPE(values), k * d)
        self.itemsize = stored_itemsize(values)
        self.n_clusters = k
        self.arena = Arena()
        self.table = CenterTable(<double *>self.source, NULL, d, rows.cosine)
        if borrow and self.itemsize == 8 and not rows.cosine:
            self.borrowed = values
        else:
            self.table.values = <double *>self.arena.take(8 * k * d)
        if rows.sparse and not rows.cosine:
            self.table.squared_norms = <DoubleDouble *>self.arena.take(k * sizeof(DoubleDouble))
        run_tasks(<Task>Centers.copy_one, self, k, 0.5 * k * d, rows.n_threads)
        if self.unusable:
            raise unusable_values("centers", self.unusable)

    cdef void copy_one(self, Index c, int thread) noexcept nogil:
        cdef Index d = self.table.n_features
        cdef double *center = self.table.values + c * d
        if self.borrowed is None:
            widen_packed(self.source + c * d * self.itemsize, self.itemsize, center, d)
        note_unusable(&self.unusable, center, d)
        if self.table.cosine:
            scale_to_unit(center, center, d)
        if self.table.squared_norms != NULL:
            self.table.squared_norms[c] = dd_squared_norm(center, d)

    cdef inline const double *center(self, Index c) noexcept nogil:
        return self.table.values + c * self.table.n_features

    def closer_than(self, double limit):
        """Whether the centres differ, from each other or else from zero, but by under `limit`."""
        cdef Index d = self.table.n_features, c, j
        cdef const double *values = self.table.values
        cdef double spread = 0, size = 0
        for c in range(1, self.n_clusters):
            for j in range(d):
                spread = max(spread, fabs(values[c * d + j] - values[j]))
                if spread >= limit:
                    return False
        for j in range(d):
            size = max(size, fabs(values[j]))
        return 0 < (spread or size) < limit

    def squared_shift(self, Centers other not None):
        """The summed squared movement from another set of as many centres."""
        return squared_distance(
            self.table.values, other.table.values, self.n_clusters * self.table.n_features)


cdef DoubleDouble dd_squared_norm(const double *x, Index size) noexcept nogil:
    cdef vdouble[SUM_VECTORS] high, low
    cdef vdouble term, both, part
    cdef DoubleDouble total = DoubleDouble(0, 0)
    cdef Index s, v, _
    for v in range(SUM_VECTORS):
        high[v] = low[v] = splat_d(0)
    for _ in range(size // PARTIAL_SUMS):
        for v in range(SUM_VECTORS):  # dd_add in each lane
            term = load_d(x + v * DOUBLE_LANES) * load_d(x + v * DOUBLE_LANES)
            both = high[v] + term
            part = both - high[v]
            low[v] = low[v] + ((high[v] - (both - part)) + (term - part))
            high[v] = both
        x += PARTIAL_SUMS
    for s in range(size % PARTIAL_SUMS):
        total = dd_add(total, x[s] * x[s])
    for s in range(PARTIAL_SUMS):
        total = dd_add(dd_add(total, lane_d(high[s // DOUBLE_LANES], s % DOUBLE_LANES)),
                         lane_d(low[s // DOUBLE_LANES], s % DOUBLE_LANES))
    return total


cdef double[BLOCK] UNIT_WEIGHTS
UNIT_WEIGHTS[:] = [1.0 for _ in range(BLOCK)]


cdef inline double block_total(Rows rows, Index start, const double *distances) noexcept nogil:
    """The weighted sum of the distances of one block of rows."""
    cdef const double *weights = UNIT_WEIGHTS
    if rows.weights != NULL:
        weights = rows.weights + start
    return dot(distances, weights, min(BLOCK, rows.n_samples - start))


cdef double dd_total(const double *terms, Index count) noexcept nogil:
    cdef DoubleDouble total = DoubleDouble(0, 0)
    cdef Index i
    for i in range(count):
        total = dd_add(total, terms[i])
    return total.high + total.low


@cython.final
cdef class Residuals:
    """The deciding distance of each row to the centre of its label, and their weighted sum.

    It is filled by `measure`, or by `Screen.assign` while the rows are in the cache.
    """

    cdef readonly cnp.ndarray distances  # None unless asked for
    cdef readonly cnp.ndarray block_peaks  # the same: the most in each block, among weighted rows
    cdef Rows rows
    cdef Centers centers
    cdef const int32_t *labels
    cdef double *kept
    cdef cnp.ndarray block_totals

    def __init__(self, Rows rows not None, bint keep_distances, bint keep_peaks=False):
        self.rows = rows
        self.block_totals = new_vector(ceil_div(rows.n_samples, BLOCK), cnp.NPY_FLOAT64)
        self.block_peaks = np.zeros_like(self.block_totals) if keep_peaks else None
        if keep_distances:
            self.distances = new_vector(rows.n_samples, cnp.NPY_FLOAT64)
            self.kept = <double *>cnp.PyArray_DATA(self.distances)

    def measure(self, Centers centers not None, cnp.ndarray labels not None):
        cdef Index n = self.rows.n_samples
        self.centers, self.labels = centers, <int32_t *>data_of(labels, cnp.NPY_INT32, n)
        self.rows.run(<Task>Residuals.measure_task, self, ceil_div(n, TASK_ROWS),
                      <double>n * self.rows.row_cost)
        return self

    def total(self):
        return dd_total(<double *>cnp.PyArray_DATA(self.block_totals), self.block_totals.shape[0])

    cdef void measure_task(self, Index task, int thread) noexcept nogil:
        self.measure_range(
            task * TASK_ROWS, min((task + 1) * TASK_ROWS, self.rows.n_samples), thread)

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
        if rows.sparse or table.cosine:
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
            i = start + (r + ahead if listed == NULL else listed[r + ahead])
            prefetch_range(rows.address(i), min(4 * d, PREFETCH_BYTES))
        i = start + (r if listed == NULL else listed[r])
        out[r] = ordered_sum(
            <const float *>rows.address(i), centers + labels[r * label_step] * d, d, True)
        if not out[r] < INFINITY:
            rows.read(i, 1, thread)  # which notices the cause


cdef inline void measure_dense(const double *x, Index count, Index d, const double *centers,
                               const int32_t *labels, Index label_step, double *out) noexcept nogil:
    cdef Index r
    for r in range(count):
        out[r] = ordered_sum(x + r * d, centers + labels[r * label_step] * d, d, True)
