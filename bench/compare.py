"""Compare kmeans_core with its peers, each in its own process, and check the answers.

python bench/compare.py [--data FOLDER] [suite ...]
"""

import argparse
import json
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from report import table
from suites import MODULES, OURS, SUITES
from timing import best_time, in_own_process
from workloads import CACHE, load

# float32 peers mislabel near ties, so their runs from a shared start drift a little from ours.
SHARED_START_TOLERANCE = 0.01
SECONDS_FOR_MORE_PROCESSES = 60
# These cannot share an environment with the others.
APART = ("scikit-learn-1.8", "k-means-constrained")


def time_suite(name, library, chosen, folder):
    """{workload: {setting: Timing}} for one library."""
    timings = {}
    for workload in chosen:
        calls = SUITES[name].maker(library, load(workload.data, folder), workload.k)
        if isinstance(calls, dict):
            timings[workload] = {setting: best_time(call, 0.2) for setting, call in calls.items()}
        elif calls:
            timings[workload] = {"": best_time(calls)}
    return timings


def best_of_processes(name, library, chosen, folder, python):
    """faiss's times differ by a factor of two between processes, so it gets up to three."""
    runs, start = [], time.monotonic()
    for _ in range(3 if library == "faiss" else 1):
        runs.append(in_own_process(time_suite, name, library, chosen, folder, python=python))
        if time.monotonic() - start > SECONDS_FOR_MORE_PROCESSES:
            break
    return {
        workload: {
            setting: min((run[workload][setting] for run in runs), key=lambda t: t.seconds)
            for setting in settings
        }
        for workload, settings in runs[0].items()
    }


def mean_inertia(X, result, metric):
    import kmeans_core  # not at the top, because peers' processes import this module too

    if isinstance(result, dict):
        return result["inertia"]
    sets = result if isinstance(result, list) else [result]
    if not isinstance(sets[0], np.ndarray):
        return None
    return float(np.mean([kmeans_core.assign(X, c, metric=metric)[1].sum() for c in sets]))


def available(suite, folder):
    for workload in suite.workloads:
        try:
            load(workload.data, folder)
            yield workload
        except OSError as error:
            print(f"skipping {workload}: {error}", file=sys.stderr)


def interpreters(suite, options):
    for library in (OURS, *suite.peers):
        if options.only and library not in options.only:
            continue
        if library in APART:
            if options.other_python:
                yield library, options.other_python
        elif find_spec(MODULES[library].partition(".")[0]):
            yield library, sys.executable
        else:
            print(f"skipping {library}: not installed", file=sys.stderr)


def run_suite(name, options, rows):
    """Fill rows[workload][library][setting] with seconds, memory and inertia."""
    chosen = [w for w in available(SUITES[name], options.data) if options.match in str(w)]
    metric = "cosine" if name == "cosine" else "euclidean"
    for library, python in interpreters(SUITES[name], options):
        timings = best_of_processes(name, library, chosen, options.data, python)
        for workload, settings in timings.items():
            X = load(workload.data, options.data)
            rows.setdefault(str(workload), {})[library] = {
                setting: dict(
                    seconds=t.seconds, mb=t.extra_mb, inertia=mean_inertia(X, t.result, metric)
                )
                for setting, t in settings.items()
            }


def wrong_answers(rows):
    for workload, row in rows.items():
        if OURS in row and "scikit-learn" in row:
            ratio = row[OURS][""]["inertia"] / row["scikit-learn"][""]["inertia"]
            if abs(ratio - 1) > SHARED_START_TOLERANCE:
                yield f"{workload}: inertia is {ratio:.4f} of scikit-learn's from the same start"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=list(SUITES), help=", ".join(SUITES))
    parser.add_argument("--data", type=Path, help="folder with the data sets' .npz files")
    parser.add_argument("--other-python", help="an interpreter with other-requirements.txt")
    parser.add_argument("--results", type=Path, default=CACHE / "results.json")
    parser.add_argument("--match", default="", help="run only workloads whose name has this")
    parser.add_argument("--only", action="append", help="rerun this library, keep the others")
    options = parser.parse_args()
    results = json.loads(options.results.read_text()) if options.results.exists() else {}
    options.results.parent.mkdir(parents=True, exist_ok=True)
    for name in options.suites:
        rows = results[name] = results.get(name, {}) if options.only else {}
        run_suite(name, options, rows)
        options.results.write_text(json.dumps(results, indent=1))
        print(table(name, rows), flush=True)
    if "iterate" in options.suites:
        sys.exit("\n".join(wrong_answers(results["iterate"])) or None)


if __name__ == "__main__":
    main()
