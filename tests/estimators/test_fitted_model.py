"""Using a fitted model."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from support import IRIS, assert_rounds_to, blobs, means, squared_distances

import kmeans_core
from kmeans_core import KMeans, MiniBatchKMeans


def test_defaults():
    assert (KMeans().init, KMeans().n_init) == ("k-means++", "auto")
    assert MiniBatchKMeans().batch_size == 1024


def test_same_seed_iris_with_default_settings():
    model = KMeans(n_clusters=3, random_state=0).fit(IRIS)
    centres = [[5.88, 2.74, 4.39, 1.43], [5.01, 3.43, 1.46, 0.25], [6.85, 3.08, 5.72, 2.05]]
    assert_rounds_to(model.cluster_centers_, centres, 2)
    assert_array_equal(model.labels_[:5], 1)
    assert_array_equal(np.bincount(model.labels_), [61, 50, 39])
    assert_rounds_to(model.inertia_, 78.86, 2)
    assert model.n_iter_ == 7
    flowers = np.array([[5.0, 3.4, 1.5, 0.2], [6.5, 3.0, 5.5, 2.0]])
    assert_array_equal(model.predict(flowers), [1, 2])
    assert_rounds_to(model.transform(flowers), [[3.33, 0.07, 4.97], [1.42, 4.67, 0.42]], 2)


def test_predict_transform_and_score_agree():
    model = KMeans(n_clusters=3, random_state=0).fit(IRIS)
    d2 = squared_distances(IRIS, model.cluster_centers_)
    assert_allclose(model.transform(IRIS), np.sqrt(d2))
    assert_array_equal(model.predict(IRIS), d2.argmin(axis=1))
    assert model.score(IRIS) == pytest.approx(-model.inertia_)


def test_read_only_centres():
    """A pickled model whose centres are read-only still predicts."""
    X, y = blobs()
    model = pickle.loads(pickle.dumps(kmeans_core.KMeans(3, init=X[:3]).fit(X)))
    model.cluster_centers_.flags.writeable = False
    assert np.array_equal(model.predict(X), y)


def test_predict_from_saved_centres():
    """Assigning cluster_centers_ to a new model is enough to predict."""
    X, y = blobs()
    model = kmeans_core.KMeans(3)
    model.cluster_centers_ = means(X, y)
    assert np.array_equal(model.predict(X), y)


def test_array_init_is_cloned_and_untouched():
    """An array given as init survives clone and is not changed by fit."""
    X, y = blobs()
    init = X[:3].copy()
    model = kmeans_core.KMeans(3, init=init).fit(X)
    assert np.array_equal(init, X[:3])
    assert np.array_equal(clone(model).fit(X).labels_, y)


def test_one_row_against_many_centres():
    X = np.random.default_rng(0).integers(2, size=(900, 40)).astype("f4")  # with many ties
    model = KMeans.from_centers(X[:800])
    assert_array_equal([model.predict([row])[0] for row in X[750:]], model.predict(X[750:]))
    model.cluster_centers_[5, 5] = np.nan
    with pytest.raises(ValueError, match="centers contains NaN"):
        model.predict(X[:1])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("noise", [0, 1e-6, 1])
def test_few_rows_against_many_centres(dtype, noise):
    random = np.random.default_rng(0)
    X = (random.integers(2, size=(6200, 40)) + noise * random.random((6200, 40))).astype(dtype)
    centers, rows = X[:6000], X[5990:]
    labels, distances = kmeans_core.assign(rows, centers)
    for n in (1, 2, 17, 64):
        found = kmeans_core.assign(rows[:n], centers)
        assert found[0].dtype == labels.dtype
        assert_array_equal(found, (labels[:n], distances[:n]))
    centers[4321, 5] = np.nan
    with pytest.raises(ValueError, match="centers contains NaN"):
        kmeans_core.assign(rows[:9], centers)


@pytest.mark.parametrize("seed", range(8))
def test_few_rows_whose_distances_straddle_the_largest_float32(seed):
    random = np.random.default_rng(seed)
    centers = random.normal(size=(2001, 100))
    squares = float(np.finfo("f4").max) * (1 + 4e-8 + 2e-8 * random.random((2001, 1)))
    centers *= np.sqrt(squares) / np.linalg.norm(centers, axis=1, keepdims=True)
    assert kmeans_core.assign(np.zeros((2, 100)), centers)[0].tolist() == [squares.argmin()] * 2
