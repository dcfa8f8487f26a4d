"""Starting centres."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import RandomState

from kmeans_core._data.checks import as_centers, check_magnitudes
from kmeans_core._data.samples import Samples, read_samples
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.protocol import AnySamples, Engine
from kmeans_core._random import RowPicker, distinct_rows, too_few_weighted
from kmeans_core._typing import Floats, Indices, Init
from kmeans_core._warnings import warn

# From this many values up, a pass for each centre takes too long, and k-means|| stands in.
PARALLEL_FROM_VALUES = 1 << 32
LARGE_FILE_BYTES = 1 << 26
# k-means|| (Bahmani and others, "Scalable k-means++", 2012) draws this many rows a round.
N_ROUNDS, DRAWS_PER_CLUSTER, FEWEST_DRAWS = 3, 2, 16

OnSeed = Callable[[], object] | None


def initial_centers(
    engine: Engine,
    n_clusters: int,
    init: Init,
    rng: RandomState,
    on_seed: OnSeed = None,
    *,
    centered: bool = True,
) -> Floats:
    """Centres in the samples' dtype, from an `init` that `read_init` gave.

    A callable sees a copy of X, which is `centered` if it is dense, Euclidean and in memory.
    """
    samples = engine.samples
    if callable(init):
        return _from_callable(samples, n_clusters, init, rng, centered)
    if not isinstance(init, str):
        return samples.keep_columns(init)
    if not isinstance(engine, CpuEngine):
        if init == "random":
            return _drawn_in_parallel(engine, n_clusters, rng)
        return _parallel_plusplus(engine, n_clusters, rng, on_seed)
    if init == "random":
        weights = engine.samples.weights
        return samples.take(distinct_rows(samples.n_samples, weights, n_clusters, rng))
    if init == "k-means||" or engine.samples.n_values >= PARALLEL_FROM_VALUES:
        return _parallel_plusplus(engine, n_clusters, rng, on_seed)
    return samples.take(plusplus_rows(engine, n_clusters, rng, on_seed=on_seed))


def read_init(samples: AnySamples, n_clusters: int, init: Init, name: str = "init") -> Init:
    """A name or a callable as it is, and anything else as new centres in the samples' dtype."""
    if isinstance(init, str) or callable(init):
        return init
    centers = as_centers(init, name, samples.metric, samples.header)
    expected = n_clusters, samples.n_given_features
    for size, wanted, what in zip(centers.shape, expected, ("clusters", "features"), strict=True):
        if size != wanted:
            raise ValueError(
                f"The shape of the initial centers {centers.shape} does not match the number "
                f"of {what} {wanted}."
            )
    check_magnitudes(centers, name)
    return samples.metric.project(centers).astype(samples.dtype)


def _from_callable(
    samples: AnySamples, n_clusters: int, init: Init, rng: RandomState, centered: bool
) -> Floats:
    X = samples.matrix().astype(samples.dtype)
    if isinstance(samples, Samples) and samples.fill is not None:
        np.copyto(X, samples.fill, where=np.isnan(X))
    mean: Any = 0
    if (
        centered
        and isinstance(samples, Samples)
        and not (samples.sparse or samples.metric.unit_rows)
    ):
        # Row order fixes the rounding of the mean, whatever the layout.
        X, weighted = np.ascontiguousarray(X), samples.weighted_rows()
        mean = (X if weighted is None else X[weighted]).mean(axis=0, dtype=float).astype(X.dtype)
        X -= mean
    return read_init(samples, n_clusters, init(X, n_clusters, random_state=rng)) + mean


def plusplus_rows(
    engine: CpuEngine,
    n_clusters: int,
    rng: RandomState,
    n_trials: int | None = None,
    on_seed: OnSeed = None,
) -> Indices:
    """The rows that greedy k-means++ picks."""
    samples, n_trials = engine.samples, n_trials or 2 + int(math.log(n_clusters))
    if n_clusters > 2 and samples.bytes_in_file >= LARGE_FILE_BYTES and engine.seeding_rereads:
        warn(
            f"k-means++ reads all of X for each of the {n_clusters} centres, because a copy does "
            'not fit in memory. init="k-means||" reads it about five times in all.'
        )
    rows = RowPicker(samples.n_samples, samples.weights).pick(rng.random_sample(1)).tolist()
    if n_clusters > 1:
        seeder = engine.seeder(n_clusters, n_trials, rows[0])
        draws = rng.random_sample((n_clusters - 1, n_trials))
        for steps in draws[:, None] if on_seed else [draws]:
            rows += seeder.add_seeds(steps)
            if on_seed:
                on_seed()
    rows = list(dict.fromkeys(rows))
    if len(rows) < n_clusters:
        # Distinct points have run out. Other rows come first, and repeats only after those.
        weighted = samples.weighted_rows()
        others = range(samples.n_samples) if weighted is None else weighted
        rows = list(dict.fromkeys([*rows, *others[:n_clusters]]))
    return np.array(rows if len(rows) == n_clusters else np.resize(rows, n_clusters), np.intp)


def _parallel_plusplus(
    engine: Engine, n_clusters: int, rng: RandomState, on_seed: OnSeed
) -> Floats:
    """k-means||: a few rounds draw candidates, and greedy k-means++ picks among those."""
    samples, count = engine.samples, DRAWS_PER_CLUSTER * n_clusters + FEWEST_DRAWS
    engine.reset()
    candidates = samples.take([])
    rows, _ = _draw(engine, candidates, 1, rng)
    for number in itertools.count():
        candidates = np.concatenate([candidates, samples.take(rows)])
        rows, weights = _draw(engine, candidates, count, rng)
        has_enough = np.count_nonzero(weights) >= n_clusters or number > n_clusters
        if not len(rows) or (number >= N_ROUNDS and has_enough):
            break
    if spare := max(n_clusters - len(candidates), 0):
        candidates = np.pad(candidates, ((0, spare), (0, 0)), "edge")
    pool = read_samples(
        candidates, np.pad(weights, (0, spare)), samples.metric.name, samples.n_threads
    )
    return pool.take(plusplus_rows(CpuEngine(pool, n_clusters), n_clusters, rng, on_seed=on_seed))


def _drawn_in_parallel(engine: Engine, n_clusters: int, rng: RandomState) -> Floats:
    samples = engine.samples
    if samples.n_weighted < n_clusters:
        raise too_few_weighted(n_clusters)
    return samples.take(_draw(engine, samples.take([]), n_clusters, rng)[0])


def _draw(
    engine: Engine, candidates: Floats, count: int, rng: RandomState
) -> tuple[Indices, Floats]:
    found = engine.draw(candidates, rng.randint(2**32, size=4, dtype=np.uint32).tolist(), count)
    return np.sort(found.rows), found.candidate_weights
