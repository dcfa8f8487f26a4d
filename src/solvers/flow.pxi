# The cheapest labels under size limits, as a minimum-cost flow between clusters.
#
# Each cluster has a price, kept from one solve to the next, and each row takes the cluster of
# least cost plus price. Sizes that then miss their quota are corrected a row at a time along
# shortest paths, which also move the prices. The edge from a to b is the row of a that is
# cheapest to move there. A last node, the pool, trades quota within the limits.

cdef enum:
    QUEUE_BYTES = 32 << 20
    LARGEST_FIRST_QUEUE = 16
    COST_VECTORS = 4
    COST_LANES = COST_VECTORS * DOUBLE_LANES
    PATHS_PER_TASK = 64
    HORIZON_STEPS = 3  # times as far as the prices moved in the last solve


@cython.final
cdef class Flow:
    """Rewrites `labels` so that every cluster has from size_min to size_max rows.

    `prices` has a place for each cluster and one for the pool. The limits must be feasible.
    """

    cdef Rows rows
    cdef Centers centers
    cdef Index k, stride, size_min, size_max, first_capacity, next_source
    cdef int32_t *labels
    cdef double *prices
    cdef double *transposed
    cdef MoveQueue *queues  # [a, b], as are the next two
    cdef double *limits  # no row outside the queue is cheaper to move than this
    cdef double *cheapest  # at most the cost of the edge
    cdef Move *first_moves
    cdef int32_t *members
    cdef int32_t *ends
    cdef int32_t *earlier
    cdef Index *quota
    cdef Index *excess
    cdef double *distance
    cdef int32_t *parent
    cdef int32_t *visited
    cdef double horizon  # queues leave out the moves that are dearer than this at today's prices
    cdef bint choosing, out_of_memory
    cdef PerThread costs
    cdef Arena arena, solve_arena
    cdef object borrowed, price_array

    def __init__(self, Rows rows not None, cnp.ndarray labels not None,
                 cnp.ndarray prices not None, Index size_min, Index size_max):
        cdef Index n = rows.n_samples, k = prices.shape[0] - 1, stride = round_up(k, COST_LANES)
        cdef Arena arena = Arena()
        self.rows, self.k, self.stride, self.arena = rows, k, stride, arena
        self.size_min, self.size_max, self.borrowed = size_min, size_max, labels
        self.price_array = prices
        self.labels = <int32_t *>data_of(labels, cnp.NPY_INT32, n)
        self.prices = <double *>data_of(prices, cnp.NPY_FLOAT64, k + 1)
        self.first_capacity = max(2, min(
            LARGEST_FIRST_QUEUE, QUEUE_BYTES // (k * k * sizeof(Move))))
        self.transposed = <double *>arena.take_zeros(
            0 if rows.sparse else 8 * stride * rows.n_features)
        self.queues = <MoveQueue *>arena.take(k * k * sizeof(MoveQueue))
        self.limits = <double *>arena.take(8 * k * k)
        self.cheapest = <double *>arena.take(8 * k * k)
        self.first_moves = <Move *>arena.take(k * k * self.first_capacity * sizeof(Move))
        self.members, self.earlier = <int32_t *>arena.take(4 * n), <int32_t *>arena.take(4 * n)
        self.ends, self.distance = <int32_t *>arena.take(4 * k + 4), <double *>arena.take(8 * k + 8)
        self.quota, self.excess = <Index *>arena.take(8 * k), <Index *>arena.take(8 * k + 8)
        self.parent = <int32_t *>arena.take(4 * k + 4)
        self.visited = <int32_t *>arena.take(4 * k + 4)
        self.costs = arena.take_each(rows.n_threads, 8 * stride)
        self.horizon = INFINITY

    def solve(self, Centers centers not None):
        cdef Index n = self.rows.n_samples, d = self.rows.n_features, k = self.k, c, j, i
        cdef Index n_moved
        self.centers, self.solve_arena = centers, Arena()
        if not self.rows.sparse:
            for c in range(k):
                for j in range(d):
                    self.transposed[(c // COST_LANES * d + j) * COST_LANES + c % COST_LANES] = (
                        centers.center(c)[j])
        # A cluster's task owns its queues, so rows that leave wait for a second round.
        memcpy(self.earlier, self.labels, 4 * n)
        group_by(self.labels, NULL, n, k, self.members, self.ends)
        self.choosing = True
        self.rows.run(run_offer_members, self, k, 0.3 * n * k * self.rows.row_cost)
        n_moved = list_differences(self.labels, self.earlier, n, self.members)
        memcpy(self.earlier, self.members, 4 * n_moved)
        group_by(self.labels, self.earlier, n_moved, k, self.members, self.ends)
        self.choosing = False
        self.rows.run(run_offer_members, self, k, 0.3 * n_moved * k * self.rows.row_cost)
        memset(self.excess, 0, 8 * k)
        for i in range(n):
            self.excess[self.labels[i]] += 1
        self.set_quotas()
        before = self.price_array[:k].copy()
        while self.find_source() >= 0:
            self.rows.run(run_augment, self, 1, PATHS_PER_TASK * k * k)
            if self.out_of_memory:
                raise MemoryError
        self.horizon = HORIZON_STEPS * np.ptp(self.price_array[:k] - before) or self.horizon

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

    cdef double *costs_of(self, Index i, Row row, int thread) noexcept nogil:
        """The weighted squared distances to all centres, in one order on every machine."""
        cdef double *costs = <double *>part_of(self.costs, thread)
        cdef const double *table = self.transposed
        cdef vdouble[COST_VECTORS] sums
        cdef vdouble offset
        cdef Index c, j, v
        if row.columns != NULL:
            for c in range(self.k):
                costs[c] = self.rows.weight(i) * deciding_distance(row, &self.centers.table, c)
            return costs
        for c from 0 <= c < self.k by COST_LANES:
            for v in range(COST_VECTORS):
                sums[v] = splat_d(0)
            for j in range(row.size):
                for v in range(COST_VECTORS):
                    offset = load_d(table + v * DOUBLE_LANES) - splat_d(row.values[j])
                    sums[v] = sums[v] + offset * offset
                table += COST_LANES
            for v in range(COST_VECTORS):
                store_d(costs + c + v * DOUBLE_LANES, sums[v] * splat_d(self.rows.weight(i)))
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
                costs = self.costs_of(i, row, thread)
                if self.choosing:
                    self.labels[i] = self.best_priced(costs, a)
                if self.labels[i] == a:
                    self.offer_row(i, a, costs)
                row.values += row.size
            done += count

    cdef inline Index best_priced(self, const double *costs, Index best) noexcept nogil:
        """A row stays where it is on a tie."""
        cdef double least = costs[best] + self.prices[best]
        cdef Index first, b
        for first from 0 <= first < self.k by DOUBLE_LANES:
            if mask_bits(less_d(load_d(costs + first) + self.price_vector(first), splat_d(least))):
                for b in range(first, min(first + DOUBLE_LANES, self.k)):
                    if costs[b] + self.prices[b] < least:
                        best, least = b, costs[b] + self.prices[b]
        return best

    cdef inline vdouble price_vector(self, Index first) noexcept nogil:
        if first + DOUBLE_LANES <= self.k:
            return load_d(self.prices + first)
        return load_first_d(self.prices + first, self.k - first)

    cdef inline void offer_row(self, Index i, Index a, const double *costs) noexcept nogil:
        cdef const double *limits = self.limits + a * self.k
        cdef Index first, b
        for first from 0 <= first < self.k by DOUBLE_LANES:
            if mask_bits(less_d(load_d(costs + first) - splat_d(costs[a]), load_d(limits + first))):
                for b in range(first, min(first + DOUBLE_LANES, self.k)):
                    self.offer(a * self.k + b, Move(costs[b] - costs[a], i))

    cdef inline void offer(self, Index edge, Move move) noexcept nogil:
        cdef MoveQueue *queue = self.queues + edge
        if move.cost < self.limits[edge]:
            push_move(queue, move)
            self.cheapest[edge] = queue.moves[0].cost
            if queue.size == queue.capacity:
                self.limits[edge] = halve_queue(queue)

    cdef Index find_source(self) noexcept nogil:
        cdef Index _
        for _ in range(self.k + 1):
            self.next_source = (self.next_source + 1) % (self.k + 1)
            if self.excess[self.next_source] > 0:
                return self.next_source
        return -1

    cdef void augment(self, Index task, int thread) noexcept nogil:
        cdef Index source, sink, _
        for _ in range(PATHS_PER_TASK):
            source = self.find_source()
            if source < 0 or self.out_of_memory:
                return
            sink = self.shortest_path(source)
            if self.path_holds(sink):
                self.send(sink)
                self.excess[source] -= 1
                self.excess[sink] += 1

    cdef Index shortest_path(self, Index node) noexcept nogil:
        """Dijkstra's search for the nearest node short of its quota. It then moves the prices."""
        cdef Index k = self.k, n_visited = 0, b
        cdef double *distance = self.distance
        cdef double *reached = <double *>self.costs.first
        cdef const double *prices = self.prices
        cdef const double *cheapest
        cdef double length = 0, offered, base, pool_reached = 0
        for b in range(k + 1):
            distance[b] = INFINITY
        self.parent[node] = -1
        while self.excess[node] >= 0:
            # A visited node is hidden by NaN, which loses every comparison.
            self.visited[n_visited], distance[node] = node, NAN
            if node < k:
                reached[node] = length
            else:
                pool_reached = length
            n_visited += 1
            base, cheapest = length - prices[node], self.cheapest + node * k
            if node == k:
                for b in range(k):
                    if self.quota[b] > self.size_min and base + prices[b] < distance[b]:
                        distance[b], self.parent[b] = base + prices[b], node
            else:
                for b in range(k):
                    offered = base + cheapest[b] + prices[b]
                    self.parent[b] = node if offered < distance[b] else self.parent[b]
                    distance[b] = offered if offered < distance[b] else distance[b]
                if self.quota[node] < self.size_max and base + prices[k] < distance[k]:
                    distance[k], self.parent[k] = base + prices[k], node
            node = least_place(distance, k + 1)
            length = max(length, distance[node])
        for b in range(n_visited):
            self.prices[self.visited[b]] += length - (
                reached[self.visited[b]] if self.visited[b] < k else pool_reached)
        return node

    cdef bint path_holds(self, Index b) noexcept nogil:
        """Find the row behind each edge of the path, and say whether none was dearer than hoped."""
        cdef bint holds = True
        cdef double hoped
        cdef Index a
        while self.parent[b] >= 0:
            a = self.parent[b]
            if a < self.k and b < self.k:
                hoped = self.cheapest[a * self.k + b]
                self.drop_departed(a, b)
                if self.queues[a * self.k + b].size == 0:
                    self.refill(a, b)
                holds &= self.cheapest[a * self.k + b] <= hoped and not self.out_of_memory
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
        cdef Index edge = a * self.k + b, n_members = 0, done = 0, count, i
        cdef MoveQueue *queue = self.queues + edge
        cdef const CenterTable *table = &self.centers.table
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
            for i in range(done, done + count):
                self.offer(edge, Move(self.rows.weight(self.members[i]) * (
                    deciding_distance(row, table, b) - deciding_distance(row, table, a)),
                    self.members[i]))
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
                self.offer_row(i, b, self.costs_of(i, self.rows.read(i, 1, 0), 0))
            b = a


cdef Index least_place(const double *values, Index count) noexcept nogil:
    """The first place of the least value, NaN aside."""
    cdef vdouble lanes = splat_d(INFINITY)
    cdef double least = INFINITY
    cdef Index whole = count & -DOUBLE_LANES, i
    for i from 0 <= i < whole by DOUBLE_LANES:
        lanes = minimum_d(load_d(values + i), lanes)
    for i in range(DOUBLE_LANES):
        least = min(least, lane_d(lanes, i))
    for i in range(whole, count):
        least = values[i] if values[i] < least else least
    i = 0
    while values[i] != least:
        i += 1
    return i


cdef void run_offer_members(void *owner, Index task, int thread) noexcept nogil:
    (<Flow>owner).offer_members(task, thread)


cdef void run_augment(void *owner, Index task, int thread) noexcept nogil:
    (<Flow>owner).augment(task, thread)
