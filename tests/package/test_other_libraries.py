"""`patch_sklearn`, and export to ONNX."""

import pickle

import numpy as np
import pytest
import sklearn.cluster
import sklearn.metrics
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession
from skl2onnx import to_onnx
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler
from support import IRIS, SPECIES, offset_blobs, offsets

import kmeans_core as kc
from kmeans_core._algorithms import seeding

X = IRIS + np.random.default_rng(0).normal(0, 1e-3, IRIS.shape)  # without ties
USERS = {
    "mixture": lambda: GaussianMixture(3, random_state=0).fit_predict(X),
    "seeded mixture": lambda: GaussianMixture(
        3, init_params="k-means++", random_state=0
    ).fit_predict(X),
    "spectral": lambda: sklearn.cluster.SpectralClustering(3, random_state=0).fit_predict(X),
    "biclusters": lambda: (
        sklearn.cluster.SpectralCoclustering(2, random_state=0).fit(X).row_labels_
    ),
    "bins": lambda: KBinsDiscretizer(3, strategy="kmeans", encode="ordinal").fit_transform(X),
}


@pytest.mark.parametrize("user", USERS)
def test_other_estimators_call_ours_and_get_the_same(user, monkeypatch):
    engines, original = [], seeding.CpuEngine.reset
    monkeypatch.setattr(seeding.CpuEngine, "reset", lambda e: engines.append(e) or original(e))
    expected = USERS[user]()
    assert not engines
    with kc.patch_sklearn():
        assert_array_equal(USERS[user](), expected)
    assert engines


def test_an_inner_patch_leaves_the_outer_one_on():
    theirs = sklearn.cluster.KMeans
    with kc.patch_sklearn():
        with kc.patch_sklearn():
            assert sklearn.metrics.silhouette_score is kc.silhouette_score
        assert sklearn.cluster.KMeans is kc.KMeans
        assert type(pickle.loads(pickle.dumps(theirs()))) is theirs
    assert sklearn.cluster.KMeans is theirs


def test_a_metric_that_we_hand_on_still_works():
    expected = sklearn.metrics.silhouette_score(X, SPECIES, metric="manhattan")
    with kc.patch_sklearn():
        assert sklearn.metrics.silhouette_score(X, SPECIES, metric="manhattan") == expected


def run_exported(model, rows):
    exported = to_onnx(model, rows[:1]).SerializeToString()
    return InferenceSession(exported, providers=["CPUExecutionProvider"]).run(None, {"X": rows})


@pytest.mark.parametrize("name", ["KMeans", "MiniBatchKMeans", "BalancedKMeans"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_export_to_onnx(name, metric, dtype):
    rows, clusterer = IRIS.astype(dtype), getattr(kc, name)(3, metric=metric, random_state=0)
    for model in (make_pipeline(StandardScaler(), clusterer), clusterer):
        labels, distances = run_exported(model.fit(rows), np.r_[rows, 0 * rows[:1]])
        assert_array_equal(labels, model.predict(np.r_[rows, 0 * rows[:1]]))
        assert_allclose(distances[:-1], model.transform(rows), atol=1e-5)


@offsets
def test_offsets_do_not_change_exported_labels(case):
    rows = offset_blobs(case)[0]
    model = kc.KMeans(3, random_state=0).fit(rows)
    assert_array_equal(run_exported(model, rows)[0], model.labels_)


@pytest.mark.parametrize(
    "model, cause", [(kc.BisectingKMeans(3), "tree"), (kc.KMeans(3, missing="ignore"), "missing")]
)
def test_what_would_not_be_faithful_is_refused(model, cause):
    with pytest.raises(ValueError, match=cause):
        to_onnx(model.fit(IRIS), IRIS[:1])
