"""`kmeans_1d` against exhaustive search and the plain dynamic programme."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import rng

from kmeans_core import kmeans_1d


def span_cost(x, w):
    return w @ (x - np.average(x, weights=w)) ** 2


@pytest.mark.filterwarnings("ignore:Number of distinct")
@pytest.mark.parametrize("seed", range(60))
def test_equals_exhaustive_search(seed):
    random = rng(seed)
    n = random.integers(1, 11)
    x = np.sort(random.integers(6, size=n) if seed % 2 else random.lognormal(0, 2, n))
    w = random.uniform(0.1, 5, n) if seed % 3 else np.ones(n)
    order = random.permutation(n)
    for k in range(1, n + 1):
        best = min(
            sum(span_cost(x[a:b], w[a:b]) for a, b in pairwise((0, *cuts, n)))
            for cuts in combinations(range(1, n), k - 1)
        )
        assert kmeans_1d(x[order], k, w[order]).inertia == pytest.approx(best, rel=1e-9, abs=1e-20)


@pytest.mark.parametrize("kind", ["normal", "lognormal", "evenly spaced"])
def test_equals_the_plain_programme(kind):
    x = np.arange(900.0) if kind == "evenly spaced" else np.sort(getattr(rng(0), kind)(size=900))
    count, first, second = (
        np.subtract.outer(s, s).T for s in np.cumsum([np.r_[0, x**p] for p in range(3)], 1)
    )
    costs = np.where(count > 0, second - first**2 / np.maximum(count, 1), np.inf)
    best = costs[0]
    for k in range(2, 200):
        best = (best[:, None] + costs).min(axis=0)
        assert kmeans_1d(x, k).inertia == pytest.approx(best[-1], rel=1e-6)


@pytest.mark.parametrize("extra", [[], [-1e18]])
def test_offsets_and_outliers_cost_no_accuracy(extra):
    x = np.round(rng(0).normal(size=5000) * 1024) / 1024
    plain, moved = kmeans_1d(x, 12), kmeans_1d(np.r_[x + 2.0**40, extra], 12 + len(extra))
    assert_array_equal(moved.labels[:5000] - len(extra), plain.labels)


def test_the_result_describes_bins():
    centers, labels, edges, inertia = kmeans_1d([10, 1, 2, 12, 30, 99], 3, [1, 1, 1, 1, 1, 0])
    assert_allclose(centers, [1.5, 11, 30])
    assert labels.tolist() == [1, 0, 0, 1, 2, 2]
    assert_allclose(edges, [1, 6.25, 20.5, 99])
    assert inertia == 2.5


@pytest.mark.parametrize(
    "x, cause", [([1, np.nan, 2], "NaN"), ([1], "n_samples=1"), (np.ones((4, 2)), "2 columns")]
)
def test_bad_input_is_named(x, cause):
    with pytest.raises(ValueError, match=cause):
        kmeans_1d(x, 2)


@pytest.mark.parametrize("scale", [1e9, 1e18, 1e100])
def test_small_groups_among_huge_values(scale):
    far = [i * scale for i in range(1, 8)]
    assert kmeans_1d([0, 1, 2, 10, 11, 12, *far], 9).inertia == 4
    near = np.random.default_rng(0).normal(size=3000)
    assert kmeans_1d(np.r_[near, np.repeat(far, 900)], 27).inertia == pytest.approx(
        kmeans_1d(near, 20).inertia, rel=1e-12
    )


@pytest.mark.filterwarnings("ignore:Number of distinct")
@pytest.mark.parametrize("n", [5, 8, 17, 33, 128, 256, 257])
@pytest.mark.parametrize("k", [1, 2, 5])
@pytest.mark.parametrize("kind", ["ties", "offset", "outliers", "tiny"])
def test_each_line_is_solved_as_if_alone(n, k, kind):
    x, weights = rng(n).normal(size=(12, n)), rng(k).integers(3, size=(12, n)) + np.eye(1, n)
    x = {"ties": x.round(), "offset": x + 1e6, "outliers": x**31, "tiny": x * 1e-120}[kind]
    for w in (None, weights):
        together = kmeans_1d(x, k, w, axis=1)
        alone = [kmeans_1d(x[i], k, None if w is None else w[i]) for i in range(12)]
        assert_allclose(together.inertia, [line.inertia for line in alone], rtol=1e-9)
        distances = np.square(x[:, :, None] - together.centers[:, None])
        assert_array_equal(together.labels, distances.argmin(axis=2))
        assert_array_equal(together.edges[:, [0, -1]], [line.edges[[0, -1]] for line in alone])


def test_the_other_axes_come_first():
    x, weights = rng(0).normal(size=(3, 20, 4)).astype("f2"), rng(1).random(20)
    found, alone = kmeans_1d(x, 6, weights, axis=1), kmeans_1d(x[2, :, 1], 6, weights)
    assert [part.shape for part in found] == [(3, 4, 6), (3, 4, 20), (3, 4, 7), (3, 4)]
    for part, expected in zip(found, alone, strict=True):
        assert_allclose(part[2, 1], expected)
    assert_array_equal(kmeans_1d(x, 6, weights[:, None], axis=-2).centers, found.centers)


@pytest.mark.parametrize("n", [4, 400])
def test_poor_lines_do_not_stop_the_others(n):
    x = np.tile([[7, 7, 7, 7], [0, 1, 10, 11], [0, 1, 10, 11]], n // 4)
    with pytest.warns(Warning, match="distinct clusters"):
        found = kmeans_1d(x, 2, [[1], [0], [2]], axis=1)
    assert found.centers.tolist() == [[7, 7], [0.5, 10.5], [0.5, 10.5]]
    assert found.inertia.tolist() == [0, 0, n / 2]


@pytest.mark.parametrize(
    "x, weights, axis, cause",
    [
        ([[1, np.nan, 2]], None, 1, "NaN"),
        ([[1, 2, 3]], None, 0, "n_samples=1"),
        ([[1, 2, 3]], None, 2, "axis 2"),
        ([[1, 2, 3]], [1, 2], 1, "sample_weight has shape"),
        ([[1, 2, 3]], [1, -2, 1], 1, "negative"),
        ([[0, 1e-170, 3e-170]], None, 1, "differ by less"),
        (np.ones((0, 3)), None, 1, "no values"),
    ],
)
def test_bad_lines_are_named(x, weights, axis, cause):
    with pytest.raises(ValueError, match=cause):
        kmeans_1d(x, 2, weights, axis=axis)


@pytest.mark.parametrize("axis", [None, 0])
def test_weights_over_many_decades(axis):
    """The tails of a density weigh next to nothing, and so change next to nothing."""
    x = np.linspace(-15, 15, 256)
    weights, middle = np.exp(-x * x / 2), abs(x) < 6.5
    expected = kmeans_1d(x[middle], 8, weights[middle]).inertia
    assert kmeans_1d(x, 8, weights, axis=axis).inertia == pytest.approx(expected, rel=1e-7)
    values = np.array([0, 1, 2, 10, 11, 12])
    assert kmeans_1d([-1e20, *values], 2, [1e-60, *[1] * 6], axis=axis).inertia == 4
    assert kmeans_1d([1e100, *values * 1e-70], 3, axis=axis).inertia == pytest.approx(
        4e-140, abs=0, rel=1e-9
    )


def test_slabs_change_nothing(monkeypatch):
    x = rng(0).normal(size=(3, 9, 150))
    expected = kmeans_1d(x, 3, axis=1)
    monkeypatch.setattr("kmeans_core._algorithms.breaks.SMALL_COPY_BYTES", 1)
    for part, whole in zip(kmeans_1d(x, 3, axis=1), expected, strict=True):
        assert_array_equal(part, whole)
