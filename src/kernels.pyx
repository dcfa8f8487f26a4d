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

include "simd.pxi"
include "memory.pxi"
include "threads.pxi"
include "distance.pxi"
include "select.pxi"
include "rows.pxi"
include "sources.pxi"
include "centers.pxi"
include "survey.pxi"
include "sums.pxi"
include "running.pxi"
include "frame.pxi"
include "screen.pxi"
include "boxes.pxi"
include "leaves.pxi"
include "lanes.pxi"
include "integers.pxi"
include "bytes.pxi"
include "integer_screen.pxi"
include "trials.pxi"
include "groups.pxi"
include "chunk.pxi"
include "panels.pxi"
include "pairwise.pxi"
include "ranking.pxi"
include "seeding.pxi"
include "line.pxi"
include "flow.pxi"
include "silhouette.pxi"
