"""`kmeans_1d`: the optimal bins of one line of values, or of every line of an array."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core._algorithms.optimal_1d import optimal_centers
from kmeans_core._data.arrays import as_array, plain
from kmeans_core._data.checks import (
    MIN_SPREAD,
    as_vector,
    check_weights_range,
    require_rows,
    too_small,
)
from kmeans_core._data.samples import Samples, read_samples
from kmeans_core._data.sparse import is_sparse
from kmeans_core._data.table import in_memory, read_table
from kmeans_core._engines.cpu.line import MAX_SHORT_LINE, solve_short_lines
from kmeans_core._engines.cpu.queries import nearest_with_cost
from kmeans_core._memory import SMALL_COPY_BYTES
from kmeans_core._parameters import check_parameters
from kmeans_core._typing import Floats, Labels
from kmeans_core._warnings import warn_of_unused_clusters

# The kernel for short lines sums in float64, so it takes weights only within this ratio.
WEIGHT_RANGE = 1e10


class Breaks(NamedTuple):
    """The result of `kmeans_1d`.

    Attributes
    ----------
    centers, labels, edges, inertia
        As `kmeans_1d` describes them.

    Examples
    --------
    >>> kmeans_1d([1, 3, 10], 2).centers.tolist()
    [2.0, 10.0]
    """

    centers: Floats
    labels: Labels
    edges: Floats
    inertia: Any  # a float, or with `axis` an array


def kmeans_1d(
    x: ArrayLike,
    n_clusters: int,
    sample_weight: ArrayLike | None = None,
    *,
    axis: int | None = None,
    n_threads: int | None = None,
) -> Breaks:
    """Cluster numbers with the least possible sum of squares, in O(n) memory.

    `x` is a vector or a single column. With `axis` it is any array, each line along that axis is
    a problem of its own, and the other axes come first in every result. `sample_weight` then has
    the length of a line, or broadcasts to `x`. A line without any weight is solved as if its
    weights were equal, and has inertia 0.

    Parameters
    ----------
    x : array
    n_clusters : int
        The number of centres.
    sample_weight : array or None, default=None
    axis : int or None, default=None
    n_threads
        As in `KMeans`.

    Returns
    -------
    centers : float64 ndarray of shape (n_clusters,)
        In ascending order. The last repeats if distinct values run out.
    labels : int32 ndarray of shape (n_samples,)
    edges : float64 ndarray of shape (n_clusters + 1,)
        The least value, the points halfway between centres, and the largest value.
    inertia : float

    Examples
    --------
    >>> kmeans_1d([1, 2, 10, 12, 30], 3).edges.tolist()
    [1.0, 6.25, 20.5, 30.0]
    """
    settings = check_parameters("kmeans_1d", locals())
    k, n_threads = settings.n_clusters, settings.n_threads
    if axis is None:
        table = read_table(x, "x", takes_vector=True)
        samples = read_samples(table, sample_weight, n_threads=n_threads)
        if samples.n_features != 1:
            raise ValueError(
                f"x must be a vector or one column, but has {samples.n_features} columns. "
                "Pass `axis` to solve each line of an array."
            )
        (centers, labels, inertia), column = _solve_line(samples, k), samples.matrix()
        found = Breaks(centers, labels, _edges(centers, column.min(), column.max()), inertia)
    elif is_sparse(x):
        raise ValueError("With `axis`, x must be dense. Pass x.toarray().")
    else:
        x = np.moveaxis(plain(as_array(in_memory(x), "x")), axis, -1)
        weights = None if sample_weight is None else _weights_like(x, sample_weight, axis)
        found = _solve_array(x, weights, k, n_threads)
    warn_of_unused_clusters(1 + int(np.count_nonzero(np.diff(found.centers), axis=-1).min()), k)
    return found


def _edges(centers: Floats, least: Any, most: Any) -> Floats:
    edges = np.empty((*centers.shape[:-1], centers.shape[-1] + 1))
    edges[..., 0], edges[..., -1] = least, most
    edges[..., 1:-1] = centers[..., :-1] / 2 + centers[..., 1:] / 2
    return edges


def _solve_line(samples: Samples, k: int) -> tuple[Floats, Labels, float]:
    require_rows(samples.n_samples, k)
    centers = optimal_centers(samples.for_training(), k)
    labels, cost = nearest_with_cost(samples, centers)
    return centers.ravel(), labels, samples.to_inertia(cost)


def _weights_like(x: np.ndarray, sample_weight: ArrayLike, axis: int) -> np.ndarray:
    """Checked weights in the shape of x, whose `axis` has been moved to the end."""
    weights = as_vector(sample_weight, "sample_weight")
    if weights.dtype.kind not in "fiub":
        weights = weights.astype(float)
    shape = np.moveaxis(x, -1, axis).shape
    try:
        if weights.shape != x.shape[-1:]:
            weights = np.moveaxis(np.broadcast_to(weights, shape), axis, -1)
    except ValueError:
        raise ValueError(f"sample_weight has shape {weights.shape}, but x has {shape}.") from None
    check_weights_range(weights.min(), weights.max())
    return np.broadcast_to(weights, x.shape)


def _solve_array(x: np.ndarray, weights: Any, k: int, n_threads: int | None) -> Breaks:
    """Along the last axis, a slab at a time, since lining a slab up may copy it."""
    if not x.size:
        raise ValueError("x has no values.")
    require_rows(n := x.shape[-1], k)
    lead, step = x.shape[:-1], max(SMALL_COPY_BYTES // (8 * n), 64)
    whole = Breaks(
        np.empty((*lead, k)), np.empty(x.shape, np.int32), np.empty((*lead, k + 1)), np.empty(lead)
    )
    for slab in _slabs(lead, step):
        own = None if weights is None else weights[slab].reshape(-1, n)
        solved = _solve_lines(x[slab].reshape(-1, n), own, k, n_threads)
        for out, part in zip(whole, solved, strict=True):
            out[slab] = part.reshape(out[slab].shape)
    return whole


def _slabs(shape: tuple[int, ...], size: int) -> list[tuple[Any, ...]]:
    """Indices that cut an array of this shape into parts of at most `size` entries."""
    if not shape:
        return [(...,)]
    if step := size // math.prod(shape[1:]):
        return [(slice(first, first + step),) for first in range(0, shape[0], step)]
    return [(i, *rest) for i in range(shape[0]) for rest in _slabs(shape[1:], size)]


def _solve_lines(x: np.ndarray, weights: Any, k: int, n_threads: int | None) -> Breaks:
    lines = read_samples(read_table(x, "x"), n_threads=n_threads)
    is_even = weights is None or weights.max() <= WEIGHT_RANGE * float(
        weights.min(where=weights > 0, initial=weights.max())
    )
    if x.shape[1] <= MAX_SHORT_LINE and is_even:
        weight_rows = None if weights is None else read_samples(weights, n_threads=n_threads)
        centers, labels, inertia = solve_short_lines(lines, weight_rows, k)
    else:
        centers, labels, inertia = _solve_long_lines(lines, weights, k)
    edges = _edges(centers, lines.matrix().min(axis=1), lines.matrix().max(axis=1))
    ranges = edges[:, -1] - edges[:, 0]
    if ((ranges > 0) & (ranges < MIN_SPREAD)).any():
        raise too_small("a line of x")
    if not np.isfinite(inertia).all():
        raise ValueError("The inertia overflows float64. Rescale x or sample_weight.")
    return Breaks(centers, labels, edges, inertia)


def _solve_long_lines(lines: Samples, weights: Any, k: int) -> list[np.ndarray]:
    """The sweeps of a long line let go of the GIL, so each thread takes lines of its own."""
    lines.check_values()
    values = lines.matrix()

    def solve(i: int) -> tuple[Floats, Labels, float]:
        has_weight = weights is None or weights[i].any()
        own = weights[i] if has_weight and weights is not None else None
        centers, labels, inertia = _solve_line(
            read_samples(values[i, :, None], own, n_threads=1), k
        )
        return centers, labels, inertia * has_weight

    pool = ThreadPoolExecutor(lines.rows.n_threads)
    try:
        return list(map(np.array, zip(*pool.map(solve, range(len(values))), strict=True)))
    finally:
        pool.shutdown(cancel_futures=True)  # or Ctrl-C would wait for all lines
