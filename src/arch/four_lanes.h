/* What the instruction sets with 128-bit vectors share. */

PRIMITIVE vint shuffled(vint a, const int32_t *order) {
    return (vint){a[order[0]], a[order[1]], a[order[2]], a[order[3]]};
}
PRIMITIVE vint compress(vint a, uint64_t bits, const int32_t *orders) {
    return shuffled(a, orders + 4 * bits);
}
PRIMITIVE vfloat look_up(const float *table, vint i) {
    return (vfloat){table[i[0] & 7], table[i[1] & 7], table[i[2] & 7], table[i[3] & 7]};
}
PRIMITIVE vdouble load_first_d(const double *p, int count) { return (vdouble){p[0], 0}; }
PRIMITIVE vdouble load_widened(const float *p) { return (vdouble){p[0], p[1]}; }
PRIMITIVE vint negate_quad_sums(vint a) { return -a; }
PRIMITIVE vint join_quad_sums(vint total, vint a) { return total + a; }
