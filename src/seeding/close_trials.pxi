# Trials that the scorer cannot tell apart, measured side by side so that each row is read once.

@cython.final
cdef class CloseTrials:
    """For dense rows whose places are their own numbers, and trials with a plane of flags each."""

    cdef Rows rows
    cdef const Trials *trials
    cdef const Index *contenders
    cdef Index count, task_rows
    cdef Centers points  # [contender]
    cdef PerThread gains
    cdef double factor

    cdef int measure(self, const Index *contenders, Index count) except -1:
        """Add `factor` times their gains to `gains`, and unflag the rows that they do not take."""
        cdef Index n = self.rows.n_samples, i
        self.contenders, self.count, self.points = contenders, count, None
        chosen = [self.trials.rows[contenders[i]] for i in range(count)]
        self.points = Centers(self.rows.dense(chosen), self.rows)
        return self.rows.run(run_measure_close, self, ceil_div(n, self.task_rows),
                             <double>n * count * self.rows.row_cost / self.trials.n_seeds)

    cdef void measure_task(self, Index task, int thread) noexcept nogil:
        cdef Index start = task * self.task_rows, first
        for first from start <= first < min(start + self.task_rows, self.rows.n_samples) by BLOCK:
            self.measure_block(first, thread)

    cdef inline uint64_t *flags_of(self, Index contender, Index first) noexcept nogil:
        return (self.trials.flags + self.contenders[contender] * self.trials.n_blocks
                + first // BLOCK)

    cdef void measure_block(self, Index first, int thread) noexcept nogil:
        cdef int32_t[BLOCK] listed
        cdef uint64_t flagged = 0
        cdef Index n_listed, done, size, i
        cdef Row row
        for i in range(self.count):
            flagged |= self.flags_of(i, first)[0]
        n_listed = list_bits(flagged & first_bits(self.rows.n_samples - first), 0, listed)
        for done from 0 <= done < n_listed by self.rows.per_read:
            size = min(self.rows.per_read, n_listed - done)
            row = self.rows.gather(first, listed + done, size, thread)
            for i in range(done, done + size):
                self.measure_row(row, first, listed[i], <double *>part_of(self.gains, thread))
                row.values += row.size

    cdef inline void measure_row(self, Row row, Index first, Index r, double *gains) noexcept nogil:
        cdef int32_t[FLAG_PLANES] listed
        cdef double[FLAG_PLANES] distances
        cdef Index count = 0, i
        cdef double gain
        for i in range(self.count):
            listed[count] = i
            count += self.flags_of(i, first)[0] >> r & 1
        measure_listed(row, &self.points.table, listed, count, distances)
        for i in range(count):
            if distances[i] < self.trials.closest[first + r]:
                gain = self.factor * self.rows.weight(first + r) * (
                    self.trials.closest[first + r] - distances[i])
                gains[2 * self.contenders[listed[i]]] += gain
                gains[2 * self.contenders[listed[i]] + 1] += gain
            else:
                self.flags_of(listed[i], first)[0] &= ~(<uint64_t>1 << r)


cdef CloseTrials close_trials_for(Rows rows, const Trials *trials, Index task_rows, PerThread gains,
                                  double factor):
    cdef CloseTrials made = CloseTrials()
    made.rows, made.trials, made.task_rows = rows, trials, task_rows
    made.gains, made.factor = gains, factor
    return made


cdef void run_measure_close(void *owner, Index task, int thread) noexcept nogil:
    (<CloseTrials>owner).measure_task(task, thread)
