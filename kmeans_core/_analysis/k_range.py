"""Good solutions for many values of k, each grown or shrunk from its neighbour's."""

import numpy as np
from numpy.random import RandomState

from kmeans_core._algorithms.refine.breathing import Solution, breathe, solution_from
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.engine import CpuEngine

DEPTH = 3


def fit_k_range(samples: Samples, ks: list[int], rng: RandomState) -> dict[int, Solution]:
    """Solutions for k = 1 and for ascending `ks`, as far as there are distinct rows for them."""
    engine = CpuEngine(samples, ks[-1])
    last = solution_from(engine, samples.take([0]), 1, 0)
    found = {1: last}
    for k in ks:
        while len(last.centers) < k and last.cost > 0:
            size, last = len(last.centers), breathe(engine, last, k, DEPTH, rng)
            if len(last.centers) == size:
                break
        if len(last.centers) == k and _uses_all(last):
            found[k] = last
    # A centre placed badly on the way up shows when a better solution is shrunk.
    reached = sorted(found)
    for k, larger in zip(reached[-2:0:-1], reached[:1:-1], strict=True):
        trial = breathe(engine, found[larger], k, 0, rng)
        if trial.cost < found[k].cost and _uses_all(trial):
            found[k] = trial
    return found


def _uses_all(solution: Solution) -> bool:
    return bool(np.bincount(solution.labels, minlength=len(solution.centers)).all())
