"""Sparse matrices in unusual but valid forms."""

import copy

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import silhouette_samples
from support import (
    all_estimators,
    assert_same_fit,
    at_most,
    blobs,
    both_estimators,
    cost,
    isolated,
    means,
    misplaced,
    rel,
    rng,
    sqdist,
)

import kmeans_core


@both_estimators
def test_sparse_int64_indices(name):
    """Sparse input with 64-bit indices is accepted."""
    X, y = blobs()
    A = sp.csr_array(X)
    A.indices, A.indptr = A.indices.astype("i8"), A.indptr.astype("i8")
    model = getattr(kmeans_core, name)(3, init=X[:3], random_state=0).fit(A)
    at_most("share misplaced", misplaced(y, model.predict(A)), 0)


def test_sparse_duplicate_entries():
    """Repeated CSR entries count as their sum, as everywhere in SciPy."""
    X, y = blobs()
    H = sp.csr_matrix(X / 2)
    A = sp.csr_matrix((np.repeat(H.data, 2), np.repeat(H.indices, 2), 2 * H.indptr), shape=X.shape)
    assert np.array_equal(A.toarray(), X)
    model = kmeans_core.KMeans(3, init=X[:3]).fit(A)
    at_most("inertia_ error", rel(model.inertia_, cost(X, means(X, y))), 1e-9)


def test_sparse_unsorted_indices():
    """The order of entries within a CSR row does not matter and is left alone."""
    X, y = blobs(d=4)
    A = sp.csr_matrix(
        (X[:, ::-1].ravel(), np.tile([3, 2, 1, 0], 600), 4 * np.arange(601)), shape=X.shape
    )
    before = A.indices.copy()
    model = kmeans_core.KMeans(3, init=X[:3]).fit(A)
    assert np.array_equal(A.indices, before)
    at_most("inertia_ error", rel(model.inertia_, cost(X, means(X, y))), 1e-9)


def test_sparse_more_than_2_31_cells():
    """A sparse matrix whose rows times columns exceeds 2**31 is handled."""
    sizes = isolated("""
        import scipy.sparse as sp
        n, d = 30_000, 200_000
        columns = np.where(np.arange(n) % 3, d - 1, 5).astype("i4")
        A = sp.csr_matrix((np.ones(n), columns, np.arange(n + 1, dtype="i4")), shape=(n, d))
        out(sorted(np.bincount(kmeans_core.KMeans(2, random_state=0).fit(A).labels_).tolist()))
    """)
    assert sizes == [10_000, 20_000]


@all_estimators
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr"])
@pytest.mark.parametrize("container", [sp.csr_matrix, sp.csr_array])
def test_every_format_equals_dense(name, form, container):
    X = rng(0).normal(size=(200, 30)) * (rng(1).random((200, 30)) < 0.4)
    make, A = getattr(kmeans_core, name), container(X).asformat(form)
    dense, sparse = make(4, random_state=0).fit(X), make(4, random_state=0).fit(A)
    assert_array_equal(sparse.labels_, dense.labels_)
    assert_allclose(sparse.cluster_centers_, dense.cluster_centers_, atol=1e-13)
    assert_allclose(sparse.transform(A), dense.transform(X), rtol=1e-9)


def test_a_broken_matrix_is_refused():
    A = sp.csr_array(np.eye(5))
    A.indices[2] = 99
    with pytest.raises(ValueError, match=r"ind(ices|ex)"):
        kmeans_core.KMeans(2).fit(A)


def spread_out(X, n_columns):
    """The same values in a few of many columns."""
    places = np.sort(rng(0).choice(n_columns, X.shape[1], replace=False))
    A = sp.csr_array(X)
    return sp.csr_array((A.data, places[A.indices], A.indptr), (len(X), n_columns))


@all_estimators
@pytest.mark.parametrize("given_start", [False, True])
def test_unused_columns_change_nothing(name, given_start):
    X = rng(0).normal(size=(200, 30)) * (rng(1).random((200, 30)) < 0.4)
    A = spread_out(X, 5000)
    options, seen = {"random_state": 0, "tol": 1}, []
    if given_start and name != "BisectingKMeans":
        options["init"] = A[:4].toarray() + np.eye(4, 5000)
    make = getattr(kmeans_core, name)
    model = make(4, callback=lambda *step: seen.append(step[1]), **options).fit(A)
    expected = make(4, **options).fit(A.toarray())
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.predict(A), expected.predict(A.toarray()))
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, atol=1e-13)
    assert seen[-1].shape == (4, 5000)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_silhouettes_of_wide_rows(metric):
    columns = (rng(0).zipf(1.1, (900, 40)) % 2**20).ravel()
    A = sp.csr_array((rng(1).random(36_000), (np.arange(900).repeat(40), columns)), (903, 2**20))
    labels = np.arange(903) % 5
    found = kmeans_core.silhouette_samples(A, labels, metric=metric)
    assert_allclose(found, silhouette_samples(A, labels, metric=metric), atol=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("name", ["KMeans", "MiniBatchKMeans", "BisectingKMeans", "BalancedKMeans"])
def test_leaving_out_unused_columns_changes_no_bit(name, metric, monkeypatch):
    random = np.random.default_rng(0)
    words = random.choice(50_003, 400, replace=False)
    columns = np.concatenate([random.choice(words, 11, replace=False) for _ in range(600)])
    X = sp.csr_array((np.ones(6600), (np.arange(600).repeat(11), columns)), (600, 50_003))
    model = getattr(kmeans_core, name)(12, metric=metric, max_iter=3, n_init=1, random_state=0)
    narrow = copy.deepcopy(model.fit(X))
    if name != "BalancedKMeans":
        assert_array_equal(narrow.predict(X), narrow.labels_)
    monkeypatch.setattr("kmeans_core._data.sparse.FEW_COLUMNS", 10**9)
    assert_same_fit(narrow, model.fit(X))


def test_sparse_distances_keep_their_digits_beside_large_values():
    X = np.random.default_rng(0).lognormal(0, 9, (200, 31))
    X[:, 3] = 0
    assert not kmeans_core.KMeans.from_centers(X).transform(sp.csr_array(X)).diagonal().any()
    centers = X + 1e-9 * (np.arange(31) == 3)
    found = kmeans_core.KMeans.from_centers(centers).transform(sp.csr_array(X)).diagonal()
    np.testing.assert_allclose(found, 1e-9, rtol=1e-10)


@pytest.mark.parametrize("n_offset", [1, 3, 300])
@pytest.mark.parametrize("offset", [2000, -1e9])
def test_columns_far_from_zero(n_offset, offset):
    """Some rows lack such a column, and so lie far from every centre."""
    random = rng(0)
    X = np.c_[random.random((400, 30)) < 0.1, offset + random.integers(9, size=(400, n_offset))]
    centers = X[:20] + random.random((20, 1))
    X[::7, -1] = X[::11, 30] = 0
    model, squares = kmeans_core.KMeans.from_centers(centers), sqdist(X, centers)
    assert_allclose(model.transform(sp.csr_array(X)) ** 2, squares, rtol=1e-10)
    labels = model.predict(sp.csr_array(X))
    assert_allclose(squares[np.arange(400), labels], squares.min(axis=1), rtol=1e-14)


def test_wide_sums_in_turns_give_the_same_fit(monkeypatch):
    X = sp.csr_array(rng(0).poisson(0.02, (500, 3000)) / 7)
    options = dict(n_clusters=30, random_state=0)
    expected = kmeans_core.KMeans(**options).fit(X)
    for name in ("SUM_BYTES_PER_VALUE", "RECYCLED_BYTES"):
        monkeypatch.setattr(f"kmeans_core._engines.cpu.planning.{name}", 0)
    assert_same_fit(kmeans_core.KMeans(**options).fit(X), expected)
