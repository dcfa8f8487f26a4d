# The input, read in its own dtype and layout. Kernels see it as float64, a few rows at a time.

# Below this, no sum of squares can overflow for any number of rows and columns.
cdef double LARGEST_VALUE = 1e140
MAX_MAGNITUDE = LARGEST_VALUE


class UnusableValueError(ValueError):
    """A value is NaN, infinite or too large. Python finds out which, and says so."""


cdef bint all_usable(const double *values, Index count) noexcept nogil:
    cdef Index whole = count // DOUBLE_LANES * DOUBLE_LANES, j
    cdef vint usable = splat_i(-1)
    for j from 0 <= j < whole by DOUBLE_LANES:
        usable = usable & less_d(magnitude_d(load_d(values + j)), splat_d(LARGEST_VALUE))
    for j in range(whole, count):
        if not fabs(values[j]) < LARGEST_VALUE:
            return False
    return mask_bits(usable) == ALL_LANES


cdef bint all_usable_or_missing(const double *values, Index count) noexcept nogil:
    cdef Index n_unusable = 0, j
    for j in range(count):
        n_unusable += fabs(values[j]) >= LARGEST_VALUE
    return n_unusable == 0


cdef void copy_dense(Row row, Index n_features, double *out) noexcept nogil:
    cdef Index j
    if row.columns == NULL:
        memcpy(out, row.values, sizeof(double) * n_features)
        return
    memset(out, 0, sizeof(double) * n_features)
    for j in range(row.size):
        out[row.columns[j]] = row.values[j]


cdef class Rows:
    """Weighted rows, or the subset `index` of them. One object serves one Python thread.

    With `cosine`, rows are scaled to unit length as they are read. Subclasses say where the
    values come from, in `fetch`.
    """

    cdef readonly Index n_samples, n_features
    cdef readonly int n_threads
    cdef Team team
    cdef readonly bint cosine, sparse
    cdef readonly bint missing  # whether NaN marks a missing cell
    cdef const double *fill  # [column]: for the missing cells of a row that becomes a centre
    cdef readonly Index row_cost  # values in a typical row, plus its overhead
    cdef double unevenness  # how many times that the longest row costs
    # Until a full pass has vouched for the values, each read checks them.
    cdef public bint trusted
    cdef public object explain  # gives the error to raise for an unusable value
    cdef Index per_read  # the most rows that one read may ask for
    cdef Format format  # of the values, or one that holds them all
    cdef const char *data
    cdef Index row_bytes  # zero unless each row lies in one piece at `address`
    cdef const double *weights
    cdef const cnp.npy_intp *index
    cdef Flag unusable
    cdef Errands errands  # None unless reading calls Python
    cdef PerThread scratch
    cdef Arena arena
    cdef object borrowed

    cdef int describe(self, Index n_stored, Index n_features, cnp.ndarray weights,
                      cnp.ndarray index, bint cosine, int n_threads) except -1:
        self.n_samples = n_stored if index is None else cnp.PyArray_SIZE(index)
        self.n_features, self.cosine, self.n_threads = n_features, cosine, n_threads
        self.team, self.unevenness = Team(size=n_threads, gives_way=False), 1
        self.weights = <double *>data_of(weights, cnp.NPY_FLOAT64, self.n_samples)
        self.index = <cnp.npy_intp *>data_of(index, cnp.NPY_INTP, self.n_samples)
        self.borrowed, self.arena, self.explain = [weights, index], Arena(), UnusableValueError
        return 0

    def give_way(self):
        """From now on, use fewer threads while the machine is busy."""
        self.team.gives_way = True

    def allow_missing(self, cnp.ndarray fill not None):
        """For dense, Euclidean rows. The quantised screen and most scorers cannot take them."""
        self.missing, self.fill = True, <double *>data_of(fill, cnp.NPY_FLOAT64, self.n_features)
        self.borrowed.append(fill)

    cdef int plan_dense_reads(self, Index fewest_rows) except -1:
        cdef Index d = self.n_features
        self.per_read = max(1, min(max(READ_SIZE // d, fewest_rows), BLOCK, self.n_samples))
        self.row_cost = d + 8
        self.scratch = self.arena.take_each(self.n_threads, sizeof(double) * self.per_read * d)
        return 0

    cdef Row fetch(self, Index start, const int32_t *listed, Index count,
                   int thread) noexcept nogil:
        abort()

    @cython.final
    cdef inline Row read(self, Index start, Index count, int thread) noexcept nogil:
        """The first of `count` rows that follow each other in memory until the next read."""
        return self.gather(start, NULL, count, thread)

    @cython.final
    cdef inline Row gather(self, Index start, const int32_t *listed, Index count,
                           int thread) noexcept nogil:
        """Like `read`, for the rows start + listed[r], which ascend. NULL lists them all."""
        cdef double *out = <double *>part_of(self.scratch, thread)
        cdef Index r
        cdef Row row
        if listed != NULL and listed[count - 1] - listed[0] == count - 1:
            start, listed = start + listed[0], NULL
        row = self.fetch(start, listed, count, thread)
        if not self.trusted and not all_usable(row.values, count * row.size) and not (
                self.missing and all_usable_or_missing(row.values, count * row.size)):
            raise_flag(&self.unusable)
        if self.cosine:
            for r in range(count):
                scale_to_unit(row.values + r * row.size, out + r * row.size, row.size)
            row.values = out
        return row

    @cython.final
    cdef inline double weight(self, Index i) noexcept nogil:
        return 1.0 if self.weights == NULL else self.weights[i]

    @cython.final
    cdef inline Index stored_row(self, Index i) noexcept nogil:
        return i if self.index == NULL else self.index[i]

    @cython.final
    cdef inline const char *address(self, Index i) noexcept nogil:
        return self.data + self.stored_row(i) * self.row_bytes

    @cython.final
    cdef inline void prefetch_row(self, Index i) noexcept nogil:
        prefetch_range(self.address(i),
                       min(self.n_features * size_of_format(self.format), PREFETCH_BYTES))

    @cython.final
    cdef inline bint has_float_rows(self) noexcept nogil:
        """Whether each row lies at its address as float32, just as kernels should see it."""
        return self.format == FLOAT32 and self.row_bytes != 0 and not (self.cosine or self.missing)

    @cython.final
    cdef int run(self, Task task, object owner, Index n_tasks, double cost) except -1:
        """Run a pass that reads these rows."""
        run_tasks(task, owner, n_tasks, cost, self.team, self.errands, self.unevenness)
        return self.raise_any_fault()

    @cython.final
    cdef int raise_any_fault(self) except -1:
        if self.errands is not None and self.errands.failure is not None:
            raise self.errands.failure
        if is_raised(&self.unusable):
            raise self.explain()
        return 0

    cdef void copy_filled(self, Index i, double *out) noexcept:
        cdef Index j
        copy_dense(self.read(i, 1, 0), self.n_features, out)
        for j in range(self.n_features if self.missing else 0):
            out[j] = out[j] if out[j] == out[j] else self.fill[j]

    cdef cnp.ndarray all_dense(self):
        """Dense rows as a float64 matrix."""
        cdef cnp.ndarray out = new_matrix(self.n_samples, self.n_features, cnp.NPY_FLOAT64)
        cdef Index d = self.n_features, first, count
        for first from 0 <= first < self.n_samples by self.per_read:
            count = min(self.per_read, self.n_samples - first)
            memcpy(<double *>out.data + first * d, self.read(first, count, 0).values, 8 * count * d)
        self.raise_any_fault()
        return out

    def dense(self, indices):
        """Some rows as a float64 matrix, as the kernels see them, with missing cells filled."""
        cdef cnp.ndarray out = new_matrix(len(indices), self.n_features, cnp.NPY_FLOAT64)
        cdef double *target = <double *>cnp.PyArray_DATA(out)
        cdef Index i
        for i in indices:
            if not 0 <= i < self.n_samples:
                raise IndexError(i)
            self.copy_filled(i, target)
            target += self.n_features
        self.raise_any_fault()
        return out
