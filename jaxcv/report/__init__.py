"""Plots and HTML pages, from plain tables and arrays."""

from jaxcv.report.charts import labelled_strips
from jaxcv.report.evidence import augmented_sheet
from jaxcv.report.generator import generator_sections, image_strips, point_strips
from jaxcv.report.page import Section, Table, embed
from jaxcv.report.run import classifier_sections, run_page, score_table
from jaxcv.report.samples import Samples
from jaxcv.report.study import study_page
from jaxcv.report.tables import to_latex, to_markdown, to_text

__all__ = [
    "Samples",
    "Section",
    "Table",
    "augmented_sheet",
    "classifier_sections",
    "embed",
    "generator_sections",
    "image_strips",
    "labelled_strips",
    "point_strips",
    "run_page",
    "score_table",
    "study_page",
    "to_latex",
    "to_markdown",
    "to_text",
]
