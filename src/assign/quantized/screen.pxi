# Centres in lanes, with bounds: the screen for many dimensions.
#
# Each row keeps its reach, beyond which no centre can beat its own, and a lower bound on its
# distance to each group of centres, its own excepted (Ding and others, "Yinyang K-Means",
# 2015). For a chunk of rows at a time, each group runs the integer tile on the list of rows
# that its bound cannot turn away. A bound carries the epoch of the pass that set it, and is
# after_drift by how far the centres now are from where they were then. In many dimensions that is
# much less than the sum of their steps (Newling and Fleuret, "Fast k-means with accurate
# bounds", 2016). Before an epoch is used again, its bounds are after_drift for good.
#
# A row's own group is measured in int16. The others are tried in bytes first, which mostly
# renews the bound at half the cost.

cdef enum:
    # Products per row and group, below which a bound costs more than it saves.
    GROUP_PRODUCTS = 1024
    PASSING_GROUP_PRODUCTS = 4096
    MAX_PASSING_GROUPS = 64
    SPARE_BOUND_BYTES = 40 << 20
    UPPER_BOUND_BYTES = 5  # a float and its epoch

# Against one row's visit to one group in int16.
cdef double INT8_GAIN = 0.4
cdef double TO_INT8_COST = 0.4

cdef struct Gap:
    float per_square
    float per_norm
    float floor


@cython.final
cdef class QuantizedScreen(TrialScreen):
    cdef Centers incoming
    cdef Index n_groups, group_size
    cdef bint tries_int8  # whether bytes still pay in this pass
    cdef PerThread upper_bounds, lower_bounds  # per chunk if keeps_state
    cdef PerThread states, int8_rows, candidates
    cdef int32_t *center_at
    cdef int32_t *group_of
    cdef Gap gap
    cdef Index n_passes
    cdef float *history  # [centre, epoch]: where it was, in the frame
    cdef float *drift  # [centre, epoch]: how far it is from there
    cdef float *group_drift  # [group, epoch]: the most of these

    cdef int prepare(self, Centers centers) except -1:
        if not self.has_bounds:
            self.plan_groups(centers)
        self.tries_int8 = self.int8_panels is not None
        self.incoming, self.n_passes = centers, self.n_passes + 1 if self.has_bounds else 0
        run_tasks(<Task>QuantizedScreen.load_group, self, self.n_groups,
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
        longest = 1.01 * sqrtf(longest) + self.rescaling.floor
        self.gap = Gap(self.error_scale * CANCELLATION, 4 * error * longest + self.rescaling.floor,
                       ((2 * error + CANCELLATION) * longest + 4 * self.rescaling.floor) * longest)
        if not longest < sqrtf(LARGEST_ROW_SQUARE):
            self.gap.floor = INFINITY

    cdef int plan_groups(self, Centers centers) except -1:
        cdef Index n = self.rows.n_samples, d = self.rows.n_features, k = self.n_clusters, slot
        cdef Index width = LANES if k <= LANES else PANEL
        # The copy takes two of the three bytes allowed for each value.
        cdef Index bytes_per_row = min(
            d + SPARE_BOUND_BYTES // n - <Index>sizeof(Quantized), self.memory // n - UPPER_BOUND_BYTES)
        cdef Index affordable = max(1, bytes_per_row // 4)
        cdef Index n_slots = ceil_div(n, self.task_rows) if self.keeps_state else self.rows.n_threads
        cdef Arena arena = self.run_arena
        self.group_size = round_up(
            max(ceil_div(GROUP_PRODUCTS, d), ceil_div(k, affordable)) if self.keeps_state
            else max(ceil_div(PASSING_GROUP_PRODUCTS, d), k // MAX_PASSING_GROUPS), width)
        self.n_groups = ceil_div(k, self.group_size)
        self.plan_panels(k, width, self.use_int8 and self.n_groups >= 4)
        self.center_at = self.everyone
        if self.keeps_state and self.n_groups > 1:
            self.center_at = <int32_t *>arena.take(4 * k)
            order_centers(centers, self.rescaling, self.group_size, self.center_at)
        self.group_of = <int32_t *>arena.take(4 * k)
        for slot in range(k):
            self.group_of[self.center_at[slot]] = slot // self.group_size
        if self.keeps_state:
            self.history = <float *>arena.take_zeros(4 * k * N_EPOCHS * round_up(d, LANES))
            self.drift = <float *>arena.take_zeros(4 * k * N_EPOCHS)
        self.group_drift = <float *>arena.take(4 * self.n_groups * N_EPOCHS)
        self.upper_bounds = arena.take_each(n_slots, UPPER_BOUND_BYTES * self.task_rows)
        self.lower_bounds = arena.take_each(n_slots, 4 * self.task_rows * self.n_groups)
        self.states = arena.take_each(self.rows.n_threads, sizeof(TaskState))
        if self.int8_panels is not None:
            self.int8_rows = arena.take_each(self.rows.n_threads, self.task_rows * self.width)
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
            if not self.has_bounds or memcmp(center, self.centers.center(c), 8 * d):
                self.put_center(slot, center, thread)
            if self.keeps_state:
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
        self.rescaling.place(self.incoming.center(c), now)
        for epoch in range(N_EPOCHS):
            squares[epoch] = splat(0)
        for j from 0 <= j < (width if self.has_bounds else 0) by LANES:
            for epoch in range(N_EPOCHS):
                step = load(now + j) - load(history + epoch * width + j)
                squares[epoch] = multiply_add(step, step, squares[epoch])
        for epoch in range(N_EPOCHS):
            drift = sqrt(lane_sum(squares[epoch])) * (1 + 4 * self.tolerance.relative)
            self.drift[c * N_EPOCHS + epoch] = drift if drift < INFINITY else INFINITY
        memcpy(history + self.n_passes % N_EPOCHS * width, now, 4 * width)

    cdef void finish(self) noexcept:
        self.packed = self.keeps_state

    cdef void label_rows(self, Index start, Index stop, int thread) noexcept nogil:
        cdef Index slot = start // self.task_rows if self.keeps_state else thread, n_active, group, r
        cdef TaskState *state = <TaskState *>part_of(self.states, thread)
        cdef bint tries_int8 = self.tries_int8
        cdef Index place = self.place_of(start, thread)
        state.start, state.size, state.epoch = start, stop - start, self.n_passes % N_EPOCHS
        state.integers = self.integers + place * self.width
        state.stored = self.stored + place
        state.bytes = <uint8_t *>part_of(self.int8_rows, thread)
        state.upper_bounds = <float *>part_of(self.upper_bounds, slot)
        state.upper_epoch = <uint8_t *>(state.upper_bounds + self.task_rows)
        state.lower_bounds = <float *>part_of(self.lower_bounds, slot)
        n_active = self.apply_drift(state) if self.has_bounds else activate_all(state)
        if n_active == 0:
            return
        if not self.packed or start >= self.n_kept:
            self.pack(start, state.active if self.has_bounds else NULL, n_active, place, thread)
        for r in range(n_active):
            begin_row(state, state.active[r])
        if self.n_groups == 1 or not (self.has_bounds or tries_int8):
            for group in range(self.n_groups):
                self.measure_group(state, group, state.active, n_active)
        else:
            self.find_own_groups(state, n_active)
            self.measure_own_groups(state, n_active, tries_int8 and self.has_bounds, thread)
            self.tighten(state)
            self.measure_other_groups(state, n_active, tries_int8)
        self.tighten(state)
        self.conclude(state, n_active, thread)

    cdef void find_own_groups(self, TaskState *state, Index n_active) noexcept nogil:
        """Guess each row's group: from its label, or else from bounds in bytes."""
        cdef Index group, r, i
        cdef vfloat least, bound
        cdef vint own_group
        if self.has_bounds:
            for i in range(n_active):
                r = state.active[i]
                state.own_group[r] = self.group_of[self.label_of[state.start + r]]
            return
        self.rows_to_int8(state, state.active, n_active)
        for group in range(self.n_groups):
            self.bound_in_int8(state, group, state.active, n_active)
        for r from 0 <= r < state.size by LANES:
            least, own_group = splat(INFINITY), splat_i(0)
            for group in range(self.n_groups):
                bound = load(state.lower_bounds + group * self.task_rows + r)
                own_group = pick_i(less(bound, least), splat_i(group), own_group)
                least = minimum(bound, least)
            store_i(state.own_group + r, own_group)

    cdef void bound_in_int8(self, TaskState *state, Index group, const int32_t *listed,
                   Index count) noexcept nogil:
        """Renew the listed rows' bounds on a group, in bytes."""
        cdef const int32_t *rows[TILE_ROWS]
        cdef const int32_t *upcoming[TILE_ROWS]
        cdef const Int8Row *scales[TILE_ROWS]
        cdef vfloat[TILE_ROWS * PANEL_VECTORS] values
        cdef vfloat[BLOCK] least
        cdef int32_t[LANES] bounds
        cdef Index first = group * self.group_size, done, size, slot, i, r, v
        cdef Index stop = min(first + self.group_size, self.n_clusters)
        cdef int32_t *lower = <int32_t *>state.lower_bounds + group * self.task_rows
        for done from 0 <= done < count by BLOCK:
            size = min(BLOCK, count - done)
            for i from 0 <= i < size by TILE_ROWS:
                point_at(state.bytes, self.width, listed + done + i, size - i, rows, upcoming)
                for r in range(TILE_ROWS):
                    scales[r] = state.scales + listed[done + min(i + r, size - 1)]
                    least[i + r] = splat(NO_CENTER)
                for slot from first <= slot < stop by PANEL:
                    self.int8_panels.lower_values(rows, NULL, scales, slot, PANEL_VECTORS, values)
                    for r in range(TILE_ROWS):
                        for v in range(PANEL_VECTORS):
                            least[i + r] = minimum(values[r * PANEL_VECTORS + v], least[i + r])
            # Reducing across lanes is left until now, so that the tiles need not wait for it.
            for i from 0 <= i < size by LANES:
                store_i(bounds, with_epochs(
                    root(maximum(least_of_each(least + i), splat(TINY_BOUND_SQUARE))), state.epoch))
                for r in range(min(LANES, size - i)):
                    lower[listed[done + i + r]] = bounds[r]

    cdef void rows_to_int8(self, TaskState *state, const int32_t *listed, Index count) noexcept nogil:
        cdef Index width = self.width, i, r
        for i in range(count):
            r = listed[i]
            to_int8(state.integers + r * width, width, state.stored + r, INT8_OFFSET,
                   state.bytes + r * width)
            state.scales[r] = int8_row(state.stored[r])

    cdef Index apply_drift(self, TaskState *state) noexcept nogil:
        """Allow for the centres' movement, and list the rows whose label may have changed."""
        cdef const int32_t *labels = self.label_of + state.start
        cdef Index size = round_up(state.size, LANES), count = 0, group, r
        cdef bint reusing = self.n_passes >= N_EPOCHS
        cdef vint epoch = splat_i(state.epoch), mask = splat_i(N_EPOCHS - 1)
        cdef const float *drifts
        cdef float *lower
        cdef vfloat stored, bound
        for r in range(state.size):
            state.limit[r] = state.upper_bounds[r] * GROW + self.drift[
                labels[r] * N_EPOCHS + state.upper_epoch[r]]
        for r in range(state.size if reusing else 0):
            state.upper_bounds[r] = (
                state.limit[r] if state.upper_epoch[r] == state.epoch else state.upper_bounds[r])
        for r from 0 <= r < size by LANES:
            store(state.best_other + r, splat(INFINITY))
        for group in range(self.n_groups):
            lower, drifts = state.lower_bounds + group * self.task_rows, self.group_drift + group * N_EPOCHS
            for r from 0 <= r < size by LANES:
                stored = load(lower + r)
                bound = after_drift(stored, drifts)
                store(state.best_other + r, minimum(bound, load(state.best_other + r)))
                if reusing:
                    store_i(<int32_t *>lower + r, pick_i(
                        equal_i(bits_of(stored) & mask, epoch),
                        with_epochs(maximum(bound, splat(bound_of(0))), state.epoch),
                        bits_of(stored)))
        for r from 0 <= r < size by LANES:
            count += list_lanes(not_beyond(load(state.best_other + r), load(state.limit + r))
                                & first_bits(state.size - r), r, state.active + count)
            store(state.best + r, splat(INFINITY))
            store(state.norm + r, splat(-1))
        return count

    cdef void measure_own_groups(self, TaskState *state, Index n_active, bint narrowing,
                          int thread) noexcept nogil:
        """Visit each row's own group first: it gives the reach that turns the others away."""
        cdef int32_t *ends = <int32_t *>part_of(self.candidates, thread)
        cdef Index group, first = 0
        group_by(state.own_group, state.active, n_active, self.n_groups, state.listed, ends)
        for group in range(self.n_groups):
            self.measure_group(state, group, state.listed + first, ends[group] - first)
            if narrowing:  # while these rows are in the cache
                self.rows_to_int8(state, state.listed + first, ends[group] - first)
            first = ends[group]

    cdef void tighten(self, TaskState *state) noexcept nogil:
        """Set each active row's limit from its best value so far."""
        cdef Index r
        for r from 0 <= r < state.size by LANES:
            store(state.limit + r,
                  upper_bound_of(&self.tolerance, load(state.best + r), load(state.norm + r)))

    cdef void measure_other_groups(self, TaskState *state, Index n_active, bint tries_int8) noexcept nogil:
        cdef float[LANES + N_EPOCHS] drifts
        cdef Index n_bounded = 0 if self.has_bounds else state.size * self.n_groups, n_measured = 0
        cdef Index group, count, r
        cdef const float *lower
        cdef vint skipped
        for group in range(self.n_groups):
            lower, count = state.lower_bounds + group * self.task_rows, 0
            memcpy(drifts, self.group_drift + group * N_EPOCHS, 4 * N_EPOCHS)
            drifts[state.epoch] = 0
            for r from 0 <= r < state.size by LANES:
                skipped = less(load(state.limit + r), after_drift(load(lower + r), drifts)) | equal_i(
                    load_i(state.own_group + r), splat_i(group)) | less(load(state.norm + r), splat(0))
                count += list_lanes(mask_bits(skipped) ^ ALL_LANES, r, state.listed + count)
            if tries_int8 and self.has_bounds:
                self.bound_in_int8(state, group, state.listed, count)
                n_bounded += count
                count = keep_within_limit(state, lower, count)
            self.measure_group(state, group, state.listed, count)
            n_measured += count
        if tries_int8 and INT8_GAIN * n_bounded < n_measured + TO_INT8_COST * n_active:
            self.tries_int8 = False

    cdef void measure_group(self, TaskState *state, Index group, const int32_t *listed,
                    Index count) noexcept nogil:
        cdef Index i = 0
        while i < count:
            if self.panels.width == LANES:
                self.measure_tile(state, group, listed + i, count - i, TILE_ROWS, 1)
            elif count - i > 2:
                self.measure_tile(state, group, listed + i, count - i, TILE_ROWS,
                                PANEL_VECTORS)
            else:
                self.measure_tile(state, group, listed + i, count - i, 2, PANEL_VECTORS)
            i += TILE_ROWS

    cdef inline void measure_tile(self, TaskState *state, Index group, const int32_t *listed,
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
        point_at(state.integers, 2 * self.width, listed, count, rows, upcoming)
        for r in range(n_rows):
            steps[r] = state.stored[listed[min(r, count - 1)]].step
            best[r] = second[r] = splat(INFINITY)
            winner[r] = splat_i(first)
        while slot < stop:
            int16_tile(rows, upcoming, n_rows, self.panels.pairs + slot * n_pairs, n_vectors,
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
                record_group(state, listed[r], state.lower_bounds + group * self.task_rows,
                             best[r], second[r], winner[r])

    cdef void conclude(self, TaskState *state, Index n_active, int thread) noexcept nogil:
        cdef Index i, r
        cdef int32_t label
        cdef float second, norm
        for i in range(n_active):
            r = state.active[i]
            state.upper_bounds[r], state.upper_epoch[r] = state.limit[r], state.epoch
            second, norm = min(state.runner_up[r], state.best_other[r]), state.norm[r]
            if bound_of(second) > state.limit[r] or second - state.best[r] > (
                    (self.gap.per_square * norm + self.gap.per_norm) * norm + self.gap.floor):
                label = self.center_at[state.slot[r]]
                state.lower_bounds[self.group_of[label] * self.task_rows + r] = with_epoch(
                    bound_of(state.runner_up[r]), state.epoch)
            else:
                label = self.settle_close_call(state, r, thread)
            self.label_of[state.start + r] = label

    cdef int32_t settle_close_call(self, TaskState *state, Index r, int thread) noexcept nogil:
        """Decide among the centres within reach. Their bounds keep the row active."""
        cdef int32_t *candidates = <int32_t *>part_of(self.candidates, thread)
        cdef const int32_t *row = <const int32_t *>(state.integers + r * self.width)
        cdef vint[PANEL_VECTORS] dots
        cdef vfloat values, limit = splat(state.limit[r] * state.limit[r])
        cdef Index count = 0, n_pairs = self.panels.n_pairs, group, slot, v
        for group in range(self.n_groups):
            if state.lower_bounds[group * self.task_rows + r] * SHRINK > state.limit[r]:
                continue
            slot = group * self.group_size
            while slot < min((group + 1) * self.group_size, self.n_clusters):
                if self.panels.width == LANES:
                    int16_tile(&row, &row, 1, self.panels.pairs, 1, n_pairs, dots)
                else:
                    int16_tile(&row, &row, 1, self.panels.pairs + slot * n_pairs, PANEL_VECTORS,
                                 n_pairs, dots)
                for v in range(self.panels.width // LANES):
                    values = self.panels.partial_values(slot, dots[v], state.stored[r].step)
                    count += list_lanes(
                        not_beyond(values + splat(base_value(state.stored[r])), limit)
                        & first_bits(self.n_clusters - slot), slot, candidates + count)
                    slot += LANES
        for v in range(count):
            candidates[v] = self.center_at[candidates[v]]
        if count == 0:  # only with too little error_scale
            return self.center_at[state.slot[r]]
        return self.settle(state.start + r, candidates, count, thread)
