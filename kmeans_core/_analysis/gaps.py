"""Whether clusters are parted by gaps, or merely tile one cloud.

Take the rows in a tube around the line through two centres. In a single log-concave cloud,
such as a Gaussian or a uniform one, the slice halfway holds no fewer rows than the emptier
of the slices at the centres. k-means seeks out chance gaps, so centres are fitted on one half
of the rows and judged on the other.
"""

import math

import numpy as np
from numpy.random import RandomState
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import ndtri

from kmeans_core._algorithms.lloyd import iterate
from kmeans_core._algorithms.seeding import initial_centers
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.cpu.queries import squared_distances_to
from kmeans_core._typing import Floats

# On the uniform cloud, which is the hardest case. Taking the emptier slice makes them rarer.
FALSE_ALARMS = 4e-3
# With few rows much depends on the split, so several are averaged.
ROWS_FOR_ONE_SPLIT, MOST_SPLITS = 1000, 4
SLICE = 1 / 6  # half its thickness, as a share of the distance between the centres
TUBE_SHARE = 0.8  # of the rows of the two clusters
ITERATIONS = 20


def has_gaps(samples: Samples, n_clusters: int, rng: RandomState) -> bool:
    n_splits = int(np.clip(ROWS_FOR_ONE_SPLIT // samples.n_samples, 1, MOST_SPLITS))
    return bool(
        np.mean([_evidence(samples, n_clusters, rng) for _ in range(n_splits)], 0).max() > 0
    )


def _evidence(samples: Samples, n_clusters: int, rng: RandomState) -> tuple[float, float]:
    """Standard scores beyond chance, for one clear gap and for many faint ones."""
    parts = np.array_split(rng.permutation(samples.n_samples), 2)
    halves, counts = [samples.subset(np.sort(rows)) for rows in parts], []
    for fitting, judging in (halves, halves[::-1]):
        k = min(n_clusters, fitting.n_samples)
        engine = CpuEngine(fitting, k)
        start = initial_centers(engine, k, "k-means++", rng)
        counts += _slice_counts(judging, iterate(engine, start, ITERATIONS, threshold=0)[0])
    cores, middles = np.array(counts or [(0, 0)], float).T
    deficits, variances = cores - middles, np.maximum(cores + middles, 1)
    return (
        (deficits / np.sqrt(variances)).max() + ndtri(FALSE_ALARMS / len(cores)),
        deficits.sum() / math.sqrt(variances.sum()) + ndtri(FALSE_ALARMS),
    )


def _slice_counts(samples: Samples, centers: Floats) -> list[tuple[int, int]]:
    """For neighbouring centres, the rows in the emptier end slice and in the middle one."""
    centers = centers.astype(float)
    squares = squared_distances_to(samples, centers)
    between = squared_distances_to(samples.of_points(centers), centers)
    labels, tubes, spans = squares.argmin(axis=1), [], []
    # SciPy reads a very small length as no edge.
    for a, b in zip(*minimum_spanning_tree(between / (between.max() or 1)).nonzero(), strict=True):
        along = (squares[:, a] - squares[:, b]) / (2 * between[a, b])  # the centres are at -+0.5
        across = squares[:, a] - (along + 0.5) ** 2 * between[a, b]
        in_a, in_b = labels == a, labels == b
        if in_a.any() and in_b.any():
            members = np.sort(across[in_a | in_b])
            radius = members[int(TUBE_SHARE * len(members))] + 1e-9 * between[a, b]
            tubes.append(along[across <= radius])
            spans.append(along[in_b].mean() - along[in_a].mean())
    # With many columns, rows that the centres have not seen fall short of them.
    span = min(sum(spans) / max(len(spans), 1), 1)
    counts = [
        [np.count_nonzero(abs(tube - span * place) < span * SLICE) for place in (-0.5, 0, 0.5)]
        for tube in tubes
    ]
    return [(int(min(first, last)), int(middle)) for first, middle, last in counts]
