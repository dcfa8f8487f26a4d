"""The function interface. On plain arrays it does not import scikit-learn."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core._algorithms.fit import Settings, fit
from kmeans_core._algorithms.monitor import Callback
from kmeans_core._algorithms.seeding import Init, plusplus_rows
from kmeans_core._data.checks import Floats, Indices, Labels, Table, as_centers, as_labels
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.queries import nearest_with_distances, top_nearest
from kmeans_core._parameters import check_parameters
from kmeans_core._random import BorrowedState, Seed


def k_means(
    X: Table,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    init: Init = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    verbose: int = False,
    tol: float = 1e-4,
    random_state: Seed = None,
    copy_x: bool = True,
    algorithm: str = "lloyd",
    return_n_iter: bool = False,
    metric: str = "euclidean",
    max_samples: float | None = None,
    refine: int = False,
    order: str | None = None,
    max_memory: float | None = None,
    n_threads: int | None = None,
    callback: Callback | None = None,
    progress: bool = False,
) -> tuple[Any, ...]:
    """Cluster the rows of X. The options are those of `KMeans`.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
    labels : ndarray of shape (n_samples,)
    inertia : float
    n_iter : int
        Only with `return_n_iter=True`.
    """
    options = dict(locals())
    check_parameters("k_means", options)
    settings = Settings._make(options[name] for name in Settings._fields)
    run = fit(X, sample_weight, settings)
    return tuple(run) if return_n_iter else run[:3]


def kmeans_plusplus(
    X: Table,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    x_squared_norms: ArrayLike | None = None,
    random_state: Seed = None,
    n_local_trials: int | None = None,
    n_threads: int | None = None,
) -> tuple[Floats, Indices]:
    """Pick starting centres among the rows of X by greedy k-means++.

    Each centre is the best of `n_local_trials` candidates, by default 2 + ln(n_clusters).
    `x_squared_norms` is accepted as in scikit-learn, but not needed.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
    indices : ndarray of shape (n_clusters,)
        The row of each centre. Rows of weight zero are never picked.
    """
    check_parameters("kmeans_plusplus", locals())
    samples = Samples(X, sample_weight, n_threads=n_threads)
    samples.require_rows(n_clusters)
    if x_squared_norms is not None and np.shape(x_squared_norms)[:1] != (samples.n_samples,):
        raise ValueError(f"The length of x_squared_norms should be n_samples={samples.n_samples}.")
    with BorrowedState(random_state) as rng:
        rows = plusplus_rows(
            samples.drop_unused_columns(), int(n_clusters), rng, int(n_local_trials or 0)
        )
    return samples.take(rows), rows


def assign(
    X: Table,
    centers: Table,
    top: int | None = None,
    *,
    metric: str = "euclidean",
    n_threads: int | None = None,
) -> tuple[Labels, Floats]:
    """Find each row's nearest centre, or its `top` nearest, the lowest index on a tie.

    Returns
    -------
    labels : int32 ndarray of shape (n_samples,), or (n_samples, top), nearest first
    distances : float64 ndarray of the same shape
        Squared Euclidean distances, or 1 - cos with `metric="cosine"`.
    """
    check_parameters("assign", locals())
    samples = Samples(X, None, metric, n_threads)
    centers = as_centers(centers, "centers", samples.cosine)
    if top is not None and top > len(centers):
        raise ValueError(f"top={top} exceeds the number of centres, {len(centers)}.")
    labels, distances = (
        top_nearest(samples, centers, top) if top else nearest_with_distances(samples, centers)
    )
    if samples.cosine:
        distances *= 0.5
    return labels, distances


def update(
    X: Table,
    labels: ArrayLike,
    n_clusters: int,
    sample_weight: ArrayLike | None = None,
    *,
    n_threads: int | None = None,
) -> tuple[Floats, Floats]:
    """Take the weighted mean of each cluster, from exact sums.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
        A cluster without weight has a centre of zeros.
    weights : float64 ndarray of shape (n_clusters,)
        Each cluster's total weight, or its number of rows.
    """
    check_parameters("update", locals())
    samples = Samples(X, sample_weight, n_threads=n_threads)
    labels = as_labels(labels, samples.n_samples, n_clusters)
    sums = samples.new_sums(n_clusters, samples.dtype)
    sums.recount(labels)
    return sums.means(), sums.weights * samples.weight_unit
