# An origin for sparse rows, which is zero in all but a few columns.
#
# One column far from zero, such as a year beside one-hot columns, would cancel the digits of every
# expanded distance. Any origin gives right answers, so it is taken from a glance at the centres.

@cython.final
cdef class SparseOrigin:
    """Fills in `origin`, which starts as zeros, and moves rows to it."""

    cdef const double *origin
    cdef int32_t[MAX_OFFSET_COLUMNS] columns  # those in which it is not zero
    cdef Index n_columns
    cdef int32_t *slots  # [column]: one more than its place in `columns`, or 0
    cdef PerThread moved_values, moved_columns
    cdef Arena arena

    cdef int choose(self, SparseRows rows, Centers centers, double *origin) except -1:
        cdef Index d = rows.n_features, k = centers.n_clusters, longest, j
        cdef const double *first = centers.center(0)
        cdef double spread = max(squared_distance(first, centers.center(k // 2), d),
                                 squared_distance(first, centers.center(k - 1), d))
        for j in range(d):
            if first[j] * first[j] > 4 * spread > 0 and self.n_columns < MAX_OFFSET_COLUMNS:
                self.columns[self.n_columns], origin[j] = j, first[j]
                self.n_columns += 1
        if self.n_columns:
            self.origin, self.arena, longest = origin, Arena(), rows.longest + self.n_columns
            self.slots = <int32_t *>self.arena.take_zeros(sizeof(int32_t) * d)
            self.moved_values = self.arena.take_each(rows.n_threads, sizeof(double) * longest)
            self.moved_columns = self.arena.take_each(rows.n_threads, sizeof(int32_t) * longest)
            for j in range(self.n_columns):
                self.slots[self.columns[j]] = j + 1
        return 0

    cdef inline Row move(self, Row row, int thread) noexcept nogil:
        """The row less the origin, which has up to `n_columns` more values."""
        if not self.n_columns:
            return row
        cdef double *values = <double *>part_of(self.moved_values, thread)
        cdef int32_t *columns = <int32_t *>part_of(self.moved_columns, thread)
        cdef Index size = self.n_columns, j
        for j in range(size):
            columns[j], values[j] = self.columns[j], -self.origin[self.columns[j]]
        for j in range(row.size):
            if self.slots[row.columns[j]]:
                values[self.slots[row.columns[j]] - 1] += row.values[j]
            else:
                columns[size], values[size] = row.columns[j], row.values[j]
                size += 1
        return Row(values, columns, size)
