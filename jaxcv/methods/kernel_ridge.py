"""Kernel ridge classification on features, calibrated on its own leave-one-out predictions."""

import dataclasses
import time
from pathlib import Path
from typing import Any

import numpy as np

from jaxcv.data import Dataset, Preparation
from jaxcv.data.unlabelled import all_inputs, with_inferred_labels
from jaxcv.features import Features
from jaxcv.methods.self_training import self_trained
from jaxcv.training import Classifier, checkpoints

CHUNK = 2048


@dataclasses.dataclass(frozen=True)
class KernelRidge:
    """Minimise ‖Y − Kα‖² + λ·αᵀK₀α, for one-hot Y and k(u, v) = exp(−γ‖u − v‖²).

    K is the kernel between examples and centres, and K₀ that among centres. With every example
    as a centre this is exact; beyond `centres` examples, a random subset keeps the time linear
    (Smola and Schölkopf 2000). Inputs are the features' square roots, with each block of features
    scaled to an equal share of a total variance of 1. Unlabelled images join in with the labels
    that self-training gives them.
    """

    features: Features
    gamma: float = 0.5
    penalty: float = 0.003
    centres: int = 4000
    uses_pool: bool = True

    def preparation_for(self, train: Dataset) -> Preparation:
        return self.features

    def describe(self, train: Dataset) -> dict[str, Any]:
        settings = {"gamma": self.gamma, "penalty": self.penalty, "centres": self.centres}
        return settings | {"self_training": bool(self.uses_pool and train.pool) or None, "code": ""}

    def fit(self, train: Dataset, seed: int, folder: Path | None = None) -> Classifier:
        train = train if self.uses_pool else dataclasses.replace(train, pool=())
        inputs, rows = all_inputs(train, self.features)
        roots, known = np.sqrt(inputs[rows]), len(train)
        started = time.perf_counter()
        widths = self.features.blocks()
        spreads = np.add.reduceat(roots.var(0, dtype=float), np.cumsum([0, *widths[:-1]]))
        scale = np.repeat(np.sqrt(self.gamma / len(widths) / np.where(spreads, spreads, 1)), widths)
        points = roots * scale.astype(np.float32)
        if train.pool:
            train = with_inferred_labels(train, self_trained(points, train.labels, seed))
        distinct = np.unique(train.digests, return_index=True)[1]
        centres = points[np.random.RandomState(seed).permutation(distinct)[: self.centres]]
        targets = np.eye(len(train.classes))[train.labels]
        prior = targets.mean(0)
        weights, held_out = self._solve(points, centres, targets - prior, train.groups)
        sharpness = _calibrate(held_out[:known] + prior, targets[:known])
        arrays = {
            "scale": scale.astype(np.float32),
            "centres": centres,
            "weights": sharpness * weights,
            "bias": sharpness * prior,
        }
        return KernelModel(
            arrays,
            classes=train.classes,
            preparation=self.features,
            parameter_count=weights.size,
            seconds={"train": time.perf_counter() - started},
        )

    def load(self, folder: Path, classes: tuple[str, ...], preparation: Preparation) -> Classifier:
        arrays = checkpoints.restore(folder, checkpoints.FINAL)[0]
        return KernelModel(arrays, classes=classes, preparation=preparation)

    def _solve(
        self, points: np.ndarray, centres: np.ndarray, targets: np.ndarray, groups: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """α, and each example's output had its group g been left out: y − (I − H_gg)⁻¹(y − ŷ)."""
        from scipy import linalg

        order = np.argsort(groups, kind="stable")
        members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
        chunks: list[list[np.ndarray]] = [[] for _ in range(len(points) // CHUNK + 1)]
        for rows, end in zip(members, np.cumsum([len(rows) for rows in members]), strict=True):
            chunks[(end - 1) // CHUNK].append(rows)
        chunks = [chunk for chunk in chunks if chunk]

        normal, pull = self.penalty * _kernel(centres, centres), np.zeros((len(centres), 1))
        for rows in map(np.concatenate, chunks):
            kernel = _kernel(points[rows], centres)
            normal += kernel.T @ kernel
            pull = pull + kernel.T @ targets[rows]
        # Two centres may be all but the same.
        normal[np.diag_indices_from(normal)] += 1e-13 * np.trace(normal)
        factor = linalg.cholesky(normal, lower=True, overwrite_a=True)
        weights = linalg.cho_solve((factor, True), pull)

        held_out = np.empty_like(targets)
        for chunk in chunks:
            kernel = _kernel(points[np.concatenate(chunk)], centres)
            fitted, whitened = (
                kernel @ weights,
                linalg.solve_triangular(factor, kernel.T, lower=True).T,
            )
            cuts = np.cumsum([len(rows) for rows in chunk[:-1]], dtype=int)
            for rows, own, outputs in zip(
                chunk, np.split(whitened, cuts), np.split(fitted, cuts), strict=True
            ):
                errors = np.linalg.solve(np.eye(len(rows)) - own @ own.T, targets[rows] - outputs)
                held_out[rows] = targets[rows] - errors
        return weights, held_out


@dataclasses.dataclass(eq=False, repr=False)
class KernelModel(Classifier):
    arrays: checkpoints.Arrays

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        from scipy.special import softmax

        points = np.sqrt(inputs) * self.arrays["scale"]
        chunks = np.split(points, range(CHUNK, len(points), CHUNK))
        logits = [
            _kernel(chunk, self.arrays["centres"]) @ self.arrays["weights"] for chunk in chunks
        ]
        return softmax(np.concatenate(logits) + self.arrays["bias"], axis=1)

    def save(self, folder: Path) -> None:
        checkpoints.save(folder, checkpoints.FINAL, self.arrays, {"model": "kernel ridge"})


def _kernel(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    points, centres = points.astype(float), centres.astype(float)
    exponents = 2 * points @ centres.T
    exponents -= np.square(points).sum(1)[:, None]
    exponents -= np.square(centres).sum(1)
    return np.exp(exponents, out=exponents)


def _calibrate(outputs: np.ndarray, targets: np.ndarray) -> float:
    """The factor on the outputs whose softmax has the least log loss (Guo et al. 2017).

    As in Platt's (1999) scaling, targets allow for one unseen mistake, so that it stays finite.
    """
    from scipy import optimize, special

    doubt = 1 / (len(targets) + 2)
    smoothed = (1 - doubt) * targets + doubt * (1 - targets) / (targets.shape[1] - 1)

    def loss(factor: float) -> float:
        return -np.sum(smoothed * special.log_softmax(factor * outputs, axis=1))

    return optimize.minimize_scalar(loss, bounds=(0.01, 100)).x
