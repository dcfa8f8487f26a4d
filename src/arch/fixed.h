/* Numbers that are not for tuning. The error bounds' own are in base/error_bounds.pxi. */
#ifndef KMEANS_CORE_FIXED_H
#define KMEANS_CORE_FIXED_H

#include "simd.h"

/* These fix the order of sums. Changing one changes results, and so the fingerprint. */
enum {
    PARTIAL_SUMS = 8,     /* of the deciding distance */
    BLOCK = 64,           /* rows whose costs are added first */
    BLOCKS_PER_TASK = 16, /* and blocks whose totals seeding adds next */
    TASK_ROWS = BLOCKS_PER_TASK * BLOCK,
    STATS_PARTS = 256,    /* the most parts whose squares are added for the variance */
    READ_SIZE = 1024,     /* values per read, and so per sum of those squares */
    EQUAL_ROWS_PARTS = 256,      /* whose totals seeding adds if equal rows are merged */
    MOST_TALLIED_ROWS = 1 << 15, /* in such a part */
    SHORT_LINE = 256,            /* the most values that the plain programme solves */
    FALL_BETWEEN_FRESH_TOTALS = 256,
};
_Static_assert(PARTIAL_SUMS == 8, "ordered_sum folds eight sums by hand");
_Static_assert(PARTIAL_SUMS % DOUBLE_LANES == 0, "the partial sums fill whole vectors");
_Static_assert(BLOCK == 64, "a uint64 has a bit for each row of a block");

/* Labels depend on these, through the proofs in docs/proofs.md or through a data layout. */
enum {
    INT16_NORM = 32000,     /* the length of a vector in int16 */
    INT8_OFFSET = 128,      /* added to rows in int8, which the instructions want unsigned */
    QUADS_PER_RUN = 16,     /* int8 columns, in fours, that are summed in 16 bits */
    PANEL_VECTORS = 2,
    PANEL = PANEL_VECTORS * LANES,
    N_EPOCHS = 8,           /* passes that a bound's lowest bits can tell apart */
    SUM_RUN = 64,           /* columns that the float tiles sum before they add to the total */
    MAX_BOX_FEATURES = 16,
    LOW_DIM_FEATURES = 64,
    LOW_DIM_CLUSTERS = 1 << 18,   /* their numbers must leave a float's value some bits */
    QUANTIZED_FEATURES = 1 << 18,
    RESCALING_SAMPLE = 27,
};
_Static_assert(PANEL_VECTORS == 2, "quantize packs two vectors of floats into one of int16");
_Static_assert(N_EPOCHS == 8, "look_up indexes eight floats, and SHRINK covers three bits");
_Static_assert(INT16_NORM + 512 / 2 < 32768 && QUANTIZED_FEATURES <= 512 * 512,
               "a rounded vector, longer by up to sqrt(d) / 2, must fit int16");
_Static_assert(2 * QUADS_PER_RUN % LANES == 0, "plan_int8 reads a run in whole vectors");
_Static_assert(RESCALING_SAMPLE == 27, "the median of medians takes a power of three");

#endif
