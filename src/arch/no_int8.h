/* Products of int8 for the instruction sets that lack them, as two products of int16. */

enum { FAST_INT8 = 0 };

PRIMITIVE vint add_even_products(vint sum, vint a, vint b) {
    return add_pair_products(sum, a & 0xff00ff, (vint)((vshort)((vushort)b << 8) >> 8));
}
PRIMITIVE vint add_odd_products(vint sum, vint a, vint b) {
    return add_pair_products(sum, (vint)((vushort)a >> 8), (vint)((vshort)b >> 8));
}
PRIMITIVE vint add_quad_products(vint sum, vint a, vint b) {
    return add_odd_products(add_even_products(sum, a, b), a, b);
}
