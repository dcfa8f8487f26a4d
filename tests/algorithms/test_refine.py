"""`refine=True`."""

import numpy as np
import pytest
import reference
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from support import IRIS, assert_same_fit, misplaced, rng

from kmeans_core import KMeans, assign, kmeans_1d
from kmeans_core._data.samples import read_samples
from kmeans_core._engines.cpu.engine import CpuEngine

# du Merle, Hansen, Jaumard and Mladenović (2000), for k = 2 to 10.
IRIS_OPTIMA = [152.348, 78.8514, 57.2285, 46.4462, 39.04, 34.2982, 29.9889, 27.7861, 25.834]


@pytest.mark.parametrize("k, optimum", list(enumerate(IRIS_OPTIMA, 2)))
@pytest.mark.parametrize("seed", range(3))
def test_proven_optima_of_iris(k, optimum, seed):
    inertia = KMeans(k, refine=True, random_state=seed).fit(IRIS).inertia_
    assert inertia == pytest.approx(optimum, rel=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_one_centre_in_each_of_a_hundred_groups(seed):
    groups = np.arange(4000) % 100
    X = 5 * np.c_[groups // 10, groups % 10] + rng(0).uniform(-1.7, 1.7, (4000, 2))
    assert misplaced(groups, KMeans(100, random_state=seed).fit(X).labels_) > 0
    assert misplaced(groups, KMeans(100, random_state=seed, refine=True).fit(X).labels_) == 0


@pytest.mark.parametrize("container", [np.asarray, np.float32, sp.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("weighted", [False, True])
def test_better_reproducible_and_consistent(container, metric, weighted):
    X = container(rng(0).normal(size=(500, 7)) * (rng(1).random((500, 7)) < 0.7))
    weights = rng(2).integers(3, size=500) if weighted else None
    plain, refined, again = (
        KMeans(15, metric=metric, refine=effort, random_state=0, n_threads=n_threads).fit(
            X, sample_weight=weights
        )
        for effort, n_threads in ((False, 2), (True, 2), (1, 1))
    )
    assert refined.inertia_ < plain.inertia_
    assert_same_fit(refined, again)
    assert_array_equal(refined.labels_, assign(X, refined.cluster_centers_, metric=metric)[0])
    assert refined.score(X, sample_weight=weights) == pytest.approx(-refined.inertia_)


@pytest.mark.parametrize("n, k", [(3, 2), (5, 4), (6, 6), (9, 1)])
def test_very_few_rows(n, k):
    X = IRIS[::10][:n]
    model = KMeans(k, refine=True, random_state=0).fit(X)
    assert_array_equal(model.labels_, reference.nearest(X, model.cluster_centers_))
    assert model.inertia_ <= KMeans(k, random_state=0).fit(X).inertia_


def test_one_column_gets_the_proven_optimum():
    x = rng(0).lognormal(size=2000)
    inertia = KMeans(20, refine=True, random_state=0).fit(x[:, None]).inertia_
    assert inertia == pytest.approx(kmeans_1d(x, 20).inertia, rel=1e-12)


def test_centres_may_outgrow_the_screen_for_few_columns():
    """Breathing adds centres to those that the screen was chosen for."""
    X, k = np.random.default_rng(0).random((2**18 + 9, 2)), 2**18
    engine = CpuEngine(read_samples(X[::1000]), k)
    engine.assign(X[:k])
    engine.assign(X)
    assert engine.labels.tolist() == list(range(0, len(X), 1000))
