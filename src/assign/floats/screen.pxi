# The screen for sparse rows: it looks at every centre, in O(non-zeros) each.

@cython.final
cdef class FloatScreen(Screen):
    """Holds nothing of the rows, and the centres in float32."""

    cdef Strips strips

    cdef int set_up(self) except -1:
        self.pair_cost = float_pair_cost(self.rows)
        return 0

    def forget(self):
        Screen.forget(self)
        self.strips = None

    cdef int prepare(self, Centers centers) except -1:
        if self.strips is not None and self.strips.n_clusters == centers.n_clusters:
            return self.strips.pairwise.load(centers)
        self.strips = None  # freed before the next is made
        self.strips = Strips(self.rows, centers, rough=True, error_scale=self.error_scale)
        return 0

    cdef void label_rows(self, Index start, Index stop, int thread) noexcept nogil:
        cdef int32_t *candidates = <int32_t *>part_of(self.strips.candidates, thread)
        cdef const float *values
        cdef Index i, count
        for i in range(start, stop):
            values = self.strips.values_of(i, start, stop, thread)
            count = self.strips.shortlist(values, least_value(values, self.n_clusters), thread)
            if count > MANY_TIES and self.rows.sparse and (
                    not self.strips.pairwise.sparse_origin.n_columns):
                count = self.keep_best_disjoint(self.rows.read(i, 1, thread), candidates, count)
            self.label_of[i] = (
                candidates[0] if count == 1 else self.decide(i, candidates, count, thread))

    cdef Index keep_best_disjoint(self, Row row, int32_t *candidates, Index count) noexcept nogil:
        """Of the candidates that share no column with the row, keep the nearest. Count all kept.

        Short rows tie with most centres in this way, and those need not be read.
        """
        cdef double stored = 0, least = INFINITY, distance
        cdef Index n_kept = 0, vector = -1, i
        cdef int32_t best = -1, c
        cdef uint64_t disjoint = 0
        for i in range(row.size):
            stored += row.values[i] * row.values[i]
        for i in range(count):
            c = candidates[i]
            if c // LANES != vector:
                vector = c // LANES
                disjoint = self.strips.pairwise.disjoint_lanes(row, vector)
            if disjoint >> c % LANES & 1:
                distance = disjoint_distance(stored, &self.centers.table, c)
                if distance < least:
                    best, least = c, distance
            else:
                candidates[n_kept] = c
                n_kept += 1
        if best < 0:
            return n_kept
        candidates[n_kept] = best
        return n_kept + 1
