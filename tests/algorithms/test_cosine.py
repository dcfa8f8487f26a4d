"""Spherical k-means."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from reference import unit
from support import assert_same_fit, both_estimators, misplaced, rng

import kmeans_core
from kmeans_core import KMeans, MiniBatchKMeans, assign

GROUPS = np.arange(900) % 6
DIRECTIONS = unit(np.eye(6, 20)[GROUPS] + rng(0).normal(0, 0.07, (900, 20)))
X = DIRECTIONS * 10.0 ** rng(1).uniform(-8, 8, (900, 1))


@both_estimators
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_only_directions_count(name, container):
    model = getattr(kmeans_core, name)(6, metric="cosine", n_init=3, random_state=0)
    centers = model.fit(container(X)).cluster_centers_
    distances = 1 - DIRECTIONS @ centers.T
    assert misplaced(GROUPS, model.labels_) == 0
    assert_allclose(np.linalg.norm(centers, axis=1), 1, rtol=1e-15)
    assert_allclose(model.transform(container(X)), distances, rtol=1e-9)
    assert model.inertia_ == pytest.approx(distances.min(axis=1).sum(), rel=1e-12)
    assert model.score(container(X)) == pytest.approx(-model.inertia_, rel=1e-14)


def test_centres_are_the_directions_of_the_sums():
    weights = rng(0).random(900)
    model = KMeans(9, metric="cosine", tol=0, random_state=0).fit(X, sample_weight=weights)
    sums = [weights[model.labels_ == c] @ DIRECTIONS[model.labels_ == c] for c in range(9)]
    assert_allclose(model.cluster_centers_, unit(sums), atol=1e-14)


@both_estimators
def test_zero_rows_move_nothing_and_cost_one_each(name):
    make, padded = getattr(kmeans_core, name), np.vstack([X, np.zeros((7, 20))])
    plain, model = (make(6, metric="cosine", random_state=0).fit(rows) for rows in (X, padded))
    assert_array_equal(model.cluster_centers_, plain.cluster_centers_)
    assert not model.labels_[900:].any()
    assert model.inertia_ == pytest.approx(plain.inertia_ + 7)
    assert model.score(padded) == pytest.approx(-model.inertia_)


def test_rows_that_cancel_keep_a_unit_centre():
    model = KMeans(1, metric="cosine", random_state=0).fit([[1, 0], [-1, 0]])
    assert abs(model.cluster_centers_).tolist() == [[1, 0]]
    assert model.inertia_ == 2


def test_powers_of_two_change_no_bit():
    scaled = X * 2.0 ** rng(0).integers(-20, 20, (900, 1))
    assert_same_fit(*(KMeans(6, metric="cosine", random_state=0).fit(x) for x in (X, scaled)))


def test_assign_ignores_the_length_of_centres():
    labels, distances = assign(X, X[:6], metric="cosine")
    assert_array_equal(labels, GROUPS)
    assert_allclose(distances, 1 - (DIRECTIONS * DIRECTIONS[GROUPS]).sum(axis=1), atol=1e-14)
    with pytest.raises(ValueError, match="no direction"):
        assign(X, np.zeros((2, 20)), metric="cosine")


def test_a_stream_takes_an_empty_document():
    model = MiniBatchKMeans(3, metric="cosine", random_state=0).partial_fit(np.eye(4))
    before = model.cluster_centers_.copy()
    model.partial_fit(np.zeros((1, 4)))
    np.testing.assert_array_equal(model.cluster_centers_, before)
    assert (model.labels_.tolist(), model.inertia_) == ([0], 1)
