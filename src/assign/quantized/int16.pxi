# Vectors as int16, and the tile that multiplies them.
#
# A vector y after rescaling is stored as round(y / step), with step = |y| / INT16_NORM. Dot
# products then fit in 31 bits, each vector has its own precision whatever the outliers, and
# the stored vector is within step sqrt(d) / 2 of y.

cdef enum:
    PAIRS_PER_LINE = CACHE_LINE // 4

cdef enum Packing:
    INT16_PAIRS
    INT8_QUADS

cdef float NO_CENTER = 2.0 ** 126  # the squared norm of a spare lane

cdef struct Quantized:
    float step
    float square  # the squared norm of the stored vector
    # How it turns into int8, once that has been worked out; the multiplier is 0 until then.
    int16_t multiplier
    uint16_t residual


cdef inline float norm_of(Quantized row) noexcept nogil:
    return row.step * INT16_NORM if row.step else INFINITY


cdef inline float base_value(Quantized row) noexcept nogil:
    """|x|**2, lowered so that cancellation can only make a centre look nearer."""
    return row.square * (1 - CANCELLATION)


cdef inline Index padded_width(Index d) noexcept nogil:
    return round_up(d, 8)


cdef inline Index scratch_width(Index d) noexcept nogil:
    return round_up(d, PANEL)


cdef Quantized quantize(float *y, Index d, float largest_square, int16_t *out,
                        const char *upcoming, Index upcoming_step) noexcept nogil:
    """Write padded_width(d) integers. A vector past `largest_square` gets an infinite square.

    `y` is after rescaling, and is zero from d to scratch_width(d). The next row, whose values lie
    `upcoming_step` bytes apart, is fetched meanwhile.
    """
    cdef Index width = padded_width(d), j
    cdef vfloat even = splat(0), odd = splat(0), inverse
    cdef vint shorts, squares = splat_i(0)
    cdef int32_t square = 0
    cdef float norm, step
    for j from 0 <= j < d by PANEL:
        prefetch(upcoming + j * upcoming_step // 2)
        even = multiply_add(load(y + j), load(y + j), even)
        odd = multiply_add(load(y + j + LANES), load(y + j + LANES), odd)
    norm = lane_sum(even + odd)
    if not norm < largest_square:
        memset(out, 0, 2 * width)
        return Quantized(step=0, square=INFINITY, multiplier=0, residual=0)
    step = max(sqrtf(norm), SMALLEST_NORM) * <float>(1.0 / INT16_NORM)
    inverse = splat(1 / step)
    for j from 0 <= j < d by PANEL:
        prefetch(upcoming + (d + j) * upcoming_step // 2)
        shorts = round_to_shorts(load(y + j) * inverse, load(y + j + LANES) * inverse)
        squares = add_pair_products(squares, shorts, shorts)
        if j + PANEL <= width:
            store_i(<int32_t *>(out + j), shorts)
        else:
            # With panels of 16, only 8 can be left, and a constant size is quicker.
            memcpy(out + j, &shorts, 2 * (8 if PANEL == 16 else width - j))
    for j in range(LANES):
        square += lane_i(squares, j)
    return Quantized(step=step, square=<float>(<double>step * step * square), multiplier=0,
                     residual=0)


cdef inline void int16_tile(const int32_t **rows, const int32_t **upcoming, Index n_rows,
                            const int32_t *panel, Index n_vectors, Index n_pairs,
                            vint *dots) noexcept nogil:
    """dots[r * n_vectors + v]: row r times the v-th vector of centres.

    n_rows and n_vectors are constants. As many `upcoming` rows are fetched meanwhile.
    """
    cdef Index whole = n_pairs & -PAIRS_PER_LINE, line, j, r
    for r in range(n_rows * n_vectors):
        dots[r] = splat_i(0)
    for line from 0 <= line < whole by PAIRS_PER_LINE:
        for r in range(n_rows):
            prefetch(upcoming[r] + line)
        for j in range(PAIRS_PER_LINE):
            add_column(rows, n_rows, panel, n_vectors, line + j, INT16_PAIRS, dots)
    for r in range(n_rows):
        prefetch(upcoming[r] + n_pairs - 1)
    for j in range(whole, n_pairs):
        add_column(rows, n_rows, panel, n_vectors, j, INT16_PAIRS, dots)


cdef inline void int16_lone_row(const int32_t *row, const int32_t *panel, Index n_vectors,
                                Index n_pairs, vint *dots) noexcept nogil:
    """The tile for one row. Its columns take turns among sums, so that none waits for the last."""
    cdef vint[TILE_ROWS * PANEL_VECTORS] sums
    cdef Index whole = n_pairs // TILE_ROWS * TILE_ROWS, j, turn, v
    for v in range(TILE_ROWS * n_vectors):
        sums[v] = splat_i(0)
    for j from 0 <= j < whole by TILE_ROWS:
        for turn in range(TILE_ROWS):
            add_column(&row, 1, panel, n_vectors, j + turn, INT16_PAIRS, sums + turn * n_vectors)
    for j in range(whole, n_pairs):
        add_column(&row, 1, panel, n_vectors, j, INT16_PAIRS, sums)
    for v in range(n_vectors):
        dots[v] = sums[v]
        for turn in range(1, TILE_ROWS):
            dots[v] = dots[v] + sums[turn * n_vectors + v]


cdef inline void add_column(const int32_t **rows, Index n_rows, const int32_t *panel,
                            Index n_vectors, Index j, Packing packing, vint *sums) noexcept nogil:
    """Add the products of the j-th 32 bits of each row and each centre."""
    cdef vint[PANEL_VECTORS] centers
    cdef Index r, v, i
    for v in range(n_vectors):
        centers[v] = load_i(panel + (j * n_vectors + v) * LANES)
    for r in range(n_rows):
        for v in range(n_vectors):
            i = r * n_vectors + v
            if packing == INT8_QUADS:
                sums[i] = add_quad_products(sums[i], splat_i(rows[r][j]), centers[v])
            else:
                sums[i] = add_pair_products(sums[i], splat_i(rows[r][j]), centers[v])


@cython.final
cdef class Int16Panels:
    """Centres in lanes. A panel holds `width` of them, a pair of columns to each 32 bits."""

    cdef Rescaling rescaling
    cdef Index width, n_panels, n_pairs
    cdef int32_t *pairs
    cdef float *steps  # times -2, as the expansion needs them
    cdef float *squares
    cdef PerThread floats, integers
    cdef Arena arena

    def __init__(self, Rescaling rescaling not None, Index count, Index width, int n_threads):
        cdef Index d = rescaling.n_features, n_slots = round_up(count, width), slot
        self.rescaling, self.width, self.arena = rescaling, width, Arena()
        self.n_panels, self.n_pairs = n_slots // width, ceil_div(d, 2)
        self.pairs = <int32_t *>self.arena.take_zeros(4 * n_slots * self.n_pairs)
        self.steps = <float *>self.arena.take_zeros(4 * n_slots)
        self.squares = <float *>self.arena.take(4 * n_slots)
        self.floats = self.arena.take_zeros_each(n_threads, 4 * scratch_width(d))
        self.integers = self.arena.take_each(n_threads, 2 * padded_width(d))
        for slot in range(n_slots):
            self.squares[slot] = NO_CENTER

    cdef Quantized put(self, Index slot, const double *center, int thread) noexcept nogil:
        """Store a centre, and leave its integers in this thread's part of `integers`."""
        cdef int16_t *integers = <int16_t *>part_of(self.integers, thread)
        cdef float *placed = <float *>part_of(self.floats, thread)
        cdef Quantized stored
        self.rescaling.place(center, placed)
        stored = quantize(placed, self.rescaling.n_features, LARGEST_CENTER_SQUARE, integers,
                          <char *>placed, 0)
        # A centre out of range appears nearer than it is, and still too far to be trusted.
        self.put_integers(slot, integers, stored.step,
                          stored.square if stored.step else LARGEST_CENTER_SQUARE / 4)
        return stored

    cdef inline void put_integers(self, Index slot, const int16_t *integers, float step,
                                  float square) noexcept nogil:
        cdef int32_t *out = self.panel(slot // self.width) + slot % self.width
        cdef Index width = self.width, j
        for j in range(self.n_pairs):
            memcpy(out + j * width, integers + 2 * j, 4)
        self.steps[slot], self.squares[slot] = -2 * step, square

    cdef inline int32_t *panel(self, Index p) noexcept nogil:
        return self.pairs + p * self.n_pairs * self.width

    cdef inline void multiply_one(self, const int32_t *row, Index slot, vint *dots) noexcept nogil:
        """The products of one row and the panel that starts at `slot`."""
        cdef const int32_t *panel = self.pairs + slot * self.n_pairs
        if self.width == LANES:
            int16_lone_row(row, panel, 1, self.n_pairs, dots)
        else:
            int16_lone_row(row, panel, PANEL_VECTORS, self.n_pairs, dots)

    cdef inline vfloat partial_values(self, Index slot, vint dots, float step) noexcept nogil:
        """|c|**2 - 2 x.c for the vector of centres that starts at `slot`."""
        return multiply_add(to_float(dots) * load(self.steps + slot), splat(step),
                            load(self.squares + slot))
