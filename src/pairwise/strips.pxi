# The float32 distances of a few rows at a time to all centres, and the centres near the top.
#
# Each entry is within the tile's bound of the deciding distance, or has overflowed or underflowed
# in order. So only centres within two such errors of the last place need the deciding distance.

cdef inline double float_pair_cost(Rows rows) noexcept:
    return rows.row_cost / (2.0 * LANES)


def shortlist_limits(values):
    """The largest entries of a float32 `Pairwise.matrix` that may be as near as these."""
    # The limit must overflow wherever such an entry can.
    with np.errstate(over="ignore"):
        return values * np.float32(1 + SHORTLIST_MARGIN) + np.float32(SHORTLIST_FLOOR)


cdef Index list_within(const float *values, Index count, float limit, int32_t *out) noexcept nogil:
    cdef Index size = 0, c
    for c from 0 <= c < count by LANES:
        size += list_bits(not_beyond(load(values + c), splat(limit)) & first_bits(count - c),
                          c, out + size)
    return size


cdef float least_value(const float *values, Index count) noexcept nogil:
    """`values` is padded to whole vectors with infinity."""
    cdef vfloat least = splat(INFINITY)
    cdef Index c
    for c from 0 <= c < count by LANES:
        least = minimum(load(values + c), least)
    return least_lane(least)


@cython.final
cdef class Strips:
    """A strip of squared distances, and a list of candidates, for each thread."""

    cdef Pairwise pairwise
    cdef Index n_clusters, stride, strip_rows
    cdef float error_scale
    cdef PerThread strips, candidates
    cdef Arena arena

    def __init__(self, Rows rows not None, Centers centers not None, *, bint rough,
                 float error_scale=1):
        cdef Index k = centers.n_clusters
        self.pairwise, self.arena = Pairwise(rows, centers, single=True, rough=rough), Arena()
        self.n_clusters, self.stride = k, round_up(k, LANES)
        self.error_scale = error_scale
        self.strip_rows = max(PAIR_ROWS, min(STRIP_ROWS, STRIP_VALUES // k))
        self.strips = self.arena.take_each(
            rows.n_threads, sizeof(float) * self.strip_rows * self.stride)
        self.candidates = self.arena.take_each(rows.n_threads, sizeof(int32_t) * k)

    cdef inline float *values_of(self, Index i, Index start, Index stop, int thread) noexcept nogil:
        """The padded distances of row i, when rows start to stop are asked for in turn."""
        cdef Index r = (i - start) % self.strip_rows
        if r == 0:
            self.fill(i, NULL, min(self.strip_rows, stop - i), thread)
        return self.padded(r, thread)

    cdef inline void fill(self, Index start, const int32_t *listed, Index count,
                          int thread) noexcept nogil:
        self.pairwise.fill(start, listed, count, part_of(self.strips, thread), self.stride, thread)

    cdef inline float *padded(self, Index r, int thread) noexcept nogil:
        """The r-th row of the strip, with infinity in its spare lanes."""
        cdef float *values = <float *>part_of(self.strips, thread) + r * self.stride
        cdef float *last = values + self.stride - LANES
        cdef vfloat n_real = splat(self.n_clusters + LANES - self.stride)
        store(last, pick(less(to_float(load_i(LANE_NUMBERS)), n_real), load(last), splat(INFINITY)))
        return values

    cdef inline double margin(self, Index r, float value, int thread) noexcept nogil:
        """More than the errors of two entries, up to `value`, of the strip's r-th row together."""
        cdef double square = (<double *>part_of(self.pairwise.row_squares, thread))[r]
        return SHORTLIST_FLOOR + self.error_scale * SHORTLIST_ERRORS * self.pairwise.error * (
            3 * square + 2.0 * value)

    cdef inline Index shortlist(self, Index r, float last, int thread) noexcept nogil:
        """List the centres that may be as near to a padded row as one at `last`, and count them."""
        return list_within(<float *>part_of(self.strips, thread) + r * self.stride, self.n_clusters,
                           last + self.margin(r, last, thread),
                           <int32_t *>part_of(self.candidates, thread))
