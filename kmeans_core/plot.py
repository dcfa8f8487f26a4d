"""Pictures of clusters. Needs matplotlib: `pip install ".[plot]"`.

Each function draws on `ax`, or on a new figure, and returns what it drew on. A cluster has the
same colour in every plot.
"""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.decomposition import PCA

from kmeans_core import _defaults as default
from kmeans_core._algorithms.steps import lloyd_steps
from kmeans_core._analysis.choose_k import Choice
from kmeans_core._analysis.columns import is_present
from kmeans_core._analysis.describe import describe
from kmeans_core._analysis.models import final_step
from kmeans_core._analysis.silhouette import sample_covering, silhouette_samples
from kmeans_core._analysis.tables import as_text
from kmeans_core._data.checks import as_vector
from kmeans_core._data.samples import Samples, read_samples
from kmeans_core._data.sparse import is_sparse
from kmeans_core._estimator import CenterEstimator
from kmeans_core._palette import PALETTE
from kmeans_core._typing import Floats, Indices, Labels, TableLike

__all__ = ["clusters", "colors", "convergence", "elbow", "profiles", "silhouette", "steps"]

INK = "#222222"
MOST_POINTS = 10_000
MOST_TRAITS, MOST_WRITTEN_CLUSTERS = 24, 8
MOST_DRAWN_VALUES = 1 << 23
MOST_NUMBERED = 60
SHADING_PIXELS = 500


def colors(labels: ArrayLike) -> Floats:
    """The RGBA colour of each cluster number. Colours repeat after sixty.

    Parameters
    ----------
    labels : array of int

    Returns
    -------
    colors : ndarray with a further axis of length 4

    Examples
    --------
    >>> plot.colors([0, 1, 1]).shape
    (3, 4)
    """
    return PALETTE[np.asarray(labels) % len(PALETTE)]


def clusters(model: Any, X: TableLike, *, ax: Axes | None = None) -> Axes:
    """Rows coloured by cluster, with numbered centres, as the clusterer sees them.

    Two columns get each cluster's region shaded, more are projected on two principal components,
    and one is drawn against the cluster number. A large table is drawn from a sample.

    Parameters
    ----------
    model : estimator or Pipeline
        Fitted.
    X : table of shape (n_samples, n_features)
        An array, a sparse matrix, a frame or a tensor.
    ax : matplotlib Axes or None, default=None
        Where to draw, by default on a new figure.

    Returns
    -------
    ax : matplotlib Axes

    Examples
    --------
    >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
    >>> model = KMeans(2, order="center", random_state=0).fit(X)
    >>> ax = plot.clusters(model, X)
    """
    clusterer, seen = final_step(model, X)
    samples, centers = clusterer._new_samples(seen)
    samples = samples.observed_part()
    labels = clusterer._members(samples, centers)
    ax = _axes(ax)
    view = _View(samples, labels, centers, _column_names(model, samples))
    view.draw_rows(ax, labels)
    view.draw_centers(ax, centers)
    # Size limits give labels that no regions show.
    if samples.n_features == 2 and np.array_equal(labels, clusterer._labeller()(samples, centers)):
        _shade(ax, clusterer, centers)
    return ax


def steps(X: TableLike, centers: TableLike, *, ax: Any = None) -> Any:
    """Four panels: the start, the first assignment and update, and the end with centre trails.

    `ax` is a sequence of four axes.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        An array, a sparse matrix, a frame or a tensor.
    centers : table of shape (n_clusters, n_features)
        The start.
    ax : four matplotlib Axes or None, default=None

    Returns
    -------
    ax : four matplotlib Axes

    Examples
    --------
    >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
    >>> axes = plot.steps(X, [[0, 0], [3, 3]])
    """
    _refuse_model(X, "steps(X, centers)")
    samples = read_samples(X)
    if np.shape(centers)[:1] > (samples.n_samples,):
        raise ValueError("There are more centres than rows. Call plot.steps(X, centers).")
    history = lloyd_steps(samples.table, centers)
    first = last = next(history)
    update, trail = next(history), [first.centers]
    for last in history:
        trail += [last.centers] * (last.kind == "assign")
    if ax is None:
        _, ax = plt.subplots(
            1, 4, figsize=(13, 3.5), sharex=True, sharey=True, layout="constrained"
        )
    if np.size(ax) != 4:
        raise ValueError(f"steps draws on four axes, but was given {np.size(ax)}.")
    view = _View(samples, last.labels, last.centers, _column_names(None, samples))
    panels = [
        ("Start", None, trail[:1]),
        (f"Assign: cost {first.inertia:.4g}", first.labels, trail[:1]),
        (f"Update: cost {update.inertia:.4g}", first.labels, trail[:2]),
        (f"After {last.iteration} iterations: cost {last.inertia:.4g}", last.labels, trail),
    ]
    for panel, (title, labels, positions) in zip(np.ravel(ax), panels, strict=True):
        view.draw_rows(panel, labels)
        paths = np.stack([view.place_centers(position) for position in positions], axis=1)
        for number, path in enumerate(paths):
            panel.plot(*path.T, color=colors(number), marker=".", linewidth=1.2)
        view.draw_centers(panel, positions[-1])
        panel.set_title(title)
        panel.label_outer()
    return ax


def elbow(choice: Choice, *, ax: Axes | None = None) -> Axes:
    """Inertia and mean silhouette against k, from `choose_k`, with the chosen k marked.

    Parameters
    ----------
    choice : Choice
    ax : matplotlib Axes or None, default=None
        Where to draw, by default on a new figure.

    Returns
    -------
    ax : matplotlib Axes

    Examples
    --------
    >>> ax = plot.elbow(choose_k(np.arange(200)[:, None]))
    """
    if not isinstance(choice, Choice):
        raise TypeError(f"elbow takes the result of choose_k. Got {type(choice).__name__}.")
    ax, table = _axes(ax), choice.table
    right = ax.twinx()
    for axes, name, marker, color, pointed in (
        (ax, "inertia", "o", PALETTE[0], choice.elbow_k),
        (right, "silhouette", "s", PALETTE[1], choice.silhouette_k),
    ):
        axes.plot(table["k"], table[name], marker=marker, markersize=4, color=color)
        ringed = table["k"] == pointed
        axes.scatter(table["k"][ringed], table[name][ringed], 180, "none", edgecolors=color)
        ring = "" if pointed is None else f" (ring: {'elbow' if axes is ax else 'best'})"
        axes.set_ylabel(name + ring, color=color)
    if table["inertia"].max() > 10 * table["inertia"].min() > 0:
        ax.set_yscale("log")
        if table["inertia"].max() < 1000 * table["inertia"].min():
            ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        ax.yaxis.set_minor_formatter(NullFormatter())
    ax.axvline(choice.best_k, color=INK, linestyle=":", linewidth=1)
    verdict = "No clusters found; best split" if choice.k is None else "Chosen"
    ax.set_title(f"{verdict}: k = {choice.best_k}")
    _count_along(ax, "k")
    return ax


def silhouette(
    X: TableLike, labels: ArrayLike, *, metric: str = default.METRIC, ax: Axes | None = None
) -> Axes:
    """Each row's silhouette, sorted within its cluster, and their mean.

    Many rows are sampled, and a missing cell counts as its column's mean.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        An array, a sparse matrix, a frame or a tensor.
    labels : array of shape (n_samples,)
        The cluster of each row, as numbers or text.
    metric : str or callable, default="euclidean"
        Any that scikit-learn takes.
    ax : matplotlib Axes or None, default=None
        Where to draw, by default on a new figure.

    Returns
    -------
    ax : matplotlib Axes

    Examples
    --------
    >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
    >>> ax = plot.silhouette(X, [0, 0, 1, 1])
    """
    _refuse_model(X, "silhouette(X, labels)")
    labels = as_vector(labels, "labels")
    if labels.ndim == 2 and labels.shape[1] > 1:
        raise ValueError(f"labels has shape {labels.shape}. Call plot.silhouette(X, labels).")
    samples, labels = read_samples(X, missing="error" if is_sparse(X) else "ignore"), labels.ravel()
    if len(labels) == samples.n_samples and (rows := samples.observed_rows()) is not None:
        samples, labels = samples.subset(rows), labels[rows]
    n_rows = len(labels)
    if labels.dtype == object:  # among which some may be missing
        labels = np.array([label if is_present(label) else "(none)" for label in labels])
    names, codes = np.unique(labels, return_inverse=True)
    if samples.n_samples == n_rows > MOST_POINTS and metric != "precomputed":
        rows = sample_covering(codes, MOST_POINTS, np.random.default_rng(0).permutation(n_rows))
        samples, codes = samples.subset(rows), codes[rows]
    if samples.fill is not None:
        X = samples.take(range(samples.n_samples))
    elif samples.n_samples < n_rows:
        X = samples.matrix()
    values = silhouette_samples(X, codes, metric=metric)
    numbers = names if names.dtype.kind in "iu" else np.arange(len(names))
    ax, top, middles = _axes(ax, 0.17 * len(names)), 0.0, []
    gap = len(values) * min(0.02, 0.3 / len(names))
    for code, number in enumerate(numbers):
        ordered = np.sort(values[codes == code])[::-1]
        edges = np.unique(np.linspace(0, len(ordered), 400).astype(int))
        ax.stairs(
            ordered[edges[:-1]],
            top + edges,
            orientation="horizontal",
            fill=True,
            color=colors(number),
        )
        middles.append(top + len(ordered) / 2)
        top += len(ordered) + gap
    ax.axvline(float(values.mean()), color=INK, linestyle=":", linewidth=1)
    # A cluster too thin for its name goes without.
    ticks, room = [0], top * 11 / (72 * ax.bbox.height / ax.figure.dpi)
    for code in range(1, len(names)):
        ticks += [code] * int(middles[code] - middles[ticks[-1]] >= room)
    ax.set_yticks(np.take(middles, ticks), list(map(as_text, names[ticks])), parse_math=False)
    ax.set(ylim=(top, -gap), xlim=(min(values.min(), 0) - 0.02, 1))
    if len(values) < n_rows:
        ax.set_title(f"{len(values):,} of {n_rows:,} rows", loc="right", fontsize="x-small")
    ax.set(xlabel="silhouette", ylabel="cluster", title=f"Mean silhouette {values.mean():.3f}")
    return ax


def profiles(model: Any, X: TableLike, *, ax: Axes | None = None) -> Axes:
    """A heat map of how far each cluster lies from the whole, in the columns that differ most.

    It takes what `describe` takes. Cells show the values in their own units, if there is room.

    Parameters
    ----------
    model, X
        As in `describe`.
    ax : matplotlib Axes or None, default=None
        Where to draw, by default on a new figure.

    Returns
    -------
    ax : matplotlib Axes

    Examples
    --------
    >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
    >>> model = KMeans(2, order="center", random_state=0).fit(X)
    >>> ax = plot.profiles(model, X)
    """
    table = describe(model, X)
    if not table.traits:
        raise ValueError("X has no column in which clusters could be compared.")
    scores, k = np.array([trait.scores for trait in table.traits]), len(table["cluster"])
    # Each cluster's leading trait comes before any cluster's second.
    ranks = (-abs(scores)).argsort(axis=0).argsort(axis=0).min(axis=1)
    kept = np.sort(ranks.argsort(kind="stable")[:MOST_TRAITS])
    ax, limit = _axes(ax, 0.3 * len(kept), 2.5 + 0.28 * k), min(max(abs(scores).max(), 1), 3)
    image = ax.imshow(scores[kept], cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="standard deviations from the overall mean")
    names = [as_text(table.traits[i].name) for i in kept]
    ax.set_yticks(range(len(kept)), names, parse_math=False)
    step = 1 + k // MOST_NUMBERED
    ax.set_xticks(
        range(0, k, step),
        [as_text(name)[:20] for name in table["cluster"][::step]],
        parse_math=False,
    )
    ax.set_xlabel("cluster")
    for row, i in enumerate(kept if k <= MOST_WRITTEN_CLUSTERS else ()):
        for c, cell in enumerate(table.traits[i].cells[:-1]):
            color = "white" if abs(scores[i, c]) > 0.6 * limit else INK
            ax.text(c, row, cell[:10], ha="center", va="center", size=8, c=color, parse_math=False)
    return ax


def convergence(model: Any, X: TableLike, *, ax: Axes | None = None) -> Axes:
    """Inertia at each iteration, a line to a start, from fitting a copy of the model to X.

    Parameters
    ----------
    model : estimator or Pipeline
        Fitted.
    X : table of shape (n_samples, n_features)
        An array, a sparse matrix, a frame or a tensor.
    ax : matplotlib Axes or None, default=None
        Where to draw, by default on a new figure.

    Returns
    -------
    ax : matplotlib Axes

    Examples
    --------
    >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
    >>> model = KMeans(2, order="center", random_state=0).fit(X)
    >>> ax = plot.convergence(model, X)
    """
    clusterer, seen = final_step(model, X)
    runs: list[list[float]] = []

    def record(number: int, centers: Floats, inertia: float) -> None:
        if number == 1:
            runs.append([])
        runs[-1].append(inertia)

    clone(clusterer).set_params(callback=record).fit(seen)
    ax = _axes(ax)
    for run in runs:
        best = run is min(runs, key=lambda inertias: inertias[-1])
        style = {"color": INK, "zorder": 3} if best else {"color": "#AAAAAA"}
        ax.plot(np.arange(1, len(run) + 1), run, marker=".", **style)
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.set(ylabel="inertia", xlim=(0, max(map(len, runs), default=1) + 1))
    _count_along(ax, "iteration")
    return ax


class _View:
    """A plane on which to draw a sample of the rows, and centres."""

    def __init__(self, samples: Samples, labels: Labels, centers: Floats, names: list[str]) -> None:
        self._rows = _sample(labels, min(MOST_POINTS, 2 + MOST_DRAWN_VALUES // samples.n_features))
        self._n_samples, self._pca = samples.n_samples, None
        points = samples.rows.dense(self._rows)
        if samples.fill is not None:  # a missing cell is drawn where the row's centre is
            is_missing = np.isnan(samples.subset(self._rows).matrix())
            points = np.where(is_missing, centers[labels[self._rows]], points)
        self._is_line = samples.n_features == 1
        self._names = [*names, "cluster"][:2]
        if samples.n_features > 2 and len(points) > 1:
            self._pca = PCA(2, random_state=0).set_output(transform="default").fit(points)
            shares = np.nan_to_num(self._pca.explained_variance_ratio_)
            self._names = [
                f"PC {i + 1} ({share:.0%} of variance)" for i, share in enumerate(shares)
            ]
        self._points = self._place(points, labels[self._rows])

    def _place(self, points: Floats, labels: ArrayLike) -> Floats:
        return self._pca.transform(points) if self._pca else np.c_[points, labels][:, :2]

    def place_centers(self, centers: Floats) -> Floats:
        return self._place(centers, np.arange(len(centers)))

    def draw_rows(self, ax: Axes, labels: Labels | None) -> None:
        count = len(self._rows)
        ax.scatter(
            self._points[:, 0],
            self._points[:, 1],
            s=np.clip(30_000 / count, 8, 40),
            c="#999999" if labels is None else colors(labels[self._rows]),
            linewidths=0,
            rasterized=count > 2000,
        )
        ax.set_xlabel(self._names[0], parse_math=False)
        ax.set_ylabel(self._names[1], parse_math=False)
        if self._is_line:
            ax.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if count < self._n_samples:
            ax.set_title(f"{count:,} of {self._n_samples:,} rows", loc="right", fontsize="small")

    def draw_centers(self, ax: Axes, centers: Floats) -> None:
        places, numbered = self.place_centers(centers), len(centers) <= MOST_NUMBERED
        style: dict[str, Any] = {"c": "white", "edgecolors": colors(range(len(centers))), "lw": 1.5}
        size, font = (190, 8) if len(centers) <= 20 else (110, 6)
        ax.scatter(places[:, 0], places[:, 1], size if numbered else 14, zorder=4, **style)
        for number, (x, y) in enumerate(places if numbered else ()):
            ax.text(x, y, str(number), ha="center", va="center_baseline", size=font, zorder=5)


def _sample(labels: Labels, size: int) -> Indices:
    """About `size` rows, in which small clusters are better represented than large ones."""
    if len(labels) <= size:
        return np.arange(len(labels))
    sizes = np.maximum(np.bincount(labels), 1)
    chances = 0.9 * size / len(labels) + 0.1 * size / len(sizes) / sizes
    return np.flatnonzero(np.random.default_rng(0).random(len(labels)) < chances[labels])


def _shade(ax: Axes, clusterer: CenterEstimator, centers: Floats) -> None:
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    middles = (np.arange(SHADING_PIXELS) + 0.5) / SHADING_PIXELS
    grid = np.meshgrid(left + (right - left) * middles, bottom + (top - bottom) * middles)
    pixels = read_samples(np.stack(grid, axis=2).reshape(-1, 2), metric=clusterer.metric)
    regions = clusterer._labeller()(pixels, centers)
    image = colors(regions.reshape(SHADING_PIXELS, SHADING_PIXELS))
    extent = (left, right, bottom, top)
    ax.imshow(image, alpha=0.15, aspect="auto", origin="lower", extent=extent, zorder=0)


def _column_names(model: Any, seen: Samples) -> list[str]:
    if seen.header.labels is not None:
        return [str(label) for label in seen.header.labels]
    before = getattr(model, "steps", ())[:-1]
    if before and all(hasattr(step, "get_feature_names_out") for _, step in before):
        return [f"{name} (transformed)" for name in model[:-1].get_feature_names_out()[:2]]
    return ["x0", "x1"][: seen.n_features]


def _refuse_model(X: Any, call: str) -> None:
    if hasattr(X, "fit"):
        raise TypeError(f"This plot takes no model. Call plot.{call}.")


def _axes(ax: Axes | None, height: float = 0, width: float = 0) -> Axes:
    """The given axes, or new ones in a figure of at least this many inches."""
    size = np.clip((width, height), plt.rcParams["figure.figsize"], 16)
    return plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def _count_along(ax: Axes, name: str) -> None:
    ax.set_xlabel(name)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
