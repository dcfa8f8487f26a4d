"""The same seed gives scikit-learn's result, and its estimator checks pass."""

import numpy as np
import pytest
import reference
import scipy.sparse as sp
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from packaging.version import parse
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import ESTIMATORS

import kmeans_core


def needs_current_batches():
    if parse(sklearn.__version__) < parse("1.9"):
        pytest.skip("this scikit-learn draws its mini-batches differently")


def random_problem(seed):
    rng = np.random.default_rng(seed)
    d, k = rng.choice([1, 2, 3, 5, 8, 13, 20, 33, 64]), int(rng.integers(1, 25))
    n = int(rng.integers(20 * k, 40 * k + 100))
    X = rng.normal(size=(n, d)) + rng.normal(0, rng.uniform(0, 3), (k, d))[rng.integers(k, size=n)]
    options = dict(
        init=["k-means++", "k-means++", "random", X[:k]][seed % 4],
        n_init=1 if seed % 4 == 3 else int(rng.integers(1, 4)),
        tol=rng.choice([0, 1e-4, 1e-2]),
        max_iter=int(rng.choice([1, 3, 300, 300])),
        random_state=seed,
    )
    return X, k, rng.uniform(0.1, 3, n) if seed % 3 == 0 else None, options


def rounding_or_relocation_decides(X, k, weights, init, n_init, max_iter, random_state, tol):
    rng = np.random.RandomState(random_state)
    weights = np.ones(len(X)) if weights is None else weights
    for _ in range(n_init):
        start, tied = init, False
        if isinstance(init, str) and init == "random":
            start = X[rng.choice(len(X), k, replace=False, p=weights / weights.sum())]
        elif isinstance(init, str):
            rows, tied = reference.plusplus(X, k, rng, weights)
            start = X[rows]
        if tied or reference.empties_a_cluster(X, start, weights, max_iter):
            return True
    return False


def test_kmeans_matches_on_random_problems():
    left_out = 0
    for seed in range(400):
        X, k, weights, options = random_problem(seed)
        if rounding_or_relocation_decides(X, k, weights, **options):
            left_out += 1
            continue
        data = sp.csr_matrix(X) if seed % 7 == 0 else X
        ours = kmeans_core.KMeans(k, **options).fit(data, sample_weight=weights)
        theirs = sklearn.cluster.KMeans(k, **options).fit(data, sample_weight=weights)
        assert_array_equal(ours.labels_, theirs.labels_, f"seed {seed}")
        assert ours.n_iter_ == theirs.n_iter_, seed
        assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-9)
        assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert left_out <= 20


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("name", ["KMeans", "MiniBatchKMeans", "BisectingKMeans"])
def test_a_shared_stream_is_left_in_the_same_place(name, init):
    if name == "MiniBatchKMeans":
        needs_current_batches()
    X = np.random.default_rng(0).normal(size=(3500, 4))
    following = []
    for library in (kmeans_core, sklearn.cluster):
        rng = np.random.RandomState(5)
        getattr(library, name)(6, init=init, random_state=rng, tol=0).fit(X)
        following.append(rng.random_sample())
    assert following[0] == following[1]


def test_random_start_redraws_repeats_as_numpy_does():
    X = np.random.default_rng(0).normal(size=(30, 2))
    for seed in range(30):
        ours, theirs = (
            library.KMeans(30, init="random", n_init=1, random_state=seed).fit(X).labels_
            for library in (kmeans_core, sklearn.cluster)
        )
        assert_array_equal(ours, theirs)


def test_a_callable_start_sees_centred_rows():
    X = np.random.default_rng(0).normal(50, 1, size=(300, 3))

    def start(rows, k, random_state):
        assert_allclose(rows.mean(axis=0), 0, atol=1e-10)
        return random_state.normal(size=(k, 3))

    ours, theirs = (
        library.KMeans(3, init=start, random_state=0).fit(X).labels_
        for library in (kmeans_core, sklearn.cluster)
    )
    assert_array_equal(ours, theirs)


@pytest.mark.parametrize("seed", range(24))
def test_minibatch_matches(seed):
    needs_current_batches()
    X, k, weights, _ = random_problem(seed)
    options = dict(
        init=["k-means++", "random"][seed % 2],
        batch_size=[50, 1024, 200][seed % 3],
        tol=[0, 0, 0, 1e-3][seed % 4],
        reassignment_ratio=[0.01, 0.3][seed % 5 == 0],
        random_state=seed,
    )
    ours = kmeans_core.MiniBatchKMeans(k, **options).fit(X, sample_weight=weights)
    theirs = sklearn.cluster.MiniBatchKMeans(k, **options).fit(X, sample_weight=weights)
    assert (ours.n_steps_, ours.n_iter_) == (theirs.n_steps_, theirs.n_iter_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-9)
    assert_array_equal(ours.labels_, theirs.labels_)


@pytest.mark.parametrize("seed", range(6))
def test_partial_fit_matches(seed):
    rng = np.random.default_rng(seed)
    ours, theirs = (
        library.MiniBatchKMeans(5, random_state=seed, batch_size=40)
        for library in (kmeans_core, sklearn.cluster)
    )
    for _ in range(10):
        X, weights = rng.normal(size=(200, 3)), rng.random(200)
        for model in (ours, theirs):
            model.partial_fit(X, sample_weight=weights)
        assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
        assert ours.inertia_ == pytest.approx(theirs.inertia_)


@pytest.mark.parametrize("seed", range(16))
def test_bisecting_matches(seed):
    X, k, weights, _ = random_problem(seed)
    options = dict(
        bisecting_strategy=["biggest_inertia", "largest_cluster"][seed % 2],
        n_init=1 + seed % 3,
        tol=0,
        random_state=seed,
    )
    ours = kmeans_core.BisectingKMeans(k, **options).fit(X, sample_weight=weights)
    theirs = sklearn.cluster.BisectingKMeans(k, **options).fit(X, sample_weight=weights)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.predict(X + 0.3), theirs.predict(X + 0.3))
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


def expected_failures(_):
    reason = "a random start sees weights and repeats through different draws"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks(
    [getattr(kmeans_core, name)() for name in ESTIMATORS],
    expected_failed_checks=expected_failures,
)
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, check):
    check(estimator)
