"""The Lloyd iteration: worked examples, stopping, and empty clusters."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score as ari
from support import (
    IRIS,
    SIX,
    SIX_GROUPS,
    assert_rounds_to,
    at_most,
    best_of_ten,
    blobs,
    both_estimators,
    cost,
    fit_from,
    group_means,
    nine_blobs,
    rel,
    rng,
    sqdist,
    squared_distances,
    textbook_lloyd,
    within_sum_of_squares,
)

import kmeans_core

RECTANGLE = np.array([[0, 0], [0, 1], [4, 0], [4, 1]])


def plain_lloyd(X, centres):
    while True:
        labels = squared_distances(X, centres).argmin(axis=1)
        previous, centres = centres, group_means(X, labels)
        if np.array_equal(previous, centres):
            return centres, labels


def test_six_points_converge_in_three_iterations():
    model = fit_from(SIX, SIX[[0, 2]])
    assert_array_equal(model.labels_, SIX_GROUPS)
    assert_allclose(model.cluster_centers_, [[2, 2], [7, 6]])
    assert model.inertia_ == pytest.approx(16)
    assert model.n_iter_ == 3
    assert_allclose(model.transform(SIX).min(axis=1) ** 2, [2, 2, 4, 2, 2, 4])


def test_six_points_cost_at_the_start():
    start = SIX[[0, 2]]
    frozen = fit_from(start, start)  # each centre is its own cluster, so neither moves
    assert_array_equal(frozen.predict(SIX), [0, 0, 1, 1, 1, 1])
    assert_allclose(frozen.transform(SIX).min(axis=1) ** 2, [0, 4, 0, 17, 37, 41], atol=1e-9)
    assert frozen.score(SIX) == pytest.approx(-99)


def test_six_points_after_one_update():
    model = fit_from(SIX, SIX[[0, 2]], max_iter=1)
    assert_allclose(model.cluster_centers_, [[2, 1], [5.75, 5.5]])
    d2 = model.transform(SIX) ** 2
    assert d2[np.arange(6), [0, 0, 1, 1, 1, 1]].sum() == pytest.approx(31.75)
    assert_allclose(d2[2], [9, 16.3125])
    # labels_ and inertia_ describe the returned centres, so the third point has moved.
    assert_array_equal(model.labels_, SIX_GROUPS)
    assert model.inertia_ == pytest.approx(31.75 - 16.3125 + 9)


def test_six_points_after_two_updates():
    model = fit_from(SIX, SIX[[0, 2]], max_iter=2)
    assert_allclose(model.cluster_centers_, [[2, 2], [7, 6]])
    assert model.inertia_ == pytest.approx(16)


def test_inertia_falls_with_k_and_ends_at_zero():
    costs = [best_of_ten(k).fit(SIX).inertia_ for k in range(1, 7)]
    assert np.all(np.diff(costs) <= 0)
    assert costs[-1] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    "rows, labels, centres, cost",
    [
        ([0, 2], [0, 0, 1, 1], [[0, 0.5], [4, 0.5]], 1),
        ([0, 1], [0, 1, 0, 1], [[2, 0], [2, 1]], 16),
    ],
    ids=["global minimum", "local minimum"],
)
def test_rectangle_result_depends_on_the_start(rows, labels, centres, cost):
    model = fit_from(RECTANGLE, RECTANGLE[rows])
    assert_array_equal(model.labels_, labels)
    assert_allclose(model.cluster_centers_, centres, atol=1e-12)
    assert model.inertia_ == pytest.approx(cost)
    if cost == 16:
        assert_allclose(np.sort(model.transform(RECTANGLE) ** 2, axis=1), [[4, 5]] * 4)


def test_iris_matches_plain_lloyd():
    start = IRIS[::50]
    centres, labels = plain_lloyd(IRIS, start)
    model = fit_from(IRIS, start, tol=0)
    assert_allclose(model.cluster_centers_, centres)
    assert_array_equal(model.labels_, labels)
    assert_rounds_to([model.inertia_, within_sum_of_squares(IRIS, labels)], 78.8514, 4)


def test_three_blobs_match_plain_lloyd():
    X, blob = datasets.make_blobs(500, centers=3, random_state=1)
    start = X[np.random.RandomState(0).randint(500, size=3)]
    model = fit_from(X, start, max_iter=50, tol=0)
    assert_array_equal(model.labels_, plain_lloyd(X, start)[1])
    assert ari(blob, best_of_ten(3).fit_predict(X)) > 0.95


def test_more_iterations_never_raise_inertia():
    X, _ = nine_blobs()
    costs = [fit_from(X, X[:9], max_iter=n, tol=0).inertia_ for n in range(1, 15)]
    assert np.all(np.diff(costs) <= 1e-9)


def test_empty_cluster_is_relocated():
    model = fit_from(SIX, np.array([[2, 2], [7, 6], [100, 100]]))
    assert set(model.labels_) == {0, 1, 2}
    assert model.inertia_ < 16


@pytest.mark.parametrize("algorithm", ["lloyd", "elkan"])
def test_matches_textbook_lloyd(algorithm):
    """With tol=0 the fit reaches the same fixed point as the textbook iteration."""
    X = rng(1).random((800, 3))
    centres, labels = textbook_lloyd(X, X[:9])
    model = kmeans_core.KMeans(9, init=X[:9], tol=0, algorithm=algorithm).fit(X)
    assert np.array_equal(model.labels_, labels)
    at_most("centre error", abs(model.cluster_centers_ - centres).max(), 1e-10)


@pytest.mark.parametrize("algorithm", ["lloyd", "elkan"])
def test_consistent_when_stopped_early(algorithm):
    """labels_, predict and inertia_ describe the final centres after max_iter=1."""
    X = rng(2).random((500, 4))
    model = kmeans_core.KMeans(7, init=X[:7], max_iter=1, algorithm=algorithm).fit(X)
    assert np.array_equal(model.labels_, sqdist(X, model.cluster_centers_).argmin(axis=1))
    assert np.array_equal(model.labels_, model.predict(X))
    at_most("relative error", rel(model.inertia_, cost(X, model.cluster_centers_)), 1e-10)


@pytest.mark.parametrize("algorithm", ["lloyd", "elkan"])
def test_labels_fresh_after_relocation(algorithm):
    """labels_ and inertia_ match the returned centres after an empty cluster moved."""
    X = np.array([10.0, 1, 10, 6, 5, 4, 3])[:, None]
    model = kmeans_core.KMeans(4, init=[[4.0], [14], [15], [5]], algorithm=algorithm).fit(X)
    at_most("inertia_ minus true cost", abs(model.inertia_ - cost(X, model.cluster_centers_)), 1e-9)


def test_centres_stay_inside_data():
    """No centre lies outside the data range when k exceeds the distinct values."""
    worst = 0.0
    for seed in range(100):
        X = 4.0 * rng(seed).integers(0, 3, (40, 1))
        C = (
            kmeans_core.KMeans(5, init="random", n_init=1, random_state=seed)
            .fit(X)
            .cluster_centers_
        )
        worst = max(worst, -C.min(), C.max() - 8)
    at_most("distance outside [0, 8]", worst, 1e-9)


def test_fewer_distinct_points_than_k():
    """With too few distinct rows the fit warns, stops quickly and costs nothing."""
    X = rng(3).normal(size=(4, 3))[np.arange(200) % 4]
    with pytest.warns(Warning, match="(?i)distinct|duplicate"):
        model = kmeans_core.KMeans(7, tol=0, max_iter=500, random_state=0).fit(X)
    assert cost(X, model.cluster_centers_) < 1e-20
    at_most("iterations", model.n_iter_, 10)


def test_duplicates_do_not_cycle():
    """Relocating empty clusters among duplicate rows never runs to max_iter."""
    stuck = 0
    for seed in range(30):
        X = rng(seed).normal(size=(4, 2))[np.arange(120) % 4]
        model = kmeans_core.KMeans(6, init="random", n_init=1, max_iter=100, random_state=seed).fit(
            X
        )
        stuck += model.n_iter_ >= 100
    at_most("fits of 30 that hit max_iter", stuck, 0)


def test_empty_clusters_are_refilled():
    """Starting centres that attract no rows end up in use."""
    X, _ = blobs()
    model = kmeans_core.KMeans(5, init=np.vstack([X[:3], [[900, 900], [-900, 0]]])).fit(X)
    at_most("unused clusters", 5 - len(set(model.labels_)), 0)


@both_estimators
def test_callable_init_returning_a_view(name):
    """An init function that returns a slice of X corrupts neither X nor the result."""
    X = rng(4).random((60, 2))
    original = X.copy()
    model = getattr(kmeans_core, name)(
        6, init=lambda X, k, random_state: X[:k], n_init=1, random_state=0
    ).fit(X)
    at_most("values of X overwritten", np.sum(original != X), 0)
    at_most("inertia_ error", rel(model.inertia_, cost(original, model.cluster_centers_)), 1e-9)


@pytest.mark.parametrize("n,k", [(1, 1), (50, 1), (2, 2), (50, 50)])
def test_smallest_and_largest_k(n, k):
    """k=1 gives the mean and k=n gives every row its own cluster."""
    X = rng(5).normal(size=(n, 3))
    model = kmeans_core.KMeans(k, random_state=0).fit(X)
    assert len(set(model.labels_)) == k
    expected = cost(X, [X.mean(axis=0)]) if k == 1 else 0
    at_most("inertia_ error", abs(model.inertia_ - expected), 1e-9)
