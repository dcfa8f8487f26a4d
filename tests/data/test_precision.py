"""Offsets, sentinels and extreme magnitudes."""

import numpy as np
import pytest
from support import (
    OFFSETS,
    all_estimators,
    at_most,
    blobs,
    cost,
    misplaced,
    offset_blobs,
    offsets,
    rel,
    rng,
    sqdist,
)

import kmeans_core


@offsets
def test_offset_fit(case):
    """A constant offset does not stop fit from finding obvious groups."""
    X, y = offset_blobs(case)
    model = kmeans_core.KMeans(3, random_state=0).fit(X)
    at_most("share misplaced", misplaced(y, model.labels_), 0)


@offsets
def test_offset_predict(case):
    """predict returns the nearest centre for data far from the origin."""
    X, _ = offset_blobs(case)
    model = kmeans_core.KMeans(3, random_state=0).fit(X)
    nearest = sqdist(X, model.cluster_centers_).argmin(axis=1)
    at_most("share not at nearest centre", np.mean(model.predict(X) != nearest), 0)


@offsets
def test_offset_score(case):
    """score is minus the true cost for data far from the origin."""
    X, _ = offset_blobs(case)
    model = kmeans_core.KMeans(3, random_state=0).fit(X)
    at_most("relative error", rel(-model.score(X), cost(X, model.cluster_centers_)), 1e-3)


@offsets
def test_offset_transform(case):
    """transform is accurate to 1% of the gap between groups despite an offset."""
    X, _ = offset_blobs(case)
    model = kmeans_core.KMeans(3, random_state=0).fit(X)
    error = abs(model.transform(X) - np.sqrt(sqdist(X, model.cluster_centers_))).max()
    at_most("worst error / gap", error / OFFSETS[case][2], 0.01)


def test_one_sentinel_row_float32():
    """One row holding 999999999 gets its own cluster and leaves the others intact."""
    X, y = blobs()
    X = np.vstack([X, [[999_999_999, 0]]]).astype("f4")
    model = kmeans_core.KMeans(4, init=X[[0, 1, 2, -1]]).fit(X)
    at_most("share misplaced", misplaced(np.r_[y, 3], model.labels_), 0)


def test_inertia_of_tight_clusters():
    """inertia_ stays accurate when clusters are tiny next to their separation."""
    X = (np.repeat([-3.0, 3.0], 50)[:, None] + rng(0).normal(0, 1e-3, (100, 4))).astype("f4")
    model = kmeans_core.KMeans(2, random_state=0).fit(X)
    at_most("relative error", rel(model.inertia_, cost(X, model.cluster_centers_)), 1e-3)


def test_inertia_many_rows_float32():
    """inertia_ of two million float32 rows has no summation drift."""
    X = rng(0).random((2_000_000, 1), dtype="f4")
    model = kmeans_core.KMeans(2, init=[[0.25], [0.75]], max_iter=2).fit(X)
    true = ((X.astype("f8") - model.cluster_centers_[model.labels_]) ** 2).sum()
    at_most("relative error", rel(model.inertia_, true), 1e-5)


@pytest.mark.parametrize(
    "dtype,scale",
    [
        ("f4", 1e-30),
        ("f4", 1e18),
        ("f4", 1e30),
        ("f8", 1e-30),
        ("f8", 1e30),
    ],
)
def test_extreme_magnitudes_within_the_limits(dtype, scale):
    X, y = blobs()
    labels = kmeans_core.KMeans(3, random_state=0).fit((X * scale).astype(dtype)).labels_
    at_most("share misplaced", misplaced(y, labels), 0)


@all_estimators
@pytest.mark.parametrize("scale, cause", [(1e-170, "underflow"), (1e160, "overflow")])
@pytest.mark.parametrize("n_rows", [600, 60_000])
def test_magnitudes_past_the_limits_are_refused(name, scale, cause, n_rows):
    with pytest.raises(ValueError, match=f"{cause} float64. Rescale"):
        getattr(kmeans_core, name)(3).fit(blobs(n_rows)[0] * scale)


@all_estimators
def test_a_model_takes_its_own_tiny_centre(name):
    rows = [[1], [-1], [3e-200]]
    model = getattr(kmeans_core, name)(1, random_state=0).fit(rows)
    assert model.predict(rows).tolist() == [0, 0, 0]
    assert model.predict(rows[2:]).tolist() == [0]


def test_tiny_centres_are_refused_only_beside_tiny_rows():
    centers = [[0], [1e-200]]
    assert kmeans_core.assign([[1.0], [2]], centers)[1].tolist() == [1, 4]
    with pytest.raises(ValueError, match="underflow"):
        kmeans_core.assign(centers, centers)
