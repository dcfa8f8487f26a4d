"""Sample weights."""

import numpy as np
import pytest
from support import (
    at_most,
    blobs,
    both_estimators,
    cost,
    means,
    pixel_blobs,
    rel,
    rng,
    textbook_lloyd,
)

import kmeans_core


def test_integer_weights_equal_repeats():
    """From the same start, integer weights give the result of repeated rows."""
    X, w = rng(6).random((300, 2)), rng(7).integers(1, 5, 300)
    centres, _ = textbook_lloyd(np.repeat(X, w, axis=0), X[:5])
    model = kmeans_core.KMeans(5, init=X[:5], tol=0).fit(X, sample_weight=w)
    assert rel(model.inertia_, cost(X, centres, w)) < 1e-10
    assert rel(-model.score(X, sample_weight=w), cost(X, centres, w)) < 1e-10
    at_most("centre error", abs(model.cluster_centers_ - centres).max(), 1e-10)


def test_zero_weight_outlier_does_not_stop_the_fit():
    """A far row with weight zero does not loosen the stopping rule."""
    X = rng(0).random((1000, 2))
    model = kmeans_core.KMeans(8, init=X[:8]).fit(
        np.vstack([X, [[-9999, -9999]]]), sample_weight=np.r_[np.ones(1000), 0]
    )
    excess = cost(X, model.cluster_centers_) / cost(X, textbook_lloyd(X, X[:8])[0]) - 1
    at_most("cost above textbook result", excess, 0.01)


def test_seeding_respects_weights():
    """kmeans_plusplus never picks a row of weight zero."""
    X, y = blobs(k=4)
    w = (y < 2).astype(float)
    picks = [
        kmeans_core.kmeans_plusplus(X, 3, sample_weight=w, random_state=s)[1] for s in range(30)
    ]
    at_most("weightless picks", np.sum(w[np.concatenate(picks)] == 0), 0)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_huge_weight_ratio(dtype):
    """One very heavy row does not spoil the weighted mean of its cluster."""
    X = rng(8).normal(5, 1, (2000, 2)).astype(dtype)
    w = np.r_[1e9, np.ones(1999)]
    model = kmeans_core.KMeans(1, random_state=0).fit(X, sample_weight=w)
    true = np.average(X.astype("f8"), axis=0, weights=w)
    at_most("centre error", abs(model.cluster_centers_[0] - true).max(), 1e-5)


@pytest.mark.parametrize("scale", [1e-50, 1e-12, 1e12, 1e40])
def test_weight_scale_float32(scale):
    """Scaling all weights leaves a float32 fit unchanged."""
    X, y = blobs()
    weights = np.full(600, scale)
    model = kmeans_core.KMeans(3, init=X[:3]).fit(X.astype("f4"), sample_weight=weights)
    at_most("centre error", abs(model.cluster_centers_ - means(X, y)).max(), 1e-3)


def test_negative_weights_are_refused():
    """Negative weights raise ValueError instead of giving a negative inertia."""
    X, _ = blobs()
    with pytest.raises(ValueError):
        kmeans_core.KMeans(3, init=X[:3]).fit(
            X, sample_weight=np.r_[-5 * np.ones(200), np.ones(400)]
        )


@both_estimators
@pytest.mark.parametrize("weight", [0.0, np.nan, np.inf])
def test_meaningless_weights_are_refused(name, weight):
    """Weights that are all zero, NaN or infinite raise ValueError."""
    X, _ = blobs()
    with pytest.raises(ValueError):
        getattr(kmeans_core, name)(3, init=X[:3]).fit(X, sample_weight=np.full(600, weight))


def test_seeding_integer_rows_fractional_weights():
    """Fractional weights are not truncated when the rows are integers."""
    X, y = pixel_blobs()
    w = np.where(y == 0, 1.0, 0.9)
    picks = [
        kmeans_core.kmeans_plusplus(X.astype(int), 5, sample_weight=w, random_state=s)[1]
        for s in range(20)
    ]
    at_most("seedings of 20 missing a group", sum(len(set(y[p])) < 5 for p in picks), 2)
