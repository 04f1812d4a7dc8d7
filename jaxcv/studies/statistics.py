"""Intervals and tests for the scores of variants that saw the same seeds and folds."""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

LEVEL = 0.05


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    p_value: float
    """Two-sided, against a true mean of zero."""


@dataclasses.dataclass(frozen=True)
class Design:
    """How the scores came about: over seeds on one test set, or over (repeated) `folds`."""

    folds: int | None = None
    images: int | None = None
    """The number of distinct test images, if the scores are accuracies."""

    def mean(self, scores: np.ndarray) -> Estimate:
        return self._estimate(scores, [scores])

    def difference(self, first: np.ndarray, second: np.ndarray) -> Estimate:
        """The paired t-test, over folds with the correction of Nadeau and Bengio (2003).

        t = d̄ / √((1/J + n_test/n_train) · s²), with J − 1 degrees of freedom for J pairs. Folds
        share training data, so their scores are correlated. Seeds have no second term.
        """
        return self._estimate(first - second, [first, second])

    def _estimate(self, values: np.ndarray, sources: Sequence[np.ndarray]) -> Estimate:
        from scipy.special import stdtr, stdtrit

        mean, count = float(values.mean()), len(values)
        if count < 2:
            return Estimate(mean, math.nan, math.nan, math.nan)
        freedom: float = count - 1
        overlap = 1 / (self.folds - 1) if self.folds else 0
        error = math.sqrt((1 / count + overlap) * values.var(ddof=1))
        if error < 1e-12:
            # Scores that never vary would make one image's difference certain. What is left
            # uncertain is the choice of test images (Agresti and Caffo 2000).
            if self.images is None:
                return Estimate(mean, math.nan, math.nan, math.nan)
            shares = [(source.mean() * self.images + 1) / (self.images + 2) for source in sources]
            error = math.sqrt(sum(share * (1 - share) for share in shares) / (self.images + 2))
            freedom = math.inf
        reach = float(stdtrit(freedom, 1 - LEVEL / 2)) * error
        return Estimate(
            mean, mean - reach, mean + reach, float(2 * stdtr(freedom, -abs(mean) / error))
        )


def compare_pairs(
    scores: Mapping[str, np.ndarray], design: Design, *, baseline: str | None = None
) -> dict[tuple[str, str], Estimate]:
    """First minus second for all pairs, or for each variant against `baseline`, Holm-corrected.

    Testing against the winner alone would ignore that it was picked by these same scores.
    """
    if baseline is None:
        pairs = list(itertools.combinations(scores, 2))
    else:
        pairs = [(name, baseline) for name in scores if name != baseline]
    estimates = [design.difference(scores[first], scores[second]) for first, second in pairs]
    corrected = holm(np.array([estimate.p_value for estimate in estimates]))
    return {
        pair: estimate._replace(p_value=float(p_value))
        for pair, estimate, p_value in zip(pairs, estimates, corrected, strict=True)
    }


def holm(p_values: np.ndarray) -> np.ndarray:
    """p̃₍ᵢ₎ = max over j ≤ i of (m − j + 1) · p₍ⱼ₎, at most 1 (Holm 1979). A NaN stays one."""
    order = np.argsort(p_values)
    corrected = np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)
