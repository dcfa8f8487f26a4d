"""Results as Markdown tables."""

import math
from statistics import geometric_mean

from suites import OURS, SUITES
from workloads import CACHE


def duration(seconds):
    if seconds == math.inf:
        return "not matched"
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size or unit == "µs":
            return f"{seconds / size:.3g} {unit}"


def our_run(row, peer):
    """Our one run, or of several settings the quickest that matches the peer's inertia."""
    if "" in row[OURS]:
        return "", row[OURS][""]
    matching = [
        item for item in row[OURS].items() if item[1]["inertia"] <= row[peer][""]["inertia"]
    ]
    unmatched = "", dict(seconds=math.inf, mb=math.nan, inertia=math.nan)
    return min(matching, key=lambda item: item[1]["seconds"], default=unmatched)


def closest_peer(row):
    """(speed-up, peer) for the peer against which we gain least."""
    return min(
        (row[peer][""]["seconds"] / our_run(row, peer)[1]["seconds"], peer)
        for peer in row
        if peer != OURS
    )


def speedups(rows):
    return {
        name: closest_peer(row)[0] for name, row in rows.items() if OURS in row and len(row) > 1
    }


def markdown(header, lines):
    return "\n".join(
        "| " + " | ".join(line) + " |" for line in [header, ["---"] * len(header), *lines]
    )


def publish(name, text):
    """Print a table, and keep it for `update_docs.py`."""
    CACHE.mkdir(parents=True, exist_ok=True)
    (CACHE / f"{name}.md").write_text(text)
    print(text, flush=True)


def table(name, rows):
    ratios = speedups(rows)
    if not ratios:
        return f"### {SUITES[name].title}\n\nNo comparison could be run.\n"
    peers = [peer for peer in SUITES[name].peers if any(peer in row for row in rows.values())]
    lines = []
    for workload, ratio in ratios.items():
        row = rows[workload]
        peer = closest_peer(row)[1]
        setting, ours = our_run(row, peer)
        theirs = row[peer][""]
        cells = {"workload": workload, OURS: duration(ours["seconds"])}
        cells |= {p: duration(row[p][""]["seconds"]) if p in row else "" for p in peers}
        cells["speed-up"] = f"**{ratio:.1f}**"
        if theirs["inertia"] is not None:
            cells["inertia / peer's"] = f"{ours['inertia'] / theirs['inertia']:.4f}"
        cells["peak MB, ours / peer's"] = f"{ours['mb']:.0f} / {theirs['mb']:.0f}"
        if "" not in row[OURS]:
            cells["setting"] = setting
        lines.append(list(cells.values()))
    least = min(ratios.values())
    mean = geometric_mean(ratios.values()) if least else 0
    return (
        f"### {SUITES[name].title}\n\n{markdown(list(cells), lines)}\n\n"
        f"Least speed-up {least:.1f}, geometric mean {mean:.1f}.\n"
    )
