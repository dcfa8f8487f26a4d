# The rows that changed cluster, sorted by the thread's share of the clusters that they concern.
#
# Where threads cannot each have sums of their own, cluster c belongs to *owner* c % n_owners.
# Rows are cut into parts, and each part sorts its own moves, so that no step is serial.

cdef enum:
    MOST_PART_ROWS = 1 << 16  # a row's place in its part is a uint16


@cython.final
cdef class Moves:
    """For each part, the rows that leave or join each owner's clusters, in ascending order."""

    cdef Index n_samples, part_rows, n_parts, n_owners
    cdef uint16_t *places  # [part, up to two for each row]
    cdef int32_t *ends  # [part, owner], and one more
    cdef Arena arena

    def __init__(self, Rows rows not None, Index n_clusters):
        self.n_samples, self.arena = rows.n_samples, Arena()
        self.part_rows = rows_per_task(rows.n_samples, MOST_PART_ROWS, rows.team)
        self.n_parts = ceil_div(rows.n_samples, self.part_rows)
        self.n_owners = min(n_clusters, TASKS_PER_THREAD * rows.team.size)
        self.places = <uint16_t *>self.arena.take(2 * sizeof(uint16_t) * rows.n_samples)
        self.ends = <int32_t *>self.arena.take(
            sizeof(int32_t) * self.n_parts * (self.n_owners + 1))

    cdef inline int32_t owner_of(self, int32_t cluster) noexcept nogil:
        return -1 if cluster < 0 else <uint32_t>cluster % <uint32_t>self.n_owners

    cdef void sort_part(self, Index part, const int32_t *before,
                        const int32_t *after) noexcept nogil:
        cdef int32_t *ends = self.ends + part * (self.n_owners + 1)
        cdef Index owner
        memset(ends, 0, sizeof(int32_t) * (self.n_owners + 1))
        self.deal(part, before, after, ends + 1, NULL)
        for owner in range(self.n_owners):
            ends[owner + 1] += ends[owner]
        self.deal(part, before, after, ends, self.places + 2 * part * self.part_rows)

    cdef inline void deal(self, Index part, const int32_t *before, const int32_t *after,
                          int32_t *counts, uint16_t *places) noexcept nogil:
        """Count each moved row for its owners, and unless `places` is NULL write it there."""
        cdef Index start = part * self.part_rows, first, n_moved, r, i, side
        cdef Index stop = min(start + self.part_rows, self.n_samples)
        cdef int32_t[TASK_ROWS + LANES] moved
        cdef int32_t[2] owners
        for first from start <= first < stop by TASK_ROWS:
            n_moved = list_differences(
                before + first, after + first, min(TASK_ROWS, stop - first), moved)
            for r in range(n_moved):
                i = first + moved[r]
                owners[0], owners[1] = self.owner_of(after[i]), self.owner_of(before[i])
                for side in range(1 if owners[1] in (-1, owners[0]) else 2):
                    if places != NULL:
                        places[counts[owners[side]]] = i - start
                    counts[owners[side]] += 1
