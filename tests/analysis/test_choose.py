"""`choose_k`."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import metrics
from sklearn.datasets import load_wine, make_blobs
from support import IRIS, blobs, rng

from kmeans_core import choose_k

FOUR = make_blobs(600, centers=4, random_state=42)[0]


def test_the_table_matches_scikit_learns_measures():
    choice = choose_k(FOUR, random_state=0)
    row = {name: column[2] for name, column in choice.table.items()}
    assert choice.k == choice.model.n_clusters == row["k"] == 4
    assert row["inertia"] == pytest.approx(choice.model.inertia_)
    assert row["silhouette"] == pytest.approx(metrics.silhouette_score(FOUR, choice.model.labels_))
    expected = metrics.calinski_harabasz_score(FOUR, choice.model.labels_)
    assert row["calinski_harabasz"] == pytest.approx(expected)
    expected = metrics.davies_bouldin_score(FOUR, choice.model.labels_)
    assert row["davies_bouldin"] == pytest.approx(expected)
    assert row["gap"] == choice.table["gap"].max() and row["stability"] > 0.95
    assert (choice.best_k, choice.best_model, choice.notes) == (4, choice.model, ())


def test_measures_may_disagree():
    choice = choose_k(IRIS, random_state=0)
    assert (choice.k, choice.elbow_k, choice.silhouette_k) == (3, 3, 2)
    assert choice.table["best_by"][0] == "silhouette, DB"
    assert repr(choice).startswith("k = 3")


@pytest.mark.parametrize("k, d", [(2, 2), (7, 40), (25, 2)])
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array, lambda X: X * 1e-9 + 1])
def test_clear_groups_are_counted(k, d, container):
    groups = np.arange(60 * k) % k
    X = rng(0).normal(size=(len(groups), d))
    X[:, :2] += 9 * np.c_[groups // 5, groups % 5]
    assert choose_k(container(X), range(2, 36), random_state=0).k == k


def test_large_groups_do_not_hide_small_ones():
    sizes, places = [2000] * 3 + [100] * 5, [0, 20, 40, 200, 250, 300, 350, 400]
    spreads = np.repeat([2] * 3 + [5] * 5, sizes)[:, None]
    X = np.repeat(places, sizes)[:, None] + rng(0).normal(size=(6500, 2)) * spreads
    assert choose_k(X, random_state=0).k == 8


@pytest.mark.parametrize("kind", ["uniform", "normal", "lognormal"])
@pytest.mark.parametrize("d", [2, 10])
def test_one_cloud_has_no_clusters(kind, d):
    choice = choose_k(getattr(rng(d), kind)(size=(1000, d)), random_state=0)
    assert (choice.k, choice.model) == (None, None)
    assert "no clusters" in repr(choice) and choice.elbow_k is None
    assert choice.best_model.n_clusters == choice.best_k < 12


def test_cosine_counts_directions():
    X = (np.eye(5, 30)[np.arange(500) % 5] + rng(0).normal(0, 0.05, (500, 30))) * rng(1).random(
        (500, 1)
    )
    assert choose_k(np.vstack([X, X[:3] * 0]), metric="cosine", random_state=0).k == 5


def test_the_edge_of_the_range_is_reported():
    choice = choose_k(
        np.eye(12)[np.arange(600) % 12] * 30 + rng(0).normal(size=(600, 12)),
        range(1, 7),
        random_state=0,
    )
    assert choice.k == 6
    assert "edge" in repr(choice)


def test_sampling_is_reported():
    choice = choose_k(blobs(50_000)[0], [2, 3, 4, 8], random_state=0)
    assert len(choice.model.labels_) == 50_000
    assert "20,000 of the 50,000" in repr(choice)
    assert choice.table["inertia"][1] == pytest.approx(choice.model.inertia_, rel=0.03)


def test_few_distinct_rows_end_the_table():
    choice = choose_k(np.repeat(IRIS[::30], 10, axis=0), random_state=0)
    assert (choice.k, choice.table["k"].tolist()) == (5, [2, 3, 4, 5])


@pytest.mark.parametrize(
    "X, ks, cause",
    [(IRIS, [], "ks"), (IRIS, 5, "ks"), (IRIS, [2.5], "ks"), (IRIS * 0, [2], "distinct")],
)
def test_bad_input_is_named(X, ks, cause):
    with pytest.raises(ValueError, match=cause):
        choose_k(X, ks)


def test_topics_of_short_documents():
    words = 60 * (np.arange(200) % 3)[:, None] + rng(0).integers(80, size=(200, 12))
    counts = sp.coo_array((np.ones(2400), (np.arange(200).repeat(12), words.ravel())))
    assert choose_k(counts, metric="cosine", random_state=0).k == 3


@pytest.mark.parametrize("scaled", [False, True])
def test_five_touching_groups_like_mall_customers(scaled):
    """Made up to the sizes, means and spreads of that well-known table's income and score."""
    sizes, means = [81, 39, 35, 23, 22], [[55, 50], [87, 82], [88, 17], [26, 21], [26, 79]]
    spreads = np.repeat([[9, 7], [15, 9], [15, 10], [8, 12], [8, 10]], sizes, axis=0)
    rows = (np.repeat(means, sizes, axis=0) + spreads * rng(0).normal(size=(200, 2))).round()
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0) if scaled else rows
    assert [choose_k(rows, random_state=seed).k for seed in range(10)] == [5] * 10


def test_wine_needs_scaling_and_then_has_three_groups():
    wines = load_wine(as_frame=True).data
    assert "variance is in column 'proline'" in choose_k(wines, random_state=0).notes[0]
    scaled = (wines - wines.mean()) / wines.std()
    assert [choose_k(scaled, random_state=seed).k for seed in range(5)] == [3] * 5


@pytest.mark.parametrize("kind", ["ages", "ratings", "counts"])
def test_no_groups_in_whole_numbers(kind):
    rows = {
        "ages": rng(0).integers(18, 81, (3000, 1)),
        "counts": rng(0).poisson(2, (3000, 3)),
        "ratings": rng(0).normal(3, 1, (1000, 3)).round().clip(1, 5),
    }[kind]
    assert [choose_k(rows, random_state=seed).k for seed in range(5)] == [None] * 5
    distinct, counts = np.unique(rows, axis=0, return_counts=True)
    assert choose_k(distinct, sample_weight=counts, random_state=0).k is None


@pytest.mark.parametrize("sizes", [(8, 8), (1000, 5)])
def test_groups_fifty_deviations_apart(sizes):
    rows = rng(0).normal(size=(sum(sizes), 2)) + np.repeat([[0, 0], [50, 0]], sizes, axis=0)
    assert choose_k(rows, random_state=0).k == 2


def test_the_table_agrees_with_its_model():
    rows = np.r_[np.eye(3).repeat(200, 0) + 0.05 * rng(0).normal(size=(600, 3)), np.zeros((300, 3))]
    choice = choose_k(rows, range(2, 6), metric="cosine", random_state=0)
    assert choice.table["inertia"][choice.k - 2] == pytest.approx(choice.model.inertia_, rel=0.01)


def test_weights_decide_which_groups_count():
    X, groups = blobs(1200, 4)
    choice = choose_k(X, sample_weight=(groups < 3) * rng(0).uniform(1, 3, 1200), random_state=0)
    assert choice.k == 3
    assert choice.table["inertia"][1] == pytest.approx(choice.model.inertia_)


@pytest.mark.parametrize("has_groups", [False, True])
def test_missing_cells_neither_hide_nor_make_groups(has_groups):
    X = rng(0).normal(size=(900, 5)) + 6 * has_groups * rng(2).normal(size=(3, 5)).repeat(300, 0)
    X[rng(1).random(X.shape) < 0.2] = np.nan
    assert choose_k(X, missing="ignore", random_state=0).k == (3 if has_groups else None)


@pytest.mark.parametrize("X, k", [(rng(0).normal(size=(300, 2)), None), (blobs()[0], 4)])
def test_an_outlier_neither_makes_nor_hides_groups(X, k):
    choice = choose_k(np.r_[X, [[3000, 3000]]], random_state=0)
    assert choice.k == k
    assert "may be outliers" in " ".join(choice.notes)
