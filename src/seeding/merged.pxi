# Seeding on the distinct rows, with the draws that all rows would give.
#
# A draw is a place in the running sum of distances over all rows, in their own order. So each
# part's total is kept up to date from the distinct rows that a new seed took.

@cython.final
cdef class MergedSeeder:
    """Stands in for the `Seeder` of all rows. `seeder` is that of the distinct ones."""

    cdef Seeder seeder
    cdef EqualRows equal
    cdef double *totals  # [part]
    cdef double *counted  # [distinct row]: the distance with which it counts in the totals
    cdef double *counted_blocks  # the seeder's block totals at that time
    cdef double fresh_potential  # when the totals were last summed from nothing
    cdef Index *picked  # [trial]: among all rows
    cdef Arena arena

    def __init__(self, Seeder seeder not None, EqualRows equal not None):
        self.seeder, self.equal, self.fresh_potential, self.arena = seeder, equal, INFINITY, Arena()
        self.totals = <double *>self.arena.take(sizeof(double) * equal.n_parts)
        self.counted = <double *>self.arena.take(sizeof(double) * seeder.rows.n_samples)
        self.counted_blocks = <double *>self.arena.take(sizeof(double) * seeder.trials.n_blocks)
        self.picked = <Index *>self.arena.take(sizeof(Index) * seeder.trials.count)

    def add_seeds(self, const double[:, ::1] draws):
        """As `Seeder.add_seeds`."""
        cdef Seeder seeder = self.seeder
        cdef Index step, best, t
        seeds = []
        for step in range(draws.shape[0]):
            if seeder.potential > 0:
                with nogil:
                    self.update_totals()
                    for t in range(seeder.trials.count):
                        self.picked[t] = self.pick(draws[step, t] * seeder.potential)
                        seeder.trials.rows[t] = self.equal.distinct_of[self.picked[t]]
                best = seeder.best_trial()
                seeder.commit(best)
                seeds.append(self.picked[best])
        return seeds

    cdef void update_totals(self) noexcept nogil:
        cdef const double *blocks = self.seeder.totals.of_blocks
        cdef Index n = self.seeder.rows.n_samples, n_blocks = self.seeder.trials.n_blocks, b, i
        # Subtracting leaves the rounding of the larger totals behind, so they start afresh in time.
        if self.seeder.potential * FALL_BETWEEN_FRESH_TOTALS < self.fresh_potential:
            self.fresh_potential = self.seeder.potential
            memset(self.totals, 0, sizeof(double) * self.equal.n_parts)
            memset(self.counted, 0, sizeof(double) * n)
            memset(self.counted_blocks, 0, sizeof(double) * n_blocks)
        for b in range(n_blocks):
            if blocks[b] != self.counted_blocks[b]:
                self.counted_blocks[b] = blocks[b]
                for i in range(b * BLOCK, min((b + 1) * BLOCK, n)):
                    if self.seeder.closest[i] != self.counted[i]:
                        self.recount(i)

    cdef inline void recount(self, Index i) noexcept nogil:
        cdef double change = self.seeder.closest[i] - self.counted[i]
        cdef const Share *shares = self.equal.shares
        cdef Index s
        for s in range(self.equal.share_ends[i - 1] if i else 0, self.equal.share_ends[i]):
            self.totals[shares[s].part] += change * shares[s].count
        self.counted[i] = self.seeder.closest[i]

    cdef Index pick(self, double target) noexcept nogil:
        """The first of all rows at which the running sum of distances reaches the target."""
        cdef Index part = first_reaching(self.totals, self.equal.n_parts, &target), size, r
        cdef Index start = part * self.equal.part_rows, stop = self.equal.stop_of(part)
        cdef double[BLOCK] terms
        cdef double total
        while True:
            size = min(BLOCK, stop - start)
            for r in range(size):
                terms[r] = self.counted[self.equal.distinct_of[start + r]]
            total = dot(terms, UNIT_WEIGHTS, size)
            if start + size == stop or (total > 0 and total >= target):
                return start + first_reaching(terms, size, &target)
            start, target = start + size, target - total
