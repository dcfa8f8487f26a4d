"""Each kernel alone, for tuning: pytest bench"""

import numpy as np
import pytest
from suites import start_of
from workloads import load

import kmeans_core
from kmeans_core._backend import kernels
from kmeans_core._data.samples import read_samples

SHAPES = [("blobs:200000:3:f4", 64), ("blobs:100000:16:f8", 32), ("blobs:30000:256:f4", 256)]


@pytest.fixture(params=SHAPES, ids=lambda shape: f"{shape[0]} k={shape[1]}", scope="module")
def problem(request):
    X = load(request.param[0], None)
    centers = start_of(X, request.param[1])
    return X, centers, kmeans_core.assign(X, centers)[0]


@pytest.mark.parametrize("screen", ["LowDimScreen", "QuantizedScreen", "FloatScreen"])
def test_assignment(benchmark, problem, screen):
    X, centers, labels = problem
    if screen == "LowDimScreen" and X.shape[1] > 64:
        pytest.skip("too wide for lanes")
    samples = read_samples(X)
    found = benchmark(
        lambda: getattr(kernels, screen)(samples.rows).assign(samples.check_centers(centers))
    )
    assert np.array_equal(found, labels)


def test_update(benchmark, problem):
    X, centers, labels = problem
    assert benchmark(kmeans_core.update, X, labels, len(centers))[1].sum() == len(X)


def test_seeding(benchmark, problem):
    X, centers, _ = problem
    rows = benchmark(kmeans_core.kmeans_plusplus, X, len(centers), random_state=0)[1]
    assert len(set(rows)) == len(centers)
