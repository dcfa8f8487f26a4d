"""The engine for Dask: each shard runs the CPU engine, and their sums add exactly."""

import math
import uuid
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from kmeans_core._backend import kernels
from kmeans_core._engines.cpu.sums import Grid
from kmeans_core._engines.dask.samples import DaskSamples
from kmeans_core._engines.dask.shard import Shard, State
from kmeans_core._engines.protocol import Draw, FarRow, Transfer
from kmeans_core._typing import Floats, Labels


class DaskEngine:
    """An `Engine` whose `assign` only notes the centres. Shards label when they are asked."""

    distributed: ClassVar[bool] = True

    def __init__(self, samples: DaskSamples, n_clusters: int, *, keeps_state: bool = True) -> None:
        self.samples, self._shards, self._keeps_state = samples, samples.shards, keeps_state
        self._grid = Grid(samples.stats.value_range, samples.n_samples)
        # Centres and sums take their width and metric from rows, of which there are none here.
        no_rows = np.zeros((1, samples.n_given_features))[:0]
        self._no_rows = kernels.DenseRows(no_rows, cosine=samples.metric.unit_rows)
        self._totals = kernels.Sums(self._no_rows, *self._grid, n_clusters, samples.dtype)
        self.reset()

    @staticmethod
    def label_once(samples: DaskSamples, centers: Floats) -> tuple[Labels, float]:
        labels = samples.shards.labels(Shard.labels_once, centers)
        return labels, samples.shards.cost_once(centers) - samples.stats.idle_cost

    def reset(self) -> None:
        self._run = uuid.uuid4().hex
        self._prepared: kernels.Centers | None = None

    @property
    def labels(self) -> Any:
        return self._shards.labels(Shard.labels, self._state)

    def assign(self, centers: Floats) -> float:
        self._state = State(self._run, centers.copy(), self._keeps_state, self._grid)
        self._prepared = kernels.Centers(self._state.centers, self._no_rows, self._prepared)
        return self._prepared.shift

    def means(self, transfers: Sequence[Transfer] = ()) -> tuple[Floats, Floats]:
        self._totals.replace(self._shards.ask(Shard.records, self._state, transfers))
        return self._totals.means(), self._totals.weights

    def cost(self) -> float:
        return math.fsum(self._shards.ask(Shard.cost, self._state))

    def farthest(self, count: int) -> list[FarRow]:
        return self._shards.ask(Shard.farthest, self._state, count, merge=partial(_farthest, count))

    def draw(self, candidates: Floats, seed: list[int], count: int) -> Draw:
        merge = partial(Draw.merged, count=count)
        return self._shards.ask(Shard.draw, self._run, candidates, seed, count, merge=merge)


def _farthest(count: int, first: list[FarRow], second: list[FarRow]) -> list[FarRow]:
    return sorted(first + second, key=lambda far: (-far.distance, far.row))[:count]
