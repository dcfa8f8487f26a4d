"""Every public name has a full docstring, whose example runs, and is in the reference."""

import doctest
import inspect
import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import kmeans_core
from kmeans_core import _functions, plot

WRITER = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "write_reference.py"))
ENTRIES = {name: found for _, name, found in WRITER["entries"]()}


def test_the_page_is_current_and_whole():
    assert WRITER["PAGE"].read_text("utf-8") == WRITER["reference"]()
    assert set(kmeans_core.__all__) <= ENTRIES.keys()


@pytest.mark.parametrize("name", ENTRIES)
def test_docstring_names_its_parameters_and_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    found, docstring = ENTRIES[name], inspect.getdoc(ENTRIES[name])
    if WRITER["call_of"](name, found):
        heads = re.findall(r"^\S[^:\n]*", docstring.partition("\nParameters\n")[2], re.MULTILINE)
        named = set(re.findall(r"\w+", " ".join(heads)))
        assert inspect.signature(found).parameters.keys() - {"self"} <= named
    names = {public: getattr(kmeans_core, public) for public in kmeans_core.__all__}
    example = doctest.DocTestParser().get_doctest(
        docstring, names | {"np": np, "plot": plot}, name, None, 0
    )
    reports = []
    failed, attempted = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(
        example, out=reports.append
    )
    plt.close("all")
    assert attempted and not failed, "".join(reports)


def test_the_overloads_of_k_means_have_all_its_options():
    others = {"X", "n_clusters", "return_n_iter"}
    options = inspect.signature(kmeans_core.k_means).parameters.keys() - others
    assert options == _functions.FitOptions.__annotations__.keys()
