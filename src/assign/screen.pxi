# What every assignment strategy offers. A screen only rules centres out, under a proven
# bound, and leaves close calls to the deciding distance, so all screens give the same labels.

cdef class Screen:
    """Labels rows. A subclass gives `label_rows`, and may prepare for it.

    With `keeps_state`, a screen keeps its copy of the rows and what it learns from pass to pass,
    within `copy_bytes` and `bounds_bytes`. `full_history` allows a copy of the centres for each
    epoch. `error_scale` scales the error bounds; only tests, which show that those matter, set it.
    """

    max_clusters = INT32_MAX

    cdef readonly cnp.ndarray labels
    cdef readonly bint keeps_rows  # whether it has a copy of all rows
    cdef Rows rows
    cdef Centers centers
    cdef Residuals residuals
    cdef Sums sums
    cdef int32_t *label_of  # the data of `labels`
    cdef int32_t *everyone  # the numbers of all centres, and one more
    cdef Index n_clusters
    cdef Index task_rows  # a multiple of BLOCK
    cdef double pair_cost  # cycles for one row and one centre
    cdef bint keeps_state, full_history
    cdef bint has_bounds  # whether state from the previous pass is valid
    cdef Index copy_bytes, bounds_bytes
    cdef float error_scale
    cdef Arena run_arena  # for what lasts as long as the bounds do

    def __init__(self, Rows rows not None, *, bint keeps_state=False, Index copy_bytes=1LL << 60,
                 Index bounds_bytes=1LL << 60, bint full_history=True, float error_scale=1):
        self.rows, self.keeps_state, self.full_history = rows, keeps_state, full_history
        self.copy_bytes, self.bounds_bytes, self.error_scale = copy_bytes, bounds_bytes, error_scale
        self.task_rows = BLOCK
        self.set_up()

    @staticmethod
    def bytes_per_row(Index n_features):
        """Of the copy of the rows."""
        return 0

    def assign(self, Centers centers not None, Residuals residuals=None, Sums sums=None):
        """Set `labels` to each row's nearest centre, and fill `residuals` if given.

        If `sums` can be recounted in the same pass, they are, while the rows are at hand.
        """
        cdef Index n = self.rows.n_samples, c
        cdef double row_cost
        if centers.n_clusters != self.n_clusters:
            self.n_clusters, self.has_bounds = centers.n_clusters, False
            self.labels = new_vector(n, cnp.NPY_INT32)
            self.label_of = <int32_t *>self.labels.data
        if not self.has_bounds:
            self.run_arena = Arena()
            self.everyone = <int32_t *>self.run_arena.take(4 * (self.n_clusters + 1))
            for c in range(self.n_clusters + 1):
                self.everyone[c] = c
        self.prepare(centers)
        self.centers, self.residuals = centers, residuals
        if residuals is not None:
            residuals.centers, residuals.labels = centers, self.label_of
        self.sums = sums if sums is not None and sums.joins_passes else None
        if self.sums is not None:
            sums.labels = self.label_of
        row_cost = self.n_clusters * self.pair_cost + self.rows.row_cost
        self.rows.run(run_assign, self, ceil_div(n, self.task_rows), n * row_cost)
        self.finish()
        self.has_bounds = self.keeps_state
        return self.labels

    def forget(self):
        """Let go of `labels` and of all that belongs to one run, but keep the rows."""
        self.n_clusters = 0
        self.labels = self.centers = self.residuals = self.sums = self.run_arena = None

    cdef void assign_task(self, Index task, int thread) noexcept nogil:
        cdef Index start = task * self.task_rows, stop = min(start + self.task_rows,
                                                             self.rows.n_samples)
        if is_raised(&self.rows.unusable):
            return
        self.label_rows(start, stop, thread)
        if self.residuals is not None:
            self.residuals.measure_range(start, stop, thread)
        if self.sums is not None:
            self.sums.recount_range(start, stop, thread)

    cdef int set_up(self) except -1:
        raise NotImplementedError

    cdef int prepare(self, Centers centers) except -1:
        """Get ready for a pass. `self.centers` are still those of the previous one."""
        return 0

    cdef void finish(self) noexcept:
        pass

    cdef void label_rows(self, Index start, Index stop, int thread) noexcept nogil:
        abort()

    @cython.final
    cdef inline int32_t decide(self, Index i, const int32_t *candidates, Index count,
                               int thread) noexcept nogil:
        """The nearest of some centres to row i, by the deciding distance."""
        return nearest_of(self.rows.read(i, 1, thread), &self.centers.table, candidates, count)


@cython.final
cdef class BruteForceScreen(Screen):
    """Rules nothing out, which is quickest for very little work."""

    cdef int set_up(self) except -1:
        self.pair_cost = 0.5 * self.rows.row_cost
        return 0

    cdef void label_rows(self, Index start, Index stop, int thread) noexcept nogil:
        cdef Index i
        for i in range(start, stop):
            self.label_of[i] = self.decide(i, self.everyone, self.n_clusters, thread)


cdef void run_assign(void *owner, Index task, int thread) noexcept nogil:
    (<Screen>owner).assign_task(task, thread)
