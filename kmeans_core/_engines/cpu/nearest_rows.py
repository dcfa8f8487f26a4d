"""The rows nearest each centre."""

import numpy as np

from kmeans_core._backend import kernels
from kmeans_core._data.samples import Samples
from kmeans_core._typing import Floats, Indices

DISTANCES_AT_ONCE = 1 << 21
# Ties can make a candidate of every pair.
CANDIDATES_AT_ONCE = 1 << 16


def nearest_rows(samples: Samples, centers: Floats, count: int) -> Indices:
    """`count` rows for each centre, nearest first, the earliest on a tie."""
    k, prepared = len(centers), samples.check_centers(centers)
    rows, distances = np.zeros((k, count), np.intp), np.full((k, count), np.inf)
    step = max(count, DISTANCES_AT_ONCE // k)
    for first in range(0, samples.n_samples, step):
        part = samples.subset(np.arange(first, min(first + step, samples.n_samples)))
        rough = kernels.Pairwise(part.rows, prepared, single=True).matrix()
        with np.errstate(over="ignore"):
            last = distances[:, -1] if first else np.partition(rough, count - 1, axis=0)[count - 1]
            limits = kernels.shortlist_limits(last.astype(np.float32))
        pairs = np.flatnonzero(rough <= limits)
        for start in range(0, len(pairs), CANDIDATES_AT_ONCE):
            near, owners = np.divmod(pairs[start : start + CANDIDATES_AT_ONCE], k)
            residuals = kernels.Residuals(part.subset(near).rows, keep_distances=True)
            found = residuals.measure(prepared, owners.astype(np.int32)).distances
            is_nearer = found < distances[owners, -1]
            _merge(rows, distances, owners[is_nearer], first + near[is_nearer], found[is_nearer])
    return rows


def _merge(
    rows: Indices, distances: Floats, owners: Indices, new_rows: Indices, new_distances: Floats
) -> None:
    """Merge new rows into their owners' lists, in place."""
    changed, n = np.unique(owners), rows.shape[1]
    owners = np.r_[changed.repeat(n), owners]
    found = np.r_[distances[changed].ravel(), new_distances]
    order = np.lexsort((found, owners))
    kept = order[np.searchsorted(owners[order], changed)[:, None] + np.arange(n)]
    rows[changed], distances[changed] = np.r_[rows[changed].ravel(), new_rows][kept], found[kept]
