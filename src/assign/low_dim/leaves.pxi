# Rows in lanes: kernels on a leaf, which is LEAF rows in float32, transposed.
#
# Centres are broadcast, and each row's two least values stay in registers, with the number of
# the candidate in their lowest bits. They are compared as integers, which leaves the multipliers
# free. At distance r, the expansion |x|**2 + |c|**2 - 2 x.c errs by (d + 6) u (4 |x|**2 + 3 r**2).
# Differences take longer, and r errs by only u (2 |x| + (d + 3) r).

cdef enum LeafMethod:
    BY_EXPANSION
    BY_DIFFERENCES
    BY_OBSERVED_DIFFERENCES  # NaN in the leaf is a missing cell


cdef Tolerance difference_tolerance(Rescaling rescaling, float error_scale) noexcept:
    """Of `leaf_distances`."""
    cdef float roundoff = error_scale * UNIT_ROUNDOFF
    return Tolerance(relative=(rescaling.n_features + DIFFERENCE_ROUNDINGS) * roundoff,
                     per_norm=DIFFERENCE_ROUNDINGS_PER_NORM * roundoff, floor=rescaling.floor,
                     per_square=0)


cdef inline void leaf_distances(const float *leaf, Index d, const float *center,
                                vfloat *out) noexcept nogil:
    cdef vfloat offset
    cdef Index j, v
    for v in range(LEAF_VECTORS):
        offset = load(leaf + v * LANES) - splat(center[0])
        out[v] = offset * offset
    for j in range(1, d):
        for v in range(LEAF_VECTORS):
            offset = load(leaf + j * LEAF + v * LANES) - splat(center[j])
            out[v] = multiply_add(offset, offset, out[v])


cdef inline void leaf_observed_distances(const float *leaf, Index d, const float *first,
                                         const float *second, vfloat *out) noexcept nogil:
    """For two centres."""
    cdef vfloat x, offset
    cdef Index j, v
    for v in range(2 * LEAF_VECTORS):
        out[v] = splat(0)
    for j in range(d):
        for v in range(LEAF_VECTORS):
            x = load(leaf + j * LEAF + v * LANES)
            offset = where_observed(x, x - splat(first[j]))
            out[v] = multiply_add(offset, offset, out[v])
            offset = where_observed(x, x - splat(second[j]))
            out[LEAF_VECTORS + v] = multiply_add(offset, offset, out[LEAF_VECTORS + v])


cdef inline void leaf_squares(const float *leaf, Index d, vfloat *out,
                              bint missing) noexcept nogil:
    cdef vfloat x
    cdef Index j, v
    for v in range(LEAF_VECTORS):
        out[v] = splat(0)
    for j in range(d):
        for v in range(LEAF_VECTORS):
            x = load(leaf + j * LEAF + v * LANES)
            x = where_observed(x, x) if missing else x
            out[v] = multiply_add(x, x, out[v])


cdef inline void leaf_expansions(const float *leaf, Index d, const float *first,
                                 const float *second, const vfloat *squares,
                                 vfloat *out) noexcept nogil:
    """The expansions for two centres, each given as -2 c followed by |c|**2."""
    cdef vfloat x
    cdef Index j, v
    for v in range(LEAF_VECTORS):
        out[v], out[LEAF_VECTORS + v] = squares[v] + splat(first[d]), squares[v] + splat(second[d])
    for j in range(d):
        for v in range(LEAF_VECTORS):
            x = load(leaf + j * LEAF + v * LANES)
            out[v] = multiply_add(x, splat(first[j]), out[v])
            out[LEAF_VECTORS + v] = multiply_add(x, splat(second[j]), out[LEAF_VECTORS + v])


cdef inline uint64_t screen_leaf(const float *leaf, Index d, LeafMethod method,
                                 const float *centers, const int32_t *candidates, Index count,
                                 const Margins *margins, int32_t *labels,
                                 float *limits) noexcept nogil:
    """Write the place of each row's best candidate, and return a bit for each close call.

    `limits` gets the value past which a centre is surely farther than the best.
    Candidates are followed by the number of a centre that is infinitely far.
    """
    cdef vfloat[2 * LEAF_VECTORS] values
    cdef vfloat[LEAF_VECTORS] squares
    cdef vint[LEAF_VECTORS] best, second
    cdef int32_t number_mask = (1 << bit_length(count)) - 1
    cdef vfloat least, limit, stretch = splat(1 + margins.relative + number_mask * NUMBER_MARGIN)
    cdef vint value
    cdef uint64_t close = 0
    cdef Index together = 1 if method == BY_DIFFERENCES else 2, i, c, v
    leaf_squares(leaf, d, squares, method == BY_OBSERVED_DIFFERENCES)
    for v in range(LEAF_VECTORS):
        best[v] = second[v] = bits_of(splat(INFINITY))
    for i from 0 <= i < count by together:
        if method == BY_EXPANSION:
            leaf_expansions(leaf, d, centers + candidates[i] * (d + 1),
                            centers + candidates[i + 1] * (d + 1), squares, values)
        elif method == BY_OBSERVED_DIFFERENCES:
            leaf_observed_distances(
                leaf, d, centers + candidates[i] * d, centers + candidates[i + 1] * d, values)
        else:
            leaf_distances(leaf, d, centers + candidates[i] * d, values)
        for v in range(LEAF_VECTORS):
            for c in range(together):
                value = bits_of(values[c * LEAF_VECTORS + v]) & splat_i(~number_mask) | splat_i(
                    i + c)
                second[v] = minimum_i(second[v], maximum_i(value, best[v]))
                best[v] = minimum_i(value, best[v])
    for v in range(LEAF_VECTORS):
        store_i(labels + v * LANES, best[v] & splat_i(number_mask))
        # Negative values sort backwards as integers, but they are all close calls anyway.
        least = magnitude(from_bits(best[v]))
        limit = multiply_add(squares[v], splat(margins.per_square), splat(margins.floor))
        limit = pick(less(squares[v] + least, splat(LARGEST_SQUARE)),
                     multiply_add(least, stretch, limit), splat(INFINITY))
        store(limits + v * LANES, limit)
        close |= not_beyond(from_bits(second[v]), limit) << v * LANES
    return close


cdef Index shortlist_row(const float *row, Index d, const float *columns, Index n_clusters,
                         float limit, int32_t *out) noexcept nogil:
    """List the centres within a limit of one row of a leaf. `columns` has the centres in lanes."""
    cdef Index count = 0, c, j
    cdef vfloat square, offset
    for c from 0 <= c < n_clusters by LANES:
        square = splat(0)
        for j in range(d):
            offset = splat(row[j * LEAF]) - load(columns + c * d + j * LANES)
            square = multiply_add(offset, offset, square)
        count += list_bits(
            not_beyond(square, splat(limit)) & first_bits(n_clusters - c), c, out + count)
    return count


cdef inline void name_candidates(int32_t *labels, const int32_t *candidates,
                                 Index count) noexcept nogil:
    """Turn a leaf's places in the list of candidates into numbers of centres."""
    cdef Index r
    if count < 8:
        for r from 0 <= r < LEAF by LANES:
            store(<float *>labels + r, look_up(<const float *>candidates, load_i(labels + r)))
    else:
        for r in range(LEAF):
            labels[r] = candidates[min(labels[r], count)]
