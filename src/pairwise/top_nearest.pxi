# Each row's few nearest centres, in order.

cdef struct Neighbor:
    double distance
    Index center


cdef void insert_in_order(Neighbor *found, Index count, Index top) noexcept nogil:
    """Bring the `top` nearest to the front, in order. The earlier wins a tie."""
    cdef Neighbor entry
    cdef Index c, place
    for c in range(1, count):
        entry, place = found[c], min(c, top)
        while place and entry.distance < found[place - 1].distance:
            found[place] = found[place - 1]
            place -= 1
        found[place] = entry


cdef Neighbor *merge_in_order(Neighbor *found, Index count, Neighbor *spare) noexcept nogil:
    """Sort them all, the earlier first on a tie. Gives whichever list holds the result."""
    cdef Index width = 1, first, middle, stop, left, right, out
    cdef bint takes_right
    while width < count:
        for first from 0 <= first < count by 2 * width:
            middle, stop = min(first + width, count), min(first + 2 * width, count)
            out, left, right = first, first, middle
            while left < middle and right < stop:
                takes_right = found[right].distance < found[left].distance
                spare[out] = found[left + takes_right * (right - left)]
                out, left, right = out + 1, left + 1 - takes_right, right + takes_right
            while out < stop:
                spare[out] = found[left if left < middle else right]
                out, left, right = out + 1, left + 1, right + (left >= middle)
        found, spare, width = spare, found, 2 * width
    return found


@cython.final
cdef class TopNearest:
    """Shortlists the centres in float32, and orders those by the deciding distance."""

    cdef Rows rows
    cdef Centers centers
    cdef Strips strips
    cdef Index top
    cdef int32_t *ranked  # [row, place], as is the next
    cdef double *distances
    cdef PerThread lists, neighbors
    cdef Arena arena

    def __init__(self, Rows rows not None, Centers centers not None, Index top):
        self.rows, self.centers, self.top, self.arena = rows, centers, top, Arena()
        self.strips = Strips(rows, centers, rough=True)
        self.lists = self.arena.take_each(rows.n_threads, 2 * keyed_bytes(centers.n_clusters))
        self.neighbors = self.arena.take_each(
            rows.n_threads, 2 * sizeof(Neighbor) * centers.n_clusters)

    def rank(self):
        """Labels and deciding distances, both of shape (n_samples, top)."""
        cdef Index n = self.rows.n_samples
        cdef cnp.ndarray ranked = new_matrix(n, self.top, cnp.NPY_INT32)
        cdef cnp.ndarray distances = new_matrix(n, self.top, cnp.NPY_FLOAT64)
        self.ranked, self.distances = <int32_t *>ranked.data, <double *>distances.data
        self.rows.run(run_rank, self, ceil_div(n, BLOCK),
                      n * self.strips.pairwise.cost())
        return ranked, distances

    cdef void rank_task(self, Index task, int thread) noexcept nogil:
        cdef Index start = task * BLOCK, stop = min(start + BLOCK, self.rows.n_samples), i, count
        cdef const float *values
        for i in range(start, stop):
            values = self.strips.values_of(i, start, stop, thread)
            if is_raised(&self.rows.unusable):
                return
            count = self.strips.shortlist(values, self.last_place(values, thread), thread)
            self.order_shortlist(i, count, thread)

    cdef float last_place(self, const float *values, int thread) noexcept nogil:
        """The top-th least value, or a little more."""
        cdef char *memory = <char *>part_of(self.lists, thread)
        cdef Index k = self.centers.n_clusters, top = self.top, count, c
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

    cdef void order_shortlist(self, Index i, Index count, int thread) noexcept nogil:
        cdef const int32_t *candidates = <int32_t *>part_of(self.strips.candidates, thread)
        cdef Neighbor *found = <Neighbor *>part_of(self.neighbors, thread)
        cdef Row row = self.rows.read(i, 1, thread)
        cdef Index c
        for c in range(count):
            found[c] = Neighbor(
                deciding_distance(row, &self.centers.table, candidates[c]), candidates[c])
        if self.top <= MAX_INSERTED_TOP:
            insert_in_order(found, count, self.top)
        else:
            found = merge_in_order(found, count, found + count)
        for c in range(self.top):
            self.ranked[i * self.top + c] = found[c].center
            self.distances[i * self.top + c] = found[c].distance


cdef void run_rank(void *owner, Index task, int thread) noexcept nogil:
    (<TopNearest>owner).rank_task(task, thread)
