# The deciding distance: the one float64 computation that settles every label.
#
# Its order of operations is part of the contract. Whole groups of eight columns go to eight
# partial sums, which are folded in halves; the remaining columns are then added one by one.
# Nothing is fused, so every instruction set gives the same bits. A missing cell adds zero.


cdef enum:
    # One sum waits for its own additions, so several centres are measured side by side.
    DECIDED_TOGETHER = 4

cdef enum Terms:
    SQUARED_DIFFERENCES
    PRODUCTS
    # The same two over the cells that are not NaN. The second is what the float tile needs of it.
    OBSERVED_DIFFERENCES
    OBSERVED_PRODUCTS

ctypedef fused Real:
    double
    float

cdef struct Row:
    const double *values
    const int32_t *columns  # NULL in a dense row
    Index size

cdef struct CenterNorm:
    DoubleDouble square
    Index n_nonzero

cdef struct CenterTable:
    double *values
    CenterNorm *norms  # kept for sparse rows only
    Index n_features
    bint cosine
    bint missing  # whether rows may have missing cells


cdef inline double zero_if_missing(double value) noexcept nogil:
    """By a mask, since no branch could be predicted."""
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(double))
    bits &= -<uint64_t>(value == value)
    memcpy(&value, &bits, sizeof(double))
    return value


cdef inline void ordered_sums(const Real *x, const double **ys, Index count, Index size,
                              Terms terms, double *totals) noexcept nogil:
    """For a constant count of vectors y: the sum of (x - y)**2, or of x * y, in the fixed order."""
    cdef vdouble[DECIDED_TOGETHER * SUM_VECTORS] partial
    cdef double[PARTIAL_SUMS] s
    cdef vdouble loaded, a, b
    cdef double total, step
    cdef const double *y
    cdef Index j = 0, v, i
    for v in range(count * SUM_VECTORS):
        partial[v] = splat_d(0)
    while j + PARTIAL_SUMS <= size:
        for v in range(SUM_VECTORS):
            if Real is float:
                loaded = load_widened(x + j + v * DOUBLE_LANES)
            else:
                loaded = load_d(x + j + v * DOUBLE_LANES)
            for i in range(count):
                a, b = loaded, load_d(ys[i] + j + v * DOUBLE_LANES)
                if terms == SQUARED_DIFFERENCES:
                    a = b = a - b
                elif terms == OBSERVED_DIFFERENCES:
                    a = b = pick_d(equal_d(a, a), a - b, splat_d(0))
                partial[i * SUM_VECTORS + v] = partial[i * SUM_VECTORS + v] + a * b
        j += PARTIAL_SUMS
    for i in range(count):
        y, total = ys[i], 0
        if size >= PARTIAL_SUMS:
            for v in range(SUM_VECTORS):
                store_d(s + v * DOUBLE_LANES, partial[i * SUM_VECTORS + v])
            total = ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]))
        for v in range(size & (PARTIAL_SUMS - 1)):
            step = x[j + v] - y[j + v]
            if terms == OBSERVED_DIFFERENCES:
                step = zero_if_missing(step)
            total += x[j + v] * y[j + v] if terms == PRODUCTS else step * step
        totals[i] = total


cdef inline double ordered_sum(const Real *x, const double *y, Index size,
                               Terms terms) noexcept nogil:
    cdef double total
    ordered_sums(x, &y, 1, size, terms, &total)
    return total


cdef double squared_distance(const double *x, const double *y, Index size) noexcept nogil:
    return ordered_sum(x, y, size, SQUARED_DIFFERENCES)


cdef double observed_distance(const double *x, const double *y, Index size) noexcept nogil:
    return ordered_sum(x, y, size, OBSERVED_DIFFERENCES)


cdef double dot(const double *x, const double *y, Index size) noexcept nogil:
    return ordered_sum(x, y, size, PRODUCTS)


cdef CenterNorm sparse_norm(Row row) noexcept nogil:
    cdef CenterNorm norm = CenterNorm(DoubleDouble(0, 0), 0)
    cdef Index j
    for j in range(row.size):
        norm.square = dd_add(norm.square, row.values[j] * row.values[j])
        norm.n_nonzero += row.values[j] != 0
    return norm


cdef double unstored_square(Row row, const double *center, const CenterNorm *norm,
                            Index n_features) noexcept nogil:
    """The centre's squared norm in the columns that the row lacks, whatever cancels."""
    cdef double[MAX_EXACT_PARTS] parts
    cdef Index n_covered = 0, count = 0, j
    cdef double total = 0
    for j in range(row.size):
        n_covered += center[row.columns[j]] != 0
    if n_covered == norm.n_nonzero:
        return 0
    for j in range(n_features):
        if center[j] != 0:
            count = add_exactly(parts, count, center[j] * center[j])
    for j in range(row.size):
        count = add_exactly(parts, count, -(center[row.columns[j]] * center[row.columns[j]]))
    for j in range(count):
        total += parts[j]
    return total


cdef double sparse_squared_distance(Row row, const double *center, const CenterNorm *norm,
                                    Index n_features) noexcept nogil:
    """The stored columns' share, plus what they leave of the centre's squared norm."""
    cdef DoubleDouble rest = norm.square
    cdef double stored = 0, total, c
    cdef Index j
    for j in range(row.size):
        c = center[row.columns[j]]
        stored += (row.values[j] - c) * (row.values[j] - c)
        rest = dd_add(rest, -(c * c))
    total = stored + max(rest.high + rest.low, 0.0)
    if total < SPARSE_CANCELLATION * norm.square.high:
        return stored + unstored_square(row, center, norm, n_features)
    return total


cdef inline double disjoint_distance(double stored, const CenterTable *table,
                                     Index c) noexcept nogil:
    """What the deciding distance comes to if the centre is zero in all of a sparse row's columns.

    `stored` is the sum of the row's squares, added one by one.
    """
    if table.cosine:
        return 2
    return stored + max(table.norms[c].square.high + table.norms[c].square.low, 0.0)


cdef double squared_chord(Row row, const double *center) noexcept nogil:
    """2 - 2 cos, which is the squared distance between the unit row and the unit centre."""
    cdef double cosine = 0
    cdef Index j
    if row.columns == NULL:
        cosine = dot(row.values, center, row.size)
    else:
        for j in range(row.size):
            cosine += row.values[j] * center[row.columns[j]]
    return max(2 - 2 * cosine, 0.0)


cdef inline double deciding_distance(Row row, const CenterTable *table, Index c) noexcept nogil:
    cdef const double *center = table.values + c * table.n_features
    if table.cosine:
        return squared_chord(row, center)
    if row.columns != NULL:
        return sparse_squared_distance(row, center, table.norms + c, table.n_features)
    if table.missing:
        return observed_distance(row.values, center, row.size)
    return ordered_sum(row.values, center, row.size, SQUARED_DIFFERENCES)


cdef inline Index deciding_distances(Row row, const CenterTable *table, const int32_t *listed,
                                     Index count, double *out) noexcept nogil:
    """Measure the first, or the first few, of some centres, and say how many that was."""
    cdef const double *centers[DECIDED_TOGETHER]
    cdef Index i
    if count < DECIDED_TOGETHER or table.cosine or table.missing or row.columns != NULL:
        out[0] = deciding_distance(row, table, listed[0])
        return 1
    for i in range(DECIDED_TOGETHER):
        centers[i] = table.values + listed[i] * table.n_features
    ordered_sums(row.values, centers, DECIDED_TOGETHER, row.size, SQUARED_DIFFERENCES, out)
    return DECIDED_TOGETHER


cdef void measure_listed(Row row, const CenterTable *table, const int32_t *listed, Index count,
                         double *out) noexcept nogil:
    cdef Index done = 0
    while done < count:
        done += deciding_distances(row, table, listed + done, count - done, out + done)


cdef int32_t nearest_of(Row row, const CenterTable *table, const int32_t *candidates,
                        Index count) noexcept nogil:
    """The nearest of some centres, the lowest index on a tie."""
    cdef int32_t best = candidates[0]
    cdef double[DECIDED_TOGETHER] distances
    cdef double least = INFINITY
    cdef Index size, i
    while count:
        size = deciding_distances(row, table, candidates, count, distances)
        for i in range(size):
            if distances[i] == least:
                best = min(best, candidates[i])
            # Which of these wins cannot be predicted, so it is masked in rather than branched on.
            best ^= (best ^ candidates[i]) & -<int32_t>(distances[i] < least)
            least = min(least, distances[i])
        candidates, count = candidates + size, count - size
    return best


cdef void scale_to_unit(const double *x, double *out, Index size) noexcept nogil:
    """Divide a vector by its length. Zeros stay zeros."""
    cdef double squared_norm = dot(x, x, size), factor = 0
    cdef Index j
    if not 1e-280 < squared_norm < 1e280:
        for j in range(size):
            factor = max(factor, fabs(x[j]))
        for j in range(size):
            out[j] = x[j] / factor if factor > 0 else x[j]
        x = out
        squared_norm = max(dot(x, x, size), 1.0)
    factor = 1 / sqrt(squared_norm)
    for j in range(size):
        out[j] = x[j] * factor
