# Centres in lanes, with bounds: the screen for many dimensions.
#
# Each row keeps its reach, beyond which no centre can beat its own, and a lower bound on its
# distance to each group of centres, its own excepted (Ding and others, "Yinyang K-Means",
# 2015). For a chunk of rows at a time, each group runs the integer tile on the list of rows
# that its bound cannot turn away. A bound carries the epoch of the pass that set it, and is
# loosened by how far the centres now are from where they were then. In many dimensions that is
# much less than the sum of their steps (Newling and Fleuret, "Fast k-means with accurate
# bounds", 2016). Before an epoch is used again, its bounds are loosened for good.
#
# The tile measures between stored vectors. Each is within e times its norm of the true one,
# e = sqrt(d) / (2 INTEGER_NORM), so a distance r is off by e (|x| + |c|) <= e (2 |x| + r).

cdef enum:
    MAX_PANEL_FEATURES = 1 << 18
    N_EPOCHS = 8  # a bound's three lowest bits
    MAX_CHUNK = 1024
    CHUNK_BYTES = 1 << 20
    GROUP_PRODUCTS = 1024  # fewer per row and group, and the bound costs more than it saves
    PASSING_GROUP_BYTES = 1 << 15
    SPARE_BOUND_BYTES = 40 << 20

MAX_INTEGER_FEATURES = MAX_PANEL_FEATURES

# These cover the rounding of a loosened bound, and the bits that its epoch takes.
cdef float SHRINK = 1 - 2.0 ** -19
cdef float GROW = 1 + 2.0 ** -22
cdef float TINY_BOUND_SQUARE = 2.0 ** -120

cdef struct Chunk:
    Index start
    Index size
    const int16_t *integers
    const Quantized *stored
    float *reach
    uint8_t *reach_epoch
    float *lower  # [group, row]
    int32_t epoch
    # Per row, for this pass. Values are squared screen distances.
    float[MAX_CHUNK] best
    float[MAX_CHUNK] runner_up  # the second best in the group of the best
    float[MAX_CHUNK] rival  # the best in any other group that was visited
    float[MAX_CHUNK] norm  # negative if the row is not active
    float[MAX_CHUNK] limit  # the reach as of this pass
    int32_t[MAX_CHUNK] slot
    int32_t[MAX_CHUNK] home  # the group of the previous label
    int32_t[MAX_CHUNK + LANES] active
    int32_t[MAX_CHUNK + LANES] listed


cdef inline float base_value(Quantized row) noexcept nogil:
    """|x|**2, lowered so that cancellation can only make a centre look nearer."""
    return row.square * (1 - CANCELLATION)


cdef inline float bound_of(float value) noexcept nogil:
    """The distance for a screen value, kept finite and normal so that it can carry an epoch."""
    value = value if value > TINY_BOUND_SQUARE else TINY_BOUND_SQUARE
    return sqrtf(value if value < NO_CENTER else NO_CENTER)


cdef inline float dated(float bound, int32_t epoch) noexcept nogil:
    cdef int32_t bits
    memcpy(&bits, &bound, 4)
    bits = bits & -N_EPOCHS | epoch
    memcpy(&bound, &bits, 4)
    return bound


cdef inline vfloat loosened(vfloat bounds, const float *drifts) noexcept nogil:
    return bounds * splat(SHRINK) - look_up(drifts, bits_of(bounds))


@cython.final
cdef class PanelScreen(Screen):
    cdef Frame frame
    cdef IntegerPanels panels
    cdef Centers incoming
    cdef Index width  # int16 per stored row
    cdef Index n_groups, group_size
    cdef bint packed
    cdef PerThread integers, stored, reach, lower  # per chunk if resident
    cdef PerThread chunks, floats, candidates
    cdef int32_t *center_at
    cdef int32_t *group_of
    cdef Index n_passes
    cdef float *history  # [centre, epoch]: where it was, in the frame
    cdef float *drift  # [centre, epoch]: how far it is from there
    cdef float *group_drift  # [group, epoch]: the most of these
    cdef cnp.ndarray clearance

    cdef int set_up(self) except -1:
        cdef Index n = self.rows.n_samples, d = self.rows.n_features
        cdef int threads = self.rows.n_threads
        cdef float error = 1.03 * sqrt(d) / (2 * INTEGER_NORM) + 8 * UNIT_ROUNDOFF
        if self.rows.sparse or d > MAX_PANEL_FEATURES:
            raise ValueError("PanelScreen is for dense rows of limited width.")
        self.frame = Frame(self.rows)
        self.scale, self.pair_cost = self.frame.scale, (d + 8.0) / (3 * LANES)
        self.tolerance = Tolerance(self.slack * (error + 32 * UNIT_ROUNDOFF),
                                   self.slack * 2 * error, self.frame.floor, 2 * CANCELLATION)
        self.width = padded_width(d)
        self.span = max(BLOCK, min(MAX_CHUNK, CHUNK_BYTES // (2 * self.width),
                                   n // (4 * threads)) // BLOCK * BLOCK)
        # Chunks adjoin, so that seeding can address any row directly.
        self.integers.stride = 2 * self.width * min(self.span, n)
        self.integers.first = <char *>self.arena.take(self.n_slots() * self.integers.stride)
        self.stored.stride = sizeof(Quantized) * self.span
        self.stored.first = <char *>self.arena.take(self.n_slots() * self.stored.stride)
        self.chunks = self.arena.take_each(threads, sizeof(Chunk))
        self.floats = self.arena.take_each(threads, 4 * (d + 2 * PANEL))
        return 0

    cdef Index n_slots(self) noexcept:
        return ceil_div(self.rows.n_samples, self.span) if self.resident else self.rows.n_threads

    cdef int prepare(self, Centers centers) except -1:
        if not self.warm:
            self.plan_groups(centers)
        self.incoming, self.n_passes = centers, self.n_passes + 1 if self.warm else 0
        return run_tasks(<Task>PanelScreen.load_group, self, self.n_groups,
                         3.0 * self.n_clusters * self.width, self.rows.n_threads)

    cdef int plan_groups(self, Centers centers) except -1:
        cdef Index n = self.rows.n_samples, d = self.rows.n_features, k = self.n_clusters, slot
        cdef Index width = LANES if k <= LANES else PANEL
        cdef Index affordable = max(1, (d + SPARE_BOUND_BYTES // n - 8) // 4)
        cdef Arena arena = self.run_arena
        self.group_size = round_up(
            max(ceil_div(GROUP_PRODUCTS, d), ceil_div(k, affordable)) if self.resident
            else max(1, PASSING_GROUP_BYTES // (2 * d), k // 256), width)
        self.n_groups = ceil_div(k, self.group_size)
        self.panels = IntegerPanels(self.frame, k, width, self.rows.n_threads)
        self.center_at = self.everyone
        if self.resident and self.n_groups > 1:
            self.center_at = <int32_t *>arena.take(4 * k)
            order_centers(centers, self.frame, self.group_size, self.center_at)
        self.group_of = <int32_t *>arena.take(4 * k)
        for slot in range(k):
            self.group_of[self.center_at[slot]] = slot // self.group_size
        if self.resident:
            self.history = <float *>arena.take_zeros(4 * k * N_EPOCHS * round_up(d, LANES))
            self.drift = <float *>arena.take_zeros(4 * k * N_EPOCHS)
        self.group_drift = <float *>arena.take(4 * self.n_groups * N_EPOCHS)
        self.reach = arena.take_each(self.n_slots(), 5 * self.span)
        self.lower = arena.take_each(self.n_slots(), 4 * self.span * self.n_groups)
        self.candidates = arena.take_each(self.rows.n_threads, 4 * (k + self.n_groups + PANEL))
        return 0

    cdef void load_group(self, Index group, int thread) noexcept nogil:
        """Store a group's centres, and find how far they moved."""
        cdef Index first = group * self.group_size, d = self.rows.n_features, slot, c, epoch
        cdef float *group_drift = self.group_drift + group * N_EPOCHS
        cdef const double *center
        memset(group_drift, 0, 4 * N_EPOCHS)
        for slot in range(first, min(first + self.group_size, self.n_clusters)):
            c = self.center_at[slot]
            center = self.incoming.center(c)
            if not self.warm or memcmp(center, self.centers.center(c), 8 * d):
                self.panels.put(slot, center, thread)
            if self.resident:
                self.trace(c, thread)
                for epoch in range(N_EPOCHS):
                    group_drift[epoch] = max(group_drift[epoch], self.drift[c * N_EPOCHS + epoch])

    cdef void trace(self, Index c, int thread) noexcept nogil:
        """Measure a centre against its history, and then add it there."""
        cdef Index width = round_up(self.rows.n_features, LANES), epoch, j
        cdef float *history = self.history + c * N_EPOCHS * width
        cdef float *now = <float *>part_of(self.floats, thread)
        cdef vfloat[N_EPOCHS] squares
        cdef vfloat step
        cdef float drift
        store(now + width - LANES, splat(0))
        self.frame.place(self.incoming.center(c), now, 1)
        for epoch in range(N_EPOCHS):
            squares[epoch] = splat(0)
        for j from 0 <= j < (width if self.warm else 0) by LANES:
            for epoch in range(N_EPOCHS):
                step = load(now + j) - load(history + epoch * width + j)
                squares[epoch] = multiply_add(step, step, squares[epoch])
        for epoch in range(N_EPOCHS):
            drift = sqrt(lane_sum(squares[epoch])) * (1 + 4 * self.tolerance.relative)
            self.drift[c * N_EPOCHS + epoch] = drift if drift < INFINITY else INFINITY
        memcpy(history + self.n_passes % N_EPOCHS * width, now, 4 * width)

    cdef void finish(self) noexcept:
        self.packed = self.resident

    cdef void pack(self, Index start, Index stop, Index slot, int thread) noexcept nogil:
        cdef int16_t *integers = <int16_t *>part_of(self.integers, slot)
        cdef Quantized *stored = <Quantized *>part_of(self.stored, slot)
        cdef Index done = 0, count, r
        cdef Row row
        while done < stop - start:
            count = min(self.rows.per_read, stop - start - done)
            row = self.rows.read(start + done, count, thread)
            for r in range(done, done + count):
                stored[r] = quantize(self.frame, row.values, LARGEST_ROW_SQUARE,
                                     <float *>part_of(self.floats, thread),
                                     integers + r * self.width)
                row.values += row.size
            done += count

    cdef void label_span(self, Index start, Index stop, int thread) noexcept nogil:
        cdef Index slot = start // self.span if self.resident else thread, n_active, group, r
        cdef Chunk *chunk = <Chunk *>part_of(self.chunks, thread)
        if not self.packed:
            self.pack(start, stop, slot, thread)
        chunk.start, chunk.size = start, stop - start
        chunk.integers = <int16_t *>part_of(self.integers, slot)
        chunk.stored = <Quantized *>part_of(self.stored, slot)
        chunk.reach = <float *>part_of(self.reach, slot)
        chunk.reach_epoch = <uint8_t *>(chunk.reach + self.span)
        chunk.epoch = self.n_passes % N_EPOCHS
        chunk.lower = <float *>part_of(self.lower, slot)
        if self.warm:
            n_active = self.loosen(chunk)
        else:
            n_active = chunk.size
            for r in range(n_active):
                chunk.active[r] = chunk.listed[r] = r
        for r in range(n_active):
            begin_row(chunk, chunk.active[r])
        if not self.warm:
            for group in range(self.n_groups):
                self.visit(chunk, group, chunk.listed, n_active)
        elif n_active:
            self.visit_homes(chunk, n_active, thread)
            if self.n_groups > 1:
                self.tighten(chunk)
                self.visit_others(chunk)
        if n_active:
            self.tighten(chunk)
            self.conclude(chunk, n_active, thread)

    cdef Index loosen(self, Chunk *chunk) noexcept nogil:
        """Allow for the centres' movement, and list the rows whose label may have changed."""
        cdef const int32_t *labels = self.label_of + chunk.start
        cdef Index size = round_up(chunk.size, LANES), count = 0, group, r
        cdef bint reusing = self.n_passes >= N_EPOCHS
        cdef vint epoch = splat_i(chunk.epoch), mask = splat_i(N_EPOCHS - 1)
        cdef const float *drifts
        cdef float *lower
        cdef vfloat stored, bound
        for r in range(chunk.size):
            chunk.limit[r] = chunk.reach[r] * GROW + self.drift[
                labels[r] * N_EPOCHS + chunk.reach_epoch[r]]
        for r in range(chunk.size if reusing else 0):
            chunk.reach[r] = (
                chunk.limit[r] if chunk.reach_epoch[r] == chunk.epoch else chunk.reach[r])
        for r from 0 <= r < size by LANES:
            store(chunk.rival + r, splat(INFINITY))
        for group in range(self.n_groups):
            lower, drifts = chunk.lower + group * self.span, self.group_drift + group * N_EPOCHS
            for r from 0 <= r < size by LANES:
                stored = load(lower + r)
                bound = loosened(stored, drifts)
                store(chunk.rival + r, minimum(bound, load(chunk.rival + r)))
                if reusing:
                    bound = maximum(bound, splat(bound_of(0)))
                    store_i(<int32_t *>lower + r, pick_i(equal_i(bits_of(stored) & mask, epoch),
                                                         bits_of(bound) & ~mask | epoch,
                                                         bits_of(stored)))
        for r from 0 <= r < size by LANES:
            count += list_lanes(not_beyond(load(chunk.rival + r), load(chunk.limit + r))
                                & first_bits(chunk.size - r), r, chunk.active + count)
            store(chunk.best + r, splat(INFINITY))
            store(chunk.norm + r, splat(-1))
        return count

    cdef void visit_homes(self, Chunk *chunk, Index n_active, int thread) noexcept nogil:
        """Visit each row's own group first: it gives the reach that turns the others away."""
        cdef int32_t *ends = <int32_t *>part_of(self.candidates, thread)
        cdef Index i, r, group, first = 0
        if self.n_groups == 1:
            self.visit(chunk, 0, chunk.active, n_active)
            return
        memset(ends, 0, 4 * (self.n_groups + 1))
        for i in range(n_active):
            r = chunk.active[i]
            chunk.home[r] = self.group_of[self.label_of[chunk.start + r]]
            ends[chunk.home[r] + 1] += 1
        for group in range(self.n_groups):
            ends[group + 1] += ends[group]
        for i in range(n_active):
            r = chunk.active[i]
            chunk.listed[ends[chunk.home[r]]] = r
            ends[chunk.home[r]] += 1
        for group in range(self.n_groups):
            self.visit(chunk, group, chunk.listed + first, ends[group] - first)
            first = ends[group]

    cdef void tighten(self, Chunk *chunk) noexcept nogil:
        """Set each active row's limit from its best value so far."""
        cdef Index r
        for r from 0 <= r < chunk.size by LANES:
            store(chunk.limit + r,
                  reach_of(&self.tolerance, load(chunk.best + r), load(chunk.norm + r)))

    cdef void visit_others(self, Chunk *chunk) noexcept nogil:
        cdef float[LANES + N_EPOCHS] drifts
        cdef Index group, count, r
        cdef const float *lower
        cdef vint skipped
        for group in range(self.n_groups):
            lower, count = chunk.lower + group * self.span, 0
            memcpy(drifts, self.group_drift + group * N_EPOCHS, 4 * N_EPOCHS)
            drifts[chunk.epoch] = 0
            for r from 0 <= r < chunk.size by LANES:
                skipped = less(load(chunk.limit + r), loosened(load(lower + r), drifts)) | equal_i(
                    load_i(chunk.home + r), splat_i(group)) | less(load(chunk.norm + r), splat(0))
                count += list_lanes(mask_bits(skipped) ^ ALL_LANES, r, chunk.listed + count)
            self.visit(chunk, group, chunk.listed, count)

    cdef void visit(self, Chunk *chunk, Index group, const int32_t *listed,
                    Index count) noexcept nogil:
        cdef Index i = 0
        while i < count:
            if self.panels.width == LANES:
                self.visit_tile(chunk, group, listed + i, count - i, TILE_ROWS, 1)
            elif count - i > 2:
                self.visit_tile(chunk, group, listed + i, count - i, TILE_ROWS,
                                PANEL_VECTORS)
            else:
                self.visit_tile(chunk, group, listed + i, count - i, 2, PANEL_VECTORS)
            i += TILE_ROWS

    cdef inline void visit_tile(self, Chunk *chunk, Index group, const int32_t *listed,
                                Index count, Index n_rows, Index n_vectors) noexcept nogil:
        """Measure the first n_rows of a list against a group. The last two arguments are constants."""
        cdef const int32_t *rows[TILE_ROWS]
        cdef const int32_t *upcoming[TILE_ROWS]
        cdef float[TILE_ROWS] steps
        cdef vint[TILE_ROWS * PANEL_VECTORS] dots
        cdef vfloat[TILE_ROWS] best, second
        cdef vint[TILE_ROWS] winner
        cdef vfloat value
        cdef Index first = group * self.group_size, slot = first, r, v
        cdef Index stop = min(first + self.group_size, self.n_clusters)
        cdef Index n_pairs = self.panels.n_pairs
        for r in range(n_rows):
            v = listed[min(r, count - 1)]
            rows[r] = <const int32_t *>(chunk.integers + v * self.width)
            upcoming[r] = <const int32_t *>(
                chunk.integers + listed[min(n_rows + r, count - 1)] * self.width)
            steps[r] = chunk.stored[v].step
            best[r] = second[r] = splat(INFINITY)
            winner[r] = splat_i(first)
        while slot < stop:
            integer_tile(rows, upcoming, n_rows, self.panels.pairs + slot * n_pairs, n_vectors,
                         n_pairs, dots)
            for r in range(n_rows):
                for v in range(n_vectors):
                    value = self.panels.partial_values(
                        slot + v * LANES, dots[r * n_vectors + v], steps[r])
                    winner[r] = maximum_i(
                        winner[r], less(value, best[r]) & splat_i(slot + v * LANES))
                    second[r] = minimum(second[r], maximum(value, best[r]))
                    best[r] = minimum(value, best[r])
            slot += n_vectors * LANES
        for r in range(n_rows):
            if r < count:
                record_group(chunk, listed[r], chunk.lower + group * self.span,
                             best[r], second[r], winner[r])

    cdef void conclude(self, Chunk *chunk, Index n_active, int thread) noexcept nogil:
        cdef Index i, r
        cdef int32_t label
        for i in range(n_active):
            r = chunk.active[i]
            chunk.reach[r], chunk.reach_epoch[r] = chunk.limit[r], chunk.epoch
            if bound_of(min(chunk.runner_up[r], chunk.rival[r])) > chunk.limit[r]:
                label = self.center_at[chunk.slot[r]]
                chunk.lower[self.group_of[label] * self.span + r] = dated(
                    bound_of(chunk.runner_up[r]), chunk.epoch)
            else:
                label = self.settle_close_call(chunk, r, thread)
            self.label_of[chunk.start + r] = label

    cdef int32_t settle_close_call(self, Chunk *chunk, Index r, int thread) noexcept nogil:
        """Decide among the centres within reach. Their bounds keep the row active."""
        cdef int32_t *candidates = <int32_t *>part_of(self.candidates, thread)
        cdef const int32_t *row = <const int32_t *>(chunk.integers + r * self.width)
        cdef vint[PANEL_VECTORS] dots
        cdef vfloat values, limit = splat(chunk.limit[r] * chunk.limit[r])
        cdef Index count = 0, n_pairs = self.panels.n_pairs, group, slot, v
        for group in range(self.n_groups):
            if chunk.lower[group * self.span + r] * SHRINK > chunk.limit[r]:
                continue
            slot = group * self.group_size
            while slot < min((group + 1) * self.group_size, self.n_clusters):
                if self.panels.width == LANES:
                    integer_tile(&row, &row, 1, self.panels.pairs, 1, n_pairs, dots)
                else:
                    integer_tile(
                        &row, &row, 1, self.panels.pairs + slot * n_pairs, PANEL_VECTORS, n_pairs, dots)
                for v in range(self.panels.width // LANES):
                    values = self.panels.partial_values(slot, dots[v], chunk.stored[r].step)
                    count += list_bits(
                        not_beyond(values + splat(base_value(chunk.stored[r])), limit)
                        & first_bits(self.n_clusters - slot), slot, candidates + count)
                    slot += LANES
        for v in range(count):
            candidates[v] = self.center_at[candidates[v]]
        if count == 0:  # only with too little slack
            return self.center_at[chunk.slot[r]]
        return self.settle(chunk.start + r, candidates, count, thread)

    cdef bint begin_seeding(self) except -1:
        cdef Index n = self.rows.n_samples
        if not self.packed:
            self.rows.run(<Task>PanelScreen.pack_task, self, ceil_div(n, self.span),
                          2.0 * n * self.rows.row_cost)
        self.packed, self.panels = True, None
        return True

    cdef void pack_task(self, Index task, int thread) noexcept nogil:
        cdef Index start = task * self.span
        self.pack(start, min(start + self.span, self.rows.n_samples), task, thread)

    cdef void write_norms(self, Index start, float *out) noexcept nogil:
        cdef const Quantized *stored = <Quantized *>self.stored.first + start
        cdef Index r
        for r in range(min(BLOCK, self.rows.n_samples - start)):
            out[r] = norm_of(stored[r])

    cdef int prepare_trials(self, const Trials *trials, Centers points) except -1:
        cdef Index t, p, s = 0, r
        cdef vfloat[TILE_ROWS] values
        cdef float[TILE_ROWS] norms
        cdef float *clearance
        cdef float nearest
        if self.panels is None:
            self.panels = IntegerPanels(self.frame, trials.count, LANES, 1)
        for t in range(trials.count):
            self.panels.put(t, points.center(t), 0)
        # A row within half its seed's distance to every trial cannot be taken by any of them.
        self.clearance = new_vector(trials.n_seeds + TILE_ROWS, cnp.NPY_FLOAT32)
        clearance = <float *>self.clearance.data
        for s from 0 <= s < trials.n_seeds by TILE_ROWS:
            for p in range(self.panels.n_panels):
                self.measure_trials(trials.seeds + s, trials.n_seeds - s, p,
                                    values, norms)
                for r in range(TILE_ROWS):
                    nearest = (bound_of(least_lane(values[r])) * (1 - 2 * self.tolerance.relative)
                               - self.tolerance.per_norm * norms[r] - 4 * self.tolerance.floor)
                    nearest = nearest * nearest / 4 if nearest > 0 else 0
                    clearance[s + r] = min(clearance[s + r], nearest) if p else nearest
        return 0

    cdef inline void measure_trials(self, const cnp.npy_intp *listed, Index count, Index panel,
                                    vfloat *values, float *norms) noexcept nogil:
        cdef const int32_t *rows[TILE_ROWS]
        cdef const int32_t *upcoming[TILE_ROWS]
        cdef Quantized[TILE_ROWS] stored
        cdef vint[TILE_ROWS] dots
        cdef Index r, i
        for r in range(TILE_ROWS):
            i = listed[min(r, count - 1)]
            rows[r] = <const int32_t *>(<int16_t *>self.integers.first + i * self.width)
            stored[r] = (<Quantized *>self.stored.first)[i]
            i = listed[min(2 * TILE_ROWS + r, count - 1)]
            upcoming[r] = <const int32_t *>(<int16_t *>self.integers.first + i * self.width)
        integer_tile(
            rows, upcoming, TILE_ROWS, self.panels.panel(panel), 1, self.panels.n_pairs, dots)
        for r in range(TILE_ROWS):
            values[r] = splat(base_value(stored[r])) + self.panels.partial_values(
                panel * LANES, dots[r], stored[r].step)
            norms[r] = norm_of(stored[r])

    cdef void score_trials(self, const Trials *trials, Index start, Index stop,
                           const float *weights, double *gains, int thread) noexcept nogil:
        cdef const float *clearance = <float *>self.clearance.data
        cdef cnp.npy_intp[TASK_ROWS] listed
        cdef vfloat[TILE_ROWS] values
        cdef float[TILE_ROWS] norms
        cdef Index count = 0, i, r, p
        cdef Gain gain
        for i in range(start, stop):
            listed[count] = i
            count += not trials.limits[i] < clearance[trials.nearest[i]]
        for p in range(self.panels.n_panels):
            gain = Gain(splat(0), splat(0))
            for i from 0 <= i < count by TILE_ROWS:
                self.measure_trials(listed + i, count - i, p, values, norms)
                for r in range(TILE_ROWS):
                    if i + r < count:
                        tally_row(trials, listed[i + r], weights[listed[i + r] - start],
                                  p * LANES, values[r], &gain)
            add_lane_gains(trials, p * LANES, gain, gains)


cdef inline float norm_of(Quantized row) noexcept nogil:
    return row.step * INTEGER_NORM if row.step else INFINITY


cdef inline void begin_row(Chunk *chunk, Index r) noexcept nogil:
    chunk.best[r] = chunk.runner_up[r] = chunk.rival[r] = INFINITY
    chunk.norm[r], chunk.slot[r] = norm_of(chunk.stored[r]), 0


cdef inline void record_group(Chunk *chunk, Index r, float *lower, vfloat best, vfloat second,
                              vint winner) noexcept nogil:
    """Fold one group's two best values per lane into what is known of row r."""
    cdef float base = base_value(chunk.stored[r]), least = least_lane(best), value = least + base
    cdef uint64_t leaders
    cdef int leader
    lower[r] = dated(bound_of(value), chunk.epoch)
    chunk.rival[r] = min(chunk.rival[r], max(value, chunk.best[r]))
    if value < chunk.best[r]:
        leaders = not_beyond(best, splat(least))
        leader = lowest_bit(leaders)
        chunk.best[r], chunk.slot[r] = value, lane_i(winner, leader) + leader
        chunk.runner_up[r] = value if leaders & (leaders - 1) else base + least_lane(
            pick(less(splat(least), best), best, second))
