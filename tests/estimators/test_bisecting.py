"""BisectingKMeans beyond its agreement with scikit-learn."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from support import IRIS, rng

from kmeans_core import BisectingKMeans


@pytest.mark.parametrize("unit", [1e-6, 1e-3, 1e6])
def test_units_change_nothing(unit):
    X = rng(0).normal(size=(2000, 5))
    plain, scaled = (BisectingKMeans(12, random_state=0).fit(x) for x in (X, X * unit))
    assert_array_equal(scaled.labels_, plain.labels_)


def test_a_sparse_refit_forgets_the_dense_fit():
    model = BisectingKMeans(4, random_state=0).fit(IRIS + 100).fit(sp.csr_array(IRIS))
    assert_array_equal(model.predict(sp.csr_array(IRIS)), model.labels_)


def test_one_cluster_is_the_weighted_mean():
    weights = rng(0).random(150)
    model = BisectingKMeans(1).fit(IRIS, sample_weight=weights)
    assert_allclose(model.cluster_centers_[0], np.average(IRIS, 0, weights))


@pytest.mark.parametrize("strategy", ["biggest_inertia", "largest_cluster"])
def test_a_heap_of_equal_rows_is_split_last(strategy):
    X = np.vstack([np.zeros((500, 4)), IRIS])
    model = BisectingKMeans(6, bisecting_strategy=strategy, random_state=0).fit(X)
    assert len(set(model.labels_)) == 6
    assert model.inertia_ == pytest.approx(
        np.square(X - model.cluster_centers_[model.labels_]).sum()
    )


@pytest.mark.filterwarnings("ignore:Number of distinct")
@pytest.mark.parametrize("seed", range(20))
def test_inertia_describes_the_centres_after_short_splits(seed):
    X = rng(seed).lognormal(0, 3, (8, 1))
    model = BisectingKMeans(8, max_iter=1, random_state=seed).fit(X)
    assert model.inertia_ == pytest.approx(
        np.square(X - model.cluster_centers_[model.labels_]).sum()
    )


def test_predict_follows_replaced_centres():
    X = np.random.default_rng(0).random((300, 2))
    model = BisectingKMeans(5, random_state=0).fit(X)
    for centers in (X[:5], X[:3]):
        model.cluster_centers_ = centers
        assert model.predict(centers).tolist() == list(range(len(centers)))
