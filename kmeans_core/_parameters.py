"""The allowed values of every parameter, stated once for estimators and functions."""

import math
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.random import Generator, RandomState

from kmeans_core._metrics import METRICS

MAX_CLUSTERS = 2**31 - 2**10

INTEGERS, REALS, FLAGS = (int, np.integer), (float, int, np.floating, np.integer), (bool, np.bool_)

Rule = tuple[Callable[[Any], Any], str]


class InvalidParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value.

    Examples
    --------
    >>> try:
    ...     k_means([[0]], 0)
    ... except InvalidParameterError as error:
    ...     print(error)
    The 'n_clusters' parameter of k_means must be an integer from 1 to ...
    """


class Settings(SimpleNamespace):
    """The checked parameters of one call, by name."""


def is_integer(value: Any) -> bool:
    return isinstance(value, INTEGERS)


def _is_real(value: Any) -> bool:
    return isinstance(value, REALS)


def _one_of(*names: str) -> Rule:
    return lambda v: isinstance(v, str) and v in names, " or ".join(map(repr, names))


def _either(first: Rule, second: Rule) -> Rule:
    return lambda v: first[0](v) or second[0](v), f"{first[1]} or {second[1]}"


def _optional(rule: Rule) -> Rule:
    return lambda v: v is None or rule[0](v), f"None or {rule[1]}"


_COUNT: Rule = lambda v: is_integer(v) and v >= 1, "an integer of at least 1"
_SIZE: Rule = lambda v: is_integer(v) and v >= 0, "an integer of at least 0"
_LEVEL: Rule = lambda v: isinstance(v, INTEGERS + FLAGS) and v >= 0, "a bool or a count"
_FLAG: Rule = lambda v: isinstance(v, FLAGS), "True or False"
_AMOUNT: Rule = lambda v: _is_real(v) and 0 <= v < math.inf, "a finite number of at least 0"
_FRACTION: Rule = lambda v: _is_real(v) and 0 < v <= 1, "a fraction in (0, 1]"
_CALLABLE: Rule = callable, "a callable"
_ARRAY: Rule = (
    lambda v: hasattr(v, "shape") or isinstance(v, (list, tuple)),
    "an array of centres",
)
_SEED: Rule = (
    lambda v: 0 <= v < 2**32 if is_integer(v) else isinstance(v, (RandomState, Generator)),
    "an integer in [0, 2**32), a numpy.random.RandomState or a numpy.random.Generator",
)
_ALL_CPUS: Rule = lambda v: is_integer(v) and v == -1, "-1 for all CPUs"
SEEDING_METHOD = _either(_one_of("k-means++", "k-means||", "random"), _CALLABLE)
FLAT_ALGORITHM = _one_of("lloyd", "elkan")

RULES: dict[str, Rule] = {
    "algorithm": _one_of("lloyd", "elkan", "hierarchical"),
    "axis": _optional((is_integer, "an integer")),
    "batch_size": _COUNT,
    "bisecting_strategy": _one_of("biggest_inertia", "largest_cluster"),
    "callback": _optional(_CALLABLE),
    "compute_labels": _FLAG,
    "copy_x": _FLAG,
    "init": _either(SEEDING_METHOD, _ARRAY),
    "init_size": _optional(_COUNT),
    "max_iter": _COUNT,
    "max_memory": (
        lambda v: v is None or (_is_real(v) and 1 <= v < math.inf),
        "None or a number of bytes",
    ),
    "max_no_improvement": _optional(_SIZE),
    "max_samples": _optional(_either(_COUNT, _FRACTION)),
    "metric": _one_of(*METRICS),
    "missing": _one_of("error", "ignore"),
    "n": _COUNT,
    "n_clusters": (
        lambda v: is_integer(v) and 1 <= v <= MAX_CLUSTERS,
        f"an integer from 1 to {MAX_CLUSTERS}",
    ),
    "n_init": _either(_one_of("auto"), _COUNT),
    "n_local_trials": _optional(_COUNT),
    "n_threads": _optional(_either(_COUNT, _ALL_CPUS)),
    "order": _optional(_one_of("size", "center")),
    "progress": _FLAG,
    "random_state": _optional(_SEED),
    "reassignment_ratio": _AMOUNT,
    "refine": _LEVEL,
    "return_n_iter": _FLAG,
    "sample_size": _optional(_COUNT),
    "size_max": _optional(_COUNT),
    "size_min": _optional(_SIZE),
    "tol": _AMOUNT,
    "top": _optional(_COUNT),
    "verbose": _LEVEL,
}


def check_parameters(
    owner: str,
    values: Mapping[str, Any],
    rules: Mapping[str, Rule] = RULES,
    defaults: Mapping[str, Any] = {},
) -> Settings:
    """The defaults, and over them the values that have a rule. Raises for one that breaks it."""
    settings, numpy_integer = Settings(**defaults), np.integer
    checked = vars(settings)
    for name, value in values.items():
        if name in defaults and defaults[name] is value:
            continue
        if rule := rules.get(name):
            if not rule[0](value):
                raise InvalidParameterError(
                    f"The {name!r} parameter of {owner} must be {rule[1]}. Got {value!r} instead."
                )
            # Arithmetic on NumPy's small integers would overflow.
            checked[name] = int(value) if isinstance(value, numpy_integer) else value
    return settings
