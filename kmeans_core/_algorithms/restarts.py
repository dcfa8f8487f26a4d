"""The best of several starts."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from kmeans_core._algorithms.monitor import Monitor
from kmeans_core._typing import Init
from kmeans_core._warnings import warn


class HasCost(Protocol):
    @property
    def cost(self) -> float: ...


Attempt = TypeVar("Attempt", bound=HasCost)


def costs_less(attempt: HasCost, best: HasCost) -> bool:
    return attempt.cost < best.cost


def best_of(
    n_starts: int,
    attempt: Callable[[], Attempt],
    monitor: Monitor | None = None,
    beats: Callable[[Attempt, Attempt], bool] = costs_less,
) -> Attempt:
    """An attempt holds its place until a later one `beats` it, or a callback stops the fit."""
    best = attempt()
    for _ in range(n_starts - 1):
        if monitor is not None and monitor.stopped:
            break
        latest = attempt()
        best = latest if beats(latest, best) else best
        del latest  # a loser's memory is needed for the next
    return best


def count_starts(init: Init, n_init: int | str, *, if_random: int, if_greedy: int = 1) -> int:
    """The last two arguments say what "auto" means for each kind of seeding."""
    is_given = not isinstance(init, str) and not callable(init)
    if isinstance(n_init, str):
        return 1 if is_given else if_greedy if init in ("k-means++", "k-means||") else if_random
    if is_given and n_init > 1:
        warn(
            f"Explicit initial center position passed: running once instead of n_init={n_init}.",
            RuntimeWarning,
        )
    return 1 if is_given else n_init
