# Running means for mini-batch k-means. One thread adds a cluster's rows in batch order, so the
# result does not depend on threads. Dense rows are added as differences from the mean, so that
# an offset costs no accuracy and a constant column stays constant.

@cython.final
cdef class RunningMeans:
    """Folds one labelled batch into float64 `means` and `counts`, in place."""

    cdef Rows rows
    cdef double *means
    cdef double *counts
    cdef int32_t *members
    cdef int32_t *ends
    cdef PerThread sums

    def fold(self, Rows rows not None, cnp.ndarray labels not None, cnp.ndarray means not None,
             cnp.ndarray counts not None):
        cdef Index n = rows.n_samples, d = rows.n_features, k = counts.shape[0]
        cdef Arena arena = Arena()
        self.rows = rows
        self.means = <double *>data_of(means, cnp.NPY_FLOAT64, k * d)
        self.counts = <double *>data_of(counts, cnp.NPY_FLOAT64, k)
        self.members, self.ends = <int32_t *>arena.take(4 * n), <int32_t *>arena.take(4 * (k + 1))
        self.sums = arena.take_each(rows.n_threads, 8 * d)
        group_by(<int32_t *>data_of(labels, cnp.NPY_INT32, n), NULL, n, k, self.members, self.ends)
        rows.run(run_fold_cluster, self, k, <double>n * rows.row_cost + k * d)

    cdef void fold_cluster(self, Index c, int thread) noexcept nogil:
        cdef Index d = self.rows.n_features, done = self.ends[c - 1] if c else 0, count, r, j
        cdef double *mean = self.means + c * d
        cdef double *sums = <double *>part_of(self.sums, thread)
        cdef double gained = 0, weight, share
        cdef Row row
        if done == self.ends[c]:
            return
        memset(sums, 0, 8 * d)
        while done < self.ends[c]:
            count = min(self.rows.per_read, self.ends[c] - done)
            row = self.rows.gather(0, self.members + done, count, thread)
            for r in range(done, done + count):
                weight = self.rows.weight(self.members[r])
                if self.rows.sparse:
                    for j in range(row.size):
                        sums[row.columns[j]] += weight * row.values[j]
                else:
                    if self.counts[c] == 0 and gained == 0:
                        memcpy(mean, row.values, 8 * d)  # the start counts for nothing
                    for j in range(d):
                        sums[j] += weight * (row.values[j] - mean[j])
                gained += weight
                row.values += row.size
            done += count
        weight, self.counts[c] = self.counts[c], self.counts[c] + gained
        share = weight / self.counts[c] if self.rows.sparse else 1
        for j in range(d):
            mean[j] = mean[j] * share + sums[j] / self.counts[c]


cdef void run_fold_cluster(void *owner, Index task, int thread) noexcept nogil:
    (<RunningMeans>owner).fold_cluster(task, thread)
