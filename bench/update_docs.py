"""Put the last run's tables and charts in the docs: python bench/update_docs.py

The table of a script that was not run stays as it is.
"""

import json
import re
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt
from report import markdown, speedups, table
from suites import SUITES
from workloads import CACHE

from kmeans_core.plot import colors

DOCS = Path(__file__).parent.parent / "docs"
CHARTED = ["iterate", "fit", "seed"]
# (least, geometric mean)
TARGETS = {
    "iterate": (3, 7),
    "fit": (4, 16),
    "seed": (5, 35),
    "sparse": (5, 12),
    **dict.fromkeys(["predict", "assign", "score", "transform"], (1.5, 3)),
    "index": (2, 3),
    "small": (4, 6),
    "one-row": (10, 10),
    **dict.fromkeys(["sweep", "restarts", "refine"], (1, 1)),
    "bisecting": (3, 5),
    "minibatch": (3, 3),
    "stream": (5, 5),
    "cosine": (3, 3),
    "silhouette": (4, 10),
    "line": (2, 2),
    **dict.fromkeys(["balanced", "choose"], (10, 10)),
}


def share_faiss_searches(results):
    """One faiss search stands in for three calls, so its best time serves them all."""
    suites = [results[name] for name in ("predict", "assign", "score")]
    for workload in suites[0]:
        best = min((rows[workload]["faiss"] for rows in suites), key=lambda run: run[""]["seconds"])
        for rows in suites:
            rows[workload]["faiss"] = best


def summary(results):
    lines = []
    for name, suite in SUITES.items():
        ratios, (least, mean) = speedups(results[name]).values(), TARGETS[name]
        found = min(ratios), geometric_mean(ratios)
        verdict = "met" if found[0] >= least and found[1] >= mean else "**missed**"
        figures = [f"{ratio:.1f}" for ratio in found]
        lines.append([suite.title, ", ".join(suite.peers), *figures, f"{least} / {mean}", verdict])
    return markdown(["call", "peers", "least", "geometric mean", "target", ""], lines)


def draw_speed(results):
    _, axes = plt.subplots(1, len(CHARTED), figsize=(11, 4.6), sharey=True, layout="constrained")
    for ax, name in zip(axes, CHARTED, strict=True):
        ratios = speedups(results[name])
        ax.bar_label(ax.barh(list(ratios), ratios.values(), color=colors(0)), fmt=" %.1f")
        ax.axvline(1, color=colors(1))
        ax.set(title=SUITES[name].title, xlabel="times as fast as the fastest peer")
        ax.margins(x=0.15)
    axes[0].invert_yaxis()
    plt.savefig(DOCS / "pictures" / "speed.png", dpi=90)


def draw_quality(methods):
    _, ax = plt.subplots(figsize=(7, 4), layout="constrained")
    for method, found in methods.items():
        place = found["seconds"], 100 * found["mean"]
        ax.scatter(*place, color=colors(int(not method.startswith("kmeans_core"))))
        ax.annotate(method, place, (0, 6), textcoords="offset points", ha="center", size=9)
    ax.set(xscale="log", xlabel="seconds for all problems", ylabel="mean excess over best known, %")
    ax.margins(0.15)
    plt.savefig(DOCS / "pictures" / "quality.png", dpi=90)


if __name__ == "__main__":
    results = json.loads((CACHE / "results.json").read_text())
    share_faiss_searches(results)
    blocks = {path.stem: path.read_text() for path in CACHE.glob("*.md")}
    blocks["summary"] = summary(results)
    blocks["suites"] = "\n".join(table(name, results[name]) for name in SUITES)
    page = DOCS / "benchmarks.md"
    page.write_text(
        re.sub(
            r"<!-- (\w+) -->.*?<!-- end -->",
            lambda found: (
                f"<!-- {found[1]} -->\n\n{blocks[found[1]].strip()}\n\n<!-- end -->"
                if found[1] in blocks
                else found[0]
            ),
            page.read_text(),
            flags=re.DOTALL,
        )
    )
    draw_speed(results)
    if (CACHE / "quality.json").exists():
        draw_quality(json.loads((CACHE / "quality.json").read_text()))
