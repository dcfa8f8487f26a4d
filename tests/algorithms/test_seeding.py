"""Starting centres, on examples with known answers."""

import functools

import numpy as np
import pytest
import reference
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from support import (
    IRIS,
    SIX,
    SIX_GROUPS,
    assert_rounds_to,
    best_of_ten,
    fit_from,
    group_means,
    nine_blobs,
)

from kmeans_core import KMeans, kmeans_plusplus


def second_centre_frequencies(trials):
    """How often each of the six points is drawn second, given that point 0 came first."""
    X = SIX.astype(float)
    picks = np.array(
        [kmeans_plusplus(X, 2, random_state=s, n_local_trials=trials)[1] for s in range(3000)]
    )
    assert_allclose(np.bincount(picks[:, 0]) / len(picks), 1 / 6, atol=0.03)
    second = picks[picks[:, 0] == 0, 1]
    return np.bincount(second, minlength=6) / len(second)


@functools.cache
def costs_by_seed(init, n_init, seeds=100):
    X, _ = nine_blobs()
    models = (KMeans(n_clusters=9, init=init, n_init=n_init, random_state=s) for s in range(seeds))
    return np.array([m.fit(X).inertia_ for m in models])


def successes(init, n_init):
    return int((costs_by_seed(init, n_init) < 1716).sum())


def test_plusplus_draws_in_proportion_to_squared_distance():
    weights = fit_from(SIX[:1], SIX[:1]).transform(SIX).ravel() ** 2
    assert_allclose(weights, [0, 4, 10, 41, 65, 85], atol=1e-9)
    assert weights.sum() == pytest.approx(205)
    assert_rounds_to(weights[3:].sum() / 205, 0.93, 2)
    seen = second_centre_frequencies(trials=1)
    assert seen[0] == 0
    assert_allclose(seen, weights / 205, atol=0.07)
    assert seen[3:].sum() == pytest.approx(0.93, abs=0.04)


def test_random_start_is_uniform_over_distinct_rows():
    # A uniform second point lies in the other group 3 times out of 5. The start is not
    # exposed, so compare how often one update solves the problem with the exact rate.
    pairs = [(i, j) for i in range(6) for j in range(6) if i != j]
    assert np.mean([SIX_GROUPS[i] != SIX_GROUPS[j] for i, j in pairs]) == pytest.approx(3 / 5)

    def solved(model):
        return np.isclose(model.inertia_, 16)

    expected = np.mean([solved(fit_from(SIX, SIX[[i, j]], max_iter=1)) for i, j in pairs])
    options = dict(n_clusters=2, init="random", n_init=1, max_iter=1)
    seen = np.mean([solved(KMeans(random_state=s, **options).fit(SIX)) for s in range(500)])
    assert seen == pytest.approx(expected, abs=0.08)


@pytest.mark.parametrize("k, trials", [(2, 2), (3, 3), (7, 3), (8, 4), (21, 5)])
def test_plusplus_tries_two_plus_log_k_candidates(k, trials):
    centres, rows = kmeans_plusplus(IRIS, k, random_state=0)
    assert_array_equal(centres, IRIS[rows])
    assert_array_equal(rows, kmeans_plusplus(IRIS, k, random_state=0, n_local_trials=trials)[1])


def test_best_inertia_has_one_centre_per_blob():
    X, blob = nine_blobs()
    model = best_of_ten(9).fit(X)
    assert_rounds_to(model.inertia_, 1715.9, 1)
    assert sorted(model.predict(group_means(X, blob))) == list(range(9))


def test_plusplus_and_restarts_help():
    assert costs_by_seed("random", 10, 10).mean() < costs_by_seed("random", 1).mean()
    assert successes("random", 1) < 50 < 75 < successes("k-means++", 1)
    assert successes("k-means++", 10) == 100
    assert_rounds_to(costs_by_seed("random", 1).min(), 1715.9, 1)


@pytest.mark.parametrize("init, count", [("random", 26), ("k-means++", 89)])
def test_same_seed_single_start_success_count(init, count):
    assert successes(init, 1) == count


@pytest.mark.parametrize("init, runs", [("random", 10), ("k-means++", 1)])
def test_automatic_number_of_starts(init, runs):
    assert_allclose(costs_by_seed(init, "auto", 10), costs_by_seed(init, runs, 10))


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sp.csr_array])
def test_trials_that_tie_for_most_rows(form):
    """Rows of two words each are equally far from nearly all others."""
    X = np.zeros((1500, 400))
    X[np.arange(1500)[:, None], np.random.default_rng(0).integers(400, size=(1500, 2))] = 1
    expected, _ = reference.plusplus(X, 25, np.random.RandomState(0), np.ones(1500))
    assert_array_equal(kmeans_plusplus(form(X), 25, random_state=0)[1], expected)
