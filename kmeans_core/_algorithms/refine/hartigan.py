"""Hartigan's moves: a row may gain by joining a farther centre, since both centres follow it."""

import numpy as np

from kmeans_core._backend import kernels
from kmeans_core._data.checks import Floats, Indices, Labels, totals_by_label
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.queries import top_nearest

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
    sums = samples.new_sums(n_clusters, np.float64)

    def settle(labels: Labels) -> tuple[Floats, Floats, Floats]:
        sums.recount(labels)
        means = sums.means()
        unplaced = ~means.any(axis=1) if samples.cosine else sums.weights == 0
        means[unplaced] = centers[unplaced]
        residuals = kernels.Residuals(samples.rows, True)
        distances = residuals.measure(kernels.Centers(means, samples.rows), labels).distances
        weighted = distances if samples.weights is None else distances * samples.weights
        return means, distances, totals_by_label(labels, weighted, n_clusters)

    means, distances, costs = settle(labels)
    for _ in range(rounds):
        rows, targets, gains = _gainful_moves(
            samples, labels, means, distances, sums.weights, costs
        )
        if not len(rows):
            break
        cost = costs.sum()
        moved = labels.copy()
        moved[rows] = targets
        means, distances, costs = settle(moved)
        if costs.sum() >= cost or not sums.weights.all():
            sure = _between_distinct_clusters(labels[rows], targets, gains)
            moved = labels.copy()
            moved[rows[sure]] = targets[sure]
            means, distances, costs = settle(moved)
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
            saved = -_added_cost(samples, -weights, distances[span, None], totals[own], costs[own])
            gains = saved - _added_cost(
                samples, weights, their_distances, totals[choices], costs[choices]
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


def _added_cost(
    samples: Samples, weight: Floats | float, distance: Floats, total: Floats, cost: Floats
) -> Floats:
    """What a cluster's cost gains from a point at this deciding distance from its centre."""
    if not samples.cosine:
        return distance * weight * total / (total + weight)
    # A cluster costs twice the difference between its weight and the length of its sum.
    length = total - cost / 2
    aligned, lost = length + weight, length * weight * distance
    return 2 * lost / (aligned + np.sqrt(np.maximum(aligned**2 - lost, 0)))


def _between_distinct_clusters(sources: Labels, targets: Labels, gains: Floats) -> Indices:
    """The moves that are the best of all those that touch either of their clusters."""
    order = np.argsort(-gains, kind="stable")
    touched = np.column_stack([sources[order], targets[order]]).ravel()
    firsts = np.zeros(len(touched), bool)
    firsts[np.unique(touched, return_index=True)[1]] = True
    return order[firsts[::2] & firsts[1::2]]
