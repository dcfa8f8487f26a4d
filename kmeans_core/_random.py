"""Random draws, in the order and number that scikit-learn makes them."""

from types import TracebackType
from typing import Any

import numpy as np
from numpy.random import RandomState

from kmeans_core._typing import Floats, Indices, Seed

# Making a RandomState takes longer than a small fit, and reseeding one does not.
_spare_states: list[RandomState] = []


def lasting_state(seed: Seed) -> RandomState:
    """A stream that may outlive the call."""
    if seed is None:
        return np.random.mtrand._rand
    if isinstance(seed, np.random.Generator):
        return RandomState(seed.bit_generator)  # which advances the generator in place
    return seed if isinstance(seed, RandomState) else RandomState(seed)


class BorrowedState:
    """A context with the stream for a seed, for code that keeps no reference to it."""

    def __init__(self, seed: Seed) -> None:
        self._seed = seed

    def __enter__(self) -> RandomState:
        if not isinstance(self._seed, int):
            self._state = lasting_state(self._seed)
            return self._state
        try:
            self._state = _spare_states.pop()
        except IndexError:
            self._state = RandomState()
        self._state.seed(self._seed)
        return self._state

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if isinstance(self._seed, int):
            _spare_states.append(self._state)


class RowPicker:
    """Picks rows in proportion to their weights, one uniform draw to a pick."""

    def __init__(self, n_samples: int, weights: Floats | None) -> None:
        self._n_samples = n_samples
        self._running = None
        if weights is not None:
            self._running = np.cumsum(weights)
            self._running /= self._running[-1]

    def pick(self, draws: Floats) -> Indices:
        if self._running is None:
            return (draws * self._n_samples).astype(np.intp)
        return self._running.searchsorted(draws, side="right")


def too_few_weighted(count: int) -> ValueError:
    return ValueError(f"init='random' needs at least {count} rows of non-zero weight.")


def distinct_rows(n_samples: int, weights: Floats | None, count: int, rng: RandomState) -> Indices:
    """Weighted picks without replacement."""
    if weights is not None:
        if np.count_nonzero(weights) < count:
            raise too_few_weighted(count)
        return rng.choice(n_samples, count, replace=False, p=weights / weights.sum())
    if n_samples < count:
        raise too_few_weighted(count)
    # The same draws as `choice` makes, without its passes over all rows.
    chosen: dict[int, None] = {}
    while len(chosen) < count:
        picks = RowPicker(n_samples - len(chosen), None).pick(
            rng.random_sample(count - len(chosen))
        )
        if chosen:
            picks += (np.sort(list(chosen)) - np.arange(len(chosen))).searchsorted(picks, "right")
        chosen.update(dict.fromkeys(picks.tolist()))
    return np.array(list(chosen), np.intp)


def sample_rows(samples: Any, size: int, rng: RandomState) -> Any:
    """A uniform sample of the rows that have weight, or all the samples if those are too few.

    Its cost follows its own size, not that of the samples.
    """
    if size >= samples.n_weighted:
        return samples
    generator = np.random.default_rng(rng.randint(2**32, size=2, dtype=np.uint32))
    ranks = generator.choice(samples.n_weighted, size, replace=False, shuffle=False)
    return samples.pick_weighted(np.sort(ranks))
