"""Models in files: an `.npz` of arrays, with a JSON header that says where each belongs."""

import json
import os
import uuid
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import kmeans_core
from kmeans_core._parameters import check_parameters

if TYPE_CHECKING:
    from kmeans_core._estimator import CenterEstimator

FORMAT_VERSION = 1
ESTIMATORS = ("KMeans", "MiniBatchKMeans", "BisectingKMeans", "BalancedKMeans")
OUTPUT_CONFIG = "_sklearn_output_config"


def is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("__")


def write_model(model: "CenterEstimator", path: str | os.PathLike[str]) -> None:
    kind = next(cls for cls in type(model).__mro__ if cls.__module__.startswith("kmeans_core."))
    state, defaults = model.__getstate__(), kind().get_params()
    parameters = {name: state.get(name, default) for name, default in defaults.items()}
    if callable(parameters["init"]):
        warnings.warn("A callable init cannot be stored; the file has the default.", stacklevel=3)
        parameters["init"] = defaults["init"]
    arrays: dict[str, Any] = {}
    fitted = {name: state[name] for name in state if is_fitted_name(name) or name == OUTPUT_CONFIG}
    header = {
        "format_version": FORMAT_VERSION,
        "estimator": kind.__name__,
        "parameters": _encode(parameters, arrays),
        "fitted": _encode(fitted, arrays),
    }
    target = Path(path)
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {target}: there is no folder {target.parent}.")
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            np.savez(file, header=np.array(json.dumps(header)), **arrays)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. Nothing in the file is run.

    Raises ValueError if the file is damaged, is not a model, or is from a newer release.
    """
    with open(path, "rb") as file:
        try:
            arrays = np.load(file, allow_pickle=False)
            header = json.loads(arrays["header"].item())
            if (version := header["format_version"]) <= FORMAT_VERSION:
                return _rebuild(header, arrays)
        except Exception as error:  # each layer of the format has errors of its own
            raise ValueError(f"{path} is damaged, or is not a kmeans_core model.") from error
    raise ValueError(
        f"{path} has format version {version}, which is newer than this release can read "
        f"({FORMAT_VERSION}). Upgrade kmeans_core."
    )


def _rebuild(header: dict[str, Any], arrays: Any) -> "CenterEstimator":
    if header["estimator"] not in ESTIMATORS:
        raise ValueError(f"unknown estimator {header['estimator']!r}")
    model = getattr(kmeans_core, header["estimator"])(**_decode(header["parameters"], arrays))
    check_parameters(header["estimator"], vars(model))
    vars(model).update(_decode(header["fitted"], arrays))
    model._check_state()
    return model


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    """A JSON value. Whatever is not a plain scalar or a list is tagged with its kind."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (list, tuple)):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, np.random.RandomState):
        return {"random_state": _encode(value.get_state(legacy=False), arrays)}
    if isinstance(value, dict) and not hasattr(value, "toarray"):
        return {"dict": {name: _encode(item, arrays) for name, item in value.items()}}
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
        return np.array(content, dtype=object)
    if kind == "random_state":
        state = _decode(content, arrays)
        generators = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
        generator = {name: getattr(np.random, name) for name in generators}[state["bit_generator"]]
        rng = np.random.RandomState(generator())
        rng.set_state(state)
        return rng
    return arrays[content]
