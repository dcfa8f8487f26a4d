# The coordinates in which screens work, and how far a screen's distances can be trusted.
#
# Rows are moved to a typical row and scaled by a power of two, so that float32 serves any
# offset and unit. A poor frame costs time but never a label: whatever overflows is undecided.

cdef enum:
    RESCALING_SAMPLE = 27

cdef float UNIT_ROUNDOFF = 2.0 ** -24
# Squared distances in the frame are trusted between these.
cdef float SMALLEST_NORM = 2.0 ** -40
cdef float LARGEST_SQUARE = 2.0 ** 96

cdef struct Tolerance:
    # A screen's value s for a row of norm |x| at true distance r obeys
    #     sqrt(s) <= r (1 + relative) + a   and   sqrt(s + q) >= r (1 - relative) - a
    # with a = per_norm |x| + floor and q = per_square |x|**2.
    float relative
    float per_norm
    float floor
    float per_square


cdef inline vfloat upper_bound_of(const Tolerance *tolerance, vfloat value, vfloat norm) noexcept nogil:
    """The screen distance beyond which a centre is surely farther than one at `value`."""
    cdef vfloat a = multiply_add(splat(tolerance.per_norm), norm, splat(tolerance.floor))
    cdef vfloat most = multiply_add(splat(tolerance.per_square) * norm, norm, value)
    cdef vfloat reach = (root(maximum(splat(0), most)) + a + a) * splat(1 + 3 * tolerance.relative)
    return pick(less(value, splat(LARGEST_SQUARE)), reach, splat(INFINITY))


cdef inline vfloat error_below(const Tolerance *tolerance, vfloat square,
                               vfloat norm) noexcept nogil:
    """The most that a screen's value can be off, for true squared distances up to `square`."""
    cdef vfloat r = root(square)
    cdef vfloat off = multiply_add(splat(tolerance.per_norm), norm, splat(tolerance.floor))
    off = multiply_add(splat(tolerance.relative), r, off)
    return pick(less(square, splat(LARGEST_SQUARE)),
                multiply_add(splat(tolerance.per_square) * norm, norm, off * (r + r + off)),
                splat(INFINITY))


cdef double median_of_medians(double *values) noexcept nogil:
    """A robust middle of RESCALING_SAMPLE values, which it overwrites."""
    cdef Index count = RESCALING_SAMPLE // 3, i
    cdef double a, b
    while count:
        for i in range(count):
            a, b = values[i], values[count + i]
            values[i] = max(min(a, b), min(max(a, b), values[2 * count + i]))
        count //= 3
    return values[0]


@cython.final
cdef class Rescaling:
    """The map x -> (x - origin) * scale, chosen from a few dense rows."""

    cdef double *origin
    cdef float *float_origin
    cdef bint reads_floats
    cdef double scale
    cdef float floor  # what underflow, and the deciding distance's own rounding, can amount to
    cdef Index n_features
    cdef Arena arena

    def __init__(self, Rows rows not None):
        cdef Index d = rows.n_features, size = min(RESCALING_SAMPLE, rows.n_samples), i, j
        cdef double[RESCALING_SAMPLE] values
        cdef double widest = 0, typical
        cdef Arena passing = Arena()
        cdef double *sample = <double *>passing.take(8 * size * d)
        self.arena, self.n_features = Arena(), d
        self.origin = <double *>self.arena.take(12 * d)
        for i in range(size):
            memcpy(sample + i * d, rows.read(i * rows.n_samples // size, 1, 0).values, 8 * d)
        if size < RESCALING_SAMPLE:
            memcpy(self.origin, sample, 8 * d)
        for j in range(d if size == RESCALING_SAMPLE else 0):
            for i in range(RESCALING_SAMPLE):
                values[i] = sample[i * d + j]
            self.origin[j] = median_of_medians(values)
        for i in range(RESCALING_SAMPLE):
            values[i] = squared_distance(sample + i % size * d, self.origin, d)
            widest = max(widest, values[i])
        typical = median_of_medians(values) or widest or dot(self.origin, self.origin, d)
        self.scale = ldexp(1, -max(-480, min(480, binary_exponent(typical) // 2)))
        self.reads_floats = rows.has_float_rows() and 1e-20 < self.scale < 1e20
        self.float_origin = <float *>(self.origin + d)
        for j in range(d):
            self.float_origin[j] = self.origin[j]
        self.floor = SMALLEST_NORM
        if rows.cosine:
            self.floor += sqrt(ldexp(d + 8, -50)) * self.scale

    cdef inline void place(self, const double *x, float *out) noexcept nogil:
        cdef const double *origin = self.origin
        cdef double scale = self.scale
        cdef Index j
        for j in range(self.n_features):
            out[j] = <float>((x[j] - origin[j]) * scale)

    cdef inline void place_floats(self, const float *x, float *out) noexcept nogil:
        """The same for a float32 row, without the detour. The origin is made of such values."""
        cdef const float *origin = self.float_origin
        cdef float scale = self.scale
        cdef Index j
        for j in range(self.n_features):
            out[j] = (x[j] - origin[j]) * scale
