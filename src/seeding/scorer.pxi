# Bounds on what each trial of a seeding step would gain, from a screen's tile.
#
# A scorer may keep the rows of each task in an order of its own. A row's *place* is its number in
# that order.

cdef enum:
    # Trials beyond this many share their flags with earlier ones.
    FLAG_PLANES = 16
    FLAG_WORDS = TASK_ROWS // 32 * LANES

cdef struct Trials:
    # One step of seeding, as a scorer sees it. Distances are squared and rescaled.
    Index count
    cnp.npy_intp *rows  # [trial]
    const double *closest  # [row]: the deciding distance to its nearest seed, not rescaled
    float *limits  # [place]: a trial at a larger screen value is not the row's nearest centre
    float *errors  # [place]: how far screen values below the limit can be off
    float *weights  # [place], at most 1; NULL if they are all 1
    int32_t *nearest  # [row]: its seed; NULL unless the scorer asks for it
    cnp.npy_intp *seeds  # [seed]: its row
    Index n_seeds
    Index n_clusters
    uint64_t *flags  # [plane, block]: the places to which a trial may be the nearest centre
    uint8_t *is_flagged  # [block]: whether any plane may have a flag there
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


cdef inline void add_gain(double *gains, Index trial, Gain gain) noexcept nogil:
    gains[2 * trial] += lane_sum(gain.most)
    gains[2 * trial + 1] += lane_sum(gain.least)


cdef inline void flag_places(const Trials *trials, Index trial, Index first,
                             uint64_t bits) noexcept nogil:
    trials.flags[(<size_t>trial % FLAG_PLANES) * trials.n_blocks + <size_t>first // BLOCK] |= (
        bits << <size_t>first % BLOCK)
    trials.is_flagged[<size_t>first // BLOCK] |= bits != 0


cdef inline void tally_places(Gain *gain, const Trials *trials, Index trial, Index first,
                              const vfloat *values, Index n_vectors) noexcept nogil:
    """For rows in lanes: one trial's values at the places from `first`."""
    cdef vint beyond = splat_i(-1)
    cdef uint64_t bits = 0
    cdef Index v, i
    for v in range(n_vectors):
        beyond = beyond & less(load(trials.limits + first + v * LANES), values[v])
    if mask_bits(beyond) == ALL_LANES:
        return
    for v in range(n_vectors):
        i = first + v * LANES
        bits |= not_beyond(values[v], load(trials.limits + i)) << v * LANES
        tally(gain, values[v], load(trials.limits + i), load(trials.errors + i),
              splat(1) if trials.weights == NULL else load(trials.weights + i))
    flag_places(trials, trial, first, bits)


cdef struct TrialTally:
    # For trials in lanes: one vector of trials over the rows of one task.
    Gain gain
    int32_t[FLAG_WORDS] flags  # [32 rows, trial]


cdef inline void tally_row(TrialTally *tallied, const Trials *trials, Index start, Index r,
                           vfloat values) noexcept nogil:
    cdef vfloat limit = splat(trials.limits[start + r])
    cdef int32_t *flags = tallied.flags + (r >> 5) * LANES
    store_i(flags, load_i(flags) | ~less(limit, values) & splat_i(<uint32_t>1 << (r & 31)))
    tally(&tallied.gain, values, limit, splat(trials.errors[start + r]),
          splat(1 if trials.weights == NULL else trials.weights[start + r]))


cdef void hand_in(const TrialTally *tallied, const Trials *trials, Index first_trial, Index start,
                  Index stop, double *gains) noexcept nogil:
    cdef Index t, r
    for t in range(min(LANES, trials.count - first_trial)):
        gains[2 * (first_trial + t)] += lane(tallied.gain.most, t)
        gains[2 * (first_trial + t) + 1] += lane(tallied.gain.least, t)
        for r in range(0, stop - start, 32):
            flag_places(trials, first_trial + t, start + r,
                        <uint32_t>tallied.flags[(r >> 5) * LANES + t])


cdef class TrialScorer:
    """Measures rows against trials within `tolerance`, at `scale` times the true distances."""

    cdef Tolerance tolerance
    cdef double scale
    cdef double row_cost  # cycles for one row in the step that was last prepared
    cdef Index task_rows  # whole blocks, and at most TASK_ROWS unless it has its own order
    cdef bint wants_nearest

    cdef uint16_t *order_of(self, Index start) noexcept nogil:
        """For each place of the task from `start`, its row less `start`. NULL if they are equal."""
        return NULL

    cdef float largest_norm(self, Index first, int thread) noexcept nogil:
        """Of the norms that the tolerance refers to, in one block of places."""
        abort()

    cdef void note_limits(self, const Trials *trials, Index first) noexcept nogil:
        """The limits of one block of places have changed."""

    cdef int prepare(self, const Trials *trials) except -1:
        raise NotImplementedError

    cdef void score(self, const Trials *trials, Index start, Index stop, double *gains,
                    int thread) noexcept nogil:
        """Flag the places of one task, and add each trial's most and least gain to `gains`."""
        abort()
