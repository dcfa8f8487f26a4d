# Centres as the deciding distance needs them.


@cython.final
cdef class Centers:
    """A float matrix in float64, prepared for distances to `rows`.

    It may be read in place, so it must not change while this object is in use.
    """

    cdef readonly Index n_clusters
    cdef CenterTable table
    cdef const char *source
    cdef Format format  # of the source
    cdef Flag unusable
    cdef object borrowed
    cdef Arena arena

    def __init__(self, cnp.ndarray values not None, Rows rows not None):
        cdef Index k = values.shape[0], d = rows.n_features
        values = cnp.PyArray_FROM_OF(values, cnp.NPY_ARRAY_CARRAY_RO)
        self.source = <char *>data_of(values, cnp.PyArray_TYPE(values), k * d)
        self.n_clusters, self.format, self.arena = k, format_of(values), Arena()
        self.table = CenterTable(<double *>self.source, NULL, d, rows.cosine)
        if self.format == FLOAT64 and not rows.cosine:
            self.borrowed = values
        else:
            self.table.values = <double *>self.arena.take(sizeof(double) * k * d)
        if rows.sparse and not rows.cosine:
            self.table.norms = <CenterNorm *>self.arena.take(k * sizeof(CenterNorm))
        run_tasks(run_prepare_one, self, k, 0.5 * k * d, rows.n_threads)
        if is_raised(&self.unusable):
            raise UnusableValueError("A centre has a value that is NaN, infinite or too large.")

    cdef void prepare_one(self, Index c, int thread) noexcept nogil:
        cdef Index d = self.table.n_features, n_nonzero = 0, j
        cdef double *center = self.table.values + c * d
        if self.borrowed is None:
            convert_packed(
                self.source + c * d * size_of_format(self.format), self.format, center, d)
        if not all_usable(center, d):
            raise_flag(&self.unusable)
        if self.table.cosine:
            scale_to_unit(center, center, d)
        if self.table.norms != NULL:
            for j in range(d):
                n_nonzero += center[j] != 0
            self.table.norms[c] = CenterNorm(dd_squared_norm(center, d), n_nonzero)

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

    def squared_shift(self, Centers other not None):
        """The summed squared movement from another set of as many centres."""
        return squared_distance(
            self.table.values, other.table.values, self.n_clusters * self.table.n_features)


cdef void run_prepare_one(void *owner, Index task, int thread) noexcept nogil:
    (<Centers>owner).prepare_one(task, thread)
