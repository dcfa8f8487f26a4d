"""`missing="ignore"` against a plain NumPy model."""

import pickle

import dask.array as da
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import nan_euclidean_distances
from support import IRIS, assert_same_fit, misplaced, rng

import kmeans_core as kc


def with_holes(X, share=0.2):
    return np.where(rng(1).random(X.shape) < share, np.nan, X)


def table(n=1500, d=6, share=0.2):
    return with_holes(
        rng(0).normal(size=(n, d)) + 2 * rng(2).normal(size=(9, d))[np.arange(n) % 9], share
    )


def distances(X, centers):
    return np.nansum((X[:, None] - centers) ** 2, axis=2)


def plain_fit(X, k, weights, seed):
    """For rows that each have an observed cell, and clusters that never go empty."""
    random, seen = np.random.RandomState(seed), ~np.isnan(X)
    filled = np.where(seen, X, weights @ np.nan_to_num(X) / (weights @ seen))
    centers = filled[[random.choice(len(X), p=weights / weights.sum())]]
    while len(centers) < k:
        closest = distances(X, centers).min(axis=1)
        running = np.cumsum(weights * closest)
        trials = filled[running.searchsorted(random.random(2 + int(np.log(k))) * running[-1])]
        best = (weights @ np.minimum(closest[:, None], distances(X, trials))).argmin()
        centers = np.vstack([centers, trials[best]])
    while True:
        members = (distances(X, centers).argmin(axis=1) == np.c_[:k]) * weights
        with np.errstate(invalid="ignore"):
            means = members @ np.nan_to_num(X) / (members @ seen)
        previous, centers = centers, np.where(np.isnan(means), centers, means)
        if np.square(centers - previous).sum() <= 1e-4 * np.nanvar(X, axis=0).mean():
            return centers


def fit(X, k=9, weights=None, **options):
    return kc.KMeans(k, missing="ignore", random_state=0, **options).fit(X, sample_weight=weights)


@pytest.mark.parametrize("n, d, k", [(40, 4, 3), (1500, 6, 9), (3000, 21, 40), (600, 130, 17)])
@pytest.mark.parametrize("weighted", [False, True])
def test_fit_equals_the_plain_model(n, d, k, weighted):
    X = table(n, d)
    X = X[~np.isnan(X).all(axis=1)]
    weights = rng(3).uniform(0.1, 3, len(X)) if weighted else np.ones(len(X))
    model = fit(X, k, weights if weighted else None)
    assert_allclose(model.cluster_centers_, plain_fit(X, k, weights, 0), atol=1e-10)
    expected = distances(X, model.cluster_centers_)
    assert_array_equal(model.labels_, expected.argmin(axis=1))
    assert model.inertia_ == pytest.approx(weights @ expected.min(axis=1), rel=1e-12)
    assert_allclose(
        model.transform(X), nan_euclidean_distances(X, model.cluster_centers_), 1e-9, 1e-6
    )


@pytest.mark.parametrize("kind", ["offset", "lattice", "tight", "tiny", "huge", "outlier"])
@pytest.mark.parametrize("products", [0, 4000])
def test_labels_are_exact_on_awkward_values(kind, products, monkeypatch):
    monkeypatch.setattr("kmeans_core._engines.cpu.planning.MISSING_LOW_DIM_PRODUCTS", products)
    X = table(d=5)
    X = {
        "offset": X + 1e12,
        "lattice": X.round(),
        "tight": X + 1e7 * (np.c_[: len(X)] % 3),
        "tiny": X * 1e-100,
        "huge": X * 1e100,
        "outlier": X * np.where(np.c_[: len(X)] == 5, 1e30, 1),
    }[kind]
    model, seen = fit(X, 21), ~np.isnan(X).all(axis=1)
    expected = distances(X, model.cluster_centers_)[seen]
    assert_array_equal(model.labels_[seen], expected.argmin(axis=1))
    labels, found = kc.assign(X, model.cluster_centers_, 3, missing="ignore")
    assert_array_equal(labels[seen], expected.argsort(axis=1, kind="stable")[:, :3])
    assert_array_equal(found[seen], np.sort(expected, axis=1)[:, :3])


def test_complete_data_gives_the_usual_bits():
    assert_same_fit(fit(IRIS), kc.KMeans(9, random_state=0).fit(IRIS))


@pytest.mark.parametrize(
    "options", [{}, {"init": "random"}, {"order": "size"}, {"max_samples": 500}]
)
def test_a_row_without_observed_cells_influences_nothing(options):
    X = table()
    padded = np.insert(X, [0, 700], np.nan, axis=0)
    model, expected = fit(padded, **options), fit(X, **options)
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, rtol=1e-13)
    assert_array_equal(model.labels_, np.insert(expected.labels_, [0, 700], -1))
    assert_array_equal(model.predict(padded), model.labels_)
    assert model.score(padded) == pytest.approx(-expected.inertia_)
    assert np.isnan(model.transform(padded[:1])).all()
    assert model.align_to(kc.KMeans(9).fit(np.nan_to_num(X))).labels_[0] == -1


def test_a_centre_keeps_its_value_where_nothing_is_observed():
    X = [[0, np.nan], [2, np.nan], [10, 1], [12, 3]]
    assert fit(X, 2, init=[[0, 7], [10, 0]]).cluster_centers_.tolist() == [[1, 7], [11, 2]]


def test_a_relocated_centre_is_filled_with_the_means():
    X = [[0, 1], [1, 3], [9, np.nan]]
    assert fit(X, 2, init=[[0, 0], [99, 99]]).cluster_centers_.tolist() == [[0.5, 2], [9, 2]]


def test_every_kind_of_missing_cell_and_container(tmp_path):
    X = table().round()
    expected, masked = (
        fit(X, n_threads=1),
        np.ma.array(np.nan_to_num(X).astype(int), mask=np.isnan(X)),
    )
    objects = np.where(np.isnan(X), np.array([None, pd.NA] * 3), X).tolist()
    frames = pd.DataFrame(X).astype("Int64"), pl.DataFrame(X).fill_nan(None)
    with h5py.File(tmp_path / "rows.h5", "w") as file:
        for rows in (
            masked,
            objects,
            *frames,
            np.asfortranarray(X),
            file.create_dataset("X", data=X),
        ):
            model = fit(rows, n_threads=3, max_memory=1e4)
            assert_same_fit(model, expected)
            assert_array_equal(pickle.loads(pickle.dumps(model)).predict(rows), expected.labels_)


def test_it_recovers_groups_better_than_filling_with_means():
    groups = np.arange(3000) % 8
    X = with_holes(rng(0).normal(size=(3000, 8)) + 3 * rng(2).normal(size=(8, 8))[groups], 1 / 3)
    filled = kc.KMeans(8, n_init=5, random_state=0).fit(np.where(np.isnan(X), np.nanmean(X, 0), X))
    assert misplaced(groups, fit(X, 8, n_init=5).labels_) < 0.7 * misplaced(groups, filled.labels_)


@pytest.mark.parametrize(
    "X, options, cause",
    [
        (sp.csr_array(IRIS), {}, "sparse"),
        (da.asarray(IRIS), {}, "Dask"),
        (IRIS, {"metric": "cosine"}, "cosine"),
        (IRIS, {"refine": True}, "refine"),
        (IRIS, {"algorithm": "hierarchical"}, "hierarchical"),
        (IRIS * np.nan, {}, "Every cell"),
        (np.r_[table(d=4), [[1, 2, np.inf, 4]]], {}, "infinity in column 2, first in row 1500"),
    ],
)
def test_what_cannot_work_is_refused(X, options, cause):
    with pytest.raises(ValueError, match=cause):
        fit(X, **options)


@pytest.mark.parametrize("X", [table(), np.ma.masked_invalid(table())])
def test_the_default_refuses_and_names_the_option(X):
    with pytest.raises(ValueError, match='missing="ignore"'):
        kc.k_means(X, 3)
