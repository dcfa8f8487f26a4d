# How far each centre is from where it was in each of the last passes.
#
# In many dimensions that is much less than the sum of its steps (Newling and Fleuret, "Fast
# k-means with accurate bounds", 2016). Pass p has epoch p % N_EPOCHS.

cdef inline void measure_drifts(const float *now, const float *snapshots, Index count, Index width,
                                float growth, float *drifts) noexcept nogil:
    """Upper bounds on a centre's distance from `count` earlier places. `count` is a constant."""
    cdef vfloat[N_EPOCHS] squares
    cdef vfloat step
    cdef float drift
    cdef Index s, j
    for s in range(count):
        squares[s] = splat(0)
    for j from 0 <= j < width by LANES:
        for s in range(count):
            step = load(now + j) - load(snapshots + s * width + j)
            squares[s] = multiply_add(step, step, squares[s])
    for s in range(count):
        drift = sqrt(lane_sum(squares[s])) * growth
        drifts[s] = drift if drift < INFINITY else INFINITY


@cython.final
cdef class Drifts:
    """Upper bounds on those distances, rescaled.

    Without `full_history` only the last place is kept, and the steps are added up.
    """

    cdef Rescaling rescaling
    cdef Index width, n_snapshots
    cdef float growth  # covers the rounding of a distance
    cdef float *snapshots  # [centre, snapshot, column]
    cdef float *distances  # [centre, epoch]
    cdef PerThread placed
    cdef Arena arena

    def __init__(self, QuantizedRows copy not None, Index n_clusters, bint full_history):
        self.rescaling, self.growth = copy.rescaling, 1 + 4 * copy.tolerance.relative
        self.width, self.arena = round_up(copy.rows.n_features, LANES), Arena()
        self.n_snapshots = N_EPOCHS if full_history else 1
        self.snapshots = <float *>self.arena.take_zeros(
            sizeof(float) * n_clusters * self.n_snapshots * self.width)
        self.distances = <float *>self.arena.take_zeros(sizeof(float) * n_clusters * N_EPOCHS)
        self.placed = self.arena.take_zeros_each(copy.rows.n_threads, sizeof(float) * self.width)

    cdef const float *follow(self, Index c, const double *center, Index n_passes,
                             int thread) noexcept nogil:
        """Note where a centre is after `n_passes` earlier passes, and give its distances."""
        cdef float *snapshots = self.snapshots + c * self.n_snapshots * self.width
        cdef float *distances = self.distances + c * N_EPOCHS
        cdef float *now = <float *>part_of(self.placed, thread)
        cdef Index epoch
        cdef float step
        self.rescaling.place(center, now)
        if n_passes and self.n_snapshots == N_EPOCHS:
            measure_drifts(now, snapshots, N_EPOCHS, self.width, self.growth, distances)
        elif n_passes:
            measure_drifts(now, snapshots, 1, self.width, self.growth, &step)
            distances[(n_passes - 1) % N_EPOCHS] = 0
            for epoch in range(N_EPOCHS):
                distances[epoch] = (distances[epoch] + step) * GROW
        memcpy(snapshots + n_passes % self.n_snapshots * self.width, now,
               sizeof(float) * self.width)
        return distances
