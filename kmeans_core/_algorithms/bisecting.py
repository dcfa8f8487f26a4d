"""Divisive k-means: split one cluster in two until there are enough."""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core._algorithms.fit import Fit
from kmeans_core._algorithms.lloyd import Run, iterate, lloyd
from kmeans_core._algorithms.restarts import best_of
from kmeans_core._algorithms.seeding import initial_centers
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.cpu.queries import nearest
from kmeans_core._typing import Floats, Indices, Labels
from kmeans_core._warnings import warn_of_unused_clusters

# A later start of a split must beat the best by this much, so that rounding does not decide.
CLEARLY_LOWER = 1 - 1e-6


class Tree(NamedTuple):
    """For each split its two centres, and where each side leads: to a later split, or to ~label."""

    centers: Floats
    children: NDArray[np.int64]

    def descend(self, samples: Samples) -> Labels:
        """The leaf that each row reaches by taking the nearer centre of every split."""
        labels = np.zeros(samples.n_samples, np.int32)
        waiting = [(0, np.arange(samples.n_samples))]
        while waiting:
            split, rows = waiting.pop()
            part = samples.subset(rows, weighted=False) if split else samples
            sides = nearest(part, self.centers[split])
            for side, child in enumerate(self.children[split].tolist()):
                chosen = rows[sides == side]
                if child < 0:
                    labels[chosen] = ~child
                elif len(chosen):
                    waiting.append((child, chosen))
        return labels

    def ends_in(self, centers: Floats) -> bool:
        """Whether these are the centres of the leaves."""
        is_leaf = self.children < 0
        n_leaves = np.count_nonzero(is_leaf)
        return n_leaves == len(centers) and np.array_equal(
            self.centers[is_leaf], centers[~self.children[is_leaf]]
        )


class Link(NamedTuple):
    split: int
    side: int


class Leaf(NamedTuple):
    rows: Indices
    center: Floats
    cost: float
    link: Link | None  # to the split that made it


class Halves(NamedTuple):
    leaves: list[Leaf]
    cost: float


def bisect(fit: Fit) -> tuple[Run, Tree]:
    """The leaves, numbered left to right, and the tree of splits."""
    rows: Samples = fit.samples.weighted_part()
    leaves, tree = _grow(rows, fit)
    labels = np.zeros(fit.samples.n_samples, np.int32)
    for label, leaf in enumerate(leaves):
        labels[leaf.rows] = label
        if leaf.link:
            tree.children[leaf.link] = ~label
    if rows is not fit.samples and len(leaves) > 1:
        labels = tree.descend(fit.samples)
    warn_of_unused_clusters(sum(len(leaf.rows) > 0 for leaf in leaves), len(leaves))
    centers = np.array([leaf.center for leaf in leaves])
    return Run(centers, labels, sum(leaf.cost for leaf in leaves), len(tree.centers)), tree


def _grow(samples: Samples, fit: Fit) -> tuple[list[Leaf], Tree]:
    n_splits, monitor = fit.settings.n_clusters - 1, fit.monitor
    centers = np.empty((n_splits, 2, samples.n_features), samples.dtype)
    children = np.empty((n_splits, 2), np.int64)
    root = Leaf(np.arange(samples.n_samples), samples.take([0])[0], np.inf, None)
    if n_splits == 0:
        run = lloyd(CpuEngine(samples, 1), samples.take([0]), max_iter=1, threshold=0)
        return [root._replace(center=run.centers[0], cost=run.cost)], Tree(centers, children)
    by_size = fit.settings.bisecting_strategy == "largest_cluster"
    # A leaf's path is the sides that lead to it. Paths sort from left to right, and so break ties.
    waiting = [(0.0, b"", root)]
    monitor.phase("splitting", n_splits)
    for split in range(n_splits):
        _, path, parent = heapq.heappop(waiting)
        if parent.link:
            children[parent.link] = split
        for side, half in enumerate(_halves(samples, parent, split, fit)):
            centers[split, side] = half.center
            half = half._replace(center=centers[split, side])  # so that it is held only once
            heapq.heappush(waiting, (-_score(samples, half, by_size), path + bytes([side]), half))
        if not monitor.wants_inertia:
            monitor.advance()
        elif _report(_left_to_right(waiting), fit):
            break
    return _left_to_right(waiting), Tree(centers[: split + 1], children[: split + 1])


def _left_to_right(waiting: list[tuple[float, bytes, Leaf]]) -> list[Leaf]:
    return [leaf for _, _, leaf in sorted(waiting, key=lambda entry: entry[1])]


def _report(leaves: list[Leaf], fit: Fit) -> bool:
    """Tell the monitor of a split. True means stop."""
    n_splits, inertia = len(leaves) - 1, fit.samples.to_inertia(sum(leaf.cost for leaf in leaves))
    fit.monitor.say(f"Split {n_splits}, inertia {inertia}.")
    return fit.monitor.step(n_splits, np.array([leaf.center for leaf in leaves]), inertia)


def _score(samples: Samples, leaf: Leaf, by_size: bool) -> float:
    """The leaf of the highest score is split next."""
    if _is_one_point(samples, leaf):
        return 0
    return len(leaf.rows) if by_size else leaf.cost


def _is_one_point(samples: Samples, leaf: Leaf) -> bool:
    if not samples.metric.rounding:
        return leaf.cost == 0
    weight = len(leaf.rows) if samples.weights is None else samples.weights[leaf.rows].sum()
    return leaf.cost <= samples.metric.rounding * weight


def _halves(samples: Samples, leaf: Leaf, split: int, fit: Fit) -> list[Leaf]:
    settings = fit.settings
    if _is_one_point(samples, leaf) or len(leaf.rows) < 2:
        # Nothing can be told apart: every row ties, and so goes left.
        center = samples.take(leaf.rows)[0] if len(leaf.rows) == 1 else leaf.center
        return [
            Leaf(leaf.rows, center, leaf.cost if len(leaf.rows) > 1 else 0.0, Link(split, 0)),
            Leaf(leaf.rows[:0], center, 0.0, Link(split, 1)),
        ]
    if leaf.link:
        part = samples.subset(leaf.rows)
        variance = leaf.cost / (part.total_weight * samples.n_given_features)
    else:
        part, variance = samples, samples.variance
    engine = CpuEngine(part, 2)

    def attempt() -> Halves:
        engine.reset()
        start = initial_centers(engine, 2, settings.init, fit.rng)
        centers, _ = iterate(engine, start, settings.max_iter, settings.tol * variance)
        leaves = [
            Leaf(rows, centers[side], cost, Link(split, side))
            for side, (rows, cost) in enumerate(engine.halves(leaf.rows))
        ]
        return Halves(leaves, leaves[0].cost + leaves[1].cost)

    return best_of(settings.n_init, attempt, beats=_costs_clearly_less).leaves


def _costs_clearly_less(attempt: Halves, best: Halves) -> bool:
    return attempt.cost < best.cost * CLEARLY_LOWER
