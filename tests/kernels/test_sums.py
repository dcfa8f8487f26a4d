"""Cluster means are exact: rounded once, whatever the order, threads or history."""

import numpy as np
import pytest
import reference
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from kmeans_core import KMeans, update


@pytest.mark.parametrize("d", [1, 2, 3, 4, 9, 17])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("exponents", [0, 8, 100])
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_means_are_rounded_once(d, weighted, exponents, container):
    rng = np.random.default_rng(d)
    X = rng.normal(size=(90, d)) * 10.0 ** rng.integers(-exponents, exponents + 1, (90, d))
    labels, weights = np.arange(90) % 3, rng.lognormal(0, 5, 90) if weighted else np.ones(90)
    centers, totals = update(container(X), labels, 4, weights if weighted else None)
    for c in range(3):
        assert_array_equal(centers[c], reference.exact_mean(X[c::3], weights[c::3]))
        assert totals[c] == pytest.approx(weights[c::3].sum(), rel=1e-14)
    assert totals[3] == 0
    assert not centers[3].any()


def test_cancelling_rows_lose_nothing():
    X = np.array([[1e100], [1.0], [-1e100], [3.0]])
    assert update(X, [0, 0, 0, 0], 1)[0].item() == 1


@pytest.mark.parametrize("n, d, k", [(50_000, 3, 5), (3000, 40, 400)])
def test_sums_kept_through_a_fit_equal_fresh_ones(n, d, k):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(n, d)), rng.random(n)
    model = KMeans(k, init=X[:k], tol=0, max_iter=5000, n_threads=2).fit(X, sample_weight=weights)
    order = rng.permutation(n)
    fresh, _ = update(X[order], model.labels_[order], k, weights[order], n_threads=1)
    assert_array_equal(model.cluster_centers_, fresh)


@pytest.mark.parametrize("value", [0.1, 1e18 / 3, -7e99])
def test_a_constant_column_changes_nothing(value):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(500, 2)), rng.random(500)
    plain = KMeans(5, random_state=0, tol=0).fit(X, sample_weight=weights)
    wider = KMeans(5, random_state=0, tol=0).fit(np.c_[X, np.full(500, value)], None, weights)
    assert_array_equal(wider.cluster_centers_, np.c_[plain.cluster_centers_, np.full(5, value)])
    assert wider.inertia_ == plain.inertia_


def test_every_float16_is_read_exactly():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    X = values[np.isfinite(values)][None]
    assert_array_equal(update(X, [0], 1)[0], X.astype(float))


@pytest.mark.parametrize("labels", [[0, 1], [0, 1, 2], [0, -1, 1], [0.0, 1.0, 1.0], [[0, 1, 1]]])
def test_bad_labels_are_refused(labels):
    with pytest.raises(ValueError, match="labels"):
        update(np.eye(3), labels, 2)
