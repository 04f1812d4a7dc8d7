"""Scores."""

from jaxcv.metrics.classification import Scores, log_loss, score, score_confusion, wilson_interval
from jaxcv.metrics.samples import (
    Judged,
    SampleScores,
    frechet_distance,
    kernel_distance,
    matched_accuracy,
    mode_scores,
    precision_recall,
    score_samples,
)

__all__ = [
    "Judged", "SampleScores", "Scores", "frechet_distance", "kernel_distance", "log_loss",
    "matched_accuracy", "mode_scores", "precision_recall", "score", "score_confusion",
    "score_samples", "wilson_interval",
]  # fmt: skip
