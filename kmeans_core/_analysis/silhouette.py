"""Silhouettes (Rousseeuw, 1987), with scikit-learn's signatures."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmeans_core._backend import kernels
from kmeans_core._data.checks import Floats, Indices, Table, result_dtype
from kmeans_core._data.samples import Samples
from kmeans_core._parameters import check_parameters
from kmeans_core._random import Seed, lasting_state

OWN_METRICS = {"euclidean": "euclidean", "l2": "euclidean", "cosine": "cosine"}
BLOCK_ROWS = 512
BLOCK_BYTES = 24 << 20
# Wide sparse rows take smaller blocks, which use fewer columns.
WIDE_BLOCK_ROWS, FEWEST_WIDE_COLUMNS = 128, 1024
# Fixed, so that the order of the sums does not depend on the number of threads.
N_PARTS = 64
# A sampled cluster needs this many rows for a distance within it.
FEWEST_SAMPLED = 2


def silhouette_samples(
    X: Table,
    labels: ArrayLike,
    *,
    metric: Any = "euclidean",
    n_threads: int | None = None,
    **kwds: Any,
) -> Floats:
    """Each row's (b - a) / max(a, b), or 0 if it is alone in its cluster.

    a is its mean distance to the rest of its cluster, and b its least mean distance to another.
    Metrics other than "euclidean" and "cosine", with `kwds`, are passed to scikit-learn.
    """
    if not _is_own(metric, kwds):
        from sklearn import metrics

        return metrics.silhouette_samples(X, labels, metric=metric, **kwds)
    check_parameters("silhouette_samples", {"n_threads": n_threads})
    samples = Samples(X, None, OWN_METRICS[metric], n_threads)
    return silhouettes(samples, _codes(labels, samples.n_samples)).astype(samples.dtype, copy=False)


def silhouette_score(
    X: Table,
    labels: ArrayLike,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: Seed = None,
    n_threads: int | None = None,
    **kwds: Any,
) -> float:
    """The mean of `silhouette_samples`, over a random sample if `sample_size` is given.

    The sample is scikit-learn's. If it misses a cluster, two rows of that cluster are added
    for the others to be measured against, and are left out of the mean.
    """
    check_parameters(
        "silhouette_score",
        {"sample_size": sample_size, "random_state": random_state, "n_threads": n_threads},
    )
    if sample_size is None:
        values = silhouette_samples(X, labels, metric=metric, n_threads=n_threads, **kwds)
        return float(values.mean(dtype=float))
    from sklearn.utils import _safe_indexing, indexable

    (X,) = indexable(X)
    codes = _codes(labels, X.shape[0] if hasattr(X, "shape") else len(X))
    rows = sample_covering(codes, sample_size, lasting_state(random_state).permutation(len(codes)))
    part = _safe_indexing(X, rows)
    if isinstance(metric, str) and metric == "precomputed":
        part = _safe_indexing(part, rows, axis=1)
    values = silhouette_samples(part, codes[rows], metric=metric, n_threads=n_threads, **kwds)
    return float(values[:sample_size].mean(dtype=float))


def _is_own(metric: Any, kwds: dict[str, Any]) -> bool:
    return isinstance(metric, str) and metric in OWN_METRICS and kwds.keys() <= {"n_jobs"}


def _codes(labels: ArrayLike, n_samples: int) -> Indices:
    labels = np.asarray(labels)
    if labels.shape not in ((n_samples,), (n_samples, 1)):
        raise ValueError(f"labels has shape {labels.shape}, but X has {n_samples} rows.")
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise ValueError("labels contains NaN or infinity.")
    names, codes = np.unique(labels.ravel(), return_inverse=True)
    if not 1 < len(names) < n_samples:
        raise ValueError(
            f"Number of labels is {len(names)}. Valid values are 2 to n_samples - 1 (inclusive)"
        )
    return codes


def sample_covering(codes: NDArray[np.integer], size: int, shuffled: Indices) -> Indices:
    """The first `size` of the shuffled rows, then a few of each cluster that those miss."""
    sample, rest = shuffled[:size], shuffled[size:]
    rest = rest[~np.isin(codes[rest], codes[sample])]
    rest = rest[np.argsort(codes[rest], kind="stable")]
    rank = np.arange(len(rest)) - np.searchsorted(codes[rest], codes[rest])
    return np.r_[sample, rest[rank < FEWEST_SAMPLED]]


def silhouettes(samples: Samples, codes: NDArray[np.integer]) -> Floats:
    """float64 silhouettes for labels that use every number from 0 up."""
    samples = samples.drop_unused_columns()
    if not samples.cosine:
        samples.survey()
    order, ends = np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))
    block_rows = _block_rows(samples, len(ends))
    ordered = samples.matrix()[order] if _is_wide(samples) else None
    sums = kernels.Silhouette(
        codes[order].astype(np.int32), ends, block_rows, N_PARTS, samples.n_threads
    )
    for first in range(0, samples.n_samples, block_rows):
        if ordered is None:
            later = samples.subset(order[first:], weighted=False)
        else:
            later = Samples(
                _as_block_sees(ordered, first, block_rows), None, samples.metric, samples.n_threads
            )
        block = later.take(range(min(block_rows, later.n_samples)))
        table = kernels.Centers(block, later.rows)
        sums.add_block(
            first, kernels.Pairwise(later.rows, table, samples.dtype == np.float32, True)
        )
    values = np.empty(samples.n_samples)
    values[order] = sums.values()
    return values


def _is_wide(samples: Samples) -> bool:
    """Whether making a block dense in all columns would cost more than its products."""
    return samples.sparse and samples.n_features > max(FEWEST_WIDE_COLUMNS, samples.n_samples)


def _block_rows(samples: Samples, n_clusters: int) -> int:
    most, n_columns = BLOCK_ROWS, samples.n_features
    if _is_wide(samples):
        longest = max(int(np.diff(samples.X.indptr).max()), 1)
        most = min(WIDE_BLOCK_ROWS, max(math.isqrt(BLOCK_BYTES // (24 * longest)), 1))
        n_columns = min(n_columns, most * longest)
    return int(np.clip(BLOCK_BYTES // (24 * n_columns + 8 * (n_clusters + N_PARTS)), 1, most))


def _as_block_sees(X: Table, first: int, size: int) -> Table:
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
        np.insert(values[kept].astype(result_dtype(X)), ends[1:], lengths),
        np.insert(columns[kept], ends[1:], len(used)),
        ends + np.arange(n + 1),
    )
    return csr_array(parts, (n, len(used) + 1))
