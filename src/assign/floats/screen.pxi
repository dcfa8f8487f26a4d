# The screen for sparse rows: it looks at every centre, in O(non-zeros) each.

@cython.final
cdef class FloatScreen(Screen):
    """Holds nothing of the rows, and the centres in float32 for one pass."""

    cdef Strips strips

    cdef int set_up(self) except -1:
        self.pair_cost = float_pair_cost(self.rows)
        return 0

    def forget(self):
        Screen.forget(self)
        self.strips = None

    cdef int prepare(self, Centers centers) except -1:
        self.strips = None  # freed before the next is made
        self.strips = Strips(self.rows, centers, self.error_scale)
        return 0

    cdef void label_rows(self, Index start, Index stop, int thread) noexcept nogil:
        cdef int32_t *candidates = <int32_t *>part_of(self.strips.candidates, thread)
        cdef const float *values
        cdef Index i, count
        for i in range(start, stop):
            values = self.strips.values_of(i, start, stop, thread)
            count = self.strips.shortlist(values, least_value(values, self.n_clusters), thread)
            self.label_of[i] = (
                candidates[0] if count == 1 else self.decide(i, candidates, count, thread))
