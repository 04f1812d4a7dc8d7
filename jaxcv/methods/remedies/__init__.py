"""Remedies for imbalance, label noise and scarce data, around any classifier."""

from jaxcv.methods.remedies.learner import Balance, Correction, Remedied

__all__ = ["Balance", "Correction", "Remedied"]
