"""A table of what each mistake costs. Rows are true classes, and columns are predicted ones."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxcv.data.spreadsheets import Lines, readings
from jaxcv.errors import UserError


def cost_matrix(costs: Any, classes: Sequence[str]) -> np.ndarray:
    """From a CSV that names the classes along its top and side, or from an array in their order."""
    if isinstance(costs, str | Path):
        costs = _read(Path(costs).expanduser(), classes)
    matrix = np.asarray(costs, float)
    if matrix.shape != (len(classes),) * 2 or not np.isfinite(matrix).all():
        raise UserError(f"The costs must be {len(classes)} rows of {len(classes)} finite numbers.")
    return matrix


def _read(path: Path, classes: Sequence[str]) -> list[list[float]]:
    if not path.is_file():
        raise UserError(f"The table of costs {path} does not exist.")
    numbers = {name.casefold(): k for k, name in enumerate(classes)}
    numbers |= {name: k for k, name in enumerate(classes)}

    def number(cell: str) -> int | None:
        return numbers.get(cell, numbers.get(cell.casefold()))

    for lines in readings(path):
        for position, (line, cells) in enumerate(lines):
            named = [(number(cell), place) for place, cell in enumerate(cells)]
            columns = {k: place for k, place in named if k is not None}
            if len(columns) == len(classes):
                if sum(k is not None for k, _ in named) > len(classes) or not min(columns.values()):
                    raise UserError(
                        f"{path}, line {line}: name each class once, after a cell for the corner."
                    )
                return _rows(path, lines[position:], columns, number, classes)
    raise UserError(f"{path} has no header that names every class: {', '.join(classes)}.")


def _rows(
    path: Path, lines: Lines, columns: dict[int, int], number: Any, classes: Sequence[str]
) -> list[list[float]]:
    rows: dict[int, list[float]] = {}
    (_, header), *body = lines
    for line, cells in body:
        where, padded = f"{path}, line {line}", cells + [""] * max(columns.values())
        names = [cell for cell in padded[: min(columns.values())] if cell]
        if not names or (true := number(names[-1])) is None:
            continue
        if any(cells[len(header) :]):
            raise UserError(f"{where}: more cells than titles. Write decimals with a point.")
        if true in rows:
            raise UserError(f"{where}: the class '{classes[true]}' has two rows.")
        rows[true] = [
            _cost(padded[columns[k]] or "0" * (k == true), where) for k in range(len(classes))
        ]
    if missing := [name for k, name in enumerate(classes) if k not in rows]:
        raise UserError(f"{path} has no row for: {', '.join(missing)}.")
    return [rows[k] for k in range(len(classes))]


def _cost(cell: str, where: str) -> float:
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", cell):
        raise UserError(
            f"{where}: '{cell}' could have a decimal mark or a thousands separator. Drop the"
            " separator, or add a decimal place."
        )
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise UserError(f"{where}: a cost must be a plain number, not '{cell}'.")
    return value
