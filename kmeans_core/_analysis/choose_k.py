"""How many clusters the data holds."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from kmeans_core import _defaults as default
from kmeans_core._algorithms.refine.breathing import Solution
from kmeans_core._analysis.evidence import FEWEST_GROUP_ROWS, grid_steps, has_groups
from kmeans_core._analysis.k_range import fit_k_range
from kmeans_core._analysis.measures import measure, silhouette_rows
from kmeans_core._analysis.tables import Columns
from kmeans_core._data.samples import Samples, read_samples
from kmeans_core._data.table import read_table
from kmeans_core._kmeans import KMeans
from kmeans_core._parameters import check_parameters
from kmeans_core._random import BorrowedState, RowPicker, sample_rows
from kmeans_core._typing import Floats, Indices, MetricName, Missing, Seed, TableLike

# An elbow decides if inertia falls this many times as steeply before it as anywhere after it.
# A milder one does if another measure agrees.
SHARP_BEND, MILD_BEND = 1.5, 1.15
# Fits go this far past the range, to see what follows its last k.
OVERSHOOT = 3
# Clusters with fewer rows than this on average look tight by chance.
FEWEST_ROWS = 3
FIT_ROWS, FIT_ROWS_PER_CLUSTER = 20_000, 100
# A further segment must explain this share of the variance, or this share of what the first did.
WORTH_A_SEGMENT, WORTH_AGAINST_FIRST = 0.05, 0.5
# A column with this share of the variance is noted.
DOMINANT_SHARE = 0.9


@dataclass(frozen=True, repr=False, eq=False)
class Choice:
    """The result of `choose_k`.

    Attributes
    ----------
    k : int or None
        None if the data shows no clusters.
    model : KMeans or None
        Fitted to all rows with that k.
    best_k : int
        `k`, or without clusters the most defensible number of segments.
    best_model : KMeans
        Fitted to all rows with `best_k`. It is `model`, if there is one.
    table : dict of arrays, which prints as a table
        `k`, `inertia`, `silhouette`, `calinski_harabasz`, `davies_bouldin`, `gap` (the gap
        statistic), `stability`, and `best_by`, which names the measures that point to each k.
        CH and DB there are Calinski-Harabasz and Davies-Bouldin.
    elbow_k : int or None
        The bend of the inertia, if there are clusters and it has one.
    silhouette_k : int
        The best mean silhouette.
    reason : str
        Why that k, or why none.
    notes : tuple of str
        Any sampling, values of k that were left out, a column that dominates, and whether k is at
        the edge of the range.

    Examples
    --------
    >>> choice = choose_k(np.arange(200)[:, None], random_state=0)
    >>> choice.k, choice.best_k
    (None, 3)
    """

    k: int | None
    model: KMeans | None
    table: Columns
    elbow_k: int | None
    silhouette_k: int
    reason: str
    notes: tuple[str, ...]
    best_k: int
    best_model: KMeans

    def __repr__(self) -> str:
        lines = [textwrap.fill(line, 100) for line in (f"k = {self.k}: {self.reason}", *self.notes)]
        return "\n".join([*lines, "", repr(self.table)])

    def plot(self, ax: Any = None) -> Any:
        """Draw inertia and silhouette against k. Needs matplotlib.

        Parameters
        ----------
        ax : matplotlib Axes or None, default=None
            Where to draw, by default on a new figure.

        Returns
        -------
        ax : matplotlib Axes

        Examples
        --------
        >>> choose_k(np.arange(200)[:, None], random_state=0).plot().get_xlabel()
        'k'
        """
        from kmeans_core.plot import elbow

        return elbow(self, ax=ax)


def choose_k(
    X: TableLike,
    ks: Iterable[int] = range(2, 21),
    *,
    sample_weight: ArrayLike | None = None,
    random_state: Seed = None,
    metric: MetricName = default.METRIC,
    missing: Missing = default.MISSING,
    n_threads: int | None = None,
) -> Choice:
    """Fit every k in `ks`, and say which suits X, or that it has no clusters.

    An elbow decides if it is sharp, or if another measure agrees, and otherwise the silhouette
    does. The answer stands only if the rows show real groups. If they do not,
    `best_k` still names a way to segment them. Large tables are sampled, which the result reports.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        An array, a sparse matrix, a frame or a tensor.
    ks : iterable of int, default=range(2, 21)
        The numbers of clusters to try.
    sample_weight : array of shape (n_samples,) or None, default=None
        The weight of each row.
    random_state, metric, missing, n_threads
        As in `KMeans`.

    Returns
    -------
    choice : Choice

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> choose_k(load_iris().data, random_state=0).k
    3
    """
    settings, asked = check_parameters("choose_k", locals()), _checked_range(ks)
    given = read_table(X, missing=missing == "ignore")
    whole = read_samples(given, sample_weight, metric, settings.n_threads, missing=missing)
    whole = whole.observed_part().for_training()
    everything = whole.weighted_part()
    everything.check_values()
    with BorrowedState(settings.random_state) as rng:
        samples = sample_rows(everything, max(FIT_ROWS, FIT_ROWS_PER_CLUSTER * asked[-1]), rng)
        helpers = {asked[0] - 1, *range(asked[-1] + 1, asked[-1] + 1 + OVERSHOOT)}
        rungs = sorted(k for k in {*asked, *helpers} if 1 < k < samples.n_samples)
        found = fit_k_range(samples, rungs, rng) if rungs else {}
        tried = [k for k in asked if k > 1 and k in found]
        if not tried:
            raise ValueError("X has too few distinct rows for any k of 2 or more in ks.")
        rows = _stand_ins(samples, tried[-1], rng)
        table, plain = (
            measure(samples, found, tried, rows, rng),
            samples.subset(rows, weighted=False),
        )
        is_open = _open_to_choice(found, tried, rows)
        open_part = Columns({name: column[is_open] for name, column in table.items()})
        k, pointers, reason = _decide(open_part, _bends(found, tried, len(rows))[is_open])
        is_clustered = has_groups(plain, found[k].centers, rng)
    if not is_clustered:
        k = _most_defensible(open_part, found[1].cost)
        pointers.pop("elbow", None)
        reason = (
            f"no clusters were found. To segment the rows anyway, best_k = {k} balances separation "
            "and explained variance best, among the splits in which every segment adds enough."
        )
    scale = everything.total_weight / samples.total_weight
    table["inertia"] = np.array([whole.to_inertia(scale * cost) for cost in table["inertia"]])
    table["best_by"] = np.array([", ".join(n for n in pointers if pointers[n] == k) for k in tried])
    notes = _notes(everything, samples, plain, asked, tried)
    if n_strays := np.sum(np.bincount(found[k].labels[rows]) < FEWEST_GROUP_ROWS):
        notes.append(
            f"At k = {k}, {n_strays} of the clusters have under {FEWEST_GROUP_ROWS} rows, "
            "which may be outliers."
        )
    if is_clustered and (k == asked[-1] or 2 < k == asked[0]):
        notes.append("This k is at the edge of the range, so a wider range may hold a better one.")
    model = KMeans(k, init=found[k].centers, metric=metric, missing=missing, n_threads=n_threads)
    model.set_params(tol=0, max_iter=default.MAX_ITER if samples is everything else 20)
    model.fit(given, sample_weight=sample_weight)
    pointed = pointers.get("elbow"), pointers["silhouette"]
    choice = Choice(k, model, table, *pointed, reason, tuple(notes), k, model)
    return choice if is_clustered else replace(choice, k=None, model=None)


def _stand_ins(samples: Samples, most_k: int, rng: RandomState) -> Indices:
    """Unweighted rows that are spread as the weighted ones are."""
    n, weights = samples.n_samples, samples.weights
    if weights is None:
        return np.arange(n)
    counts = weights * samples.weight_unit
    if (counts == counts.round()).all() and grid_steps(samples).all():
        size = int(min(counts.sum(), max(n, FIT_ROWS)))
        return RowPicker(n, weights).pick((np.arange(size) + 0.5) / size)
    # Off a grid, repeated rows would look like tight groups. So light rows are left out instead.
    keys = rng.random_sample(n) / weights
    size = max(int(np.sum(keys * np.quantile(weights, 0.9) < 1)), FEWEST_ROWS * most_k)
    return np.sort(keys.argsort()[:size])


def _notes(
    everything: Samples, fitted: Samples, plain: Samples, asked: list[int], tried: list[int]
) -> list[str]:
    notes, n = [], everything.n_samples
    if left_out := [k for k in asked if k > 1 and k not in tried]:
        notes.append(f"X has too few distinct rows for k = {left_out[0]}, so the table ends early.")
    for task, size in (("Fits", fitted.n_samples), ("Silhouettes", silhouette_rows(plain))):
        if size < n:
            notes.append(f"{task} use a sample of {size:,} of the {n:,} rows.")
    if not plain.sparse and plain.n_features > 1:
        rows = range(0, plain.n_samples, 1 + plain.n_values // 10**6)
        variances = plain.take(rows).var(axis=0, dtype=float)
        if variances.max() > DOMINANT_SHARE * variances.sum():
            notes.append(
                f"{variances.max() / variances.sum():.0%} of the variance is in "
                f"{plain.header.column(int(variances.argmax()))}, so it decides nearly alone. "
                "Scale the columns if their units differ."
            )
    return notes


def _checked_range(ks: Iterable[int]) -> list[int]:
    values = list(ks) if isinstance(ks, Iterable) else []
    if not values:
        raise ValueError(f"ks must be numbers of clusters, such as range(2, 21). Got {ks!r}.")
    for k in values:
        check_parameters("choose_k, in ks,", {"n_clusters": k})
    return sorted({int(k) for k in values})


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


def _open_to_choice(found: dict[int, Solution], ks: list[int], rows: Indices) -> np.ndarray:
    """Which splits have enough rows for their clusters, and do more than set outliers aside."""
    has_rows = np.array([FEWEST_ROWS * k <= len(rows) or k == ks[0] for k in ks])
    sizes = [np.bincount(found[k].labels[rows]) for k in ks]
    is_open = has_rows & [np.sum(counts >= FEWEST_GROUP_ROWS) > 1 for counts in sizes]
    return is_open if is_open.any() else has_rows


def _decide(table: Columns, bends: Floats) -> tuple[int, dict[str, int], str]:
    """The best k, where each measure points, and the reason."""
    ks, ratios = table["k"], table["calinski_harabasz"]
    # With few rows Calinski-Harabasz rises again towards the end, so its first peak counts.
    places = {
        "silhouette": table["silhouette"].argmax(),
        "CH": np.r_[ratios[1:] < ratios[:-1], True].argmax(),
        "DB": table["davies_bouldin"].argmin(),
    }
    pointers = {name: int(ks[place]) for name, place in places.items()}
    elbow, bend = int(ks[bends.argmax()]), bends.max()
    if bend >= SHARP_BEND:
        return elbow, {"elbow": elbow} | pointers, "the inertia has a sharp elbow there."
    if bend >= MILD_BEND and elbow in pointers.values():
        reason = "the inertia has a mild elbow there, and another measure agrees."
        return elbow, {"elbow": elbow} | pointers, reason
    return pointers["silhouette"], pointers, "there is no elbow, and the silhouette peaks there."


def _most_defensible(table: Columns, total_cost: float) -> int:
    """A split's merit is its silhouette times the share of the variance that it explains."""
    ks, explained = table["k"], 1 - table["inertia"] / total_cost
    gains = np.diff(explained, prepend=0) / np.diff(ks, prepend=1)
    is_worthwhile = gains >= min(WORTH_A_SEGMENT, WORTH_AGAINST_FIRST * gains[0])
    merits = table["silhouette"] * explained
    return int(ks[np.where(np.logical_and.accumulate(is_worthwhile), merits, -1).argmax()])
