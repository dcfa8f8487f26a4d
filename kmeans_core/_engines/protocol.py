"""All that the algorithms ask of the rows, wherever those are."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core._data.header import Header
from kmeans_core._metrics import Metric
from kmeans_core._typing import Floats, Indices, Labels


class FarRow(NamedTuple):
    distance: float  # the deciding distance to its centre
    row: int
    label: int
    weight: float


class Transfer(NamedTuple):
    """A row that counts in another cluster than its label's, until the next `assign`."""

    row: int
    cluster: int


class Draw(NamedTuple):
    """The rows that lead a weighted draw, and the weight nearest each earlier candidate."""

    keys: Floats
    rows: Indices
    candidate_weights: Floats

    def merged(self, other: "Draw", count: int) -> "Draw":
        """The draw of `count` rows from the rows of both."""
        keys, rows = np.r_[self.keys, other.keys], np.r_[self.rows, other.rows]
        kept = np.argsort(keys, kind="stable")[:count]
        return Draw(keys[kept], rows[kept], self.candidate_weights + other.candidate_weights)


class AnySamples(Protocol):
    """The rows of a fit. `Samples` documents the members."""

    header: Header
    metric: Metric
    dtype: np.dtype
    n_samples: int
    n_given_features: int
    n_threads: int | None

    @property
    def n_weighted(self) -> int: ...
    @property
    def variance(self) -> float: ...
    def matrix(self) -> Any: ...
    def take(self, rows: ArrayLike) -> Floats: ...
    def pick_weighted(self, ranks: Indices) -> Self: ...
    def keep_columns(self, centers: Floats) -> Floats: ...
    def restore_columns(self, centers: Floats) -> Floats: ...
    def to_inertia(self, cost: float) -> float: ...


class Engine(Protocol):
    """The labels and exact sums of some samples, kept current as the centres move.

    Centres that pass either way must not be written to while the engine is in use.
    """

    # Whether the rows are out of this process's reach, so that each question takes a round trip.
    distributed: ClassVar[bool]

    def __init__(self, samples: Any, n_clusters: int, *, keeps_state: bool = True) -> None:
        """`keeps_state` says that many passes will follow, so that copies and bounds pay."""

    @staticmethod
    def label_once(samples: Any, centers: Floats) -> tuple[Labels, float]:
        """Labels and their cost, where no run follows."""

    @property
    def samples(self) -> AnySamples: ...

    @property
    def labels(self) -> Labels:
        """The engine's own array, which the next `assign` of this run overwrites."""

    def reset(self) -> None:
        """Begin a new run. Labels handed out before stay as they are."""

    def assign(self, centers: Floats) -> float:
        """Give each row its nearest centre. Returns the centres' summed squared movement."""

    def means(self, transfers: Sequence[Transfer] = ()) -> tuple[Floats, Floats]:
        """The mean and the weight of each cluster. A cluster without weight has mean zero."""

    def cost(self) -> float:
        """The weighted sum of each row's deciding distance to its centre."""

    def farthest(self, count: int) -> list[FarRow]:
        """The weighted rows farthest from their centres, farthest first, the lowest on a tie.

        Rows that sit on their centre are left out.
        """

    def draw(self, candidates: Floats, seed: list[int], count: int) -> Draw:
        """Draw rows by weight times deciding distance to the candidates, or by weight if none.

        Within a run, each call's candidates begin with those of the call before.
        """
