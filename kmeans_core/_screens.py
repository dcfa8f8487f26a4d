"""The choice of assignment strategy, and one-pass labelling. All strategies agree to the bit."""

from ._backend import kernels
from ._data import Data
from ._validation import Floats, Labels

# Below this many (row, centre, column) steps a pass is shorter than a screen's set-up.
SMALL_PASS = 6_000
# Past a float32 copy of this size, only rows of up to LEAN_LANE_FEATURES columns may have one.
SPARE_BYTES = 32 << 20
LEAN_LANE_FEATURES = 8


def choose_screen(data: Data, n_clusters: int, resident: bool) -> "kernels.Screen":
    """`resident` says that many passes will follow, so that copies and bounds pay."""
    n, d = data.n_samples, data.n_features
    kind: type[kernels.Screen]
    if n * n_clusters * (d + 8) < SMALL_PASS * (1 if resident else 4) or n < 8 or n_clusters == 1:
        kind = kernels.Screen
    elif data.sparse:
        kind = kernels.StripScreen
    elif _suits_lanes(n, d, n_clusters, resident):
        kind = kernels.LaneScreen
    elif d <= kernels.MAX_INTEGER_FEATURES:
        kind = kernels.PanelScreen
    else:
        kind = kernels.Screen
    return kind(data.rows, resident)


def _suits_lanes(n: int, d: int, k: int, resident: bool) -> bool:
    """Lanes cost least per row, and panels least per product. The border is measured."""
    if resident and n * (d - LEAN_LANE_FEATURES) > SPARE_BYTES:
        return False
    return k <= kernels.MAX_NARROW_CLUSTERS and (d <= 10 or (d <= 64 and d * d * k <= 42_000))


def nearest(data: Data, centers: Floats, residuals: "kernels.Residuals | None" = None) -> Labels:
    """Each row's nearest centre, from one pass that keeps nothing."""
    return choose_screen(data, len(centers), False).assign(data.prepared(centers), residuals)


def nearest_with_cost(data: Data, centers: Floats) -> tuple[Labels, float]:
    residuals = kernels.Residuals(data.rows, False)
    return nearest(data, centers, residuals), residuals.total()


def nearest_with_distances(data: Data, centers: Floats) -> tuple[Labels, Floats]:
    residuals = kernels.Residuals(data.rows, True)
    return nearest(data, centers, residuals), residuals.distances


def ranked(data: Data, centers: Floats, top: int) -> tuple[Labels, Floats]:
    """Each row's `top` nearest centres and their deciding distances, nearest first."""
    return kernels.Ranking(data.rows, False).rank(data.prepared(centers), top)
