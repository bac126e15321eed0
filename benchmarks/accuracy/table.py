"""Markdown tables of figures that are averaged over seeds."""

from collections.abc import Iterable, Mapping

import numpy as np

Rows = dict[str, list[list[float]]]
"""For each row of a table, its values under each seed."""


def table(title: str, columns: Iterable[str], rows: Mapping[str, list[list[float]]]) -> str:
    head = [title, *columns]
    lines = [head, ["---"] * len(head)]
    for name, values in rows.items():
        cells = [name, *(f"{value:.3f}" for value in np.mean(values, axis=0))]
        lines.append(cells + [""] * (len(head) - len(cells)))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
