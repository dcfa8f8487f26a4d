"""A search beyond Lloyd's local minimum.

Each round breathes in, adding centres to costly clusters, and out, merging the pairs that cost
least to merge, with a short Lloyd run after each (after Fritzke, "Breathing k-means", 2020).
"""

import numpy as np
from numpy.random import RandomState

from ._data import Data
from ._engine import Engine
from ._hartigan import hartigan_centers
from ._line import optimal_centers
from ._lloyd import Run, lloyd, settled
from ._screens import ranked
from ._validation import Floats

import os
P = lambda n, d: float(os.environ.get(n, d))


class State:
    """Centres with what the search needs to know of their clusters."""

    def __init__(self, engine: Engine, start: Floats, max_iter: int, threshold: float) -> None:
        self.centers, _ = settled(engine, start, max_iter, threshold)
        self.labels = engine.labels.copy()
        self.row_costs = engine.row_costs()
        self.costs = np.bincount(self.labels, self.row_costs, len(start))
        self.cost = self.costs.sum()


def with_splits(data, state, count, rng):
    k = len(state.centers)
    # Rows drawn by cost; of these, favour those in costly clusters.
    running = np.cumsum(state.row_costs)
    rows = running.searchsorted(rng.random_sample(int(P("D", 4)) * count) * running[-1], "right").clip(0, data.n_samples - 1)
    homes = state.labels[rows]
    _, firsts = np.unique(homes, return_index=True)
    chosen = firsts[np.argsort(-state.costs[homes[firsts]] * np.exp(P("N1", 0.3) * (rng.random_sample(len(firsts)))), kind="stable")[:count]]
    homes, rows = homes[chosen], rows[chosen]
    reach = 1.0 if rng.random_sample() < P("R", 0.5) else 0.05
    step = (data.take(rows) - state.centers[homes]) * reach
    centers = np.vstack([state.centers, state.centers[homes] + step])
    if reach < 1:
        centers[homes] -= step
    return centers


def with_merges(data, centers, weights, count, rng, protected=None):
    k = len(centers)
    partners, gaps = ranked(Data(centers, None, "euclidean", data.n_threads), centers, min(k, 4))
    other = weights[partners]
    costs = gaps * weights[:, None] * other / np.maximum(weights[:, None] + other, 1e-300)
    costs *= np.exp(P("N2", 0.3) * rng.random_sample((k, 1)))
    costs[partners == np.arange(k)[:, None]] = np.inf
    centers, taken, dropped = centers.copy(), set(protected or ()), []
    for place in np.argsort(costs, axis=None, kind="stable").tolist():
        a, b = place // partners.shape[1], int(partners.flat[place])
        if a != b and a not in taken and b not in taken:
            a, b = min(a, b), max(a, b)
            centers[a] += (centers[b] - centers[a]) * (weights[b] / (weights[a] + weights[b] or 1))
            taken |= {a, b}
            dropped.append(b)
            if len(dropped) == count:
                break
    return centers, dropped


def refined(engine: Engine, run: Run, effort: int, max_iter: int, threshold: float, rng: RandomState) -> Run:
    data, k = engine.data, len(run.centers)
    if k == 1 or run.cost == 0:
        return run
    run = run._replace(labels=run.labels.copy())
    best = State(engine, run.centers, 0, 0)
    weights = engine.means()[1].copy()
    top = int(np.clip(k * P("F", 0.15), 1, 64)); count = top
    rounds = int(np.clip(P("B", 3e7) / (data.n_samples * (data.n_features + 8) * (1+k/32) + 3e4), P("LO", 12), P("HI", 200)))
    thr = max(threshold, P("T", 1e-4) * run.cost / data.n_samples)
    for _ in range(rounds * effort):
        wide = with_splits(data, best, count, rng)
        m = len(wide) - k
        if P("M", 0) == 0:
            wide, _ = settled(engine, wide, int(P("I1", 5)), thr)
            merged, dropped = with_merges(data, wide, engine.means()[1], m, rng)
            if len(dropped) < m: continue
            start = np.delete(merged, dropped, axis=0)
        else:
            start, dropped = with_merges(data, wide[:k], weights, m, rng)
            start[dropped] = wide[k:k + len(dropped)]
        state = State(engine, start, int(P("I2", 10)), thr)
        if P("H", 0) and state.cost < best.cost * (1 + P("H", 0)):
            state = State(engine, hartigan_centers(data, state.labels, k, 1e-4, 3), 0, 0)
        if state.cost < best.cost * (1 - 1e-9):
            best = state
            weights = engine.means()[1].copy()
        else:
            count = count * 2 // 3 or min(top, int(P("C", 3)))
    polished = lloyd(engine, best.centers, max_iter, threshold)
    polished = lloyd(engine, hartigan_centers(data, polished.labels, k, 1e-5, 30), max_iter, threshold)
    return polished._replace(n_iter=run.n_iter) if polished.cost < run.cost else run
