"""Labels made wrong on purpose, for experiments."""

import dataclasses
from typing import NamedTuple, Self

import numpy as np

from jaxcv.data.dataset import Dataset
from jaxcv.errors import UserError

KINDS = ("uniform", "flip")


class Corruption(NamedTuple):
    """`share` of the labels become any other class, or with "flip" the next class in order."""

    kind: str
    share: float

    @classmethod
    def parse(cls, text: str) -> Self:
        kind, _, number = (piece.strip() for piece in text.lower().partition(":"))
        try:
            share = float(number)
        except ValueError:
            share = -1
        if kind not in KINDS or not 0 <= share <= 1:
            raise UserError(
                "The corruption must be none, or uniform or flip with a share from 0 to 1, as in"
                f" flip:0.4, not '{text}'."
            )
        return cls(kind, share)

    def __call__(self, dataset: Dataset, seed: int) -> Dataset:
        random, count = np.random.RandomState([seed, 1]), len(dataset.classes)
        chosen = random.permutation(len(dataset))[: round(self.share * len(dataset))]
        labels = dataset.labels.copy()
        labels[chosen] += 1 if self.kind == "flip" else random.randint(1, count, len(chosen))
        return dataclasses.replace(dataset, labels=labels % count)
