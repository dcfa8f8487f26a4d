"""The memory promise: 3 bytes a value + 40 bytes a row + 64 MB + six copies of the centres."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from support import assert_same_fit, at_most, isolated, linux_only, peak_bytes, rng, with_cgroups

import kmeans_core as kc
from kmeans_core import KMeans, _memory
from kmeans_core._engines.cpu.sums import SumsInTurns


def tiny_values(rows):
    """They span a thousand bits, which takes thirty limbs."""
    return np.exp(100 * (rows - rows.max()))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("values", [np.asarray, np.float32, tiny_values])
def test_few_copies_of_large_centres(values, metric):
    X = values(rng(0).normal(size=(1300, 6000)))
    model = KMeans(1000, init=X[:1000], max_iter=2, metric=metric)
    extra = peak_bytes(lambda: model.fit(X)) - 3 * X.size - 40 * len(X) - 64e6
    at_most("copies of the centres", extra / (8 * model.cluster_centers_.size), 6)


@pytest.mark.parametrize("d", [2, 20])
def test_memory_does_not_grow_with_iterations(d):
    X, options = rng(0).random((100_000, d)), dict(tol=0, max_memory=1e6)
    few, many = (
        peak_bytes(lambda n=n: kc.k_means(X, 1000, init=X[:1000], max_iter=n, **options))
        for n in (2, 20)
    )
    assert many < 1.2 * few


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sums_in_turns_give_the_same_fit(container, metric, monkeypatch):
    X, weights = container(rng(0).normal(size=(900, 20))), rng(1).integers(3, size=900)
    start = np.vstack([rng(2).normal(size=(27, 20)), np.full((3, 20), 1e3)])  # some start empty
    options = dict(n_clusters=30, init=start, metric=metric, refine=True, random_state=0)
    expected = KMeans(**options).fit(X, sample_weight=weights)
    calls, means = [], SumsInTurns.means
    monkeypatch.setattr(SumsInTurns, "means", lambda sums: calls.append(1) or means(sums))
    monkeypatch.setattr(_memory, "SPARE_CENTER_BYTES", 3000)
    assert_same_fit(KMeans(**options, max_memory=1).fit(X, sample_weight=weights), expected)
    assert calls


def unaligned_memmap(X, folder):
    (folder / "X").write_bytes(bytes(4) + X.astype(float).tobytes())
    return np.memmap(folder / "X", "f8", "r", 4, X.shape)


def columns_of(X):
    return {f"x{j}": X[:, j].astype("f8" if j % 2 else "i2") for j in range(X.shape[1])}


@pytest.mark.parametrize(
    "convert",
    [
        *(lambda X, _, dtype=dtype: X.astype(dtype) for dtype in ("i1", "u2", "i8", ">f4", "g")),
        unaligned_memmap,
        lambda X, _: pd.DataFrame(columns_of(X)),
        lambda X, _: pl.DataFrame(columns_of(X)),
        lambda X, _: pl.DataFrame({"e": X.astype("f4")}),
    ],
)
def test_input_is_not_copied(convert, tmp_path):
    X = rng(0).integers(128, size=(100_000, 64), dtype="u1")
    given, options = convert(X, tmp_path), dict(max_iter=2, max_samples=2000, random_state=0)
    kc.assign(pl.DataFrame(X[:1]), X[:1])  # imports are not counted
    at_most("bytes a value", peak_bytes(lambda: kc.k_means(given, 8, **options)) / X.size, 0.9)
    assert_array_equal(kc.assign(given, X[:8])[1], kc.assign(X, X[:8])[1])


@linux_only
@pytest.mark.parametrize(
    "files",
    [
        {"/proc/self/cgroup": "0::/\n", "/sys/fs/cgroup/memory.max": "900000000\n"},
        {
            "/proc/self/cgroup": "0::/jobs/7/step\n",
            "/sys/fs/cgroup/jobs/7/step/memory.max": "max\n",
            "/sys/fs/cgroup/jobs/7/memory.max": "900000000\n",
        },
        {
            "/proc/self/cgroup": "5:cpu,cpuacct:/\n4:memory:/docker/hidden\n",
            "/sys/fs/cgroup/memory/memory.limit_in_bytes": "900000000\n",
        },
    ],
    ids=["v2", "nested v2", "v1"],
)
def test_the_default_budget_sees_a_container(files):
    budget = isolated(with_cgroups(files) + "out(kmeans_core._memory.working_memory(None, 2**30))")
    assert 300e6 < budget < 450e6
