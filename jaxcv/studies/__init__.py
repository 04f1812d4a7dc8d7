"""Learners × seeds × folds, and their statistics."""

from jaxcv.studies.runner import run_study
from jaxcv.studies.statistics import Design, compare_pairs
from jaxcv.studies.study import Study
from jaxcv.studies.tuning import Variant

__all__ = ["Design", "Study", "Variant", "compare_pairs", "run_study"]
