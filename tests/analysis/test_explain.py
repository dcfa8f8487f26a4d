"""`describe`, `representatives` and `lloyd_steps`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import reference
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import IRIS, SIX, fit_from, group_means, peak_bytes

from kmeans_core import BalancedKMeans, KMeans, describe, lloyd_steps, representatives


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array, np.ndarray.tolist])
def test_describe_six_points(container):
    table = describe(fit_from(SIX, SIX[[0, 5]]), container(SIX))
    expected = dict(cluster=[0, 1], size=[3, 3], share=[0.5, 0.5], spread=[(8 / 3) ** 0.5] * 2)
    for name, values in dict(expected, x0=[2, 7], x1=[2, 6]).items():
        assert_allclose(table[name], values)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_describe_speaks_in_the_original_units(frame):
    X = frame({name: IRIS[:, j] * 10**j for j, name in enumerate("abcd")})
    model = make_pipeline(StandardScaler(), KMeans(3, random_state=0)).fit(X)
    table = frame(describe(model, X))
    assert_allclose(table[list("abcd")], group_means(X.to_numpy(), model[-1].labels_))


def test_describe_takes_text_and_missing_values():
    X = pd.DataFrame({"size": [1, 2, np.nan, 50, 52], "<b>": ["<i>", "<i>", "x", "y", "y"]})
    columns = make_column_transformer(
        (SimpleImputer(strategy="constant", fill_value=0), ["size"]), (OneHotEncoder(), ["<b>"])
    )
    table = describe(make_pipeline(columns, KMeans(2, order="size", random_state=0)).fit(X), X)
    assert table["size"].tolist() == [3, 2]
    assert table["size_"].tolist() == [1.5, 51]
    assert table["<b>"].tolist() == ["<i>", "y"]
    assert "&lt;i&gt;" in table._repr_html_()
    assert "<b>" not in table._repr_html_()


def test_describe_keeps_size_limits():
    model = BalancedKMeans(5, random_state=0).fit(IRIS)
    assert describe(model, IRIS)["size"].tolist() == [30] * 5


def test_representatives_are_the_nearest_rows(monkeypatch):
    monkeypatch.setattr("kmeans_core._engines.cpu.nearest_rows.DISTANCES_AT_ONCE", 100)
    model = KMeans(3, random_state=0).fit(IRIS)
    expected = reference.deciding_distances(IRIS, model.cluster_centers_).argsort(0, "stable")
    assert_array_equal(representatives(model, IRIS), expected[:5].T)
    assert representatives(model, IRIS[:2]).shape == (3, 2)


@pytest.mark.parametrize("n", [1, 7, 60])
def test_representatives_break_ties_by_position(monkeypatch, n):
    monkeypatch.setattr("kmeans_core._engines.cpu.nearest_rows.DISTANCES_AT_ONCE", 300)
    X = IRIS.round()
    expected = reference.deciding_distances(X, X[::10]).argsort(0, "stable")
    assert_array_equal(representatives(KMeans.from_centers(X[::10]), X, n), expected[:n].T)


def test_steps_alternate_and_end_at_the_fit():
    steps, model = list(lloyd_steps(IRIS, IRIS[:3])), fit_from(IRIS, IRIS[:3])
    assert [step.kind for step in steps] == ["assign", "update"] * model.n_iter_ + ["assign"]
    assert (np.diff([step.inertia for step in steps]) <= 0).all()
    assert_array_equal(steps[-1].centers, model.cluster_centers_)
    for step in steps:
        assert step.inertia == pytest.approx(np.square(IRIS - step.centers[step.labels]).sum())


def test_describe_profiles_columns_that_the_model_never_saw():
    X = pd.DataFrame(
        {
            "x": [0, 1, 2, 50],
            "zip": pd.Categorical([10001, 94110, 94110, 10001]),
            "member": pd.array([True, None, False, True], "boolean"),
            "seen": pd.to_datetime(["2020-01-01", "2020-01-03", None, "2021-01-01"], utc=True),
        }
    )
    table = describe(KMeans(2, order="size", random_state=0).fit(X[["x"]]), X)
    assert table["zip"].tolist() == ["94110", "10001"]
    assert table["member"].tolist() == [0.5, 1]
    assert table["seen"][0] == np.datetime64("2020-01-02")


def test_describe_of_a_balanced_model_ignores_the_order_of_the_rows():
    model, order = (
        BalancedKMeans(5, random_state=0).fit(IRIS),
        np.random.default_rng(0).permutation(150),
    )
    for name, values in describe(model, IRIS[order]).items():
        assert_allclose(values, describe(model, IRIS)[name])
    assert (
        describe(model, IRIS + 1)["size"].tolist()
        == np.bincount(model.predict(IRIS + 1), None, 5).tolist()
    )


def test_representatives_among_ties_take_little_memory():
    model = KMeans.from_centers(np.random.default_rng(0).normal(size=(100, 4)))
    assert peak_bytes(lambda: representatives(model, np.zeros((50_000, 4)))) < 64e6
