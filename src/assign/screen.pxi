# What every assignment strategy offers. A screen only rules centres out, under a proven
# bound, and leaves close calls to the deciding distance, so all screens give the same labels.

cdef enum:
    # Trials beyond this many share their flags with earlier ones.
    FLAG_PLANES = 16
    FLAG_WORDS = TASK_ROWS // 32 * LANES

cdef struct Trials:
    # One step of seeding, as a screen sees it. Distances are squared and in its frame.
    Index count
    const float *limits  # per row: a trial at a larger screen value is not its nearest centre
    const float *errors  # per row: how far screen values below the limit can be off
    const int32_t *nearest  # per row: its seed
    const cnp.npy_intp *seeds
    Index n_seeds
    Index n_clusters
    uint64_t *flags  # [plane, block]: the rows to which a trial may be the nearest centre
    Index n_blocks

cdef struct Gain:
    # Bounds on how much a trial lowers the weighted sum of squares.
    vfloat most
    vfloat least


cdef inline void tally(Gain *gain, vfloat value, vfloat limit, vfloat error,
                       vfloat weight) noexcept nogil:
    cdef vfloat saved = limit - value
    gain.most = multiply_add(maximum(splat(0), saved), weight, gain.most)
    gain.least = multiply_add(maximum(saved - error - error, splat(0)), weight, gain.least)


cdef inline void flag_rows(const Trials *trials, Index trial, Index first_row,
                           uint64_t bits) noexcept nogil:
    trials.flags[trial % FLAG_PLANES * trials.n_blocks + first_row // BLOCK] |= (
        bits << first_row % BLOCK)


cdef struct TrialTally:
    # For screens with trials in lanes: one vector of trials over the rows of one task.
    Gain gain
    int32_t[FLAG_WORDS] flags  # [32 rows, trial]


cdef inline void tally_row(TrialTally *tallied, const Trials *trials, Index start, Index r,
                           const float *weights, vfloat values) noexcept nogil:
    cdef vfloat limit = splat(trials.limits[start + r])
    cdef int32_t *flags = tallied.flags + (r >> 5) * LANES
    store_i(flags, load_i(flags) | ~less(limit, values) & splat_i(<uint32_t>1 << (r & 31)))
    tally(&tallied.gain, values, limit, splat(trials.errors[start + r]), splat(weights[r]))


cdef void hand_in(const TrialTally *tallied, const Trials *trials, Index first_trial, Index start,
                  Index stop, double *gains) noexcept nogil:
    cdef Index t, r
    for t in range(min(LANES, trials.count - first_trial)):
        gains[2 * (first_trial + t)] += lane(tallied.gain.most, t)
        gains[2 * (first_trial + t) + 1] += lane(tallied.gain.least, t)
        for r in range(0, stop - start, 32):
            flag_rows(trials, first_trial + t, start + r,
                      <uint32_t>tallied.flags[(r >> 5) * LANES + t])


cdef class Screen:
    """Labels rows. This base rules nothing out, which is quickest for very little work.

    A `keeps_state` screen keeps its copy of the rows, and what it learns, from pass to pass,
    as far as they fit in `memory` bytes.
    `error_scale` scales the error bounds; only tests, which show that the bounds matter, change it.
    """

    cdef readonly cnp.ndarray labels
    cdef Rows rows
    cdef Centers centers
    cdef Residuals residuals
    cdef Sums sums
    cdef int32_t *label_of
    cdef Index n_clusters
    cdef Index task_rows  # rows per task, a multiple of BLOCK
    cdef bint keeps_state
    cdef Index memory
    cdef bint has_bounds  # whether state from the previous pass is valid
    cdef float error_scale
    cdef Tolerance tolerance
    cdef double scale  # from true distances to the screen's
    cdef double pair_cost
    cdef int32_t *everyone
    cdef Arena arena, run_arena

    def __init__(self, Rows rows not None, bint keeps_state, float error_scale=1, Index memory=1LL << 62):
        self.memory = memory
        self.rows, self.keeps_state, self.error_scale, self.arena = rows, keeps_state, error_scale, Arena()
        self.task_rows, self.scale, self.pair_cost = BLOCK, 1, 0.5 * rows.row_cost
        self.set_up()

    def assign(self, Centers centers not None, Residuals residuals=None, Sums sums=None):
        """Set `labels` to each row's nearest centre, and fill `residuals` if given.

        If `sums` can be recounted in the same pass, they are, while the rows are at hand.
        """
        cdef Index n = self.rows.n_samples, c
        if centers.n_clusters != self.n_clusters:
            self.n_clusters, self.has_bounds, self.run_arena = centers.n_clusters, False, Arena()
            self.labels = new_vector(n, cnp.NPY_INT32)
            self.label_of = <int32_t *>self.labels.data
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
        self.rows.run(<Task>Screen.assign_task, self, ceil_div(n, self.task_rows),
                      n * (self.n_clusters * self.pair_cost + self.rows.row_cost))
        self.finish()
        self.has_bounds = self.keeps_state
        return self.labels

    def forget(self):
        """Let go of `labels` and of all that belongs to one run, but keep the rows."""
        self.n_clusters = 0
        self.labels = self.centers = self.residuals = self.sums = self.run_arena = None

    cdef void assign_task(self, Index task, int thread) noexcept nogil:
        cdef Index start = task * self.task_rows, stop = min(start + self.task_rows, self.rows.n_samples)
        if self.rows.unusable:
            return
        self.label_rows(start, stop, thread)
        if self.residuals is not None:
            self.residuals.measure_range(start, stop, thread)
        if self.sums is not None:
            self.sums.recount_range(start, stop, 0, thread)

    cdef int set_up(self) except -1:
        return 0

    cdef int prepare(self, Centers centers) except -1:
        """Get ready for a pass. `self.centers` are still those of the previous one."""
        return 0

    cdef void finish(self) noexcept:
        pass

    cdef void label_rows(self, Index start, Index stop, int thread) noexcept nogil:
        cdef Index i
        for i in range(start, stop):
            self.label_of[i] = self.settle(i, self.everyone, self.n_clusters, thread)

    @cython.final
    cdef inline int32_t settle(self, Index i, const int32_t *candidates, Index count,
                               int thread) noexcept nogil:
        return decide(self.rows.read(i, 1, thread), &self.centers.table, candidates, count)

    cdef bint begin_seeding(self) except -1:
        """Get ready for the three methods below, or say that this screen has none."""
        return False

    cdef void write_norms(self, Index start, float *out) noexcept nogil:
        """The norms that the tolerance refers to, for one block of rows."""
        memset(out, 0, 4 * BLOCK)

    cdef int prepare_trials(self, const Trials *trials, Centers points) except -1:
        return 0

    cdef void score_trials(self, const Trials *trials, Index start, Index stop,
                           const float *weights, double *gains, int thread) noexcept nogil:
        """Flag rows, and add each trial's most and least gain to `gains`."""
