# Centres in lanes, in float32, to be measured from one row at a time by differences.
#
# These are the leaves of the screen for few columns with the roles swapped. Differences tell apart
# centres that lie close together and far from the origin, which the integer tiles cannot.

@cython.final
cdef class CenterLeaves:
    """Each centre has a slot, and each LEAF slots form a leaf."""

    cdef Rescaling rescaling
    cdef Tolerance tolerance
    cdef Index n_clusters
    cdef float *leaves
    cdef PerThread points, values
    cdef Arena arena

    def __init__(self, Rescaling rescaling not None, Index n_clusters, float error_scale,
                 int n_threads):
        cdef Index d = rescaling.n_features, n_slots = round_up(n_clusters, LEAF)
        self.rescaling, self.n_clusters, self.arena = rescaling, n_clusters, Arena()
        self.tolerance = difference_tolerance(rescaling, error_scale)
        self.leaves = <float *>self.arena.take_zeros(sizeof(float) * n_slots * d)
        self.points = self.arena.take_each(n_threads, sizeof(float) * d)
        self.values = self.arena.take_each(n_threads, sizeof(float) * n_slots)

    cdef void put(self, Index slot, const double *center, int thread) noexcept nogil:
        cdef float *point = <float *>part_of(self.points, thread)
        cdef Index d = self.rescaling.n_features, j
        self.rescaling.place(center, point)
        for j in range(d):
            self.leaves[(slot // LEAF * d + j) * LEAF + slot % LEAF] = point[j]

    cdef inline float aim(self, const double *x, int thread) noexcept nogil:
        """Make x the row that this thread measures from, and give its norm."""
        self.rescaling.place(x, <float *>part_of(self.points, thread))
        return sqrt(self.rescaling.squared_norm(x))

    cdef float *measure(self, Index first, int thread) noexcept nogil:
        """Write the values of the leaf that starts at a slot, and give those of all slots."""
        cdef float *values = <float *>part_of(self.values, thread)
        cdef Index d = self.rescaling.n_features, slot
        cdef vfloat[LEAF_VECTORS] found
        leaf_distances(self.leaves + first * d, d, <float *>part_of(self.points, thread), found)
        memcpy(values + first, found, sizeof(found))
        for slot in range(self.n_clusters, first + LEAF):
            values[slot] = INFINITY
        return values
