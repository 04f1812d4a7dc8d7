"""A table as plain text, Markdown or LaTeX. Cells stay text in each."""

import re
from collections.abc import Callable

from jaxcv.report.page import Table, cell_text

LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def to_text(table: Table) -> str:
    return "".join("  ".join(line).rstrip() + "\n" for line in _aligned(table, str))


def to_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_<>|$&~]|\](?=\()", r"\\\g<0>", text)

    header, *rows = _aligned(table, escape)
    rule = ["-" * len(header[0]), *("-" * (len(cell) - 1) + ":" for cell in header[1:])]
    return "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *rows))


def to_latex(table: Table) -> str:
    lines = _aligned(table, lambda text: text.translate(str.maketrans(LATEX)))
    header, *rows = (" & ".join(line) + r" \\" for line in lines)
    start = rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}"
    return "\n".join(
        [start, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", "\\end{tabular}\n"]
    )


def _aligned(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    lines = [
        [escape(" ".join(cell_text(cell).split())) for cell in line]
        for line in (table.header, *table.rows)
    ]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    return [[line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in lines]
