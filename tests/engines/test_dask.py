"""Dask input, on threads and on a cluster of two processes."""

import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from support import all_estimators, at_most, blobs, rng

import kmeans_core
from kmeans_core import BisectingKMeans, KMeans, MiniBatchKMeans, describe, k_means

X = rng(0).normal(size=(3000, 6)) + 1e6
WEIGHTS = np.r_[np.zeros(700), rng(1).uniform(0, 1e9, 2300)]
CHUNKS = [(3000, 6), (70, 6), ((0, 1, 650, 0, 2349), (2, 4))]


@pytest.fixture(scope="module")
def cluster():
    options = dict(
        host="127.0.0.1", dashboard_address="127.0.0.1:0", scheduler_kwargs={"dashboard": False}
    )
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    # The outer context takes the client's scheduler out of Dask's settings again.
    with dask.config.set(scheduler=None), Client(cluster) as client:
        client.wait_for_workers(2, timeout=60)
        yield client


def assert_matches(model, expected):
    assert isinstance(model.labels_, da.Array)
    assert_array_equal(model.labels_.compute(), np.asarray(expected.labels_), strict=True)
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_, strict=True)
    assert model.inertia_ == pytest.approx(expected.inertia_, rel=1e-12)
    assert model.n_iter_ == expected.n_iter_


@pytest.mark.parametrize("chunks", CHUNKS)
@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_any_chunking_gives_the_fit_in_memory(chunks, weights, metric):
    rows = (
        X if metric == "euclidean" else ((X - 1e6) * (np.arange(3000) > 80)[:, None]).astype("f4")
    )
    options = dict(n_clusters=9, init=rows[-9:], tol=1e-2, metric=metric)
    lazy = da.from_array(rows, chunks)
    expected = KMeans(**options).fit(rows, sample_weight=weights)
    model = KMeans(**options).fit(lazy, sample_weight=weights)
    assert_matches(model, expected)
    assert_array_equal(model.predict(lazy).compute(), expected.labels_, strict=True)
    assert_allclose(model.transform(lazy).compute(), expected.transform(rows), 1e-4, 1e-6)
    assert model.score(lazy, sample_weight=weights) == pytest.approx(-expected.inertia_, rel=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {"init": np.vstack([X[:2], X[:3] + 1e3])},  # three clusters start empty
        {"init": X[:5], "max_samples": 500, "random_state": 0},
        {"init": X[:5], "order": "size"},
    ],
)
def test_options_work_as_in_memory(options):
    weights = da.from_array(WEIGHTS, 999)
    model = KMeans(5, max_iter=6, **options).fit(da.from_array(X, 400), sample_weight=weights)
    assert_matches(model, KMeans(5, max_iter=6, **options).fit(X, sample_weight=WEIGHTS))


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_seeding_does_not_depend_on_the_chunks(init):
    options = dict(n_clusters=7, init=init, n_init=2, max_iter=3, random_state=0)
    assert_matches(*(KMeans(**options).fit(da.from_array(X, chunks)) for chunks in CHUNKS[1:]))


def test_seeding_finds_every_group_and_passes_over_rows_without_weight():
    rows = np.vstack([blobs(4000, k=40)[0], np.full((50, 2), 1e9)])
    weights = np.arange(len(rows)) < 4000
    for seed in range(3):
        inertia = k_means(da.from_array(rows, 900), 40, sample_weight=weights, random_state=seed)[2]
        at_most("inertia per value", inertia / 8000, 1.05)


def test_fewer_distinct_rows_than_clusters():
    with pytest.warns(UserWarning, match="distinct clusters"):
        model = KMeans(5, random_state=0).fit(da.from_array(np.tile(X[:3], (50, 1)), 40))
    assert model.inertia_ == 0


def test_frames_with_unknown_sizes_keep_their_names():
    frame = pd.DataFrame(X, columns=list("abcdef")).astype({"a": int}).assign(w=WEIGHTS)
    lazy = dd.from_pandas(frame, npartitions=5)
    lazy, frame = lazy[lazy.b > 1e6], frame[frame.b > 1e6]
    model = KMeans(4, init=X[:4]).fit(lazy.drop(columns="w"), sample_weight=lazy.w)
    assert_matches(model, KMeans(4, init=X[:4]).fit(frame.drop(columns="w"), sample_weight=frame.w))
    assert list(model.feature_names_in_) == list("abcdef")
    assert_array_equal(model.predict(lazy.drop(columns="w")), model.labels_)
    assert (model.predict(lazy.drop(columns="w")) == model.labels_).all().compute()
    with pytest.raises(ValueError, match="feature names"):
        model.predict(lazy[list("fedcba")])


@pytest.mark.parametrize(
    "rows, weights, options, cause",
    [
        (np.where(X > 1e6 + 3, np.nan, X), None, {}, "NaN"),
        (X, -WEIGHTS, {}, "negative"),
        (X, WEIGHTS * np.nan, {}, "NaN"),
        (X, WEIGHTS * 0, {}, "non-zero"),
        (X, WEIGHTS[1:], {}, "shape"),
        (X[:2], None, {}, "n_samples=2"),
        (X[:, 0], None, {}, "2D"),
        (X * 0, None, {"metric": "cosine"}, "no direction"),
        (X, None, {"refine": True}, "refine"),
    ],
)
def test_bad_input_is_named(rows, weights, options, cause):
    weights = None if weights is None else da.from_array(weights, 500)
    with pytest.raises(ValueError, match=cause):
        KMeans(3, **options).fit(da.from_array(rows, 700), sample_weight=weights)


def test_a_scheduler_that_copies_everything():
    with dask.config.set(scheduler="processes", num_workers=1):
        model = KMeans(3, init=X[:3], max_iter=1).fit(da.from_array(X, 2000))
    assert_matches(model, KMeans(3, init=X[:3], max_iter=1).fit(X))


def test_a_model_outlives_its_cluster_client(client):
    model = KMeans(4, random_state=0).fit(da.from_array(X, 500))
    labels = model.labels_.compute()
    client.close()
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), labels)


def test_a_killed_worker_costs_only_time(client, cluster):
    killed = []

    def kill_one(iteration, centers, inertia):
        if iteration == 3:
            holder = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
            killed.extend(w for w in cluster.workers.values() if w.worker_address == holder)
            killed[0].process.process._process.kill()

    lazy, options = da.from_array(X, 300), dict(n_clusters=9, random_state=0, max_iter=10, tol=0)
    model = KMeans(**options, callback=kill_one).fit(lazy)
    assert len(killed) == 1
    assert_matches(model, KMeans(**options).fit(lazy))


def test_calls_that_load_a_frame_still_check_its_names():
    frame = pd.DataFrame(X, columns=list("abcdef"))
    lazy, model = dd.from_pandas(frame, npartitions=3), BisectingKMeans(3).fit(frame)
    assert describe(model, lazy)["size"].tolist() == np.bincount(model.labels_).tolist()
    for call in (model.predict, MiniBatchKMeans(3).fit(frame).partial_fit):
        with pytest.raises(ValueError, match="feature names"):
            call(lazy[list("fedcba")])
    with pytest.raises(ValueError, match="2D"):
        KMeans(3).fit(lazy["a"])


@all_estimators
def test_results_are_lazy_and_fit_back_into_their_frame(name, tmp_path):
    """Dask merges a file's partitions when few columns are read, and a filter empties some."""
    names = list("abcdef")
    frame = pd.DataFrame(X, columns=names, index=np.arange(3000) * 3)
    dd.from_pandas(frame.assign(**{f"z{i}": 1.0 for i in range(30)}), 12).to_parquet(tmp_path)
    whole = dd.read_parquet(tmp_path)
    for lazy in (whole, whole.map_partitions(lambda part: part[part.index >= 2000])):
        model = getattr(kmeans_core, name)(3, random_state=0, max_iter=2).fit(lazy[names])
        with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
            predicted = model.predict(lazy[names])
            distances = model.set_output(transform="pandas").transform(lazy[names])
        found = lazy.assign(fitted=model.labels_, predicted=predicted).compute()
        assert_array_equal(found["fitted"], model.labels_)
        assert_array_equal(found["predicted"], model.predict(found[names]))
        assert distances.compute().equals(model.transform(found[names]))


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.set_index("c"),
        lambda frame: frame.sort_values("c"),
        lambda frame: frame.repartition(npartitions=3).reset_index(drop=True),
        lambda frame: dd.concat([frame, frame]),
    ],
)
def test_predictions_fit_back_into_a_rearranged_frame(change):
    frame, names = (
        change(dd.from_pandas(pd.DataFrame(X[:, :3], columns=list("abc")), 4)),
        list("ab"),
    )
    model = KMeans(3, random_state=0).set_output(transform="pandas")
    found = frame.assign(label=model.fit_predict(frame[names])).compute()
    assert_array_equal(found["label"], model.predict(found[names]))
    assert model.transform(frame[names]).compute().equals(model.transform(found[names]))


def test_labels_from_memory_are_stored():
    model = BisectingKMeans(3).fit(da.from_array(X, 700))
    assert_array_equal(
        pickle.loads(pickle.dumps(model)).labels_, model.labels_.compute(), strict=True
    )


def test_blocks_are_trusted_over_the_declared_dtype():
    lazy = da.from_array(X, 700).map_blocks(np.copy, meta=np.zeros((0, 0), "f4"))
    assert_matches(*(KMeans(3, init=X[:3]).fit(rows) for rows in (lazy, X)))


def test_parallel_seeding_is_that_in_memory():
    options = dict(n_clusters=7, init="k-means||", max_iter=2, random_state=0)
    assert_matches(*(KMeans(**options).fit(rows) for rows in (da.from_array(X, 700), X)))
