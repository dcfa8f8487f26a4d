# The input, read in its own dtype and layout. Kernels see it as float64, a few rows at a time.

ctypedef fused Stored:
    double
    float
    uint16_t  # the bits of a float16
    uint8_t

cdef enum:
    # Values per read: the float64 copy stays in the first-level cache.
    READ_SIZE = 1024

# Below this, no sum of squares can overflow for any number of rows and columns.
cdef double LARGEST_VALUE = 1e140
MAX_MAGNITUDE = LARGEST_VALUE


cdef object unusable_values(str name, double example):
    if example != example:
        return ValueError(f"Input {name} contains NaN. Fill in or drop the missing values.")
    if fabs(example) == INFINITY:
        return ValueError(f"Input {name} contains infinity.")
    return ValueError(f"Input {name} contains {example:g}. Squared distances between values "
                      f"beyond {LARGEST_VALUE:g} overflow float64. Rescale the data.")


cdef inline float half_to_float(uint16_t half) noexcept nogil:
    cdef uint32_t size = half & 0x7fff
    cdef uint32_t bits = (size << 13) + (0x70000000 if size >= 0x7c00 else 0x38000000)
    cdef float value
    memcpy(&value, &bits, 4)
    value = <int32_t>size * <float>(1.0 / (1 << 24)) if size < 0x400 else value
    return -value if half & 0x8000 else value


cdef inline void widen_as(const Stored *source, Index step, double *out, Index out_step,
                          Index count) noexcept nogil:
    cdef Index j
    for j in range(count):
        if Stored is uint16_t:
            out[j * out_step] = half_to_float(source[j * step])
        else:
            out[j * out_step] = <double>source[j * step]


cdef inline void widen(const char *source, int itemsize, Index step, double *out, Index out_step,
                       Index count) noexcept nogil:
    """Copy values to float64. Each of the four dtypes has its own item size."""
    if itemsize == 4:
        widen_as(<const float *>source, step, out, out_step, count)
    elif itemsize == 8:
        widen_as(<const double *>source, step, out, out_step, count)
    elif itemsize == 1:
        widen_as(<const uint8_t *>source, step, out, out_step, count)
    else:
        widen_as(<const uint16_t *>source, step, out, out_step, count)


cdef void widen_packed(const char *source, int itemsize, double *out, Index count) noexcept nogil:
    widen(source, itemsize, 1, out, 1, count)


cdef void note_unusable(double *example, const double *values, Index count) noexcept nogil:
    """Store a value that is NaN, infinite or too large, if there is one."""
    cdef vint usable = splat_i(-1)
    cdef Index j = 0
    while j + DOUBLE_LANES <= count:
        usable = usable & less_d(magnitude_d(load_d(values + j)), splat_d(LARGEST_VALUE))
        j += DOUBLE_LANES
    for j in range(j if mask_bits(usable) == ALL_LANES else 0, count):
        if not fabs(values[j]) < LARGEST_VALUE:
            example[0] = values[j]


cdef int stored_itemsize(cnp.ndarray values) except -1:
    if not (cnp.PyArray_ISBEHAVED_RO(values) and cnp.PyArray_TYPE(values) in (
            cnp.NPY_FLOAT64, cnp.NPY_FLOAT32, cnp.NPY_FLOAT16, cnp.NPY_UINT8)):
        raise TypeError("Kernels read aligned, native float64, float32, float16 or uint8.")
    return cnp.PyArray_ITEMSIZE(values)


cdef class Rows:
    """Weighted rows, or the subset `index` of them. One object serves one Python thread.

    With `cosine`, rows are scaled to unit length as they are read.
    """

    cdef readonly Index n_samples, n_features
    cdef readonly int n_threads
    cdef readonly bint cosine, sparse
    cdef Index per_read  # the most rows that one read may ask for
    cdef readonly Index row_cost  # values in a typical row, plus its overhead
    cdef const char *data
    cdef int itemsize
    cdef Index row_bytes, column_step  # zero unless the rows lie in one array
    cdef const double *weights
    cdef const cnp.npy_intp *index
    # Until a survey has vouched for the values, each read checks them, which saves a pass.
    cdef public bint trusted
    cdef double unusable
    cdef object failure  # what went wrong in reading, if `unusable` is not to blame
    cdef PerThread scratch
    cdef Arena arena
    cdef object borrowed

    cdef int describe(self, cnp.ndarray values, Index n_stored, Index n_features,
                      cnp.ndarray weights, cnp.ndarray index, bint cosine, int n_threads) except -1:
        self.n_samples = n_stored if index is None else cnp.PyArray_SIZE(index)
        self.n_features, self.cosine, self.n_threads = n_features, cosine, n_threads
        self.data, self.itemsize = <char *>cnp.PyArray_DATA(values), stored_itemsize(values)
        self.weights = <double *>data_of(weights, cnp.NPY_FLOAT64, self.n_samples)
        self.index = <cnp.npy_intp *>data_of(index, cnp.NPY_INTP, self.n_samples)
        self.borrowed = [values, weights, index]
        self.arena = Arena()
        return 0

    cdef Row fetch(self, Index start, const int32_t *listed, Index count,
                   int thread) noexcept nogil:
        return Row(NULL, NULL, 0)

    @cython.final
    cdef inline Row read(self, Index start, Index count, int thread) noexcept nogil:
        """The first of `count` rows that follow each other in memory until the next read."""
        return self.gather(start, NULL, count, thread)

    @cython.final
    cdef inline Row gather(self, Index start, const int32_t *listed, Index count,
                           int thread) noexcept nogil:
        """Like `read`, for the rows start + listed[r], which ascend. NULL lists them all."""
        cdef Row row
        if listed != NULL and listed[count - 1] - listed[0] == count - 1:
            start, listed = start + listed[0], NULL
        row = self.fetch(start, listed, count, thread)
        cdef double *out = <double *>part_of(self.scratch, thread)
        cdef Index r
        if not self.trusted:
            note_unusable(&self.unusable, row.values, count * row.size)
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
    cdef inline bint has_float_rows(self) noexcept nogil:
        """Whether each row lies at its address as float32, just as kernels should see it."""
        return self.itemsize == 4 and self.column_step == 1 and not self.cosine

    @cython.final
    cdef int run(self, Task task, object owner, Index n_tasks, double cost) except -1:
        """Run a pass that reads these rows."""
        run_tasks(task, owner, n_tasks, cost, self.n_threads)
        return self.refuse_unusable()

    @cython.final
    cdef int refuse_unusable(self) except -1:
        if self.unusable:
            raise self.failure or unusable_values("X", self.unusable)
        return 0

    def dense(self, indices):
        """Some rows as a float64 matrix, as the kernels see them."""
        cdef cnp.ndarray out = np.zeros((len(indices), self.n_features))
        cdef double *target = <double *>cnp.PyArray_DATA(out)
        cdef Index i, j
        cdef Row row
        for i in indices:
            if not 0 <= i < self.n_samples:
                raise IndexError(i)
            row = self.read(i, 1, 0)
            for j in range(row.size):
                target[j if row.columns == NULL else row.columns[j]] = row.values[j]
            target += self.n_features
        self.refuse_unusable()
        return out
