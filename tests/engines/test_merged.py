"""Merging equal rows changes no result."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from support import assert_same_fit, peak_bytes, rng

import kmeans_core as kc
from kmeans_core._backend import kernels
from kmeans_core._data.samples import read_samples
from kmeans_core._engines.cpu import merged


def repeats(n=9000, n_distinct=700, d=3):
    return rng(d).normal(size=(n_distinct, d))[rng(0).integers(n_distinct, size=n)]


def is_merged(X, metric="euclidean"):
    engine = merged.merging_engine(read_samples(X, metric=metric), 5)
    return isinstance(engine, merged.MergedEngine)


FORMS = {
    "float64": repeats,
    "float32": lambda: repeats(d=40).astype("f4"),
    "pixels": lambda: (repeats() * 30 + 128).clip(0, 255).astype("u1"),
    "column-major": lambda: np.asfortranarray(repeats(d=9)),
    "sparse": lambda: sp.csr_array(np.maximum(repeats(d=30) - 0.5, 0)),
    "outliers": lambda: repeats() * np.where(np.arange(9000) % 3000, 1, 1e13)[:, None],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "options",
    [{}, {"init": "random", "n_init": 3}, {"metric": "cosine"}, {"refine": True}, {"n_threads": 3}],
    ids=str,
)
def test_fit_is_that_of_all_rows(form, options, monkeypatch):
    X = FORMS[form]()
    assert is_merged(X, options.get("metric", "euclidean"))
    model = kc.KMeans(30, random_state=0, **options).fit(X)
    monkeypatch.setattr(merged, "FEWEST_ROWS", np.inf)
    expected = kc.KMeans(30, random_state=0, **options).fit(X)
    assert_same_fit(model, expected)
    assert model.n_iter_ == expected.n_iter_


@pytest.mark.parametrize("n", [4096, 20_001, 300_000])
def test_seeds_are_the_rows_that_scikit_learn_picks(n):
    X = repeats(n)
    ours, theirs = (m.kmeans_plusplus(X, 40, random_state=1)[1] for m in (kc, sklearn.cluster))
    assert_array_equal(X[ours], X[theirs])
    # Among trials that are equal rows, scikit-learn's rounding may prefer a later one.
    assert np.mean(ours == theirs) > 0.9


def test_an_empty_cluster_takes_one_row_and_not_its_equals():
    X = repeats()
    start = np.vstack([X[:4], [[50, 50, 50]], [[-60, 0, 0]]])
    ours, theirs = (m.KMeans(6, init=start, max_iter=8).fit(X) for m in (kc, sklearn.cluster))
    assert_allclose(np.sort(ours.cluster_centers_, 0), np.sort(theirs.cluster_centers_, 0))


def test_fewer_distinct_rows_than_clusters():
    with pytest.warns(Warning, match=r"distinct clusters \(3\)"):
        model = kc.KMeans(5, random_state=0).fit(repeats(n_distinct=3))
    assert model.inertia_ == 0


def test_mostly_distinct_rows_are_not_merged():
    assert not is_merged(repeats(n_distinct=9000))
    assert not is_merged(rng(0).normal(size=(3000, 2)).repeat(3, axis=0))


@pytest.mark.parametrize("copies", [False, True])
def test_rows_are_compared_by_value_and_not_only_by_hash(copies):
    X = repeats()
    for change, verdict in ((0, True), (1e-9, False)):
        equal = kernels.EqualRows(kernels.DenseRows(X))
        assert equal.find(1000)
        distinct = X[equal.firsts]
        distinct[-1, -1] += change
        assert equal.confirm(kernels.DenseRows(distinct), copies) == verdict


def test_unusable_values_are_named():
    X = repeats(100_000)
    X[77_777, 1] = np.nan
    with pytest.raises(ValueError, match="NaN in column 1, first in row 77777"):
        kc.k_means(X, 5)


def test_memory_stays_within_the_promise():
    X = repeats(4_000_000, 900_000, 2)
    assert is_merged(X)
    assert peak_bytes(lambda: kc.k_means(X, 8, max_iter=2)) < (3 * 2 + 40) * len(X) + 64e6


def test_a_small_budget_spares_the_copies_and_changes_nothing():
    X, options = repeats(200_000, 40_000, 64), {"max_iter": 2, "random_state": 0}
    lean = kc.KMeans(4, max_memory=1e6, **options)
    assert peak_bytes(lambda: lean.fit(X)) < 40 * len(X) + 2e6
    assert_same_fit(lean, kc.KMeans(4, **options).fit(X))
