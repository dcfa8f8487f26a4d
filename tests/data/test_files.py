"""Arrays in files, and fits under a memory limit."""

import threading

import h5py
import netCDF4
import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal
from support import assert_same_fit, at_most, blobs, isolated, linux_only, rng

import kmeans_core
from kmeans_core import KMeans
from kmeans_core._algorithms import seeding


class Watched:
    """An array that can only be sliced, and that counts the rows read."""

    def __init__(self, values, fail_after=np.inf):
        self._values, self._fail_after, self.n_read = values, fail_after, 0
        self.shape, self.dtype, self.threads = values.shape, values.dtype, set()

    def __getitem__(self, rows):
        self.threads.add(threading.get_ident())
        self.n_read += len(self._values[rows])
        if self.n_read > self._fail_after:
            raise OSError("the disk is gone")
        return self._values[rows]


@pytest.fixture(params=["memmap", "h5py", "zarr"])
def store(request, tmp_path):
    def stored(X):
        if request.param == "memmap":
            np.save(tmp_path / "X.npy", X)
            return np.load(tmp_path / "X.npy", mmap_mode="r")
        chunks = (777, max(1, X.shape[1] // 2))
        if request.param == "zarr":
            return zarr.create_array(tmp_path / "X.zarr", data=X, chunks=chunks)
        file = h5py.File(tmp_path / "X.h5", "w")
        request.addfinalizer(file.close)
        return file.create_dataset("X", data=X, chunks=chunks)

    return stored


@pytest.mark.parametrize("dtype, d", [("f8", 3), ("f4", 70), ("f2", 20), ("u1", 64), ("i2", 9)])
def test_files_give_the_bits_of_memory(store, dtype, d):
    X = np.clip(rng(0).normal(100, 20, (6001, d)), 0, 255).astype(dtype)
    source, options = store(X), dict(n_clusters=30, max_iter=8, random_state=0)
    expected = KMeans(**options).fit(X)
    for max_memory in (None, 400_000):
        model = KMeans(**options, max_memory=max_memory).fit(source)
        assert_same_fit(model, expected)
        assert_array_equal(model.predict(source), expected.labels_)
        assert model.score(source) == -expected.inertia_
    assert kmeans_core.describe(model, source)["size"].sum() == len(X)
    assert_array_equal(model.transform(source), expected.transform(X))


@pytest.mark.parametrize("d", [2, 9, 70])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_memory_never_decides_the_result(d, metric):
    X, weights = rng(d).normal(size=(9000, d)).astype("f4"), rng(0).integers(3, size=9000)
    X[::100] = 0
    options = dict(n_clusters=130, max_iter=12, n_init=2, random_state=0, metric=metric)
    expected = KMeans(**options).fit(X, sample_weight=weights)
    for bytes_per_row in (1, 25, 60, 150, 250):
        model = KMeans(**options, max_memory=bytes_per_row * len(X))
        assert_same_fit(model.fit(X, sample_weight=weights), expected)
    assert_same_fit(model.fit(Watched(X), sample_weight=weights), expected)


@pytest.mark.filterwarnings("ignore:Number of distinct")
@pytest.mark.parametrize(
    "name, options",
    [
        ("KMeans", {"init": np.full((5, 2), 1e3)}),
        ("KMeans", {"init": lambda X, k, random_state: X[:k]}),
        ("KMeans", {"max_samples": 0.5, "order": "size", "refine": True}),
        ("MiniBatchKMeans", {}),
        ("BisectingKMeans", {}),
        ("BalancedKMeans", {}),
    ],
)
def test_every_estimator_reads_files(name, options):
    X, make = blobs(2000)[0], getattr(kmeans_core, name)
    assert_same_fit(*(make(5, random_state=0, **options).fit(x) for x in (Watched(X), X)))


def test_bounds_spare_the_reading_of_settled_rows():
    """Only the last tenth of the file has no clear clusters."""
    X = rng(0).normal(size=(100_000, 32)).astype("f4")
    X[:, 0] += 100 * (np.arange(len(X)) // 10_000)
    source = Watched(X)
    start = np.vstack([X[::10_000], X[-3:]])
    model = KMeans(13, init=start, max_iter=20, tol=0, max_memory=6e6).fit(source)
    assert model.n_iter_ == 20
    at_most("passes over the file", source.n_read / len(X), 10)


def test_a_failed_read_is_raised_and_leaves_the_model():
    X = blobs(200_000)[0]
    model = KMeans(3, random_state=0, max_memory=1e6).fit(X[:600])
    centers = model.cluster_centers_.copy()
    for passes in (0, 1.5, 2.5):
        with pytest.raises(OSError, match="disk is gone"):
            model.fit(Watched(X, passes * len(X)))
    assert_array_equal(model.cluster_centers_, centers)


def test_nan_in_a_file_is_named(store):
    X = blobs(5000)[0]
    model = KMeans(3, random_state=0).fit(X)
    X[-1, 1] = np.nan
    source = store(X)
    for method in (model.fit, model.predict, model.score):
        with pytest.raises(ValueError, match="NaN"):
            method(source)


@linux_only
def test_max_memory_is_kept():
    extra = isolated("""
        X = rng(0).integers(256, size=(500_000, 128), dtype="u1")
        model = kmeans_core.KMeans(64, init=X[:64].copy(), max_iter=3, max_memory=30e6)
        out(extra_bytes(lambda: model.fit(X)))
    """)
    at_most("extra MB", extra / 1e6, 33)


def test_packed_netcdf_is_read_as_its_slices_are(tmp_path):
    """The variable declares uint8, but its slices are floats."""
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("pixel", 4), file.createDimension("band", 1)
        kelvin = file.createVariable("kelvin", "u1", ("pixel", "band"), fill_value=0)
        kelvin.scale_factor, kelvin.add_offset = 1.0, 200.0
        kelvin[:] = [[250], [252], [300], [302]]
        assert sorted(KMeans(2, random_state=0).fit(kelvin).cluster_centers_[:, 0]) == [251, 301]
        kelvin[2] = np.ma.masked
        with pytest.raises(ValueError, match="masked"):
            KMeans(2).fit(kelvin)


@pytest.mark.parametrize("name", ["KMeans", "MiniBatchKMeans", "BalancedKMeans"])
def test_slices_may_differ_in_dtype(name):
    class Shards(Watched):
        def __getitem__(self, rows):
            return X[rows].astype("u1") if rows.stop <= 30_000 else X[rows]

    X = (
        rng(0).integers(200, size=(40_000, 4))
        * np.r_[np.ones(30_000), np.full(10_000, 2.5)][:, None]
    )
    make, options = getattr(kmeans_core, name), dict(random_state=0, max_iter=3, max_memory=1e6)
    assert_same_fit(*(make(3, **options).fit(rows) for rows in (Shards(X), X)))


def test_a_source_whose_chunks_raise():
    class Rectilinear(Watched):
        @property
        def chunks(self):
            raise NotImplementedError

    X = blobs()[0]
    assert_same_fit(*(KMeans(3, random_state=0).fit(rows) for rows in (Rectilinear(X), X)))


def test_only_the_callers_thread_reads():
    source = Watched(rng(0).random((200_000, 16)))
    model = KMeans(20, max_iter=3, n_threads=4, max_memory=4e6, random_state=0).fit(source)
    model.transform(source), model.score(source)
    assert source.threads == {threading.get_ident()}


def test_a_fit_inside_h5py_visititems(tmp_path):
    """The caller holds h5py's lock there."""
    found = isolated(f"""
        import h5py
        with h5py.File({str(tmp_path / "X.h5")!r}, "w") as file:
            file["X"] = rng(0).random((100_000, 16))
            fit = lambda rows: len(kmeans_core.k_means(rows, 3, max_iter=2, n_threads=2)[0])
            out(file.visititems(lambda name, rows: [fit(rows) for _ in range(5)]))
    """)
    assert found == [3] * 5


def test_a_large_memmap_is_seeded_on_all_rows(tmp_path):
    """A sample would miss the rare, far groups."""
    X = rng(0).integers(0, 8, (2**21 + 1, 64), dtype="u1")
    for j in range(10):
        X[rng(j).integers(len(X), size=12), 6 * j : 6 * j + 6] = 255
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_same_fit(*(KMeans(11, random_state=0, max_iter=1).fit(rows) for rows in (mapped, X)))


@pytest.mark.filterwarnings("error")
def test_seeding_that_rereads_a_large_file_names_the_alternative(monkeypatch):
    monkeypatch.setattr(seeding, "LARGE_FILE_BYTES", 1_000_000)
    X, options = blobs(20_000, k=40, d=16)[0], dict(n_clusters=40, max_iter=1, max_memory=1e6)
    with pytest.warns(UserWarning, match=r"k-means\|\|"):
        KMeans(**options).fit(Watched(X))
    KMeans(**options).fit(X)
    KMeans(**options | {"max_memory": None}).fit(Watched(X))
    KMeans(**options, init="k-means||").fit(source := Watched(X))
    at_most("passes over the file", source.n_read / len(X), 20)
