"""The manual's code and the examples run, and print what the manual says."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"```python\n(.*?)```", re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PRINTED = {
    "choosing_k": r"k = 4.*Uniform noise: None",
    "colors": r"32 colours: off by 6\.\d",
    "customers": r"k = 4.*channel = shop.*students': (0\.9|1).*nowhere: \[7\].*keeps (99|100)%",
    "embeddings": r"\[0, 0, 0, 0\]",
    "features": r"accuracy 0\.8\d.*accuracy 0\.9[6-9].*accuracy 0\.97",
    "four_bits": r"Even steps: relative error 0\.1[23].*codebooks: relative error 0\.0[67].*6 bits",
    "quickstart": r"kmeans_core +(inertia \S+ after \d+ iterations).*sklearn.cluster +\1",
    "segments": r"Unscaled: adjusted Rand index 0\.37.*Scaled: adjusted Rand index 0\.85",
    "six_points": r"cost 99\n.*cost 31.75\n.*cost 16\n$",
    "vector_index": r"ten results: (0\.9|1\.0).*Imbalance, where 1 is even: 1\.[01]",
    "wrong_tool": r"moons, KMeans: 0\.2\d.*moons, DBSCAN: 1\.00",
}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_code_in_the_manual(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(BLOCK.findall(page.read_text("utf-8")))
    assert "assert" in code
    exec(compile(code, f"the code in {page.name}", "exec"), {})


@pytest.mark.parametrize("example", sorted(ROOT.glob("docs/examples/*.py")), ids=lambda p: p.stem)
def test_examples(example, capsys, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: plt.gcf().canvas.draw())
    runpy.run_path(str(example))
    plt.close("all")
    assert re.search(PRINTED[example.stem], capsys.readouterr().out, re.DOTALL)
