"""What a fitted model's clusters hold."""

from collections import defaultdict
from collections.abc import Iterator
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from kmeans_core._analysis.tables import Columns
from kmeans_core._data import frames
from kmeans_core._data.arrays import as_array, is_readable, is_tensor, plain
from kmeans_core._data.pages import gives_slices
from kmeans_core._data.samples import read_samples
from kmeans_core._data.sparse import is_sparse
from kmeans_core._data.table import in_memory, labels_within, read_table
from kmeans_core._engines.cpu.nearest_rows import nearest_rows
from kmeans_core._engines.cpu.queries import distances_to_own
from kmeans_core._engines.cpu.sums import cluster_means
from kmeans_core._estimator import CenterEstimator
from kmeans_core._parameters import check_parameters
from kmeans_core._typing import Floats, Indices, Labels, TableLike

MISSING = {"None", "nan", "<NA>", "NaT"}


def final_step(model: Any, X: TableLike) -> tuple[CenterEstimator, TableLike]:
    """The clusterer at the end of a model or Pipeline, and X as that clusterer sees it.

    A frame may have more columns than the model was fitted on.
    """
    X = _fitted_columns(model, in_memory(X))
    while isinstance(model, Pipeline):
        X, model = model[:-1].transform(X) if len(model) > 1 else X, model[-1]
    if not isinstance(model, CenterEstimator):
        raise TypeError(
            "model must be a kmeans_core estimator or a Pipeline that ends in one. "
            f"Got {type(model).__module__}.{type(model).__name__}."
        )
    return model, X


def _fitted_columns(model: Any, X: TableLike) -> TableLike:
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


def describe(model: Any, X: TableLike, sample_weight: ArrayLike | None = None) -> Columns:
    """A table with a row for each cluster of a fitted model, or of a Pipeline that ends in one.

    A frame may have more columns than the model was fitted on. Rows go to their predicted
    clusters; `BalancedKMeans` keeps its limits if X and the weights are those of its fit, in
    any order.

    Returns
    -------
    table : dict of arrays, which prints as a table
        `cluster`; `size`, in rows; `share` of the total weight; `spread`, the root mean squared
        distance to the centre as the clusterer sees it (for cosine, the mean of 1 - cos); and
        the cluster's centre in each column of X as given. That is the mean of its rows, leaving
        out missing values, or for text the most common value.
    """
    X = in_memory(X)
    clusterer, seen = final_step(model, X)
    samples, centers = clusterer._new_samples(seen, sample_weight)
    labels = clusterer._members(samples, centers)
    k, weights = len(centers), np.ones(len(labels)) if samples.weights is None else samples.weights
    distances = distances_to_own(samples, centers, labels)
    totals, mean_distance = np.bincount(labels, weights, k), _means(distances, labels, weights, k)
    table = Columns(
        cluster=np.arange(k),
        size=np.bincount(labels, minlength=k),
        share=totals / totals.sum(),
        spread=samples.metric.spread(mean_distance),
    )
    for name, values in _typical_values(X, labels, weights, k):
        while name in table:
            name += "_"
        table[name] = values
    return table


def _typical_values(
    X: TableLike, labels: Labels, weights: Floats, k: int
) -> Iterator[tuple[str, np.ndarray]]:
    if is_sparse(X):
        means, totals = cluster_means(read_samples(X, weights), labels, k)
        means = np.where(totals[:, None] > 0, means, np.nan)
        yield from ((f"x{j}", column) for j, column in enumerate(means.T))
        return
    for name, column in _named_columns(X):
        if is_readable(column.dtype) or column.dtype.isbuiltin == 2:
            yield name, _means(plain(column).astype(float), labels, weights, k)
        elif column.dtype.kind in "mM":
            ticks = np.where(np.isnat(column), np.nan, column.view(np.int64))
            yield name, _means(ticks, labels, weights, k).astype(column.dtype)
        else:
            yield name, _commonest(column, labels, weights, k)


def _named_columns(X: TableLike) -> Iterator[tuple[str, np.ndarray]]:
    if (frame := frames.as_frame(X)) is not None:
        labels = frame.labels
        for label, series in zip(labels, frame.columns.iter_columns(), strict=True):
            column = frames.any_column(series)
            if column.ndim == 1:
                yield str(label), column if frames.is_category(series) else _typed(column)
            else:
                names = labels_within(label, column)
                yield from zip(
                    names if len(labels) > 1 else _numbered(column), column.T, strict=True
                )
        return
    if isinstance(X, list | tuple) and not is_tensor(X[0]):
        matrix = np.array(X, dtype=object)
    else:
        matrix = as_array(X[:] if gives_slices(X) else X, "X")
        if matrix.ndim == 1 and np.ndim(matrix[0]) == 1:
            matrix = read_table(matrix).dense()
    if matrix.ndim == 2:  # a list of documents has no columns
        yield from zip(_numbered(matrix), map(_typed, matrix.T), strict=True)


def _numbered(matrix: np.ndarray) -> list[str]:
    return [f"x{j}" for j in range(matrix.shape[1])]


def _typed(column: np.ndarray) -> np.ndarray:
    """A column as numbers or as dates, if all the objects in it are such."""
    if column.dtype != object:
        return column
    present = np.fromiter((value if _is_present(value) else None for value in column), object)
    if all(isinstance(value, Number | np.bool_ | None) for value in present):
        return present.astype(float)
    return frames.as_times(present, np.equal(present, np.array(None)))


def _is_present(value: Any) -> bool:
    return isinstance(value, str) or str(value) not in MISSING


def _means(values: Floats, labels: Labels, weights: Floats, k: int) -> Floats:
    weights = np.where(np.isnan(values), 0, weights)
    with np.errstate(invalid="ignore"):
        sums = np.bincount(labels, np.where(weights > 0, values, 0) * weights, k)
        return sums / np.bincount(labels, weights, k)


def _commonest(values: np.ndarray, labels: Labels, weights: Floats, k: int) -> np.ndarray:
    counts: list[dict[str, float]] = [defaultdict(float) for _ in range(k)]
    for value, label, weight in zip(values, labels.tolist(), weights.tolist(), strict=True):
        if _is_present(value):
            counts[label][str(value)] += weight
    return np.array([max(count, key=count.__getitem__, default="") for count in counts])


def representatives(model: Any, X: TableLike, n: int = 5) -> Indices:
    """The positions in X of the `n` rows nearest each centre, nearest first.

    `model` is a fitted model or a Pipeline that ends in one. The result has a row for each
    cluster, and fewer than `n` columns only if X has fewer rows. The rows nearest the centre of a
    very small cluster can include members of others.
    """
    check_parameters("representatives", {"n": n})
    clusterer, seen = final_step(model, X)
    samples, centers = clusterer._new_samples(seen)
    return nearest_rows(samples, centers, min(int(n), samples.n_samples))
