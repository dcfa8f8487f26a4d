"""The function interface. On plain arrays it does not import scikit-learn."""

from typing import Any, Literal, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core import _defaults as default
from kmeans_core._algorithms.kmeans import fit_kmeans
from kmeans_core._algorithms.seeding import plusplus_rows
from kmeans_core._data.checks import as_centers, as_labels, require_rows
from kmeans_core._data.samples import read_samples
from kmeans_core._engines.cpu.merged import merging_engine
from kmeans_core._engines.cpu.queries import nearest_with_distances, top_nearest
from kmeans_core._engines.cpu.sums import cluster_means
from kmeans_core._parameters import check_parameters
from kmeans_core._random import BorrowedState
from kmeans_core._typing import (
    Algorithm,
    Callback,
    Floats,
    Indices,
    Init,
    Labels,
    MetricName,
    Missing,
    Order,
    Seed,
    Starts,
    TableLike,
)


class FitOptions(TypedDict, total=False):
    """The options of `k_means` that do not change the type of its result."""

    sample_weight: ArrayLike | None
    init: Init
    n_init: Starts
    max_iter: int
    verbose: int
    tol: float
    random_state: Seed
    copy_x: bool
    algorithm: Algorithm
    metric: MetricName
    missing: Missing
    max_samples: float | None
    refine: int
    order: Order
    max_memory: float | None
    n_threads: int | None
    callback: Callback | None
    progress: bool


@overload
def k_means(
    X: TableLike,
    n_clusters: int,
    *,
    return_n_iter: Literal[False] = False,
    **options: Unpack[FitOptions],
) -> tuple[Floats, Labels, float]: ...
@overload
def k_means(
    X: TableLike, n_clusters: int, *, return_n_iter: Literal[True], **options: Unpack[FitOptions]
) -> tuple[Floats, Labels, float, int]: ...
@overload
def k_means(
    X: TableLike, n_clusters: int, *, return_n_iter: bool, **options: Unpack[FitOptions]
) -> tuple[Any, ...]: ...
def k_means(
    X: TableLike,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    init: Init = default.INIT,
    n_init: Starts = default.N_INIT,
    max_iter: int = default.MAX_ITER,
    verbose: int = False,
    tol: float = default.TOL,
    random_state: Seed = None,
    copy_x: bool = True,
    algorithm: Algorithm = default.ALGORITHM,
    return_n_iter: bool = False,
    metric: MetricName = default.METRIC,
    missing: Missing = default.MISSING,
    max_samples: float | None = None,
    refine: int = False,
    order: Order = None,
    max_memory: float | None = None,
    n_threads: int | None = None,
    callback: Callback | None = None,
    progress: bool = False,
) -> tuple[Any, ...]:
    """Cluster the rows of X. The options are those of `KMeans`.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        An array, a sparse matrix, a frame or a tensor.
    n_clusters : int
        The number of centres.
    sample_weight : array of shape (n_samples,) or None, default=None
        The weight of each row.
    return_n_iter : bool, default=False
        Also return the number of iterations.
    init, n_init, max_iter, verbose, tol, random_state, copy_x, algorithm, metric, missing
        As in `KMeans`.
    max_samples, refine, order, max_memory, n_threads, callback, progress
        As in `KMeans`.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
    labels : ndarray of shape (n_samples,)
    inertia : float
    n_iter : int
        Only with `return_n_iter=True`.

    Examples
    --------
    >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
    >>> centers, labels, inertia = k_means(X, 2, order="center", random_state=0)
    >>> labels.tolist(), inertia
    ([0, 0, 1, 1], 4.0)
    """
    run, _ = fit_kmeans(
        X, sample_weight, check_parameters("k_means", locals() | {"compute_labels": True})
    )
    return tuple(run) if return_n_iter else run[:3]


def kmeans_plusplus(
    X: TableLike,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    x_squared_norms: ArrayLike | None = None,
    random_state: Seed = None,
    n_local_trials: int | None = None,
    n_threads: int | None = None,
    metric: MetricName = default.METRIC,
) -> tuple[Floats, Indices]:
    """Pick starting centres among the rows of X by greedy k-means++.

    Each centre is the best of `n_local_trials` candidates, by default 2 + ln(n_clusters).
    `x_squared_norms` is accepted as in scikit-learn, but not needed. With `metric="cosine"`, the
    centres have unit length and all-zero rows are never picked.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        An array, a sparse matrix, a frame or a tensor.
    n_clusters : int
        The number of centres.
    sample_weight : array of shape (n_samples,) or None, default=None
        The weight of each row.
    x_squared_norms : array of shape (n_samples,) or None, default=None
    n_local_trials : int or None, default=None
    random_state, n_threads, metric
        As in `KMeans`.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
    indices : ndarray of shape (n_clusters,)
        The row of each centre. Rows of weight zero are never picked.

    Examples
    --------
    >>> centers, rows = kmeans_plusplus([[0], [0], [9]], 2)
    >>> sorted(centers.tolist())
    [[0.0], [9.0]]
    """
    settings = check_parameters("kmeans_plusplus", locals())
    samples, k = read_samples(X, sample_weight, metric, settings.n_threads), settings.n_clusters
    require_rows(samples.n_samples, k)
    if x_squared_norms is not None and np.shape(x_squared_norms)[:1] != (samples.n_samples,):
        raise ValueError(f"The length of x_squared_norms should be n_samples={samples.n_samples}.")
    engine = merging_engine(samples.drop_unused_columns().for_training(), k)
    with BorrowedState(settings.random_state) as rng:
        rows = plusplus_rows(engine, k, rng, settings.n_local_trials)
    return samples.take(rows), rows


def assign(
    X: TableLike,
    centers: TableLike,
    top: int | None = None,
    *,
    metric: MetricName = default.METRIC,
    missing: Missing = default.MISSING,
    n_threads: int | None = None,
) -> tuple[Labels, Floats]:
    """Find each row's nearest centre, or its `top` nearest, the lowest index on a tie.

    With `missing="ignore"`, distances sum the observed cells, and a row without any gets -1.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        An array, a sparse matrix, a frame or a tensor.
    centers : table of shape (n_clusters, n_features)
    top : int or None, default=None
        How many centres to give for each row.
    metric, missing, n_threads
        As in `KMeans`.

    Returns
    -------
    labels : int32 ndarray of shape (n_samples,), or (n_samples, top), nearest first
    distances : float64 ndarray of the same shape
        Squared Euclidean distances, or 1 - cos with `metric="cosine"`.

    Examples
    --------
    >>> labels, distances = assign([[1], [7]], [[0], [10]])
    >>> labels.tolist(), distances.tolist()
    ([0, 1], [1.0, 9.0])
    """
    settings = check_parameters("assign", locals())
    samples = read_samples(X, None, metric, settings.n_threads, missing=missing)
    centers = as_centers(centers, "centers", samples.metric, samples.header)
    if top is not None and top > len(centers):
        raise ValueError(f"top={top} exceeds the number of centres, {len(centers)}.")
    labels, distances = (
        top_nearest(samples, centers, top) if top else nearest_with_distances(samples, centers)
    )
    if samples.metric.user_scale != 1:
        distances *= samples.metric.user_scale
    return samples.unlabel_unobserved(labels), distances


def update(
    X: TableLike,
    labels: ArrayLike,
    n_clusters: int,
    sample_weight: ArrayLike | None = None,
    *,
    n_threads: int | None = None,
    metric: MetricName = default.METRIC,
) -> tuple[Floats, Floats]:
    """Take the weighted mean of each cluster, from exact sums.

    With `metric="cosine"` it is the mean direction, of unit length, and all-zero rows have no
    weight.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        An array, a sparse matrix, a frame or a tensor.
    labels : array of shape (n_samples,)
        Integers from 0 to n_clusters - 1.
    n_clusters : int
        The number of centres.
    sample_weight : array of shape (n_samples,) or None, default=None
        The weight of each row.
    n_threads, metric
        As in `KMeans`.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
        A cluster without weight has a centre of zeros.
    weights : float64 ndarray of shape (n_clusters,)
        Each cluster's total weight, or its number of rows.

    Examples
    --------
    >>> centers, weights = update([[1], [3], [9]], [0, 0, 1], 2)
    >>> centers.tolist(), weights.tolist()
    ([[2.0], [9.0]], [2.0, 1.0])
    """
    settings = check_parameters("update", locals())
    samples = read_samples(X, sample_weight, metric, settings.n_threads).without_zero_rows()
    labels = as_labels(labels, samples.n_samples, settings.n_clusters)
    means, weights = cluster_means(samples, labels, settings.n_clusters)
    return means, weights * samples.weight_unit
