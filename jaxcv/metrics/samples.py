"""Scores of generated samples against real ones, from their features. All sums are in float64."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

NEIGHBOURS = 3
BLOCK = 1024
NO_MODE = -1
# A mode is covered once it has this much of its due, so that a stray sample does not count.
LEAST_OF_DUE = 0.1


class Judged(NamedTuple):
    """What a judge sees in some samples."""

    features: np.ndarray
    modes: np.ndarray
    """The mode that each belongs to, or `NO_MODE`."""


@dataclasses.dataclass(frozen=True)
class SampleScores:
    metrics: dict[str, float]
    references: dict[str, dict[str, float]]
    """The same figures for held-out real data, and for noise."""
    judge: str
    mode_shares: dict[str, Any]

    def __getitem__(self, metric: str) -> float:
        return self.metrics[metric]

    def extras(self) -> dict[str, Any]:
        return {"references": self.references, "judge": self.judge, "mode_shares": self.mode_shares}

    def __str__(self) -> str:
        real, noise = (row["frechet"] for row in self.references.values())
        return (
            f"Fréchet distance {self['frechet']:.3g} (real {real:.3g}, noise {noise:.3g}), with"
            f" {self['modes']} of {len(self.mode_shares['mode'])} modes, on {self['examples']:,}"
            f" held-out examples, as judged by {self.judge}"
        )


def score_samples(samples: Judged, real: Judged, mode_count: int) -> dict[str, float]:
    """Distances depend on the number of samples, so they take as many as there are real ones."""
    made, true = samples.features[: len(real.modes)], real.features
    precision, recall = precision_recall(made, true)
    return {
        "frechet": frechet_distance(made, true),
        "kernel": kernel_distance(made, true),
        "precision": precision,
        "recall": recall,
        **mode_scores(samples.modes, real.modes, mode_count),
        "examples": len(true),
    }


def frechet_distance(first: np.ndarray, second: np.ndarray) -> float:
    """‖μ₁ − μ₂‖² + tr(Σ₁ + Σ₂ − 2(Σ₁Σ₂)^½) (Heusel et al. 2017).

    With Σ = RᵀR, the root's trace is the sum of the singular values of R₁R₂ᵀ. That is exact even
    with fewer samples than features.
    """
    means, roots = [], []
    for features in (first, second):
        means.append(features.mean(0, dtype=float))
        roots.append(np.linalg.qr(features - means[-1], mode="r") / np.sqrt(len(features) - 1))
    shared = np.linalg.svd(roots[0] @ roots[1].T, compute_uv=False).sum()
    spreads = sum(np.square(root).sum() for root in roots)
    return max(float(np.square(means[0] - means[1]).sum() + spreads - 2 * shared), 0.0)


def kernel_distance(first: np.ndarray, second: np.ndarray) -> float:
    """The unbiased MMD² under k(u, v) = (u·v/d + 1)³ (Bińkowski et al. 2018). It can be below 0."""

    def kernel(products: np.ndarray) -> np.ndarray:
        shifted = products / first.shape[1] + 1
        return shifted * shifted * shifted

    def total(left: np.ndarray, right: np.ndarray) -> float:
        return sum(kernel(block @ right.T).sum() for block in _blocks(left))

    def within(each: np.ndarray) -> float:
        pairs = len(each) * (len(each) - 1)
        return (total(each, each) - kernel(np.square(each).sum(1)).sum()) / pairs

    first, second = first.astype(float), second.astype(float)
    across = total(first, second) / (len(first) * len(second))
    return float(within(first) + within(second) - 2 * across)


def precision_recall(made: np.ndarray, real: np.ndarray) -> tuple[float, float]:
    """The share of each set inside the other's balls, which reach each point's third neighbour.

    Precision is that of the samples, and recall that of the real set (Kynkäänniemi et al. 2019).
    """
    made, real = made.astype(float), real.astype(float)

    def inside(points: np.ndarray, centres: np.ndarray) -> float:
        rank = min(NEIGHBOURS, len(centres) - 1)
        rows = (squared_distances(block, centres) for block in _blocks(centres))
        radii = np.concatenate([np.partition(row, rank, axis=1)[:, rank].copy() for row in rows])
        hits = [(squared_distances(block, centres) <= radii).any(1) for block in _blocks(points)]
        return float(np.concatenate(hits).mean())

    return inside(made, real), inside(real, made)


def mode_scores(made: np.ndarray, real: np.ndarray, count: int) -> dict[str, float]:
    """With p and q the samples' and the real shares of each mode, and of none:

    `modes` counts those covered, `mode_error` is Σ|p − q| / 2, and `on_mode` is the share in any.
    """
    shares, due = mode_shares(made, count), mode_shares(real, count)
    return {
        "modes": int(((shares > 0) & (shares >= LEAST_OF_DUE * due))[:-1].sum()),
        "mode_error": float(np.abs(shares - due).sum() / 2),
        "on_mode": float(1 - shares[-1]),
    }


def mode_shares(modes: np.ndarray, count: int) -> np.ndarray:
    """The last share is that of `NO_MODE`."""
    return np.bincount(modes % (count + 1), minlength=count + 1) / len(modes)


def matched_accuracy(categories: np.ndarray, modes: np.ndarray) -> float:
    """The agreement under the best one-to-one matching of categories to modes."""
    from scipy.optimize import linear_sum_assignment

    counts = np.zeros((categories.max() + 1, modes.max() + 2))
    np.add.at(counts, (categories, modes), 1)
    counts = counts[:, :-1]
    return float(counts[linear_sum_assignment(counts, maximize=True)].sum() / len(modes))


def squared_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.square(left).sum(1)[:, None] - 2 * left @ right.T + np.square(right).sum(1)


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + BLOCK] for start in range(0, len(rows), BLOCK)]
