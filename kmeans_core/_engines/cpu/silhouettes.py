"""Silhouettes, a block of rows at a time against all later rows."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmeans_core._backend import kernels
from kmeans_core._data.checks import refuse_degenerate
from kmeans_core._data.samples import Samples
from kmeans_core._data.table import Table
from kmeans_core._typing import Floats

BLOCK_ROWS = 512
BLOCK_BYTES = 24 << 20
# Larger blocks are whole panels of this many rows, and may take this many bytes a value of X.
PANEL_ROWS, BYTES_PER_VALUE = 32, 2
# Wide sparse rows take smaller blocks, which use fewer columns.
WIDE_BLOCK_ROWS, FEWEST_WIDE_COLUMNS = 128, 1024
# Fixed, so that the order of the sums does not depend on the number of threads.
N_PARTS = 64
# float32 holds the distances, and their sums, of values that lie between these.
FLOAT32_RANGE = 1e-30, 1e30


def silhouettes(samples: Samples, codes: NDArray[np.integer]) -> Floats:
    """float64 silhouettes for labels that use every number from 0 up."""
    samples, single = samples.drop_unused_columns(), samples.dtype == np.float32
    if not samples.metric.unit_rows:
        refuse_degenerate(samples.stats, samples.metric)
        single &= FLOAT32_RANGE[0] < samples.value_range.largest_value < FLOAT32_RANGE[1]
    order, ends = np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))
    ordered = samples.matrix()[order] if _is_wide(samples) else None
    block_rows = _block_rows(samples, ordered, len(ends))
    sums = kernels.Silhouette(
        codes[order].astype(np.int32), ends, block_rows, N_PARTS, samples.rows.n_threads
    )
    for first in range(0, samples.n_samples, block_rows):
        if ordered is None:
            later = samples.subset(order[first:], weighted=False)
        else:
            seen = Table(_as_block_sees(ordered, first, block_rows))
            later = Samples(seen, None, samples.metric, samples.n_threads)
        prepared = kernels.Centers(later.take(range(min(block_rows, later.n_samples))), later.rows)
        sums.add_block(first, kernels.Pairwise(later.rows, prepared, single=single, roots=True))
    values = np.empty(samples.n_samples)
    values[order] = sums.values()
    return values


def _is_wide(samples: Samples) -> bool:
    """Whether making a block dense in all columns would cost more than its products."""
    return samples.sparse and samples.n_features > max(FEWEST_WIDE_COLUMNS, samples.n_samples)


def _block_rows(samples: Samples, wide_rows: Any, n_clusters: int) -> int:
    most, n_columns = BLOCK_ROWS, samples.n_features
    if wide_rows is not None:
        longest = max(int(np.diff(wide_rows.indptr).max()), 1)
        most = min(WIDE_BLOCK_ROWS, max(math.isqrt(BLOCK_BYTES // (24 * longest)), 1))
        n_columns = min(n_columns, most * longest)
    n_bytes = max(BLOCK_BYTES, BYTES_PER_VALUE * samples.n_values)
    size = int(np.clip(n_bytes // (24 * n_columns + 8 * (n_clusters + N_PARTS)), 1, most))
    return size // PANEL_ROWS * PANEL_ROWS or size


def _as_block_sees(X: Any, first: int, size: int) -> Any:
    """Sparse rows from `first` on, in the columns that the first `size` of them use.

    One more column holds the length of the rest, which keeps every distance to those rows.
    """
    from scipy.sparse import csr_array

    n, start = X.shape[0] - first, X.indptr[first]
    starts, values = X.indptr[first:] - start, X.data[start:]
    used = np.unique(X.indices[start : X.indptr[first + min(size, n)]])
    places = np.full(X.shape[1], len(used), np.int32)
    places[used] = np.arange(len(used))
    columns = places[X.indices[start:]]
    rest = np.where(columns == len(used), values, 0).astype(float)
    lengths = np.sqrt(csr_array((rest * rest, columns, starts), (n, len(used) + 1)).sum(axis=1))
    kept = np.flatnonzero(columns < len(used))
    ends = kept.searchsorted(starts)
    parts = (
        np.insert(values[kept].astype(float), ends[1:], lengths),
        np.insert(columns[kept], ends[1:], len(used)),
        ends + np.arange(n + 1),
    )
    return csr_array(parts, (n, len(used) + 1))
