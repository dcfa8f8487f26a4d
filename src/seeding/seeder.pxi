# The work of greedy k-means++ (Arthur and Vassilvitskii, 2007); the draws come from Python.
#
# Each row's deciding distance to its nearest seed is kept exactly, with weighted totals for each
# block and each *stretch* of TASK_ROWS rows, in a fixed order. One screened pass bounds the gain
# of every trial and flags the rows that it may take. Only trials that could still be the best,
# usually one, are then measured exactly, and only on their flagged rows.

@cython.final
cdef class Seeder:
    """Seeds chosen so far, starting with row `first`. Without a scorer, every trial is measured."""

    cdef readonly double potential  # the weighted sum of `closest`
    cdef TrialScorer scorer
    cdef Rows rows
    cdef Index task_rows, n_stretches
    cdef Flag weights_are_uneven  # too much so for the scorer's float32 sums
    cdef double weight_scale  # brings the weights to at most 1
    cdef Trials trials
    cdef Index *contenders
    cdef Index trial  # the one being folded in
    cdef Centers point  # its row
    cdef Index point_row
    cdef CloseTrials close_trials  # None where it would not pay
    cdef bint committing  # whether for good
    cdef double *closest  # [row]: the deciding distance to its nearest seed
    cdef float *norms  # [block of places]: the largest, as the scorer's tolerance needs it
    cdef Totals totals, trial_totals  # the second as they would be with `trial`
    cdef double *running  # [stretch]: the total of those before it, and one more
    cdef PerThread gains  # [trial]: the most, and the least
    cdef Arena arena

    def __init__(self, Rows rows not None, TrialScorer scorer, double largest_weight,
                 Index n_clusters, Index n_trials, Index first):
        cdef Index n = rows.n_samples, n_blocks = ceil_div(n, BLOCK), n_places = n_blocks * BLOCK
        cdef Arena arena = Arena()
        self.scorer, self.rows, self.arena = scorer, rows, arena
        self.task_rows = (
            rows_per_task(n, TASK_ROWS, rows.team) if scorer is None else scorer.task_rows)
        self.weight_scale, self.n_stretches = 1 / largest_weight, ceil_div(n, TASK_ROWS)
        self.closest = <double *>arena.take(sizeof(double) * n_places)
        self.running = <double *>arena.take(sizeof(double) * (self.n_stretches + 1))
        self.totals = new_totals(arena, n_blocks, self.n_stretches)
        self.trial_totals = new_totals(arena, n_blocks, self.n_stretches)
        self.gains = arena.take_zeros_each(rows.n_threads, 2 * sizeof(double) * n_trials)
        self.contenders = <Index *>arena.take(sizeof(Index) * n_trials)
        self.trials.count, self.trials.n_clusters = n_trials, n_clusters
        self.trials.n_blocks, self.trials.closest = n_blocks, self.closest
        self.trials.rows = <cnp.npy_intp *>arena.take(sizeof(cnp.npy_intp) * n_trials)
        self.trials.seeds = <cnp.npy_intp *>arena.take(sizeof(cnp.npy_intp) * n_clusters)
        if scorer is not None:
            self.trials.limits = <float *>arena.take(sizeof(float) * n_places)
            self.norms = <float *>arena.take(sizeof(float) * n_blocks)
            self.trials.errors = <float *>arena.take(sizeof(float) * n_places)
            self.trials.is_flagged = <uint8_t *>arena.take_zeros(n_blocks)
            self.trials.flags = <uint64_t *>arena.take_zeros(
                sizeof(uint64_t) * n_blocks * min(n_trials, FLAG_PLANES))
            if rows.weights != NULL:
                self.trials.weights = <float *>arena.take(sizeof(float) * n_places)
            if scorer.wants_nearest:
                self.trials.nearest = <int32_t *>arena.take(sizeof(int32_t) * n_places)
            if not rows.sparse and rows.n_features >= CLOSE_TRIAL_FEATURES and (
                    n_trials <= FLAG_PLANES):
                self.close_trials = close_trials_for(
                    rows, &self.trials, self.task_rows, self.gains, self.gain_scale())
        self.point, self.point_row = Centers(rows.dense([first]), rows), first
        self.trials.rows[0] = first
        self.commit(0)

    def add_seeds(self, const double[:, ::1] draws):
        """For each row of uniform draws, pick that many trials and add the best as a seed.

        Gives the rows of the new seeds. It adds none once every row sits on a seed.
        """
        cdef Index first = self.trials.n_seeds, step, t
        for step in range(draws.shape[0]):
            if self.potential > 0:
                for t in range(self.trials.count):
                    self.trials.rows[t] = self.pick(draws[step, t] * self.potential)
                self.commit(self.best_trial())
        return [self.trials.seeds[step] for step in range(first, self.trials.n_seeds)]

    cdef Index best_trial(self) except -1:
        """The one that leaves the least potential, the earliest on a tie."""
        cdef Index count = self.list_contenders(), best = self.contenders[0], i
        cdef double least = INFINITY, potential
        if count > 1:
            for i in range(count):
                potential = self.potential_with(self.contenders[i], committing=False)
                if potential < least:
                    best, least = self.contenders[i], potential
        return best

    cdef Index pick(self, double target) noexcept:
        """The first row at which the running weighted sum of distances reaches the target."""
        cdef Index n = self.rows.n_samples, low = 0, high = self.n_stretches - 1, block, start, r
        cdef double[BLOCK] terms
        cdef double wanted = min(target, self.potential)
        while low < high:
            r = (low + high) // 2
            if self.running[r + 1] >= wanted and self.running[r + 1] > 0:
                high = r
            else:
                low = r + 1
        target -= self.running[low]
        block = low * BLOCKS_PER_TASK
        block += first_reaching(self.totals.of_blocks + block,
                                min(BLOCKS_PER_TASK, self.trials.n_blocks - block), &target)
        start = block * BLOCK
        for r in range(min(BLOCK, n - start)):
            terms[r] = self.closest[start + r] * self.rows.weight(start + r)
        return start + first_reaching(terms, min(BLOCK, n - start), &target)

    cdef Index list_contenders(self) except -1:
        """List the distinct trials that cannot be proved worse than another."""
        cdef Index n = self.rows.n_samples, count
        if self.scorer is None:
            return self.list_reaching(-INFINITY)
        memset(self.gains.first, 0, self.gains.stride * self.rows.n_threads)
        self.scorer.prepare(&self.trials)
        self.rows.run(run_score, self, ceil_div(n, self.task_rows), n * self.scorer.row_cost)
        if is_raised(&self.weights_are_uneven):
            return self.list_reaching(-INFINITY)
        count = self.list_reaching(self.certain_gain())
        if count == 1 or self.close_trials is None:
            return count
        memset(self.gains.first, 0, self.gains.stride * self.rows.n_threads)
        self.close_trials.measure(self.contenders, count)
        return self.list_reaching(self.certain_gain())

    cdef Index list_reaching(self, double gain) noexcept:
        cdef const double *gains = <double *>self.gains.first
        cdef Index count = 0, t, earlier
        for t in range(self.trials.count):
            earlier = 0
            while self.trials.rows[earlier] != self.trials.rows[t]:
                earlier += 1
            self.contenders[count] = t
            count += earlier == t and not gains[2 * t] < gain
        return count

    cdef inline double gain_scale(self) noexcept:
        return self.scorer.scale * self.scorer.scale * self.weight_scale

    cdef double certain_gain(self) noexcept:
        """Add up the threads' gains, and give one that some trial is sure to reach."""
        cdef double *gains = <double *>self.gains.first
        cdef double certain = 0
        cdef double rounding = (
            POTENTIAL_ROUNDING + self.n_stretches * POTENTIAL_ROUNDING_PER_STRETCH)
        cdef Index t, thread
        for thread in range(1, self.rows.n_threads):
            for t in range(2 * self.trials.count):
                gains[t] += (<double *>part_of(self.gains, thread))[t]
        for t in range(self.trials.count):
            if gains[2 * t] < INFINITY:
                certain = max(certain, gains[2 * t + 1])
        return certain * (1 - GAIN_ROUNDING) - rounding * (self.potential * self.gain_scale())

    cdef void score_task(self, Index task, int thread) noexcept nogil:
        cdef Index start = task * self.task_rows, first = start // BLOCK, plane, i
        cdef Index stop = min(start + self.task_rows, self.rows.n_samples)
        cdef int32_t[MAX_SEGMENT_BLOCKS] blocks
        cdef Index count = list_flagged(
            self.trials.is_flagged + first, ceil_div(stop - start, BLOCK), blocks)
        for plane in range(min(self.trials.count, FLAG_PLANES)):
            for i in range(count):
                self.trials.flags[plane * self.trials.n_blocks + first + blocks[i]] = 0
        memset(self.trials.is_flagged + first, 0, ceil_div(stop - start, BLOCK))
        self.scorer.score(&self.trials, start, stop, <double *>part_of(self.gains, thread), thread)

    cdef int commit(self, Index trial) except -1:
        # After the last seed no more are drawn, so its distances are not needed.
        if self.trials.n_seeds + 1 < self.trials.n_clusters:
            self.potential = self.potential_with(trial, committing=True)
        self.trials.seeds[self.trials.n_seeds] = self.trials.rows[trial]
        self.trials.n_seeds += 1
        return 0

    cdef double potential_with(self, Index trial, bint committing) except? -1:
        cdef Index n = self.rows.n_samples, s
        cdef double share = 1 if self.scorer is None else 1.0 / (1 + self.trials.n_seeds), total = 0
        cdef Totals totals = self.totals if committing else self.trial_totals
        self.trial, self.committing = trial, committing
        self.point.become_row(self.rows, self.trials.rows[trial], self.point_row)
        self.point_row = self.trials.rows[trial]
        self.rows.run(run_fold, self, ceil_div(n, self.task_rows),
                      n * (0.05 + share * (60 + 4 * self.rows.row_cost)))
        if self.task_rows % TASK_ROWS:  # tasks were cut finer than stretches
            total_stretches(totals, 0, self.trials.n_blocks)
        for s in range(self.n_stretches):
            if committing:
                self.running[s] = total
            total += totals.of_stretches[s]
        if committing:
            self.running[self.n_stretches] = total
        return total

    cdef void fold_task(self, Index task, int thread) noexcept nogil:
        """Total one task's rows with the current trial as a further seed."""
        cdef Index start = task * self.task_rows, first = start // BLOCK, count, i, b
        cdef Index size = min(self.task_rows, self.rows.n_samples - start)
        cdef Index n_blocks = ceil_div(size, BLOCK)
        cdef const uint16_t *order = NULL if self.scorer is None else self.scorer.order_of(start)
        cdef Totals totals = self.totals if self.committing else self.trial_totals
        cdef int32_t[MAX_SEGMENT_BLOCKS] blocks
        cdef uint64_t[MAX_SEGMENT_BLOCKS] places, marked
        cdef uint64_t stretches = 0
        count = self.flagged_places(first, size, blocks, places)
        memset(marked, 0, sizeof(uint64_t) * n_blocks)
        for i in range(count):
            stretches |= mark_rows(places[i], blocks[i], order, marked)
        if not self.committing:
            memcpy(totals.of_blocks + first, self.totals.of_blocks + first,
                   sizeof(double) * n_blocks)
            stretches = first_bits(ceil_div(size, TASK_ROWS))
        while stretches:
            b = lowest_bit(stretches) * BLOCKS_PER_TASK
            self.fold_blocks(first + b, min(BLOCKS_PER_TASK, n_blocks - b), &marked[b], totals,
                             thread)
            if self.task_rows % TASK_ROWS == 0:
                total_stretches(totals, first + b, first + min(b + BLOCKS_PER_TASK, n_blocks))
            stretches &= stretches - 1
        if self.committing and self.scorer is not None:
            for i in range(count):
                self.set_limits(start, blocks[i] * BLOCK, min(BLOCK, size - blocks[i] * BLOCK),
                                order, thread)

    cdef inline Index flagged_places(self, Index first, Index size, int32_t *blocks,
                                     uint64_t *places) noexcept nogil:
        """List a task's blocks in which the current trial may take places, and those places."""
        cdef Index n_blocks = ceil_div(size, BLOCK), count = 0, i
        cdef const uint64_t *flags
        if self.scorer is None or self.trials.n_seeds == 0:
            for i in range(n_blocks):
                blocks[i], places[i] = i, first_bits(size - i * BLOCK)
            return n_blocks
        flags = self.trials.flags + self.trial % FLAG_PLANES * self.trials.n_blocks + first
        for i in range(list_flagged(self.trials.is_flagged + first, n_blocks, blocks)):
            blocks[count] = blocks[i]
            places[count] = flags[blocks[i]] & first_bits(size - blocks[i] * BLOCK)
            count += places[count] != 0
        return count

    cdef void fold_blocks(self, Index first, Index n_blocks, const uint64_t *flags, Totals totals,
                          int thread) noexcept nogil:
        """Measure the flagged rows of up to a stretch of blocks, and total those blocks anew."""
        cdef int32_t[TASK_ROWS + LANES] listed
        cdef double[TASK_ROWS] distances
        cdef Index[BLOCKS_PER_TASK] ends
        cdef Index count = 0, done = 0, b, r
        cdef int32_t only_center = 0
        for b in range(n_blocks):
            if flags[b]:
                for r from 0 <= r < BLOCK by LANES:
                    count += list_lanes(flags[b] >> r & ALL_LANES, b * BLOCK + r, listed + count)
            ends[b] = count
        if not count:
            return
        measure_rows(self.rows, first * BLOCK, listed, count, &self.point.table, &only_center, 0,
                     distances, thread)
        for b in range(n_blocks):
            if ends[b] > done:
                totals.of_blocks[first + b] = self.fold_block(
                    (first + b) * BLOCK, listed + done, distances + done, ends[b] - done)
            done = ends[b]

    cdef inline double fold_block(self, Index start, const int32_t *listed, const double *distances,
                                  Index count) noexcept nogil:
        cdef int32_t seed = self.trials.n_seeds
        cdef double *closest = self.closest + start
        cdef int32_t *nearest
        cdef double[BLOCK] copy
        cdef Index i, r
        if self.committing and self.trials.nearest != NULL:
            nearest = self.trials.nearest + start
            for i in range(count):
                r = listed[i] & (BLOCK - 1)
                nearest[r] = seed if seed == 0 or distances[i] < closest[r] else nearest[r]
        if seed == 0:
            memcpy(closest, distances, sizeof(double) * count)
            return block_total(self.rows, start, closest)
        if not self.committing:
            closest = <double *>memcpy(copy, closest, sizeof(double) * BLOCK)
        for i in range(count):
            r = listed[i] & (BLOCK - 1)
            closest[r] = min(closest[r], distances[i])
        return block_total(self.rows, start, closest)

    cdef void set_limits(self, Index start, Index place, Index size,
                         const uint16_t *order, int thread) noexcept nogil:
        """For one block, which begins `place` places into the task from `start`."""
        cdef float *limits = self.trials.limits + start + place
        cdef float *errors = self.trials.errors + start + place
        cdef const double *closest = self.closest + start
        cdef double factor = self.scorer.scale * self.scorer.scale
        cdef float *norm = self.norms + (start + place) // BLOCK
        cdef vfloat error
        cdef Index r
        if self.trials.n_seeds == 0:
            norm[0] = self.scorer.largest_norm(start + place, thread)
        if order == NULL:
            for r in range(size):
                limits[r] = <float>(closest[place + r] * factor)
        else:
            for r in range(size):
                limits[r] = <float>(closest[order[place + r]] * factor)
        for r from 0 <= r < size by LANES:
            error = error_below(&self.scorer.tolerance, load(limits + r), splat(norm[0]))
            store(errors + r, error)
            store(limits + r, load(limits + r) + error)
        for r in range(size, BLOCK):
            limits[r], errors[r] = -1, 0
        self.scorer.note_limits(&self.trials, start + place)
        if self.trials.n_seeds == 0 and self.trials.weights != NULL:
            self.set_weights(start, place, size, order)

    cdef void set_weights(self, Index start, Index place, Index size,
                          const uint16_t *order) noexcept nogil:
        cdef double weight
        cdef Index r
        memset(self.trials.weights + start + place, 0, sizeof(float) * BLOCK)
        for r in range(place, place + size):
            weight = self.weight_scale * self.rows.weights[start
                                                           + (r if order == NULL else order[r])]
            self.trials.weights[start + r] = <float>weight
            if 0 < weight < 1 / WEIGHT_RANGE:
                raise_flag(&self.weights_are_uneven)


cdef void run_score(void *owner, Index task, int thread) noexcept nogil:
    (<Seeder>owner).score_task(task, thread)


cdef void run_fold(void *owner, Index task, int thread) noexcept nogil:
    (<Seeder>owner).fold_task(task, thread)
