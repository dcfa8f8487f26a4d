# Seeding on the leaves of the screen for few columns.
#
# Where sorting pays, a trial skips each leaf whose box is farther from it than any of the leaf's
# rows is from its seed. The iterations then go on with the same order.

cdef inline float largest_of(const float *values, Index count) noexcept nogil:
    """NaN counts as infinite."""
    cdef vfloat largest = splat(-INFINITY)
    cdef Index i
    for i from 0 <= i < count by LANES:
        largest = maximum(minimum(load(values + i), splat(INFINITY)), largest)
    return -least_lane(splat(0) - largest)


cdef inline uint64_t open_leaves(const float *family, Index d, const float *point,
                                 const float *limits, float shrink) noexcept nogil:
    """A bit for each box of a family that may be within its leaf's limit of a point."""
    cdef vfloat square = splat(0), gap
    cdef Index j
    for j in range(d):
        gap = magnitude(load(family + j * LANES) - splat(point[j])) - load(family + (d + j) * LANES)
        gap = maximum(splat(0), gap)
        square = multiply_add(gap, gap, square)
    return not_beyond(square * splat(shrink), load(limits))


@cython.final
cdef class LowDimScorer(TrialScorer):
    """Borrows the leaves of a screen that keeps its rows, and their boxes if it has any."""

    cdef LowDimScreen screen
    cdef cnp.ndarray placed  # [trial, column]: rescaled
    cdef float *leaf_limits  # [leaf]: the largest limit of its rows
    cdef Arena arena

    def __init__(self, LowDimScreen screen not None, Index n_clusters):
        if not screen.keeps_rows:
            raise ValueError("LowDimScorer needs a copy of all rows.")
        screen.pack_for(n_clusters)
        self.screen, self.scale, self.task_rows = screen, screen.rescaling.scale, screen.task_rows
        if not screen.is_sorted:
            self.task_rows = rows_per_task(screen.rows.n_samples, TASK_ROWS, screen.rows.team)
        self.tolerance = difference_tolerance(screen.rescaling, screen.error_scale)
        self.arena = Arena()
        self.leaf_limits = <float *>self.arena.take_zeros(
            sizeof(float) * round_up(screen.rows.n_samples, BLOCK) // LEAF)

    cdef uint16_t *order_of(self, Index start) noexcept nogil:
        if not self.screen.is_sorted:
            return NULL
        return <uint16_t *>part_of(self.screen.order, start // self.task_rows)

    cdef float largest_norm(self, Index first, int thread) noexcept nogil:
        cdef Index d = self.screen.d, r
        cdef float[BLOCK] squares
        for r from 0 <= r < BLOCK by LEAF:
            leaf_squares(
                self.screen.kept_leaves + (first + r) * d, d, <vfloat *>(squares + r), False)
        return sqrtf(largest_of(squares, BLOCK))

    cdef void note_limits(self, const Trials *trials, Index first) noexcept nogil:
        cdef Index leaf
        if self.screen.is_sorted:
            for leaf in range(first // LEAF, (first + BLOCK) // LEAF):
                self.leaf_limits[leaf] = largest_of(trials.limits + leaf * LEAF, LEAF)

    cdef int prepare(self, const Trials *trials) except -1:
        cdef Rows rows = self.screen.rows
        cdef Index d = self.screen.d, t
        cdef double open_share
        if self.placed is None:
            self.placed = new_matrix(trials.count, d, cnp.NPY_FLOAT32)
        for t in range(trials.count):
            self.screen.rescaling.place(rows.read(trials.rows[t], 1, 0).values,
                                        <float *>self.placed.data + t * d)
        self.row_cost = max(2 * trials.count, LANES) * self.screen.pair_cost
        if self.screen.is_sorted:
            # A trial opens some leaves in every segment, however many seeds there are.
            open_share = 0.02 + d * d * (1.0 / trials.n_seeds + 2.0 * LEAF / self.task_rows)
            self.row_cost *= min(open_share, 1.0)
        return 0

    cdef void score(self, const Trials *trials, Index start, Index stop, double *gains,
                    int thread) noexcept nogil:
        # Constant widths unroll.
        if self.screen.d == 2:
            self.score_families(2, trials, start, stop, gains)
        elif self.screen.d == 3:
            self.score_families(3, trials, start, stop, gains)
        else:
            self.score_families(self.screen.d, trials, start, stop, gains)

    cdef inline void score_families(self, Index d, const Trials *trials, Index start, Index stop,
                                    double *gains) noexcept nogil:
        cdef const float *leaves = self.screen.kept_leaves
        cdef const float *family = NULL
        cdef const float *point
        cdef vfloat[LEAF_VECTORS] values
        cdef Index first, place, t
        cdef uint64_t left
        cdef Gain gain
        if self.screen.is_sorted:
            family = <float *>part_of(self.screen.families, start // self.task_rows)
        for first from start <= first < stop by LANES * LEAF:
            for t in range(trials.count):
                point = <float *>self.placed.data + t * d
                left = first_bits(min(LANES, ceil_div(stop - first, LEAF)))
                if family != NULL:
                    left &= open_leaves(family, d, point, self.leaf_limits + first // LEAF,
                                        1 - self.screen.margins.relative)
                if not left:
                    continue
                gain = Gain(splat(0), splat(0))
                while left:
                    place = first + lowest_bit(left) * LEAF
                    leaf_distances(leaves + place * d, d, point, values)
                    tally_places(&gain, trials, t, place, values, LEAF_VECTORS)
                    left &= left - 1
                add_gain(gains, t, gain)
            if family != NULL:
                family += 2 * d * LANES
