# Seeding straight from the rows, for sparse ones and where no copy fits.

@cython.final
cdef class FloatScorer(TrialScorer):
    """Holds the trials of one step in float32."""

    cdef Rows rows
    cdef Strips strips

    def __init__(self, Rows rows not None):
        self.rows, self.scale, self.pair_cost = rows, 1, float_pair_cost(rows)
        self.tolerance = Tolerance(
            relative=SINGLE_ERROR, per_norm=0, floor=sqrt(SHORTLIST_FLOOR), per_square=0)

    cdef void write_norms(self, Index start, float *out) noexcept nogil:
        memset(out, 0, sizeof(float) * BLOCK)

    cdef int prepare(self, const Trials *trials, Centers points) except -1:
        self.strips = None  # freed before the next is made
        self.strips = Strips(self.rows, points)
        return 0

    cdef void score(self, const Trials *trials, Index start, Index stop, const float *weights,
                    double *gains, int thread) noexcept nogil:
        cdef const float *values
        cdef TrialTally tallied
        cdef Index i, first
        for first from 0 <= first < trials.count by LANES:
            memset(&tallied, 0, sizeof(TrialTally))
            for i in range(start, stop):
                values = self.strips.values_of(i, start, stop, thread)
                tally_row(&tallied, trials, start, i - start, weights, load(values + first))
            hand_in(&tallied, trials, first, start, stop, gains)
