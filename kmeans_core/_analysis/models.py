"""Fitted models and Pipelines, as the analyses take them."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from kmeans_core._algorithms.numbering import cheapest_ranking
from kmeans_core._data import frames
from kmeans_core._data.table import in_memory
from kmeans_core._engines.cpu.nearest_rows import nearest_rows
from kmeans_core._estimator import CenterEstimator
from kmeans_core._parameters import check_parameters
from kmeans_core._typing import Indices, Labels, TableLike

FULLEST_DIVISOR = 4


def check_order(model: Any, X: Any) -> None:
    if not hasattr(model, "fit") and hasattr(X, "fit"):
        raise TypeError("The model comes first, and X second.")


def last_step(model: Any, X: TableLike) -> tuple[Any, TableLike]:
    """The estimator at the end of a model or Pipeline, and X as that estimator sees it.

    A frame may have more columns than the model was fitted on.
    """
    check_order(model, X)
    X = fitted_columns(model, in_memory(X))
    while isinstance(model, Pipeline):
        X, model = model[:-1].transform(X) if len(model) > 1 else X, model[-1]
    return model, X


def final_step(model: Any, X: TableLike) -> tuple[CenterEstimator, TableLike]:
    """`last_step`, for calls that need one of this package's estimators."""
    model, X = last_step(model, X)
    if not isinstance(model, CenterEstimator):
        raise TypeError(
            "model must be a kmeans_core estimator or a Pipeline that ends in one. "
            f"Got {type(model).__module__}.{type(model).__name__}."
        )
    return model, X


def fitted_columns(model: Any, X: TableLike) -> TableLike:
    names, frame = getattr(model, "feature_names_in_", None), frames.as_frame(X)
    if frame is None:
        return X
    if names is None:
        return _lone_vectors(X, frame) if isinstance(model, CenterEstimator) else X
    labels = set(frame.labels)
    # A column of vectors has a name for each place.
    wanted = dict.fromkeys(name if name in labels else name.rpartition("[")[0] for name in names)
    return frames.select(X, list(wanted)) if wanted.keys() < labels else X


def _lone_vectors(X: TableLike, frame: frames.Frame) -> TableLike:
    """A fit on one column of vectors records no name, so take the only such column there is."""
    heads = zip(frame.labels, frame.columns.head(1).iter_columns(), strict=True)
    vectors = [label for label, head in heads if frames.any_column(head).ndim == 2]
    return frames.select(X, vectors) if len(vectors) == 1 and not frame.is_series else X


def labels_of(estimator: Any, X: TableLike) -> np.ndarray:
    """The cluster of each row, by any library's fitted clusterer. A negative one is none."""
    if isinstance(estimator, CenterEstimator):
        return estimator._members(*estimator._new_samples(X))
    if hasattr(estimator, "predict"):
        return np.asarray(estimator.predict(X))
    if len(getattr(estimator, "labels_", ())) == np.shape(X)[0]:
        return np.asarray(estimator.labels_)
    raise ValueError(f"{type(estimator).__name__} cannot predict, so it must be fitted on X.")


def overlaps(first: Labels, second: Labels, shape: tuple[int, int]) -> Indices:
    """How many rows have each pair of labels. Those outside `shape` are left out."""
    kept = (first >= 0) & (first < shape[0]) & (second >= 0) & (second < shape[1])
    pairs = first[kept].astype(np.intp) * shape[1] + second[kept]
    return np.bincount(pairs, minlength=shape[0] * shape[1]).reshape(shape)


def align(model: Any, old_model: Any, X: TableLike) -> Any:
    """Renumber a fitted model or Pipeline in place, and return it.

    As many rows of X as can be keep the number that `old_model` gives them. The two may have
    different scalers, columns and numbers of clusters.

    Parameters
    ----------
    model : estimator or Pipeline
        Fitted.
    old_model : estimator or Pipeline
        Fitted, by this package or another.
    X : table of shape (n_samples, n_features)
        An array, a sparse matrix, a frame or a tensor.

    Returns
    -------
    model : estimator or Pipeline

    Examples
    --------
    >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
    >>> model = KMeans(2, order="center", random_state=0).fit(X)
    >>> align(model, KMeans.from_centers([[9, 0], [1, 0]]), X).labels_.tolist()
    [1, 1, 0, 0]
    """
    clusterer, seen = final_step(model, X)
    new, old = labels_of(clusterer, seen), labels_of(*last_step(old_model, X))
    k = len(clusterer.cluster_centers_)
    # Half a row in all settles ties in favour of the present numbers.
    clusterer._renumber(cheapest_ranking(-overlaps(old, new, (k, k)) - np.eye(k) / (2 * k)))
    return model


def representatives(model: Any, X: TableLike, n: int = 5) -> Indices:
    """The positions in X of the `n` rows nearest each centre, nearest first.

    `model` is a fitted model or a Pipeline that ends in one. The result has a row for each
    cluster, and fewer than `n` columns only if X has fewer rows. The rows nearest the centre of a
    very small cluster can include members of others. With missing cells, they come from the
    quarter of the rows that lack the fewest.

    Parameters
    ----------
    model : estimator or Pipeline
        Fitted.
    X : table of shape (n_samples, n_features)
        An array, a sparse matrix, a frame or a tensor.
    n : int, default=5
        The rows for each cluster.

    Returns
    -------
    rows : ndarray of shape (n_clusters, n)

    Examples
    --------
    >>> representatives(KMeans.from_centers([[0], [9]]), [[8], [1], [0]], 1).tolist()
    [[2], [0]]
    """
    check_parameters("representatives", {"n": n})
    clusterer, seen = final_step(model, X)
    samples, centers = clusterer._new_samples(seen)
    n = min(int(n), samples.observed_part().n_samples)
    if samples.fill is None:
        return nearest_rows(samples, centers, n)
    # The fewer cells a row has, the nearer it would seem.
    counts = samples.observed.counts
    fewest = np.sort(counts)[-max(n, len(counts) // FULLEST_DIVISOR)]
    rows = np.flatnonzero(counts >= max(fewest, 1))
    return rows[nearest_rows(samples.subset(rows), centers, n)]
