# The cheapest labels under size limits, as a minimum-cost flow between clusters.
#
# Each cluster has a price, kept from one solve to the next, and each row takes the cluster of
# least cost plus price. Sizes that then miss their quota are corrected along shortest paths,
# which also move the prices. One search from all overfull clusters finds paths to several underfull
# ones. The edge from a to b is the row of a that is cheapest to move there. A last node, the pool,
# trades quota within the limits.

cdef enum:
    QUEUE_BYTES = 32 << 20
    LARGEST_FIRST_QUEUE = 16
    SEARCHES_PER_TASK = 64
    HORIZON_STEPS = 3  # times as far as the prices moved in the last solve


@cython.final
cdef class Flow:
    """Rewrites `labels` so that every cluster has from size_min to size_max rows.

    `prices` has a place for each cluster and one for the pool. The limits must be feasible.
    """

    cdef Rows rows
    cdef Centers centers
    cdef Index k, size_min, size_max, first_capacity
    cdef int32_t *labels
    cdef double *prices
    cdef CenterLeaves leaves  # None for sparse rows
    cdef MoveQueue *queues  # [a, b], as are the next two
    cdef double *limits  # no row outside the queue is cheaper to move than this
    cdef double *cheapest  # at most the cost of the edge
    cdef Move *first_moves
    cdef int32_t *members
    cdef int32_t *ends
    cdef int32_t *earlier
    cdef Index *quota
    cdef Index *excess
    cdef double *distance  # [node], as are the next three
    cdef double *reached  # its distance, once it is visited
    cdef double *hoped  # the cost of the edge from its parent, as the search saw it
    cdef int32_t *parent
    cdef int32_t *visited
    cdef double horizon  # queues leave out the moves that are dearer than this at today's prices
    cdef bint choosing, out_of_memory
    cdef PerThread costs
    cdef Arena arena, solve_arena
    cdef object borrowed, price_array

    def __init__(self, Rows rows not None, cnp.ndarray labels not None,
                 cnp.ndarray prices not None, Index size_min, Index size_max):
        cdef Index n = rows.n_samples, k = prices.shape[0] - 1
        cdef Arena arena = Arena()
        self.rows, self.k, self.arena = rows, k, arena
        self.size_min, self.size_max, self.borrowed = size_min, size_max, labels
        self.price_array = prices
        self.labels = <int32_t *>data_of(labels, cnp.NPY_INT32, n)
        self.prices = <double *>data_of(prices, cnp.NPY_FLOAT64, k + 1)
        self.first_capacity = max(2, min(
            LARGEST_FIRST_QUEUE, QUEUE_BYTES // (k * k * sizeof(Move))))
        if not rows.sparse:
            self.leaves = CenterLeaves(Rescaling(rows), k, 1, rows.n_threads)
        self.queues = <MoveQueue *>arena.take(k * k * sizeof(MoveQueue))
        self.limits = <double *>arena.take(8 * k * k)
        self.cheapest = <double *>arena.take(8 * k * k)
        self.first_moves = <Move *>arena.take(k * k * self.first_capacity * sizeof(Move))
        self.members, self.earlier = <int32_t *>arena.take(4 * n), <int32_t *>arena.take(4 * n)
        self.ends, self.distance = <int32_t *>arena.take(4 * k + 4), <double *>arena.take(8 * k + 8)
        self.quota, self.excess = <Index *>arena.take(8 * k), <Index *>arena.take(8 * k + 8)
        self.reached, self.hoped = <double *>arena.take(8 * k + 8), <double *>arena.take(8 * k + 8)
        self.parent = <int32_t *>arena.take(4 * k + 4)
        self.visited = <int32_t *>arena.take(4 * k + 4)
        self.costs = arena.take_each(rows.n_threads, 8 * round_up(k, LEAF))
        self.horizon = INFINITY

    def solve(self, Centers centers not None):
        cdef Index n = self.rows.n_samples, k = self.k, n_moved, c, i
        self.centers, self.solve_arena = centers, Arena()
        if self.leaves is not None:
            for c in range(k):
                self.leaves.put(c, centers.center(c), 0)
        # A cluster's task owns its queues, so rows that leave wait for a second round.
        memcpy(self.earlier, self.labels, 4 * n)
        group_by(self.labels, NULL, n, k, self.members, self.ends)
        self.choosing = True
        self.rows.run(run_offer_members, self, k, 0.1 * n * k * self.rows.row_cost)
        n_moved = list_differences(self.labels, self.earlier, n, self.members)
        memcpy(self.earlier, self.members, 4 * n_moved)
        group_by(self.labels, self.earlier, n_moved, k, self.members, self.ends)
        self.choosing = False
        self.rows.run(run_offer_members, self, k, 0.1 * n_moved * k * self.rows.row_cost)
        memset(self.excess, 0, 8 * k)
        for i in range(n):
            self.excess[self.labels[i]] += 1
        self.set_quotas()
        before = self.price_array[:k].copy()
        while self.count_sinks():
            self.rows.run(run_augment, self, 1, SEARCHES_PER_TASK * k * k)
            if self.out_of_memory:
                raise MemoryError
        if movement := np.ptp(self.price_array[:k] - before):
            self.horizon = HORIZON_STEPS * movement

    cdef void set_quotas(self) noexcept:
        """Turn sizes into excesses. Dear clusters must be full, and cheap ones at their least."""
        cdef Index k = self.k, c
        self.excess[k] = -self.rows.n_samples
        for c in range(k):
            self.prices[c] -= self.prices[k]
            self.quota[c] = (self.size_max if self.prices[c] > 0 else
                             self.size_min if self.prices[c] < 0 else
                             min(max(self.excess[c], self.size_min), self.size_max))
            self.excess[c] -= self.quota[c]
            self.excess[k] += self.quota[c]
        self.prices[k] = 0

    cdef inline double cost_of(self, Index i, Row row, Index c) noexcept nogil:
        return self.rows.weight(i) * deciding_distance(row, &self.centers.table, c)

    cdef double *least_costs(self, Index i, Row row, int thread) noexcept nogil:
        """Lower bounds on a row's cost in each cluster. They spare most costs, and decide none."""
        cdef double *costs = <double *>part_of(self.costs, thread)
        cdef double factor, scale
        cdef float *values
        cdef vfloat norm
        cdef Index first, c
        if self.leaves is None:
            for c in range(self.k):
                costs[c] = self.cost_of(i, row, c)
            return costs
        scale, norm = self.leaves.rescaling.scale, splat(self.leaves.aim(row.values, thread))
        factor = 1 / (scale * scale)
        for first from 0 <= first < self.k by LEAF:
            values = self.leaves.measure(first, thread)
            for c from first <= c < first + LEAF by LANES:
                store(values + c, least_square_of(&self.leaves.tolerance, load(values + c), norm))
        for c from 0 <= c < self.k by DOUBLE_LANES:
            store_d(costs + c,
                    load_widened(values + c) * splat_d(factor) * splat_d(self.rows.weight(i)))
        return costs

    cdef void empty_queues(self, Index a) noexcept nogil:
        cdef Index b, edge
        for b in range(self.k):
            edge = a * self.k + b
            self.queues[edge] = MoveQueue(
                self.first_moves + edge * self.first_capacity, 0, self.first_capacity)
            self.cheapest[edge] = self.limits[edge] = self.prices[a] - self.prices[b] + self.horizon
        self.cheapest[a * self.k + a], self.limits[a * self.k + a] = INFINITY, -INFINITY

    cdef void offer_members(self, Index a, int thread) noexcept nogil:
        cdef Index done = self.ends[a - 1] if a else 0, count, i, r
        cdef double *costs
        cdef Row row
        if self.choosing:
            self.empty_queues(a)
        while done < self.ends[a]:
            count = min(self.rows.per_read, self.ends[a] - done)
            row = self.rows.gather(0, self.members + done, count, thread)
            for r in range(done, done + count):
                i = self.members[r]
                costs = self.least_costs(i, row, thread)
                if self.choosing:
                    self.labels[i] = self.best_priced(i, row, costs, a)
                if self.labels[i] == a:
                    self.offer_row(i, row, costs, a)
                row.values += row.size
            done += count

    cdef inline Index best_priced(self, Index i, Row row, const double *bounds,
                                  Index best) noexcept nogil:
        """A row stays where it is on a tie."""
        cdef double least = self.cost_of(i, row, best) + self.prices[best], priced
        cdef Index first, b
        for first from 0 <= first < self.k by DOUBLE_LANES:
            if mask_bits(less_d(load_d(bounds + first) + self.price_vector(first), splat_d(least))):
                for b in range(first, min(first + DOUBLE_LANES, self.k)):
                    if b != best and bounds[b] + self.prices[b] < least:
                        priced = self.cost_of(i, row, b) + self.prices[b]
                        best, least = b if priced < least else best, min(priced, least)
        return best

    cdef inline vdouble price_vector(self, Index first) noexcept nogil:
        if first + DOUBLE_LANES <= self.k:
            return load_d(self.prices + first)
        return load_first_d(self.prices + first, self.k - first)

    cdef inline void offer_row(self, Index i, Row row, const double *bounds,
                               Index a) noexcept nogil:
        cdef const double *limits = self.limits + a * self.k
        cdef double own = self.cost_of(i, row, a)
        cdef Index first, b
        for first from 0 <= first < self.k by DOUBLE_LANES:
            if mask_bits(less_d(load_d(bounds + first) - splat_d(own), load_d(limits + first))):
                for b in range(first, min(first + DOUBLE_LANES, self.k)):
                    if bounds[b] - own < limits[b]:
                        self.offer(a * self.k + b, Move(self.cost_of(i, row, b) - own, i))

    cdef inline void offer(self, Index edge, Move move) noexcept nogil:
        cdef MoveQueue *queue = self.queues + edge
        if move.cost < self.limits[edge]:
            push_move(queue, move)
            self.cheapest[edge] = queue.moves[0].cost
            if queue.size == queue.capacity:
                self.limits[edge] = halve_queue(queue)

    cdef Index count_sinks(self) noexcept nogil:
        """Of the nodes that are short of their quota."""
        cdef Index count = 0, node
        for node in range(self.k + 1):
            count += self.excess[node] < 0
        return count

    cdef void augment(self, Index task, int thread) noexcept nogil:
        cdef Index n_sent = 0, n_visited, sink, i, _
        for _ in range(SEARCHES_PER_TASK):
            # Paths often share their first edge, and then a long search is in vain.
            n_visited, n_sent = self.search(min(2 * n_sent + 1, self.count_sinks())), 0
            for i in range(n_visited):
                sink = self.visited[i]
                while self.excess[sink] < 0 and self.is_open(sink) and self.path_holds(sink):
                    self.send(sink)
                    n_sent += 1

    cdef Index search(self, Index n_sinks) noexcept nogil:
        """Dijkstra's search from all sources to some sinks. Moves prices, and counts `visited`."""
        cdef Index n_nodes = self.k + 1, n_visited = 0, node, i
        cdef double length = 0
        if not n_sinks:
            return 0
        for node in range(n_nodes):
            self.distance[node] = 0 if self.excess[node] > 0 else INFINITY
            self.parent[node] = -1
        while n_sinks and not self.out_of_memory:
            node = least_place(self.distance, n_nodes)
            if self.distance[node] == INFINITY:
                break
            length = self.reached[node] = max(length, self.distance[node])
            # A visited node is hidden by NaN, which loses every comparison.
            self.visited[n_visited], self.distance[node] = node, NAN
            n_visited, n_sinks = n_visited + 1, n_sinks - (self.excess[node] < 0)
            if 0 <= self.parent[node] < self.k and node < self.k:
                self.hoped[node] = self.cheapest[self.parent[node] * self.k + node]
            self.relax_edges(node, length - self.prices[node])
        for i in range(n_visited):
            self.prices[self.visited[i]] += length - self.reached[self.visited[i]]
        return n_visited

    cdef inline void relax_edges(self, int32_t node, double base) noexcept nogil:
        cdef Index k = self.k, b
        cdef double *distance = self.distance
        cdef int32_t *parent = self.parent
        cdef const double *prices = self.prices
        cdef const double *cheapest = self.cheapest + node * k
        cdef double offered
        if node == k:
            for b in range(k):
                if self.quota[b] > self.size_min and base + prices[b] < distance[b]:
                    distance[b], parent[b] = base + prices[b], node
            return
        for b in range(k):
            offered = base + cheapest[b] + prices[b]
            parent[b] = node if offered < distance[b] else parent[b]
            distance[b] = offered if offered < distance[b] else distance[b]
        if self.quota[node] < self.size_max and base + prices[k] < distance[k]:
            distance[k], parent[k] = base + prices[k], node

    cdef bint is_open(self, Index b) noexcept nogil:
        """Whether earlier paths have left this one's source a row, and its edges as they were."""
        cdef Index k = self.k, a
        while self.parent[b] >= 0:
            a = self.parent[b]
            if (self.quota[a] == self.size_max if b == k else
                    self.quota[b] == self.size_min if a == k else
                    self.cheapest[a * k + b] > self.hoped[b]):
                return False
            b = a
        return self.excess[b] > 0

    cdef bint path_holds(self, Index b) noexcept nogil:
        """Find the row behind each edge of the path, and say whether none was dearer than hoped."""
        cdef bint holds = True
        cdef Index a
        while self.parent[b] >= 0:
            a = self.parent[b]
            if a < self.k and b < self.k:
                self.drop_departed(a, b)
                if self.queues[a * self.k + b].size == 0 and (
                        self.cheapest[a * self.k + b] <= self.hoped[b]):
                    self.refill(a, b)
                holds &= self.cheapest[a * self.k + b] <= self.hoped[b] and not self.out_of_memory
            b = a
        return holds

    cdef void drop_departed(self, Index a, Index b) noexcept nogil:
        cdef Index edge = a * self.k + b
        cdef MoveQueue *queue = self.queues + edge
        while queue.size and self.labels[queue.moves[0].row] != a:
            pop_move(queue)
        self.cheapest[edge] = queue.moves[0].cost if queue.size else self.limits[edge]

    cdef void refill(self, Index a, Index b) noexcept nogil:
        """Rebuild an empty queue from all rows of its cluster, with more room than before."""
        cdef Index edge = a * self.k + b, n_members = 0, done = 0, count, i, r
        cdef MoveQueue *queue = self.queues + edge
        cdef Row row
        for i from 0 <= i < self.rows.n_samples - LANES + 1 by LANES:
            n_members += list_lanes(mask_bits(equal_i(load_i(self.labels + i), splat_i(a))), i,
                                    self.members + n_members)
        for i in range(self.rows.n_samples // LANES * LANES, self.rows.n_samples):
            self.members[n_members] = i
            n_members += self.labels[i] == a
        if queue.capacity < 2 * n_members:
            with gil:
                self.enlarge(queue, min(8 * <Index>queue.capacity, 2 * n_members))
        self.limits[edge] = self.cheapest[edge] = INFINITY
        while done < n_members:
            count = min(self.rows.per_read, n_members - done)
            row = self.rows.gather(0, self.members + done, count, 0)
            for r in range(done, done + count):
                i = self.members[r]
                self.offer(edge, Move(self.cost_of(i, row, b) - self.cost_of(i, row, a), i))
                row.values += row.size
            done += count

    cdef void enlarge(self, MoveQueue *queue, Index capacity) noexcept:
        try:
            queue.moves = <Move *>self.solve_arena.take(capacity * sizeof(Move))
            queue.capacity = capacity
        except MemoryError:
            self.out_of_memory = True

    cdef void send(self, Index b) noexcept nogil:
        """Move one unit along the path, from its end, so that no row moves twice."""
        cdef Index k = self.k, a, i
        cdef Row row
        self.excess[b] += 1
        while self.parent[b] >= 0:
            a = self.parent[b]
            if b == k:
                self.quota[a] += 1
            elif a == k:
                self.quota[b] -= 1
            else:
                i = self.queues[a * k + b].moves[0].row
                self.labels[i] = b
                self.drop_departed(a, b)
                row = self.rows.read(i, 1, 0)
                self.offer_row(i, row, self.least_costs(i, row, 0), b)
            b = a
        self.excess[b] -= 1


cdef Index least_place(const double *values, Index count) noexcept nogil:
    """The first place of the least value, NaN aside."""
    cdef vdouble lanes = splat_d(INFINITY), others = lanes
    cdef double least = INFINITY
    cdef Index whole = count & -LANES, i
    for i from 0 <= i < whole by LANES:
        lanes = minimum_d(load_d(values + i), lanes)
        others = minimum_d(load_d(values + i + DOUBLE_LANES), others)
    lanes = minimum_d(lanes, others)
    for i in range(DOUBLE_LANES):
        least = min(least, lane_d(lanes, i))
    for i in range(whole, count):
        least = values[i] if values[i] < least else least
    i = 0
    while i < whole and not mask_bits(equal_d(load_d(values + i), splat_d(least))):
        i += DOUBLE_LANES
    while values[i] != least:
        i += 1
    return i


cdef void run_offer_members(void *owner, Index task, int thread) noexcept nogil:
    (<Flow>owner).offer_members(task, thread)


cdef void run_augment(void *owner, Index task, int thread) noexcept nogil:
    (<Flow>owner).augment(task, thread)
