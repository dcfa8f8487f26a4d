"""Silhouettes (Rousseeuw, 1987), with scikit-learn's signatures."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmeans_core import _defaults as default
from kmeans_core._data.checks import as_vector
from kmeans_core._data.samples import read_samples
from kmeans_core._engines.cpu.silhouettes import silhouettes
from kmeans_core._parameters import check_parameters
from kmeans_core._random import lasting_state
from kmeans_core._typing import Floats, Indices, Seed, TableLike

OWN_METRICS = {"euclidean": "euclidean", "l2": "euclidean", "cosine": "cosine"}
# A sampled cluster needs this many rows for a distance within it.
FEWEST_SAMPLED = 2


def silhouette_samples(
    X: TableLike,
    labels: ArrayLike,
    *,
    metric: Any = default.METRIC,
    n_threads: int | None = None,
    **kwds: Any,
) -> Floats:
    """Each row's (b - a) / max(a, b), or 0 if it is alone in its cluster.

    a is its mean distance to the rest of its cluster, and b its least mean distance to another.
    Metrics other than "euclidean" and "cosine", with `kwds`, are passed to scikit-learn.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        An array, a sparse matrix, a frame or a tensor.
    labels : array of shape (n_samples,)
        The cluster of each row, as numbers or text.
    metric : str or callable, default="euclidean"
        Any that scikit-learn takes.
    n_threads
        As in `KMeans`.
    **kwds
        For the metric.

    Returns
    -------
    silhouettes : ndarray of shape (n_samples,)

    Examples
    --------
    >>> silhouette_samples([[0], [1], [5]], [0, 0, 1]).round(2).tolist()
    [0.8, 0.75, 0.0]
    """
    settings = check_parameters("silhouette_samples", {"n_threads": n_threads})
    return _silhouettes(X, labels, metric, kwds, settings.n_threads)


def silhouette_score(
    X: TableLike,
    labels: ArrayLike,
    *,
    metric: Any = default.METRIC,
    sample_size: int | None = None,
    random_state: Seed = None,
    n_threads: int | None = None,
    **kwds: Any,
) -> float:
    """The mean of `silhouette_samples`, over a random sample if `sample_size` is given.

    The sample is scikit-learn's. If it misses a cluster, two rows of that cluster are added
    for the others to be measured against, and are left out of the mean.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        An array, a sparse matrix, a frame or a tensor.
    labels : array of shape (n_samples,)
        The cluster of each row, as numbers or text.
    metric : str or callable, default="euclidean"
        Any that scikit-learn takes.
    sample_size : int or None, default=None
    random_state, n_threads
        As in `KMeans`.
    **kwds
        For the metric.

    Returns
    -------
    score : float

    Examples
    --------
    >>> round(silhouette_score([[0], [1], [5]], [0, 0, 1]), 2)
    0.52
    """
    settings = check_parameters(
        "silhouette_score",
        {"sample_size": sample_size, "random_state": random_state, "n_threads": n_threads},
    )
    values = _silhouettes(
        X, labels, metric, kwds, settings.n_threads, settings.sample_size, settings.random_state
    )
    return float(values.mean(dtype=float))


def _silhouettes(
    X: TableLike,
    labels: ArrayLike,
    metric: Any,
    kwds: dict[str, Any],
    n_threads: int | None,
    sample_size: int | None = None,
    seed: Seed = None,
) -> Floats:
    is_own = _is_own(metric, kwds)
    samples = read_samples(X, None, OWN_METRICS[metric] if is_own else default.METRIC, n_threads)
    codes, rows = _codes(labels, samples.n_samples), None
    if sample_size is not None:
        rows = sample_covering(codes, sample_size, lasting_state(seed).permutation(len(codes)))
        samples, codes = samples.subset(rows), _codes(codes[rows], len(rows))
    if is_own:
        return silhouettes(samples, codes).astype(samples.dtype, copy=False)[:sample_size]
    # The public name may be this very function, under `patch_sklearn`.
    from sklearn.metrics.cluster._unsupervised import silhouette_samples as theirs

    matrix = samples.matrix()
    if rows is not None and isinstance(metric, str) and metric == "precomputed":
        matrix = matrix[:, rows]
    return theirs(matrix, codes, metric=metric, **kwds)[:sample_size]


def _is_own(metric: Any, kwds: dict[str, Any]) -> bool:
    return isinstance(metric, str) and metric in OWN_METRICS and kwds.keys() <= {"n_jobs"}


def _codes(labels: ArrayLike, n_samples: int) -> Indices:
    labels = as_vector(labels, "labels")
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
