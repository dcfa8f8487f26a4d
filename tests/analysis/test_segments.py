"""`stability`, `align`, and what `describe` says and takes."""

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import IRIS, SPECIES, all_estimators, blobs, group_means, rng

import kmeans_core as kc
from kmeans_core import KMeans, align, describe, stability


@all_estimators
def test_real_groups_are_stable_and_cuts_of_a_cloud_are_not(name):
    model = getattr(kc, name)(3, n_init=5, random_state=0)
    X, cloud = blobs()[0], rng(0).normal(size=(600, 10))
    assert stability(model.fit(X), X, 0).min() > 0.9
    assert stability(model.fit(cloud), cloud, 0).max() < 0.6


def test_refits_do_not_start_from_the_given_centres():
    cloud = rng(0).normal(size=(3000, 2))
    model = KMeans(2, init=[[-1, 0], [1, 0]], max_iter=1).fit(cloud)
    found = stability(model, cloud, 1)
    assert found.shape == (2,) and found.max() < 0.85
    assert_array_equal(stability(model, cloud, 1), found)


@all_estimators
def test_align_pipelines_with_their_own_scalers(name):
    X = blobs(k=3, d=4)[0]
    more = np.r_[X, rng(0).normal(size=(200, 4)) - 60]
    old, new = (
        make_pipeline(StandardScaler(), getattr(kc, name)(k, n_init=10, random_state=k)).fit(rows)
        for k, rows in ((3, X[:, :2]), (4, more[:, :2]))
    )
    assert align(new, old, X[:, :2]) is new
    assert_array_equal(new.predict(X[:, :2]), old.predict(X[:, :2]))
    assert_array_equal(new[-1].labels_[:600], old[-1].labels_)


def test_align_to_more_clusters_keeps_the_numbers_that_exist():
    X = np.repeat([[0.0], [1], [10]], [5, 9, 4], axis=0)
    old, new = KMeans.from_centers([[10], [0], [1]]), KMeans.from_centers([[0.5], [10]])
    assert align(new, old, X).predict([[10], [0]]).tolist() == [0, 1]


def test_describe_takes_labels_and_other_libraries_models():
    names = np.array(["a", "b", "c"])[SPECIES]
    table = describe(names, IRIS)
    assert table["cluster"].tolist() == ["a", "b", "c"]
    assert_allclose(table["x2"], group_means(IRIS, SPECIES)[:, 2])
    assert table["spread"][0] == pytest.approx(IRIS[:50].var(axis=0).sum() ** 0.5)
    theirs, ours = (m.KMeans(3, random_state=0).fit(IRIS) for m in (sklearn.cluster, kc))
    assert repr(describe(theirs, IRIS)) == repr(describe(ours, IRIS))
    noisy = sklearn.cluster.DBSCAN().fit(IRIS)
    assert describe(noisy, IRIS)["size"].sum() == np.sum(noisy.labels_ >= 0) < 150


def test_a_wide_table_prints_what_matters_in_a_hundred_columns():
    groups = np.arange(300) % 2
    X = pd.DataFrame(rng(0).normal(size=(300, 60))).add_prefix("a rather long name ")
    X["income"], X["town"] = 1000 + 500 * groups, np.where(groups, "Oslo", "Rome")
    lines = repr(describe(groups, X)).splitlines()
    assert max(map(len, lines)) <= 100
    assert "income" in lines[0] and lines[3].split()[:2] == ["overall", "300"]
    text = " ".join(" ".join(lines).split())
    assert "high income: 1500 (overall 1250)" in text
    assert "town = Rome: 100% (overall 50%)" in text


@pytest.mark.parametrize("in_frame", [False, True])
def test_terms_after_a_vectoriser(in_frame):
    documents = ["goal team match", "team goal", "bank rate loan", "loan bank"] * 5
    X = pd.DataFrame({"text": documents}) if in_frame else documents
    first = make_column_transformer((TfidfVectorizer(), "text")) if in_frame else TfidfVectorizer()
    model = make_pipeline(first, TruncatedSVD(2), KMeans(2, random_state=0)).fit(X)
    apart = describe(model, X).apart[model[-1].labels_[0]]
    assert set(apart.split(";")[0].replace(",", "").split()) == {"terms", "goal", "team", "match"}


def test_missing_cells_and_empty_rows():
    X = np.array([[np.nan, np.nan], [0, np.nan], [2, 1], [10, 5], [np.nan, 7]])
    model = KMeans(2, init=[[0, 0], [9, 9]], missing="ignore").fit(X)
    table = describe(model, X)
    assert [table[name].tolist() for name in ("size", "x0", "x1")] == [[2, 2], [1, 10], [1, 6]]
    assert kc.representatives(model, X, 1).tolist() == [[2], [3]]  # the complete rows


@pytest.mark.parametrize("call", [describe, stability, kc.representatives])
def test_the_wrong_order_is_named(call):
    with pytest.raises(TypeError, match="model comes first"):
        call(IRIS, KMeans(3).fit(IRIS))


def test_labels_may_be_missing_and_a_vector_is_one_column():
    x = [2020.0, 2020.2, 2020.8, 5, 6]
    for labels in (["a", "a", "b", None, np.nan], np.array([2, 2, 10, -1, None], object)):
        table = describe(np.array(labels, object), np.array(x))
        assert table["size"].tolist() == [2, 1]
        assert table.apart[1].startswith("high x0: 2020.8 (overall 2020.3")
