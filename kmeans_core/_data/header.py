"""What a table says of its columns, and the checks for two tables that meet."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

MOST_NAMES_SHOWN = 5


class Header(NamedTuple):
    labels: list[Any] | None = None  # one for each column, if the table is a frame
    # By column number, for dates and durations: the dtype, such as "datetime64[us]".
    time_units: Mapping[int, str] = MappingProxyType({})

    @property
    def names(self) -> list[str] | None:
        """The labels, if they are all text."""
        if self.labels is not None and all(isinstance(label, str) for label in self.labels):
            return self.labels
        return None

    def column(self, number: int) -> str:
        return f"column {number if self.labels is None else self.labels[number]!r}"

    def __reduce__(self) -> tuple[Any, ...]:
        return Header, (self.labels, dict(self.time_units))


NO_HEADER = Header()


def check_same_columns(given: Header, name: str, expected: Header) -> None:
    """Refuse a frame called `name` whose columns are not those of the frame X."""
    if given.labels is None or expected.labels is None or given.labels == expected.labels:
        return
    if set(given.labels) == set(expected.labels) and len(given.labels) == len(expected.labels):
        raise ValueError(f"{name} has the columns of X in another order.")
    if given.names and expected.names:
        raise ValueError(
            f"{name} has other columns than X. "
            f"Only in {name}: {only_in(given.names, expected.names)}. "
            f"Only in X: {only_in(expected.names, given.names)}."
        )


def only_in(names: Sequence[str], others: Sequence[str]) -> list[str]:
    """The first few names that the others lack."""
    lacking = sorted(set(names) - set(others))
    return lacking[:MOST_NAMES_SHOWN] + ["..."] * (len(lacking) > MOST_NAMES_SHOWN)
