# Centres as the deciding distance needs them.


@cython.final
cdef class Centers:
    """A float matrix in float64, prepared for distances to `rows`.

    It may be read in place, so it must not change while this object is in use. With the
    `previous` centres, it also finds their summed squared movement.
    """

    cdef readonly Index n_clusters
    cdef readonly double shift  # infinite if there are no previous centres, or not as many
    cdef CenterTable table
    cdef const double *previous
    cdef double *shifts  # [centre]
    cdef const char *source
    cdef Format format  # of the source
    cdef Flag unusable
    cdef object borrowed
    cdef Arena arena

    def __init__(self, cnp.ndarray values not None, Rows rows not None, Centers previous=None):
        cdef Index k = values.shape[0], d = rows.n_features
        values = cnp.PyArray_FROM_OF(values, cnp.NPY_ARRAY_CARRAY_RO)
        self.source = <char *>data_of(values, cnp.PyArray_TYPE(values), k * d)
        self.n_clusters, self.format, self.arena = k, format_of(values), Arena()
        self.table = CenterTable(<double *>self.source, NULL, d, rows.cosine, rows.missing)
        self.borrowed = values
        if self.format != FLOAT64 or rows.cosine:
            self.table.values = <double *>self.arena.take(sizeof(double) * k * d)
        if rows.sparse and not rows.cosine:
            self.table.norms = <CenterNorm *>self.arena.take(k * sizeof(CenterNorm))
        if previous is not None and previous.n_clusters == k:
            self.previous = previous.table.values
            self.shifts = <double *>self.arena.take(sizeof(double) * k)
        run_tasks(run_prepare_one, self, k, 0.5 * k * (d + 16), rows.team)
        self.shift = INFINITY if self.shifts == NULL else dd_total(self.shifts, k)
        if is_raised(&self.unusable):
            raise UnusableValueError("A centre has a value that is NaN, infinite or too large.")

    cdef void prepare_one(self, Index c, int thread) noexcept nogil:
        cdef Index d = self.table.n_features, n_nonzero = 0, j
        cdef double *center = self.table.values + c * d
        cdef bint is_usable = False
        if <char *>self.table.values != self.source:
            convert_packed(
                self.source + c * d * size_of_format(self.format), self.format, center, d)
        if self.table.norms != NULL:
            for j in range(d):
                n_nonzero += center[j] != 0
            self.table.norms[c] = CenterNorm(dd_squared_norm(center, d), n_nonzero)
            is_usable = self.table.norms[c].square.high < LARGEST_VALUE
        if not (is_usable or all_usable(center, d)):
            raise_flag(&self.unusable)
        if self.table.cosine:
            scale_to_unit(center, center, d)
        if self.shifts != NULL:
            self.shifts[c] = squared_distance(center, self.previous + c * d, d)

    cdef int become_row(self, Rows rows, Index i, Index last) except -1:
        """Make row i the only centre in place of row `last`, in the float64 it was made from."""
        cdef double *center = <double *>self.source
        cdef Index j
        cdef Row row
        if self.table.norms == NULL:
            rows.copy_filled(i, center)
            self.prepare_one(0, 0)
            return rows.raise_any_fault()
        # Sparse rows may have far more columns than values.
        row = rows.read(last, 1, 0)
        for j in range(row.size):
            center[row.columns[j]] = 0
        row = rows.read(i, 1, 0)
        for j in range(row.size):
            center[row.columns[j]] = row.values[j]
        self.table.norms[0] = sparse_norm(row)
        return rows.raise_any_fault()

    cdef inline const double *center(self, Index c) noexcept nogil:
        return self.table.values + c * self.table.n_features

    def closer_than(self, double limit):
        """Whether the centres differ from each other, but by under `limit`."""
        cdef Index d = self.table.n_features, c, j
        cdef const double *values = self.table.values
        cdef double spread = 0
        for c in range(1, self.n_clusters):
            for j in range(d):
                spread = max(spread, fabs(values[c * d + j] - values[j]))
                if spread >= limit:
                    return False
        return spread > 0


cdef void run_prepare_one(void *owner, Index task, int thread) noexcept nogil:
    (<Centers>owner).prepare_one(task, thread)
