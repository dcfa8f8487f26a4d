# What is known of rows in which NaN marks a missing cell.

cdef enum:
    # What each part sums for each column, over the observed cells of rows that have weight.
    WEIGHT
    WEIGHTED_DEVIATION
    N_OBSERVED
    DEVIATION
    SQUARED_DEVIATION
    REFERENCE  # no sum: the first observed value, from which deviations are taken
    N_COLUMN_SUMS


cdef inline int32_t add_observed(const double *x, Index d, double weight,
                                 vdouble *sums) noexcept nogil:
    """Add a row to sums that lie by [vector of columns, kind], and count its missing cells."""
    cdef vdouble values, deviation, ones, zero = splat_d(0)
    cdef vint is_observed
    cdef int32_t n_missing = 0
    cdef Index j
    for j from 0 <= j < d by DOUBLE_LANES:
        values = load_d(x + j) if j + DOUBLE_LANES <= d else load_first_d(x + j, d - j)
        is_observed = equal_d(values, values)
        n_missing += DOUBLE_LANES - count_bits(mask_bits(is_observed)) // 2
        if weight > 0:
            sums[REFERENCE] = pick_d(
                equal_d(sums[N_OBSERVED], zero), values, sums[REFERENCE])
            deviation = pick_d(is_observed, values - sums[REFERENCE], zero)
            ones = pick_d(is_observed, splat_d(1), zero)
            sums[WEIGHT] += splat_d(weight) * ones
            sums[WEIGHTED_DEVIATION] += splat_d(weight) * deviation
            sums[N_OBSERVED] += ones
            sums[DEVIATION] += deviation
            sums[SQUARED_DEVIATION] += deviation * deviation
        sums += N_COLUMN_SUMS
    return n_missing


@cython.final
cdef class Observed:
    """One pass over dense rows that allow missing cells. It checks the other values."""

    cdef readonly cnp.ndarray counts  # [row]: of its observed cells
    cdef readonly cnp.ndarray means  # [column]: weighted, or 0 if nothing is observed
    cdef readonly double variance  # unweighted, averaged over the columns that have any
    cdef Rows rows
    cdef Index part_rows
    cdef PerThread parts

    def __init__(self, Rows rows not None):
        cdef Index n = rows.n_samples, d = rows.n_features, n_columns = 0, j
        cdef Index n_parts = max(1, min(STATS_PARTS, n // TASK_ROWS, (1 << 18) // d))
        cdef Arena arena = Arena()
        cdef double variance
        self.rows, self.part_rows = rows, ceil_div(n, n_parts)
        self.counts, self.means = new_vector(n, cnp.NPY_INT32), np.zeros(d)
        self.parts = arena.take_zeros_each(
            n_parts, VECTOR_BYTES * N_COLUMN_SUMS * ceil_div(d, DOUBLE_LANES))
        rows.run(run_observe_part, self, n_parts, 3.0 * n * rows.row_cost)
        for j in range(d):
            variance = self.pool_column(j, n_parts)
            if variance >= 0:
                self.variance, n_columns = self.variance + variance, n_columns + 1
        self.variance /= max(n_columns, 1)

    cdef void observe_part(self, Index part, int thread) noexcept nogil:
        cdef Index d = self.rows.n_features, start = part * self.part_rows, first, size, i
        cdef Index stop = min(start + self.part_rows, self.rows.n_samples)
        cdef vdouble *sums = <vdouble *>part_of(self.parts, part)
        cdef const double *x
        for first from start <= first < stop by self.rows.per_read:
            size = min(self.rows.per_read, stop - first)
            x = self.rows.read(first, size, thread).values
            for i in range(first, first + size):
                (<int32_t *>self.counts.data)[i] = d - add_observed(x, d, self.rows.weight(i), sums)
                x += d

    cdef double pool_column(self, Index j, Index n_parts) noexcept:
        """Set a column's mean, and give its variance, or -1 if nothing is observed."""
        cdef Index place = j // DOUBLE_LANES * N_COLUMN_SUMS * DOUBLE_LANES + j % DOUBLE_LANES
        cdef Index part, kind
        cdef double reference = 0, weight = 0, weighted = 0, count = 0, total = 0, squares = 0, step
        cdef double[N_COLUMN_SUMS] sums
        for part in range(n_parts):
            for kind in range(N_COLUMN_SUMS):
                sums[kind] = (<double *>part_of(self.parts, part))[place + kind * DOUBLE_LANES]
            if sums[N_OBSERVED]:
                reference = reference if count else sums[REFERENCE]
                step = sums[REFERENCE] - reference
                weight += sums[WEIGHT]
                weighted += sums[WEIGHTED_DEVIATION] + step * sums[WEIGHT]
                count += sums[N_OBSERVED]
                total += sums[DEVIATION] + step * sums[N_OBSERVED]
                squares += sums[SQUARED_DEVIATION] + step * (
                    2 * sums[DEVIATION] + step * sums[N_OBSERVED])
        if not count:
            return -1
        (<double *>self.means.data)[j] = reference + weighted / weight
        return max(squares / count - (total / count) * (total / count), 0.0)


cdef void run_observe_part(void *owner, Index task, int thread) noexcept nogil:
    (<Observed>owner).observe_part(task, thread)
