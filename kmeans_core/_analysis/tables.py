"""A small table that needs no data frame library."""

from html import escape
from typing import Any

import numpy as np

MOST_COLUMNS_SHOWN = 30
LONGEST_CELL = 40


class Columns(dict[str, np.ndarray]):
    """A dict of equally long arrays that prints as a table.

    `pandas.DataFrame(table)` and `polars.DataFrame(table)` convert it.
    """

    def _cells(self, names: list[str]) -> list[list[str]]:
        """These columns as text, each with its name first, and one that stands for the rest."""
        cells = [column_as_text([name, *self._shown(name)]) for name in names]
        if len(self) > len(names):
            cells.append([f"({len(self) - len(names)} more)"] + ["..."] * (len(cells[0]) - 1))
        return cells

    def _shown(self, name: str) -> list[Any]:
        return self[name].tolist()

    def _as_lines(self, names: list[str]) -> list[str]:
        padded = [
            [cell.rjust(max(map(len, cells))) for cell in cells] for cells in self._cells(names)
        ]
        return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]

    def __repr__(self) -> str:
        return "\n".join(self._as_lines(list(self)[:MOST_COLUMNS_SHOWN]))

    def _repr_html_(self) -> str:
        rows = [
            "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
            for number, row in enumerate(
                zip(*self._cells(list(self)[:MOST_COLUMNS_SHOWN]), strict=True)
            )
            for tag in ["td" if number else "th"]
        ]
        # The classes keep notebooks from reading dollar signs as mathematics.
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>'


def column_as_text(values: list[Any]) -> list[str]:
    """Numbers that differ only in their later digits, such as years, get more of those."""
    numbers = [value for value in values if isinstance(value, float) and np.isfinite(value)]
    span, largest = (max(numbers) - min(numbers), max(map(abs, numbers))) if numbers else (0, 0)
    if not 1e-10 * largest < span < largest / 100:
        return list(map(as_text, values))
    digits = 3 + int(np.log10(largest / span))
    return [
        f"{value:.{digits}g}" if isinstance(value, float) else as_text(value) for value in values
    ]


def as_text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if 1e4 <= abs(cell) < 1e7 else f"{cell:.4g}"
    text = str(cell) if str(cell).isprintable() else repr(str(cell))
    return text if len(text) <= LONGEST_CELL else text[: LONGEST_CELL - 3] + "..."
