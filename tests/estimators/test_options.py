"""The options that all estimators share."""

import io

import numpy as np
import pytest
import reference
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from support import all_estimators, assert_same_fit, at_most, blobs, misplaced, rng

import kmeans_core as kc
from kmeans_core._algorithms import seeding

X, GROUPS = blobs(900, k=6, d=5)
UNEVEN = np.vstack([X[group == GROUPS][: 25 * (group + 1)] for group in (2, 0, 5, 1, 4, 3)])


def make(name, k=6, **options):
    return getattr(kc, name)(k, **{"random_state": 0, "n_init": 3} | options)


@all_estimators
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_cosine_sees_only_directions(name, container):
    groups = np.arange(300) % 3
    rows = (np.eye(3)[groups] + rng(0).normal(0, 0.05, (300, 3))) * rng(1).lognormal(0, 3, (300, 1))
    rows[-3:] = 0
    model = make(name, 3, metric="cosine").fit(container(rows))
    at_most("share misplaced", misplaced(groups[:-3], model.labels_[:-3]), 0)
    assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
    cosines = (reference.unit(rows) * model.cluster_centers_[model.labels_]).sum(axis=1)
    assert model.inertia_ == pytest.approx((1 - cosines).sum())


def test_cosine_in_the_functions():
    rows = np.vstack([np.zeros((500, 5)), X])
    centers, picks = kc.kmeans_plusplus(rows, 6, metric="cosine", random_state=0)
    assert picks.min() >= 500
    assert_allclose(centers, reference.unit(rows[picks]))
    means, weights = kc.update(rows, np.arange(1400) % 2, 2, metric="cosine")
    assert_allclose(means, reference.unit([reference.unit(X[c::2]).sum(axis=0) for c in (0, 1)]))
    assert weights.tolist() == [450, 450]


def test_cosine_bisecting_leaves_one_direction_whole():
    rows = np.vstack([np.outer(rng(0).random(200) + 1, [1, 2, 3]), np.eye(3)])
    options = dict(metric="cosine", bisecting_strategy="largest_cluster")
    assert sorted(np.bincount(make("BisectingKMeans", 4, **options).fit_predict(rows))) == [
        1,
        1,
        1,
        200,
    ]


@all_estimators
def test_max_memory_and_threads_change_nothing(name):
    expected = make(name).fit(X)
    for options in ({"max_memory": 1}, {"max_memory": 40_000}, {"n_threads": -1}):
        assert_same_fit(make(name, **options).fit(X), expected)


@all_estimators
@pytest.mark.parametrize("order", ["size", "center"])
def test_order_only_renumbers(name, order):
    limits = {"size_min": 1} if name == "BalancedKMeans" else {}
    plain, model = (make(name, order=o, **limits).fit(UNEVEN) for o in (None, order))
    assert_array_equal(model.cluster_centers_[model.labels_], plain.cluster_centers_[plain.labels_])
    assert_array_equal(model.predict(UNEVEN), model.labels_)
    keys = -np.bincount(model.labels_) if order == "size" else model.cluster_centers_[:, 0]
    assert (np.diff(keys) >= 0).all()


@all_estimators
def test_align_to_renumbers_the_whole_model(name):
    old = kc.KMeans.from_centers(X[:6])
    model = make(name, init="k-means++").fit(X)
    before = model.cluster_centers_[model.predict(X)]
    assert model.align_to(old) is model
    assert_array_equal(model.cluster_centers_[model.predict(X)], before)
    assert_array_equal(model.predict(X), model.labels_)
    assert np.mean(model.labels_ == GROUPS) > 0.6


def test_a_renumbered_stream_goes_on_as_before():
    plain, aligned = (make("MiniBatchKMeans").partial_fit(UNEVEN) for _ in range(2))
    ordered = make("MiniBatchKMeans", order="center").partial_fit(UNEVEN)
    aligned.align_to(ordered)
    for model in (plain, aligned, ordered):
        model.partial_fit(X)
    assert_same_fit(aligned, ordered)
    assert_array_equal(ordered.cluster_centers_, sorted(plain.cluster_centers_.tolist()))


@all_estimators
def test_a_generator_is_advanced_in_place_and_can_be_saved(name):
    generator = rng(5)
    model = make(name, random_state=generator).fit(X)
    assert_same_fit(model, make(name, random_state=rng(5)).fit(X))
    assert generator.bit_generator.state != rng(5).bit_generator.state
    model.save(file := io.BytesIO())
    assert_same_fit(kc.load(io.BytesIO(file.getvalue())).fit(X), model.fit(X))


@all_estimators
def test_parallel_seeding_stands_in_by_size_alone(name, monkeypatch):
    rows, options = rng(0).random((900, 5)), {"k": 2, "max_iter": 1}
    parallel, greedy = (make(name, init=i, **options).fit(rows) for i in ("k-means||", "k-means++"))
    assert parallel.inertia_ != greedy.inertia_
    monkeypatch.setattr(seeding, "PARALLEL_FROM_VALUES", rows.size)
    assert_same_fit(make(name, init="k-means++", **options).fit(rows), parallel)


def test_parallel_seeding_finds_every_group_however_the_rows_are_cut(monkeypatch):
    rows = blobs(4000, k=40)[0]
    expected = kc.KMeans(40, init="k-means||", random_state=0).fit(rows)
    at_most("inertia per value", expected.inertia_ / rows.size, 1.05)
    monkeypatch.setattr("kmeans_core._engines.cpu.draws.ROWS_AT_ONCE", 300)
    assert_same_fit(kc.KMeans(40, init="k-means||", random_state=0).fit(rows), expected)
