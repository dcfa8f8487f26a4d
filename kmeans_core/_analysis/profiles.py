"""What is typical of each cluster in each column, and how far that is from the whole."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from kmeans_core._analysis.columns import is_present, named_columns
from kmeans_core._analysis.tables import as_text, column_as_text
from kmeans_core._data.arrays import is_readable, plain
from kmeans_core._data.sparse import canonical, is_sparse
from kmeans_core._typing import Floats, Indices, TableLike

# A category must hold this share of a cluster to be a trait of it.
LEAST_SHARE = 0.2
SPARSE_TRAITS_PER_CLUSTER = 6


class Groups(NamedTuple):
    """The cluster, from 0 to k - 1, and the weight of each row. A row in none has no weight."""

    codes: Indices
    weights: Floats
    k: int

    def totals(self, values: Any = 1.0) -> Floats:
        return np.bincount(self.codes, self.weights * values, self.k).astype(float)


class Trait(NamedTuple):
    """A column, a category or a term. `scores` are in standard deviations from the whole."""

    kind: str  # "number", "category" or "term"
    column: str
    name: str
    scores: Floats
    cells: list[str]  # each cluster's value, and then the overall one


class Profile(NamedTuple):
    name: str
    typical: np.ndarray  # each cluster's mean or commonest value, and then the overall one
    traits: list[Trait]
    variances: Floats | float = 0.0  # the same of a column of numbers


def profiles(X: TableLike, groups: Groups) -> Iterator[Profile]:
    if is_sparse(X):
        means, variances = _sparse_moments(X, groups)
        traits = _sparse_traits("number", means, variances, "x{}".format)
        for j in range(means.shape[1]):
            yield Profile(f"x{j}", means[:, j], [traits[j]] if j in traits else [], variances[:, j])
        return
    for name, column in named_columns(X):
        if is_readable(column.dtype) or column.dtype.isbuiltin == 2:
            values = plain(column).astype(float)
            means, variances = _moments(values, groups)
            trait = _number(name, *_moments(_tamed(values), groups), means)
            yield Profile(name, means, [trait], variances)
        elif column.dtype.kind in "mM":
            ticks = np.where(np.isnat(column), np.nan, column.view(np.int64))
            means, variances = _moments(ticks, groups)
            times = means.astype(column.dtype)
            yield Profile(name, times, [_number(name, means, variances, rounded(times))])
        else:
            yield _categories(name, column, groups)


def rounded(values: np.ndarray) -> np.ndarray:
    """Times without their fractions of a second, where those tell nothing, as text."""
    if values.dtype.kind not in "mM":
        return values
    is_fine = np.datetime_data(values.dtype)[0] in ("ms", "us", "ns")
    seconds = values.astype(f"{values.dtype.kind}8[s]") if is_fine else values
    return (seconds if len(np.unique(seconds)) == len(np.unique(values)) else values).astype(str)


def _tamed(values: Floats) -> Floats:
    """Clipped, so that one typing error cannot hide all other differences in a column."""
    known = values[np.isfinite(values)]
    if not len(known):
        return values
    low, high = np.quantile(known[:: 1 + len(known) // 100_000], [0.01, 0.99])
    return np.clip(values, low - (high - low), high + (high - low)) if low < high else values


def _moments(values: Floats, groups: Groups) -> tuple[Floats, Floats]:
    """Of the values that are not missing, in each cluster and then overall."""
    groups = groups._replace(weights=np.where(np.isnan(values), 0, groups.weights))
    values, totals = np.where(groups.weights > 0, values, 0), groups.totals()
    with np.errstate(invalid="ignore", over="ignore"):
        sums = groups.totals(values)
        means = np.r_[sums / totals, sums.sum() / totals.sum()]
        within = groups.totals((values - np.nan_to_num(means)[groups.codes]) ** 2) / totals
        overall = groups.totals((values - means[-1]) ** 2).sum() / totals.sum()
    return means, np.r_[within, overall]


def _scores(means: Floats, variance: Any) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        scores = (means[:-1] - means[-1]) / np.sqrt(variance)
    # The means of a constant column differ by rounding alone.
    return np.where(np.isfinite(scores) & (np.sqrt(variance) > 1e-12 * abs(means[-1])), scores, 0)


def _number(name: str, means: Floats, variances: Floats, shown: np.ndarray) -> Trait:
    cells = column_as_text(shown.tolist())
    return Trait("number", name, name, _scores(means, variances[-1]), cells)


def _categories(name: str, values: np.ndarray, groups: Groups) -> Profile:
    numbers: dict[str, int] = {}
    codes = np.array(
        [numbers.setdefault(str(v), len(numbers)) if is_present(v) else -1 for v in values]
    )
    if not numbers:
        return Profile(name, np.full(groups.k + 1, ""), [])
    rows, names = np.flatnonzero(codes >= 0), np.array(list(numbers), object)
    places = np.r_[groups.codes[rows], np.full(len(rows), groups.k)], np.tile(codes[rows], 2)
    counts = csr_array((np.tile(groups.weights[rows], 2), places), (groups.k + 1, len(names)))
    totals, traits = np.maximum(counts.sum(axis=1), 1e-300), []
    entries = counts.tocoo()
    for j in np.unique(entries.col[entries.data >= LEAST_SHARE * totals[entries.row]]):
        shares = counts[:, [j]].toarray().ravel() / totals
        scores, cells = _scores(shares, shares[-1] * (1 - shares[-1])), [f"{s:.0%}" for s in shares]
        traits.append(Trait("category", name, f"{name} = {as_text(names[j])}", scores, cells))
    commonest = names[np.ravel(counts.argmax(axis=1))]
    return Profile(name, np.where(totals > 1e-300, commonest, "").astype(str), traits)


def _sparse_moments(X: Any, groups: Groups) -> tuple[Floats, Floats]:
    X, n = canonical(X, "X").astype(float), len(groups.codes)
    members = csr_array((groups.weights, (groups.codes, np.arange(n))), (groups.k, n))
    totals = np.c_[np.r_[groups.totals(), groups.weights.sum()]]
    sums, squares = ((members @ part).toarray() for part in (X, X * X))
    with np.errstate(invalid="ignore"):
        means = np.vstack([sums, sums.sum(axis=0)]) / totals
        return means, np.maximum(np.vstack([squares, squares.sum(axis=0)]) / totals - means**2, 0)


def _sparse_traits(kind: str, means: Floats, variances: Floats, name_of: Any) -> dict[int, Trait]:
    """For the few columns in which some cluster most exceeds the whole."""
    leading = np.argsort(means[-1] - means[:-1], axis=1)[:, :SPARSE_TRAITS_PER_CLUSTER]
    return {
        j: _number(str(name_of(j)), means[:, j], variances[:, j], means[:, j])._replace(kind=kind)
        for j in np.unique(leading).tolist()
    }


def terms(step: Any, X: TableLike, groups: Groups) -> Iterator[Trait]:
    """The leading terms of each vectoriser in a fitted step, which takes X."""
    if hasattr(step, "vocabulary_"):
        counts, names = step.transform(X), step.get_feature_names_out()
        moments = _sparse_moments(csr_array(counts), groups)
        yield from _sparse_traits("term", *moments, names.__getitem__).values()
    elif isinstance(step, ColumnTransformer):
        for _, inner, column in step.transformers_:
            if isinstance(column, str):  # a vectoriser takes one column, and not a list
                yield from terms(inner, X[column], groups)
    elif isinstance(step, Pipeline):
        for place, (_, inner) in enumerate(step.steps):
            if hasattr(inner, "vocabulary_") or isinstance(inner, ColumnTransformer | Pipeline):
                yield from terms(inner, step[:place].transform(X) if place else X, groups)
