"""`algorithm="hierarchical"` and `compute_labels=False`."""

import dask.array as da
import h5py
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from support import assert_same_fit, rng

import kmeans_core as kc
from kmeans_core._algorithms import hierarchical

X = rng(0).normal(size=(6000, 12)) * np.linspace(1, 0.2, 12)


def fit(rows=X, k=300, weights=None, **options):
    model = kc.KMeans(k, algorithm="hierarchical", random_state=0, **options)
    return model.fit(rows, sample_weight=weights)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"k": 1},
        {"k": 5},
        {"k": 6000},
        {"init": "random", "n_init": 2, "max_iter": 1},
        {"init": "k-means||"},
        {"metric": "cosine"},
        {"max_samples": 2000},
        {"order": "size"},
        {"weights": rng(1).integers(3, size=6000)},
        {"rows": sp.csr_array(X * (X > 0))},
        {"rows": np.r_[X * 1e-170, X[:400] + 50]},
        {"rows": X[:, :2].astype("f4")},
        {"rows": X[:400].repeat(15, axis=0), "init": "random", "n_init": 1},
    ],
    ids=lambda options: "-".join(options),
)
def test_labels_are_exact_and_use_every_centre(options):
    model, rows, weights = fit(**options), options.get("rows", X), options.get("weights")
    assert_array_equal(model.labels_, model.predict(rows))
    assert model.inertia_ == -model.score(rows, sample_weight=weights)
    assert np.bincount(model.labels_, weights, model.n_clusters).all()


def test_it_is_nearly_as_good_as_the_flat_fit():
    assert fit().inertia_ < 1.03 * kc.KMeans(300, random_state=0).fit(X).inertia_


def test_dense_and_sparse_regions_get_their_shares():
    towns = rng(0).normal(size=(300, 2)) ** 3
    rows = towns[rng(1).zipf(1.3, 20_000) % 300] + 0.01 * rng(2).standard_t(3, (20_000, 2))
    assert fit(rows, 1000).inertia_ < 1.1 * kc.KMeans(1000, random_state=0).fit(rows).inertia_


def test_cells_that_get_many_centres_are_cut_again(monkeypatch):
    two_levels = fit().inertia_
    monkeypatch.setattr(hierarchical, "MOST_CELLS", 8)
    monkeypatch.setattr(hierarchical, "MOST_IN_A_CELL", 12)
    assert two_levels != fit().inertia_ < 1.05 * two_levels


def test_one_seed_gives_the_same_bits(tmp_path):
    expected = fit(n_threads=1)
    assert_same_fit(fit(np.asfortranarray(X), n_threads=3), expected)
    with h5py.File(tmp_path / "rows.h5", "w") as file:
        stored = file.create_dataset("X", data=X, chunks=(500, 12))
        assert_same_fit(fit(stored), expected)
        assert_same_fit(fit(stored, max_memory=1e5), expected)


def test_the_callback_sees_falling_inertia_and_can_stop(capsys):
    seen = []
    model = fit(tol=0, progress=True, callback=lambda i, _, cost: seen.append(cost) or i == 6)
    assert model.n_iter_ == len(seen) == 6
    assert seen == sorted(seen, reverse=True) and model.inertia_ <= seen[-1]
    assert "cells" in capsys.readouterr().err


def test_too_few_distinct_rows_warn():
    with pytest.warns(Warning, match=r"distinct clusters \(50\)"):
        assert fit(X[:50].repeat(20, axis=0)).inertia_ == 0


@pytest.mark.parametrize(
    "options, cause",
    [({"refine": True}, "refine"), ({"init": X[:300]}, "array"), ({"rows": da.asarray(X)}, "Dask")],
)
def test_what_cannot_work_is_refused(options, cause):
    with pytest.raises(ValueError, match=f"does not work with .*{cause}"):
        fit(**options)


def test_bisecting_has_no_hierarchical_algorithm():
    with pytest.raises(ValueError, match="'algorithm'"):
        kc.BisectingKMeans(algorithm="hierarchical").fit(X)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_iter": 4},
        {"max_samples": 100},
        {"n_init": 2, "max_iter": 3},
        {"order": "size"},
        {"order": "center"},
    ],
    ids=str,
)
@pytest.mark.parametrize("algorithm", ["lloyd", "hierarchical"])
def test_without_labels_the_centres_are_the_same(algorithm, options):
    model = kc.KMeans(80, algorithm=algorithm, random_state=0, **options).fit(X)
    centers, labels, inertia = model.cluster_centers_, model.labels_, model.inertia_
    assert_array_equal(model.set_params(compute_labels=False).fit_predict(X), labels)
    assert not hasattr(model, "labels_")
    assert_array_equal(model.cluster_centers_, centers)
    assert_allclose(model.inertia_, inertia, rtol=0.07)


def test_without_labels_on_dask():
    model = kc.KMeans(5, init=X[:5], max_iter=3, compute_labels=False).fit(da.asarray(X))
    assert not hasattr(model, "labels_")
    expected = kc.KMeans(5, init=X[:5], max_iter=3).fit(X)
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
