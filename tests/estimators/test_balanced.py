"""BalancedKMeans against a linear programme."""

import numpy as np
import pytest
import reference
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from scipy.optimize import LinearConstraint, linear_sum_assignment, milp
from support import IRIS, assert_same_fit, rng

from kmeans_core import BalancedKMeans


def cheapest(costs, least, most):
    n, k = costs.shape
    each_row = LinearConstraint(sp.kron(sp.eye(n), np.ones((1, k))), 1, 1)
    each_cluster = LinearConstraint(sp.kron(np.ones((1, n)), sp.eye(k)), least, most)
    return milp(costs.ravel(), constraints=[each_row, each_cluster]).fun


@pytest.mark.filterwarnings("ignore:Number of distinct")
@pytest.mark.parametrize("seed", range(48))
def test_labels_are_the_cheapest_within_the_limits(seed):
    random = rng(seed)
    n, k, d = random.integers(30, 400), random.integers(1, 20), random.integers(1, 12)
    X = random.lognormal(size=(n, d)) if seed % 3 else random.integers(3, size=(n, d))
    weights = random.integers(4, size=n) if seed % 5 == 0 else np.ones(n)
    low, high = n // k, -(-n // k)
    limits = [(None, None), (low * 2 // 3, None), (None, high + 3), (low // 2, high * 2)][seed % 4]
    model = BalancedKMeans(k, *limits, n_init=1, max_iter=1 + seed % 7, random_state=seed)
    model.fit(X, sample_weight=weights)
    least, most = (low, high) if seed % 4 == 0 else (limits[0] or 0, limits[1] or n)
    sizes = np.bincount(model.labels_, minlength=k)
    assert least <= sizes.min() <= sizes.max() <= most
    costs = reference.deciding_distances(X, model.cluster_centers_) * weights[:, None]
    assert model.inertia_ == pytest.approx(costs[np.arange(n), model.labels_].sum())
    assert model.inertia_ == pytest.approx(cheapest(costs, least, most), rel=1e-7, abs=1e-9)


def test_large_data_is_balanced_alike_on_any_threads():
    X = rng(0).lognormal(size=(60_001, 3))
    one, two = (BalancedKMeans(7, random_state=0, n_threads=n).fit(X) for n in (1, 2))
    assert np.ptp(np.bincount(one.labels_)) == 1
    assert_same_fit(one, two)


def test_predict_gives_the_nearest_centre_on_any_batch():
    model = BalancedKMeans(4, random_state=0).fit(IRIS)
    assert_array_equal(model.predict(IRIS[:3]), reference.nearest(IRIS[:3], model.cluster_centers_))


@pytest.mark.parametrize(
    "arguments, cause",
    [((3, 51), "153 rows"), ((3, None, 49), "147 rows"), ((3, 9, 8), "exceeds"), ((5000,), "4096")],
)
def test_impossible_limits_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        BalancedKMeans(*arguments).fit(IRIS)


@pytest.mark.parametrize("seed", range(40))
def test_an_outlier_leaves_no_prices_that_hide_the_costs(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(6, 2)) * np.c_[[1e12, 1, 1, 1, 1, 1]]
    model = BalancedKMeans(5, 1, 3, init=X[random.integers(6, size=5)], max_iter=1).fit(X)
    costs = np.square(X[:, None] - model.cluster_centers_).sum(axis=2)
    # Each cluster takes one row, and the row that is left goes to its nearest.
    costs = np.c_[costs, costs.min(axis=1)]
    assert model.inertia_ == pytest.approx(costs[linear_sum_assignment(costs)].sum(), rel=1e-9)
