"""Starting centres."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import RandomState

from kmeans_core._backend import kernels
from kmeans_core._data.checks import Floats, Indices, as_centers
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.queries import seeding_screen
from kmeans_core._random import RowPicker, distinct_rows

# "k-means++", "random", an array of centres, or a callable (X, n_clusters, random_state).
Init = Any


def plusplus_rows(
    samples: Samples,
    n_clusters: int,
    rng: RandomState,
    n_trials: int | None = None,
    screen: "kernels.Screen | None" = None,
    on_seed: Callable[[], object] | None = None,
) -> Indices:
    """The rows that greedy k-means++ picks. `screen` lends its copy of the rows."""
    survey = samples.survey()
    n_trials = n_trials or 2 + int(math.log(n_clusters))
    rows = RowPicker(samples.n_samples, samples.weights).pick(rng.random_sample(1)).tolist()
    if n_clusters > 1:
        screen = seeding_screen(samples, n_clusters, screen)
        seeder = kernels.Seeder(screen, survey, n_clusters, n_trials, rows[0])
        for draws in rng.random_sample((n_clusters - 1, n_trials)):
            if seeder.potential > 0:
                rows.append(seeder.add_best(draws))
            if on_seed:
                on_seed()
    rows = list(dict.fromkeys(rows))
    if len(rows) < n_clusters:
        # Distinct points have run out. Other rows come first, and repeats only after those.
        weighted = samples.weighted_rows()
        others = (
            np.arange(min(n_clusters, samples.n_samples))
            if weighted is None
            else weighted[:n_clusters]
        )
        return np.resize(list(dict.fromkeys(rows + others.tolist())), n_clusters).astype(np.intp)
    return np.array(rows, np.intp)


def initial_centers(
    samples: Samples,
    n_clusters: int,
    init: Init,
    rng: RandomState,
    screen: "kernels.Screen | None" = None,
    on_seed: Callable[[], object] | None = None,
    centered: bool = True,
) -> Floats:
    """Centres in the data's dtype. A callable sees a copy of X, `centered` if it is dense."""
    samples.survey()
    if isinstance(init, str):
        if init == "random":
            return samples.take(distinct_rows(samples.n_samples, samples.weights, n_clusters, rng))
        return samples.take(plusplus_rows(samples, n_clusters, rng, None, screen, on_seed))
    if not callable(init):
        return checked_start(samples, n_clusters, init)
    X = samples.matrix().astype(samples.dtype)
    if samples.sparse or samples.cosine or not centered:
        return checked_start(samples, n_clusters, init(X, n_clusters, random_state=rng))
    weighted = samples.weighted_rows()
    mean = (X if weighted is None else X[weighted]).mean(axis=0, dtype=float).astype(samples.dtype)
    X -= mean
    return checked_start(samples, n_clusters, init(X, n_clusters, random_state=rng)) + mean


def checked_start(samples: Samples, n_clusters: int, centers: Init) -> Floats:
    centers = as_centers(centers, "init", samples.cosine)
    for size, expected, what in zip(
        centers.shape, (n_clusters, samples.n_given_features), ("clusters", "features"), strict=True
    ):
        if size != expected:
            raise ValueError(
                f"The shape of the initial centers {centers.shape} does not match the number "
                f"of {what} {expected}."
            )
    if samples.columns is not None:
        centers = centers.take(samples.columns, axis=1)
    return (unit_rows(centers) if samples.cosine else centers).astype(samples.dtype)


def unit_rows(centers: Floats) -> Floats:
    rows = kernels.DenseRows(centers, None, None, True, 1)
    return rows.dense(range(len(centers))).astype(centers.dtype, copy=False)


def count_starts(
    init: Init, n_init: int | str, random_starts: int, plusplus_starts: int = 1
) -> int:
    """The last two arguments say what "auto" means."""
    given = not isinstance(init, str) and not callable(init)
    if isinstance(n_init, str):
        return 1 if given else plusplus_starts if init == "k-means++" else random_starts
    if given and n_init > 1:
        warnings.warn(
            f"Explicit initial center position passed: running once instead of n_init={n_init}.",
            RuntimeWarning,
            stacklevel=2,
        )
    return 1 if given else n_init
