# The screen for few dimensions: leaves of rows in lanes, and boxes over them.
#
# Rows start out in their own order, and every centre is tried on every leaf. Once the passes
# have cost as much as sorting would, each segment is sorted and its boxes thin the centres.

cdef struct Segment:
    Index start
    Index size
    float *leaves
    # The rest exists once the rows are sorted.
    uint16_t *order
    int32_t *held  # labels in sorted order
    float *families
    int32_t *owners  # per box: the one centre of all its rows in the last pass, or -1


@cython.final
cdef class LowDimScreen(Screen):
    """Holds the rows as rescaled float32 leaves: all of them, or a task's for each thread."""

    max_clusters = LOW_DIM_CLUSTERS

    cdef Rescaling rescaling
    cdef Index d
    cdef float *placed  # [centre, column]: rescaled. One more is infinitely far.
    cdef float *columns  # the same as [vector of centres, column, centre]
    cdef float *expansions  # [centre]: -2 c and then |c|**2. One more is infinitely far.
    cdef float *kept_leaves  # NULL unless it keeps state
    cdef bint packed  # whether `kept_leaves` is filled
    cdef bint is_sorted  # whether the leaves are in k-d order, or will be when they are filled
    cdef double spent  # cycles per row of the passes so far
    cdef Tree tree
    cdef Margins margins, expansion_margins  # the first serves boxes and differences
    cdef PerThread leaves, order, held, families, owners  # per segment if it keeps state
    cdef PerThread points, keys, lists, shortlists, box_scratch
    cdef Arena arena

    @staticmethod
    def bytes_per_row(Index d):
        """Of the float32 copy, with its order, labels and boxes."""
        return 4 * d + sizeof(uint16_t) + sizeof(int32_t) + ceil_div(12 * (d + 1), LEAF)

    cdef int set_up(self) except -1:
        self.d = self.rows.n_features
        if self.rows.sparse or self.d > LOW_DIM_FEATURES:
            raise ValueError("LowDimScreen is for narrow, dense rows.")
        self.rescaling = Rescaling(self.rows)
        cdef float floor = 4 * self.rescaling.floor * self.rescaling.floor
        cdef float rounding = self.error_scale * (self.d + EXPANSION_ROUNDINGS) * UNIT_ROUNDOFF
        self.pair_cost, self.arena = (self.d + 2.0) / (2 * LANES), Arena()
        self.margins = Margins(relative=self.error_scale * BOX_MARGIN,
                               per_square=self.error_scale * BOX_MARGIN_PER_SQUARE, floor=floor)
        self.expansion_margins = Margins(relative=EXPANSION_MARGIN * rounding,
                                         per_square=EXPANSION_MARGIN_PER_SQUARE * rounding,
                                         floor=floor)
        self.keeps_rows = self.keeps_state
        if self.keeps_state:
            self.kept_leaves = <float *>self.arena.take(
                4 * self.d * round_up(self.rows.n_samples, BLOCK))
        return 0

    cdef int prepare(self, Centers centers) except -1:
        cdef Index k = self.n_clusters, d = self.d, threads = self.rows.n_threads, c, j
        cdef bint was_sorted = self.is_sorted
        cdef float *expansion
        if k > LOW_DIM_CLUSTERS:
            raise ValueError("LowDimScreen was given too many centres.")
        if not self.has_bounds:
            self.placed = <float *>self.run_arena.take(4 * (k + 1) * d)
            for j in range(d):
                self.placed[k * d + j] = INFINITY
            self.columns = <float *>self.run_arena.take_zeros(4 * round_up(k, LANES) * d)
            self.shortlists = self.run_arena.take_each(threads, 4 * k)
            self.expansions = <float *>self.run_arena.take_zeros(4 * (k + 1) * (d + 1))
            self.expansions[k * (d + 1) + d] = INFINITY
        for c in range(k):
            self.rescaling.place(centers.center(c), self.placed + c * d)
            expansion = self.expansions + c * (d + 1)
            expansion[d] = self.rescaling.squared_norm(centers.center(c))
            for j in range(d):
                expansion[j] = -2 * self.placed[c * d + j]
                self.columns[(c // LANES * d + j) * LANES + c % LANES] = self.placed[c * d + j]
        self.plan_order(k, 1)
        if self.is_sorted and not (was_sorted and self.has_bounds):
            self.lists = self.run_arena.take_each(threads, 8 * (k + LANES) * self.tree.n_levels)
            self.box_scratch = self.run_arena.take_each(
                threads, (k + FILTERED_TOGETHER) * VECTOR_BYTES)
        return 0

    cdef int plan_order(self, Index k, Index n_passes) except -1:
        """Count `n_passes` more with k centres, and turn to k-d order once that pays."""
        cdef Index n = self.rows.n_samples, d = self.d
        cdef double cost = k * self.pair_cost
        if self.is_sorted:
            return 0
        self.spent = n_passes * cost + (self.spent if self.keeps_state else 0)
        # Boxes need a few centres for each dimension before they can drop any. Sorting costs
        # more, and boxes save less, with each dimension.
        if d <= MAX_BOX_FEATURES and k >= 2 * d + 4 and n >= 16 * LEAF and (
                not self.rows.missing) and (
                self.spent + (EXPECTED_PASSES * cost if self.keeps_state else 0) > 40 + 4 * d * d):
            return self.plan_sorting(k)
        self.task_rows = rows_per_task(n, min(TASK_ROWS, 8 * TASK_ROWS // d), self.rows.team)
        if not self.keeps_state:
            self.leaves = self.run_arena.take_each(self.rows.n_threads, 4 * d * self.task_rows)
        return 0

    cdef int plan_sorting(self, Index k) except -1:
        cdef Index n = self.rows.n_samples, d = self.d
        cdef Index threads = self.rows.n_threads
        cdef Index affordable = max(SORTING_BYTES, 4 * n) // (threads * (8 * d + 24))
        # The last limit keeps a task short enough for Ctrl-C.
        cdef Index largest = max(BLOCK, min(MAX_SEGMENT, affordable, (1 << 31) // (k * d)))
        cdef Index n_segments = round_up(ceil_div(n, largest), threads)
        # Every segment meets every centre, so more threads do not make them ever smaller.
        cdef Index size = max(ceil_div(n, n_segments), min(SEGMENT_ROWS_PER_CLUSTER * k, largest,
                                                           n))
        cdef Arena arena = self.arena
        self.task_rows = round_up(size, TASK_ROWS if size > 4 * TASK_ROWS else BLOCK)
        self.tree = plan_tree(self.task_rows)
        if not self.keeps_state:
            n_segments = threads
            self.leaves = arena.take_each(threads, 4 * d * self.task_rows)
        self.order = arena.take_each(n_segments, 2 * self.task_rows)
        self.held = arena.take_each(n_segments, 4 * self.task_rows)
        self.families = arena.take_each(n_segments, self.tree.n_families * 2 * d * VECTOR_BYTES)
        self.owners = arena.take_each(n_segments, self.tree.n_families * VECTOR_BYTES)
        self.points = arena.take_each(threads, 4 * d * self.task_rows)
        self.keys = arena.take_each(threads, 2 * keyed_bytes(self.task_rows))
        self.is_sorted, self.packed = True, False
        return 0

    cdef void finish(self) noexcept:
        self.packed = self.keeps_state

    cdef inline Segment segment_at(self, Index start, Index stop, int thread) noexcept nogil:
        cdef Index buffer = start // self.task_rows if self.keeps_state else thread
        cdef Segment segment = Segment(start, stop - start, NULL, NULL, NULL, NULL, NULL)
        segment.leaves = (self.kept_leaves + start * self.d if self.keeps_state
                          else <float *>part_of(self.leaves, thread))
        if self.is_sorted:
            segment.order = <uint16_t *>part_of(self.order, buffer)
            segment.held = <int32_t *>part_of(self.held, buffer)
            segment.families = <float *>part_of(self.families, buffer)
            segment.owners = <int32_t *>part_of(self.owners, buffer)
        return segment

    cdef void pack_segment(self, Segment *segment, int thread) noexcept nogil:
        cdef Index whole = segment.size // BLOCK * BLOCK
        if whole < segment.size:  # the last block is filled up with zeros
            memset(segment.leaves + whole * self.d, 0, sizeof(float) * BLOCK * self.d)
        if self.is_sorted:
            self.pack_sorted(segment, thread)
        else:
            self.pack(segment.start, segment.start + segment.size, segment.leaves, thread)

    cdef void label_rows(self, Index start, Index stop, int thread) noexcept nogil:
        cdef Segment segment = self.segment_at(start, stop, thread)
        cdef Index first
        if not self.packed:
            self.pack_segment(&segment, thread)
        if not self.is_sorted:
            for first from 0 <= first < segment.size by LEAF:
                prefetch_range(segment.leaves + (first + 2 * LEAF) * self.d, 4 * self.d * LEAF)
                self.label_leaf(&segment, first, self.everyone, self.n_clusters, thread)
            return
        if not (self.packed and self.has_bounds):
            memset(segment.held, -1, 4 * self.task_rows)
            memset(segment.owners, -1, self.tree.n_families * VECTOR_BYTES)
        self.descend(&segment, self.tree.n_levels - 1, 0, self.everyone, self.n_clusters, thread)

    cdef void pack(self, Index start, Index stop, float *leaves, int thread) noexcept nogil:
        """Place rows in leaves, in their own order."""
        cdef Index d = self.d, done = 0, size = stop - start, count
        while done < size:
            count = min(self.rows.per_read, LEAF - done % LEAF, size - done)
            self.place_rows(start + done, count, leaves + done // LEAF * LEAF * d + done % LEAF,
                            1, LEAF, thread)
            done += count

    cdef inline void place_rows(self, Index start, Index count, float *out, Index row_step,
                                Index column_step, int thread) noexcept nogil:
        cdef const double *x = self.rows.read(start, count, thread).values
        cdef double origin, scale = self.rescaling.scale
        cdef Index d = self.d, r, j
        for j in range(d):
            origin = self.rescaling.origin[j]
            for r in range(count):
                out[j * column_step + r * row_step] = <float>((x[r * d + j] - origin) * scale)

    cdef void pack_sorted(self, Segment *segment, int thread) noexcept nogil:
        cdef Index d = self.d, size = segment.size, first, count, i, j
        cdef float *points = <float *>part_of(self.points, thread)
        cdef char *memory = <char *>part_of(self.keys, thread)
        cdef Keyed rows = keyed_in(memory, size)
        for first from 0 <= first < size by self.rows.per_read:
            count = min(self.rows.per_read, size - first)
            self.place_rows(segment.start + first, count, points + first * d, d, 1, thread)
        for i in range(size):
            rows.items[i] = i
        order_rows(points, d, rows, size, keyed_in(memory + keyed_bytes(size), size))
        for i in range(size, round_up(size, LEAF)):
            segment.order[i] = rows.items[size - 1]
        for i in range(size):
            segment.order[i] = rows.items[i]
        for first from 0 <= first < size by LEAF:
            for j in range(d):
                for i in range(LEAF):
                    segment.leaves[first * d + j * LEAF + i] = points[
                        segment.order[first + i] * d + j]
        fit_boxes(&self.tree, segment.leaves, d, size, segment.families)

    cdef void descend(self, Segment *segment, int level, Index family, const int32_t *candidates,
                      Index count, int thread) noexcept nogil:
        """Label the rows under one family of boxes."""
        cdef Index d = self.d, place = self.tree.first_family[level] + family, box, first, n_kept
        cdef int32_t *survives = <int32_t *>part_of(self.lists, thread) + (
            2 * level * (self.n_clusters + LANES))
        cdef int32_t *kept = survives + self.n_clusters + LANES
        cdef int32_t *owners = segment.owners + place * LANES
        cdef const float *boxes = segment.families + place * 2 * d * LANES
        cdef float *scratch = <float *>part_of(self.box_scratch, thread)
        cdef const Margins *margins = &self.margins
        if level == 0:
            self.prefetch_leaves(segment, family, owners)
        # Constant widths unroll.
        if d == 2:
            filter_family(boxes, 2, self.placed, candidates, count, margins, scratch, survives)
        elif d == 3:
            filter_family(boxes, 3, self.placed, candidates, count, margins, scratch, survives)
        else:
            filter_family(boxes, d, self.placed, candidates, count, margins, scratch, survives)
        for box in range(LANES):
            first = (family * LANES + box) * self.tree.box_rows[level]
            if first >= segment.size:
                break
            n_kept = keep_survivors(candidates, survives, count, box, kept)
            if n_kept == 1 and owners[box] == kept[0]:
                continue
            kept[n_kept] = self.n_clusters
            owners[box] = kept[0] if n_kept == 1 else -1
            if level:
                self.descend(segment, level - 1, family * LANES + box, kept, n_kept, thread)
            else:
                self.label_leaf(segment, first, kept, n_kept, thread)

    cdef inline void prefetch_leaves(self, Segment *segment, Index family,
                                     const int32_t *owners) noexcept nogil:
        """Start fetching the leaves that had to be read in the last pass."""
        cdef Index box, first
        for box in range(LANES):
            first = (family * LANES + box) * LEAF
            if owners[box] < 0:
                prefetch_range(segment.leaves + first * self.d, 4 * self.d * LEAF)
                prefetch_range(segment.held + first, 4 * LEAF)
                prefetch(segment.order + first)

    cdef void label_leaf(self, Segment *segment, Index first, const int32_t *candidates,
                         Index count, int thread) noexcept nogil:
        cdef int32_t[LEAF] labels
        cdef float[LEAF] limits
        cdef Index d = self.d, size = min(LEAF, segment.size - first), r
        cdef const float *leaf = segment.leaves + first * d
        cdef uint64_t present = first_bits(size), close = 0, same = 0
        if count == 1:
            for r in range(LEAF):
                labels[r] = candidates[0]
        elif self.rows.missing:
            close = screen_leaf(leaf, d, BY_OBSERVED_DIFFERENCES, self.placed, candidates, count,
                                &self.margins, labels, limits)
        elif d == 2:
            close = screen_leaf(leaf, 2, BY_EXPANSION, self.expansions, candidates, count,
                                &self.expansion_margins, labels, limits)
        elif d == 3:
            close = screen_leaf(leaf, 3, BY_EXPANSION, self.expansions, candidates, count,
                                &self.expansion_margins, labels, limits)
        else:
            close = screen_leaf(leaf, d, BY_EXPANSION, self.expansions, candidates, count,
                                &self.expansion_margins, labels, limits)
        if close and count_bits(close & present) >= MANY_CLOSE_CALLS and not self.rows.missing:
            close = screen_leaf(leaf, d, BY_DIFFERENCES, self.placed, candidates, count,
                                &self.margins, labels, limits)
        if count > 1 and self.is_sorted:
            name_candidates(labels, candidates, count)
        close &= present
        while close:
            r = lowest_bit(close)
            labels[r] = self.decide_close_call(
                segment, first + r, leaf + r, limits[r], candidates, count, thread)
            close &= close - 1
        if not self.is_sorted:
            if size == LEAF:
                memcpy(self.label_of + segment.start + first, labels, 4 * LEAF)
            else:
                memcpy(self.label_of + segment.start + first, labels, 4 * size)
            return
        for r from 0 <= r < LEAF by LANES:
            same |= mask_bits(equal_i(load_i(labels + r), load_i(segment.held + first + r))) << r
            store_i(segment.held + first + r, load_i(labels + r))
        present &= ~same
        while present:
            r = lowest_bit(present)
            self.label_of[segment.start + segment.order[first + r]] = labels[r]
            present &= present - 1

    cdef int32_t decide_close_call(self, Segment *segment, Index place, const float *row,
                                   float limit, const int32_t *candidates, Index count,
                                   int thread) noexcept nogil:
        cdef int32_t *shortlist = <int32_t *>part_of(self.shortlists, thread)
        cdef Index n_listed
        if count >= MANY_CANDIDATES and count * LANES >= self.n_clusters and not self.rows.missing:
            n_listed = shortlist_row(row, self.d, self.columns, self.n_clusters, limit, shortlist)
            if n_listed:  # none only with too small an error_scale
                candidates, count = shortlist, n_listed
        return self.decide(segment.start + (segment.order[place] if self.is_sorted else place),
                           candidates, count, thread)

    cdef int pack_for(self, Index n_clusters) except -1:
        """Fill `kept_leaves` now, in the order that a run with this many centres will want."""
        cdef Index n = self.rows.n_samples
        self.plan_order(n_clusters, 0)
        if not self.packed:
            self.rows.run(run_pack_leaves, self, ceil_div(n, self.task_rows),
                          (20.0 if self.is_sorted else 2.0) * n * self.rows.row_cost)
        self.packed = True
        return 0

    cdef void pack_task(self, Index task, int thread) noexcept nogil:
        cdef Index start = task * self.task_rows
        cdef Segment segment = self.segment_at(
            start, min(start + self.task_rows, self.rows.n_samples), thread)
        self.pack_segment(&segment, thread)


cdef void run_pack_leaves(void *owner, Index task, int thread) noexcept nogil:
    (<LowDimScreen>owner).pack_task(task, thread)
