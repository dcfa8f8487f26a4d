"""Mini-batch fits and streams on inputs that trouble other libraries."""

import numpy as np
import pytest
from sklearn import datasets
from support import at_most, best_of_ten, blobs, means, misplaced, rng, sqdist

import kmeans_core
from kmeans_core import MiniBatchKMeans


def test_minibatch_loses_little_quality():
    X, _ = datasets.make_blobs(6000, centers=4, random_state=42)
    full = best_of_ten(4).fit(X).inertia_
    assert MiniBatchKMeans(n_clusters=4, n_init=3, random_state=0).fit(X).inertia_ < 1.02 * full
    streamed = MiniBatchKMeans(n_clusters=4, random_state=0)
    for chunk in np.split(X, 12):
        streamed.partial_fit(chunk)
    assert -streamed.score(X) < 1.02 * full


def test_minibatch_single_step_without_labels():
    """A one-step fit with compute_labels=False works."""
    X, _ = blobs()
    model = kmeans_core.MiniBatchKMeans(3, max_iter=1, compute_labels=False, random_state=0).fit(X)
    assert np.isfinite(model.cluster_centers_).all()


def test_minibatch_uses_every_cluster():
    """With more distinct rows than k, every requested cluster gets a row."""
    used = [
        len(
            set(
                kmeans_core.MiniBatchKMeans(20, random_state=s)
                .fit(rng(s).normal(size=(30, 3)))
                .labels_
            )
        )
        for s in range(10)
    ]
    at_most(f"fits of 10 short of 20 clusters (fewest {min(used)})", sum(u < 20 for u in used), 0)


def test_minibatch_weights_equal_repeats():
    """Weights move a mini-batch centre as repeated rows would."""
    X, w = np.repeat([0.0, 1.0], 500)[:, None], np.repeat([1.0, 4.0], 500)
    model = kmeans_core.MiniBatchKMeans(1, random_state=0).fit(X, sample_weight=w)
    at_most("centre error", abs(model.cluster_centers_[0, 0] - 0.8), 0.03)


def test_minibatch_mostly_zero_weights():
    """A fit works when only a few rows carry weight."""
    X, _ = blobs(20_000)
    w = (np.arange(len(X)) < 9).astype(float)
    failed = 0
    for seed in range(10):
        try:
            model = kmeans_core.MiniBatchKMeans(3, batch_size=128, max_iter=1, random_state=seed)
            model.fit(X, sample_weight=w)
        except ValueError as error:
            failed, message = failed + 1, str(error)
    at_most(f"fits of 10 raising ({message if failed else 'none'})", failed, 0)


def test_partial_fit_keeps_clusters_absent_from_later_batches():
    """Groups learnt early survive a long run of batches from one group."""
    X, y = blobs(60)
    model = kmeans_core.MiniBatchKMeans(3, init=X[:3], random_state=0).partial_fit(X)
    for seed in range(60):
        model.partial_fit(rng(seed).normal(size=(100, 2)))
    lost = np.sum(sqdist(means(X, y), model.cluster_centers_).min(axis=1) > 9)
    at_most("groups lost", lost, 0)


def test_partial_fit_keeps_learning_float32():
    """A float32 stream still follows the running mean after 2**24 units of weight."""
    model = kmeans_core.MiniBatchKMeans(1, random_state=0)
    model.partial_fit(np.full((4, 1), 100, "f4"), sample_weight=np.full(4, 2.0**22))
    for _ in range(20):
        model.partial_fit(np.full((10_000, 1), 40, "f4"))
    true = (100 * 2.0**24 + 40 * 200_000) / (2.0**24 + 200_000)
    at_most("centre error", abs(model.cluster_centers_[0, 0] - true), 0.01)


def test_partial_fit_accepts_small_later_batches():
    """After the first batch, batches with fewer rows than k are accepted."""
    X, y = blobs(60)
    model = kmeans_core.MiniBatchKMeans(3, init=X[:3], random_state=0).partial_fit(X)
    for row in X:
        model.partial_fit(row[None])
    at_most("share misplaced", misplaced(y, model.predict(X)), 0)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_fewer_weighted_rows_than_clusters(method):
    learn = getattr(MiniBatchKMeans(5, random_state=0), method)
    assert learn(blobs()[0], sample_weight=np.arange(600) < 3).inertia_ == 0


def test_a_ratio_above_one_counts_as_one():
    fits = [
        MiniBatchKMeans(3, reassignment_ratio=r, random_state=0).fit(blobs()[0]) for r in (1, 9)
    ]
    assert fits[0].inertia_ == fits[1].inertia_


def test_a_batch_that_overflows_leaves_the_model():
    X = blobs()[0]
    model = MiniBatchKMeans(3, compute_labels=False, random_state=0).partial_fit(X.astype("f4"))
    centers = model.partial_fit(X).cluster_centers_.copy()
    with pytest.raises(ValueError, match="float32"):
        model.partial_fit(X * 1e60)
    assert (model.cluster_centers_ == centers).all()


def test_a_step_leaves_earlier_centres_and_follows_edits():
    X = np.random.default_rng(0).normal(size=(200, 3))
    model = kmeans_core.MiniBatchKMeans(3, random_state=0).fit(X)
    earlier, expected = model.cluster_centers_, model.cluster_centers_.copy()
    model.partial_fit(X)
    assert np.array_equal(earlier, expected)
    model.cluster_centers_[0] = 99
    assert model.partial_fit(X).cluster_centers_[0].tolist() == [99] * 3
