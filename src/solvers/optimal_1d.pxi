# Optimal clusters of sorted values when each cluster costs a fixed penalty.
#
# This is a least-weight subsequence problem with Monge costs: once a later start of the last
# cluster beats an earlier one, it does so for good. A queue holds the starts that may yet win,
# each with the end from which it does (Grønlund and others, "Fast exact k-means, k-medians and
# Bregman divergence clustering in 1D", 2017). Prefix sums have twice the precision of a double
# and run outwards from the middle value, so that neither offsets nor outliers cancel digits.

cdef enum:
    VALUES_PER_TASK = 1 << 16

cdef struct Moments:
    DoubleDouble weight
    DoubleDouble first
    DoubleDouble second


cdef inline DoubleDouble add_product(DoubleDouble total, double a, double b) noexcept nogil:
    total = dd_add(total, a * b)
    return dd_add(DoubleDouble(total.high, 0), total.low + fma(a, b, -(a * b)))


cdef inline Moments add_moments(Moments total, double x, double weight) noexcept nogil:
    cdef double product = weight * x
    return Moments(
        add_product(total.weight, weight, 1), add_product(total.first, weight, x),
        add_product(add_product(total.second, product, x), fma(weight, x, -product), x))


cdef inline DoubleDouble dd_difference(DoubleDouble a, DoubleDouble b) noexcept nogil:
    return dd_add(DoubleDouble(a.high, a.low - b.low), -b.high)


cdef inline double difference(DoubleDouble a, DoubleDouble b) noexcept nogil:
    return (a.high - b.high) + (a.low - b.low)


cdef struct Span:
    double weight
    double mean
    double cost


cdef inline Span span_between(const Moments *start, const Moments *stop) noexcept nogil:
    cdef DoubleDouble weight = dd_difference(stop.weight, start.weight)
    cdef DoubleDouble first = dd_difference(stop.first, start.first)
    cdef DoubleDouble second = dd_difference(stop.second, start.second)
    cdef double total = weight.high + weight.low
    cdef double mean = (first.high + first.low) / total if total > 0 else 0
    cdef double lost = fma(-mean, weight.high, first.high) + (first.low - mean * weight.low)
    if stop == start + 1:
        return Span(total, mean, 0)  # a lone outlier must not bring its rounding along
    return Span(total, mean, max(
        fma(-mean, first.high, second.high) + (second.low - mean * first.low) - mean * lost, 0.0))


@cython.final
cdef class Optimal1D:
    """Values with positive weights, in stretches that no cluster may cross.

    `begins_stretch` marks the first value of each. Values ascend within a stretch, and are
    measured from its middle.
    """

    cdef Index size, head, tail, last_crossing
    cdef Index stop  # the end of the stretch that is being swept
    cdef double penalty
    cdef Moments *prefix
    cdef double *best  # the least cost of the values before each place
    cdef Index *previous
    cdef Index *starts
    cdef Index *wins_from
    cdef const uint8_t[::1] begins_stretch
    cdef Arena arena

    def __init__(self, const double[::1] values, const double[::1] weights,
                 const uint8_t[::1] begins_stretch):
        cdef Index size = values.shape[0], middle = size // 2, i
        self.size, self.begins_stretch, self.arena = size, begins_stretch, Arena()
        self.prefix = <Moments *>self.arena.take((size + 1) * sizeof(Moments))
        self.best = <double *>self.arena.take(8 * (size + 1))
        self.previous = <Index *>self.arena.take(3 * (size + 1) * sizeof(Index))
        self.starts, self.wins_from = self.previous + size + 1, self.previous + 2 * (size + 1)
        with nogil:
            memset(self.prefix + middle, 0, sizeof(Moments))
            for i in range(middle, size):
                self.prefix[i + 1] = add_moments(self.prefix[i], values[i], weights[i])
            for i in range(middle, 0, -1):
                self.prefix[i - 1] = add_moments(self.prefix[i], values[i - 1], -weights[i - 1])

    def cost(self, const cnp.npy_intp[::1] cuts):
        """The sum of squares of the clusters between consecutive cuts."""
        cdef double total = 0
        cdef Index c
        for c in range(cuts.shape[0] - 1):
            total += span_between(self.prefix + cuts[c], self.prefix + cuts[c + 1]).cost
        return total

    def best_cuts(self, double penalty):
        """The cuts, from 0 to the number of values, of the least penalised sum of squares."""
        cdef Index place = self.size
        self.penalty, self.head, self.tail, self.last_crossing = penalty, 0, 0, 0
        self.best[0] = self.starts[0] = self.wins_from[0] = 0
        self.begin_stretch(0)
        run_tasks(run_sweep, self, ceil_div(self.size, VALUES_PER_TASK),
                  200.0 * self.size, Team(size=1, gives_way=False))
        cuts = [place]
        while place:
            place = self.previous[place]
            cuts.append(place)
        return np.array(cuts[::-1], np.intp)

    cdef void sweep(self, Index task, int thread) noexcept nogil:
        cdef Index first = task * VALUES_PER_TASK + 1, i, start
        for i in range(first, min(first + VALUES_PER_TASK, self.size + 1)):
            while self.head < self.tail and self.wins_from[self.head + 1] <= i:
                self.head += 1
            start = self.previous[i] = self.starts[self.head]
            self.best[i] = self.best[start] + self.penalty + span_between(
                self.prefix + start, self.prefix + i).cost
            if i == self.size:
                return
            if self.begins_stretch[i]:
                self.head = self.tail
                self.starts[self.tail], self.wins_from[self.tail], self.best[i] = i, 0, 0
                self.begin_stretch(i)
            else:
                self.enqueue(i)

    cdef void begin_stretch(self, Index first) noexcept nogil:
        self.stop = first + 1
        while self.stop < self.size and not self.begins_stretch[self.stop]:
            self.stop += 1

    cdef inline void enqueue(self, Index i) noexcept nogil:
        cdef Index rival, low, high = self.stop + 1, probe, step = 1
        cdef Span gap
        cdef double handicap
        while True:
            rival, low = self.starts[self.tail], max(self.wins_from[self.tail], i + 1)
            gap = span_between(self.prefix + rival, self.prefix + i)
            handicap = self.best[i] - self.best[rival] - gap.cost
            if not self.overtakes(i, low, gap, handicap):
                break
            if self.tail == self.head:
                self.starts[self.tail] = i
                return
            self.tail -= 1
        # Crossings move slowly, so gallop from the last one before halving.
        probe = min(max(self.last_crossing, low + 1), self.stop)
        while low + 1 < high:
            if self.overtakes(i, probe, gap, handicap):
                high, probe = probe, probe - step
            else:
                low, probe = probe, probe + step
            step = min(2 * step, self.size)
            if not low < probe < high:
                probe, step = (low + high) // 2, self.size
        self.last_crossing = high
        if high <= self.stop:
            self.tail += 1
            self.starts[self.tail], self.wins_from[self.tail] = i, high

    cdef inline bint overtakes(self, Index i, Index end, Span gap, double handicap) noexcept nogil:
        """Whether joining `gap` to the values from i to `end` costs at least the handicap."""
        cdef double weight = difference(self.prefix[end].weight, self.prefix[i].weight)
        cdef double pull = difference(self.prefix[end].first, self.prefix[i].first) - (
            gap.mean * weight)
        return handicap * weight * (gap.weight + weight) <= gap.weight * pull * pull


cdef void run_sweep(void *owner, Index task, int thread) noexcept nogil:
    (<Optimal1D>owner).sweep(task, thread)
