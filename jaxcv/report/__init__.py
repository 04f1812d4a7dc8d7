"""Plots and HTML pages, from plain tables and arrays."""

from jaxcv.report.page import Table, embed
from jaxcv.report.run import class_table, run_page
from jaxcv.report.study import study_page
from jaxcv.report.tables import to_latex, to_markdown, to_text

__all__ = [
    "Table",
    "class_table",
    "embed",
    "run_page",
    "study_page",
    "to_latex",
    "to_markdown",
    "to_text",
]
