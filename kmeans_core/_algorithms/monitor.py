"""What users see of a running fit: the callback, verbose lines and the progress bar."""

from types import TracebackType
from typing import Self

from kmeans_core._engines.protocol import AnySamples, Engine
from kmeans_core._typing import Callback, Floats


class Monitor:
    """A context for one fit. It is false when nobody is watching, and then costs nothing."""

    def __init__(
        self, samples: AnySamples, callback: Callback | None, verbose: int, progress: bool
    ) -> None:
        self._samples = samples
        self._callback, self._verbose = callback, verbose
        self._bar = None
        self.stopped, self.wants_inertia = False, bool(verbose) or callback is not None
        if progress:
            from tqdm.auto import tqdm

            self._bar = tqdm()

    def __bool__(self) -> bool:
        return self.wants_inertia or self._bar is not None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._bar is not None:
            if error is None:
                self._bar.total = self._bar.n  # stopping early is finishing
            self._bar.close()

    def phase(self, name: str, n_steps: int) -> None:
        if self._bar is not None:
            self._bar.set_description(name, refresh=False)
            self._bar.reset(n_steps)

    def advance(self, n_steps: int = 1) -> None:
        if self._bar is not None:
            self._bar.update(n_steps)

    def say(self, line: str) -> None:
        if self._verbose:
            print(line)

    def step(self, number: int, centers: Floats, inertia: float) -> bool:
        """Report a finished step. True means stop."""
        self.advance()
        if self._callback is not None:
            self.stopped = bool(
                self._callback(number, self._samples.restore_columns(centers).copy(), inertia)
            )
        return self.stopped

    def observe(self, iteration: int, centers: Floats, engine: Engine) -> bool:
        """The observer of a Lloyd run."""
        wanted = self._verbose or (iteration and self._callback is not None)
        inertia = engine.samples.to_inertia(engine.cost()) if wanted else 0.0
        self.say(f"Iteration {iteration}, inertia {inertia}.")
        return iteration > 0 and self.step(iteration, centers, inertia)
