# How far a screen's distances can be trusted. See "Tolerance" in docs/proofs.md.

cdef struct Tolerance:
    # A screen's value s for a row of norm |x| at true distance r obeys
    #     sqrt(s) <= r (1 + relative) + a   and   sqrt(s + q) >= r (1 - relative) - a
    # with a = per_norm |x| + floor and q = per_square |x|**2.
    float relative
    float per_norm
    float floor
    float per_square


cdef inline vfloat upper_bound_of(const Tolerance *tolerance, vfloat value,
                                  vfloat norm) noexcept nogil:
    """The screen distance beyond which a centre is surely farther than one at `value`."""
    cdef vfloat a = multiply_add(splat(tolerance.per_norm), norm, splat(tolerance.floor))
    cdef vfloat most = multiply_add(splat(tolerance.per_square) * norm, norm, value)
    cdef vfloat bound = (root(maximum(splat(0), most)) + a + a) * splat(1 + 3 * tolerance.relative)
    return pick(less(value, splat(LARGEST_SQUARE)), bound, splat(INFINITY))


cdef inline vfloat error_below(const Tolerance *tolerance, vfloat square,
                               vfloat norm) noexcept nogil:
    """The most that a screen's value can be off, for true squared distances up to `square`."""
    cdef vfloat r = root(square)
    cdef vfloat off = multiply_add(splat(tolerance.per_norm), norm, splat(tolerance.floor))
    off = multiply_add(splat(tolerance.relative), r, off)
    return pick(less(square, splat(LARGEST_SQUARE)),
                multiply_add(splat(tolerance.per_square) * norm, norm, off * (r + r + off)),
                splat(INFINITY))


cdef inline vfloat least_square_of(const Tolerance *tolerance, vfloat value,
                                   vfloat norm) noexcept nogil:
    """The least true squared distance that can have a screen's value."""
    cdef vfloat a = multiply_add(splat(tolerance.per_norm), norm, splat(tolerance.floor))
    cdef vfloat r = maximum(root(value) * splat(1 - 2 * tolerance.relative) - a, splat(0))
    return pick(less(value, splat(LARGEST_SQUARE)), r * r, splat(0))
