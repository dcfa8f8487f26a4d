"""Write api.md from the docstrings: python docs/write_reference.py"""

import inspect
import re
from pathlib import Path

import kmeans_core
from kmeans_core import plot

PAGE = Path(__file__).with_name("api.md")
OPENING = """# API

This page is written from the docstrings, which `help` also shows. The examples take for granted
`import numpy as np`, `from kmeans_core import *` and `from kmeans_core import plot`.
"""
SECTIONS = {
    "Estimators": "KMeans MiniBatchKMeans BisectingKMeans BalancedKMeans load",
    "Functions": "k_means kmeans_plusplus assign update kmeans_1d Breaks lloyd_steps Step",
    "Judging and explaining": "choose_k Choice silhouette_samples silhouette_score describe "
    "Description representatives stability align",
    "Setting up": "patch_sklearn unpatch_sklearn show_config InvalidParameterError",
}
SHARED_METHODS = "predict transform score fit_predict fit_transform align_to save"
OWN_METHODS = "fit partial_fit predict from_centers plot"


def entries():
    """(section, name, object) for everything public."""
    for section, names in SECTIONS.items():
        for name in names.split():
            yield section, name, (found := getattr(kmeans_core, name))
            for method in OWN_METHODS.split() if inspect.isclass(found) else ():
                if method in vars(found):
                    yield section, f"{name}.{method}", getattr(found, method)
        for method in SHARED_METHODS.split() if section == "Estimators" else ():
            yield "Methods of every estimator", method, getattr(kmeans_core.KMeans, method)
    for name in plot.__all__:
        yield "Plots", f"plot.{name}", getattr(plot, name)


def call_of(name, found):
    if inspect.isclass(found) and not hasattr(found, "fit"):
        return ""
    parameters = inspect.signature(found).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return f"`{name}{inspect.Signature(plain)}`\n\n"


def as_markdown(docstring):
    text, *sections = re.split(r"\n\n(\w+)\n-+\n", docstring)
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            text += f"\n\n```pycon\n{body}\n```"
            continue
        text += f"\n\n**{title}**\n"
        for head, description in re.findall(r"^(\S.*)((?:\n .*)*)", body, re.MULTILINE):
            names, _, kind = head.partition(" : ")
            details = [f"({kind})"] * bool(kind) + description.split()
            text += "\n" + " ".join([f"- `{names}`", *details])
    return text


def reference():
    parts, last_section = [OPENING], None
    for section, name, found in entries():
        parts += [f"## {section}\n"] * (section != last_section)
        parts.append(f"### {name}\n\n{call_of(name, found)}{as_markdown(inspect.getdoc(found))}\n")
        last_section = section
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
