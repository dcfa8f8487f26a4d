"""The estimator protocol, watching a fit, and what the options promise."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import IRIS, all_estimators, assert_same_fit, at_most, blobs, rng

import kmeans_core
from kmeans_core import KMeans, assign, k_means

NAMES = ["a", "b", "c", "d"]
FRAMES = [pd.DataFrame(IRIS, columns=NAMES), pl.DataFrame(IRIS, schema=NAMES)]


@all_estimators
@pytest.mark.parametrize("frame", FRAMES, ids=["pandas", "polars"])
def test_frames_keep_their_names(name, frame):
    model = getattr(kmeans_core, name)(3, random_state=0)
    assert_same_fit(model.fit(frame), clone(model).fit(IRIS))
    assert list(model.feature_names_in_) == NAMES
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[NAMES[::-1]])
    wrapped = clone(model.set_output(transform=type(frame).__module__.split(".")[0]))
    assert list(wrapped.fit_transform(frame).columns) == [f"{name.lower()}{i}" for i in range(3)]
    assert not hasattr(model.fit(IRIS), "feature_names_in_")


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), KMeans(random_state=0))
    search = GridSearchCV(pipeline, {"kmeans__n_clusters": [1, 3]}, cv=3).fit(blobs()[0])
    assert search.best_params_ == {"kmeans__n_clusters": 3}


@all_estimators
def test_a_failed_refit_leaves_the_model(name):
    def interrupt(*_):
        raise KeyboardInterrupt

    model = getattr(kmeans_core, name)(3, random_state=0).fit(FRAMES[0])
    before = pickle.dumps(model)
    for bad in (IRIS[:2], np.where(IRIS > 7, np.nan, IRIS)[:, :3], IRIS * 1e200):
        with pytest.raises(ValueError, match=r"n_samples|NaN|Rescale"):
            model.fit(bad)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(callback=interrupt).fit(blobs()[0])
    assert pickle.dumps(model) == before


@all_estimators
def test_progress_and_callback_change_nothing(name, capsys):
    seen, make = [], getattr(kmeans_core, name)
    watched = make(5, random_state=0, progress=True, callback=lambda *step: seen.append(step))
    assert_same_fit(watched.fit(IRIS), make(5, random_state=0).fit(IRIS))
    assert "100%" in capsys.readouterr().err
    assert seen[0][0] == 1
    assert seen[-1][1].shape == (5, 4)


def test_a_better_restart_may_split_a_cluster_of_the_best():
    starts = iter([[[0.0], [0], [0]], [[-9.0], [0], [9]]])
    X = np.array([[-9.0], [-9], [0], [0], [9], [9]])
    model = KMeans(3, init=lambda *_, **__: next(starts), n_init=2, max_iter=1).fit(X)
    assert model.inertia_ == 0


def test_callback_sees_each_iteration_and_can_stop():
    seen = []

    def stop_at_two(iteration, centers, inertia):
        seen.append(iteration)
        assert inertia == pytest.approx(assign(IRIS, centers)[1].sum(), rel=1e-14)
        centers[:] = 0
        return iteration == 2

    model = KMeans(3, random_state=0, n_init=5, callback=stop_at_two).fit(IRIS)
    assert seen == [1, 2]
    assert_same_fit(model, KMeans(3, random_state=0, max_iter=2).fit(IRIS))


def test_threads_and_callback_are_not_pickled():
    model = KMeans(3, n_threads=2, callback=lambda *_: None).fit(IRIS)
    copy = pickle.loads(pickle.dumps(model))
    assert (copy.n_threads, copy.callback) == (None, None)
    assert model.n_threads == 2


@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 0},
        {"n_clusters": 2.0},
        {"n_clusters": 2**31},
        {"init": "kmeans++"},
        {"tol": np.nan},
        {"n_threads": 0},
        {"max_samples": 1.5},
        {"max_memory": "1GB"},
        {"metric": "manhattan"},
        {"random_state": "0"},
    ],
    ids=str,
)
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        KMeans(**options).fit(IRIS)


@pytest.mark.parametrize("max_samples", [0.1, 300, 1])
def test_max_samples_labels_every_row(max_samples):
    X = blobs(3000, k=5)[0]
    centers, labels, inertia = k_means(X, 5, max_samples=max_samples, random_state=0)
    assert_array_equal(labels, reference.nearest(X, centers))
    assert inertia == pytest.approx(np.square(X - centers[labels]).sum())
    if max_samples != 1:
        at_most("inertia per value", inertia / X.size, 1.05)


def test_max_samples_beyond_the_rows_changes_nothing():
    assert_same_fit(*(KMeans(3, random_state=0, max_samples=n).fit(IRIS) for n in (None, 10**9)))


def test_order_gives_every_seed_the_same_numbers():
    X = np.vstack([blobs(k=4)[0][group::4][: 40 * (group + 1)] for group in (2, 0, 1, 3)])
    for seed in range(5):
        by_size = KMeans(4, random_state=seed, order="size").fit(X)
        assert np.bincount(by_size.labels_).tolist() == [150, 120, 80, 40]
        by_center = KMeans(4, random_state=seed, order="center").fit(X)
        assert_allclose(by_center.cluster_centers_[:, 0], [0, 20, 40, 60], atol=0.5)
        assert_array_equal(by_center.predict(X), by_center.labels_)


@pytest.mark.parametrize("k", [4, 5, 6])
def test_align_to_renumbers(k):
    X = blobs(k=5)[0]
    old = KMeans(5, random_state=0, order="center").fit(X)
    new = KMeans(k, random_state=1).fit(X + rng(0).normal(0, 0.1, X.shape))
    inertia = new.inertia_
    assert new.align_to(old) is new
    assert new.inertia_ == inertia
    assert sorted(set(new.labels_)) == list(range(k))
    assert np.mean(new.labels_ == old.labels_) >= {4: 0.6, 5: 1, 6: 0.88}[k]
    assert np.mean(new.predict(X) == new.labels_) > 0.98


def test_from_centers_predicts_without_a_fit():
    model = KMeans.from_centers(FRAMES[0][::50])
    assert_array_equal(model.predict(FRAMES[0]), reference.nearest(IRIS, IRIS[::50]))
    assert list(model.feature_names_in_) == NAMES
    with pytest.raises(ValueError, match="NaN"):
        KMeans.from_centers([[0, np.nan]])


@pytest.mark.parametrize("top", [1, 2, 32, 33, 100, 150])
def test_ranks_break_ties_by_number(top):
    X = IRIS.round()
    expected = reference.deciding_distances(X, X)
    labels, distances = assign(X, X, top=top)
    assert_array_equal(labels, expected.argsort(axis=1, kind="stable")[:, :top])
    assert_array_equal(distances, np.sort(expected)[:, :top])


def test_assign_ranks_the_nearest():
    labels, distances = assign(IRIS, IRIS[::10], top=3)
    expected = reference.deciding_distances(IRIS, IRIS[::10])
    assert_array_equal(labels, expected.argsort(axis=1, kind="stable")[:, :3])
    assert_array_equal(distances, np.sort(expected)[:, :3])
    with pytest.raises(ValueError, match="top=16"):
        assign(IRIS, IRIS[::10], top=16)
