# One pass that checks the input and finds what a fit must know of it: the variance for the
# stopping rule, and the range of bits that exact sums have to cover.

cdef enum:
    # The rows are cut into at most this many parts, whatever the number of threads, so that
    # the variance has the same bits everywhere.
    STATS_PARTS = 256

cdef struct BitRange:
    double largest
    double finest  # at most the value of the lowest bit set in any of the numbers


cdef void cover_bits(BitRange *bits, const double *values, Index count) noexcept nogil:
    cdef vdouble largest = splat_d(bits.largest), finest = splat_d(bits.finest), size, bit
    cdef double[DOUBLE_LANES] last
    cdef Index j = 0, i
    while j < count:
        if j + DOUBLE_LANES <= count:
            size = magnitude_d(load_d(values + j))
        else:
            for i in range(DOUBLE_LANES):
                last[i] = values[min(j + i, count - 1)]
            size = magnitude_d(load_d(last))
        bit = size - clear_lowest_bit(size)
        largest = maximum_d(size, largest)
        finest = minimum_d(pick_d(less_d(splat_d(0), bit), bit, splat_d(INFINITY)), finest)
        j += DOUBLE_LANES
    for i in range(DOUBLE_LANES):
        bits.largest = max(bits.largest, lane_d(largest, i))
        bits.finest = min(bits.finest, lane_d(finest, i))


cdef struct PartStats:
    BitRange values
    BitRange weights
    double squares
    Index n_weighted


@cython.final
cdef class DataStats:
    """Facts about the rows with positive weight. The values of all rows are checked."""

    cdef readonly Index n_weighted
    cdef readonly double variance  # unweighted, averaged over the columns
    cdef readonly cnp.ndarray mean
    cdef readonly cnp.ndarray zero_rows  # a mask, under cosine only
    cdef BitRange values, weights
    cdef Rows rows
    cdef Index part_rows
    cdef PartStats *parts
    # Deviations are taken from a row, so that an offset cancels. `reference` repeats that row
    # and the sums of deviations run beside it, so that narrow rows still fill the vectors.
    cdef Centers reference
    cdef double *repeated
    cdef PerThread deviations

    def __init__(self, Rows rows not None):
        cdef Index n = rows.n_samples, d = rows.n_features, first = 0, width = rows.per_read * d, j
        cdef Index n_parts = max(1, min(STATS_PARTS, n // TASK_ROWS, (1 << 20) // d))
        cdef Arena arena = Arena()
        while first < n - 1 and rows.weight(first) == 0:
            first += 1
        self.rows, self.part_rows = rows, ceil_div(n, n_parts)
        self.reference = Centers(rows.dense([first]), rows)
        self.repeated = <double *>arena.take(8 * width)
        for j in range(rows.per_read):
            memcpy(self.repeated + j * d, self.reference.center(0), 8 * d)
        self.parts = <PartStats *>arena.take(n_parts * sizeof(PartStats))
        self.zero_rows = np.zeros(n, bool) if rows.cosine else None
        self.mean = new_vector(d, cnp.NPY_FLOAT64)
        self.deviations = arena.take_each(n_parts, 8 * width)
        rows.run(<Task>DataStats.measure_part, self, n_parts, 2.0 * n * rows.row_cost)
        rows.trusted = True
        self.combine(n_parts)

    @property
    def bits(self):
        """The largest value and weight, then the finest bit of a value and of a weight."""
        return self.values.largest, self.weights.largest, self.values.finest, self.weights.finest

    cdef void measure_part(self, Index p, int thread) noexcept nogil:
        cdef PartStats part = PartStats(BitRange(0, INFINITY), BitRange(0, INFINITY), 0, 0)
        cdef double *deviations = <double *>part_of(self.deviations, p)
        cdef Index d = self.rows.n_features, start = p * self.part_rows, count, j
        cdef Index stop = min(start + self.part_rows, self.rows.n_samples)
        cdef Row row
        memset(deviations, 0, 8 * self.rows.per_read * d)
        if self.rows.weights == NULL:
            part.weights = BitRange(1, 1)
        else:
            cover_bits(&part.weights, self.rows.weights + start, stop - start)
        while start < stop:
            count = min(self.rows.per_read, stop - start)
            if self.rows.weights != NULL:
                count = self.run_length(start, count)
            row = self.rows.read(start, count, thread)
            if self.rows.weight(start) > 0:
                cover_bits(&part.values, row.values, count * row.size)
                part.n_weighted += count
                for j in range(count if self.rows.cosine else 0):
                    if dot(row.values + j * row.size, row.values + j * row.size, row.size) == 0:
                        self.zero_rows.data[start + j] = True
                if row.columns == NULL:
                    part.squares += squared_distance(row.values, self.repeated, count * d)
                    for j in range(count * d):
                        deviations[j] += row.values[j] - self.repeated[j]
                else:
                    part.squares += deciding_distance(row, &self.reference.table, 0)
                    for j in range(row.size):
                        deviations[row.columns[j]] += row.values[j]
            start += count
        for j in range(d, self.rows.per_read * d):
            deviations[j % d] += deviations[j]
        self.parts[p] = part

    cdef Index run_length(self, Index start, Index limit) noexcept nogil:
        """How many rows from `start` are alike in having weight or none."""
        cdef Index count = 1
        cdef const double *weights = self.rows.weights + start
        while count < limit and (weights[count] > 0) == (weights[0] > 0):
            count += 1
        return count

    cdef void combine(self, Index n_parts) noexcept:
        cdef Index d = self.rows.n_features, p, j
        cdef double *mean = <double *>part_of(self.deviations, 0)
        cdef double squares = 0
        self.values = self.weights = BitRange(0, INFINITY)
        for p in range(n_parts):
            self.values = joined(self.values, self.parts[p].values)
            self.weights = joined(self.weights, self.parts[p].weights)
            self.n_weighted += self.parts[p].n_weighted
            squares += self.parts[p].squares
            for j in range(d if p else 0):
                mean[j] += (<double *>part_of(self.deviations, p))[j]
        for j in range(d):
            mean[j] = mean[j] / self.n_weighted - (self.repeated[j] if self.rows.sparse else 0)
            (<double *>self.mean.data)[j] = self.repeated[j] + mean[j]
        self.variance = max(squares / self.n_weighted - dot(mean, mean, d), 0.0) / d


cdef inline BitRange joined(BitRange a, BitRange b) noexcept nogil:
    return BitRange(max(a.largest, b.largest), min(a.finest, b.finest))
