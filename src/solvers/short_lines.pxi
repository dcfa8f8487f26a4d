# Optimal clusters of many short lines of values, each in one thread's cache.
#
# This is the plain dynamic programme (Bellman, 1973), with the starts of clusters in lanes. Each
# span's cost is summed from its own first value, so that neither offsets nor outliers cancel
# digits. A span that alone costs more than a known solution is never tried.

cdef enum:
    LINE_ROOM = SHORT_LINE + DOUBLE_LANES  # in spare lanes a span may run past the end
    START_VECTORS = SHORT_LINE // DOUBLE_LANES
    LINES_PER_TASK = 16
    SCALED_BITS = 480  # as many as leave room for sums of squares

cdef double KNOWN_COST_MARGIN = 1.01

cdef struct ShortLine:
    Index size  # of the distinct values that have weight
    double[LINE_ROOM] values
    double[LINE_ROOM] weights
    double[LINE_ROOM] scaled  # times a power of two that gives their range SCALED_BITS
    Index[START_VECTORS] longest  # [vector of starts]: the longest span worth trying
    double[SHORT_LINE * SHORT_LINE] costs  # [vector of starts, length - 1, start]


cdef void sort_line(ShortLine *line, const double *x, const double *weights,
                    Index n) noexcept nogil:
    """A value's place is the number of smaller ones, so equal values meet and add their weights."""
    cdef double heaviest = 0, weight
    cdef Index first, place, i
    cdef vint n_smaller
    cdef vdouble own
    for i in range(n if weights != NULL else 0):
        heaviest = max(heaviest, weights[i])
    memset(line.weights, 0, sizeof(double) * n)
    for first from 0 <= first < n by DOUBLE_LANES:
        own = (load_d(x + first) if first + DOUBLE_LANES <= n
               else load_first_d(x + first, n - first))
        n_smaller = splat_i(0)
        for i in range(n):
            n_smaller = n_smaller - less_d(splat_d(x[i]), own)
        for i in range(first, min(first + DOUBLE_LANES, n)):
            place = lane_i(n_smaller, 2 * (i - first))
            line.values[place] = x[i]
            line.weights[place] += weights[i] / heaviest if heaviest else 1
    line.size = 0
    for i in range(n):
        weight = line.weights[i]
        line.values[line.size], line.weights[line.size] = line.values[i], weight
        line.size += weight > 0


cdef void measure_spans(ShortLine *line, Index k) noexcept nogil:
    cdef Index m = line.size, first, length, c, i
    cdef double scale = ldexp(
        1, SCALED_BITS - max(binary_exponent(line.values[m - 1] - line.values[0]), -SCALED_BITS))
    cdef double known = 0, middle
    cdef vdouble total, mean, cost, weight, offset, share
    for i in range(m + DOUBLE_LANES):
        line.scaled[i] = line.values[min(i, m - 1)] * scale
        line.weights[i] = line.weights[min(i, m - 1)]
    for c in range(k):
        middle = line.scaled[(2 * c + 1) * m // (2 * k)]
        for i in range(c * m // k, (c + 1) * m // k):
            known += line.weights[i] * (line.scaled[i] - middle) * (line.scaled[i] - middle)
    known *= KNOWN_COST_MARGIN
    for first from 0 <= first < m by DOUBLE_LANES:
        total, mean, cost, length = load_d(line.weights + first), splat_d(0), splat_d(0), 0
        while length < m - first and mask_bits(less_d(splat_d(known), cost)) != ALL_LANES:
            store_d(line.costs + first * m + length * DOUBLE_LANES, cost)
            length += 1
            # Welford's update.
            weight = load_d(line.weights + first + length)
            offset = load_d(line.scaled + first + length) - load_d(line.scaled + first) - mean
            share = weight / (total + weight)
            cost = cost + total * share * offset * offset
            mean, total = mean + share * offset, total + weight
        line.longest[first // DOUBLE_LANES] = length


cdef void solve_line(ShortLine *line, Index k, double *least) noexcept nogil:
    """least[q * LINE_ROOM + i]: the least cost of the values from i on, in at most q clusters."""
    cdef Index m = line.size, q, first, length, i
    cdef const double *costs
    cdef double *rest = least
    cdef vdouble best
    for i in range(m + DOUBLE_LANES):
        rest[i] = 0 if i >= m else INFINITY
    for q in range(1, k):
        for first from 0 <= first < m by DOUBLE_LANES:
            costs, best = line.costs + first * m, splat_d(INFINITY)
            for length in range(line.longest[first // DOUBLE_LANES]):
                best = minimum_d(
                    load_d(costs + length * DOUBLE_LANES) + load_d(rest + first + length + 1), best)
            store_d(rest + LINE_ROOM + first, best)
        rest += LINE_ROOM
        memset(rest + m, 0, sizeof(double) * DOUBLE_LANES)


cdef void trace_centers(const ShortLine *line, Index k, const double *least,
                        double *centers) noexcept nogil:
    cdef Index m = line.size, start = 0, stop, c, i
    cdef const double *costs
    cdef const double *rest
    cdef double best, cost, weight, moment
    for c in range(k):
        if start == m:
            centers[c] = centers[c - 1]
            continue
        costs = line.costs + (start & -DOUBLE_LANES) * m + start % DOUBLE_LANES
        rest, best, stop = least + (k - 1 - c) * LINE_ROOM, INFINITY, m
        for i in range(min(line.longest[start // DOUBLE_LANES], m - start)):
            cost = costs[i * DOUBLE_LANES] + rest[start + i + 1]
            stop, best = start + i + 1 if cost < best else stop, min(cost, best)
        weight = moment = 0
        for i in range(start, stop):
            weight += line.weights[i]
            moment += line.weights[i] * (line.values[i] - line.values[start])
        centers[c], start = line.values[start] + moment / weight, stop


@cython.final
cdef class ShortLines:
    """Each of `rows` is a line. One whose `weights` are all zero is solved as if it had none."""

    cdef readonly cnp.ndarray centers, labels, inertias  # by line
    cdef Rows rows, weights
    cdef Index k
    cdef PerThread lines, tables

    def __init__(self, Rows rows not None, Rows weights, Index n_clusters):
        cdef Index n_lines = rows.n_samples, n = rows.n_features
        cdef Arena arena = Arena()
        if rows.sparse or not n_clusters <= n <= SHORT_LINE:
            raise ValueError("ShortLines is for short, dense lines.")
        self.rows, self.weights, self.k = rows, weights, n_clusters
        self.centers = new_matrix(n_lines, n_clusters, cnp.NPY_FLOAT64)
        self.labels = new_matrix(n_lines, n, cnp.NPY_INT32)
        self.inertias = new_vector(n_lines, cnp.NPY_FLOAT64)
        self.lines = arena.take_each(rows.n_threads, sizeof(ShortLine))
        self.tables = arena.take_each(rows.n_threads, sizeof(double) * n_clusters * LINE_ROOM)
        rows.run(run_solve_lines, self, ceil_div(n_lines, LINES_PER_TASK),
                 n_lines * n * (50.0 + 0.05 * n * n_clusters))

    cdef void solve_task(self, Index task, int thread) noexcept nogil:
        cdef ShortLine *line = <ShortLine *>part_of(self.lines, thread)
        cdef double *least = <double *>part_of(self.tables, thread)
        cdef const double *weights = NULL
        cdef const double *x
        cdef double *centers
        cdef Index i, c
        for i in range(task * LINES_PER_TASK, min((task + 1) * LINES_PER_TASK,
                                                  self.rows.n_samples)):
            x = self.rows.read(i, 1, thread).values
            centers = <double *>self.centers.data + i * self.k
            if is_raised(&self.rows.unusable):
                return
            if self.weights is not None:
                weights = self.weights.read(i, 1, thread).values
            sort_line(line, x, weights, self.rows.n_features)
            if line.size <= self.k:
                for c in range(self.k):
                    centers[c] = line.values[min(c, line.size - 1)]
            else:
                measure_spans(line, self.k)
                solve_line(line, self.k, least)
                trace_centers(line, self.k, least, centers)
            self.label_line(i, x, weights, centers)

    cdef void label_line(self, Index i, const double *x, const double *weights,
                         const double *centers) noexcept nogil:
        cdef Index n = self.rows.n_features, first, c, j
        cdef int32_t *labels = <int32_t *>self.labels.data + i * n
        cdef vdouble own, least, square
        cdef vint nearest
        cdef double inertia = 0
        for first from 0 <= first < n by DOUBLE_LANES:
            own = (load_d(x + first) if first + DOUBLE_LANES <= n
                   else load_first_d(x + first, n - first))
            least, nearest = splat_d(INFINITY), splat_i(0)
            for c in range(self.k):
                square = (own - splat_d(centers[c])) * (own - splat_d(centers[c]))
                nearest = pick_i(less_d(square, least), splat_i(c), nearest)
                least = minimum_d(square, least)
            for j in range(first, min(first + DOUBLE_LANES, n)):
                labels[j] = lane_i(nearest, 2 * (j - first))
                inertia += lane_d(least, j - first) * (1 if weights == NULL else weights[j])
        (<double *>self.inertias.data)[i] = inertia


cdef void run_solve_lines(void *owner, Index task, int thread) noexcept nogil:
    (<ShortLines>owner).solve_task(task, thread)
