# Bounds on what each trial of a seeding step would gain, from a screen's tile.

cdef enum:
    # Trials beyond this many share their flags with earlier ones.
    FLAG_PLANES = 16
    FLAG_WORDS = TASK_ROWS // 32 * LANES

cdef struct Trials:
    # One step of seeding, as a scorer sees it. Distances are squared and rescaled.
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


cdef class TrialScorer:
    """Measures rows against trials within `tolerance`, at `scale` times the true distances."""

    cdef Tolerance tolerance
    cdef double scale
    cdef double pair_cost  # cycles for one row and one trial

    cdef void write_norms(self, Index start, float *out) noexcept nogil:
        """The norms that the tolerance refers to, for one block of rows."""
        abort()

    cdef int prepare(self, const Trials *trials, Centers points) except -1:
        raise NotImplementedError

    cdef void score(self, const Trials *trials, Index start, Index stop, const float *weights,
                    double *gains, int thread) noexcept nogil:
        """Flag rows, and add each trial's most and least gain to `gains`."""
        abort()
