"""Run the examples and save their pictures: python docs/draw_pictures.py"""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parent

plt.switch_backend("agg")
plt.show = lambda: None
for example in sorted((DOCS / "examples").glob("*.py")):
    runpy.run_path(str(example))
    if plt.get_fignums():
        plt.savefig(DOCS / "pictures" / f"{example.stem}.png", dpi=80)
    plt.close("all")
