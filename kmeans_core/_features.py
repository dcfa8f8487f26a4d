"""What a fitted model remembers of its columns, and its checks of later tables.

The messages are the ones that scikit-learn's users and its estimator checks look for.
"""

from typing import Any

import numpy as np

from kmeans_core._data.header import NO_HEADER, Header, only_in
from kmeans_core._warnings import warn


def column_attributes(header: Header, n_features: int) -> dict[str, Any]:
    """The fitted attributes that describe the columns of X."""
    attributes: dict[str, Any] = {"n_features_in_": n_features}
    if (names := _names(header)) is not None:
        attributes["feature_names_in_"] = np.array(names, object)
    if header.time_units:
        attributes["_time_units_"] = [list(pair) for pair in header.time_units.items()]
    return attributes


def fitted_header(model: Any) -> Header:
    state = model.__dict__
    names, time_units = state.get("feature_names_in_"), state.get("_time_units_")
    if names is None and time_units is None:
        return NO_HEADER
    return Header(None if names is None else np.asarray(names).tolist(), dict(time_units or ()))


def check_features(model: Any, known: Header, given: Header, n_known: int, n_given: int) -> None:
    """Raise, or warn, if a table's columns may not be those of the fit."""
    owner = type(model).__name__
    if given.labels != known.labels:
        names = _names(given)
        if names is not None and known.labels is not None:
            raise ValueError(_mismatch(names, known.labels))
        if names is not None:
            warn(f"X has feature names, but {owner} was fitted without feature names")
        elif known.labels is not None:
            warn(f"X does not have valid feature names, but {owner} was fitted with feature names")
    if n_given != n_known:
        raise ValueError(
            f"X has {n_given} features, but {owner} is expecting {n_known} features as input."
        )


def _names(header: Header) -> list[str] | None:
    names = header.names
    if names is None and any(isinstance(label, str) for label in header.labels or ()):
        raise TypeError(
            "Feature names are only supported if all input features have string names. "
            "Convert them, as with X.columns = X.columns.astype(str)."
        )
    return names


def _mismatch(names: list[str], known: list[str]) -> str:
    lines = ["The feature names should match those that were passed during fit."]
    if unseen := only_in(names, known):
        lines += ["Feature names unseen at fit time:", *(f"- {name}" for name in unseen)]
    if missing := only_in(known, names):
        lines += ["Feature names seen at fit time, yet now missing:"]
        lines += [f"- {name}" for name in missing]
    if not unseen and not missing:
        lines += ["Feature names must be in the same order as they were in fit."]
    return "\n".join(lines) + "\n"
