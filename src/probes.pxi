# Each tile's raw values beside its tolerance, so that tests can hold it to its own bound.

cdef dict probe(Rescaling rescaling, Tolerance tolerance, values, norms):
    """`values` is [row, centre], and it and the rows' `norms` are rescaled by `scale`."""
    return {"values": np.asarray(values), "norms": np.asarray(norms), "scale": rescaling.scale,
            "tolerance": tolerance}


def probe_leaves(Rows rows not None, Centers centers not None, *, bint by_expansion):
    """By expansion, "tolerance" is the margin that two values' errors together must keep to."""
    cdef LowDimScreen screen = LowDimScreen(rows, keeps_state=True)
    cdef Index n = rows.n_samples, d = rows.n_features, first, c, r
    cdef double[:, ::1] values = np.empty((n, centers.n_clusters))
    cdef double[::1] norms = np.empty(n)
    cdef vfloat[2 * LEAF_VECTORS] found
    cdef vfloat[LEAF_VECTORS] squares
    cdef const float *leaf
    screen.spent = -INFINITY  # so that sorting never pays
    screen.assign(centers)
    for first from 0 <= first < n by LEAF:
        leaf = screen.kept_leaves + first * d
        leaf_squares(leaf, d, squares, False)
        for c in range(centers.n_clusters):
            if by_expansion:
                leaf_expansions(leaf, d, screen.expansions + c * (d + 1), screen.expansions,
                                squares, found)
            else:
                leaf_distances(leaf, d, screen.placed + c * d, found)
            for r in range(min(LEAF, n - first)):
                values[first + r, c] = (<float *>found)[r]
                norms[first + r] = sqrt((<float *>squares)[r])
    result = probe(screen.rescaling, difference_tolerance(screen.rescaling, 1), values, norms)
    if by_expansion:
        result["tolerance"] = screen.expansion_margins
    return result


def probe_integer_tiles(Rows rows not None, Centers centers not None):
    """The int16 tile's values, and under "int8_bounds" the int8 tile's lower bounds on them."""
    cdef Index n = rows.n_samples, k = centers.n_clusters, i, r, c
    cdef QuantizedRows copy = QuantizedRows(rows, 1LL << 60, 1)
    cdef Int16Panels panels = Int16Panels(copy.rescaling, k, LANES, 1)
    cdef Int8Panels int8_panels = int8_panels_like(panels, 1, 1)
    cdef double[:, ::1] values = np.empty((n, k)), bounds = np.empty((n, k))
    cdef double[::1] norms = np.empty(n)
    cdef uint8_t[::1] int8_values = np.empty(copy.width, np.uint8)
    cdef const int32_t *int16_row
    cdef const int32_t *int8_rows[TILE_ROWS]
    cdef const Int8Row *scales[TILE_ROWS]
    cdef Int8Row scale
    cdef vfloat[TILE_ROWS] lower
    cdef vint dots
    copy.pack_all()
    for c in range(k):
        put_center(panels, int8_panels, c, centers.center(c), 0)
    for r in range(TILE_ROWS):
        int8_rows[r], scales[r] = <int32_t *>&int8_values[0], &scale
    for i in range(n):
        int16_row = <int32_t *>(copy.integers + i * copy.width)
        to_int8(<int16_t *>int16_row, copy.width, copy.stored + i, INT8_OFFSET, &int8_values[0])
        scale, norms[i] = int8_row(copy.stored[i]), norm_of(copy.stored[i])
        for c in range(k):
            r = c // LANES * LANES
            int16_tile(&int16_row, &int16_row, 1, panels.panel(c // LANES), 1, panels.n_pairs,
                       &dots)
            values[i, c] = base_value(copy.stored[i]) + lane(
                panels.partial_values(r, dots, copy.stored[i].step), c - r)
            int8_panels.lower_values(int8_rows, scales, TILE_ROWS, r, 1, False, lower)
            bounds[i, c] = lane(lower[0], c - r)
    return {**probe(copy.rescaling, copy.tolerance, values, norms),
            "int8_bounds": np.asarray(bounds)}
