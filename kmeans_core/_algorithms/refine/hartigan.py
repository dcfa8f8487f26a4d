"""Hartigan's moves: a row may gain by joining a farther centre, since both centres follow it."""

import numpy as np

from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.queries import distances_to_own, top_nearest, totals_by_label
from kmeans_core._engines.cpu.sums import new_sums
from kmeans_core._typing import Floats, Indices, Labels

N_CHOICES = 3
RANKED_ROWS = 1 << 17
# A move must gain more than this share of the row's own cost, so that rounding cannot cycle.
LEAST_GAIN = 1e-9


def hartigan_centers(
    samples: Samples, centers: Floats, labels: Labels, tol: float, rounds: int
) -> Floats:
    """The means after rounds of moves, which end when one gains less than `tol` of the cost.

    A round first makes all its moves at once. If they undo each other, it makes only moves
    between distinct clusters, each of which is sure to gain.
    """
    n_clusters = len(centers)
    sums = new_sums(samples, n_clusters, np.float64)

    def measure(labels: Labels) -> tuple[Floats, Floats, Floats]:
        sums.recount(labels)
        means = samples.metric.repair(sums.means(), centers)
        if not sums.weights.all():
            means = np.where(sums.weights[:, None] > 0, means, centers)
        distances = distances_to_own(samples, means, labels)
        weighted = distances if samples.weights is None else distances * samples.weights
        return means, distances, totals_by_label(labels, weighted, n_clusters)

    means, distances, costs = measure(labels)
    for _ in range(rounds):
        rows, targets, gains = _gainful_moves(
            samples, labels, means, distances, sums.weights, costs
        )
        if not len(rows):
            break
        cost = costs.sum()
        moved = labels.copy()
        moved[rows] = targets
        means, distances, costs = measure(moved)
        if costs.sum() >= cost or not sums.weights.all():
            sure = _between_distinct_clusters(labels[rows], targets, gains)
            moved = labels.copy()
            moved[rows[sure]] = targets[sure]
            means, distances, costs = measure(moved)
        labels = moved
        if cost - costs.sum() <= tol * cost:
            break
    return means.astype(samples.dtype)


def _gainful_moves(
    samples: Samples,
    labels: Labels,
    means: Floats,
    distances: Floats,
    totals: Floats,
    costs: Floats,
) -> tuple[Indices, Labels, Floats]:
    """(rows, the best other cluster of each, what that move alone would gain)."""
    found = []
    for first in range(0, samples.n_samples, RANKED_ROWS):
        span = slice(first, min(first + RANKED_ROWS, samples.n_samples))
        part = (
            samples
            if samples.n_samples <= RANKED_ROWS
            else samples.subset(np.r_[span], weighted=False)
        )
        choices, their_distances = top_nearest(part, means, min(N_CHOICES, len(means)))
        own = labels[span, None]
        weights = 1.0 if samples.weights is None else samples.weights[span, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            saved = -samples.metric.added_cost(
                -weights, distances[span, None], totals[own], costs[own]
            )
            gains = saved - samples.metric.added_cost(
                weights, their_distances, totals[choices], costs[choices]
            )
        # The last row of a cluster stays.
        allowed = (
            (choices != own) & (gains > LEAST_GAIN * saved) & (totals[own] > weights * 1.000001)
        )
        rows = np.flatnonzero(allowed.any(axis=1))
        best = np.where(allowed[rows], gains[rows], 0).argmax(axis=1)
        found.append((first + rows, choices[rows, best], gains[rows, best]))
    rows, targets, gains = map(np.concatenate, zip(*found, strict=True))
    return rows, targets, gains


def _between_distinct_clusters(sources: Labels, targets: Labels, gains: Floats) -> Indices:
    """The moves that are the best of all those that touch either of their clusters."""
    order = np.argsort(-gains, kind="stable")
    touched = np.column_stack([sources[order], targets[order]]).ravel()
    firsts = np.zeros(len(touched), bool)
    firsts[np.unique(touched, return_index=True)[1]] = True
    return order[firsts[::2] & firsts[1::2]]
