# The screen for sparse rows and rows with missing cells: it looks at every centre in float32.
#
# A row keeps its *lead*: by how much every other centre is surely farther than its own. While the
# centres have moved less than that, it is not read (Hamerly, "Making k-means even faster", 2010).

@cython.final
cdef class FloatScreen(Screen):
    """Holds the centres in float32, and each row's lead if it keeps state."""

    cdef Strips strips
    cdef double *leads  # [row]
    cdef double *losses  # [centre]: what its rows lose of their lead in this pass

    cdef int set_up(self) except -1:
        self.pair_cost = float_pair_cost(self.rows)
        if self.rows.missing:
            self.task_rows = rows_per_task(
                self.rows.n_samples, min(TASK_ROWS, 32 * TASK_ROWS // self.rows.n_features),
                self.rows.team)
        return 0

    def forget(self):
        Screen.forget(self)
        self.strips = None

    cdef int prepare(self, Centers centers) except -1:
        if self.keeps_state:
            self.follow(centers)
        if self.strips is not None and self.strips.n_clusters == centers.n_clusters:
            return self.strips.pairwise.load(centers)
        self.strips = None  # freed before the next is made
        self.strips = Strips(self.rows, centers, rough=True, error_scale=self.error_scale)
        return 0

    cdef int follow(self, Centers centers) except -1:
        cdef Index k = self.n_clusters, d = self.rows.n_features, fastest = 0, c
        cdef double most, second = 0
        if not self.has_bounds:
            self.leads = <double *>self.run_arena.take(sizeof(double) * self.rows.n_samples)
            self.losses = <double *>self.run_arena.take(sizeof(double) * k)
            return 0
        for c in range(k):
            self.losses[c] = GROW * sqrt(
                centers.shifts[c] if centers.previous == self.centers.table.values
                else squared_distance(centers.center(c), self.centers.center(c), d))
            fastest = c if self.losses[c] > self.losses[fastest] else fastest
        most = self.losses[fastest]
        for c in range(k):
            if c != fastest:
                second = max(second, self.losses[c])
                self.losses[c] += most
        self.losses[fastest] += second
        return 0

    cdef void label_rows(self, Index start, Index stop, int thread) noexcept nogil:
        cdef int32_t[TASK_ROWS] listed
        cdef Index count = 0, done, size, r
        for r in range(stop - start):
            if self.has_bounds:
                self.leads[start + r] -= self.losses[self.label_of[start + r]]
            listed[count] = r
            count += not (self.has_bounds and self.leads[start + r] > 0)
        for done from 0 <= done < count by self.strips.strip_rows:
            size = min(self.strips.strip_rows, count - done)
            self.strips.fill(start, listed + done, size, thread)
            for r in range(size):
                self.label_row(start + listed[done + r], r, thread)

    cdef inline void label_row(self, Index i, Index r, int thread) noexcept nogil:
        """Row i is the r-th of the strip."""
        cdef int32_t *candidates = <int32_t *>part_of(self.strips.candidates, thread)
        cdef const float *values = self.strips.padded(r, thread)
        cdef float least = least_value(values, self.n_clusters)
        cdef Index count = self.strips.shortlist(r, least, thread)
        if self.keeps_state:
            self.leads[i] = self.lead_of(values, r, least, thread) if count == 1 else 0
        if count > MANY_TIES and self.rows.sparse and (
                not self.strips.pairwise.sparse_origin.n_columns):
            count = self.keep_best_disjoint(self.rows.read(i, 1, thread), candidates, count)
        self.label_of[i] = (
            candidates[0] if count == 1 else self.decide(i, candidates, count, thread))

    cdef inline double lead_of(self, const float *values, Index r, float least,
                               int thread) noexcept nogil:
        """For a row with one least value."""
        cdef vfloat others = splat(LARGEST_SQUARE)
        cdef double margin, second
        cdef Index c
        for c from 0 <= c < self.n_clusters by LANES:
            others = pick(less(splat(least), load(values + c)), minimum(load(values + c), others),
                          others)
        second = least_lane(others)
        margin = self.strips.margin(r, second, thread)
        return sqrt(max(second - margin, 0.0)) - sqrt(least + margin)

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
