# Where rows come from: an array, a file that is read a page at a time, or a sparse matrix.

@cython.final
cdef class DenseRows(Rows):
    """The rows of a matrix with any strides."""

    def __init__(self, cnp.ndarray X not None, cnp.ndarray weights, cnp.ndarray index,
                 bint cosine, int n_threads):
        self.describe(X, X.shape[0], X.shape[1], weights, index, cosine, n_threads)
        self.row_bytes = X.strides[0]
        self.column_step = X.strides[1] // self.itemsize if self.n_features > 1 else 1
        self.per_read = max(1, READ_SIZE // self.n_features)
        if self.column_step != 1:
            self.per_read = max(self.per_read, 16)  # use all of each column's cache line
        self.per_read = min(self.per_read, BLOCK, self.n_samples)
        self.row_cost = self.n_features + 8
        self.scratch = self.arena.take_each(n_threads, 8 * self.per_read * self.n_features)

    cdef Row fetch(self, Index start, const int32_t *listed, Index count,
                   int thread) noexcept nogil:
        cdef Index d = self.n_features, r, j
        cdef double *out = <double *>part_of(self.scratch, thread)
        cdef const char *first = self.address(start)
        cdef bint evenly_spaced = listed == NULL and (self.index == NULL or count == 1)
        cdef const char *sources[BLOCK]
        if evenly_spaced and self.column_step == 1 and (
                count == 1 or self.row_bytes == d * self.itemsize):
            if self.itemsize == 8:
                return Row(<const double *>first, NULL, d)
            widen_packed(first, self.itemsize, out, count * d)
        elif evenly_spaced and self.column_step != 1 and count > 1:
            for j in range(d):
                widen(first + j * self.column_step * self.itemsize, self.itemsize,
                      self.row_bytes // self.itemsize, out + j, d, count)
        else:
            # Ask for all the rows before waiting for any.
            for r in range(count):
                sources[r] = self.address(start + (r if listed == NULL else listed[r]))
                prefetch_range(sources[r], d * self.itemsize if self.column_step == 1 else 1)
            if self.column_step != 1:
                for r in range(count):
                    widen(sources[r], self.itemsize, self.column_step, out + r * d, 1, d)
            elif d < DOUBLE_LANES:
                widen_rows(sources, self.itemsize, out, count, d & (DOUBLE_LANES - 1))
            else:
                widen_rows(sources, self.itemsize, out, count, d)
        return Row(out, NULL, d)


cdef inline void widen_rows(const char **sources, int itemsize, double *out, Index count,
                            Index d) noexcept nogil:
    cdef Index r
    for r in range(count):
        widen(sources[r], itemsize, 1, out + r * d, 1, d)


cdef struct OpenPage:
    Index first
    Index size
    const char *values


@cython.final
cdef class PagedRows(Rows):
    """The rows of a file. A page is asked of `pages` only when one of its rows is needed."""

    cdef object pages
    cdef list held  # each thread's page
    cdef PerThread open_pages

    def __init__(self, pages, cnp.ndarray weights, cnp.ndarray index, bint cosine, int n_threads):
        self.describe(np.empty(0, pages.dtype), pages.shape[0], pages.shape[1], weights, index,
                      cosine, n_threads)
        self.per_read = max(1, min(READ_SIZE // self.n_features, BLOCK, self.n_samples))
        self.row_cost = 4 * self.n_features + 8  # waiting for the file counts too
        self.scratch = self.arena.take_zeros_each(n_threads, 8 * self.per_read * self.n_features)
        self.pages, self.held = pages, [None] * n_threads
        self.open_pages = self.arena.take_zeros_each(n_threads, sizeof(OpenPage))

    cdef Row fetch(self, Index start, const int32_t *listed, Index count,
                   int thread) noexcept nogil:
        cdef OpenPage *page = <OpenPage *>part_of(self.open_pages, thread)
        cdef double *out = <double *>part_of(self.scratch, thread)
        cdef Index d = self.n_features, r, i
        for r in range(count):
            i = self.stored_row(start + (r if listed == NULL else listed[r]))
            if not (0 <= i - page.first < page.size or self.unusable):
                with gil:
                    self.turn_to(i, page, thread)
            if 0 <= i - page.first < page.size:
                widen_packed(page.values + (i - page.first) * d * self.itemsize, self.itemsize,
                             out + r * d, d)
        return Row(out, NULL, d)

    cdef void turn_to(self, Index row, OpenPage *page, int thread) noexcept:
        cdef cnp.ndarray values
        page.size, self.held[thread] = 0, None
        try:
            page.first, values = self.pages.holding(row)
            page.values = <char *>data_of(
                values, self.pages.dtype.num, len(values) * self.n_features)
            page.size, self.held[thread] = len(values), values
        except BaseException as error:  # Ctrl-C too; the pass raises it as it ends
            self.failure, self.unusable = error, NAN


@cython.final
cdef class SparseRows(Rows):
    """The rows of a valid CSR matrix without repeated entries, read one at a time."""

    cdef const int64_t *starts
    cdef const void *columns
    cdef bint has_int64_columns
    cdef Index longest
    cdef PerThread column_scratch

    def __init__(self, cnp.ndarray values not None, cnp.ndarray columns not None,
                 cnp.ndarray starts not None, Index n_features, cnp.ndarray weights,
                 cnp.ndarray index, bint cosine, int n_threads):
        cdef Index n_stored = starts.shape[0] - 1, n_values = values.shape[0], i, row
        self.describe(values, n_stored, n_features, weights, index, cosine, n_threads)
        self.data = <char *>data_of(values, cnp.PyArray_TYPE(values), n_values)
        self.has_int64_columns = cnp.PyArray_ITEMSIZE(columns) == 8
        self.columns = data_of(
            columns, cnp.NPY_INT64 if self.has_int64_columns else cnp.NPY_INT32, n_values)
        self.starts = <int64_t *>data_of(starts, cnp.NPY_INT64, n_stored + 1)
        self.borrowed += [columns, starts]
        for i in range(self.n_samples):
            row = self.stored_row(i)
            self.longest = max(self.longest, self.starts[row + 1] - self.starts[row])
        self.sparse, self.per_read = True, 1
        self.row_cost = 4 * n_values // n_stored + 16
        self.scratch = self.arena.take_each(n_threads, 8 * self.longest)
        self.column_scratch = self.arena.take_each(n_threads, 4 * self.longest)

    cdef Row fetch(self, Index start, const int32_t *listed, Index count,
                   int thread) noexcept nogil:
        cdef Index first = self.starts[self.stored_row(start)], j
        cdef Index size = self.starts[self.stored_row(start) + 1] - first
        cdef double *values = <double *>part_of(self.scratch, thread)
        cdef int32_t *columns = <int32_t *>part_of(self.column_scratch, thread)
        widen_packed(self.data + first * self.itemsize, self.itemsize, values, size)
        if not self.has_int64_columns:
            return Row(values, <const int32_t *>self.columns + first, size)
        for j in range(size):
            columns[j] = <int32_t>(<const int64_t *>self.columns)[first + j]
        return Row(values, columns, size)
