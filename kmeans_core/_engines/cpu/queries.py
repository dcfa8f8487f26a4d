"""Questions about rows and centres that take one pass and keep nothing."""

import numpy as np

from kmeans_core._backend import kernels
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.planning import screen_for_pass
from kmeans_core._engines.protocol import FarRow
from kmeans_core._typing import Floats, Labels

# Past these numbers of values, preparing the centres takes longer than the rest of a call on one
# row, and on a few.
VALUES_BESIDE_ONE_ROW, VALUES_BESIDE_FEW_ROWS = 20_000, 200_000
# Up to this many rows swap roles with the centres, if there are that many centres for each.
MAX_SWAPPED_ROWS, CENTERS_PER_ROW = 64, 8


def nearest(samples: Samples, centers: Floats) -> Labels:
    """Each row's nearest centre, or -1 if all its cells are missing."""
    if samples.n_samples == 1 and centers.size > VALUES_BESIDE_ONE_ROW:
        label = _nearest_to_one_row(samples, centers)
        if label is not None:
            return label
    return samples.unlabel_unobserved(_label(samples, centers))


def nearest_with_cost(samples: Samples, centers: Floats) -> tuple[Labels, float]:
    residuals = kernels.Residuals(samples.rows)
    return _label(samples, centers, residuals), residuals.total()


def nearest_with_distances(samples: Samples, centers: Floats) -> tuple[Labels, Floats]:
    residuals = kernels.Residuals(samples.rows, keep_distances=True)
    return _label(samples, centers, residuals), residuals.distances


def _label(
    samples: Samples, centers: Floats, residuals: "kernels.Residuals | None" = None
) -> Labels:
    n, k = samples.n_samples, len(centers)
    if centers.size > VALUES_BESIDE_FEW_ROWS and n <= min(MAX_SWAPPED_ROWS, k // CENTERS_PER_ROW):
        kept = _possibly_nearest(samples, centers)
        if kept is not None and len(kept) < k:
            prepared = kernels.Centers(centers[kept], samples.rows)
            return kept[screen_for_pass(samples, len(kept)).assign(prepared, residuals)]
    return screen_for_pass(samples, k).assign(samples.check_centers(centers), residuals)


def _with_roles_swapped(
    samples: Samples, centers: Floats
) -> tuple["kernels.Rows", "kernels.Centers"] | None:
    """Distances are symmetric, so the centres can be read in place, as if they were the rows.

    Here and in its callers, None leaves other input, and centres that deserve an error, to the
    usual path.
    """
    is_plain = not (samples.sparse or samples.metric.unit_rows or samples.rows.missing)
    if not is_plain or centers.shape[1] != samples.n_features:
        return None
    rows = kernels.DenseRows(centers, n_threads=samples.rows.n_threads)
    if samples.n_threads is None:
        rows.give_way()
    return rows, kernels.Centers(samples.rows.dense(range(samples.n_samples)), rows)


def _nearest_to_one_row(samples: Samples, centers: Floats) -> Labels | None:
    if centers.dtype != np.float32 or not (swapped := _with_roles_swapped(samples, centers)):
        return None
    (rows, point), zeros = swapped, np.zeros(len(centers), np.int32)
    rows.trusted = True
    distances = kernels.Residuals(rows, keep_distances=True).measure(point, zeros).distances
    usable = distances[distances.argmax()] < np.inf
    return np.array([distances.argmin()], np.int32) if usable else None


def _possibly_nearest(samples: Samples, centers: Floats) -> Labels | None:
    """The centres that float32 cannot rule out for every row."""
    if not (swapped := _with_roles_swapped(samples, centers)):
        return None
    try:
        squares = kernels.Pairwise(*swapped, single=True).matrix()
    except kernels.UnusableValueError:
        return None
    is_near = squares <= kernels.shortlist_limits(squares.min(axis=0))
    return np.unique(np.flatnonzero(is_near) // samples.n_samples).astype(np.int32)


def top_nearest(samples: Samples, centers: Floats, top: int) -> tuple[Labels, Floats]:
    """Each row's `top` nearest centres and their deciding distances, nearest first."""
    if top == 1:
        labels, distances = nearest_with_distances(samples, centers)
        return labels[:, None], distances[:, None]
    if top == 2 and isinstance(
        screen := screen_for_pass(samples, len(centers)), kernels.QuantizedScreen
    ):
        return screen.rank_two(samples.check_centers(centers))
    return kernels.TopNearest(samples.rows, samples.check_centers(centers), top).rank()


def distances_to(samples: Samples, centers: Floats) -> Floats:
    """Plain distances, or 1 - cos, from every row to every centre."""
    prepared, single = samples.check_centers(centers), samples.dtype == centers.dtype == np.float32
    distances = kernels.Pairwise(samples.rows, prepared, single=single, roots=True).matrix()
    if samples.fill is not None:  # as if the missing cells were like the observed ones
        counts = np.where(samples.observed.counts, samples.observed.counts, np.nan)
        distances *= np.sqrt(samples.n_features / counts).astype(distances.dtype)[:, None]
    return distances


def squared_distances_to(samples: Samples, centers: Floats) -> Floats:
    """Nearly the deciding distances, in float64, from every row to every centre."""
    return kernels.Pairwise(samples.rows, samples.check_centers(centers)).matrix()


def distances_to_own(samples: Samples, centers: Floats, labels: Labels) -> Floats:
    """Each row's deciding distance to the centre of its label."""
    residuals = kernels.Residuals(samples.rows, keep_distances=True)
    return residuals.measure(samples.check_centers(centers), labels).distances


def cost_of(samples: Samples, centers: Floats, labels: Labels) -> float:
    return kernels.Residuals(samples.rows).measure(samples.check_centers(centers), labels).total()


def farthest_rows(samples: Samples, centers: Floats, labels: Labels, count: int) -> list[FarRow]:
    """As `Engine.farthest`."""
    prepared = samples.check_centers(centers)
    # Block maxima narrow the search, so that no distance is kept for each row.
    peaks = kernels.Residuals(samples.rows, keep_peaks=True).measure(prepared, labels).block_peaks
    blocks = np.sort(np.argsort(-peaks, kind="stable")[:count])
    rows = (blocks[:, None] * kernels.BLOCK_ROWS + np.arange(kernels.BLOCK_ROWS)).ravel()
    rows = rows[rows < samples.n_samples]
    part = samples.subset(rows)
    residuals = kernels.Residuals(part.rows, keep_distances=True)
    distances = residuals.measure(prepared, labels[rows]).distances
    weights = np.ones(len(rows)) if part.weights is None else part.weights
    far = np.flatnonzero((distances > samples.metric.rounding) & (weights > 0))
    if len(blocks) == count:
        far = far[distances[far] >= peaks[blocks].min()]
    far = far[np.argsort(-distances[far], kind="stable")[:count]]
    columns = distances[far], rows[far], labels[rows[far]], weights[far]
    return list(map(FarRow, *(column.tolist() for column in columns)))


def totals_by_label(labels: Labels, values: Floats | None, n_clusters: int) -> Floats:
    """Each cluster's sum of the values, or its number of rows."""
    return np.bincount(labels, values, n_clusters).astype(float, copy=False)


def fold_into_means(batch: Samples, labels: Labels, means: Floats, counts: Floats) -> None:
    """Add labelled rows of positive weight to float64 running means and counts, in place."""
    kernels.RunningMeans().fold(batch.rows, labels, means, counts)
