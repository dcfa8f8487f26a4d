"""The choice of assignment strategy, and one-pass labelling. All strategies agree to the bit."""

import numpy as np

from kmeans_core._backend import kernels
from kmeans_core._data.checks import Floats, Labels
from kmeans_core._data.samples import Samples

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


def choose_screen(samples: Samples, n_clusters: int, keeps_state: bool) -> "kernels.Screen":
    """`keeps_state` says that many passes will follow, so that copies and bounds pay."""
    n, d = samples.n_samples, samples.n_features
    memory = samples.memory - LABEL_BYTES * n
    keeps_state = keeps_state and memory >= BOUND_BYTES * n
    kind: type[kernels.Screen]
    if (
        n * n_clusters * samples.rows.row_cost < SMALL_PASS * (1 if keeps_state else 4)
        or n < 8
        or n_clusters == 1
    ):
        kind = kernels.Screen
    elif samples.sparse:
        # A strip needs the centres transposed, which few rows do not repay.
        kind = kernels.FloatScreen if n * samples.rows.row_cost > d else kernels.Screen
    elif _suits_lanes(d, n_clusters) and (not keeps_state or _lanes_fit(n, d, memory)):
        kind = kernels.LowDimScreen
    elif d <= kernels.MAX_QUANTIZED_FEATURES:
        kind = kernels.QuantizedScreen
    else:
        kind = kernels.Screen
    return kind(samples.rows, keeps_state, 1, memory)


def _suits_lanes(d: int, k: int) -> bool:
    """Lanes cost least per row, and panels least per product. The border is measured."""
    return k <= kernels.MAX_LOW_DIM_CLUSTERS and (d <= 10 or (d <= 64 and d * d * k <= 42_000))


def _lanes_fit(n: int, d: int, memory: int) -> bool:
    return n * (d - LEAN_LANE_FEATURES) <= SPARE_BYTES and n * (4 * d + BOX_BYTES) <= memory


def seeding_screen(
    samples: Samples, n_clusters: int, own: "kernels.Screen | None"
) -> "kernels.Screen":
    """A keeps_state screen, the engine's `own` if it has one, unless a copy would not fit."""
    if (
        not samples.sparse
        and samples.n_samples * (2 * samples.n_features + SEEDING_BYTES) > samples.memory
    ):
        return kernels.FloatScreen(samples.rows, False)
    return own or choose_screen(samples, n_clusters, keeps_state=True)


def nearest(
    samples: Samples, centers: Floats, residuals: "kernels.Residuals | None" = None
) -> Labels:
    """Each row's nearest centre, from one pass that keeps nothing."""
    if samples.n_samples == 1 and centers.size > MANY_CENTER_VALUES and residuals is None:
        label = _nearest_to_one_row(samples, centers)
        if label is not None:
            return label
    return choose_screen(samples, len(centers), False).assign(
        samples.check_centers(centers), residuals
    )


def _nearest_to_one_row(samples: Samples, centers: Floats) -> Labels | None:
    """Distances are symmetric, so the centres can be read in place, as if they were the rows.

    None leaves other input, and centres that deserve an error, to the usual path.
    """
    if samples.sparse or samples.cosine or centers.dtype != np.float32 or not centers.flags.aligned:
        return None
    rows = kernels.DenseRows(centers, None, None, False, samples.n_threads)
    rows.trusted = True
    point, zeros = kernels.Centers(samples.rows.dense([0]), rows), np.zeros(len(centers), np.int32)
    distances = kernels.Residuals(rows, True).measure(point, zeros).distances
    usable = distances[distances.argmax()] < np.inf
    return np.array([distances.argmin()], np.int32) if usable else None


def nearest_with_cost(samples: Samples, centers: Floats) -> tuple[Labels, float]:
    residuals = kernels.Residuals(samples.rows, False)
    return nearest(samples, centers, residuals), residuals.total()


def nearest_with_distances(samples: Samples, centers: Floats) -> tuple[Labels, Floats]:
    residuals = kernels.Residuals(samples.rows, True)
    return nearest(samples, centers, residuals), residuals.distances


def distances_to(samples: Samples, centers: Floats) -> Floats:
    """Plain distances, or 1 - cos, from every row to every centre."""
    single = samples.dtype == centers.dtype == np.float32
    return kernels.Pairwise(samples.rows, samples.check_centers(centers), single, True).matrix()


def top_nearest(samples: Samples, centers: Floats, top: int) -> tuple[Labels, Floats]:
    """Each row's `top` nearest centres and their deciding distances, nearest first."""
    return kernels.Ranking(samples.rows, False).rank(samples.check_centers(centers), top)
