"""All the shards of a Dask collection, and calls to them. Only questions and answers travel."""

import math
import operator
import uuid
from collections import defaultdict
from collections.abc import Callable
from functools import reduce
from itertools import accumulate
from typing import Any, TypeVar

import dask
import dask.array as da
import numpy as np

from kmeans_core._data.checks import as_weights, check_weights_form, weight_unit_for
from kmeans_core._data.table import is_dask
from kmeans_core._engines.dask.blocks import Blocks, joined, with_sizes
from kmeans_core._engines.dask.shard import Report, Shard, ShardOptions, Stats
from kmeans_core._typing import Floats

# Answers are merged on the workers, this many at a time, until this few are left.
FAN_IN = 32

Answer = TypeVar("Answer")


class ShardCall:
    """A call for shards, which Dask passes on without looking into its arguments."""

    def __init__(
        self,
        method: Callable[..., Any],
        arguments: tuple[Any, ...],
        merge: Callable[..., Any] = operator.add,
    ) -> None:
        self._method, self._arguments, self._merge = method, arguments, merge

    def __call__(self, *shards: Shard) -> Any:
        return reduce(self._merge, (s.answer(self._method, *self._arguments) for s in shards))

    def submit(self, teams: list[list[Any]]) -> list[Any]:
        """A delayed answer from each team of shards."""
        # Dask times tasks by the first word of their names.
        name, ask = f"{self._method.__name__}-{uuid.uuid4().hex}", dask.delayed(self)
        return [ask(*team, dask_key_name=(name, i)) for i, team in enumerate(teams)]


class Shards:
    """A lazy shard for each block that has rows. `sizes` counts the rows of the others too."""

    def __init__(self, members: list[Any], sizes: list[int]) -> None:
        self.members, self.sizes = members, sizes
        self._teams = [[member] for member in members]

    def ask(
        self, method: Callable[..., Any], *arguments: Any, merge: Callable[..., Any] = operator.add
    ) -> Any:
        """The shards' answers, merged."""
        answers = ShardCall(method, arguments, merge).submit(self._teams)
        while len(answers) > FAN_IN:
            firsts = range(0, len(answers), FAN_IN)
            answers = [dask.delayed(reduce)(merge, answers[i : i + FAN_IN]) for i in firsts]
        return reduce(merge, dask.compute(*answers, optimize_graph=False))

    def labels(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """The shards' answers as a lazy array with a chunk for each block."""
        answers = iter(ShardCall(method, arguments).submit([[shard] for shard in self.members]))
        empty = np.zeros(0, np.int32)
        parts = [next(answers) if size else dask.delayed(empty) for size in self.sizes]
        return joined(parts, self.sizes, empty)

    def load(self) -> list[Stats]:
        """Read the rows where they will stay, and give each shard's statistics."""
        self.members = list(dask.persist(*self.members))
        self._teams = [[member] for member in self.members]
        reports = self.ask(Shard.report)
        self._teams = _teams(self.members, reports)
        return _without_errors([report.found for report in reports])

    def cost_once(self, centers: Floats) -> float:
        return math.fsum(_without_errors(self.ask(Shard.cost_once, centers)))


def make_shards(blocks: Blocks, sample_weight: Any, options: ShardOptions) -> tuple[Shards, float]:
    """The shards, and the unit of their weights."""
    sizes = blocks.known_sizes()
    if not sum(sizes):
        raise ValueError("Found array with 0 sample(s) while a minimum of 1 is required in X.")
    weights, unit = [None] * len(sizes), 1.0
    if sample_weight is not None:
        weights, unit = _weight_blocks(sample_weight, sizes)
    make = dask.delayed(_ShardMaker(options))
    parts = zip(blocks.parts, weights, accumulate(sizes, initial=0), sizes, strict=False)
    return Shards([make(*part) for *part, size in parts if size], sizes), unit


class _ShardMaker:
    """Keeps the options from Dask, which would take them apart."""

    __name__ = "shard"

    def __init__(self, options: ShardOptions) -> None:
        self._options = options

    def __call__(self, block: Any, weights: Any, first: int) -> Shard:
        return Shard(block, weights, first, self._options)


def _weight_blocks(sample_weight: Any, sizes: list[int]) -> tuple[list[Any], float]:
    n_samples, chunks = sum(sizes), (tuple(sizes),)
    if not is_dask(sample_weight):
        sample_weight = da.from_array(as_weights(sample_weight, n_samples), chunks, name=False)
    is_array = isinstance(sample_weight, da.Array)
    weights = with_sizes(sample_weight if is_array else sample_weight.to_dask_array())
    check_weights_form(weights, n_samples)
    weights = weights.astype(float).rechunk(chunks)
    extremes = weights.map_blocks(_extremes, chunks=(2,), dtype=float).compute()
    unit = weight_unit_for(extremes[::2].min(), extremes[1::2].max())
    return list((weights / unit).to_delayed()), unit


def _extremes(weights: Floats) -> Floats:
    return np.array([weights.min(initial=np.inf), weights.max(initial=-np.inf)])


def _without_errors(answers: list[Answer | ValueError]) -> list[Answer]:
    found = []
    for answer in answers:
        if isinstance(answer, ValueError):
            raise answer
        found.append(answer)
    return found


def _teams(shards: list[Any], reports: list[Report]) -> list[list[Any]]:
    """The shards of each worker, dealt to its threads. Every task costs the scheduler time."""
    by_worker = defaultdict(list)
    for shard, report in zip(shards, reports, strict=True):
        by_worker[report.worker].append((shard, report.thread))
    teams = []
    for members in by_worker.values():
        own, threads = zip(*members, strict=True)
        teams += [list(own[i :: len(set(threads))]) for i in range(len(set(threads)))]
    return teams
