# Nearest centres from a strip of float32 distances: the `top` nearest, and sparse labels.
#
# Each entry is within SINGLE_ERROR of the deciding distance, or has overflowed or underflowed
# in order. So only centres within RANKING_MARGIN of the last place need the deciding distance.

cdef float RANKING_MARGIN = 3 * SINGLE_ERROR
cdef float RANKING_FLOOR = 1e-29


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


cdef class FloatScreen(Screen):
    """The screen for sparse rows: it looks at every centre, in O(non-zeros) each."""

    cdef Pairwise pairwise
    cdef Index stride, strip_rows
    cdef PerThread strips, candidates
    cdef Arena strip_arena

    cdef int set_up(self) except -1:
        self.pair_cost = self.rows.row_cost / (2.0 * LANES)
        self.tolerance = Tolerance(self.error_scale * SINGLE_ERROR, 0, sqrt(RANKING_FLOOR), 0)
        return 0

    cdef int prepare(self, Centers centers) except -1:
        cdef Index k = centers.n_clusters
        self.pairwise = None
        self.pairwise, self.strip_arena = Pairwise(self.rows, centers, True, False), Arena()
        self.stride = round_up(k, LANES)
        self.strip_rows = max(PAIR_ROWS, min(STRIP_ROWS, (1 << 16) // k))
        self.strips = self.strip_arena.take_each(
            self.rows.n_threads, 4 * self.strip_rows * self.stride)
        self.candidates = self.strip_arena.take_each(self.rows.n_threads, 4 * k)
        return 0

    @cython.final
    cdef const float *values_of(self, Index i, Index start, Index stop, int thread) noexcept nogil:
        """The padded distances of row i, when rows start to stop are asked for in turn."""
        cdef float *strip = <float *>part_of(self.strips, thread)
        cdef Index r = (i - start) % self.strip_rows, c
        if r == 0:
            self.pairwise.fill(i, min(self.strip_rows, stop - i), strip, self.stride, thread)
        for c in range(self.pairwise.k, self.stride):
            strip[r * self.stride + c] = INFINITY
        return strip + r * self.stride

    @cython.final
    cdef inline Index shortlist(self, const float *values, float last, int thread) noexcept nogil:
        return list_within(values, self.n_clusters,
                           last * (1 + self.error_scale * RANKING_MARGIN) + RANKING_FLOOR,
                           <int32_t *>part_of(self.candidates, thread))

    cdef void label_rows(self, Index start, Index stop, int thread) noexcept nogil:
        cdef int32_t *candidates = <int32_t *>part_of(self.candidates, thread)
        cdef const float *values
        cdef Index i, count
        for i in range(start, stop):
            values = self.values_of(i, start, stop, thread)
            count = self.shortlist(values, least_value(values, self.n_clusters), thread)
            self.label_of[i] = (
                candidates[0] if count == 1 else self.settle(i, candidates, count, thread))

    cdef bint begin_seeding(self) except -1:
        return True

    cdef int prepare_trials(self, const Trials *trials, Centers points) except -1:
        return self.prepare(points)

    cdef void score_trials(self, const Trials *trials, Index start, Index stop,
                           const float *weights, double *gains, int thread) noexcept nogil:
        cdef const float *values
        cdef TrialTally tallied
        cdef Index i, first
        for first from 0 <= first < trials.count by LANES:
            memset(&tallied, 0, sizeof(TrialTally))
            for i in range(start, stop):
                values = self.values_of(i, start, stop, thread)
                tally_row(&tallied, trials, start, i - start, weights, load(values + first))
            hand_in(&tallied, trials, first, start, stop, gains)


@cython.final
cdef class Ranking(FloatScreen):
    """Finds each row's few nearest centres, in order."""

    cdef Index top
    cdef int32_t *ranked
    cdef double *distances
    cdef PerThread lists

    def rank(self, Centers centers not None, Index top):
        """Labels and deciding distances, both of shape (n_samples, top)."""
        cdef cnp.ndarray ranked = new_matrix(self.rows.n_samples, top, cnp.NPY_INT32)
        cdef cnp.ndarray distances = new_matrix(self.rows.n_samples, top, cnp.NPY_FLOAT64)
        self.top = top
        self.ranked, self.distances = <int32_t *>ranked.data, <double *>distances.data
        self.lists = self.arena.take_each(self.rows.n_threads, 2 * keyed_bytes(centers.n_clusters))
        self.assign(centers)
        return ranked, distances

    cdef void label_rows(self, Index start, Index stop, int thread) noexcept nogil:
        cdef const float *values
        cdef Index i
        for i in range(start, stop):
            values = self.values_of(i, start, stop, thread)
            self.order_shortlist(
                i, self.shortlist(values, self.last_place(values, thread), thread), thread)

    cdef float last_place(self, const float *values, int thread) noexcept nogil:
        """The top-th least value, or a little more."""
        cdef char *memory = <char *>part_of(self.lists, thread)
        cdef Index k = self.n_clusters, top = self.top, size = k // top // LANES * LANES, count, c
        cdef Keyed listed = keyed_in(memory, k)
        cdef float last = 0 if size else INFINITY
        # Each of `top` parts has a value within the largest of their minima.
        for c in range(top if size else 0):
            last = max(last, least_value(values + c * size, size))
        count = list_within(values, k, last, listed.items)
        for c in range(count):
            listed.keys[c] = values[listed.items[c]]
        move_smallest_first(listed, count, top, keyed_in(memory + keyed_bytes(k), k))
        last = 0
        for c in range(min(top, count)):
            last = max(last, listed.keys[c])
        return last

    cdef void order_shortlist(self, Index i, Index count, int thread) noexcept nogil:
        cdef const int32_t *candidates = <int32_t *>part_of(self.candidates, thread)
        cdef int32_t *ranked = self.ranked + i * self.top
        cdef double *distances = self.distances + i * self.top
        cdef Row row = self.rows.read(i, 1, thread)
        cdef Index c, place
        cdef double distance
        for c in range(count):
            distance = deciding_distance(row, &self.centers.table, candidates[c])
            place = min(c, self.top)
            while place and distance < distances[place - 1]:
                if place < self.top:
                    ranked[place], distances[place] = ranked[place - 1], distances[place - 1]
                place -= 1
            if place < self.top:
                ranked[place], distances[place] = candidates[c], distance
