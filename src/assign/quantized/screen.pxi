# The screen for many columns: centres in lanes, integer tiles, and bounds between passes.
#
# Each row keeps an upper bound, beyond which no centre can beat its own, and a lower bound on its
# distance to each group of centres, its own centre excepted (Ding and others, "Yinyang K-Means",
# 2015). `label_rows` has the steps of a pass. Each group runs its tile on the list of rows that
# its bounds cannot turn away. A row's own group is measured in int16. The others are tried in
# int8 first, which mostly renews the bound at half the cost.

cdef enum:
    UPPER_BOUND_BYTES = 5  # a float and its epoch


cdef struct Gap:
    # Values that differ by more than per_square |x|**2 + per_norm |x| + floor are in order.
    float per_square
    float per_norm
    float floor


@cython.final
cdef class QuantizedScreen(Screen):
    """Holds the rows in int16, the centres in panels, and each row's bounds.

    A centre's *slot* is its place in the panels. Each run of `group_size` slots is a group.
    """

    cdef public bint use_int8
    cdef QuantizedRows copy
    cdef Index row_width  # values per stored row
    cdef Int16Panels panels
    cdef Int8Panels int8_panels  # None if there are too few groups
    cdef CenterLeaves leaves  # None unless the centres are crowded
    cdef Ranks ranks  # None unless each row's two nearest are asked for
    cdef Flag int8_is_futile  # raised for the rest of a pass in which it does not pay
    cdef Centers incoming  # those of the pass that is being prepared
    cdef Index n_groups, group_size
    cdef int32_t *center_at  # [slot]
    cdef int32_t *group_of  # [centre]
    cdef Gap gap
    cdef Index n_passes  # before this one, since the bounds were first set
    cdef Drifts drifts  # None unless it keeps state
    cdef float *group_drift  # [group, epoch]: the most of its centres' drifts
    cdef PerThread upper_bounds, lower_bounds  # per task if it keeps state
    cdef PerThread states, int8_rows
    cdef PerThread lists  # of the groups' ends, and later of a close call's candidates

    @staticmethod
    def bytes_per_row(Index n_features):
        return quantized_bytes_per_row(n_features)

    cdef int set_up(self) except -1:
        cdef Index d = self.rows.n_features
        self.copy = QuantizedRows(
            self.rows, self.copy_bytes if self.keeps_state else 0, self.error_scale)
        self.row_width, self.task_rows = self.copy.width, self.copy.task_rows
        self.keeps_rows = self.copy.n_kept == self.rows.n_samples
        self.pair_cost = (d + 8.0) / (3 * LANES)
        self.use_int8 = FAST_INT8 and d >= MIN_INT8_FEATURES
        return 0

    @property
    def has_int8_panels(self):
        return self.int8_panels is not None

    @property
    def has_leaves(self):
        return self.leaves is not None

    def rank_two(self, Centers centers not None):
        """As `TopNearest.rank` for two, on a screen that keeps no state."""
        self.ranks = Ranks(self.rows, centers, 2)
        self.assign(centers)
        return self.ranks.labels, self.ranks.distances

    def forget(self):
        Screen.forget(self)
        self.panels = self.int8_panels = self.leaves = self.drifts = self.incoming = None

    cdef int prepare(self, Centers centers) except -1:
        if not self.has_bounds:
            self.plan_groups(centers)
        lower_flag(&self.int8_is_futile)
        self.incoming = centers
        self.n_passes = self.n_passes + 1 if self.has_bounds else 0
        run_tasks(run_load_group, self, self.n_groups,
                  3.0 * self.n_clusters * self.row_width, self.rows.team)
        self.measure_gap()
        return 0

    cdef void measure_gap(self) noexcept:
        """A second bound, which is the tighter when centres lie nearer the origin than rows do.

        A row's own rounding shifts all its values alike, but for 2 e |x| |c| in each product.
        So values that differ by a quadratic in |x|, set by the longest centre, are in order.
        """
        cdef float longest = 0, twice_e = self.copy.tolerance.per_norm
        cdef float floor = self.copy.tolerance.floor
        cdef Index slot
        for slot in range(self.n_clusters):
            longest = max(longest, self.panels.squares[slot])
        longest = LONGEST_CENTER_MARGIN * sqrtf(longest) + floor
        self.gap = Gap(per_square=self.error_scale * CANCELLATION,
                       per_norm=4 * twice_e * longest + floor,
                       floor=((2 * twice_e + CANCELLATION) * longest + 4 * floor) * longest)
        if not longest < sqrtf(LARGEST_ROW_SQUARE):
            self.gap.floor = INFINITY

    cdef int plan_groups(self, Centers centers) except -1:
        cdef Index n = self.rows.n_samples, d = self.rows.n_features, k = self.n_clusters, slot
        cdef Index width = LANES if k <= LANES else PANEL
        cdef Index affordable = max(1, (self.bounds_bytes // n - UPPER_BOUND_BYTES) // 4)
        cdef Index n_buffers = ceil_div(n,
                                        self.task_rows) if self.keeps_state else self.rows.n_threads
        cdef Arena arena = self.run_arena
        self.group_size = round_up(
            max(ceil_div(GROUP_PRODUCTS, d), ceil_div(k, affordable)) if self.keeps_state
            else max(ceil_div(PASSING_GROUP_PRODUCTS, d), ceil_div(k, MAX_PASSING_GROUPS)), width)
        self.n_groups = ceil_div(k, self.group_size)
        self.panels = self.int8_panels = self.leaves = self.drifts = None  # freed first
        if self.ranks is None and are_crowded(centers, self.copy):
            self.leaves = CenterLeaves(self.copy.rescaling, k, self.error_scale,
                                       self.rows.n_threads)
        self.center_at = self.everyone
        if (self.keeps_state or self.leaves is not None) and self.n_groups > 1:
            self.center_at = <int32_t *>arena.take(4 * k)
            order_centers(centers, self.copy.rescaling, self.group_size, self.center_at)
        self.group_of = <int32_t *>arena.take(4 * k)
        for slot in range(k):
            self.group_of[self.center_at[slot]] = slot // self.group_size
        self.panels = Int16Panels(self.copy.rescaling, k, width, self.rows.n_threads)
        if self.use_int8 and self.n_groups >= MIN_INT8_GROUPS:
            self.int8_panels = int8_panels_like(self.panels, self.error_scale, self.rows.n_threads)
        if self.keeps_state:
            self.drifts = Drifts(self.copy, k, self.full_history)
        self.group_drift = <float *>arena.take(4 * self.n_groups * N_EPOCHS)
        self.upper_bounds = arena.take_each(n_buffers, UPPER_BOUND_BYTES * self.task_rows)
        self.lower_bounds = arena.take_each(n_buffers, 4 * self.task_rows * self.n_groups)
        self.states = arena.take_each(self.rows.n_threads, sizeof(TaskState))
        if self.int8_panels is not None:
            self.int8_rows = arena.take_each(self.rows.n_threads, self.task_rows * self.row_width)
        self.lists = arena.take_each(self.rows.n_threads, 4 * (k + self.n_groups + PANEL))
        return 0

    cdef void load_group(self, Index group, int thread) noexcept nogil:
        """Store a group's centres, and find how far they moved."""
        cdef Index first = group * self.group_size, d = self.rows.n_features, slot, c, epoch
        cdef float *group_drift = self.group_drift + group * N_EPOCHS
        cdef const double *center
        cdef const float *drifts
        memset(group_drift, 0, 4 * N_EPOCHS)
        for slot in range(first, min(first + self.group_size, self.n_clusters)):
            c = self.center_at[slot]
            center = self.incoming.center(c)
            if not self.has_bounds or memcmp(center, self.centers.center(c), 8 * d):
                put_center(self.panels, self.int8_panels, slot, center, thread)
                if self.leaves is not None:
                    self.leaves.put(slot, center, thread)
            if self.keeps_state:
                drifts = self.drifts.follow(c, center, self.n_passes, thread)
                for epoch in range(N_EPOCHS):
                    group_drift[epoch] = max(group_drift[epoch], drifts[epoch])

    cdef void finish(self) noexcept:
        self.copy.packed = self.keeps_state

    cdef void label_rows(self, Index start, Index stop, int thread) noexcept nogil:
        cdef Index buffer = start // self.task_rows if self.keeps_state else thread
        cdef Index n_active, group, r
        cdef TaskState *state = <TaskState *>part_of(self.states, thread)
        cdef bint tries_int8 = self.int8_panels is not None and not is_raised(&self.int8_is_futile)
        cdef Index place = self.copy.place_of(start, thread)
        state.start, state.size, state.epoch = start, stop - start, self.n_passes % N_EPOCHS
        state.integers = self.copy.integers + place * self.row_width
        state.stored = self.copy.stored + place
        state.int8_rows = <uint8_t *>part_of(self.int8_rows, thread)
        state.upper_bounds = <float *>part_of(self.upper_bounds, buffer)
        state.upper_epoch = <uint8_t *>(state.upper_bounds + self.task_rows)
        state.lower_bounds = <float *>part_of(self.lower_bounds, buffer)
        # 1. Find the rows whose label may have changed.
        n_active = self.apply_drift(state) if self.has_bounds else activate_all(state)
        if n_active == 0:
            return
        if not self.copy.packed or start >= self.copy.n_kept:
            self.copy.pack(start, state.active if self.has_bounds else NULL, n_active, place,
                           thread)
        for r in range(n_active):
            begin_row(state, state.active[r])
        # 2. Measure their own groups, and then those others that the bounds leave open.
        if self.n_groups == 1 or not (self.has_bounds or tries_int8):
            for group in range(self.n_groups):
                self.measure_group(state, group, state.active, n_active)
        else:
            self.find_own_groups(state, n_active)
            self.measure_own_groups(state, n_active, tries_int8 and self.has_bounds, thread)
            self.tighten(state)
            self.measure_other_groups(state, n_active, tries_int8)
        # 3. Label them, by the deciding distance if two centres are too close to call.
        self.tighten(state)
        if self.ranks is None:
            self.conclude(state, n_active, thread)
        else:
            self.rank_rows(state, thread)

    cdef void find_own_groups(self, TaskState *state, Index n_active) noexcept nogil:
        """Guess each row's group: from its label, or else from bounds in int8."""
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
        """Renew the listed rows' bounds on a group, in int8."""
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
                point_at(state.int8_rows, self.row_width, listed + done + i, size - i, rows,
                         upcoming)
                for r in range(TILE_ROWS):
                    scales[r] = state.scales + listed[done + min(i + r, size - 1)]
                    least[i + r] = splat(NO_CENTER)
                for slot from first <= slot < stop by PANEL:
                    self.int8_panels.lower_values(rows, scales, TILE_ROWS, slot, PANEL_VECTORS,
                                                  False, values)
                    for r in range(TILE_ROWS):
                        for v in range(PANEL_VECTORS):
                            least[i + r] = minimum(values[r * PANEL_VECTORS + v], least[i + r])
            # Reducing across lanes is left until now, so that the tiles need not wait for it.
            for i from 0 <= i < size by LANES:
                store_i(bounds, with_epochs(
                    root(maximum(least_of_each(least + i), splat(TINY_BOUND_SQUARE))), state.epoch))
                for r in range(min(LANES, size - i)):
                    lower[listed[done + i + r]] = bounds[r]

    cdef void rows_to_int8(self, TaskState *state, const int32_t *listed,
                           Index count) noexcept nogil:
        cdef Index width = self.row_width, i, r
        for i in range(count):
            r = listed[i]
            to_int8(state.integers + r * width, width, state.stored + r, INT8_OFFSET,
                    state.int8_rows + r * width)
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
            state.limit[r] = state.upper_bounds[r] * GROW + self.drifts.distances[
                labels[r] * N_EPOCHS + state.upper_epoch[r]]
        # Before an epoch is used again, the bounds that carry it take in their drift for good.
        if reusing:
            for r in range(state.size):
                state.upper_bounds[r] = (state.limit[r] if state.upper_epoch[r] == state.epoch
                                         else state.upper_bounds[r])
        for r from 0 <= r < size by LANES:
            store(state.least_lower + r, splat(INFINITY))
        for group in range(self.n_groups):
            lower = state.lower_bounds + group * self.task_rows
            drifts = self.group_drift + group * N_EPOCHS
            for r from 0 <= r < size by LANES:
                stored = load(lower + r)
                bound = after_drift(stored, drifts)
                store(state.least_lower + r, minimum(bound, load(state.least_lower + r)))
                if reusing:
                    store_i(<int32_t *>lower + r, pick_i(
                        equal_i(bits_of(stored) & mask, epoch),
                        with_epochs(maximum(bound, splat(bound_of(0))), state.epoch),
                        bits_of(stored)))
        for r from 0 <= r < size by LANES:
            count += list_lanes(not_beyond(load(state.least_lower + r), load(state.limit + r))
                                & first_bits(state.size - r), r, state.active + count)
            store(state.best + r, splat(INFINITY))
            store(state.norm + r, splat(INACTIVE))
        return count

    cdef void measure_own_groups(self, TaskState *state, Index n_active, bint converts_to_int8,
                                 int thread) noexcept nogil:
        """Measure each row's own group first: its bound turns the others away."""
        cdef int32_t *ends = <int32_t *>part_of(self.lists, thread)
        cdef Index group, first = 0
        group_by(state.own_group, state.active, n_active, self.n_groups, state.listed, ends)
        for group in range(self.n_groups):
            self.measure_group(state, group, state.listed + first, ends[group] - first)
            if converts_to_int8:  # while these rows are in the cache
                self.rows_to_int8(state, state.listed + first, ends[group] - first)
            first = ends[group]

    cdef void tighten(self, TaskState *state) noexcept nogil:
        """Set each active row's limit from its best value so far, or its second for `ranks`."""
        cdef vfloat value
        cdef Index r
        for r from 0 <= r < state.size by LANES:
            value = load(state.best + r) if self.ranks is None else minimum(
                load(state.runner_up + r), load(state.best_other + r))
            store(state.limit + r,
                  upper_bound_of(&self.copy.tolerance, value, load(state.norm + r)))

    cdef void measure_other_groups(self, TaskState *state, Index n_active,
                                   bint tries_int8) noexcept nogil:
        cdef float[LANES + N_EPOCHS] drifts
        cdef Index n_bounded = 0 if self.has_bounds else state.size * self.n_groups, n_measured = 0
        cdef Index group, count, r
        cdef const float *lower
        cdef vint skipped
        for group in range(self.n_groups):
            lower, count = state.lower_bounds + group * self.task_rows, 0
            memcpy(drifts, self.group_drift + group * N_EPOCHS, 4 * N_EPOCHS)
            drifts[state.epoch] = 0  # bounds of this epoch were set or renewed in this pass
            for r from 0 <= r < state.size by LANES:
                skipped = (less(load(state.limit + r), after_drift(load(lower + r), drifts))
                           | equal_i(load_i(state.own_group + r), splat_i(group))
                           | less(load(state.norm + r), splat(0)))
                count += list_lanes(mask_bits(skipped) ^ ALL_LANES, r, state.listed + count)
            if tries_int8 and self.has_bounds:
                self.bound_in_int8(state, group, state.listed, count)
                n_bounded += count
                count = keep_within_limit(state, lower, count)
            self.measure_group(state, group, state.listed, count)
            n_measured += count
        if tries_int8 and INT8_GAIN * n_bounded < n_measured + TO_INT8_COST * n_active:
            raise_flag(&self.int8_is_futile)

    cdef void measure_group(self, TaskState *state, Index group, const int32_t *listed,
                            Index count) noexcept nogil:
        cdef Index i = 0
        while i < count:
            if self.panels.width == LANES:
                self.measure_tile(state, group, listed + i, count - i, TILE_ROWS, 1)
            elif count - i > 2:
                self.measure_tile(state, group, listed + i, count - i, TILE_ROWS, PANEL_VECTORS)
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
        point_at(state.integers, 2 * self.row_width, listed, count, rows, upcoming)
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
                if self.leaves is not None and i + 1 < n_active:  # the next is likely close too
                    self.rows.prefetch_row(state.start + state.active[i + 1])
                label = self.decide_close_call(state, r, thread)
            self.label_of[state.start + r] = label

    cdef int32_t decide_close_call(self, TaskState *state, Index r, int thread) noexcept nogil:
        """Decide among the centres within the limit. Their bounds keep the row active."""
        cdef int32_t *candidates = <int32_t *>part_of(self.lists, thread)
        cdef Index count = self.list_candidates(state, r, candidates, thread)
        if count == 0:  # only with too small an error_scale
            return self.center_at[state.slot[r]]
        return self.decide(state.start + r, candidates, count, thread)

    cdef void rank_rows(self, TaskState *state, int thread) noexcept nogil:
        cdef int32_t *candidates = <int32_t *>part_of(self.lists, thread)
        cdef Index r
        for r in range(state.size):
            self.ranks.order(state.start + r, candidates,
                             self.list_candidates(state, r, candidates, thread), thread)

    cdef Index list_candidates(self, TaskState *state, Index r, int32_t *out,
                               int thread) noexcept nogil:
        cdef OpenGroups groups = OpenGroups(state.lower_bounds + r, self.task_rows, state.limit[r],
                                            self.group_size, self.n_clusters)
        cdef Index count, i
        if self.leaves is None:
            count = list_in_int16(
                &groups, self.panels, state.integers + r * self.row_width, state.stored[r], out)
        else:
            count = list_by_differences(&groups, self.leaves, self.rows.read(state.start + r, 1,
                                                                             thread).values, out,
                                        thread)
        for i in range(count):
            out[i] = self.center_at[out[i]]
        return count


cdef void run_load_group(void *owner, Index task, int thread) noexcept nogil:
    (<QuantizedScreen>owner).load_group(task, thread)
