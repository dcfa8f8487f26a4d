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
from kmeans_core._data.samples import Data
from kmeans_core._engines.cpu.engine import Engine, FarRow
from kmeans_core._engines.cpu.queries import nearest
from kmeans_core._engines.dask.blocks import map_rows
from kmeans_core._engines.dask.samples import DaskData, Question
from kmeans_core._engines.dask.shard import Draw, Shard, State
from kmeans_core._random import too_few_weighted

# k-means|| (Bahmani and others, "Scalable k-means++", 2012) draws this many rows a round.
N_ROUNDS, DRAWS_PER_CLUSTER, FEWEST_DRAWS = 3, 2, 16


class DaskEngine(Engine):
    """`assign` only notes the centres. Shards label their rows when they are asked something."""

    data: DaskData

    def __init__(self, data: DaskData, n_clusters: int, resident: bool = True) -> None:
        self.data, self._resident = data, resident
        self._totals = data.new_sums(n_clusters, data.dtype)
        self.reset()

    @staticmethod
    def label_once(data: Any, centers: Floats) -> tuple[Labels, float]:
        labels = map_rows(nearest, data.array, centers, data.metric, data.n_threads)
        return labels, data.cost(centers)

    def reset(self) -> None:
        self._run, self._table = uuid.uuid4().hex, None

    def assign(self, centers: Floats) -> float:
        bits = self.data.survey().bits
        self._state = State(self._run, centers.copy(), self._resident, bits, self.data.n_samples)
        return super().assign(centers)

    def _label(self, table: "kernels.Centers") -> None:
        pass

    @property
    def labels(self) -> Any:
        answers = Question(Shard.labels, (self._state,)).put_to([[s] for s in self.data.shards])
        parts = zip(answers, self.data.sizes, strict=True)
        return da.concatenate([da.from_delayed(part, (size,), np.int32) for part, size in parts])

    def sums(self, transfers: Sequence[tuple[int, int]] = ()) -> "kernels.Sums":
        self._totals.replace(self.data.ask(Shard.records, self._state, transfers))
        return self._totals

    def cost(self) -> float:
        return math.fsum(self.data.ask(Shard.cost, self._state))

    def farthest(self, count: int) -> list[FarRow]:
        return self.data.ask(Shard.farthest, self._state, count, merge=partial(_farthest, count))

    def start(
        self, n_clusters: int, init: Init, rng: RandomState, on_seed: Callable[[], object] | None
    ) -> Floats:
        data = self.data
        if callable(init):
            init = np.asarray(init(data.array, n_clusters, random_state=rng))
        if not isinstance(init, str):
            return checked_start(data, n_clusters, init)
        candidates = np.empty((0, data.n_features), data.dtype)
        if init == "random":
            if data.n_weighted() < n_clusters:
                raise too_few_weighted(n_clusters)
            return data.take(self._draw(candidates, n_clusters, rng)[0])
        rows, _ = self._draw(candidates, 1, rng)
        for number in itertools.count():
            candidates = np.concatenate([candidates, data.take(rows)])
            rows, weights = self._draw(
                candidates, DRAWS_PER_CLUSTER * n_clusters + FEWEST_DRAWS, rng
            )
            enough = np.count_nonzero(weights) >= n_clusters or number > n_clusters
            if not len(rows) or (number >= N_ROUNDS and enough):
                break
        spare = max(n_clusters - len(candidates), 0)
        pool = Data(
            np.pad(candidates, ((0, spare), (0, 0)), "edge"),
            np.pad(weights, (0, spare)),
            data.metric,
        )
        return pool.take(plusplus_rows(pool, n_clusters, rng, on_seed=on_seed))

    def _draw(self, candidates: Floats, count: int, rng: RandomState) -> tuple[Indices, Floats]:
        seed = rng.randint(2**32, size=4, dtype=np.uint32).tolist()
        merge = partial(_leading, count)
        found = self.data.ask(Shard.draw, f"seed-{self._run}", candidates, seed, count, merge=merge)
        return np.sort(found.rows), found.candidate_weights


def _farthest(count: int, first: list[FarRow], second: list[FarRow]) -> list[FarRow]:
    return sorted(first + second, key=lambda far: (-far[0], far[1]))[:count]


def _leading(count: int, first: Draw, second: Draw) -> Draw:
    keys, rows = np.r_[first.keys, second.keys], np.r_[first.rows, second.rows]
    kept = np.argsort(keys, kind="stable")[:count]
    return Draw(keys[kept], rows[kept], first.candidate_weights + second.candidate_weights)
