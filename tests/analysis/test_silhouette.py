"""The silhouette on worked examples, and on inputs that trouble other libraries."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets, metrics
from sklearn.metrics import adjusted_rand_score as ari
from support import (
    IRIS,
    SIX,
    SIX_GROUPS,
    SPECIES,
    assert_rounds_to,
    at_most,
    best_of_ten,
    blobs,
    isolated,
    linux_only,
    offset_blobs,
    offsets,
    rng,
    sqdist,
)

import kmeans_core
from kmeans_core import silhouette_samples, silhouette_score


def silhouette(X, y):
    D = np.sqrt(sqdist(X, X))
    sizes = np.bincount(y)
    sums = np.stack([D[:, y == j].sum(axis=1) for j in range(len(sizes))], axis=1)
    own = np.arange(len(y)), y
    a = sums[own] / np.maximum(sizes[y] - 1, 1)
    others = sums / sizes
    others[own] = np.inf
    b = others.min(axis=1)
    return float(np.where(sizes[y] > 1, (b - a) / np.maximum(a, b), 0).mean())


def test_six_points_silhouette():
    each = silhouette_samples(SIX, SIX_GROUPS)
    assert_rounds_to(each, [0.6731, 0.6022, 0.4288, 0.5013, 0.6232, 0.5995], 4)
    assert_rounds_to(silhouette_score(SIX, SIX_GROUPS), 0.5713, 4)
    own, other = np.sqrt(10), np.sqrt([17, 37, 41]).mean()
    assert_rounds_to([own, other, each[2]], [3.162, 5.536, 0.429], 3)
    assert each[2] == pytest.approx(1 - own / other)


def test_elbow_and_silhouette_agree_on_four_blobs():
    X, _ = datasets.make_blobs(600, centers=4, random_state=42)
    fits = {k: best_of_ten(k).fit(X) for k in range(1, 8)}
    assert_rounds_to(fits[3].inertia_ / fits[4].inertia_, 3.6, 1)
    for k in (5, 6, 7):
        assert 1 - fits[k].inertia_ / fits[k - 1].inertia_ == pytest.approx(0.10, abs=0.03)
    assert max(range(2, 8), key=lambda k: silhouette_score(X, fits[k].labels_)) == 4


def test_iris_silhouette_prefers_two_but_species_prefer_three():
    labels = {k: best_of_ten(k).fit_predict(IRIS) for k in range(2, 6)}
    assert max(labels, key=lambda k: silhouette_score(IRIS, labels[k])) == 2
    assert max(labels, key=lambda k: ari(SPECIES, labels[k])) == 3
    with_setosa = SPECIES[labels[2] == labels[2][0]]
    assert_array_equal(np.bincount(with_setosa, minlength=3), [50, 3, 0])


@offsets
def test_offset_silhouette(case):
    """The silhouette does not depend on where the origin is."""
    X, y = offset_blobs(case)
    at_most("absolute error", abs(silhouette_score(X, y) - silhouette(X, y)), 1e-4)


def test_silhouette_with_singletons_and_duplicates():
    """The silhouette matches its definition with lone rows and repeated rows."""
    X, y = blobs(90)
    X, y = np.vstack([X, X[:9], [[7.0, 7.0]]]), np.r_[y, y[:9], 3]
    at_most("absolute error", abs(silhouette_score(X, y) - silhouette(X, y)), 1e-7)


def test_silhouette_sample_with_a_rare_cluster():
    """Sampling does not fail just because it missed a small cluster."""
    X = np.vstack([rng(0).normal(size=(3000, 2)), rng(1).normal(50, 1, (5, 2))])
    y = np.r_[np.zeros(3000, int), np.ones(5, int)]
    failed = 0
    for seed in range(20):
        try:
            assert silhouette_score(X, y, sample_size=300, random_state=seed) > 0.9
        except ValueError:
            failed += 1
    at_most("calls of 20 raising", failed, 0)


@linux_only
def test_silhouette_memory():
    """The silhouette of 5000 rows does not hold all pairwise distances."""
    extra = isolated("""
        score = kmeans_core.silhouette_score
        X = rng(0).random((5000, 4))
        out(extra_bytes(lambda: score(X, np.arange(5000) % 4)))
    """)
    at_most("extra MB for 0.16 MB of input", extra / 1e6, 64)


@pytest.mark.parametrize("n, d, k", [(5, 1, 2), (700, 3, 4), (1300, 40, 300)])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("container", [np.asarray, np.float32, sp.csr_array])
def test_silhouettes_match_scikit_learn(n, d, k, metric, container):
    X = rng(n).normal(size=(n, d + 1)) * (rng(d).random((n, d + 1)) < 0.8)
    labels = rng(k).permutation(np.arange(n) % k).astype(str)
    found = kmeans_core.silhouette_samples(container(X), labels, metric=metric)
    expected = metrics.silhouette_samples(X, labels, metric=metric)
    assert_allclose(found, expected, atol=1e-4 if container is np.float32 else 1e-8)


def test_a_sample_is_scikit_learns():
    X, labels = blobs()
    options = dict(sample_size=100, random_state=3)
    expected = metrics.silhouette_score(X, labels, **options)
    assert kmeans_core.silhouette_score(X, labels, **options) == pytest.approx(expected)


@pytest.mark.parametrize("scale", [5e37, 1e-42])
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_extreme_float32_values(scale, container):
    X = (np.random.default_rng(0).normal(size=(256, 23)) * scale).astype("f4")
    found, wanted = (
        silhouette_samples(x, np.arange(256) % 2) for x in (container(X), X.astype("f8"))
    )
    np.testing.assert_allclose(found, wanted, atol=1e-6)
