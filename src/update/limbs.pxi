# Sums without rounding.
#
# Each value is cut into limbs on a fixed grid by adding and subtracting a large constant
# (Demmel and Nguyen, "Fast reproducible floating-point summation", 2013). A limb is narrow
# enough that n of them add without rounding, and the limbs cover every bit of the rows down to
# 2**-1074. So sums depend neither on order nor on threads, and taking a row out is exact.

cdef enum:
    MAX_LIMBS = 256

cdef struct LimbGrid:
    Index n_limbs
    double[MAX_LIMBS] cutters  # adding and subtracting one rounds to the unit of its limb


cdef void lay_grid(LimbGrid *grid, BitRange values, BitRange factors, Index n_terms) noexcept nogil:
    """Limbs for sums of products of a value and a factor."""
    cdef int width = 52 - binary_exponent(4.0 * n_terms), limb
    cdef int top = binary_exponent(values.largest) + binary_exponent(factors.largest), bottom
    grid.n_limbs = 1
    if values.largest > 0:
        bottom = max(-1074, binary_exponent(values.finest) + binary_exponent(factors.finest) - 2)
        grid.n_limbs = max(1, ceil_div(top - bottom, width))
    for limb in range(grid.n_limbs):
        grid.cutters[limb] = ldexp(1.5, 52 + top - (limb + 1) * width)


cdef int lay_grids(LimbGrid *grid, LimbGrid *weight_grid, value_range, Index n_terms) except -1:
    cdef BitRange values = BitRange(value_range.largest_value, value_range.finest_value)
    cdef BitRange weights = BitRange(value_range.largest_weight, value_range.finest_weight)
    lay_grid(grid, values, weights, n_terms)
    lay_grid(weight_grid, BitRange(1, 1), weights, n_terms)
    return 0


cdef Index record_size(const LimbGrid *grid, const LimbGrid *weight_grid, Index d) noexcept nogil:
    """The doubles in one cluster's record."""
    return round_up(
        grid.n_limbs * round_up(d, DOUBLE_LANES) + weight_grid.n_limbs + 1, DOUBLE_LANES)


cdef inline void add_value(double *limbs, Index stride, const LimbGrid *grid, Index n_limbs,
                           double value) noexcept nogil:
    cdef double piece
    cdef Index limb
    for limb in range(n_limbs - 1):
        piece = (value + grid.cutters[limb]) - grid.cutters[limb]
        limbs[limb * stride] += piece
        value -= piece
    limbs[(n_limbs - 1) * stride] += value


cdef inline void move_vector(vdouble rest, double *source, double *target, Index stride,
                             const LimbGrid *grid, Index n_limbs) noexcept nogil:
    cdef vdouble piece, cutter
    cdef Index limb
    for limb in range(n_limbs):
        piece = rest
        if limb < n_limbs - 1:
            cutter = splat_d(grid.cutters[limb])
            piece = (rest + cutter) - cutter
            rest = rest - piece
        store_d(target + limb * stride, load_d(target + limb * stride) + piece)
        if source != NULL:
            store_d(source + limb * stride, load_d(source + limb * stride) - piece)


cdef inline void move_row(Row row, double factor, double *source, double *target, Index stride,
                          const LimbGrid *grid, Index n_limbs) noexcept nogil:
    """Add a multiple of a row to the target's limbs, and take it from the source's, if any."""
    cdef Index whole = row.size & -DOUBLE_LANES, j
    if row.columns != NULL:
        for j in range(row.size):
            add_value(target + row.columns[j], stride, grid, n_limbs, factor * row.values[j])
        if source != NULL:
            for j in range(row.size):
                add_value(source + row.columns[j], stride, grid, n_limbs, -factor * row.values[j])
        return
    for j from 0 <= j < whole by DOUBLE_LANES:
        move_vector(splat_d(factor) * load_d(row.values + j), source + j if source else NULL,
                    target + j, stride, grid, n_limbs)
    if whole < row.size:
        move_vector(splat_d(factor) * load_first_d(row.values + whole, row.size - whole),
                    source + whole if source else NULL, target + whole, stride, grid, n_limbs)


cdef inline DoubleDouble limb_total(const double *limbs, Index stride,
                                    Index n_limbs) noexcept nogil:
    cdef DoubleDouble total = DoubleDouble(limbs[0], 0)
    cdef Index limb
    for limb in range(1, n_limbs):
        total = dd_add(total, limbs[limb * stride])
    return dd_add(DoubleDouble(total.high, 0), total.low)


cdef inline double dd_quotient(DoubleDouble a, DoubleDouble b) noexcept nogil:
    """a / b to twice a double's precision, so that the mean of equal rows is that row."""
    cdef double rough = a.high / b.high
    return rough + (fma(-rough, b.high, a.high) + a.low - rough * b.low) / b.high
