"""Models in files: an `.npz` of arrays, with a JSON header that says where each belongs."""

import io
import json
import os
import shutil
import uuid
import zipfile
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from kmeans_core._version import __version__

FORMAT_VERSION = 1
BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")

File = str | os.PathLike[str] | IO[bytes]


class NewerModelError(ValueError):
    """The file is whole, but this release cannot read it."""


class StoredModel(NamedTuple):
    estimator: str
    parameters: dict[str, Any]
    fitted: dict[str, Any]
    release: str = __version__


def to_bytes(model: StoredModel) -> bytes:
    arrays: dict[str, Any] = {}
    header = {
        "format_version": FORMAT_VERSION,
        "kmeans_core_version": model.release,
        "estimator": model.estimator,
        "parameters": _encode_named(model.parameters, arrays),
        "fitted": _encode_named(model.fitted, arrays),
    }
    np.savez(content := io.BytesIO(), header=np.array(json.dumps(header)), **arrays)
    return content.getvalue()


def from_bytes(content: bytes) -> StoredModel:
    # np.load may stop short of a member's end, where its checksum is checked.
    if damaged := zipfile.ZipFile(io.BytesIO(content)).testzip():
        raise ValueError(f"the checksum of {damaged} is wrong")
    arrays = np.load(io.BytesIO(content), allow_pickle=False)
    header = json.loads(arrays["header"].item())
    if (version := header["format_version"]) > FORMAT_VERSION:
        raise NewerModelError(
            f"has format version {version}, which is newer than this release can read "
            f"({FORMAT_VERSION}). Upgrade kmeans_core."
        )
    return StoredModel(
        header["estimator"],
        _decode(header["parameters"], arrays),
        _decode(header["fitted"], arrays),
        header.get("kmeans_core_version", "0.1.0"),  # the only release that did not name itself
    )


def read_file(file: File) -> bytes:
    if isinstance(file, str | bytes | os.PathLike):
        return Path(os.fsdecode(file)).read_bytes()
    _refuse_text(file)
    return file.read()


def write_file(file: File, content: bytes) -> None:
    """A path is replaced in one step. It keeps its mode, and a link keeps its target."""
    if not isinstance(file, str | bytes | os.PathLike):
        _refuse_text(file)
        file.write(content)
        file.flush()
        return
    path = Path(os.fsdecode(file))
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        path.write_bytes(content)
        return
    target = path.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: there is no folder {target.parent}.")
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as opened:
            if target.exists():
                shutil.copymode(target, partial)
            opened.write(content)
            opened.flush()
            os.fsync(opened.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _refuse_text(file: Any) -> None:
    if isinstance(file, io.TextIOBase) or not (hasattr(file, "read") or hasattr(file, "write")):
        raise TypeError(f"A model needs a path or a file opened in binary mode. Got {file!r}.")


def _encode_named(values: dict[str, Any], arrays: dict[str, Any]) -> Any:
    encoded = {}
    for name, value in values.items():
        try:
            encoded[name] = _encode(value, arrays)
        except TypeError as error:
            raise TypeError(f"{name} cannot be saved, because {error}. Use pickle.") from None
    return {"dict": encoded}


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    """A JSON value. Whatever is not a plain scalar or a list is tagged with its kind."""
    if isinstance(value, np.number | np.bool_) and value.dtype.kind in "fiub":
        return float(value) if value.dtype.kind == "f" else value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, np.random.RandomState):
        return {"random_state": _encode(value.get_state(legacy=False), arrays)}
    if isinstance(value, np.random.Generator):
        return {"generator": _encode(value.bit_generator.state, arrays)}
    if type(value) is dict and all(isinstance(name, str) for name in value):
        return {"dict": {name: _encode(item, arrays) for name, item in value.items()}}
    if not (hasattr(value, "toarray") or hasattr(value, "__array__")):
        raise TypeError(f"the format cannot hold this {type(value).__name__}")
    array = value.toarray() if hasattr(value, "toarray") else np.asarray(value)
    if array.dtype == object:
        return {"objects": _encode(array.tolist(), arrays)}
    arrays[name := f"array_{len(arrays)}"] = array
    return {"array": name}


def _decode(value: Any, arrays: Any) -> Any:
    if isinstance(value, list):
        return [_decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "dict":
        return {name: _decode(item, arrays) for name, item in content.items()}
    if kind == "objects":
        return np.array(_decode(content, arrays), dtype=object)
    if kind == "array":
        return arrays[content]
    state = _decode(content, arrays)
    bits = {name: getattr(np.random, name) for name in BIT_GENERATORS}[state["bit_generator"]]()
    if kind == "generator":
        bits.state = state
        return np.random.Generator(bits)
    rng = np.random.RandomState(bits)
    rng.set_state(state)
    return rng
