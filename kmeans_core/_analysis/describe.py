"""What a fitted model's clusters hold."""

import textwrap
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core._analysis.columns import numbered_labels
from kmeans_core._analysis.models import check_order, fitted_columns, labels_of, last_step
from kmeans_core._analysis.profiles import Groups, Trait, profiles, rounded, terms
from kmeans_core._analysis.tables import MOST_COLUMNS_SHOWN, Columns, as_text
from kmeans_core._data.checks import as_vector, as_weights, weight_unit_for
from kmeans_core._data.samples import read_samples
from kmeans_core._data.table import in_memory
from kmeans_core._engines.cpu.queries import distances_to_own
from kmeans_core._estimator import CenterEstimator
from kmeans_core._metrics import METRICS
from kmeans_core._typing import Floats, TableLike

WIDTH = 100
SUMMARY = ["cluster", "size", "share", "spread"]
# A trait lies at least this many standard deviations from the whole.
LEAST_SCORE, TRAITS_SHOWN, TERMS_SHOWN = 0.25, 3, 6


class Description(Columns):
    """The result of `describe`: a dict of arrays, with an entry for each cluster in each.

    Attributes
    ----------
    overall : dict
        The same columns for all clustered rows together.
    apart : list of str
        What sets each cluster apart.

    Examples
    --------
    >>> describe(["a", "a", "b", "b"], [[0], [2], [8], [10]]).apart[1]
    'high x0: 9 (overall 5)'
    """

    overall: dict[str, Any]
    apart: list[str]
    traits: list[Trait]  # for `plot.profiles`

    def _shown(self, name: str) -> list[Any]:
        return [*rounded(self[name]).tolist(), self.overall.get(name, "")]

    def _fitting_names(self) -> list[str]:
        """The columns that differ most between clusters, as far as they fit, in their order."""
        telling = sorted(self.traits, key=lambda trait: -abs(trait.scores).max())
        names = list(self)
        wanted = dict.fromkeys([trait.column for trait in telling] + names[:MOST_COLUMNS_SHOWN])
        chosen = [name for name in SUMMARY if name in self]
        for name in list(wanted)[:MOST_COLUMNS_SHOWN]:
            if name in self and name not in chosen:
                chosen += [name] * (len(self._as_lines([*chosen, name])[0]) <= WIDTH)
        return sorted(chosen, key=names.index)

    def _traits_text(self) -> list[str]:
        pairs = zip(self["cluster"].tolist(), self.apart, strict=True)
        return [f"{as_text(cluster)}: {text}" for cluster, text in pairs]

    def __repr__(self) -> str:
        wrapped = [
            textwrap.fill(line, WIDTH, subsequent_indent="    ") for line in self._traits_text()
        ]
        table = self._as_lines(self._fitting_names())
        return "\n".join([*table, "", "What sets each cluster apart:", *wrapped])

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{escape(line)}</li>" for line in self._traits_text())
        return f'{super()._repr_html_()}<ul class="tex2jax_ignore mathjax_ignore">{items}</ul>'


def describe(model: Any, X: TableLike, sample_weight: ArrayLike | None = None) -> Description:
    """A table with a row for each cluster, which prints with what sets each apart.

    `model` is a fitted clusterer of this package or scikit-learn, a Pipeline that ends in one,
    or a label for each row. A frame may have more columns than the model was fitted on. Rows go
    to their predicted clusters; `BalancedKMeans` keeps its limits if X and the weights are those
    of its fit, in any order. A model that cannot predict needs the rows of its fit, in their
    order. Rows whose label is -1 or missing are left out.

    Parameters
    ----------
    model : estimator, Pipeline or array of shape (n_samples,)
    X : table or list of documents
    sample_weight : array of shape (n_samples,) or None, default=None
        The weight of each row.

    Returns
    -------
    table : dict of arrays
        `cluster`; `size`, in rows; `share` of the total weight; `spread`, the root mean squared
        distance to the centre as the clusterer sees it (for cosine, the mean of 1 - cos; without
        centres, to the mean in the numeric columns); and the cluster's centre in each column of X
        as given. That is the mean of its rows, leaving out missing values, or for text the most
        common value.

    Examples
    --------
    >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
    >>> model = KMeans(2, order="center", random_state=0).fit(X)
    >>> describe(model, X)["x0"].tolist()
    [0.0, 10.0]
    """
    check_order(model, X)
    X = in_memory(X)
    labels, names, distances, metric = _clustering(model, X, sample_weight)
    weights = (
        np.ones(len(labels)) if sample_weight is None else as_weights(sample_weight, len(labels))
    )
    weights = weights / weight_unit_for(weights.min(), weights.max()) * (labels >= 0)
    if not weights.any():
        raise ValueError("No weighted row of X is in any cluster.")
    groups = Groups(np.maximum(labels, 0).astype(np.intp), weights, len(names))
    found, totals = list(profiles(X, groups)), groups.totals()
    if distances is None:
        squares = sum((np.nan_to_num(p.variances) for p in found), np.zeros(groups.k + 1))
        costs = squares[:-1] * totals
    else:
        costs = groups.totals(distances)
    with np.errstate(invalid="ignore"):
        spreads = METRICS[metric].spread(np.r_[costs / totals, costs.sum() / totals.sum()])
    sizes = np.bincount(labels[labels >= 0], minlength=groups.k)
    table = Description(cluster=names, size=sizes, share=totals / totals.sum(), spread=spreads[:-1])
    table.overall = dict(zip(SUMMARY, ["overall", int(sizes.sum()), 1.0, spreads[-1]], strict=True))
    table.traits = list(terms(model, fitted_columns(model, X), groups))
    for name, typical, traits, _ in found:
        while name in table:
            name += "_"
        table[name], table.overall[name] = typical[:-1], rounded(typical)[-1].item()
        table.traits += [trait._replace(column=name) for trait in traits]
    table.apart = [_apart(table.traits, c) if totals[c] else "no rows" for c in range(groups.k)]
    return table


def _clustering(
    model: Any, X: TableLike, sample_weight: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, Floats | None, str]:
    """Labels from -1 up, each cluster's name, any deciding distances to centres, and the metric."""
    if not hasattr(model, "fit"):
        return *_numbered(as_vector(in_memory(model), "labels"), X), None, "euclidean"
    clusterer, seen = last_step(model, X)
    if isinstance(clusterer, CenterEstimator):
        samples, centers = clusterer._new_samples(seen, sample_weight)
        labels = clusterer._members(samples, centers)
    elif hasattr(clusterer, "cluster_centers_"):
        samples, centers = read_samples(seen), clusterer.cluster_centers_
        labels = labels_of(clusterer, seen).astype(np.int32)
    else:
        return *_numbered(labels_of(clusterer, seen), X), None, "euclidean"
    distances = distances_to_own(samples, centers, np.maximum(labels, 0))
    return labels, np.arange(len(centers)), distances, samples.metric.name


def _numbered(labels: np.ndarray, X: TableLike) -> tuple[np.ndarray, np.ndarray]:
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    if labels.shape != (n_rows,):
        raise ValueError(
            f"describe takes a fitted model, or a label for each of the {n_rows} rows, and then X. "
            f"Got something of shape {labels.shape} first."
        )
    return numbered_labels(labels)


def _apart(traits: list[Trait], c: int) -> str:
    """One cluster's leading terms, and its leading traits in different columns."""
    # That a category or a term is rare says little.
    ranked = sorted(
        traits, key=lambda t: -(abs(t.scores[c]) if t.kind == "number" else t.scores[c])
    )
    words = [t.name for t in ranked if t.kind == "term" and t.scores[c] > 0][:TERMS_SHOWN]
    parts: dict[str, str] = {}
    for kind, column, name, scores, cells in ranked:
        score = abs(scores[c]) if kind == "number" else scores[c]
        if kind != "term" and score >= LEAST_SCORE and len(parts) < TRAITS_SHOWN:
            level = "" if kind == "category" else "high " if scores[c] > 0 else "low "
            parts.setdefault(column, f"{level}{as_text(name)}: {cells[c]} (overall {cells[-1]})")
    listed = [f"terms {', '.join(map(as_text, words))}"] if words else []
    return "; ".join([*listed, *parts.values()]) or "close to the whole in every column"
