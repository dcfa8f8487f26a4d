"""Every estimator and function against the plain reference, on generated input.

`--hypothesis-profile=long` tries a hundred times as many cases.
"""

import numpy as np
import pytest
import reference
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import all_estimators, assert_same_fit

import kmeans_core

pytestmark = pytest.mark.filterwarnings("ignore:Number of distinct")

LAYOUTS = [
    lambda X: X,
    np.asfortranarray,
    lambda X: X.repeat(2, axis=1)[:, ::2],
    lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    lambda X: np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape),
]


@st.composite
def problems(draw, widths=(1, 2, 3, 7, 8, 9, 17, 50, 131)):
    """Rows, a number of clusters, and weights or None."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.integers(1, 20) | st.integers(1, 900))
    d, dtype = draw(st.sampled_from(widths)), draw(st.sampled_from(["f8", "f4", "f2", "u1", "i8"]))
    X = random.integers(draw(st.sampled_from([2, 5, 200])), size=(n, d)).astype(float)
    X += draw(st.sampled_from([0, 1e-15, 1e-7, 1])) * random.random((n, d))  # near ties
    if dtype in ("f8", "f4"):
        reach = 100 if dtype == "f8" else 15
        X = (X + draw(st.sampled_from([0, 1e3, 1e9]))) * 10.0 ** draw(st.integers(-reach, reach))
        X[random.integers(n)] *= draw(st.sampled_from([1, 1, -1e9]))
    weights = [None, random.integers(3, size=n), random.lognormal(0, 9, n)][draw(st.integers(0, 2))]
    if weights is not None:
        weights[random.integers(n)] = 1
    k = draw(st.integers(1, min(n, 10)) | st.integers(1, min(n, 150)))
    return draw(st.sampled_from(LAYOUTS))(X.astype(dtype)), k, weights


def weighted(values, weights):
    return values.sum() if weights is None else values @ weights


@all_estimators
@given(problems())
def test_a_fit_describes_its_centres_in_any_layout(name, problem):
    X, k, weights = problem
    before, options = X.copy(), dict(n_init=1, max_iter=4, random_state=0)
    model, clean = (
        getattr(kmeans_core, name)(k, **options).fit(rows, sample_weight=weights)
        for rows in (X, np.array(X, np.float32 if X.dtype == "f4" else float, order="C"))
    )
    assert_array_equal(X, before)
    assert_same_fit(model, clean)
    distances = reference.deciding_distances(X, model.cluster_centers_)
    own = distances[np.arange(len(X)), model.labels_]
    assert model.inertia_ == pytest.approx(weighted(own, weights), rel=1e-12, abs=0)
    if name != "BalancedKMeans":
        assert_array_equal(model.predict(X), model.labels_)
    if name != "BisectingKMeans":
        assert_array_equal(model.predict(X), distances.argmin(axis=1))
    score = model.score(X, sample_weight=weights)
    assert -score == pytest.approx(weighted(distances.min(axis=1), weights), rel=1e-12, abs=0)
    assert_allclose(model.transform(X), distances**0.5, rtol=1e-4 if X.dtype == "f4" else 1e-10)


@given(problems())
def test_an_iteration_is_assign_then_update(problem):
    X, k, weights = problem
    start, rows = kmeans_core.kmeans_plusplus(X, k, sample_weight=weights, random_state=0)
    assert_array_equal(start, X[rows])
    assert weights is None or weights[rows].all()
    expected = reference.deciding_distances(X, start)
    labels, distances = kmeans_core.assign(X, start)
    assert_array_equal(labels, expected.argmin(axis=1))
    assert_array_equal(distances, expected.min(axis=1))
    ranks = kmeans_core.assign(X, start, top=min(k, 3))[0]
    assert_array_equal(ranks, expected.argsort(axis=1, kind="stable")[:, :3])
    means, totals = kmeans_core.update(X, labels, k, weights)
    first = labels == 0
    exact = reference.exact_mean(X[first, :2], None if weights is None else weights[first])
    assert_allclose(means[0, :2], exact, rtol=np.finfo(means.dtype).eps)
    if totals.all():
        centers = kmeans_core.k_means(X, k, init=start, max_iter=1, sample_weight=weights)[0]
        assert_array_equal(centers, means)


@given(problems(), st.sampled_from(["euclidean", "cosine"]))
def test_sparse_rows_find_a_nearest_centre(problem, metric):
    X, k, _ = problem
    X = X.astype(float)
    centers = X[:k] + ~X[:k].any(axis=1, keepdims=True) * (metric == "cosine")
    dense = kmeans_core.assign(X, centers, metric=metric)[1]
    sparse = kmeans_core.assign(sp.csr_array(X), centers, metric=metric)[1]
    rounding = 1e-13 if metric == "cosine" else 1e-28 * np.square(centers).sum(axis=1).max()
    assert_allclose(sparse, dense, rtol=1e-12, atol=rounding)


@given(problems())
def test_refining_never_hurts(problem):
    X, k, weights = problem
    options = dict(sample_weight=weights, random_state=0)
    centers, labels, inertia = kmeans_core.k_means(X, k, refine=True, **options)
    assert inertia <= kmeans_core.k_means(X, k, **options)[2]
    assert_array_equal(labels, reference.nearest(X, centers))


@given(problems(widths=[1]))
def test_no_fit_beats_the_optimum_in_one_dimension(problem):
    X, k, weights = problem
    fitted = kmeans_core.k_means(X, k, sample_weight=weights, n_init=3, random_state=0)[2]
    rounding = weighted(np.spacing(X[:, 0].astype(float)) ** 2, weights)  # of the centres
    assert kmeans_core.kmeans_1d(X, k, weights).inertia <= fitted * (1 + 1e-9) + rounding


@given(problems(widths=(1, 3, 9, 50)))
def test_silhouettes_follow_their_definition(problem):
    X, k, _ = problem
    X = np.vstack([X[:200], X[:1], X[:1]])
    labels = np.arange(len(X)) % np.clip(k, 2, len(X) - 1)
    members = labels == np.arange(labels.max() + 1)[:, None]
    totals, sizes = members @ reference.deciding_distances(X, X) ** 0.5, members.sum(axis=1)
    a = totals[labels, np.arange(len(X))] / np.maximum(sizes[labels] - 1, 1)
    b = np.where(members, np.inf, totals / sizes[:, None]).min(axis=0)
    expected = (sizes[labels] > 1) * (b - a) / np.maximum(np.maximum(a, b), 1e-300)
    found = kmeans_core.silhouette_samples(X, labels)
    assert_allclose(found, expected, atol=2e-4 if X.dtype == "f4" else 1e-9)
