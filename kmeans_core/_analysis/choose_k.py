"""How many clusters the data holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import RandomState

from kmeans_core import _defaults as default
from kmeans_core._algorithms.refine.breathing import Solution
from kmeans_core._analysis.gaps import has_gaps
from kmeans_core._analysis.k_range import fit_k_range
from kmeans_core._analysis.silhouette import sample_covering
from kmeans_core._analysis.tables import Columns
from kmeans_core._data.samples import Samples, read_samples
from kmeans_core._data.table import read_table
from kmeans_core._engines.cpu.silhouettes import silhouettes
from kmeans_core._kmeans import KMeans
from kmeans_core._parameters import check_parameters
from kmeans_core._random import BorrowedState, sample_rows
from kmeans_core._typing import Floats, Labels, Seed, TableLike

# An elbow decides if inertia falls this many times as steeply before it as anywhere after it.
SHARP_BEND = 1.5
# Fits go this far past the range, to see what follows its last k.
OVERSHOOT = 3
# Clusters with fewer rows than this on average look tight by chance.
FEWEST_ROWS = 3
FIT_ROWS, FIT_ROWS_PER_CLUSTER = 20_000, 100
# Pairs of rows times their cost, for each k: 5,000 rows of 16 columns.
SILHOUETTE_BUDGET, FEWEST_SILHOUETTE_ROWS = 6e8, 2000


@dataclass(frozen=True, repr=False, eq=False)
class Choice:
    """The result of `choose_k`.

    Attributes
    ----------
    k : int or None
        None if the data shows no clusters.
    model : KMeans or None
        Fitted to all rows with that k.
    table : dict of arrays, which prints as a table
        `k`, `inertia`, `silhouette`, `calinski_harabasz`, and `best_by`, which names the
        measures that point to each k.
    elbow_k, silhouette_k : int
        The sharpest bend of the inertia, and the best mean silhouette.
    reason : str
        Why that k, or why none.
    notes : tuple of str
        Any sampling, values of k that were left out, and whether k is at the edge of the range.
    """

    k: int | None
    model: KMeans | None
    table: Columns
    elbow_k: int
    silhouette_k: int
    reason: str
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join([f"k = {self.k}: {self.reason}", *self.notes, "", repr(self.table)])

    def plot(self, ax: Any = None) -> Any:
        """Draw inertia and silhouette against k. Needs matplotlib."""
        from kmeans_core.plot import elbow

        return elbow(self, ax=ax)


def choose_k(
    X: TableLike,
    ks: Iterable[int] = range(2, 21),
    *,
    random_state: Seed = None,
    metric: str = default.METRIC,
    n_threads: int | None = None,
) -> Choice:
    """Fit every k in `ks`, and say which suits X, or that it has no clusters.

    A sharp elbow decides. Without one, the larger of the silhouette's and Calinski-Harabasz's
    choices is taken. The answer stands only if there are gaps between the clusters.
    Large samples is sampled, which the result reports.
    """
    settings = check_parameters("choose_k", locals())
    given = read_table(X)
    everything = (
        read_samples(given, None, metric, settings.n_threads).for_training().weighted_part()
    )
    everything.check_values()
    asked = _checked_range(ks)
    with BorrowedState(settings.random_state) as rng:
        samples = sample_rows(everything, max(FIT_ROWS, FIT_ROWS_PER_CLUSTER * asked[-1]), rng)
        helpers = {asked[0] - 1, *range(asked[-1] + 1, asked[-1] + 1 + OVERSHOOT)}
        rungs = sorted(k for k in {*asked, *helpers} if 1 < k < samples.n_samples)
        found = fit_k_range(samples, rungs, rng) if rungs else {}
        tried = [k for k in asked if k > 1 and k in found]
        if not tried:
            raise ValueError("X has too few distinct rows for any k of 2 or more in ks.")
        table, n_compared = _measures(samples, found, tried, rng)
        table["inertia"] *= everything.n_samples / samples.n_samples
        k, pointers, reason = _decide(
            table, _bends(found, tried, samples.n_samples), samples.n_samples
        )
        clustered = found[k].cost == 0 or has_gaps(samples, k, rng)
    notes = []
    if left_out := [k for k in asked if k > 1 and k not in found]:
        notes.append(f"X has too few distinct rows for k = {left_out[0]}, so the table ends early.")
    for task, size in (("Fits", samples.n_samples), ("Silhouettes", n_compared)):
        if size < everything.n_samples:
            notes.append(f"{task} use a sample of {size:,} of the {everything.n_samples:,} rows.")
    best_by = [", ".join(name for name in pointers if pointers[name] == k) for k in tried]
    table["best_by"] = np.array(best_by)
    pointed = pointers["elbow"], pointers["silhouette"]
    if not clustered:
        reason = f"no clusters were found. Even the best split, in {k}, shows no clear gap."
        return Choice(None, None, table, *pointed, reason, tuple(notes))
    if k == asked[-1] or 2 < k == asked[0]:
        notes.append("This k is at the edge of the range, so a wider range may hold a better one.")
    model = KMeans(k, init=found[k].centers, metric=metric, n_threads=n_threads, tol=0)
    model.set_params(max_iter=default.MAX_ITER if samples is everything else 20).fit(given)
    return Choice(k, model, table, *pointed, reason, tuple(notes))


def _checked_range(ks: Iterable[int]) -> list[int]:
    values = list(ks) if isinstance(ks, Iterable) else []
    if not values:
        raise ValueError(f"ks must be numbers of clusters, such as range(2, 21). Got {ks!r}.")
    for k in values:
        check_parameters("choose_k, in ks,", {"n_clusters": k})
    return sorted({int(k) for k in values})


def _measures(
    samples: Samples, found: dict[int, Solution], ks: list[int], rng: RandomState
) -> tuple[Columns, int]:
    """The table, and the number of rows in its silhouettes."""
    n, k = samples.n_samples, np.array(ks)
    costs = np.array([found[k].cost for k in ks])
    size = min(n, max(int((SILHOUETTE_BUDGET / samples.row_cost) ** 0.5), FEWEST_SILHOUETTE_ROWS))
    order = rng.permutation(n)

    def mean_silhouette(labels: Labels) -> float:
        if size == n:
            return silhouettes(samples, labels).mean()
        rows = sample_covering(labels, size, order)
        return silhouettes(samples.subset(rows), labels[rows])[:size].mean()

    with np.errstate(divide="ignore"):
        variance_ratios = (found[1].cost - costs) / (k - 1) / (costs / (n - k))
    return Columns(
        k=k,
        inertia=np.array([samples.to_inertia(cost) for cost in costs]),
        silhouette=np.array([mean_silhouette(found[k].labels) for k in ks]),
        calinski_harabasz=variance_ratios,
    ), size


def _bends(found: dict[int, Solution], ks: list[int], n_samples: int) -> Floats:
    """How many times as steeply log inertia falls against log k before each k as ever after."""
    rungs = sorted(found)
    costs = np.array([found[k].cost for k in rungs])
    slopes = -np.diff(np.log(np.maximum(costs, 1e-30 * costs[0]))) / np.diff(np.log(rungs))
    # Near one cluster to a row the inertia plunges, whatever the data.
    counted = np.where(2 * np.array(rungs[:-1]) <= n_samples, slopes, 0)
    later = np.maximum.accumulate(np.r_[counted, 0][::-1])[::-1]
    places = np.searchsorted(rungs, ks)
    return slopes[places - 1] / np.maximum(later[places], 1e-9)


def _decide(table: Columns, bends: Floats, n_samples: int) -> tuple[int, dict[str, int], str]:
    """The best k, where each measure points, and the reason."""
    count = max(1, int(np.sum(FEWEST_ROWS * table["k"] <= n_samples)))
    measures = bends, table["silhouette"], table["calinski_harabasz"]
    elbow, silhouette, variance = (int(table["k"][m[:count].argmax()]) for m in measures)
    pointers = {"elbow": elbow, "silhouette": silhouette, "Calinski-Harabasz": variance}
    if bends[:count].max() >= SHARP_BEND:
        return elbow, pointers, "the inertia has a sharp elbow there."
    name = "the silhouette" if silhouette >= variance else "Calinski-Harabasz"
    return max(silhouette, variance), pointers, f"there is no sharp elbow, and {name} peaks there."
