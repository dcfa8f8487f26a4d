# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False, auto_pickle=False, freethreading_compatible=True
"""All work on samples. Compiled once per instruction set; docs/design.md is the map.

Loops with a named step are written `for i from a <= i < b by step`, because Cython turns
`range` into a C loop only for a literal step.
"""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cython.parallel cimport prange, threadid
from libc.math cimport INFINITY, NAN, fabs, fma, frexp, ldexp, sqrt, sqrtf
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

import numpy as np

cnp.import_array()

ctypedef Py_ssize_t Index

include "base/vectors.pxi"
include "runtime/arena.pxi"
include "runtime/tasks.pxi"
include "base/distance.pxi"
include "runtime/selection.pxi"
include "data/rows.pxi"
include "data/sources.pxi"
include "data/centers.pxi"
include "data/stats.pxi"
include "update/sums.pxi"
include "update/running_means.pxi"
include "data/rescaling.pxi"
include "assign/screen.pxi"
include "assign/low_dim/boxes.pxi"
include "assign/low_dim/leaves.pxi"
include "assign/low_dim/screen.pxi"
include "assign/quantized/int16.pxi"
include "assign/quantized/int8.pxi"
include "assign/quantized/rows.pxi"
include "seeding/quantized.pxi"
include "assign/quantized/groups.pxi"
include "assign/quantized/bounds.pxi"
include "assign/quantized/screen.pxi"
include "pairwise/pairwise.pxi"
include "assign/floats/screen.pxi"
include "seeding/seeder.pxi"
include "solvers/optimal_1d.pxi"
include "solvers/flow.pxi"
include "pairwise/silhouette.pxi"
