# Distances from every row to every centre, to a relative error rather than to the bit.
#
# Rows of few columns take differences directly. Others expand |x - c|**2 about a typical row,
# summing SUM_RUN columns at a time so that the error is at most (SUM_RUN + d / SUM_RUN + 8) u
# times |x|**2 + |c|**2. An entry too small against that, or out of range, is recomputed exactly.

@cython.final
cdef class Pairwise:
    """Distances from `rows` to `centers` in float32 (`single`) or float64.

    With `rough`, an entry that is in range is kept however much has cancelled.
    """

    cdef Rows rows
    cdef Centers centers
    cdef bint single, direct, rough
    cdef bint roots  # plain distances for Euclid and 1 - cos for cosine, or else deciding ones
    cdef Index k, lanes, n_vectors  # n_vectors per panel, or per column for sparse rows
    cdef const double *origin
    cdef SparseOrigin sparse_origin
    cdef double error  # the most that an entry errs, as a share of |x|**2 + |c|**2
    cdef double doubt  # the share of that sum under which an entry is recomputed
    cdef void *table  # the centres less `origin`, transposed into panels
    cdef void *squares  # their squared norms
    cdef void *out
    cdef PerThread strips
    cdef PerThread row_squares  # [row of the last strip]: |x|**2, or 0 if it plays no part
    cdef Arena arena, centers_arena

    def __init__(self, Rows rows not None, Centers centers not None, *, bint single=False,
                 bint roots=False, bint rough=False):
        cdef Index size = 4 if single else 8, n_slots
        self.rows, self.single, self.roots, self.k = rows, single, roots, centers.n_clusters
        self.arena, self.lanes, self.rough = Arena(), VECTOR_BYTES // size, rough
        self.n_vectors = ceil_div(self.k, self.lanes)
        if not rows.sparse:
            self.n_vectors = min(self.n_vectors, PANEL_VECTORS)
        n_slots = round_up(self.k, self.n_vectors * self.lanes)
        self.table = self.arena.take(size * n_slots * rows.n_features)
        self.squares = self.arena.take(size * n_slots)
        self.row_squares = self.arena.take_each(rows.n_threads, sizeof(double) * STRIP_ROWS)
        self.load(centers)

    cdef int load(self, Centers centers) except -1:
        """Take on `k` centres, in the memory of the last ones."""
        cdef Rows rows = self.rows
        cdef Index d = rows.n_features, longest = (<SparseRows>rows).longest if rows.sparse else d
        cdef Index size = VECTOR_BYTES // self.lanes
        cdef double *origin
        self.centers, self.centers_arena = centers, Arena()
        # Differences are exact enough only if the inputs need no rounding.
        self.direct = d <= DIRECT_FEATURES and (
            not (rows.sparse or rows.cosine or rows.missing)) and (
            not self.single or (fits_float32(rows.format) and fits_float32(centers.format)))
        self.origin = origin = <double *>self.centers_arena.take_zeros(8 * d)
        if rows.sparse:
            self.sparse_origin = SparseOrigin()
            if not rows.cosine:
                self.sparse_origin.choose(rows, centers, origin)
            longest += self.sparse_origin.n_columns
        elif rows.missing:
            memcpy(origin, rows.fill, 8 * d)
        elif not (self.direct or rows.cosine):
            rescaling = Rescaling(rows)
            memcpy(origin, rescaling.origin, 8 * d)
        self.bound_errors(longest)
        self.strips = self.centers_arena.take_each(
            rows.n_threads,
            size * (longest if rows.sparse else (1 + rows.missing) * STRIP_ROWS * d))
        return run_tasks(run_load, self, round_up(ceil_div(self.k, self.lanes), self.n_vectors),
                         2.0 * self.k * d, rows.team)

    cdef void bound_errors(self, Index longest) noexcept:
        cdef double roundings = min(longest, SUM_RUN) + longest / SUM_RUN + FLOAT_TILE_ROUNDINGS
        cdef double of_norms = (self.rows.n_features / PARTIAL_SUMS + NORM_ROUNDINGS) * 2.0 ** -53
        roundings *= OBSERVED_ROUNDINGS if self.rows.missing else 1
        self.error = roundings * (UNIT_ROUNDOFF if self.single else 2.0 ** -53) + of_norms
        self.doubt = self.error / (SINGLE_ERROR if self.single else DOUBLE_ERROR)
        if self.rough and self.error < LARGEST_ROUGH_ERROR:
            self.doubt = 0

    def matrix(self):
        cdef Index n = self.rows.n_samples
        cdef cnp.ndarray out = new_matrix(
            n, self.k, cnp.NPY_FLOAT32 if self.single else cnp.NPY_FLOAT64)
        self.out = out.data
        self.rows.run(run_matrix, self, ceil_div(n, STRIP_ROWS), n * self.cost())
        return out

    cdef double cost(self) noexcept:
        """Of one row."""
        return self.rows.row_cost * (1 + self.k / (2.0 * self.lanes))

    cdef inline uint64_t disjoint_lanes(self, Row row, Index vector) noexcept nogil:
        """Which of a float32 vector of centres are at the origin in all a sparse row's columns."""
        cdef const vfloat *table = <vfloat *>self.table + vector
        cdef vfloat largest = splat(0)
        cdef Index j
        for j in range(row.size):
            largest = maximum(largest, magnitude(table[row.columns[j] * self.n_vectors]))
        return not_beyond(largest, splat(0))

    cdef void load_task(self, Index vector, int thread) noexcept nogil:
        if self.single:
            load_centers(self, vector, <vfloat *>self.table)
        else:
            load_centers(self, vector, <vdouble *>self.table)

    cdef void matrix_task(self, Index task, int thread) noexcept nogil:
        cdef Index start = task * STRIP_ROWS
        self.fill(start, NULL, min(STRIP_ROWS, self.rows.n_samples - start),
                  <char *>self.out + start * self.k * (4 if self.single else 8), self.k, thread)

    cdef void fill(self, Index start, const int32_t *listed, Index count, void *out, Index stride,
                   int thread) noexcept nogil:
        """Write the distances of up to STRIP_ROWS rows start + listed[r], `stride` apart."""
        if self.rows.sparse and self.single:
            fill_sparse(self, start, listed, count, <vfloat *>out, stride, thread)
        elif self.rows.sparse:
            fill_sparse(self, start, listed, count, <vdouble *>out, stride, thread)
        elif self.single:
            fill_dense(self, start, listed, count, <vfloat *>out, stride, thread)
        else:
            fill_dense(self, start, listed, count, <vdouble *>out, stride, thread)


cdef void load_centers(Pairwise self, Index vector, Vector *table) noexcept nogil:
    """Transpose one vector of centres into the table. Spare lanes repeat the last centre."""
    cdef Index d = self.rows.n_features, lanes = lanes_of(table), n_vectors = self.n_vectors, i, j
    cdef const double *centers[LANES]
    cdef double value
    table += vector // n_vectors * n_vectors * d + vector % n_vectors
    for i in range(lanes):
        centers[i] = self.centers.center(min(vector * lanes + i, self.k - 1))
        set_element(<Vector *>self.squares, vector * lanes + i,
                    1.0 if self.rows.cosine else squared_distance(centers[i], self.origin, d))
    for j in range(d):
        for i in range(lanes):
            value = centers[i][j] - self.origin[j]
            # Only a true zero is stored as zero, so that the table shows which columns are unused.
            if Vector is vfloat:
                value = FLT_MIN if (value != 0) & (fabs(value) < FLT_MIN) else value
            set_element(table + j * n_vectors, i, value)


cdef inline void finish_vector(Pairwise self, Vector total, double square, Index i, Index first,
                               Vector *out, Index stride, int thread) noexcept nogil:
    """Turn a tile's result for row i and the centres from `first` into distances."""
    cdef Vector least = filled(out, 1e-30 if Vector is vfloat else 1e-290), both
    cdef Index lanes = lanes_of(out), c
    cdef uint64_t trusted
    if first >= self.k:
        return
    if not self.direct:
        both = filled(out, square) + at(<Vector *>self.squares, first)[0]
        total = fused(total, filled(out, -2), filled(out, square) if self.rows.missing else both)
        least = fused(both, filled(out, self.doubt), least)
    trusted = mask_bits(below(least, total) & below(total, filled(out, INFINITY)))
    if self.roots:
        total = total * filled(out, 0.5) if self.rows.cosine else square_root(total)
    if first + lanes <= stride:
        at(out, first)[0] = total
    else:
        for c in range(self.k - first):
            set_element(out, first + c, element(&total, c))
    if trusted != ALL_LANES:
        recompute(self, i, first, trusted, out, thread)


cdef void recompute(Pairwise self, Index i, Index first, uint64_t trusted, Vector *out,
                    int thread) noexcept nogil:
    cdef Row row = self.rows.read(i, 1, thread)
    cdef Index lanes = lanes_of(out), c
    cdef double distance
    for c in range(min(lanes, self.k - first)):
        if not trusted >> c * (LANES // lanes) & 1:
            distance = deciding_distance(row, &self.centers.table, first + c)
            if self.roots:
                distance = distance / 2 if self.rows.cosine else sqrt(distance)
            set_element(out, first + c, distance)


cdef inline double place_observed(const double *x, const double *origin, Index d,
                                  Vector *out) noexcept nogil:
    """Lay a row out as `dense_tile` wants it, and give its squared norm."""
    cdef Index j
    for j in range(d):
        set_element(out, j, zero_if_missing(x[j] - origin[j]))
    for j in range(d):
        set_element(out, STRIP_ROWS * d + j, -0.5 * (x[j] == x[j]))
    return observed_distance(x, origin, d)


cdef void fill_dense(Pairwise self, Index start, const int32_t *listed, Index count, Vector *out,
                     Index stride, int thread) noexcept nogil:
    cdef Index d = self.rows.n_features, lanes = lanes_of(out), n_vectors = self.n_vectors
    cdef Vector *strip = <Vector *>part_of(self.strips, thread)
    cdef Vector[PAIR_ROWS * PANEL_VECTORS] totals
    cdef double *squares = <double *>part_of(self.row_squares, thread)
    cdef const Vector *panel
    cdef const double *x
    cdef const double *origin = self.origin
    cdef Index done = 0, first = 0, size, r, j, v, top
    while done < count:
        size = min(self.rows.per_read, count - done)
        x = (self.rows.read(start + done, size, thread) if listed == NULL
             else self.rows.gather(start, listed + done, size, thread)).values
        for r in range(done, done + size):
            if self.rows.missing:
                squares[r] = place_observed(x, origin, d, at(strip, r * d))
            else:
                for j in range(d):
                    set_element(strip, r * d + j, x[j] - origin[j])
                squares[r] = 1 if self.rows.cosine else 0 if self.direct else squared_distance(
                    x, origin, d)
            x += d
        done += size
    for j in range(count * d, round_up(count, PAIR_ROWS) * d):
        set_element(strip, j, 0)
        set_element(strip, self.rows.missing * STRIP_ROWS * d + j, 0)
    while first < self.k:
        panel = at(<Vector *>self.table, first * d)
        for top from 0 <= top < count by PAIR_ROWS:
            # Constant arguments give six tiles.
            if self.rows.missing and n_vectors == 1:
                dense_tile(at(strip, top * d), d, panel, 1, OBSERVED_PRODUCTS, totals)
            elif self.rows.missing:
                dense_tile(at(strip, top * d), d, panel, PANEL_VECTORS, OBSERVED_PRODUCTS, totals)
            elif self.direct and n_vectors == 1:
                dense_tile(at(strip, top * d), d, panel, 1, SQUARED_DIFFERENCES, totals)
            elif self.direct:
                dense_tile(at(strip, top * d), d, panel, PANEL_VECTORS, SQUARED_DIFFERENCES, totals)
            elif n_vectors == 1:
                dense_tile(at(strip, top * d), d, panel, 1, PRODUCTS, totals)
            else:
                dense_tile(at(strip, top * d), d, panel, PANEL_VECTORS, PRODUCTS, totals)
            for r in range(top, min(top + PAIR_ROWS, count)):
                for v in range(n_vectors):
                    finish_vector(self, totals[(r - top) * n_vectors + v], squares[r],
                                  start + listed_row(listed, r), first + v * lanes,
                                  at(out, r * stride), stride, thread)
        first += n_vectors * lanes


cdef void fill_sparse(Pairwise self, Index start, const int32_t *listed, Index count, Vector *out,
                      Index stride, int thread) noexcept nogil:
    cdef Vector *values = <Vector *>part_of(self.strips, thread)
    cdef Vector[2 * PANEL_VECTORS] totals
    cdef const Vector *table
    cdef Index n_vectors = self.n_vectors, r, i, j, first, size
    cdef double square
    cdef Row row
    for r in range(count):
        i = start + listed_row(listed, r)
        row = self.sparse_origin.move(self.rows.read(i, 1, thread), thread)
        square = 1.0 if self.rows.cosine else dot(row.values, row.values, row.size)
        (<double *>part_of(self.row_squares, thread))[r] = square
        for j in range(row.size):
            set_element(values, j, row.values[j])
        first = 0
        while first < n_vectors:
            table, size = <Vector *>self.table + first, min(n_vectors - first, 4)
            if size == 4:
                sparse_tile(values, row, table, n_vectors, 4, totals)
            elif size == 3:
                sparse_tile(values, row, table, n_vectors, 3, totals)
            else:
                size = 1
                sparse_tile(values, row, table, n_vectors, 1, totals)
            for j in range(size):
                finish_vector(self, totals[j], square, i, (first + j) * lanes_of(out),
                              at(out, r * stride), stride, thread)
            first += size


cdef void run_load(void *owner, Index task, int thread) noexcept nogil:
    (<Pairwise>owner).load_task(task, thread)


cdef void run_matrix(void *owner, Index task, int thread) noexcept nogil:
    (<Pairwise>owner).matrix_task(task, thread)
