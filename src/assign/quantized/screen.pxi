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
# A row's own group is measured in int16. The others are tried in bytes first, which mostly
# renews the bound at half the cost.

cdef enum:
    # Products per row and group, below which a bound costs more than it saves.
    GROUP_PRODUCTS = 1024
    PASSING_GROUP_PRODUCTS = 4096
    MAX_PASSING_GROUPS = 64
    SPARE_BOUND_BYTES = 40 << 20
    REACH_BYTES = 5  # a float and its epoch

# Against one row's visit to one group in int16.
cdef double SIFTING_GAIN = 0.4
cdef double NARROWING_COST = 0.4

cdef struct Gap:
    float per_square
    float per_norm
    float floor


@cython.final
cdef class PanelScreen(TrialScreen):
    cdef Centers incoming
    cdef Index n_groups, group_size
    cdef bint sifting  # whether bytes still pay in this pass
    cdef PerThread reach, lower  # per chunk if resident
    cdef PerThread chunks, chunk_bytes, candidates
    cdef int32_t *center_at
    cdef int32_t *group_of
    cdef Gap gap
    cdef Index n_passes
    cdef float *history  # [centre, epoch]: where it was, in the frame
    cdef float *drift  # [centre, epoch]: how far it is from there
    cdef float *group_drift  # [group, epoch]: the most of these

    cdef int prepare(self, Centers centers) except -1:
        if not self.warm:
            self.plan_groups(centers)
        self.sifting = self.byte_panels is not None
        self.incoming, self.n_passes = centers, self.n_passes + 1 if self.warm else 0
        run_tasks(<Task>PanelScreen.load_group, self, self.n_groups,
                  3.0 * self.n_clusters * self.width, self.rows.n_threads)
        self.measure_gap()
        return 0

    cdef void measure_gap(self) noexcept:
        """A second bound, which is the tighter when centres lie nearer the origin than rows do.

        A row's own rounding shifts all its values alike, but for 2 e |x| |c| in each product.
        So values that differ by a quadratic in |x|, set by the longest centre, are in order.
        """
        cdef float longest = 0, error = self.tolerance.per_norm
        cdef Index slot
        for slot in range(self.n_clusters):
            longest = max(longest, self.panels.squares[slot])
        longest = 1.01 * sqrtf(longest) + self.frame.floor
        self.gap = Gap(self.slack * CANCELLATION, 4 * error * longest + self.frame.floor,
                       ((2 * error + CANCELLATION) * longest + 4 * self.frame.floor) * longest)
        if not longest < sqrtf(LARGEST_ROW_SQUARE):
            self.gap.floor = INFINITY

    cdef int plan_groups(self, Centers centers) except -1:
        cdef Index n = self.rows.n_samples, d = self.rows.n_features, k = self.n_clusters, slot
        cdef Index width = LANES if k <= LANES else PANEL
        # The copy takes two of the three bytes allowed for each value.
        cdef Index bytes_per_row = min(
            d + SPARE_BOUND_BYTES // n - <Index>sizeof(Quantized), self.memory // n - REACH_BYTES)
        cdef Index affordable = max(1, bytes_per_row // 4)
        cdef Index n_chunks = ceil_div(n, self.span) if self.resident else self.rows.n_threads
        cdef Arena arena = self.run_arena
        self.group_size = round_up(
            max(ceil_div(GROUP_PRODUCTS, d), ceil_div(k, affordable)) if self.resident
            else max(ceil_div(PASSING_GROUP_PRODUCTS, d), k // MAX_PASSING_GROUPS), width)
        self.n_groups = ceil_div(k, self.group_size)
        self.plan_panels(k, width, self.use_bytes and self.n_groups >= 4)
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
        self.reach = arena.take_each(n_chunks, REACH_BYTES * self.span)
        self.lower = arena.take_each(n_chunks, 4 * self.span * self.n_groups)
        self.chunks = arena.take_each(self.rows.n_threads, sizeof(Chunk))
        if self.byte_panels is not None:
            self.chunk_bytes = arena.take_each(self.rows.n_threads, self.span * self.width)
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
                self.put_center(slot, center, thread)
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
        self.frame.place(self.incoming.center(c), now)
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

    cdef void label_span(self, Index start, Index stop, int thread) noexcept nogil:
        cdef Index slot = start // self.span if self.resident else thread, n_active, group, r
        cdef Chunk *chunk = <Chunk *>part_of(self.chunks, thread)
        cdef bint sifting = self.sifting
        cdef Index place = self.place_of(start, thread)
        chunk.start, chunk.size, chunk.epoch = start, stop - start, self.n_passes % N_EPOCHS
        chunk.integers = self.integers + place * self.width
        chunk.stored = self.stored + place
        chunk.bytes = <uint8_t *>part_of(self.chunk_bytes, thread)
        chunk.reach = <float *>part_of(self.reach, slot)
        chunk.reach_epoch = <uint8_t *>(chunk.reach + self.span)
        chunk.lower = <float *>part_of(self.lower, slot)
        n_active = self.loosen(chunk) if self.warm else activate_all(chunk)
        if n_active == 0:
            return
        if not self.packed or start >= self.n_kept:
            self.pack(start, chunk.active if self.warm else NULL, n_active, place, thread)
        for r in range(n_active):
            begin_row(chunk, chunk.active[r])
        if self.n_groups == 1 or not (self.warm or sifting):
            for group in range(self.n_groups):
                self.visit(chunk, group, chunk.active, n_active)
        else:
            self.find_homes(chunk, n_active)
            self.visit_homes(chunk, n_active, sifting and self.warm, thread)
            self.tighten(chunk)
            self.visit_others(chunk, n_active, sifting)
        self.tighten(chunk)
        self.conclude(chunk, n_active, thread)

    cdef void find_homes(self, Chunk *chunk, Index n_active) noexcept nogil:
        """Guess each row's group: from its label, or else from bounds in bytes."""
        cdef Index group, r, i
        cdef vfloat least, bound
        cdef vint home
        if self.warm:
            for i in range(n_active):
                r = chunk.active[i]
                chunk.home[r] = self.group_of[self.label_of[chunk.start + r]]
            return
        self.narrow_rows(chunk, chunk.active, n_active)
        for group in range(self.n_groups):
            self.sift(chunk, group, chunk.active, n_active)
        for r from 0 <= r < chunk.size by LANES:
            least, home = splat(INFINITY), splat_i(0)
            for group in range(self.n_groups):
                bound = load(chunk.lower + group * self.span + r)
                home = pick_i(less(bound, least), splat_i(group), home)
                least = minimum(bound, least)
            store_i(chunk.home + r, home)

    cdef void sift(self, Chunk *chunk, Index group, const int32_t *listed,
                   Index count) noexcept nogil:
        """Renew the listed rows' bounds on a group, in bytes."""
        cdef const int32_t *rows[TILE_ROWS]
        cdef const int32_t *upcoming[TILE_ROWS]
        cdef const ByteRow *scales[TILE_ROWS]
        cdef vfloat[TILE_ROWS * PANEL_VECTORS] values
        cdef vfloat[BLOCK] least
        cdef int32_t[LANES] bounds
        cdef Index first = group * self.group_size, done, size, slot, i, r, v
        cdef Index stop = min(first + self.group_size, self.n_clusters)
        cdef int32_t *lower = <int32_t *>chunk.lower + group * self.span
        for done from 0 <= done < count by BLOCK:
            size = min(BLOCK, count - done)
            for i from 0 <= i < size by TILE_ROWS:
                point_at(chunk.bytes, self.width, listed + done + i, size - i, rows, upcoming)
                for r in range(TILE_ROWS):
                    scales[r] = chunk.scales + listed[done + min(i + r, size - 1)]
                    least[i + r] = splat(NO_CENTER)
                for slot from first <= slot < stop by PANEL:
                    self.byte_panels.lower_values(rows, NULL, scales, slot, PANEL_VECTORS, values)
                    for r in range(TILE_ROWS):
                        for v in range(PANEL_VECTORS):
                            least[i + r] = minimum(values[r * PANEL_VECTORS + v], least[i + r])
            # Reducing across lanes is left until now, so that the tiles need not wait for it.
            for i from 0 <= i < size by LANES:
                store_i(bounds, dated_bounds(
                    root(maximum(least_of_each(least + i), splat(TINY_BOUND_SQUARE))), chunk.epoch))
                for r in range(min(LANES, size - i)):
                    lower[listed[done + i + r]] = bounds[r]

    cdef void narrow_rows(self, Chunk *chunk, const int32_t *listed, Index count) noexcept nogil:
        cdef Index width = self.width, i, r
        for i in range(count):
            r = listed[i]
            narrow(chunk.integers + r * width, width, chunk.stored + r, BYTE_OFFSET,
                   chunk.bytes + r * width)
            chunk.scales[r] = byte_row(chunk.stored[r])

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
                    store_i(<int32_t *>lower + r, pick_i(
                        equal_i(bits_of(stored) & mask, epoch),
                        dated_bounds(maximum(bound, splat(bound_of(0))), chunk.epoch),
                        bits_of(stored)))
        for r from 0 <= r < size by LANES:
            count += list_lanes(not_beyond(load(chunk.rival + r), load(chunk.limit + r))
                                & first_bits(chunk.size - r), r, chunk.active + count)
            store(chunk.best + r, splat(INFINITY))
            store(chunk.norm + r, splat(-1))
        return count

    cdef void visit_homes(self, Chunk *chunk, Index n_active, bint narrowing,
                          int thread) noexcept nogil:
        """Visit each row's own group first: it gives the reach that turns the others away."""
        cdef int32_t *ends = <int32_t *>part_of(self.candidates, thread)
        cdef Index group, first = 0
        group_by(chunk.home, chunk.active, n_active, self.n_groups, chunk.listed, ends)
        for group in range(self.n_groups):
            self.visit(chunk, group, chunk.listed + first, ends[group] - first)
            if narrowing:  # while these rows are in the cache
                self.narrow_rows(chunk, chunk.listed + first, ends[group] - first)
            first = ends[group]

    cdef void tighten(self, Chunk *chunk) noexcept nogil:
        """Set each active row's limit from its best value so far."""
        cdef Index r
        for r from 0 <= r < chunk.size by LANES:
            store(chunk.limit + r,
                  reach_of(&self.tolerance, load(chunk.best + r), load(chunk.norm + r)))

    cdef void visit_others(self, Chunk *chunk, Index n_active, bint sifting) noexcept nogil:
        cdef float[LANES + N_EPOCHS] drifts
        cdef Index n_sifted = 0 if self.warm else chunk.size * self.n_groups, n_visited = 0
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
            if sifting and self.warm:
                self.sift(chunk, group, chunk.listed, count)
                n_sifted += count
                count = keep_within_reach(chunk, lower, count)
            self.visit(chunk, group, chunk.listed, count)
            n_visited += count
        if sifting and SIFTING_GAIN * n_sifted < n_visited + NARROWING_COST * n_active:
            self.sifting = False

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
        """Measure the first n_rows of a list against a group. The last two sizes are constants."""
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
        point_at(chunk.integers, 2 * self.width, listed, count, rows, upcoming)
        for r in range(n_rows):
            steps[r] = chunk.stored[listed[min(r, count - 1)]].step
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
        cdef float second, norm
        for i in range(n_active):
            r = chunk.active[i]
            chunk.reach[r], chunk.reach_epoch[r] = chunk.limit[r], chunk.epoch
            second, norm = min(chunk.runner_up[r], chunk.rival[r]), chunk.norm[r]
            if bound_of(second) > chunk.limit[r] or second - chunk.best[r] > (
                    (self.gap.per_square * norm + self.gap.per_norm) * norm + self.gap.floor):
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
                    integer_tile(&row, &row, 1, self.panels.pairs + slot * n_pairs, PANEL_VECTORS,
                                 n_pairs, dots)
                for v in range(self.panels.width // LANES):
                    values = self.panels.partial_values(slot, dots[v], chunk.stored[r].step)
                    count += list_lanes(
                        not_beyond(values + splat(base_value(chunk.stored[r])), limit)
                        & first_bits(self.n_clusters - slot), slot, candidates + count)
                    slot += LANES
        for v in range(count):
            candidates[v] = self.center_at[candidates[v]]
        if count == 0:  # only with too little slack
            return self.center_at[chunk.slot[r]]
        return self.settle(chunk.start + r, candidates, count, thread)
