# Seeding straight from the rows, where no copy of them fits.

@cython.final
cdef class FloatScorer(TrialScorer):
    """Holds the trials of one step in float32."""

    cdef Rows rows
    cdef Strips strips

    def __init__(self, Rows rows not None):
        self.rows, self.scale = rows, 1
        self.task_rows = rows_per_task(rows.n_samples, TASK_ROWS, rows.team)
        self.tolerance = Tolerance(
            relative=SINGLE_ERROR, per_norm=0, floor=sqrt(SHORTLIST_FLOOR), per_square=0)

    cdef float largest_norm(self, Index first, int thread) noexcept nogil:
        return 0

    cdef int prepare(self, const Trials *trials) except -1:
        points = self.rows.dense([trials.rows[t] for t in range(trials.count)])
        self.strips = None  # freed before the next is made
        self.strips = Strips(self.rows, Centers(points, self.rows), rough=False)
        self.row_cost = max(trials.count, LANES) * float_pair_cost(self.rows) + 2
        return 0

    cdef void score(self, const Trials *trials, Index start, Index stop, double *gains,
                    int thread) noexcept nogil:
        cdef const float *values
        cdef TrialTally tallied
        cdef Index i, first
        for first from 0 <= first < trials.count by LANES:
            memset(&tallied, 0, sizeof(TrialTally))
            for i in range(start, stop):
                values = self.strips.values_of(i, start, stop, thread)
                tally_row(&tallied, trials, start, i - start, load(values + first))
            hand_in(&tallied, trials, first, start, stop, gains)
