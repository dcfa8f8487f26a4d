# The primitives of simd.h. The vector types pose as scalars so that Cython allows arithmetic
# on them, which the C compiler then does lane by lane.

cdef extern from "arch/simd.h" nogil:
    enum:
        VECTOR_BYTES
        LANES
        DOUBLE_LANES
        FAST_INT8

    ctypedef float vfloat
    ctypedef double vdouble
    ctypedef int vint

    vfloat splat(float x)
    vdouble splat_d(double x)
    vint splat_i(int32_t x)
    vfloat load(const float *p)
    vdouble load_d(const double *p)
    vint load_i(const int32_t *p)
    void store(float *p, vfloat a)
    void store_d(double *p, vdouble a)
    void store_i(int32_t *p, vint a)
    float lane(vfloat a, int i)
    double lane_d(vdouble a, int i)
    int32_t lane_i(vint a, int i)
    vint less(vfloat a, vfloat b)
    vint less_d(vdouble a, vdouble b)
    vfloat where_observed(vfloat x, vfloat a)
    vint equal_d(vdouble a, vdouble b)
    vint equal_i(vint a, vint b)
    vfloat pick(vint mask, vfloat a, vfloat b)
    vdouble pick_d(vint mask, vdouble a, vdouble b)
    vint pick_i(vint mask, vint a, vint b)
    vfloat magnitude(vfloat a)
    vdouble magnitude_d(vdouble a)
    vdouble clear_lowest_bit(vdouble a)
    vfloat to_float(vint a)
    vfloat to_floats(vdouble a, vdouble b)
    vfloat minimum(vfloat a, vfloat b)
    vfloat maximum(vfloat a, vfloat b)
    vdouble minimum_d(vdouble a, vdouble b)
    vdouble maximum_d(vdouble a, vdouble b)
    vint round_to_shorts(vfloat a, vfloat b)
    vint minimum_i(vint a, vint b)
    vint maximum_i(vint a, vint b)
    vfloat root(vfloat a)
    vdouble root_d(vdouble a)
    vfloat multiply_add(vfloat a, vfloat b, vfloat c)
    vdouble multiply_add_d(vdouble a, vdouble b, vdouble c)
    vint add_pair_products(vint total, vint a, vint b)
    vint add_quad_products(vint total, vint a, vint b)
    vint negate_quad_sums(vint a)
    vint join_quad_sums(vint total, vint a)
    vfloat pair_minima(vfloat a, vfloat b)
    float least_lane(vfloat a)
    uint64_t mask_bits(vint mask)
    vint bits_of(vfloat a)
    vfloat from_bits(vint a)
    vint compress(vint a, uint64_t bits, const int32_t *orders)
    vfloat look_up(const float *table, vint i)
    vdouble load_first_d(const double *p, int count)
    vdouble load_widened(const float *p)
    int bit_length(uint64_t x)
    int count_bits(uint64_t bits)
    int lowest_bit(uint64_t bits)
    void prefetch(const void *p)

cdef enum:
    ALL_LANES = (1 << LANES) - 1


cdef inline float lane_sum(vfloat a) noexcept nogil:
    cdef float[LANES] tree
    cdef int i
    for i in range(LANES // 2):
        tree[i] = lane(a, i) + lane(a, LANES // 2 + i)
    for i in range(LANES // 2 - 1):
        tree[LANES // 2 + i] = tree[2 * i] + tree[2 * i + 1]
    return tree[LANES - 2]


cdef inline vfloat least_of_each(const vfloat *vectors) noexcept nogil:
    """Lane i gets the least lane of vector i."""
    cdef vfloat[LANES] tree
    cdef int i
    for i in range(LANES // 2):
        tree[i] = pair_minima(vectors[2 * i], vectors[2 * i + 1])
    for i in range(LANES // 2 - 1):
        tree[LANES // 2 + i] = pair_minima(tree[2 * i], tree[2 * i + 1])
    return tree[LANES - 2]


cdef inline uint64_t not_beyond(vfloat values, vfloat limit) noexcept nogil:
    """A bit for each lane that does not exceed its limit. NaN rules nothing out."""
    return mask_bits(less(limit, values)) ^ ALL_LANES
