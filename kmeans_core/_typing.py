"""The names of the types that the layers share."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

# A dense array, a SciPy sparse matrix, a frame, or anything else that holds a table of numbers.
TableLike = Any
Floats = NDArray[np.floating]
Labels = NDArray[np.int32]
Indices = NDArray[np.intp]

MetricName = Literal["euclidean", "cosine"]
Missing = Literal["error", "ignore"]
Order = Literal["size", "center"] | None
FlatAlgorithm = Literal["lloyd", "elkan"]
Algorithm = FlatAlgorithm | Literal["hierarchical"]
Starts = int | Literal["auto"]
Seed = int | np.random.RandomState | np.random.Generator | None
# A seeding's name, an array of centres, or a callable (X, n_clusters, random_state).
Init = Any
# (iteration, centres, inertia). A true result stops the fit.
Callback = Callable[[int, Floats, float], Any]


class ValueRange(NamedTuple):
    """The bits that exact sums must cover. "Finest" is the worth of the lowest bit that is set."""

    largest_value: float
    finest_value: float
    largest_weight: float
    finest_weight: float
