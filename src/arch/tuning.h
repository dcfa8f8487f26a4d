/* Numbers that decide only speed. Any values that pass the assertions give the same results. */
#ifndef KMEANS_CORE_TUNING_H
#define KMEANS_CORE_TUNING_H

#include "fixed.h"

/* Memory */
enum {
    CACHE_LINE = 64,
    PREFETCH_BYTES = 2048,        /* how far ahead to ask for memory */
    STRIDED_READ_ROWS = 16,       /* enough to use all of each column's cache line */
    TALLIES_AHEAD = 16,           /* whose slots in a hash table are asked for */
    PRIVATE_SUMS_BYTES = 8 << 20, /* past this, threads share out clusters and keep no own sums */
};
_Static_assert(CACHE_LINE >= VECTOR_BYTES, "a vector may be read past the end of a buffer");
_Static_assert((CACHE_LINE & (CACHE_LINE - 1)) == 0, "buffers are aligned with a mask");

/* Passes. Costs are rough counts of CPU cycles. */
enum { TASKS_PER_THREAD = 4, BATCHES_PER_THREAD = 16 };
static const double COST_WORTH_THE_GIL = 1e5; /* less is done without letting go of it */
static const double COST_WORTH_A_TEAM = 6e4, COST_PER_MEMBER = 100;
static const double LEAST_BATCH_COST = 1e4, MOST_BATCH_COST = 1e6;
static const double SECONDS_BETWEEN_SIGNAL_CHECKS = 0.05;

/* Giving way on a busy machine, in seconds */
static const double SHORTEST_STALL = 4e-4, LONGEST_STALLED_PASS = 0.1;
static const double FIRST_CREDIT = 5e-4, MOST_CREDIT = 0.012;
static const double CREDITED_SHARE = 0.25; /* of the time that a pass has saved */
static const double FIRST_PAUSE = 0.01, LONGEST_PAUSE = 0.25, PAUSE_GROWTH = 8;

/* The screen for few columns */
enum {
    LEAF_VECTORS = 4,
    LEAF = LEAF_VECTORS * LANES,
    MAX_SEGMENT = 1 << 15,    /* rows that are sorted together */
    SEGMENT_ROWS_PER_CLUSTER = 3,
    MAX_SEGMENT_BLOCKS = MAX_SEGMENT / BLOCK,
    EXPECTED_PASSES = 10,     /* that will repay the sorting */
    MAX_LEVELS = 8,           /* of boxes */
    SORTING_BYTES = 16 << 20, /* for all threads */
    SPLIT_SAMPLE = 32,        /* rows that choose the column to cut */
    FILTERED_TOGETHER = 4,    /* centres */
    MANY_CANDIDATES = 24,     /* enough for a close call to be worth a shortlist */
    MANY_CLOSE_CALLS = 4,     /* enough in one leaf to screen it again by differences */
};
_Static_assert(MAX_SEGMENT % TASK_ROWS == 0, "seeding totals whole stretches in a segment");
_Static_assert(MAX_SEGMENT / TASK_ROWS <= 64, "a uint64 has a bit for each stretch of a segment");
_Static_assert(BLOCK % LEAF == 0, "a block is whole leaves");
_Static_assert(MAX_SEGMENT <= 1 << 16, "a row's place in its segment is a uint16");
_Static_assert((int64_t)LEAF << 2 * MAX_LEVELS >= MAX_SEGMENT, "a level has 4 or more times fewer");
_Static_assert(FILTERED_TOGETHER <= LANES, "lists of candidates have a vector to spare");

/* The quantised screen */
enum {
    TILE_ROWS = 4,
    QUANTIZED_TASK_ROWS = 512,      /* at most */
    QUANTIZED_TASK_BYTES = 1 << 19, /* of int16 rows, at most */
    MIN_INT8_FEATURES = 48,
    MIN_INT8_GROUPS = 4,
    GROUP_PRODUCTS = 1024,          /* per row and group; with fewer, a bound saves too little */
    PASSING_GROUP_PRODUCTS = 4096,  /* the same for a screen that keeps no state */
    MAX_PASSING_GROUPS = 64,
    POWER_ITERATIONS = 3,           /* to find the axis along which to halve a group */
    CROWDING_PROBES = 8,            /* centres that are looked at for close neighbours */
    CROWDED_ERRORS = 48,            /* a neighbour is close within this many errors of the tile */
    CROWD = 8,                      /* close neighbours, on average, that repay float32 leaves */
    CROWDING_ROWS = 512,            /* fewer rows do not repay the look */
};
/* Both against measuring one row and one group in int16. */
static const double INT8_GAIN = 0.4, TO_INT8_COST = 0.4;
_Static_assert(TILE_ROWS >= 2 && BLOCK % TILE_ROWS == 0, "a block is whole tiles");
_Static_assert(QUANTIZED_TASK_ROWS % BLOCK == 0, "a task is whole blocks");
_Static_assert(MIN_INT8_GROUPS >= 2, "int8 serves the groups other than a row's own");

/* Seeding on the int16 copy */
enum {
    TILE_TRIALS = 5,
    SEEDING_TASK_VALUES = 1 << 17,
    INT16_PANEL_FEATURES = 256,    /* wider rows wait for memory, however they lie */
    INT16_PANEL_SEEDS = 6,         /* fewer do not repay the panels */
    SEEDS_BEFORE_INT8 = 24,        /* with fewer, int8 would let too many rows through */
    INT8_SEED_FEATURES = 8192,     /* beside int16 panels, this over d more seeds come first */
    PREFETCH_WORDS = 1024,         /* how far ahead int8 panels of the rows are fetched */
    CLEARED_SHARE = 3,             /* clearance beats panels if it leaves under 1 row in this many */
    SEEDS_BETWEEN_CLEARANCES = 8,  /* while they do not pay */
    CLOSE_TRIAL_FEATURES = 32,     /* from here, close trials are measured side by side */
};
_Static_assert((int)CLOSE_TRIAL_FEATURES > MAX_BOX_FEATURES, "sorted rows have other places");
_Static_assert(TILE_TRIALS == 5, "the panels of rows have tiles for up to five trials");
_Static_assert(BLOCK % PANEL == 0, "a block is whole panels");

/* The float tiles */
enum {
    PAIR_ROWS = 6,
    STRIP_ROWS = 8 * PAIR_ROWS,
    STRIP_VALUES = 1 << 16, /* distances that a thread holds at once */
    DIRECT_FEATURES = 24,   /* up to here, differences are as quick as products */
    MAX_OFFSET_COLUMNS = 256,
    MANY_TIES = 2,          /* with more, a sparse row looks for centres that it does not touch */
    MAX_INSERTED_TOP = 32,  /* a longer list of nearest centres is sorted by merging */
};
_Static_assert(STRIP_ROWS % PAIR_ROWS == 0, "a strip is whole tiles");

#endif
