# Mean distances from each row to each cluster, measuring each pair of rows once.
#
# Rows come sorted by cluster. A block of them acts as centres for itself and all later rows.
# Summed along rows, its distances tell the later rows about the block; summed along columns,
# they tell the block about the later rows. Either way a row meets the clusters in order, so it
# needs only a running sum, and nothing of size n x n or n x k is held.

cdef struct Neighbourhood:
    Index cluster  # the one being summed
    double total
    double own  # the sum over its own cluster
    double other  # the least mean over another


@cython.final
cdef class Silhouette:
    """`labels` ascend from 0, and cluster c ends at row ends[c]."""

    cdef const int32_t *labels
    cdef const cnp.npy_intp *ends
    cdef Neighbourhood *around
    cdef Index n_samples, n_clusters, n_parts, stride
    cdef Pairwise pairwise
    cdef Index first, size, part_rows
    cdef double *column_sums  # [cluster + part, row of the block]
    cdef PerThread strips
    cdef Arena arena
    cdef object borrowed

    def __init__(self, cnp.ndarray labels not None, cnp.ndarray ends not None, Index block_rows,
                 Index n_parts, int n_threads):
        cdef Index i
        self.n_samples, self.n_clusters, self.n_parts = labels.shape[0], ends.shape[0], n_parts
        self.labels = <int32_t *>data_of(labels, cnp.NPY_INT32, self.n_samples)
        self.ends = <cnp.npy_intp *>data_of(ends, cnp.NPY_INTP, self.n_clusters)
        self.borrowed, self.arena = (labels, ends), Arena()
        self.stride = round_up(block_rows, PANEL)
        self.around = <Neighbourhood *>self.arena.take(self.n_samples * sizeof(Neighbourhood))
        self.column_sums = <double *>self.arena.take(8 * (self.n_clusters + n_parts) * self.stride)
        self.strips = self.arena.take_each(n_threads, 8 * STRIP_ROWS * self.stride)
        for i in range(self.n_samples):
            self.around[i] = Neighbourhood(0, 0, 0, INFINITY)

    def add_block(self, Index first, Pairwise pairwise not None):
        """`pairwise` runs from the rows `first` onwards to the first few of those."""
        cdef Index n_rows = self.n_samples - first
        self.first, self.size, self.pairwise = first, pairwise.k, pairwise
        self.part_rows = round_up(ceil_div(n_rows, self.n_parts), STRIP_ROWS)
        pairwise.rows.run(run_sum_part, self, ceil_div(n_rows, self.part_rows),
                          n_rows * (pairwise.cost() + self.size))
        with nogil:
            self.tell_block()

    def values(self):
        cdef cnp.ndarray out = new_vector(self.n_samples, cnp.NPY_FLOAT64)
        cdef Index i, size
        cdef double a, b
        for i in range(self.n_samples):
            self.meet(i, -1, 0)
            size = self.size_of(self.labels[i])
            a, b = self.around[i].own / max(size - 1, 1), self.around[i].other
            (<double *>out.data)[i] = (b - a) / max(a, b) if size > 1 and max(a, b) > 0 else 0
        return out

    cdef inline Index size_of(self, Index c) noexcept nogil:
        return self.ends[c] - (self.ends[c - 1] if c else 0)

    cdef inline void meet(self, Index i, Index cluster, double total) noexcept nogil:
        cdef Neighbourhood *around = self.around + i
        if cluster != around.cluster:
            if around.cluster == self.labels[i]:
                around.own = around.total
            else:
                around.other = min(around.other, around.total / self.size_of(around.cluster))
            around.cluster, around.total = cluster, 0
        around.total += total

    cdef void sum_part(self, Index part, int thread) noexcept nogil:
        cdef Index start = self.first + part * self.part_rows, count
        cdef Index stop = min(start + self.part_rows, self.n_samples)
        cdef void *strip = part_of(self.strips, thread)
        memset(self.column_sums + (self.labels[start] + part) * self.stride, 0,
               8 * self.stride * (self.labels[stop - 1] - self.labels[start] + 1))
        while start < stop:
            count = min(STRIP_ROWS, stop - start)
            self.pairwise.fill(start - self.first, NULL, count, strip, self.stride, thread)
            if self.pairwise.single:
                sum_strip(self, <vfloat *>strip, start, count, part)
            else:
                sum_strip(self, <vdouble *>strip, start, count, part)
            start += count

    cdef void tell_block(self) noexcept nogil:
        cdef Index later = self.first + self.size, part, c, j
        while later < self.n_samples:
            part, c = (later - self.first) // self.part_rows, self.labels[later]
            for j in range(self.size):
                self.meet(self.first + j, c, self.column_sums[(c + part) * self.stride + j])
            later = min(self.ends[c], self.first + (part + 1) * self.part_rows)


cdef void sum_strip(Silhouette self, Vector *strip, Index start, Index count,
                    Index part) noexcept nogil:
    cdef Index first = self.first, size = self.size, i, j, c, stop
    cdef Vector *distances
    cdef double *column_sums
    for i in range(start, start + count):
        distances = at(strip, (i - start) * self.stride)
        if i < first + size:
            set_element(distances, i - first, 0)
        else:
            column_sums = self.column_sums + (self.labels[i] + part) * self.stride
            for j in range(size):
                column_sums[j] += element(distances, j)
        j = 0
        while j < size:
            c = self.labels[first + j]
            stop = min(self.ends[c] - first, size)
            self.meet(i, c, sum_elements(at(distances, j), stop - j))
            j = stop


cdef inline double sum_elements(const Vector *values, Index count) noexcept nogil:
    cdef Vector even = filled(values, 0), odd = even
    cdef Index lanes = lanes_of(values), n_pairs = count // (2 * lanes), j
    cdef double total = 0
    for j in range(n_pairs):
        even, odd = even + values[2 * j], odd + values[2 * j + 1]
    even = even + odd
    for j in range(lanes):
        total += element(&even, j)
    for j in range(n_pairs * 2 * lanes, count):
        total += element(values, j)
    return total


cdef void run_sum_part(void *owner, Index task, int thread) noexcept nogil:
    (<Silhouette>owner).sum_part(task, thread)
