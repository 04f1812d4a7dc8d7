"""Scores."""

from jaxcv.metrics.classification import (
    Scores,
    describe_metrics,
    log_loss,
    score,
    score_confusion,
    wilson_interval,
)

__all__ = ["Scores", "describe_metrics", "log_loss", "score", "score_confusion", "wilson_interval"]
