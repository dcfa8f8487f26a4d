# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False, auto_pickle=False, freethreading_compatible=True
"""All work on samples. Compiled once per instruction set; docs/design.md is the map.

Loops with a named step are written `for i from a <= i < b by step`, because Cython turns
`range` into a C loop only for a literal step. Lists are filled with `out[count] = item` and then
`count += keeps`, because the CPU could not predict a branch there.
"""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cython.parallel cimport prange, threadid
from libc.float cimport FLT_MIN
from libc.math cimport INFINITY, NAN, fabs, fma, frexp, ldexp, sqrt, sqrtf
from libc.stdint cimport (INT32_MAX, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t,
                          uint64_t)
from libc.stdlib cimport abort
from libc.string cimport memcmp, memcpy, memset

import numpy as np

from kmeans_core._typing import ValueRange

cnp.import_array()

ctypedef Py_ssize_t Index

# A file may use only those above it.

# What everything is built from.
include "base/vectors.pxi"
include "base/atomics.pxi"
include "base/constants.pxi"
include "base/error_bounds.pxi"
include "base/tolerance.pxi"
include "base/double_double.pxi"
include "base/distance.pxi"

# Memory, threads and lists.
include "runtime/machine.pxi"
include "runtime/arena.pxi"
include "runtime/errands.pxi"
include "runtime/courtesy.pxi"
include "runtime/tasks.pxi"
include "runtime/selection.pxi"

# Rows and centres as kernels see them.
include "data/formats.pxi"
include "data/rows.pxi"
include "data/sources.pxi"
include "data/centers.pxi"
include "data/residuals.pxi"
include "data/observed.pxi"
include "data/stats.pxi"
include "data/rescaling.pxi"
include "data/equal_rows.pxi"

# Means.
include "update/limbs.pxi"
include "update/moves.pxi"
include "update/sums.pxi"
include "update/running_means.pxi"

# Distances from every row to every centre.
include "pairwise/tiles.pxi"
include "pairwise/sparse_origin.pxi"
include "pairwise/pairwise.pxi"
include "pairwise/strips.pxi"
include "pairwise/ranks.pxi"
include "pairwise/top_nearest.pxi"
include "pairwise/silhouette.pxi"

# Labels.
include "assign/screen.pxi"
include "assign/low_dim/boxes.pxi"
include "assign/low_dim/leaves.pxi"
include "assign/low_dim/screen.pxi"
include "assign/center_leaves.pxi"
include "assign/quantized/int16.pxi"
include "assign/quantized/int8.pxi"
include "assign/quantized/rows.pxi"
include "assign/quantized/groups.pxi"
include "assign/quantized/drift.pxi"
include "assign/quantized/bounds.pxi"
include "assign/quantized/close_calls.pxi"
include "assign/quantized/screen.pxi"
include "assign/floats/screen.pxi"

# Starting centres.
include "seeding/scorer.pxi"
include "seeding/low_dim.pxi"
include "seeding/row_panels.pxi"
include "seeding/quantized.pxi"
include "seeding/floats.pxi"
include "seeding/sparse.pxi"
include "seeding/totals.pxi"
include "seeding/close_trials.pxi"
include "seeding/seeder.pxi"
include "seeding/merged.pxi"

# Problems other than Lloyd's.
include "solvers/optimal_1d.pxi"
include "solvers/short_lines.pxi"
include "solvers/neighbors.pxi"
include "solvers/move_queue.pxi"
include "solvers/flow.pxi"

# For tests.
include "probes.pxi"
