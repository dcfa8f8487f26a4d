# Working memory. It comes from NumPy, which raises MemoryError and asks for huge pages.


cdef inline Index ceil_div(Index a, Index b) noexcept nogil:
    return (a + b - 1) // b


cdef inline Index round_up(Index a, Index multiple) noexcept nogil:
    return ceil_div(a, multiple) * multiple


cdef inline void prefetch_range(const void *first, Index n_bytes) noexcept nogil:
    cdef Index offset
    for offset from 0 <= offset < n_bytes by CACHE_LINE:
        prefetch(<const char *>first + offset)


cdef cnp.ndarray new_vector(cnp.npy_intp size, int typenum):
    return cnp.PyArray_EMPTY(1, &size, typenum, 0)


cdef cnp.ndarray new_matrix(Index n_rows, Index n_columns, int typenum):
    cdef cnp.npy_intp[2] shape = [n_rows, n_columns]
    return cnp.PyArray_EMPTY(2, shape, typenum, 0)


cdef void *data_of(cnp.ndarray array, int typenum, Index size) except? NULL:
    """The first element of an array that the caller promises to be packed, or NULL for None."""
    if array is None:
        return NULL
    if not (cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), typenum)
            and cnp.PyArray_ISCARRAY_RO(array) and cnp.PyArray_SIZE(array) == size):
        raise TypeError("A kernel was given an array of the wrong type, layout or size.")
    return cnp.PyArray_DATA(array)


cdef struct PerThread:
    char *first
    Index stride


cdef inline void *part_of(PerThread memory, Index thread) noexcept nogil:
    return memory.first + thread * memory.stride


@cython.final
cdef class Arena:
    """Buffers that live as long as this object, each with a cache line to spare at its end."""

    cdef list buffers

    def __cinit__(self):
        self.buffers = []

    cdef void *take(self, Index n_bytes) except NULL:
        return self.keep(new_vector(n_bytes + 2 * CACHE_LINE, cnp.NPY_UINT8))

    cdef void *take_zeros(self, Index n_bytes) except NULL:
        cdef cnp.npy_intp size = n_bytes + 2 * CACHE_LINE
        return self.keep(cnp.PyArray_ZEROS(1, &size, cnp.NPY_UINT8, 0))

    cdef PerThread take_each(self, Index n_threads, Index n_bytes) except *:
        cdef Index stride = round_up(n_bytes, CACHE_LINE) + CACHE_LINE
        return PerThread(<char *>self.take(n_threads * stride), stride)

    cdef PerThread take_zeros_each(self, Index n_threads, Index n_bytes) except *:
        cdef PerThread memory = self.take_each(n_threads, n_bytes)
        memset(memory.first, 0, n_threads * memory.stride)
        return memory

    cdef void *keep(self, cnp.ndarray buffer) except NULL:
        cdef char *first = <char *>cnp.PyArray_DATA(buffer)
        self.buffers.append(buffer)
        return first + (-<size_t>first & (CACHE_LINE - 1))
