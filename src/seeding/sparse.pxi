# Seeding on sparse rows, in float64, at a cost that does not depend on the number of columns.

cdef enum:
    TRIAL_VECTORS = 2  # of float64, for one vector of float32


@cython.final
cdef class SparseScorer(TrialScorer):
    """Holds the trials of one step in lanes, in just the columns that they use."""

    cdef SparseRows rows
    cdef Index stride  # trials, padded to whole vectors
    cdef int32_t *slots  # [column]: its place in `table`, or 0
    cdef int32_t *used  # [slot]: its column
    cdef Index n_used
    cdef double *table  # [slot, trial]. Slot 0 is all zeros.
    cdef double *squares  # [trial]
    cdef double least_square  # of the trials' squared norms, as the deciding distance has them
    cdef double cancellation  # the most that a value can err, over |x|**2
    cdef Arena arena

    def __init__(self, SparseRows rows not None, Index n_trials):
        cdef Index n_slots = 1 + min(n_trials * rows.longest, rows.n_features)
        cdef double roundings = (rows.longest + SPARSE_TRIAL_ROUNDINGS) * 2.0 ** -53
        self.rows, self.scale, self.stride, self.arena = rows, 1, round_up(n_trials, LANES), Arena()
        self.task_rows = rows_per_task(rows.n_samples, TASK_ROWS, rows.team)
        self.row_cost = rows.row_cost * ceil_div(n_trials, LANES)
        self.cancellation = 8 * roundings
        self.tolerance = Tolerance(
            relative=4 * UNIT_ROUNDOFF + 4 * roundings, per_norm=0,
            floor=sqrt(SHORTLIST_FLOOR + (16 * roundings if rows.cosine else 0)),
            per_square=3 * self.cancellation)
        self.slots = <int32_t *>self.arena.take_zeros(sizeof(int32_t) * rows.n_features)
        self.used = <int32_t *>self.arena.take(sizeof(int32_t) * n_slots)
        self.table = <double *>self.arena.take_zeros(sizeof(double) * n_slots * self.stride)
        self.squares = <double *>self.arena.take_zeros(sizeof(double) * self.stride)

    cdef float largest_norm(self, Index first, int thread) noexcept nogil:
        cdef double largest = 0
        cdef Index i
        cdef Row row
        for i in range(first, min(first + BLOCK, self.rows.n_samples)):
            row = self.rows.read(i, 1, thread)
            largest = max(largest, dot(row.values, row.values, row.size))
        return sqrt(largest)

    cdef int prepare(self, const Trials *trials) except -1:
        cdef DoubleDouble square
        cdef Index t, j
        cdef Row row
        for j in range(1, self.n_used + 1):
            self.slots[self.used[j]] = 0
        memset(self.table, 0, sizeof(double) * (self.n_used + 1) * self.stride)
        self.n_used, self.least_square = 0, INFINITY
        for t in range(trials.count):
            row = self.rows.read(trials.rows[t], 1, 0)
            self.squares[t] = 1 if self.rows.cosine else dot(row.values, row.values, row.size)
            square = sparse_norm(row).square
            self.least_square = min(self.least_square, square.high + square.low)
            for j in range(row.size):
                if not self.slots[row.columns[j]]:
                    self.n_used += 1
                    self.slots[row.columns[j]], self.used[self.n_used] = self.n_used, row.columns[j]
                self.table[self.slots[row.columns[j]] * self.stride + t] = row.values[j]
        return 0

    cdef void score(self, const Trials *trials, Index start, Index stop, double *gains,
                    int thread) noexcept nogil:
        cdef TrialTally tallied
        cdef Index first, i
        cdef vfloat values
        cdef Row row
        for first from 0 <= first < trials.count by LANES:
            memset(&tallied, 0, sizeof(TrialTally))
            for i in range(start, stop):
                row = self.rows.read(i, 1, thread)
                if self.is_out_of_reach(row, trials.closest[i]):
                    continue
                if trials.count - first <= DOUBLE_LANES:
                    values = self.measure(row, first, 1)
                else:
                    values = self.measure(row, first, TRIAL_VECTORS)
                tally_row(&tallied, trials, start, i - start, values)
            hand_in(&tallied, trials, first, start, stop, gains)

    cdef inline bint is_out_of_reach(self, Row row, double closest) noexcept nogil:
        """Whether the row shares no column with a trial, and is no nearer to one than `closest`.

        Short rows tie with most trials in this way, which no tolerance could tell.
        """
        cdef double stored = 0
        cdef Index j
        for j in range(row.size):
            if self.slots[row.columns[j]]:
                return False
            stored += row.values[j] * row.values[j]
        return (2 if self.rows.cosine else stored + self.least_square) >= closest

    cdef inline vfloat measure(self, Row row, Index first, Index n_vectors) noexcept nogil:
        """The values of the trials from `first`. n_vectors is a constant."""
        cdef vdouble[TRIAL_VECTORS] even, odd
        cdef const double *table = self.table + first
        cdef Index stride = self.stride, j, v
        cdef double square = 1
        if not self.rows.cosine:
            square = dot(row.values, row.values, row.size) * (1 - self.cancellation)
        for v in range(TRIAL_VECTORS):
            even[v] = odd[v] = splat_d(0)
        for j in range(row.size):
            for v in range(n_vectors):
                # The two sums take turns, so that neither waits for the last product.
                even[v], odd[v] = odd[v], multiply_add_d(
                    splat_d(row.values[j]),
                    load_d(table + self.slots[row.columns[j]] * stride + v * DOUBLE_LANES), even[v])
        for v in range(n_vectors):
            even[v] = multiply_add_d(
                even[v] + odd[v], splat_d(-2),
                load_d(self.squares + first + v * DOUBLE_LANES) + splat_d(square))
        return to_floats(even[0], even[1])
