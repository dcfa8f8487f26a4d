# Labels among the neighbours of each row's centre. It is approximate, but the same everywhere.

@cython.final
cdef class NeighborSearch:
    """Rewrites `labels`. Rows are taken cluster by cluster, so that the neighbours stay cached."""

    cdef Rows rows
    cdef Centers centers
    cdef int32_t *labels
    cdef int32_t *order  # NULL for a file, which must be read in its own order
    cdef const int32_t *neighbors  # [centre, place], nearest first
    cdef const double *gaps  # their deciding distances from that centre
    cdef Index n_neighbors

    def relabel(self, Rows rows not None, Centers centers not None, cnp.ndarray labels not None,
                cnp.ndarray neighbors not None, cnp.ndarray gaps not None):
        cdef Index n = rows.n_samples, k = centers.n_clusters
        cdef Arena arena = Arena()
        self.rows, self.centers, self.n_neighbors = rows, centers, neighbors.shape[1]
        self.labels, self.order = <int32_t *>data_of(labels, cnp.NPY_INT32, n), NULL
        self.neighbors = <int32_t *>data_of(neighbors, cnp.NPY_INT32, k * self.n_neighbors)
        self.gaps = <double *>data_of(gaps, cnp.NPY_FLOAT64, k * self.n_neighbors)
        if rows.errands is None:
            self.order = <int32_t *>arena.take(sizeof(int32_t) * n)
            group_by(self.labels, NULL, n, k, self.order, <int32_t *>arena.take(4 * (k + 1)))
        rows.run(run_relabel, self, ceil_div(n, BLOCK), 0.2 * n * self.n_neighbors * rows.row_cost)

    cdef void relabel_block(self, Index block, int thread) noexcept nogil:
        cdef Index stop = min((block + 1) * BLOCK, self.rows.n_samples), place, count, first, i
        cdef const CenterTable *table = &self.centers.table
        cdef int32_t other
        cdef double own
        cdef Row row
        for place in range(block * BLOCK, stop):
            self.rows.prefetch_row(listed_row(self.order, min(place + 2, stop - 1)))
            i = listed_row(self.order, place)
            row, first, count = self.rows.read(i, 1, thread), self.labels[i] * self.n_neighbors, 0
            own = deciding_distance(row, table, self.labels[i])
            # A centre that is twice as far from the row's own as the row is cannot be nearer.
            while count < self.n_neighbors and self.gaps[first + count] < 4 * own:
                count += 1
            if count:
                other = nearest_of(row, table, self.neighbors + first, count)
                if other != self.labels[i] and deciding_distance(row, table, other) < own:
                    self.labels[i] = other


cdef void run_relabel(void *owner, Index task, int thread) noexcept nogil:
    (<NeighborSearch>owner).relabel_block(task, thread)
