"""Column names, dates, and errors that say where and what to do."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from support import all_estimators, assert_same_fit, blobs, rng

import kmeans_core as kc
from kmeans_core import KMeans

X, NAMES = blobs(300, d=4)[0], list("abcd")
FRAME = pd.DataFrame(X, columns=NAMES)
DAYS = np.array(["2020-01-01", "2020-01-02", "2021-01-01", "2021-01-02"], "datetime64[D]")


def lazy(columns):
    return dd.from_pandas(pd.DataFrame(columns), 3)


any_frame = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, lazy])


@any_frame
def test_names_are_recorded_and_checked(frame):
    model = KMeans(3, random_state=0).fit(frame(dict(FRAME)))
    assert model.feature_names_in_.tolist() == NAMES
    assert kc.describe(model, frame({"town": ["Oslo"] * 300, **FRAME}))["size"].sum() == 300
    for call in (model.predict, model.transform, model.score):
        with pytest.raises(ValueError, match="same order"):
            call(frame(dict(FRAME[NAMES[::-1]])))


@any_frame
@pytest.mark.parametrize("names, cause", [("dcba", "another order"), ("abce", r"X: \['d'\]")])
def test_names_are_checked_wherever_two_frames_meet(frame, names, cause):
    rows, centers = frame(dict(FRAME)), pd.DataFrame(X[:3], columns=list(names))
    for call in (
        lambda: kc.assign(rows, centers),
        lambda: kc.lloyd_steps(rows, centers),
        lambda: kc.k_means(rows, 3, init=centers),
        lambda: KMeans.from_centers(centers).fit(rows),
        lambda: kc.MiniBatchKMeans(3, init=centers).partial_fit(rows),
        lambda: kc.BalancedKMeans(3, init=lambda *_, **__: centers).fit(rows),
    ):
        with pytest.raises(ValueError, match=cause):
            call()


@pytest.mark.parametrize("name", ["_mask", "tocsr", "shape", "columns", "nnz", "dtype"])
def test_a_column_named_like_an_attribute(name):
    frame = FRAME.rename(columns={"a": name})
    assert name in kc.describe(KMeans(3).fit(frame), frame)


def test_repeated_labels_are_taken():
    frame = FRAME.astype({"a": "Float64"}).set_axis(list("aabb"), axis=1)
    assert_array_equal(kc.assign(frame, X[:3])[1], kc.assign(X, X[:3])[1])


def test_vectors_beside_other_columns_have_a_name_for_each_place():
    frame = pl.DataFrame({"e": X[:, :3], "d": X[:, 3]})
    model = KMeans(3, random_state=0).fit(frame)
    assert model.feature_names_in_.tolist() == ["e[0]", "e[1]", "e[2]", "d"]
    assert list(kc.describe(model, frame.with_columns(n=1)))[4:] == [*model.feature_names_in_, "n"]


@all_estimators
@any_frame
@pytest.mark.parametrize("times", [DAYS, DAYS - DAYS[0]], ids=["dates", "durations"])
def test_later_times_are_converted_to_the_unit_of_the_fit(name, frame, times, tmp_path):
    def in_unit(unit):
        return frame({"x": [0.0, 1, 0, 1], "t": times.astype(f"{times.dtype.kind}8[{unit}]")})

    model = getattr(kc, name)(2, random_state=0).fit(in_unit("us"))
    model.save(tmp_path / "model.npz")
    for twin in (model, kc.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        for unit in ("ms", "ns"):
            assert_array_equal(twin.transform(in_unit(unit)), model.transform(in_unit("us")))


def test_every_form_of_a_date_is_the_same_day():
    frame = pd.DataFrame({"t": DAYS.astype("M8[ms]")})
    model = KMeans(2, random_state=0).fit(frame)
    for other in (
        pl.DataFrame({"t": DAYS}),
        pa.table({"t": DAYS}),
        pd.DataFrame({"t": DAYS.astype(object)}),
        frame.assign(t=frame.t.dt.tz_localize("UTC").dt.tz_convert("Etc/GMT+5")),
    ):
        assert_array_equal(model.transform(other), model.transform(frame))
        assert not kc.assign(frame, other)[1].any()
    with pytest.raises(ValueError, match=r"column 't'.*timedelta64"):
        model.predict(frame - frame.t[0])


def test_models_in_two_units_are_aligned():
    old = KMeans.from_centers(pd.DataFrame({"t": DAYS.astype("M8[ns]")}))
    new = KMeans.from_centers(pd.DataFrame({"t": DAYS[::-1].astype("M8[s]")})).align_to(old)
    assert_array_equal(new.cluster_centers_ * 1e9, old.cluster_centers_)


def test_a_model_without_a_record_of_units_reads_ticks():
    model = KMeans(2, random_state=0).fit(pd.DataFrame({"t": DAYS.astype("M8[s]")}))
    del model._time_units_
    later = pd.DataFrame({"t": DAYS.astype("M8[ms]")})
    assert_array_equal(model.transform(later), model.transform(later.astype("i8")))


@all_estimators
@any_frame
@pytest.mark.parametrize("value, word", [(np.nan, "NaN"), (-np.inf, "infinity"), (1e200, "1e.200")])
def test_errors_name_the_column_and_the_first_row(name, frame, value, word):
    model, tenure = getattr(kc, name)(3), np.ones(300)
    model.fit(frame({**FRAME, "tenure": tenure}))
    tenure[[150, 151, 299]] = value
    for call in (model.fit, model.score):
        with pytest.raises(ValueError, match=f"{word} in column 'tenure', first in row 150"):
            call(frame({**FRAME, "tenure": tenure}))


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array, da.from_array])
def test_the_first_row_is_named_whichever_is_read_first(container):
    rows = rng(0).random((100_000, 3))
    rows[[70_001, 70_002, 99_999], [2, 0, 1]] = np.nan
    for model in (KMeans(3, max_samples=0.5), kc.MiniBatchKMeans(3, compute_labels=False)):
        with pytest.raises(ValueError, match="column 2, first in row 70001"):
            model.fit(container(rows))


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame({"n": [1, None, 3]}),
        pa.table({"n": [True, None, False]}),
        pd.DataFrame({"n": [1, None, 3]}, dtype="Int8"),
        pd.DataFrame({"n": [1, pd.NA, 3]}, dtype=object),
        pd.DataFrame({"n": [1, None, 3]}, dtype="category"),
    ],
)
def test_nulls_are_missing_values(frame):
    with pytest.raises(ValueError, match="NaN in column 'n', first in row 1"):
        KMeans(2).fit(frame)


@any_frame
def test_a_text_column_is_named(frame):
    with pytest.raises(ValueError, match="Column 'town'"):
        KMeans(3).fit(frame({**FRAME, "town": ["Oslo"] * 300}))


class BackedSparse:
    shape, dtype = X.shape, X.dtype

    def __getitem__(self, rows):
        return sp.csr_array(X[rows])


@pytest.mark.parametrize(
    "rows, advice",
    [
        (pl.LazyFrame(X), r"X\.collect\(\)"),
        (BackedSparse(), "sparse matrix in a file. Load it"),
        (np.zeros((8, 8, 3)), r"X\.reshape\(-1, 3\)"),
        (da.zeros((8, 8, 3)), r"X\.reshape\(-1, 3\)"),
        (pd.Series([1.0, 2, 3]), "Reshape your data"),
        (FRAME.to_records(), "array of records"),
        (list(np.ma.masked_greater(X, 40)), "masked cells"),
        (pd.Series(list(np.ma.masked_greater(X, 40))), "masked cells"),
        (iter(X), "convert or load it first"),
        (pl.DataFrame({"e": [[1, 2], [3, 4], [5]]}), "Column 'e'.*row 2 has 1"),
        (pa.table({"e": [[1, 2], None, [5, 6]]}), "Column 'e'.*row 1 has no vector"),
        (pd.DataFrame({"e": [[1, 2], [3], [5, 6]]}), "Column 'e'.*row 1 has 1"),
        (pd.DataFrame({"e": list(np.zeros((3, 2, 2)))}), "Column 'e'.*not flat"),
    ],
)
def test_what_cannot_be_taken_gets_advice(rows, advice):
    for call in (KMeans(2).fit, lambda rows: kc.assign(rows, X[:2])):
        with pytest.raises(ValueError, match=advice):
            call(rows)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_too_large_to_copy_gives_the_same_fit(frame):
    columns = {
        f"x{j}": rng(j).integers(99, size=60_000).astype("if"[j % 2] + "4") for j in range(40)
    }
    rows, options = np.column_stack(list(columns.values())), dict(max_iter=4, random_state=0)
    assert_same_fit(*(KMeans(30, **options).fit(given) for given in (frame(columns), rows)))


class WindowsState(np.random.RandomState):
    """On Windows these give integers of 32 bits."""

    def randint(self, low, high=None, size=None, dtype=np.int32):
        return super().randint(low, high, size, dtype)

    def permutation(self, x):
        return super().permutation(x).astype(np.int32)


def test_draws_of_32_bits():
    models = (kc.MiniBatchKMeans(3, random_state=seed) for seed in (WindowsState(0), 0))
    assert_same_fit(*(model.fit(X) for model in models))
    assert kc.choose_k(X, range(2, 5), random_state=WindowsState(0)).k == 3


def test_describe_finds_the_vectors_among_other_columns():
    frame = pl.DataFrame({"e": X, "n": X[:, 0], "tags": [["a", "b"]] * 300})
    table = kc.describe(KMeans(3, random_state=0).fit(frame["e"]), frame)
    assert list(table)[4:] == ["e[0]", "e[1]", "e[2]", "e[3]", "n", "tags"]
    assert_array_equal(table["n"], table["e[0]"])


def test_sparse_columns_of_several_dtypes():
    frame = pd.get_dummies(pd.Series(list("xyz") * 100), sparse=True)
    frame["a"] = FRAME["a"].astype(pd.SparseDtype(float, 0))
    assert (
        kc.update(frame, [0] * 300, 1)[0].tolist()
        == kc.update(frame.to_numpy(float), [0] * 300, 1)[0].tolist()
    )


def test_a_source_of_dates():
    class Source:
        shape, __getitem__ = (4, 1), staticmethod(DAYS[:, None].__getitem__)

    assert_same_fit(*(KMeans(2, random_state=0).fit(rows) for rows in (Source(), DAYS[:, None])))
