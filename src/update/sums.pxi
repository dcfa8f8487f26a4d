# Exact cluster sums in limbs, kept up to date from the rows that changed cluster.

cdef enum:
    ANY_OWNER = -1


@cython.final
cdef class Sums:
    """The weighted sum of each cluster's rows.

    `value_range` must cover `n_terms` rows that include these. Sums that were made
    with the same two have records that add exactly. A row with missing cells is summed as two
    halves: its values, and a 1 for each observed cell. A mean of no cells is NaN.
    """

    cdef readonly cnp.ndarray counted  # the cluster whose sum holds each row, or -1
    cdef readonly cnp.ndarray weights  # of each cluster, as of the last call of `means`
    cdef Rows rows
    cdef Index n_clusters, stride, record_size, n_copies, task_rows
    cdef Moves moves  # None if each thread has a copy of the sums, or only one thread works
    cdef LimbGrid grid, weight_grid
    # A cluster's record is its limbs of sums, its limbs of weight and a flag for "changed".
    # Copy 0 holds the totals; other threads' copies hold changes that are not yet merged.
    cdef PerThread copies
    cdef PerThread scratch, halves
    cdef const int32_t *labels
    cdef cnp.ndarray latest_means, earlier_means  # the second only while `fresh_means` is filled
    cdef char *fresh_means
    cdef bint single
    cdef Arena arena

    def __init__(self, Rows rows not None, value_range, Index n_terms, Index n_clusters, dtype):
        cdef Index d = 2 * rows.n_features if rows.missing else rows.n_features, size
        self.rows, self.n_clusters, self.arena = rows, n_clusters, Arena()
        lay_grids(&self.grid, &self.weight_grid, value_range, n_terms)
        self.stride = round_up(d, DOUBLE_LANES)
        self.record_size = record_size(&self.grid, &self.weight_grid, d)
        size = round_up(8 * self.record_size * n_clusters, CACHE_LINE) + CACHE_LINE
        self.n_copies, self.task_rows = rows.n_threads, rows_per_task(rows.n_samples, TASK_ROWS,
                                                                      rows.team)
        if rows.n_threads > 1 and (size * (rows.n_threads - 1) > PRIVATE_SUMS_BYTES
                                   or rows.n_samples <= 16 * n_clusters):
            self.n_copies = 1
            # Each owner would read a file's pages anew.
            self.moves = Moves(rows, n_clusters) if rows.errands is None else None
        self.copies = PerThread(<char *>self.arena.take_zeros(self.n_copies * size), size)
        self.scratch = self.arena.take_each(rows.n_threads, 8 * self.stride)
        self.halves = self.arena.take_each(rows.n_threads, 8 * d if rows.missing else 0)
        self.counted = new_vector(rows.n_samples, cnp.NPY_INT32)
        memset(self.counted.data, -1, 4 * rows.n_samples)
        self.weights = np.zeros(n_clusters)
        self.single = dtype == np.float32

    @staticmethod
    def bytes_per_cluster(value_range, Index n_terms, Index n_features):
        cdef LimbGrid grid, weight_grid
        lay_grids(&grid, &weight_grid, value_range, n_terms)
        return sizeof(double) * record_size(&grid, &weight_grid, n_features)

    @property
    def joins_passes(self):
        """Whether any thread can count any row, so that a screen's pass can do it."""
        return self.n_copies == self.rows.n_threads

    def recount(self, cnp.ndarray labels not None):
        """Bring the sums in line with `labels`. A row that has always had -1 is left out."""
        cdef Index n = self.rows.n_samples
        cdef double cost = <double>n * self.rows.row_cost
        self.labels = <int32_t *>data_of(labels, cnp.NPY_INT32, n)
        if self.moves is not None:
            run_tasks(run_sort_part, self, self.moves.n_parts, 2.0 * n, self.rows.team)
            self.rows.run(run_move_owned, self, self.moves.n_owners, cost)
            run_tasks(run_note_labels, self, ceil_div(n, self.task_rows), 0.2 * n, self.rows.team)
        elif self.joins_passes:
            self.rows.run(run_recount, self, ceil_div(n, self.task_rows), cost)
        else:
            run_tasks(run_recount, self, ceil_div(n, self.task_rows), cost,
                      Team(size=1, gives_way=False))
            self.rows.raise_any_fault()

    def transfer(self, Index i, int32_t cluster):
        """Count one row in another cluster until the next recount."""
        cdef int32_t *counted = <int32_t *>self.counted.data
        self.move(self.rows.read(i, 1, 0), self.rows.weight(i), self.record(0, counted[i]),
                  self.record(0, cluster), self.grid.n_limbs, 0)
        counted[i] = cluster

    def means(self):
        """Each cluster's mean, of unit length for cosine, and zeros where it has no weight.

        The next call copies unchanged means from this result, so it must not be written to.
        """
        cdef cnp.ndarray fresh = new_matrix(self.n_clusters, self.rows.n_features,
                                            cnp.NPY_FLOAT32 if self.single else cnp.NPY_FLOAT64)
        # If this pass is interrupted, the next has no earlier means, and so divides them all.
        self.earlier_means, self.latest_means = self.latest_means, None
        self.fresh_means = fresh.data
        run_tasks(run_finish_cluster, self, self.n_clusters,
                  (1.5 + 0.5 * self.n_copies) * self.n_clusters * (self.record_size + 16),
                  self.rows.team)
        self.earlier_means, self.latest_means = None, fresh
        return fresh

    def records(self):
        """The limbs of every sum and weight, in a form that is the same on every machine."""
        self.means()
        return self.totals()[:, self.used_places()]

    def replace(self, records):
        """Take on records from elsewhere."""
        self.totals()[:, self.used_places()] = records
        self.totals()[:, self.record_size - 1] = 1

    cdef object totals(self):
        cdef cnp.npy_intp[2] shape = [self.n_clusters, self.record_size]
        return cnp.PyArray_SimpleNewFromData(2, shape, cnp.NPY_FLOAT64, self.copies.first)

    cdef object used_places(self):
        places = np.arange(self.grid.n_limbs * self.stride + self.weight_grid.n_limbs)
        return places[(places % self.stride < self.rows.n_features)
                      | (places >= self.grid.n_limbs * self.stride)]

    cdef inline double *record(self, Index copy, Index cluster) noexcept nogil:
        return <double *>part_of(self.copies, copy) + cluster * self.record_size

    cdef void recount_task(self, Index task, int thread) noexcept nogil:
        cdef Index start = task * self.task_rows
        self.recount_range(start, min(start + self.task_rows, self.rows.n_samples), thread)

    cdef void recount_range(self, Index start, Index stop, int thread) noexcept nogil:
        """Count the rows that changed cluster in this thread's copy."""
        cdef int32_t *counted = <int32_t *>self.counted.data
        cdef int32_t[TASK_ROWS + LANES] moved
        cdef Index first, n_moved
        for first from start <= first < stop by TASK_ROWS:
            n_moved = list_differences(
                self.labels + first, counted + first, min(TASK_ROWS, stop - first), moved)
            self.move_listed(first, moved, n_moved, ANY_OWNER, thread)

    cdef void move_owned(self, Index owner, int thread) noexcept nogil:
        """Count the moves that concern one owner's clusters."""
        cdef int32_t[TASK_ROWS] moved
        cdef const uint16_t *places
        cdef const int32_t *ends
        cdef Index part, first, count, r
        for part in range(self.moves.n_parts):
            places = self.moves.places + 2 * part * self.moves.part_rows
            ends = self.moves.ends + part * (self.moves.n_owners + 1)
            for first from (ends[owner - 1] if owner else 0) <= first < ends[owner] by TASK_ROWS:
                count = min(TASK_ROWS, ends[owner] - first)
                for r in range(count):
                    moved[r] = places[first + r]
                self.move_listed(part * self.moves.part_rows, moved, count, owner, thread)

    cdef void note_labels(self, Index task, int thread) noexcept nogil:
        cdef Index start = task * self.task_rows
        memcpy(<int32_t *>self.counted.data + start, self.labels + start,
               sizeof(int32_t) * min(self.task_rows, self.rows.n_samples - start))

    cdef void move_listed(self, Index start, const int32_t *listed, Index size, Index owner,
                          int thread) noexcept nogil:
        cdef Index n_limbs = self.grid.n_limbs, i = 0, count
        cdef Row row
        while i < size:
            count = min(self.rows.per_read, size - i)
            row = self.rows.gather(start, listed + i, count, thread)
            # Constant limb counts unroll.
            if n_limbs == 1:
                self.move_rows(row, start, listed + i, count, owner, 1, thread)
            elif n_limbs == 2:
                self.move_rows(row, start, listed + i, count, owner, 2, thread)
            elif n_limbs == 3:
                self.move_rows(row, start, listed + i, count, owner, 3, thread)
            else:
                self.move_rows(row, start, listed + i, count, owner, n_limbs, thread)
            i += count

    cdef inline void move_rows(self, Row row, Index start, const int32_t *listed, Index count,
                               Index owner, Index n_limbs, int thread) noexcept nogil:
        cdef double *records = self.record(thread if self.n_copies > 1 else 0, 0)
        cdef int32_t *counted = <int32_t *>self.counted.data
        cdef Index size = self.record_size, r, i
        cdef double *source
        cdef double *target
        cdef double weight
        for r in range(count):
            i = start + listed[r]
            source = records + counted[i] * size if counted[i] >= 0 else NULL
            target, weight = records + self.labels[i] * size, self.rows.weight(i)
            if owner == ANY_OWNER:
                counted[i] = self.labels[i]
            elif self.moves.owner_of(self.labels[i]) != owner:
                source, target, weight = NULL, source, -weight
            elif self.moves.owner_of(counted[i]) != owner:
                source = NULL
            self.move(row, weight, source, target, n_limbs, thread)
            row.values += row.size

    cdef inline void move(self, Row row, double weight, double *source, double *target,
                          Index n_limbs, int thread) noexcept nogil:
        cdef Index stride = self.stride, flag = self.record_size - 1
        if weight == 0:
            return
        if self.rows.missing:
            row = in_halves(row, <double *>part_of(self.halves, thread))
        move_row(row, weight, source, target, stride, &self.grid, n_limbs)
        target[flag] = 1
        add_value(target + n_limbs * stride, 1, &self.weight_grid, self.weight_grid.n_limbs, weight)
        if source != NULL:
            source[flag] = 1
            add_value(
                source + n_limbs * stride, 1, &self.weight_grid, self.weight_grid.n_limbs, -weight)
        if n_limbs > 1 and self.rows.weights != NULL:
            self.move_rounding(row, weight, source, target, thread)

    cdef void move_rounding(self, Row row, double weight, double *source, double *target,
                            int thread) noexcept nogil:
        """Move what rounding took from the weighted values, so that weights equal repeats."""
        cdef double *lost = <double *>part_of(self.scratch, thread)
        cdef Index j
        for j in range(row.size):
            lost[j] = fma(weight, row.values[j], -(weight * row.values[j]))
        move_row(Row(lost, row.columns, row.size), 1, source, target, self.stride, &self.grid,
                 self.grid.n_limbs)

    cdef void finish_cluster(self, Index cluster, int thread) noexcept nogil:
        """Merge the copies of one cluster's record, and divide if it has changed."""
        cdef Index d = self.rows.n_features, n_limbs = self.grid.n_limbs, copy, j
        cdef Index stride = self.stride
        cdef double *total = self.record(0, cluster)
        cdef double *changes
        cdef double *mean = <double *>part_of(self.scratch, thread)
        cdef Index n_bytes = d * (sizeof(float) if self.single else sizeof(double))
        cdef char *out = self.fresh_means + cluster * n_bytes
        cdef DoubleDouble weight
        for copy in range(1, self.n_copies):
            changes = self.record(copy, cluster)
            if changes[self.record_size - 1]:
                for j in range(self.record_size):
                    total[j] += changes[j]
                    changes[j] = 0
        if not total[self.record_size - 1] and self.earlier_means is not None:
            memcpy(out, self.earlier_means.data + cluster * n_bytes, n_bytes)
            return
        total[self.record_size - 1] = 0
        weight = limb_total(total + n_limbs * stride, 1, self.weight_grid.n_limbs)
        (<double *>self.weights.data)[cluster] = weight.high
        if weight.high == 0:
            weight.high = 1
        if self.rows.missing:
            divide_halves(total, d, stride, n_limbs, mean)
        elif n_limbs == 1:
            divide_limbs(total, stride, 1, weight, mean)
        elif n_limbs == 2:
            divide_limbs(total, stride, 2, weight, mean)
        elif n_limbs == 3:
            divide_limbs(total, stride, 3, weight, mean)
        else:
            divide_limbs(total, stride, n_limbs, weight, mean)
        if self.rows.cosine:
            scale_to_unit(mean, mean, d)
        if self.single:
            for j in range(d):
                (<float *>out)[j] = <float>mean[j]
        else:
            memcpy(out, mean, n_bytes)


cdef inline void divide_limbs(const double *limbs, Index d, Index n_limbs, DoubleDouble weight,
                              double *out) noexcept nogil:
    cdef Index j
    for j in range(d):
        out[j] = dd_quotient(limb_total(limbs + j, d, n_limbs), weight)


cdef Row in_halves(Row row, double *out) noexcept nogil:
    cdef Index j
    for j in range(row.size):
        out[j], out[row.size + j] = zero_if_missing(row.values[j]), row.values[j] == row.values[j]
    return Row(out, NULL, 2 * row.size)


cdef void divide_halves(const double *limbs, Index d, Index stride, Index n_limbs,
                        double *out) noexcept nogil:
    cdef DoubleDouble weight
    cdef Index j
    for j in range(d):
        weight = limb_total(limbs + d + j, stride, n_limbs)
        out[j] = dd_quotient(limb_total(limbs + j, stride, n_limbs), weight) if weight.high else NAN


cdef void run_recount(void *owner, Index task, int thread) noexcept nogil:
    (<Sums>owner).recount_task(task, thread)


cdef void run_finish_cluster(void *owner, Index task, int thread) noexcept nogil:
    (<Sums>owner).finish_cluster(task, thread)


cdef void run_sort_part(void *owner, Index task, int thread) noexcept nogil:
    (<Sums>owner).moves.sort_part(task, <int32_t *>(<Sums>owner).counted.data, (<Sums>owner).labels)


cdef void run_move_owned(void *owner, Index task, int thread) noexcept nogil:
    (<Sums>owner).move_owned(task, thread)


cdef void run_note_labels(void *owner, Index task, int thread) noexcept nogil:
    (<Sums>owner).note_labels(task, thread)
