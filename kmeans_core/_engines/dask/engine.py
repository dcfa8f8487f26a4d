"""The engine for Dask: each shard runs the in-memory engine, and their sums add exactly."""

import itertools
import math
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from numpy.random import RandomState

from kmeans_core._algorithms.seeding import Init, checked_start, plusplus_rows
from kmeans_core._backend import kernels
from kmeans_core._data.checks import Floats, Indices, Labels
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.engine import CpuEngine, FarRow
from kmeans_core._engines.cpu.queries import nearest
from kmeans_core._engines.dask.blocks import map_rows
from kmeans_core._engines.dask.samples import DaskSamples, ShardCall
from kmeans_core._engines.dask.shard import Draw, Shard, State
from kmeans_core._random import too_few_weighted

# k-means|| (Bahmani and others, "Scalable k-means++", 2012) draws this many rows a round.
N_ROUNDS, DRAWS_PER_CLUSTER, FEWEST_DRAWS = 3, 2, 16


class DaskEngine(CpuEngine):
    """`assign` only notes the centres. Shards label their rows when they are asked something."""

    samples: DaskSamples

    def __init__(self, samples: DaskSamples, n_clusters: int, keeps_state: bool = True) -> None:
        self.samples, self._keeps_state = samples, keeps_state
        self._totals = samples.new_sums(n_clusters, samples.dtype)
        self.reset()

    @staticmethod
    def label_once(samples: Any, centers: Floats) -> tuple[Labels, float]:
        labels = map_rows(nearest, samples.array, centers, samples.metric, samples.n_threads)
        return labels, samples.cost(centers)

    def reset(self) -> None:
        self._run, self._table = uuid.uuid4().hex, None

    def assign(self, centers: Floats) -> float:
        bits = self.samples.survey().bits
        self._state = State(
            self._run, centers.copy(), self._keeps_state, bits, self.samples.n_samples
        )
        return super().assign(centers)

    def _label(self, table: "kernels.Centers") -> None:
        pass

    @property
    def labels(self) -> Any:
        answers = ShardCall(Shard.labels, (self._state,)).submit([[s] for s in self.samples.shards])
        parts = zip(answers, self.samples.sizes, strict=True)
        return da.concatenate([da.from_delayed(part, (size,), np.int32) for part, size in parts])

    def sums(self, transfers: Sequence[tuple[int, int]] = ()) -> "kernels.Sums":
        self._totals.replace(self.samples.ask(Shard.records, self._state, transfers))
        return self._totals

    def cost(self) -> float:
        return math.fsum(self.samples.ask(Shard.cost, self._state))

    def farthest(self, count: int) -> list[FarRow]:
        return self.samples.ask(Shard.farthest, self._state, count, merge=partial(_farthest, count))

    def start(
        self, n_clusters: int, init: Init, rng: RandomState, on_seed: Callable[[], object] | None
    ) -> Floats:
        samples = self.samples
        if callable(init):
            init = np.asarray(init(samples.array, n_clusters, random_state=rng))
        if not isinstance(init, str):
            return checked_start(samples, n_clusters, init)
        candidates = np.empty((0, samples.n_features), samples.dtype)
        if init == "random":
            if samples.n_weighted() < n_clusters:
                raise too_few_weighted(n_clusters)
            return samples.take(self._draw(candidates, n_clusters, rng)[0])
        rows, _ = self._draw(candidates, 1, rng)
        for number in itertools.count():
            candidates = np.concatenate([candidates, samples.take(rows)])
            rows, weights = self._draw(
                candidates, DRAWS_PER_CLUSTER * n_clusters + FEWEST_DRAWS, rng
            )
            enough = np.count_nonzero(weights) >= n_clusters or number > n_clusters
            if not len(rows) or (number >= N_ROUNDS and enough):
                break
        spare = max(n_clusters - len(candidates), 0)
        pool = Samples(
            np.pad(candidates, ((0, spare), (0, 0)), "edge"),
            np.pad(weights, (0, spare)),
            samples.metric,
        )
        return pool.take(plusplus_rows(pool, n_clusters, rng, on_seed=on_seed))

    def _draw(self, candidates: Floats, count: int, rng: RandomState) -> tuple[Indices, Floats]:
        seed = rng.randint(2**32, size=4, dtype=np.uint32).tolist()
        merge = partial(_leading, count)
        found = self.samples.ask(
            Shard.draw, f"seed-{self._run}", candidates, seed, count, merge=merge
        )
        return np.sort(found.rows), found.candidate_weights


def _farthest(count: int, first: list[FarRow], second: list[FarRow]) -> list[FarRow]:
    return sorted(first + second, key=lambda far: (-far[0], far[1]))[:count]


def _leading(count: int, first: Draw, second: Draw) -> Draw:
    keys, rows = np.r_[first.keys, second.keys], np.r_[first.rows, second.rows]
    kept = np.argsort(keys, kind="stable")[:count]
    return Draw(keys[kept], rows[kept], first.candidate_weights + second.candidate_weights)
