# Sums with more precision than a double has.

cdef enum:
    SUM_VECTORS = PARTIAL_SUMS // DOUBLE_LANES
    # An exact sum of doubles never needs more parts that do not overlap.
    MAX_EXACT_PARTS = 2100

cdef struct DoubleDouble:
    # An unevaluated sum, for twice the precision of a double.
    double high
    double low


cdef inline DoubleDouble dd_add(DoubleDouble total, double term) noexcept nogil:
    """Knuth's error-free addition."""
    cdef double high = total.high + term
    cdef double part = high - total.high
    return DoubleDouble(high, total.low + ((total.high - (high - part)) + (term - part)))


cdef double dd_total(const double *terms, Index count) noexcept nogil:
    cdef DoubleDouble total = DoubleDouble(0, 0)
    cdef Index i
    for i in range(count):
        total = dd_add(total, terms[i])
    return total.high + total.low


cdef DoubleDouble dd_squared_norm(const double *x, Index size) noexcept nogil:
    cdef vdouble[SUM_VECTORS] high, low
    cdef vdouble term, both, part
    cdef DoubleDouble total = DoubleDouble(0, 0)
    cdef Index s, v, _
    for v in range(SUM_VECTORS):
        high[v] = low[v] = splat_d(0)
    for _ in range(size // PARTIAL_SUMS):
        for v in range(SUM_VECTORS):  # dd_add in each lane
            term = load_d(x + v * DOUBLE_LANES) * load_d(x + v * DOUBLE_LANES)
            both = high[v] + term
            part = both - high[v]
            low[v] = low[v] + ((high[v] - (both - part)) + (term - part))
            high[v] = both
        x += PARTIAL_SUMS
    for s in range(size % PARTIAL_SUMS):
        total = dd_add(total, x[s] * x[s])
    for s in range(PARTIAL_SUMS):
        total = dd_add(dd_add(total, lane_d(high[s // DOUBLE_LANES], s % DOUBLE_LANES)),
                       lane_d(low[s // DOUBLE_LANES], s % DOUBLE_LANES))
    return total


cdef Index add_exactly(double *parts, Index count, double term) noexcept nogil:
    """Grow a sum that is kept as ascending parts (Shewchuk, 1997), and count them."""
    cdef Index n_kept = 0, i
    cdef DoubleDouble total
    for i in range(count):
        total = dd_add(DoubleDouble(parts[i], 0), term)
        parts[n_kept], term = total.low, total.high
        n_kept += total.low != 0
    parts[n_kept] = term
    return n_kept + (term != 0)


cdef int binary_exponent(double x) noexcept nogil:
    """The least e with x < 2**e."""
    cdef int exponent
    frexp(x, &exponent)
    return exponent
