# Seeding on the leaves of the screen for few columns.

cdef inline Gain score_leaves(const float *leaves, Index d, const float *points,
                              const Trials *trials, Index t, Index start, Index stop,
                              const float *weights) noexcept nogil:
    cdef Gain gain = Gain(splat(0), splat(0))
    cdef vfloat[LEAF_VECTORS] values
    cdef vint beyond
    cdef uint64_t bits
    cdef Index first, v, i
    for first from start <= first < stop by LEAF:
        leaf_distances(leaves + first * d, d, points + t * d, values)
        beyond = splat_i(-1)
        for v in range(LEAF_VECTORS):
            beyond = beyond & less(load(trials.limits + first + v * LANES), values[v])
        if mask_bits(beyond) == ALL_LANES:
            continue
        bits = 0
        for v in range(LEAF_VECTORS):
            i = first + v * LANES
            bits |= not_beyond(values[v], load(trials.limits + i)) << v * LANES
            tally(&gain, values[v], load(trials.limits + i), load(trials.errors + i),
                  load(weights + i - start))
        flag_rows(trials, t, first, bits)
    return gain


@cython.final
cdef class LowDimScorer(TrialScorer):
    """Borrows the leaves of a screen that keeps its rows."""

    cdef LowDimScreen screen
    cdef cnp.ndarray placed  # [trial, column]: rescaled

    def __init__(self, LowDimScreen screen not None):
        if not screen.keeps_rows:
            raise ValueError("LowDimScorer needs a copy of all rows.")
        screen.pack_in_own_order()
        self.screen, self.scale, self.pair_cost = screen, screen.rescaling.scale, screen.pair_cost
        self.tolerance = difference_tolerance(screen.rescaling, screen.error_scale)

    cdef void write_norms(self, Index start, float *out) noexcept nogil:
        cdef Index d = self.screen.d, first
        for first from 0 <= first < BLOCK by LEAF:
            leaf_squares(self.screen.kept_leaves + (start + first) * d, d, <vfloat *>(out + first))
        for first from 0 <= first < BLOCK by LANES:
            store(out + first, root(load(out + first)))

    cdef int prepare(self, const Trials *trials, Centers points) except -1:
        cdef Index d = self.screen.d, t
        self.placed = new_matrix(trials.count, d, cnp.NPY_FLOAT32)
        for t in range(trials.count):
            self.screen.rescaling.place(points.center(t), <float *>self.placed.data + t * d)
        return 0

    cdef void score(self, const Trials *trials, Index start, Index stop, const float *weights,
                    double *gains, int thread) noexcept nogil:
        cdef const float *leaves = self.screen.kept_leaves
        cdef const float *placed = <float *>self.placed.data
        cdef Index d = self.screen.d, t
        cdef Gain gain
        for t in range(trials.count):
            if d == 2:
                gain = score_leaves(leaves, 2, placed, trials, t, start, stop, weights)
            elif d == 3:
                gain = score_leaves(leaves, 3, placed, trials, t, start, stop, weights)
            else:
                gain = score_leaves(leaves, d, placed, trials, t, start, stop, weights)
            gains[2 * t] += lane_sum(gain.most)
            gains[2 * t + 1] += lane_sum(gain.least)
