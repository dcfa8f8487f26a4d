# The float tiles, written once for vectors of float32 and of float64.

ctypedef fused Vector:
    vfloat
    vdouble


cdef inline Index lanes_of(const Vector *_) noexcept nogil:
    return LANES if Vector is vfloat else DOUBLE_LANES


cdef inline double element(const Vector *array, Index i) noexcept nogil:
    return (<const float *>array)[i] if Vector is vfloat else (<const double *>array)[i]


cdef inline void set_element(Vector *array, Index i, double value) noexcept nogil:
    if Vector is vfloat:
        (<float *>array)[i] = <float>value
    else:
        (<double *>array)[i] = value


cdef inline Vector *at(const Vector *array, Index i) noexcept nogil:
    """The vector that starts at element i."""
    return <Vector *>(<char *>array + i * (4 if Vector is vfloat else 8))


cdef inline Vector filled(const Vector *_, double value) noexcept nogil:
    if Vector is vfloat:
        return splat(<float>value)
    else:
        return splat_d(value)


cdef inline Vector broadcast(const Vector *array, Index i) noexcept nogil:
    if Vector is vfloat:
        return splat((<const float *>array)[i])
    else:
        return splat_d((<const double *>array)[i])


cdef inline Vector fused(Vector a, Vector b, Vector c) noexcept nogil:
    if Vector is vfloat:
        return multiply_add(a, b, c)
    else:
        return multiply_add_d(a, b, c)


cdef inline Vector square_root(Vector a) noexcept nogil:
    if Vector is vfloat:
        return root(a)
    else:
        return root_d(a)


cdef inline vint below(Vector a, Vector b) noexcept nogil:
    if Vector is vfloat:
        return less(a, b)
    else:
        return less_d(a, b)


cdef inline void dense_tile(const Vector *rows, Index d, const Vector *panel, Index n_vectors,
                            Terms terms, Vector *totals) noexcept nogil:
    """Squared differences or products of PAIR_ROWS rows and a panel of centres.

    For OBSERVED_PRODUCTS, x.c less half of |c|**2 in the observed cells, a missing cell is zero.
    STRIP_ROWS rows further on is -1/2 for each observed cell.
    """
    cdef Vector[PAIR_ROWS * PANEL_VECTORS] sums
    cdef Vector x, c
    cdef Index first, j, r, v
    for first from 0 <= first < d by SUM_RUN:
        for r in range(PAIR_ROWS * n_vectors):
            sums[r] = filled(rows, 0)
        for j in range(first, min(first + SUM_RUN, d)):
            for r in range(PAIR_ROWS):
                x = broadcast(rows, r * d + j)
                for v in range(n_vectors):
                    c = panel[j * n_vectors + v]
                    if terms == SQUARED_DIFFERENCES:
                        sums[r * n_vectors + v] = fused(c - x, c - x, sums[r * n_vectors + v])
                    elif terms == OBSERVED_PRODUCTS:
                        sums[r * n_vectors + v] = fused(
                            c, fused(c, broadcast(rows, (STRIP_ROWS + r) * d + j), x),
                            sums[r * n_vectors + v])
                    else:
                        sums[r * n_vectors + v] = fused(c, x, sums[r * n_vectors + v])
        for r in range(PAIR_ROWS * n_vectors):
            totals[r] = totals[r] + sums[r] if first else sums[r]


cdef inline void sparse_tile(const Vector *values, Row row, const Vector *table, Index stride,
                             Index n_vectors, Vector *totals) noexcept nogil:
    """Products of one sparse row and some vectors of centres, `stride` vectors to a column."""
    cdef Vector[2 * PANEL_VECTORS] even, odd
    cdef Index first, stop, j, v
    for v in range(n_vectors):
        totals[v] = filled(values, 0)
    for first from 0 <= first < row.size by SUM_RUN:
        stop = min(first + SUM_RUN, row.size)
        for v in range(n_vectors):
            even[v] = odd[v] = filled(values, 0)
        for j in range(first, stop - 1, 2):
            for v in range(n_vectors):
                even[v] = fused(broadcast(values, j), table[row.columns[j] * stride + v], even[v])
                odd[v] = fused(
                    broadcast(values, j + 1), table[row.columns[j + 1] * stride + v], odd[v])
        for v in range(n_vectors):
            if (stop - first) & 1:
                even[v] = fused(broadcast(values, stop - 1),
                                table[row.columns[stop - 1] * stride + v], even[v])
            totals[v] = totals[v] + (even[v] + odd[v])
