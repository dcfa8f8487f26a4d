"""Saved and pickled models. The files in `stored/` are from format 1, and must always open."""

import gzip
import io
import json
import os
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from support import IRIS, all_estimators, assert_same_fit, linux_only, rng

import kmeans_core
from kmeans_core import KMeans, MiniBatchKMeans, load

STORED = Path(__file__).parents[1] / "stored"
FRAME = pd.DataFrame(IRIS, columns=["a", "é", "$c$", "d"])


def fitted(name):
    return getattr(kmeans_core, name)(4, random_state=0).fit(FRAME)


@all_estimators
def test_a_saved_model_comes_back_whole(name, tmp_path):
    model = fitted(name).set_output(transform="pandas")
    model.save(tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    copy = load(tmp_path / "model")
    assert type(copy) is type(model)
    assert_equal(vars(copy), vars(model))
    assert copy.transform(FRAME).equals(model.transform(FRAME))


@all_estimators
@pytest.mark.parametrize("suffix", ["npz", "pickle"])
def test_stored_models_still_open(name, suffix):
    path = STORED / f"{name}.{suffix}"
    model = load(path) if suffix == "npz" else pickle.loads(path.read_bytes())
    expected = json.loads((STORED / "expected.json").read_text())[name]
    assert list(model.feature_names_in_) == list(FRAME)
    assert model.predict(FRAME[::10]).tolist() == expected["labels"]
    assert model.inertia_ == expected["inertia"]
    assert model.get_params() == getattr(kmeans_core, name)(4, random_state=0).get_params()
    if name == "MiniBatchKMeans":
        assert model.partial_fit(FRAME).n_steps_ == expected["n_steps"] + 1


@all_estimators
def test_pickles_name_only_the_estimator(name):
    operations = pickletools.genops(pickle.dumps(fitted(name), 2))
    named = {argument for code, argument, _ in operations if code.name == "GLOBAL"}
    assert {n.split()[1] for n in named if not n.startswith(("numpy", "_codecs"))} == {name}


@pytest.mark.parametrize("seed", [0, np.random.RandomState(0)])
def test_a_stream_goes_on_where_it_stopped(seed, tmp_path):
    model = MiniBatchKMeans(6, random_state=seed, init=IRIS[:6] * 3).partial_fit(IRIS[:8])
    model.save(tmp_path / "model.npz")
    copy = load(tmp_path / "model.npz")
    for batch in (IRIS[8::3], IRIS[::2]):
        assert_same_fit(copy.partial_fit(batch), model.partial_fit(batch))


def test_damage_anywhere_is_an_error_or_harmless(tmp_path):
    model, path = fitted("BisectingKMeans"), tmp_path / "model.npz"
    model.save(path)
    whole, n_refused = path.read_bytes(), 0
    for place in range(0, len(whole), 41):
        for damaged in (whole[:place], whole[:place] + b"\xff" + whole[place + 1 :]):
            path.write_bytes(damaged)
            try:
                assert_equal(vars(load(path)), vars(model))
            except ValueError as error:
                n_refused += "damaged" in str(error)
    assert n_refused > len(whole) / 41


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    np.savez(tmp_path / "new.npz", header=json.dumps({"format_version": 2}))
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        load(tmp_path / "new.npz")


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("no space")

    model, path = KMeans.from_centers(IRIS[:3]), tmp_path / "model.npz"
    model.save(path)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        fitted("KMeans").save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert_array_equal(load(path).cluster_centers_, IRIS[:3])


def test_a_flipped_bit_in_an_arrays_shape_is_damage(tmp_path):
    """NumPy then stops short of the member's end, where its checksum is checked."""
    path = tmp_path / "model.npz"
    KMeans.from_centers(rng(0).normal(size=(100, 50))).save(path)
    content = bytearray(path.read_bytes())
    content[content.rindex(b"(100, 50)") + 3] ^= 16
    path.write_bytes(content)
    with pytest.raises(ValueError, match="damaged"):
        load(path)


@all_estimators
@pytest.mark.parametrize(
    "attribute, value, cause",
    [
        ("max_iter", 0, "max_iter"),
        ("flagged_", {1, 2}, "flagged_"),
        ("names_", {0: "small"}, "names_"),
        ("n_features_in_", 3, "number of features"),
    ],
)
def test_what_would_not_load_is_not_saved(name, attribute, value, cause, tmp_path):
    model, path = fitted(name), tmp_path / "model.npz"
    model.save(path)
    setattr(model, attribute, value)
    with pytest.raises((ValueError, TypeError), match=cause):
        model.save(path)
    assert_same_fit(load(path), model)


@all_estimators
def test_replaced_centres_are_saved(name, tmp_path):
    model = fitted(name)
    model.cluster_centers_ = IRIS[::60].tolist()
    model.save(tmp_path / "model.npz")
    assert_array_equal(load(tmp_path / "model.npz").predict(FRAME), model.predict(FRAME))


@linux_only
def test_save_keeps_the_mode_and_writes_through_a_link(tmp_path):
    real, link = tmp_path / "real.npz", tmp_path / "link.npz"
    KMeans(2).fit(IRIS).save(real)
    real.chmod(0o600), link.symlink_to("real.npz")
    KMeans(3).fit(IRIS).save(link)
    assert (link.is_symlink(), load(real).n_clusters) == (True, 3)
    assert real.stat().st_mode & 0o777 == 0o600


def test_file_objects(tmp_path):
    model = fitted("KMeans")
    with gzip.open(tmp_path / "model.gz", "wb") as file:
        model.save(file)
    with gzip.open(tmp_path / "model.gz") as file:
        assert_same_fit(load(file), model)
    with pytest.raises(TypeError, match="binary"):
        model.save(io.StringIO())


def test_running_out_of_memory_is_not_damage(monkeypatch):
    def no_memory(*_, **__):
        raise MemoryError

    monkeypatch.setattr(np, "load", no_memory)
    with pytest.raises(MemoryError):
        load(STORED / "KMeans.npz")


def test_files_and_pickles_name_their_release(tmp_path):
    model = fitted("KMeans")
    assert kmeans_core.__version__.encode() in pickle.dumps(model)
    model.save(tmp_path / "model.npz")
    arrays = dict(np.load(tmp_path / "model.npz"))
    header = json.loads(arrays["header"].item())
    assert header["kmeans_core_version"] == kmeans_core.__version__
    header["kmeans_core_version"], header["parameters"]["dict"]["novelty"] = "9.0", 1
    np.savez(tmp_path / "model.npz", **arrays | {"header": json.dumps(header)})
    with pytest.raises(ValueError, match=r"9\.0.*novelty.*Upgrade"):
        load(tmp_path / "model.npz")
