# Bounding boxes over nearby rows, for few dimensions.
#
# A segment of rows is put in k-d order and cut into leaves. LANES boxes nest in each box of the
# level above, and are tested together, one to a lane. A box drops centre c when its pivot p,
# the centre nearest its middle m, is nearer all over the box (Kanungo and others, "An efficient
# k-means clustering algorithm", 2002). With half-widths h, that is when
#     |m - c|**2 - |m - p|**2 - 2 sum(h |c - p|)
# exceeds a margin for rounding, which docs/proofs.md derives.


cdef struct Tree:
    # The shape shared by all segments. Level 0 holds the leaves. A family is LANES sibling
    # boxes, stored as d vectors of middles and then d vectors of half-widths.
    int n_levels
    Index n_families
    Index[MAX_LEVELS] first_family
    Index[MAX_LEVELS] box_rows


cdef Tree plan_tree(Index n_rows) noexcept nogil:
    cdef Tree tree
    cdef Index rows = LEAF
    tree.n_levels = tree.n_families = 0
    while tree.n_levels == 0 or rows < n_rows:
        tree.first_family[tree.n_levels], tree.box_rows[tree.n_levels] = tree.n_families, rows
        rows *= LANES
        tree.n_families += ceil_div(n_rows, rows)
        tree.n_levels += 1
    return tree


cdef Index widest_column(const float *points, Index d, const int32_t *rows,
                         Index size) noexcept nogil:
    """The column of most variance in a sample. `points` may be read a vector past its end."""
    cdef Index count = SPLIT_SAMPLE, step = size // count, best = 0, j, i
    cdef vfloat first, offset, total, squares
    cdef float widest = 0
    for j from 0 <= j < d by LANES:
        first = load(points + rows[0] * d + j)
        total = squares = splat(0)
        for i in range(1, count):
            offset = load(points + rows[i * step] * d + j) - first
            total = total + offset
            squares = multiply_add(offset, offset, squares)
        squares = squares * splat(count) - total * total
        for i in range(min(LANES, d - j)):
            best = j + i if lane(squares, i) > widest else best
            widest = max(widest, lane(squares, i))
    return best


cdef void order_rows(const float *points, Index d, Keyed rows, Index size,
                     Keyed spare) noexcept nogil:
    """Put row numbers in k-d order, splitting only at the edges of boxes."""
    cdef Index half = LEAF, i
    cdef const float *column
    if size <= LEAF:
        return
    while 2 * half < size:
        half *= 2
    column = points + widest_column(points, d, rows.items, size)
    for i in range(size):
        rows.keys[i] = column[rows.items[i] * d]
    move_smallest_first(rows, size, half, spare)
    order_rows(points, d, rows, half, spare)
    order_rows(points, d, after(rows, half), size - half, spare)


cdef void fit_boxes(const Tree *tree, const float *leaves, Index d, Index size,
                    float *families) noexcept nogil:
    """Bound each leaf, then each family. Boxes hold the rows as they were before rounding."""
    cdef Index level, box, j, v, n_boxes, real
    cdef const float *source
    cdef float *target
    cdef vfloat low, high
    cdef float least, most
    for level in range(tree.n_levels):
        n_boxes = ceil_div(size, tree.box_rows[level])
        for box in range(round_up(n_boxes, LANES)):
            target = families + (tree.first_family[level] + box // LANES) * 2 * d * LANES
            # Spare lanes repeat the last box.
            real = min(box, n_boxes - 1)
            for j in range(d):
                if level == 0:
                    source = leaves + (real * d + j) * LEAF
                    low = high = load(source)
                    for v in range(1, LEAF_VECTORS):
                        low = minimum(low, load(source + v * LANES))
                        high = maximum(high, load(source + v * LANES))
                else:
                    source = families + (
                        (tree.first_family[level - 1] + real) * 2 * d + j) * LANES
                    low = load(source) - load(source + d * LANES)
                    high = load(source) + load(source + d * LANES)
                least, most = least_lane(low), -least_lane(splat(0) - high)
                if not_beyond(splat(LARGEST_SQUARE), magnitude(low) + magnitude(high)):
                    least, most = -LARGEST_SQUARE, LARGEST_SQUARE  # too wide to drop anything
                target[j * LANES + box % LANES] = 0.5 * least + 0.5 * most
                target[(d + j) * LANES + box % LANES] = (
                    0.5 * most - 0.5 * least + BOX_WIDENING * max(-least, most))


cdef struct Margins:
    # A squared distance s from a point x is surely less than any beyond
    # s (1 + relative) + per_square |x|**2 + floor.
    float relative
    float per_square
    float floor


cdef inline void filter_family(const float *family, Index d, const float *centers,
                               const int32_t *candidates, Index count, const Margins *margins,
                               float *scratch, int32_t *survives) noexcept nogil:
    """For each candidate, set a bit for each box of the family that must keep it."""
    cdef vfloat[MAX_BOX_FEATURES] pivot
    cdef vfloat[FILTERED_TOGETHER] sums
    cdef const float *together[FILTERED_TOGETHER]
    cdef vfloat nearest = splat(INFINITY), offset, half, limit
    cdef vint pivots = splat_i(0)
    cdef const float *center
    cdef Index i, j, c
    for i from 0 <= i < count by FILTERED_TOGETHER:
        for c in range(FILTERED_TOGETHER):
            together[c], sums[c] = centers + candidates[min(i + c, count - 1)] * d, splat(0)
        for j in range(d):
            for c in range(FILTERED_TOGETHER):
                offset = load(family + j * LANES) - splat(together[c][j])
                sums[c] = multiply_add(offset, offset, sums[c])
        for c in range(FILTERED_TOGETHER):
            store(scratch + (i + c) * LANES, sums[c])
            pivots = maximum_i(pivots, less(sums[c], nearest) & splat_i(i + c))
            nearest = minimum(sums[c], nearest)
    for i in range(LANES):
        center = centers + candidates[lane_i(pivots, i)] * d
        for j in range(d):
            (<float *>pivot)[j * LANES + i] = center[j]
    limit = multiply_add(nearest, splat(1 + margins.relative), splat(margins.floor))
    for j in range(d):
        offset, half = load(family + j * LANES), load(family + (d + j) * LANES)
        limit = multiply_add(offset * offset, splat(margins.per_square), limit)
        limit = multiply_add(half * half, splat(2 * margins.relative), limit)
    limit = pick(less(limit, splat(LARGEST_SQUARE)), limit, splat(INFINITY))
    for i from 0 <= i < count by FILTERED_TOGETHER:
        for c in range(FILTERED_TOGETHER):
            together[c], sums[c] = centers + candidates[min(i + c, count - 1)] * d, splat(0)
        for j in range(d):
            for c in range(FILTERED_TOGETHER):
                sums[c] = multiply_add(magnitude(splat(together[c][j]) - pivot[j]),
                                       load(family + (d + j) * LANES), sums[c])
        for c in range(FILTERED_TOGETHER):
            survives[i + c] = not_beyond(
                load(scratch + (i + c) * LANES) * splat(1 - margins.relative) - sums[c] - sums[c],
                limit)
    store_i(survives + count, splat_i(0))


cdef inline Index keep_survivors(const int32_t *candidates, const int32_t *survives, Index count,
                                 int box, int32_t *out) noexcept nogil:
    cdef Index n_kept = 0, i
    cdef vint bit = splat_i(1 << box)
    for i from 0 <= i < count by LANES:
        n_kept += keep_lanes(load_i(candidates + i),
                             mask_bits(equal_i(load_i(survives + i) & bit, bit)), out + n_kept)
    return n_kept
