"""The choice of assignment strategy, and one-pass labelling. All strategies agree to the bit."""

import numpy as np

from kmeans_core._backend import kernels
from kmeans_core._data.checks import Floats, Labels
from kmeans_core._data.samples import Data

# Below this many (row, centre, column) steps a pass is shorter than a screen's set-up.
SMALL_PASS = 6_000
# Past this, copying the centres takes longer than the rest of a call on one row.
MANY_CENTER_VALUES = 20_000
# Past a float32 copy of this size, only rows of up to LEAN_LANE_FEATURES columns may have one.
SPARE_BYTES = 8 << 20
LEAN_LANE_FEATURES = 12
# Bytes per row: labels, their copy in the sums and the best start's; and the fewest bounds.
LABEL_BYTES, BOUND_BYTES = 12, 9
# Bytes per row beside its copy: for boxes, and for seeding with the bounds set aside.
BOX_BYTES, SEEDING_BYTES = 24, 120


def choose_screen(data: Data, n_clusters: int, resident: bool) -> "kernels.Screen":
    """`resident` says that many passes will follow, so that copies and bounds pay."""
    n, d = data.n_samples, data.n_features
    memory = data.memory - LABEL_BYTES * n
    resident = resident and memory >= BOUND_BYTES * n
    kind: type[kernels.Screen]
    if (
        n * n_clusters * data.rows.row_cost < SMALL_PASS * (1 if resident else 4)
        or n < 8
        or n_clusters == 1
    ):
        kind = kernels.Screen
    elif data.sparse:
        # A strip needs the centres transposed, which few rows do not repay.
        kind = kernels.StripScreen if n * data.rows.row_cost > d else kernels.Screen
    elif _suits_lanes(d, n_clusters) and (not resident or _lanes_fit(n, d, memory)):
        kind = kernels.LaneScreen
    elif d <= kernels.MAX_INTEGER_FEATURES:
        kind = kernels.PanelScreen
    else:
        kind = kernels.Screen
    return kind(data.rows, resident, 1, memory)


def _suits_lanes(d: int, k: int) -> bool:
    """Lanes cost least per row, and panels least per product. The border is measured."""
    return k <= kernels.MAX_NARROW_CLUSTERS and (d <= 10 or (d <= 64 and d * d * k <= 42_000))


def _lanes_fit(n: int, d: int, memory: int) -> bool:
    return n * (d - LEAN_LANE_FEATURES) <= SPARE_BYTES and n * (4 * d + BOX_BYTES) <= memory


def seeding_screen(data: Data, n_clusters: int, own: "kernels.Screen | None") -> "kernels.Screen":
    """A resident screen, the engine's `own` if it has one, unless a copy would not fit."""
    if not data.sparse and data.n_samples * (2 * data.n_features + SEEDING_BYTES) > data.memory:
        return kernels.StripScreen(data.rows, False)
    return own or choose_screen(data, n_clusters, resident=True)


def nearest(data: Data, centers: Floats, residuals: "kernels.Residuals | None" = None) -> Labels:
    """Each row's nearest centre, from one pass that keeps nothing."""
    if data.n_samples == 1 and centers.size > MANY_CENTER_VALUES and residuals is None:
        label = _nearest_to_one_row(data, centers)
        if label is not None:
            return label
    return choose_screen(data, len(centers), False).assign(data.prepared(centers), residuals)


def _nearest_to_one_row(data: Data, centers: Floats) -> Labels | None:
    """Distances are symmetric, so the centres can be read in place, as if they were the rows.

    None leaves other input, and centres that deserve an error, to the usual path.
    """
    if data.sparse or data.cosine or centers.dtype != np.float32 or not centers.flags.aligned:
        return None
    rows = kernels.DenseRows(centers, None, None, False, data.n_threads)
    rows.trusted = True
    point, zeros = kernels.Centers(data.rows.dense([0]), rows), np.zeros(len(centers), np.int32)
    distances = kernels.Residuals(rows, True).measure(point, zeros).distances
    usable = distances[distances.argmax()] < np.inf
    return np.array([distances.argmin()], np.int32) if usable else None


def nearest_with_cost(data: Data, centers: Floats) -> tuple[Labels, float]:
    residuals = kernels.Residuals(data.rows, False)
    return nearest(data, centers, residuals), residuals.total()


def nearest_with_distances(data: Data, centers: Floats) -> tuple[Labels, Floats]:
    residuals = kernels.Residuals(data.rows, True)
    return nearest(data, centers, residuals), residuals.distances


def distances_to(data: Data, centers: Floats) -> Floats:
    """Plain distances, or 1 - cos, from every row to every centre."""
    single = data.dtype == centers.dtype == np.float32
    return kernels.Pairwise(data.rows, data.prepared(centers), single, True).matrix()


def ranked(data: Data, centers: Floats, top: int) -> tuple[Labels, Floats]:
    """Each row's `top` nearest centres and their deciding distances, nearest first."""
    return kernels.Ranking(data.rows, False).rank(data.prepared(centers), top)
