# Where rows come from: an array, a frame's columns, a file's pages, or a sparse matrix.


def has_packed_rows(cnp.ndarray X not None):
    """Whether `DenseRows` can read this matrix."""
    return cnp.PyArray_ISBEHAVED_RO(X) and (
        X.shape[1] == 1 or X.strides[1] == cnp.PyArray_ITEMSIZE(X))


@cython.final
cdef class DenseRows(Rows):
    """The rows of an aligned, native matrix in which each row lies in one piece."""

    def __init__(self, cnp.ndarray X not None, cnp.ndarray weights=None, cnp.ndarray index=None,
                 bint cosine=False, int n_threads=1):
        if not has_packed_rows(X):
            raise TypeError("DenseRows needs packed rows. ColumnRows reads any layout.")
        self.describe(X.shape[0], X.shape[1], weights, index, cosine, n_threads)
        self.data, self.row_bytes, self.format = X.data, X.strides[0], format_of(X)
        self.borrowed.append(X)
        self.plan_dense_reads(1)

    cdef Row fetch(self, Index start, const int32_t *listed, Index count,
                   int thread) noexcept nogil:
        cdef Index d = self.n_features, size = size_of_format(self.format), r
        cdef double *out = <double *>part_of(self.scratch, thread)
        cdef Index[BLOCK] offsets
        cdef Cells cells
        if count == 1 or (listed == NULL and self.index == NULL and self.row_bytes == d * size):
            if self.format == FLOAT64:
                return Row(<const double *>self.address(start), NULL, d)
            convert_packed(self.address(start), self.format, out, count * d)
        else:
            # Ask for all the rows before waiting for any.
            for r in range(count):
                offsets[r] = self.stored_row(start + listed_row(listed, r)) * self.row_bytes
                prefetch_range(self.data + offsets[r], d * size)
            cells = Cells(self.data, &offsets[0], count, d, size, self.format)
            convert_cells(PACKED, &cells, out, d)
        return Row(out, NULL, d)


cdef struct Band:
    # Neighbouring columns that lie in one array.
    Cells cells
    Index row_step  # in bytes
    Layout layout


@cython.final
cdef class ColumnRows(Rows):
    """The rows of matrices that stand side by side, each with any dtype, strides and alignment."""

    cdef Band *bands
    cdef Index n_bands

    def __init__(self, list matrices not None, cnp.ndarray weights=None, cnp.ndarray index=None,
                 bint cosine=False, int n_threads=1):
        cdef cnp.ndarray X
        cdef Layout layout
        cdef Index d = 0
        for X in matrices:
            d += X.shape[1]
        self.describe(len(matrices[0]), d, weights, index, cosine, n_threads)
        self.borrowed.append(tuple(matrices))
        self.bands, self.format = <Band *>self.arena.take(len(matrices) * sizeof(Band)), FLOAT32
        for X in matrices:
            layout = (PACKED if X.strides[1] == cnp.PyArray_ITEMSIZE(X) else
                      SPACED if abs(X.strides[1]) < abs(X.strides[0]) else STRIDED)
            self.bands[self.n_bands] = Band(
                Cells(X.data, NULL, 0, X.shape[1], X.strides[1], format_of(X)), X.strides[0],
                layout if cnp.PyArray_ISNOTSWAPPED(X) else SWAPPED)
            self.n_bands += 1
            if not fits_float32(format_of(X)):
                self.format = FLOAT64
        self.plan_dense_reads(STRIDED_READ_ROWS)

    cdef Row fetch(self, Index start, const int32_t *listed, Index count,
                   int thread) noexcept nogil:
        cdef double *out = <double *>part_of(self.scratch, thread)
        cdef Index[BLOCK] offsets
        cdef Index column = 0, b, r
        cdef const Band *band
        cdef Cells cells
        for b in range(self.n_bands):
            band = self.bands + b
            if b == 0 or band.row_step != self.bands[b - 1].row_step:
                for r in range(count):
                    offsets[r] = self.stored_row(start + listed_row(listed, r)) * band.row_step
            cells = band.cells
            cells.row_offsets, cells.n_rows = offsets, count
            convert_cells(band.layout, &cells, out + column, self.n_features)
            column += cells.n_columns
        return Row(out, NULL, self.n_features)


cdef struct OpenPage:
    Index first
    Index size
    const char *values
    Format format


@cython.final
cdef class PagedRows(Rows):
    """The rows of a file. A page is asked of `pages` only when one of its rows is needed."""

    cdef object pages
    cdef list held  # each thread's page
    cdef PerThread open_pages

    def __init__(self, pages, cnp.ndarray weights=None, cnp.ndarray index=None, bint cosine=False,
                 int n_threads=1):
        self.describe(pages.shape[0], pages.shape[1], weights, index, cosine, n_threads)
        self.format = format_of(np.empty(0, pages.dtype))
        self.plan_dense_reads(1)
        self.row_cost += 3 * self.n_features  # waiting for the file counts too
        self.pages, self.held, self.errands = pages, [None] * n_threads, Errands()
        self.open_pages = self.arena.take_zeros_each(n_threads, sizeof(OpenPage))

    cdef Row fetch(self, Index start, const int32_t *listed, Index count,
                   int thread) noexcept nogil:
        cdef OpenPage *page = <OpenPage *>part_of(self.open_pages, thread)
        cdef double *out = <double *>part_of(self.scratch, thread)
        cdef Index d = self.n_features, r, i
        for r in range(count):
            i = self.stored_row(start + listed_row(listed, r))
            if not (0 <= i - page.first < page.size or is_raised(&self.unusable)):
                with gil:
                    self.turn_to(i, page, thread)
            if 0 <= i - page.first < page.size:
                convert_packed(page.values + (i - page.first) * d * size_of_format(page.format),
                               page.format, out + r * d, d)
            else:
                memset(out + r * d, 0, sizeof(double) * d)
        return Row(out, NULL, d)

    cdef void turn_to(self, Index row, OpenPage *page, int thread) noexcept:
        cdef cnp.ndarray values
        page.size, self.held[thread] = 0, None
        try:
            page.first, values = self.pages.cached(row) or self.errands.call(
                self.pages.holding, row, thread)
            page.values = <char *>data_of(
                values, cnp.PyArray_TYPE(values), len(values) * self.n_features)
            page.format, page.size, self.held[thread] = format_of(values), len(values), values
        except BaseException as error:  # Ctrl-C too; the pass raises it as it ends
            self.errands.fail(error)
            raise_flag(&self.unusable)


@cython.final
cdef class SparseRows(Rows):
    """The rows of a valid CSR matrix without repeated entries, read one at a time."""

    cdef const int64_t *starts
    cdef const void *columns
    cdef bint has_int64_columns
    cdef Index longest  # the most values in a row
    cdef PerThread column_scratch

    def __init__(self, cnp.ndarray values not None, cnp.ndarray columns not None,
                 cnp.ndarray starts not None, Index n_features, cnp.ndarray weights=None,
                 cnp.ndarray index=None, bint cosine=False, int n_threads=1):
        cdef Index n_stored = starts.shape[0] - 1, n_values = values.shape[0], i, row
        self.describe(n_stored, n_features, weights, index, cosine, n_threads)
        self.data = <char *>data_of(values, cnp.PyArray_TYPE(values), n_values)
        self.format, self.has_int64_columns = format_of(values), cnp.PyArray_ITEMSIZE(columns) == 8
        self.columns = data_of(
            columns, cnp.NPY_INT64 if self.has_int64_columns else cnp.NPY_INT32, n_values)
        self.starts = <int64_t *>data_of(starts, cnp.NPY_INT64, n_stored + 1)
        self.borrowed += [values, columns, starts]
        for i in range(self.n_samples):
            row = self.stored_row(i)
            self.longest = max(self.longest, self.starts[row + 1] - self.starts[row])
        self.sparse, self.per_read = True, 1
        self.row_cost = 4 * n_values // n_stored + 16
        self.unevenness = max((4.0 * self.longest + 16) / self.row_cost, 1)
        self.scratch = self.arena.take_each(n_threads, sizeof(double) * self.longest)
        self.column_scratch = self.arena.take_each(n_threads, sizeof(int32_t) * self.longest)

    cdef Row fetch(self, Index start, const int32_t *listed, Index count,
                   int thread) noexcept nogil:
        cdef Index first = self.starts[self.stored_row(start)], j
        cdef Index size = self.starts[self.stored_row(start) + 1] - first
        cdef Row row = Row(<const double *>self.data + first, NULL, size)
        cdef double *values = <double *>part_of(self.scratch, thread)
        cdef int32_t *columns = <int32_t *>part_of(self.column_scratch, thread)
        if self.format != FLOAT64:
            convert_packed(
                self.data + first * size_of_format(self.format), self.format, values, size)
            row.values = values
        if self.has_int64_columns:
            for j in range(size):
                columns[j] = <int32_t>(<const int64_t *>self.columns)[first + j]
            row.columns = columns
        else:
            row.columns = <const int32_t *>self.columns + first
        return row
