# The coordinates in which screens work.
#
# Rows are moved to a typical row and scaled by a power of two, so that float32 serves any
# offset and unit. A poor choice costs time but never a label: whatever overflows is undecided.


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
            rows.copy_filled(i * rows.n_samples // size, sample + i * d)
        if size < RESCALING_SAMPLE:
            memcpy(self.origin, sample, 8 * d)
        else:
            for j in range(d):
                for i in range(RESCALING_SAMPLE):
                    values[i] = sample[i * d + j]
                self.origin[j] = median_of_medians(values)
        for i in range(RESCALING_SAMPLE):
            values[i] = squared_distance(sample + i % size * d, self.origin, d)
            widest = max(widest, values[i])
        typical = median_of_medians(values)
        if typical == 0:
            typical = widest if widest > 0 else dot(self.origin, self.origin, d)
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

    cdef inline double squared_norm(self, const double *x) noexcept nogil:
        return squared_distance(x, self.origin, self.n_features) * self.scale * self.scale

    cdef inline void place_floats(self, const float *x, float *out) noexcept nogil:
        """The same for a float32 row, without the detour. The origin is made of such values."""
        cdef const float *origin = self.float_origin
        cdef float scale = self.scale
        cdef Index j
        for j in range(self.n_features):
            out[j] = (x[j] - origin[j]) * scale
