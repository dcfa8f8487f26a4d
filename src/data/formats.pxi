# How users' values are stored, and their conversion to float64.

cdef enum Format:
    FLOAT64
    FLOAT32
    FLOAT16
    BFLOAT16
    LONG_DOUBLE
    BOOLEAN
    INT8
    UINT8
    INT16
    UINT16
    INT32
    UINT32
    INT64
    UINT64

cdef enum Layout:
    PACKED  # the values of a row follow each other
    SPACED  # they lie closer together than the rows do
    STRIDED
    SWAPPED  # strided, and in the other byte order

cdef struct Cells:
    # Some rows and columns of one array. Offsets and steps are in bytes, and need no alignment.
    const char *first
    const Index *row_offsets
    Index n_rows
    Index n_columns
    Index column_step
    Format format

cdef union StoredValue:
    char[16] bytes
    double float64
    float float32
    long double long_double
    int8_t int8
    uint8_t uint8
    int16_t int16
    uint16_t uint16
    int32_t int32
    uint32_t uint32
    int64_t int64
    uint64_t uint64

# NumPy has no bfloat16, so such values travel under this dtype.
BFLOAT16_DTYPE = np.dtype([("bfloat16", np.uint16)])
# Later entries win, since a long double is a float64 on some systems.
cdef dict FORMATS = {
    ("f", sizeof(long double)): LONG_DOUBLE, ("f", 8): FLOAT64, ("f", 4): FLOAT32,
    ("f", 2): FLOAT16, ("V", 2): BFLOAT16, ("b", 1): BOOLEAN, ("i", 1): INT8, ("u", 1): UINT8,
    ("i", 2): INT16, ("u", 2): UINT16, ("i", 4): INT32, ("u", 4): UINT32, ("i", 8): INT64,
    ("u", 8): UINT64,
}


cdef Format format_of(cnp.ndarray values) except *:
    if cnp.PyArray_TYPE(values) == cnp.NPY_FLOAT64:
        return FLOAT64
    if cnp.PyArray_TYPE(values) == cnp.NPY_FLOAT32:
        return FLOAT32
    return FORMATS[values.dtype.kind, cnp.PyArray_ITEMSIZE(values)]


cdef inline Index size_of_format(Format format) noexcept nogil:
    if format == LONG_DOUBLE:
        return sizeof(long double)
    if format in (FLOAT64, INT64, UINT64):
        return 8
    if format in (FLOAT32, INT32, UINT32):
        return 4
    return 1 if format in (BOOLEAN, INT8, UINT8) else 2


cdef inline bint fits_float32(Format format) noexcept nogil:
    return format == FLOAT32 or size_of_format(format) <= 2


cdef inline float float_from_bits(uint32_t bits) noexcept nogil:
    cdef float value
    memcpy(&value, &bits, sizeof(float))
    return value


cdef inline float half_to_float(uint16_t half) noexcept nogil:
    cdef uint32_t size = half & 0x7fff
    # The exponent's bias grows by 112, and infinity and NaN move to float32's top exponent.
    cdef float value = float_from_bits(
        (size << 13) + (0x70000000 if size >= 0x7c00 else 0x38000000))
    cdef float subnormal = <int32_t>size * <float>(1.0 / (1 << 24))
    value = subnormal if size < 0x400 else value
    return -value if half & 0x8000 else value


cdef inline double value_at(const char *address, Format format, Layout layout) noexcept nogil:
    cdef Index size = size_of_format(format), i
    cdef StoredValue stored
    if layout == SWAPPED:
        for i in range(size):
            stored.bytes[i] = address[size - 1 - i]
    else:
        memcpy(&stored, address, size)
    if format == FLOAT64:
        return stored.float64
    if format == FLOAT32:
        return stored.float32
    if format == FLOAT16:
        return half_to_float(stored.uint16)
    if format == BFLOAT16:
        return float_from_bits(<uint32_t>stored.uint16 << 16)
    if format == LONG_DOUBLE:
        return <double>stored.long_double
    if format == BOOLEAN:
        return stored.uint8 != 0
    if format == INT8:
        return stored.int8
    if format == UINT8:
        return stored.uint8
    if format == INT16:
        return stored.int16
    if format == UINT16:
        return stored.uint16
    if format == INT32:
        return stored.int32
    if format == UINT32:
        return stored.uint32
    if format == INT64:
        return <double>stored.int64
    return <double>stored.uint64


cdef inline void convert_as(Format format, Layout layout, Cells cells, double *out,
                            Index out_step) noexcept nogil:
    cdef const char *source
    cdef Index step = size_of_format(format) if layout == PACKED else cells.column_step, r, j
    if layout in (PACKED, SPACED):
        for r in range(cells.n_rows):
            source = cells.first + cells.row_offsets[r]
            for j in range(cells.n_columns):
                out[r * out_step + j] = value_at(source + j * step, format, layout)
    else:
        for j in range(cells.n_columns):
            source = cells.first + j * cells.column_step
            for r in range(cells.n_rows):
                out[r * out_step + j] = value_at(source + cells.row_offsets[r], format, layout)


cdef inline void convert(Layout layout, Cells cells, double *out, Index out_step) noexcept nogil:
    """Write cells as rows that lie `out_step` apart. Each format gets a loop of its own."""
    if cells.format == FLOAT32:
        convert_as(FLOAT32, layout, cells, out, out_step)
    elif cells.format == FLOAT64:
        convert_as(FLOAT64, layout, cells, out, out_step)
    elif cells.format == FLOAT16:
        convert_as(FLOAT16, layout, cells, out, out_step)
    elif cells.format == BFLOAT16:
        convert_as(BFLOAT16, layout, cells, out, out_step)
    elif cells.format == BOOLEAN:
        convert_as(BOOLEAN, layout, cells, out, out_step)
    elif cells.format == INT8:
        convert_as(INT8, layout, cells, out, out_step)
    elif cells.format == UINT8:
        convert_as(UINT8, layout, cells, out, out_step)
    elif cells.format == INT16:
        convert_as(INT16, layout, cells, out, out_step)
    elif cells.format == UINT16:
        convert_as(UINT16, layout, cells, out, out_step)
    elif cells.format == INT32:
        convert_as(INT32, layout, cells, out, out_step)
    elif cells.format == INT64:
        convert_as(INT64, layout, cells, out, out_step)
    else:
        convert_as(cells.format, layout, cells, out, out_step)


cdef void convert_packed(const char *source, Format format, double *out,
                         Index count) noexcept nogil:
    cdef Index offset = 0
    convert(PACKED, Cells(source, &offset, 1, count, 0, format), out, 0)


cdef void convert_cells(Layout layout, const Cells *cells, double *out,
                        Index out_step) noexcept nogil:
    if layout == SWAPPED:
        convert(SWAPPED, cells[0], out, out_step)
    elif layout == PACKED and cells.n_columns >= DOUBLE_LANES:
        convert(PACKED, cells[0], out, out_step)
    elif layout == SPACED and cells.n_columns >= DOUBLE_LANES:
        convert(SPACED, cells[0], out, out_step)
    else:
        convert(STRIDED, cells[0], out, out_step)
