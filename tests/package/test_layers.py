"""Imports and includes point only downward."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE, SOURCES = ROOT / "kmeans_core", ROOT / "src"
# From the bottom up. A module may import from its own layer and from those before it.
LAYERS = [
    "_version _typing _defaults _warnings _machine _memory _random _backend _threads _config",
    "_metrics _parameters",
    "_data",
    "_engines.protocol",
    "_engines.cpu",
    "_engines.dask",
    "_algorithms",
    "_functions _features _copying _storage _onnx _patching",
    "_estimator",
    "_kmeans _minibatch _bisecting _balanced",
    "_loading _analysis",
    "_palette plot",
]
KERNEL_USERS = ("_threads", "_config", "_metrics", "_data", "_engines")
DEFINITION = re.compile(
    r"^(?:cdef class|cdef struct|cdef enum|cdef union|ctypedef fused|class|def) (\w+)"
    r"|^cdef [^(=\n]*?(\w+)(?:\(| =)",
    re.MULTILINE,
)
PROSE = re.compile(r'#.*|"""[\s\S]*?"""|"[^"\n]*"')

pytestmark = pytest.mark.skipif(not SOURCES.exists(), reason="needs the sources")


def layer_of(module):
    (layer,) = (
        number
        for number, names in enumerate(LAYERS)
        if any(f"{module}.".startswith(f"{name}.") for name in names.split())
    )
    return layer


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("kmeans_core"):
            for alias in node.names:
                yield f"{node.module}.{alias.name}".removeprefix("kmeans_core.")


def test_imports_point_downward():
    # The one way up: a `Choice` can draw itself.
    allowed, checked = {("_analysis.choose_k", "plot.elbow")}, 0
    for path in PACKAGE.rglob("*.py"):
        module = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
        for imported in [] if path.stem == "__init__" else imports_of(path):
            if (module, imported) not in allowed and not imported.startswith("_kernels"):
                assert layer_of(imported) <= layer_of(module), f"{module} imports {imported}"
                checked += 1
            assert imported != "_backend.kernels" or module.startswith(KERNEL_USERS), module
    assert checked > 100


def test_includes_use_only_those_above_them():
    order = re.findall(r'^include "(.*)"', (SOURCES / "kernels.pyx").read_text("utf-8"), re.M)
    assert sorted(order) == sorted(
        p.relative_to(SOURCES).as_posix() for p in SOURCES.rglob("*.pxi")
    )
    code = [PROSE.sub("", (SOURCES / name).read_text("utf-8")) for name in order]
    defined = [{a or b for a, b in DEFINITION.findall(text)} for text in code]
    assert sum(map(len, defined)) > 200
    for place, name in enumerate(order):
        # A call, a class or a constant. Lower-case words on their own are local names.
        used = set(re.findall(r"(?<![.\w])([A-Z]\w*|\w+(?=\())", code[place]))
        methods = set(re.findall(r"^    +c?def .*?(\w+)\(", code[place], re.M))
        assert not (used - methods) & set().union(*defined[place + 1 :]), name
