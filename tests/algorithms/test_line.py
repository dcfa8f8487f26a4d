"""`kmeans_1d` against exhaustive search and the plain dynamic programme."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import rng

from kmeans_core import kmeans_1d


def span_cost(x, w):
    return w @ (x - np.average(x, weights=w)) ** 2


@pytest.mark.filterwarnings("ignore:Number of distinct")
@pytest.mark.parametrize("seed", range(60))
def test_equals_exhaustive_search(seed):
    random = rng(seed)
    n = random.integers(1, 11)
    x = np.sort(random.integers(6, size=n) if seed % 2 else random.lognormal(0, 2, n))
    w = random.uniform(0.1, 5, n) if seed % 3 else np.ones(n)
    order = random.permutation(n)
    for k in range(1, n + 1):
        best = min(
            sum(span_cost(x[a:b], w[a:b]) for a, b in pairwise((0, *cuts, n)))
            for cuts in combinations(range(1, n), k - 1)
        )
        assert kmeans_1d(x[order], k, w[order]).inertia == pytest.approx(best, rel=1e-9, abs=1e-20)


@pytest.mark.parametrize("kind", ["normal", "lognormal", "evenly spaced"])
def test_equals_the_plain_programme(kind):
    x = np.arange(900.0) if kind == "evenly spaced" else np.sort(getattr(rng(0), kind)(size=900))
    count, first, second = (
        np.subtract.outer(s, s).T for s in np.cumsum([np.r_[0, x**p] for p in range(3)], 1)
    )
    costs = np.where(count > 0, second - first**2 / np.maximum(count, 1), np.inf)
    best = costs[0]
    for k in range(2, 200):
        best = (best[:, None] + costs).min(axis=0)
        assert kmeans_1d(x, k).inertia == pytest.approx(best[-1], rel=1e-6)


@pytest.mark.parametrize("extra", [[], [-1e18]])
def test_offsets_and_outliers_cost_no_accuracy(extra):
    x = np.round(rng(0).normal(size=5000) * 1024) / 1024
    plain, moved = kmeans_1d(x, 12), kmeans_1d(np.r_[x + 2.0**40, extra], 12 + len(extra))
    assert_array_equal(moved.labels[:5000] - len(extra), plain.labels)


def test_the_result_describes_bins():
    centers, labels, edges, inertia = kmeans_1d([10, 1, 2, 12, 30, 99], 3, [1, 1, 1, 1, 1, 0])
    assert_allclose(centers, [1.5, 11, 30])
    assert labels.tolist() == [1, 0, 0, 1, 2, 2]
    assert_allclose(edges, [1, 6.25, 20.5, 99])
    assert inertia == 2.5


@pytest.mark.parametrize(
    "x, cause", [([1, np.nan, 2], "NaN"), ([1], "n_samples=1"), (np.ones((4, 2)), "2 columns")]
)
def test_bad_input_is_named(x, cause):
    with pytest.raises(ValueError, match=cause):
        kmeans_1d(x, 2)


@pytest.mark.parametrize("scale", [1e9, 1e18, 1e100])
def test_small_groups_among_huge_values(scale):
    far = [i * scale for i in range(1, 8)]
    assert kmeans_1d([0, 1, 2, 10, 11, 12, *far], 9).inertia == 4
    near = np.random.default_rng(0).normal(size=3000)
    assert kmeans_1d(np.r_[near, np.repeat(far, 900)], 27).inertia == pytest.approx(
        kmeans_1d(near, 20).inertia, rel=1e-12
    )
