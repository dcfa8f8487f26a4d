# Putting each row's shortlist of centres in order.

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
cdef class Ranks:
    """Each row's `top` nearest centres by the deciding distance, the lowest index on a tie."""

    cdef Rows rows
    cdef Centers centers
    cdef Index top
    cdef cnp.ndarray labels, distances  # [row, place]
    cdef PerThread neighbors
    cdef Arena arena

    def __init__(self, Rows rows not None, Centers centers not None, Index top):
        self.rows, self.centers, self.top, self.arena = rows, centers, top, Arena()
        self.labels = new_matrix(rows.n_samples, top, cnp.NPY_INT32)
        self.distances = new_matrix(rows.n_samples, top, cnp.NPY_FLOAT64)
        self.neighbors = self.arena.take_each(
            rows.n_threads, 2 * sizeof(Neighbor) * centers.n_clusters)

    cdef void order(self, Index i, const int32_t *candidates, Index count,
                    int thread) noexcept nogil:
        """Rank row i. The candidates ascend, and there are at least `top` of them."""
        cdef Neighbor *found = <Neighbor *>part_of(self.neighbors, thread)
        cdef double *distances = <double *>(found + count)
        cdef Index c
        measure_listed(
            self.rows.read(i, 1, thread), &self.centers.table, candidates, count, distances)
        for c in range(count):
            found[c] = Neighbor(distances[c], candidates[c])
        if self.top <= MAX_INSERTED_TOP:
            insert_in_order(found, count, self.top)
        else:
            found = merge_in_order(found, count, found + count)
        for c in range(self.top):
            (<int32_t *>self.labels.data)[i * self.top + c] = found[c].center
            (<double *>self.distances.data)[i * self.top + c] = found[c].distance
