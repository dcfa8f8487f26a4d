"""Dates and durations, which count as their number of ticks."""

from collections.abc import Mapping

import numpy as np


def as_ticks(times: np.ndarray) -> np.ndarray:
    """The integers behind the times, or floats with NaN if some are missing."""
    ticks, missing = (
        times.view(np.dtype(np.int64).newbyteorder(times.dtype.byteorder)),
        np.isnat(times),
    )
    return np.where(missing, np.nan, ticks) if missing.any() else ticks


def convert_ticks(ticks: np.ndarray, unit: str, wanted: str, column: str) -> np.ndarray:
    """Ticks of one dtype as ticks of another, without overflow or loss of fractions."""
    own, other = (np.ones((), name.replace("datetime", "timedelta"))[()] for name in (unit, wanted))
    # A month is no fixed number of days.
    by_calendar = {np.datetime_data(name)[0] in "YM" for name in (unit, wanted)}
    if np.dtype(unit).kind != np.dtype(wanted).kind or len(by_calendar) > 1:
        raise ValueError(f"The {column} holds {unit}, which cannot be converted to {wanted}.")
    if own >= other:
        return ticks * float(own / other)
    whole, rest = np.divmod(ticks, other // own)
    return whole + rest / (other // own)


def convert_columns(
    values: np.ndarray, units: Mapping[int, str], wanted: Mapping[int, str]
) -> np.ndarray:
    """A copy of a matrix, with the columns of ticks in the wanted units."""
    values = values.astype(float)
    for j in units.keys() & wanted.keys():
        values[:, j] = convert_ticks(values[:, j], units[j], wanted[j], f"column {j}")
    return values
