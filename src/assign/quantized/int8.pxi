# Vectors cut from int16 to int8, and a tile that bounds distances from below in half the time.
#
# With stored vectors x = x' + f and c = c' + g, where the primed ones are in int8,
#     |x.c - x'.c'| <= |f| (|c| + |g|) + |x| |g|,
# and the norms of f and g are measured. The scale is as fine as 16-bit sums allow: no pair of
# columns may saturate, and no run of alternate pairs may have a norm past sqrt(2**15).


cdef void plan_int8(const int16_t *x, Index width, Quantized *stored) noexcept nogil:
    """Choose the multiplier. `x` may be read a vector past its end."""
    cdef Index n_pairs = width // 2, first, j
    cdef vfloat run, squares, pair_peak = splat(1)
    cdef vint pairs, odd = equal_i(load_i(LANE_NUMBERS) & splat_i(1), splat_i(1))
    cdef float run_peak = 1, factor
    cdef int16_t twice, fraction
    cdef int32_t lost = 0
    for first from 0 <= first < n_pairs by 2 * QUADS_PER_RUN:
        run = splat(0)
        for j from first <= j < min(first + 2 * QUADS_PER_RUN, n_pairs) by LANES:
            pairs = load_i(<const int32_t *>x + j) & less(
                to_float(load_i(LANE_NUMBERS)), splat(n_pairs - j))
            squares = to_float(add_pair_products(splat_i(0), pairs, pairs))
            pair_peak, run = maximum(squares, pair_peak), run + squares
        run_peak = max(run_peak, lane_sum(pick(odd, run, splat(0))),
                       lane_sum(pick(odd, splat(0), run)))
    factor = min(LARGEST_PAIR_NORM / sqrtf(-least_lane(splat(0) - pair_peak)),
                 LARGEST_RUN_NORM / sqrtf(run_peak), LARGEST_INT8_FACTOR)
    stored.multiplier = <int16_t>(factor * 32768)
    twice = 2 * stored.multiplier
    for j in range(width):
        fraction = <int16_t>(x[j] * twice) >> 9  # what rounding drops, in 128ths of a step
        lost += <int32_t>fraction * fraction
    stored.residual = <uint16_t>min(
        65535, 1 + (sqrt(lost) + sqrt(width)) * 256 / stored.multiplier)


cdef void to_int8(const int16_t *x, Index width, Quantized *stored, uint8_t offset,
                  uint8_t *out) noexcept nogil:
    cdef int16_t multiplier, bias = 2 * offset + 1
    cdef Index j
    if stored.multiplier == 0:
        plan_int8(x, width, stored)
    multiplier = 4 * stored.multiplier
    for j in range(width):
        out[j] = <uint8_t>(<int16_t>(<int16_t>(<int32_t>x[j] * multiplier >> 16) + bias) >> 1)


cdef inline float int8_step(Quantized stored) noexcept nogil:
    return stored.step * <float>32768 / stored.multiplier


cdef struct Int8Row:
    float step
    float norm
    float residual
    float base


cdef inline Int8Row int8_row(Quantized stored) noexcept nogil:
    return Int8Row(int8_step(stored), norm_of(stored), stored.step * stored.residual,
                   base_value(stored))


@cython.final
cdef class Int8Panels:
    """Vectors in lanes, four columns to each 32 bits. A panel holds `width` of them."""

    cdef Index n_features, width, n_quads, n_runs
    cdef const float *squares  # the squared norms, which the owner of the panels sets
    cdef int32_t *quads
    cdef int32_t *offsets  # per run: what cancels INT8_OFFSET
    cdef float *steps  # times -2, as the expansion needs them
    cdef float *per_residual  # what a unit of a row's residual can take from a value
    cdef float *per_norm  # and a unit of its norm
    cdef float error_scale
    cdef PerThread scratch
    cdef Arena arena

    def __init__(self, Index d, Index count, Index width, float error_scale, int n_threads):
        cdef Index n_slots = round_up(count, width)
        self.n_features, self.width, self.error_scale, self.arena = d, width, error_scale, Arena()
        self.n_quads = ceil_div(d, 4)
        self.n_runs = ceil_div(self.n_quads, QUADS_PER_RUN)
        self.quads = <int32_t *>self.arena.take_zeros(4 * n_slots * self.n_quads)
        self.offsets = <int32_t *>self.arena.take_zeros(4 * n_slots * self.n_runs)
        self.steps = <float *>self.arena.take_zeros(12 * n_slots)
        self.per_residual, self.per_norm = self.steps + n_slots, self.steps + 2 * n_slots
        self.scratch = self.arena.take_each(n_threads, padded_width(d))

    cdef void put(self, Index slot, const int16_t *x, Quantized *stored, int thread) noexcept nogil:
        cdef const int32_t *quads = <int32_t *>part_of(self.scratch, thread)
        cdef Index width = self.width, first = slot // width * width, run, j
        cdef float residual, factor = INT8_RESIDUAL_FACTOR * self.error_scale
        cdef vint total
        to_int8(x, padded_width(self.n_features), stored, 0, <uint8_t *>quads)
        for run in range(self.n_runs):
            total = splat_i(0)
            for j in range(run * QUADS_PER_RUN, min((run + 1) * QUADS_PER_RUN, self.n_quads)):
                self.quads[first * self.n_quads + j * width + slot - first] = quads[j]
                total = add_quad_products(total, splat_i(<int32_t>0x80808080U), splat_i(quads[j]))
            self.offsets[first * self.n_runs + run * width + slot - first] = lane_i(
                negate_quad_sums(total), 0)
        residual = stored.step * (stored.residual + 1)
        self.steps[slot] = -2 * int8_step(stored[0])
        self.per_residual[slot] = -factor * (stored.step * INT16_NORM + residual)
        self.per_norm[slot] = -factor * residual

    cdef inline void lower_values(self, const int32_t **rows, const Int8Row **scales, Index n_rows,
                                  Index slot, Index n_vectors, bint from_memory,
                                  vfloat *out) noexcept nogil:
        """Bounds on the screen values of some rows and the panel that starts at `slot`.

        n_rows and n_vectors are constants, as is whether the panels are too many for the cache.
        """
        cdef vint[(TILE_ROWS + TILE_TRIALS) * PANEL_VECTORS] sums, dots
        cdef const int32_t *panel = self.quads + slot * self.n_quads
        cdef const int32_t *offsets = self.offsets + slot * self.n_runs
        cdef vfloat value
        cdef Index first, j, r, v, c
        for r in range(n_rows * n_vectors):
            dots[r] = splat_i(0)
        for first from 0 <= first < self.n_quads by QUADS_PER_RUN:
            for r in range(n_rows):
                for v in range(n_vectors):
                    sums[r * n_vectors + v] = load_i(offsets + v * LANES)
            offsets += n_vectors * LANES
            for j in range(first, min(first + QUADS_PER_RUN, self.n_quads)):
                if from_memory:
                    prefetch_range(panel + j * n_vectors * LANES + PREFETCH_WORDS,
                                   4 * n_vectors * LANES)
                add_column(rows, n_rows, panel, n_vectors, j, INT8_QUADS, sums)
            for r in range(n_rows * n_vectors):
                dots[r] = join_quad_sums(dots[r], sums[r])
        for r in range(n_rows):
            for v in range(n_vectors):
                c = slot + v * LANES
                value = multiply_add(load(self.per_norm + c), splat(scales[r].norm),
                                     load(self.squares + c) + splat(scales[r].base))
                value = multiply_add(load(self.per_residual + c),
                                     splat(scales[r].residual), value)
                out[r * n_vectors + v] = multiply_add(
                    to_float(dots[r * n_vectors + v]) * load(self.steps + c),
                    splat(scales[r].step), value)


cdef Int8Panels int8_panels_like(Int16Panels panels, float error_scale, int n_threads):
    """They share the squared norms of `panels`, and so must not outlive them."""
    cdef Int8Panels made = Int8Panels(panels.rescaling.n_features, panels.n_panels * panels.width,
                                      panels.width, error_scale, n_threads)
    made.squares = panels.squares
    return made


cdef void put_center(Int16Panels panels, Int8Panels int8_panels, Index slot, const double *center,
                     int thread) noexcept nogil:
    """Store a centre in int16, and in int8 unless those panels are None."""
    cdef Quantized stored = panels.put(slot, center, thread)
    if int8_panels is not None:
        int8_panels.put(slot, <int16_t *>part_of(panels.integers, thread), &stored, thread)
