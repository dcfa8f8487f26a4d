# The work of greedy k-means++ (Arthur and Vassilvitskii, 2007); the draws come from Python.
#
# Each row's deciding distance to its nearest seed is kept exactly, with weighted totals per
# block and per task in a fixed order. One screened pass bounds the gain of every trial and
# flags the rows that it may take. Only trials that could still be the best, usually one, are
# then measured exactly, and only on their flagged rows.


@cython.final
cdef class Seeder:
    """Seeds chosen so far, starting with row `first`. Without a scorer, every trial is measured."""

    cdef readonly double potential  # the weighted sum of `closest`
    cdef TrialScorer scorer
    cdef Rows rows
    cdef bint screened  # whether there is a scorer
    cdef bint trust_gains  # whether its float32 sums can hold the weights
    cdef double weight_scale  # brings the weights to at most 1
    cdef Trials trials
    cdef Centers points  # of the trials
    cdef int32_t trial  # the one being folded in
    cdef bint committing  # whether for good
    cdef Index n_tasks
    cdef double *closest  # [row]: the deciding distance to its nearest seed
    cdef double *block_totals
    cdef double *task_totals
    cdef double *trial_totals  # [task]: as they would be with `trial`
    cdef cnp.npy_intp *seeds
    cdef PerThread gains  # [trial]: the most, and the least
    cdef float[TASK_ROWS] unit_weights
    cdef Arena arena

    def __init__(self, Rows rows not None, TrialScorer scorer, double largest_weight,
                 Index n_clusters, Index n_trials, Index first):
        cdef Index n = rows.n_samples, n_blocks = ceil_div(n, BLOCK), i
        cdef Arena arena = Arena()
        self.scorer, self.screened, self.rows, self.arena = scorer, scorer is not None, rows, arena
        self.weight_scale = 1 / largest_weight
        self.trust_gains = self.screened
        if rows.weights != NULL:
            for i in range(n):
                if 0 < rows.weights[i] * self.weight_scale < 1 / WEIGHT_RANGE:
                    self.trust_gains = False
        for i in range(min(TASK_ROWS, n_blocks * BLOCK)):
            self.unit_weights[i] = 1
        self.n_tasks = ceil_div(n, TASK_ROWS)
        self.closest = <double *>arena.take(8 * n_blocks * BLOCK)
        self.block_totals = <double *>arena.take(8 * n_blocks)
        self.task_totals = <double *>arena.take(8 * self.n_tasks)
        self.trial_totals = <double *>arena.take(8 * self.n_tasks)
        self.seeds = <cnp.npy_intp *>arena.take(8 * n_clusters)
        self.gains = arena.take_each(self.rows.n_threads, 16 * n_trials)
        self.trials = Trials(
            n_trials, <float *>arena.take(4 * n_blocks * BLOCK),
            <float *>arena.take(4 * n_blocks * BLOCK), <int32_t *>arena.take(4 * n_blocks * BLOCK),
            self.seeds, 0, n_clusters,
            <uint64_t *>arena.take(8 * n_blocks * min(n_trials, FLAG_PLANES)), n_blocks)
        self.points = Centers(self.rows.dense([first]), self.rows)
        self.commit(0, first)

    def add_best(self, const double[::1] draws):
        """Pick a trial for each uniform draw, add the best as a seed, and return its row."""
        cdef Index best = 0, t
        cdef double least = INFINITY, potential
        picks = [self.pick(draws[t] * self.potential) for t in range(self.trials.count)]
        self.points = Centers(self.rows.dense(picks), self.rows)
        contenders = self.contenders(picks)
        best = contenders[0]
        if len(contenders) > 1:
            for t in contenders:
                potential = self.potential_with(t, committing=False)
                if potential < least:
                    best, least = t, potential
        self.commit(best, picks[best])
        return picks[best]

    cdef Index pick(self, double target) noexcept:
        """The first row at which the running weighted sum of distances reaches the target."""
        cdef Index n = self.rows.n_samples, task, block, start, r
        cdef double[BLOCK] terms
        task = first_reaching(self.task_totals, self.n_tasks, &target)
        block = task * BLOCKS_PER_TASK
        block += first_reaching(self.block_totals + block,
                                min(BLOCKS_PER_TASK, self.trials.n_blocks - block), &target)
        start = block * BLOCK
        for r in range(min(BLOCK, n - start)):
            terms[r] = self.closest[start + r] * self.rows.weight(start + r)
        return start + first_reaching(terms, min(BLOCK, n - start), &target)

    cdef list contenders(self, list picks):
        """The trials that the scorer cannot prove worse than another."""
        cdef Index count = self.trials.count, t, thread
        cdef double *gains = <double *>self.gains.first
        cdef double certain = 0
        cdef double rounding = POTENTIAL_ROUNDING + self.n_tasks * POTENTIAL_ROUNDING_PER_TASK
        if self.screened:
            memset(self.gains.first, 0, self.gains.stride * self.rows.n_threads)
            self.scorer.prepare(&self.trials, self.points)
            self.rows.run(run_score, self, self.n_tasks,
                          self.rows.n_samples * (max(count, LANES) * self.scorer.pair_cost + 2))
        if self.trust_gains:
            for thread in range(1, self.rows.n_threads):
                for t in range(2 * count):
                    gains[t] += (<double *>part_of(self.gains, thread))[t]
            for t in range(count):
                if gains[2 * t] < INFINITY:
                    certain = max(certain, gains[2 * t + 1])
            certain = certain * (1 - GAIN_ROUNDING) - rounding * (
                self.potential * self.scorer.scale * self.scorer.scale * self.weight_scale)
        return [t for t in range(count)
                if not (self.trust_gains and gains[2 * t] < certain) and picks.index(picks[t]) == t]

    cdef void score_task(self, Index task, int thread) noexcept nogil:
        cdef Index start = task * TASK_ROWS, stop = min(start + TASK_ROWS, self.rows.n_samples), i
        cdef float[TASK_ROWS] scaled
        cdef const float *weights = self.unit_weights
        for i in range(min(self.trials.count, FLAG_PLANES)):
            memset(self.trials.flags + i * self.trials.n_blocks + start // BLOCK, 0,
                   8 * ceil_div(stop - start, BLOCK))
        if self.rows.weights != NULL:
            weights = scaled
            for i in range(stop - start):
                scaled[i] = self.rows.weights[start + i] * self.weight_scale
            for i in range(stop - start, round_up(stop - start, BLOCK)):
                scaled[i] = 0
        self.scorer.score(
            &self.trials, start, stop, weights, <double *>part_of(self.gains, thread), thread)

    cdef int commit(self, Index trial, Index row) except -1:
        # After the last seed no more are drawn, so its distances are not needed.
        if self.trials.n_seeds + 1 < self.trials.n_clusters:
            self.potential = self.potential_with(trial, committing=True)
        self.seeds[self.trials.n_seeds] = row
        self.trials.n_seeds += 1
        return 0

    cdef double potential_with(self, Index trial, bint committing) except? -1:
        cdef double share = 1.0 / (1 + self.trials.n_seeds) if self.screened else 1, total = 0
        cdef Index task
        self.trial, self.committing = trial, committing
        self.rows.run(run_fold, self, self.n_tasks,
                      self.rows.n_samples * (0.1 + 4 * share * self.rows.row_cost))
        for task in range(self.n_tasks):
            total += (self.task_totals if committing else self.trial_totals)[task]
        return total

    cdef void fold_task(self, Index task, int thread) noexcept nogil:
        """Total one task's rows with the current trial as a further seed."""
        cdef Index first = task * BLOCKS_PER_TASK, start = task * TASK_ROWS, count = 0, done = 0
        cdef Index n_blocks = min(BLOCKS_PER_TASK, self.trials.n_blocks - first), block
        cdef const uint64_t *flags = self.trials.flags + first + (
            self.trial % FLAG_PLANES * self.trials.n_blocks)
        cdef int32_t[TASK_ROWS] listed
        cdef double[TASK_ROWS] distances
        cdef Index[BLOCKS_PER_TASK] ends
        cdef uint64_t bits
        cdef double total = 0
        for block in range(n_blocks):
            bits = first_bits(self.rows.n_samples - start - block * BLOCK)
            if self.screened and self.trials.n_seeds:
                bits &= flags[block]
            count += list_bits(bits, block * BLOCK, listed + count)
            ends[block] = count
        measure_rows(self.rows, start, listed, count, &self.points.table, &self.trial, 0,
                     distances, thread)
        for block in range(n_blocks):
            total += self.block_totals[first + block] if ends[block] == done else self.fold_block(
                first + block, listed + done, distances + done, ends[block] - done)
            done = ends[block]
        (self.task_totals if self.committing else self.trial_totals)[task] = total

    cdef double fold_block(self, Index block, const int32_t *listed, const double *distances,
                           Index count) noexcept nogil:
        cdef Index start = block * BLOCK, size = min(BLOCK, self.rows.n_samples - start), i, r
        cdef int32_t *nearest = <int32_t *>self.trials.nearest + start
        cdef int32_t seed = self.trials.n_seeds
        cdef double *closest = self.closest + start
        cdef double[BLOCK] copy
        cdef double total
        if seed == 0:
            for r in range(BLOCK):
                closest[r], nearest[r] = INFINITY if r < size else 0, 0
        if not self.committing:
            closest = <double *>memcpy(copy, closest, 8 * BLOCK)
            seed = 0
        for i in range(count):
            r = listed[i] & (BLOCK - 1)
            nearest[r] = max(nearest[r], seed * (distances[i] < closest[r]))
            closest[r] = min(closest[r], distances[i])
        total = block_total(self.rows, start, closest)
        if self.committing:
            self.block_totals[block] = total
            if self.screened:
                self.set_limits(start, size)
        return total

    cdef void set_limits(self, Index start, Index size) noexcept nogil:
        cdef float *limits = <float *>self.trials.limits + start
        cdef float *errors = <float *>self.trials.errors + start
        cdef double factor = self.scorer.scale * self.scorer.scale
        cdef float[BLOCK] norms
        cdef vfloat error
        cdef Index r
        self.scorer.write_norms(start, norms)
        for r in range(BLOCK):
            limits[r] = <float>(self.closest[start + r] * factor)
        for r from 0 <= r < BLOCK by LANES:
            error = error_below(&self.scorer.tolerance, load(limits + r), load(norms + r))
            store(errors + r, error)
            store(limits + r, load(limits + r) + error)
        for r in range(size, BLOCK):
            limits[r], errors[r] = -1, 0


cdef Index first_reaching(const double *terms, Index count, double *target) noexcept nogil:
    """The first positive term whose running sum reaches the target, or else the last one.

    What remains of the target on arriving there is left in `target`.
    """
    cdef Index found = 0, i
    cdef double running = 0, before = 0
    for i in range(count):
        if terms[i] > 0:
            found, before = i, running
            running += terms[i]
            if running >= target[0]:
                break
    target[0] -= before
    return found


cdef void run_score(void *owner, Index task, int thread) noexcept nogil:
    (<Seeder>owner).score_task(task, thread)


cdef void run_fold(void *owner, Index task, int thread) noexcept nogil:
    (<Seeder>owner).fold_task(task, thread)
