"""Timing one call, and running a function in a process of its own."""

import pickle
import re
import subprocess
import sys
import tempfile
import time
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

BUDGET_SECONDS = 1.0
MAX_REPEATS = 2000


class Timing(NamedTuple):
    seconds: float
    extra_mb: float
    result: Any


def _status_mb(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def best_time(call, budget=BUDGET_SECONDS):
    """The least time over as many runs as fit the budget, and the first run's peak memory."""
    linux = sys.platform == "linux"
    if linux:
        Path("/proc/self/clear_refs").write_text("5")  # restart the peak
    before, extra, times = _status_mb("VmRSS") if linux else 0, float("nan"), []
    while len(times) < MAX_REPEATS and sum(times) < budget * (1 if len(times) > 1 else 5):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        if linux and len(times) == 1:
            extra = _status_mb("VmHWM") - before
    return Timing(min(times), extra, result)


def in_own_process(function, *arguments, python=sys.executable):
    """Call a function of a module in this folder. Thread pools of two libraries must not meet."""
    module = Path(sys.modules[function.__module__].__file__).stem
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "call.pickle"
        file.write_bytes(pickle.dumps((module, function.__name__, arguments)))
        subprocess.run([python, __file__, file], check=True)
        return pickle.loads(file.read_bytes())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    file = Path(sys.argv[1])
    module, name, arguments = pickle.loads(file.read_bytes())
    file.write_bytes(pickle.dumps(getattr(import_module(module), name)(*arguments)))
