# One pass that checks the input and finds what a fit must know of it: the variance for the
# stopping rule, and the range of bits that exact sums have to cover.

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
    """Facts about the rows with positive weight. The values of all rows are checked.

    Rows with missing cells must come with what is `observed` of them.
    """

    cdef readonly Index n_weighted
    cdef readonly double variance  # unweighted, averaged over the columns
    cdef readonly cnp.ndarray mean
    cdef readonly cnp.ndarray zero_rows  # a mask, under cosine only
    cdef BitRange values, weights
    cdef Rows rows
    cdef Index part_rows, batch_rows
    cdef PartStats *parts
    # Deviations are taken from a row, so that an offset cancels. `reference` repeats that row
    # and the sums of deviations run beside it, so that narrow rows still fill the vectors.
    cdef Centers reference
    cdef double *repeated
    cdef PerThread deviations

    def __init__(self, Rows rows not None, Observed observed=None):
        cdef Index n = rows.n_samples, d = rows.n_features, first = 0, width, j
        cdef Index n_parts = max(1, min(STATS_PARTS, n // TASK_ROWS, (1 << 20) // d))
        cdef Arena arena = Arena()
        while first < n - 1 and rows.weight(first) == 0:
            first += 1
        self.rows, self.part_rows = rows, ceil_div(n, n_parts)
        self.reference = Centers(rows.dense([first]), rows)
        # It sets the order of the sums, so it must not depend on the layout of the rows.
        self.batch_rows = 1 if rows.sparse else max(1, min(READ_SIZE // d, BLOCK, n))
        width = self.batch_rows * d
        self.repeated = <double *>arena.take(8 * width)
        for j in range(self.batch_rows):
            memcpy(self.repeated + j * d, self.reference.center(0), 8 * d)
        self.parts = <PartStats *>arena.take(n_parts * sizeof(PartStats))
        self.zero_rows = np.zeros(n, bool) if rows.cosine else None
        self.mean = new_vector(d, cnp.NPY_FLOAT64)
        self.deviations = arena.take_each(n_parts, 8 * width)
        rows.run(run_measure_part, self, n_parts, 2.0 * n * rows.row_cost)
        rows.trusted = True
        self.combine(n_parts)
        if observed is not None:  # sums then count the observed cells too
            self.values = joined(self.values, BitRange(1, 1))
            self.variance = observed.variance

    @property
    def value_range(self):
        return ValueRange(largest_value=self.values.largest, finest_value=self.values.finest,
                          largest_weight=self.weights.largest, finest_weight=self.weights.finest)

    cdef void measure_part(self, Index p, int thread) noexcept nogil:
        cdef PartStats part = PartStats(BitRange(0, INFINITY), BitRange(0, INFINITY), 0, 0)
        cdef double *deviations = <double *>part_of(self.deviations, p)
        cdef Index d = self.rows.n_features, start = p * self.part_rows, count, j
        cdef Index stop = min(start + self.part_rows, self.rows.n_samples)
        cdef Row row
        memset(deviations, 0, 8 * self.batch_rows * d)
        if self.rows.weights == NULL:
            part.weights = BitRange(1, 1)
        else:
            cover_bits(&part.weights, self.rows.weights + start, stop - start)
        while start < stop:
            count = min(self.rows.per_read // self.batch_rows * self.batch_rows, stop - start)
            if self.rows.weights != NULL:
                count = self.run_length(start, count)
            row = self.rows.read(start, count, thread)
            if self.rows.weight(start) > 0:
                cover_bits(&part.values, row.values, count * row.size)
                part.n_weighted += count
                if self.rows.cosine:
                    self.mark_zero_rows(row, start, count)
                for j from 0 <= j < count by self.batch_rows:
                    part.squares += self.add_deviations(
                        Row(row.values + j * d, row.columns, row.size),
                        min(self.batch_rows, count - j), deviations)
            start += count
        for j in range(d, self.batch_rows * d):
            deviations[j % d] += deviations[j]
        self.parts[p] = part

    cdef inline double add_deviations(self, Row row, Index count, double *sums) noexcept nogil:
        """Add some rows' deviations to `sums`, and give the sum of their squares."""
        cdef Index j
        if row.columns != NULL:
            for j in range(row.size):
                sums[row.columns[j]] += row.values[j]
            return deciding_distance(row, &self.reference.table, 0)
        for j in range(count * row.size):
            sums[j] += row.values[j] - self.repeated[j]
        return squared_distance(row.values, self.repeated, count * row.size)

    cdef void mark_zero_rows(self, Row row, Index start, Index count) noexcept nogil:
        cdef Index i
        for i in range(start, start + count):
            self.zero_rows.data[i] = dot(row.values, row.values, row.size) == 0
            row.values += row.size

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
        for p in range(1, n_parts):
            for j in range(d):
                mean[j] += (<double *>part_of(self.deviations, p))[j]
        for j in range(d):
            mean[j] = mean[j] / self.n_weighted - (self.repeated[j] if self.rows.sparse else 0)
            (<double *>self.mean.data)[j] = self.repeated[j] + mean[j]
        self.variance = max(squares / self.n_weighted - dot(mean, mean, d), 0.0) / d


cdef inline BitRange joined(BitRange a, BitRange b) noexcept nogil:
    return BitRange(max(a.largest, b.largest), min(a.finest, b.finest))


cdef void run_measure_part(void *owner, Index task, int thread) noexcept nogil:
    (<DataStats>owner).measure_part(task, thread)
