# Rows that repeat, as a photo's pixels do. A fit can work on the distinct rows, with counts.
#
# Each *part* of the rows tallies its own hashes, in its own thread and cache. One table then
# numbers the tallies of all parts. A last pass compares the values, so no result rests on a hash.

cdef struct Tally:
    uint64_t key  # the hash, and later the number of the distinct row
    int32_t first  # the first row that has it
    int32_t count

cdef struct Tallies:
    # A hash table. Its slots hold one more than a place in `entries`, or 0.
    Tally *entries
    Index size
    int32_t *slots
    int shift  # turns a hash into a slot

cdef struct Share:
    int32_t part
    int32_t count


cdef inline uint64_t scrambled(uint64_t bits) noexcept nogil:
    bits = (bits ^ bits >> 32) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 29) * 0x94D049BB133111EBULL
    return bits ^ bits >> 32


cdef inline uint64_t hash_of(Row row) noexcept nogil:
    cdef uint64_t total = 0, bits
    cdef Index j
    for j in range(row.size):
        memcpy(&bits, row.values + j, sizeof(double))
        total += scrambled(bits + listed_row(row.columns, j) * 0x9E3779B97F4A7C15ULL)
    return total


cdef inline bint are_equal(Row a, Row b) noexcept nogil:
    cdef bint equal = a.size == b.size
    cdef Index j
    for j in range(min(a.size, b.size)):
        equal &= (a.values[j] == b.values[j]) & (
            listed_row(a.columns, j) == listed_row(b.columns, j))
    return equal


cdef inline Index tallies_bytes(Index capacity) noexcept nogil:
    return sizeof(Tally) * capacity + (sizeof(int32_t) << bit_length(2 * capacity))


cdef Tallies tallies_in(void *memory, Index capacity) noexcept nogil:
    """Lay an empty table over tallies_bytes(capacity) bytes."""
    cdef int n_bits = bit_length(2 * capacity)
    cdef Tallies table = Tallies(
        <Tally *>memory, 0, <int32_t *>(<Tally *>memory + capacity), 64 - n_bits)
    memset(table.slots, 0, sizeof(int32_t) << n_bits)
    return table


cdef inline int32_t add_tally(Tallies *table, Tally tally) noexcept nogil:
    """Gives the place of its entry."""
    cdef uint64_t slot = tally.key >> table.shift
    cdef int32_t place
    while table.slots[slot]:
        place = table.slots[slot] - 1
        if table.entries[place].key == tally.key:
            table.entries[place].count += tally.count
            return place
        slot = (slot + 1) & ~<uint64_t>0 >> table.shift
    table.entries[table.size] = tally
    table.size += 1
    table.slots[slot] = table.size
    return table.size - 1


cdef void tally_rows(Tallies *table, Rows rows, Index start, Index stop, int32_t *places,
                     int thread) noexcept nogil:
    """Add some rows to a table, and write the place of each one's entry."""
    cdef uint64_t[BLOCK] keys
    cdef Index first, count, r
    cdef Row row
    for first from start <= first < stop by rows.per_read:
        count = min(rows.per_read, stop - first)
        row = rows.read(first, count, thread)
        if row.columns == NULL and row.size == 3:  # a constant width unrolls
            for r in range(count):
                keys[r] = hash_of(Row(row.values + 3 * r, NULL, 3))
        else:
            for r in range(count):
                keys[r] = hash_of(Row(row.values + r * row.size, row.columns, row.size))
        for r in range(count):
            places[first - start + r] = add_tally(table, Tally(keys[r], first + r, 1))


def estimate_distinct(Rows rows not None, Index n_runs, Index run_rows):
    """A low estimate of the number of distinct rows, from evenly spaced runs (Chao, 1984)."""
    cdef Arena arena = Arena()
    cdef Index capacity = n_runs * run_rows, once = 0, twice = 0, i, start
    cdef Tallies table = tallies_in(arena.take(tallies_bytes(capacity)), capacity)
    cdef int32_t *places = <int32_t *>arena.take(sizeof(int32_t) * run_rows)
    for i in range(n_runs):
        start = i * rows.n_samples // n_runs
        tally_rows(&table, rows, start, min(start + run_rows, rows.n_samples), places, 0)
    rows.raise_any_fault()
    for i in range(table.size):
        once += table.entries[i].count == 1
        twice += table.entries[i].count == 2
    return table.size + once * (once - 1) // (2 * (twice + 1))


@cython.final
cdef class EqualRows:
    """Call `find`, and then `confirm`. The rows must have no weights, and numbers within int32."""

    cdef readonly cnp.ndarray firsts, counts  # [distinct row], in the order of their first rows
    cdef Rows rows, distinct
    cdef cnp.ndarray originals  # dense distinct rows in float64, while they are compared
    cdef Index part_rows, n_parts
    cdef int32_t *distinct_of  # [row]
    cdef Share *shares  # how often each distinct row occurs in each part that has it
    cdef int32_t *share_ends  # [distinct row]
    cdef Tally *tallies  # of all parts, until `confirm`
    cdef Counter n_tallies
    cdef Index *part_starts  # [part]: in `tallies`
    cdef Index *part_sizes
    cdef PerThread tables
    cdef Flag differs
    cdef const int32_t *distinct_labels
    cdef int32_t *labels
    cdef Arena arena, tallies_arena

    def __init__(self, Rows rows not None):
        cdef Index n = rows.n_samples
        self.rows, self.arena, self.tallies_arena = rows, Arena(), Arena()
        self.part_rows = round_up(min(ceil_div(n, EQUAL_ROWS_PARTS), MOST_TALLIED_ROWS), BLOCK)
        self.n_parts = ceil_div(n, self.part_rows)
        self.distinct_of = <int32_t *>self.arena.take(sizeof(int32_t) * n)
        self.tallies = <Tally *>self.tallies_arena.take(sizeof(Tally) * n)
        self.part_starts = <Index *>self.tallies_arena.take(sizeof(Index) * self.n_parts)
        self.part_sizes = <Index *>self.tallies_arena.take(sizeof(Index) * self.n_parts)

    def find(self, Index most):
        """Set `firsts` and `counts`. False if the rows have more than `most` hashes."""
        cdef Arena passing = Arena()
        cdef Index capacity, i
        cdef Tallies table
        self.tables = passing.take_each(self.rows.n_threads, tallies_bytes(self.part_rows))
        self.rows.run(run_tally_part, self, self.n_parts,
                      2.0 * self.rows.n_samples * self.rows.row_cost)
        capacity = min(count_of(&self.n_tallies), most + self.part_rows)
        table = tallies_in(passing.take(tallies_bytes(capacity)), capacity)
        for i in range(self.n_parts):
            with nogil:
                self.number_part(&table, i)
            PyErr_CheckSignals()
            if table.size > most:
                return False
        self.firsts = new_vector(table.size, cnp.NPY_INTP)
        self.counts = new_vector(table.size, cnp.NPY_FLOAT64)
        for i in range(table.size):
            (<cnp.npy_intp *>self.firsts.data)[i] = table.entries[i].first
            (<double *>self.counts.data)[i] = table.entries[i].count
        return True

    def confirm(self, Rows distinct not None, bint copies):
        """Whether each row equals the one of these, the rows `firsts`, that has its hash.

        `copies` allows a float64 copy of dense ones, which is quicker.
        """
        self.distinct = distinct
        self.originals = distinct.all_dense() if copies else None
        self.rows.run(run_match_part, self, self.n_parts,
                      2.0 * self.rows.n_samples * self.rows.row_cost)
        self.originals = None
        self.shares = <Share *>self.arena.take(sizeof(Share) * count_of(&self.n_tallies))
        self.share_ends = <int32_t *>self.arena.take_zeros(4 * (distinct.n_samples + 1))
        with nogil:
            self.sort_shares()
        self.tallies_arena = None
        return not is_raised(&self.differs)

    def distinct_row(self, Index row):
        return self.distinct_of[row]

    def spread(self, cnp.ndarray labels not None):
        """The label of every row, from those of the distinct rows."""
        cdef cnp.ndarray out = new_vector(self.rows.n_samples, cnp.NPY_INT32)
        self.distinct_labels = <int32_t *>data_of(labels, cnp.NPY_INT32, self.distinct.n_samples)
        self.labels = <int32_t *>out.data
        run_tasks(run_spread_part, self, self.n_parts, 2.0 * self.rows.n_samples, self.rows.team)
        return out

    cdef inline Index stop_of(self, Index part) noexcept nogil:
        return min((part + 1) * self.part_rows, self.rows.n_samples)

    cdef void tally_part(self, Index part, int thread) noexcept nogil:
        cdef Tallies table = tallies_in(part_of(self.tables, thread), self.part_rows)
        cdef Index start = part * self.part_rows
        tally_rows(&table, self.rows, start, self.stop_of(part), self.distinct_of + start, thread)
        self.part_starts[part] = add_to(&self.n_tallies, table.size)
        self.part_sizes[part] = table.size
        memcpy(self.tallies + self.part_starts[part], table.entries, sizeof(Tally) * table.size)

    cdef void number_part(self, Tallies *table, Index part) noexcept nogil:
        cdef Tally *tallies = self.tallies + self.part_starts[part]
        cdef Index size = self.part_sizes[part], i
        for i in range(size):
            prefetch(table.slots + (tallies[min(i + TALLIES_AHEAD, size - 1)].key >> table.shift))
            tallies[i].key = add_tally(table, tallies[i])

    cdef void match_part(self, Index part, int thread) noexcept nogil:
        """Turn each row's place in its part into its distinct row, and compare the two."""
        cdef const Tally *tallies = self.tallies + self.part_starts[part]
        cdef Index stop = self.stop_of(part), first, count, i
        cdef Row row
        cdef bint equal = True
        for first from part * self.part_rows <= first < stop by self.rows.per_read:
            count = min(self.rows.per_read, stop - first)
            row = self.rows.read(first, count, thread)
            for i in range(first, first + count):
                self.distinct_of[i] = tallies[self.distinct_of[i]].key
            if self.originals is None:
                for i in range(first, first + count):
                    equal &= are_equal(row, self.distinct.read(self.distinct_of[i], 1, thread))
                    row.values += row.size
            elif row.size == 3:  # a constant width unrolls
                equal &= self.match_originals(row.values, 3, first, count)
            else:
                equal &= self.match_originals(row.values, row.size, first, count)
        if not equal:
            raise_flag(&self.differs)

    cdef inline bint match_originals(self, const double *values, Index d, Index first,
                                     Index count) noexcept nogil:
        cdef const double *originals = <double *>self.originals.data
        cdef bint equal = True
        cdef Index r
        for r in range(count):
            equal &= are_equal(Row(values + r * d, NULL, d),
                               Row(originals + self.distinct_of[first + r] * d, NULL, d))
        return equal

    cdef void sort_shares(self) noexcept nogil:
        cdef int32_t *ends = self.share_ends
        cdef Index part, i
        for i in range(count_of(&self.n_tallies)):
            ends[self.tallies[i].key + 1] += 1
        for i in range(self.distinct.n_samples):
            ends[i + 1] += ends[i]
        for part in range(self.n_parts):
            for i in range(self.part_starts[part], self.part_starts[part] + self.part_sizes[part]):
                self.shares[ends[self.tallies[i].key]] = Share(part, self.tallies[i].count)
                ends[self.tallies[i].key] += 1

    cdef void spread_part(self, Index part) noexcept nogil:
        cdef Index i
        for i in range(part * self.part_rows, self.stop_of(part)):
            self.labels[i] = self.distinct_labels[self.distinct_of[i]]


cdef void run_tally_part(void *owner, Index task, int thread) noexcept nogil:
    (<EqualRows>owner).tally_part(task, thread)


cdef void run_match_part(void *owner, Index task, int thread) noexcept nogil:
    (<EqualRows>owner).match_part(task, thread)


cdef void run_spread_part(void *owner, Index task, int thread) noexcept nogil:
    (<EqualRows>owner).spread_part(task)
