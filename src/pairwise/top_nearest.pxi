# Each row's few nearest centres, in order.

@cython.final
cdef class TopNearest:
    """Shortlists the centres in float32, and orders those by the deciding distance."""

    cdef Rows rows
    cdef Centers centers
    cdef Strips strips
    cdef Ranks ranks
    cdef PerThread lists
    cdef Arena arena

    def __init__(self, Rows rows not None, Centers centers not None, Index top):
        self.rows, self.centers, self.arena = rows, centers, Arena()
        self.strips, self.ranks = Strips(rows, centers, rough=True), Ranks(rows, centers, top)
        self.lists = self.arena.take_each(rows.n_threads, 2 * keyed_bytes(centers.n_clusters))

    def rank(self):
        """Labels and deciding distances, both of shape (n_samples, top)."""
        cdef Index n = self.rows.n_samples
        self.rows.run(run_rank, self, ceil_div(n, BLOCK), n * self.strips.pairwise.cost())
        return self.ranks.labels, self.ranks.distances

    cdef void rank_task(self, Index task, int thread) noexcept nogil:
        cdef Index start = task * BLOCK, stop = min(start + BLOCK, self.rows.n_samples), i, count
        cdef const float *values
        for i in range(start, stop):
            values = self.strips.values_of(i, start, stop, thread)
            if is_raised(&self.rows.unusable):
                return
            count = self.strips.shortlist(
                (i - start) % self.strips.strip_rows, self.last_place(values, thread), thread)
            self.ranks.order(i, <int32_t *>part_of(self.strips.candidates, thread), count, thread)

    cdef float last_place(self, const float *values, int thread) noexcept nogil:
        """The top-th least value, or a little more."""
        cdef char *memory = <char *>part_of(self.lists, thread)
        cdef Index k = self.centers.n_clusters, top = self.ranks.top, count, c
        cdef Index size = k // top // LANES * LANES
        cdef Keyed listed = keyed_in(memory, k)
        cdef float last = INFINITY
        if size:
            # Each of `top` parts has a value within the largest of their minima.
            last = 0
            for c in range(top):
                last = max(last, least_value(values + c * size, size))
        count = list_within(values, k, last, listed.items)
        for c in range(count):
            listed.keys[c] = values[listed.items[c]]
        move_smallest_first(listed, count, top, keyed_in(memory + keyed_bytes(k), k))
        last = 0
        for c in range(min(top, count)):
            last = max(last, listed.keys[c])
        return last


cdef void run_rank(void *owner, Index task, int thread) noexcept nogil:
    (<TopNearest>owner).rank_task(task, thread)
