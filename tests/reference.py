"""Plain NumPy models of what the kernels must compute, short enough to trust."""

import math
from fractions import Fraction

import numpy as np


def deciding_distances(X, centers):
    """Eight partial sums folded in halves, then the remaining columns one by one."""
    squares = (np.asarray(X, float)[:, None] - np.asarray(centers, float)) ** 2
    whole = squares.shape[2] // 8 * 8
    partial = np.zeros((*squares.shape[:2], 8))
    for first in range(0, whole, 8):
        partial += squares[..., first : first + 8]
    for half in (4, 2, 1):
        partial = partial[..., :half] + partial[..., half:]
    total = partial[..., 0]
    for column in range(whole, squares.shape[2]):
        total = total + squares[..., column]
    return total


def nearest(X, centers):
    parts = np.array_split(X, 1 + X.size * len(centers) // 2_000_000)
    return np.concatenate([deciding_distances(part, centers).argmin(axis=1) for part in parts])


def exact_mean(X, weights=None):
    """The weighted mean in rational arithmetic, rounded once."""
    weights = [Fraction(float(w)) for w in (np.ones(len(X)) if weights is None else weights)]
    return [
        float(sum(Fraction(x) * w for x, w in zip(column, weights, strict=True)) / sum(weights))
        for column in np.asarray(X, float).T.tolist()
    ]


def plusplus(X, k, rng, weights):
    """Greedy k-means++: the rows, and whether rounding could have decided between trials."""
    rows = [rng.choice(len(X), p=weights / weights.sum())]
    closest, tied = deciding_distances(X, X[rows])[:, 0], False
    for _ in range(k - 1):
        running = np.cumsum(weights * closest)
        trials = running.searchsorted(rng.random_sample(2 + int(math.log(k))) * running[-1])
        outcomes = np.minimum(closest, deciding_distances(X, X[trials]).T)
        potentials = outcomes @ weights
        best = potentials.argmin()
        tied |= (potentials[trials != trials[best]] <= potentials[best] * (1 + 1e-12)).any()
        rows.append(trials[best])
        closest = outcomes[best]
    return np.array(rows), tied


def empties_a_cluster(X, centers, weights, max_iter):
    """Whether Lloyd's algorithm from these centres ever has to relocate one."""
    for _ in range(max_iter):
        members = (nearest(X, centers) == np.arange(len(centers))[:, None]) * weights
        if not members.any(axis=1).all():
            return True
        previous, centers = centers, members @ X / members.sum(axis=1, keepdims=True)
        if np.array_equal(previous, centers):
            break
    return False


def unit(X):
    norms = np.linalg.norm(np.asarray(X, float), axis=1, keepdims=True)
    return X / np.where(norms > 0, norms, 1)
