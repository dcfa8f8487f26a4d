"""The kernels beside the screens, on every instruction set, against plain calculations."""

import itertools

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment
from support import rng


@pytest.mark.parametrize("k", [1, 2, 7, 33])
def test_flow_finds_the_cheapest_labels(kernels, k):
    X, centers = rng(k).normal(size=(5 * k, 9)), rng(0).normal(size=(k, 9))
    rows, costs = kernels.DenseRows(X, n_threads=2), reference.deciding_distances(X, centers)
    labels = costs.argmin(axis=1).astype(np.int32)
    kernels.Flow(rows, labels, np.zeros(k + 1), 5, 5).solve(kernels.Centers(centers, rows))
    seats = costs.repeat(5, axis=1)
    assert np.bincount(labels).tolist() == [5] * k
    assert costs[np.arange(len(X)), labels].sum() == pytest.approx(
        seats[linear_sum_assignment(seats)].sum()
    )


@pytest.mark.parametrize("penalty", [1e-3, 0.1, 10])
@pytest.mark.parametrize("fixed", [(), (4,), (1, 9)])
def test_cuts_of_a_line_are_the_best(kernels, penalty, fixed):
    values, weights = np.sort(rng(0).normal(size=10)), rng(1).uniform(0.1, 2, 10)

    def penalised(cuts):
        parts = [slice(a, b) for a, b in itertools.pairwise(cuts)]
        means = [np.average(values[part], weights=weights[part]) for part in parts]
        return weights @ (values - np.repeat(means, np.diff(cuts))) ** 2 + penalty * len(parts)

    inner = itertools.chain(*(itertools.combinations(range(1, 10), n) for n in range(10)))
    best = min(((0, *cuts, 10) for cuts in inner if set(fixed) <= set(cuts)), key=penalised)
    begins_stretch = np.isin(range(10), [0, *fixed]).view(np.uint8)
    assert tuple(kernels.Optimal1D(values, weights, begins_stretch).best_cuts(penalty)) == best


@pytest.mark.parametrize("single", [False, True])
def test_silhouette_sums(kernels, single):
    X, labels = rng(0).normal(size=(150, 30)), np.sort(rng(1).integers(4, size=150, dtype="i4"))
    sizes = np.bincount(labels)
    sums = kernels.Silhouette(labels, np.cumsum(sizes), 37, 3, 2)
    for first in range(0, 150, 37):
        rows = kernels.DenseRows(X[first:], n_threads=2)
        block = kernels.Centers(X[first : first + 37], rows)
        sums.add_block(first, kernels.Pairwise(rows, block, single=single, roots=True))
    is_own = labels[:, None] == np.arange(4)
    means = np.sqrt(reference.deciding_distances(X, X)) @ is_own / (sizes - is_own)
    a, b = means[is_own], np.where(is_own, np.inf, means).min(axis=1)
    assert_allclose(sums.values(), (b - a) / np.maximum(a, b), atol=1e-5 if single else 1e-12)


@pytest.mark.parametrize("d", [1, 5, 40])
def test_running_means(kernels, d):
    X, weights = rng(d).normal(size=(400, d)), rng(0).uniform(0.1, 2, 400)
    labels, means, counts = np.arange(400, dtype="i4") % 3, np.full((3, d), 1e9), np.zeros(3)
    for batch in (slice(0, 150), slice(150, None)):
        rows = kernels.DenseRows(X[batch], weights[batch], n_threads=2)
        kernels.RunningMeans().fold(rows, labels[batch], means, counts)
    assert_allclose(means, [reference.exact_mean(X[c::3], weights[c::3]) for c in range(3)])
    assert_allclose(counts, np.bincount(labels, weights))
