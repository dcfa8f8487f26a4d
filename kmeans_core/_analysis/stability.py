"""Whether clusters come back (Hennig, "Cluster-wise assessment of cluster stability", 2007)."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from kmeans_core._analysis.models import final_step, overlaps
from kmeans_core._data.checks import require_rows
from kmeans_core._parameters import check_parameters
from kmeans_core._random import BorrowedState
from kmeans_core._typing import Floats, Labels, Seed, TableLike

N_REFITS = 20


def best_overlaps(labels: Labels, others: Labels, k: int) -> Floats:
    """Each cluster's largest Jaccard overlap with one of `others`, or NaN if it has no rows."""
    shared = overlaps(labels, others, (k, k))
    sizes = shared.sum(axis=1)
    unions = np.maximum(sizes[:, None] + shared.sum(axis=0) - shared, 1)
    return np.where(sizes > 0, (shared / unions).max(axis=1), np.nan)


def stability(model: Any, X: TableLike, random_state: Seed = None) -> Floats:
    """Each cluster's mean Jaccard overlap with its best match in refits on resampled rows.

    `model` is a fitted model or a Pipeline that ends in one. Its clusterer is refitted 20 times,
    each from a new seed and never from given centres. Over 0.85 is very stable, and under 0.6
    means that the cluster often dissolves. A cluster without rows gets 0.

    Parameters
    ----------
    model : estimator or Pipeline
        Fitted.
    X : table of shape (n_samples, n_features)
        An array, a sparse matrix, a frame or a tensor.
    random_state
        As in `KMeans`.

    Returns
    -------
    overlaps : float64 ndarray of shape (n_clusters,)

    Examples
    --------
    >>> X = np.repeat([[0], [9]], 50, axis=0)
    >>> stability(KMeans(2).fit(X), X).tolist()
    [1.0, 1.0]
    """
    settings = check_parameters("stability", {"random_state": random_state})
    clusterer, seen = final_step(model, X)
    samples, centers = clusterer._new_samples(seen)
    labels, k, n = clusterer._members(samples, centers), len(centers), samples.n_samples
    require_rows(n, k)
    fresh = clone(clusterer).set_params(n_clusters=k, callback=None, progress=False, verbose=0)
    if not (isinstance(fresh.init, str) or callable(fresh.init)):
        fresh.set_params(init="k-means++")
    rows, found = samples.matrix(), []
    with BorrowedState(settings.random_state) as rng, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a resample has fewer distinct rows
        for _ in range(N_REFITS):
            drawn = np.sort(rng.randint(n, size=n, dtype=np.int64))
            refit = fresh.set_params(random_state=rng.randint(2**31 - 1)).fit_predict(rows[drawn])
            distinct, firsts = np.unique(drawn, return_index=True)
            found.append(best_overlaps(labels[distinct], refit[firsts], k))
    return np.nansum(found, axis=0) / np.maximum(np.isfinite(found).sum(axis=0), 1)
