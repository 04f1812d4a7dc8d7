"""Estimating how labels went wrong, and which ones did."""

import dataclasses

import numpy as np

from jaxcv.data import Dataset
from jaxcv.data.spreadsheets import csv_text
from jaxcv.report.evidence import suspect_section
from jaxcv.report.run import matrix_section
from jaxcv.training import Classifier

# No label is taken to be impossible, whatever a few trusted images suggest.
LEAST_CHANCE = 1e-4


def corruption_matrix(true_labels: np.ndarray, noisy_probabilities: np.ndarray) -> np.ndarray:
    """Ĉᵢⱼ is the mean of p̂(j | x) over the examples of true class i (Hendrycks et al. 2018)."""
    members = np.eye(noisy_probabilities.shape[1])[true_labels]
    return members.T @ noisy_probabilities / np.maximum(members.sum(0), 1)[:, None]


def likelihoods(matrix: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each example and each true class i, Ĉᵢỹ: the chance of the label that it has."""
    return np.maximum(matrix.T[labels], LEAST_CHANCE).astype(np.float32)


def cleaned(noisy_probabilities: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The p for which p̂ = pĈ, by least squares, made a distribution again."""
    return normalised(np.maximum(noisy_probabilities @ np.linalg.pinv(matrix, 1e-2), LEAST_CHANCE))


def normalised(rows: np.ndarray) -> np.ndarray:
    return rows / rows.sum(1, keepdims=True)


@dataclasses.dataclass(frozen=True, eq=False)
class Audit:
    """Labels, beside a belief about each image's true class."""

    images: Dataset
    beliefs: np.ndarray
    matrix: np.ndarray | None = None
    """By default, the likeliest classes stand in for trusted ones."""

    def add_to(self, model: Classifier, truth: np.ndarray | None) -> None:
        """Give a model's run its suspects and, where the true labels are known, their precision."""
        labels, classes = self.images.labels, self.images.classes
        given = np.eye(len(classes), dtype=bool)[labels]
        others = np.where(given, -1, self.beliefs)
        doubts = others.max(1) - self.beliefs[given]
        order = np.argsort(-doubts, kind="stable")
        if truth is not None and (wrong := labels != truth).any():
            model.details["suspect_precision"] = float(wrong[order[: wrong.sum()]].mean())
        order = order[doubts[order] > 0]
        suspects, proposed = self.images[order], others.argmax(1)[order]
        rows = [
            (file, classes[label], classes[other], round(float(doubt), 6))
            for file, label, other, doubt in zip(
                suspects.files, suspects.labels, proposed, doubts[order], strict=True
            )
        ]
        model.files["suspects.csv"] = csv_text(["file", "label", "likelier", "doubt"], rows)
        matrix = self.matrix
        if matrix is None:
            matrix = corruption_matrix(self.beliefs.argmax(1), given)
        text = "The estimated share of each true class (row) that has each label (column)."
        cells = [[f"{share:.2f}" for share in row] for row in matrix]
        model.sections += [
            matrix_section("Corruption matrix", text, classes, cells, matrix),
            suspect_section(suspects, proposed, doubts[order]),
        ]
