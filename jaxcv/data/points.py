"""Mixtures of Gaussians in the plane, on which a GAN's modes can be seen and counted."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from jaxcv.data.dataset import Dataset, Part
from jaxcv.data.images import Images, row_digests
from jaxcv.errors import UserError

_ANGLES = 2 * np.pi * np.arange(8) / 8
MIXTURES = {
    "ring8": (np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), 0.01),
    "grid25": (2.0 * np.mgrid[-2:3, -2:3].reshape(2, -1).T, 0.05),
}
"""The centres and the deviation of each."""
TRAIN, TEST = 50_000, 10_000


class Points(Images):
    """Coordinates that stand where images otherwise do."""

    def __init__(self, coordinates: np.ndarray, names: Sequence[str] | None = None) -> None:
        self.coordinates = np.ascontiguousarray(coordinates, np.float32)
        headers = np.broadcast_to([1, 1, 0], (len(coordinates), 3))
        super().__init__(names or [str(index) for index in range(len(coordinates))], headers)

    @functools.cached_property
    def digests(self) -> np.ndarray:
        return row_digests(self.coordinates)

    def read(self, index: int, *, side: int | None = None) -> NoReturn:
        raise _no_pictures()

    def map(self, *arguments: Any, **options: Any) -> NoReturn:
        raise _no_pictures()

    def only(self, rows: np.ndarray) -> "Points":
        return Points(self.coordinates[rows], [self.names[row] for row in rows])


@dataclasses.dataclass(frozen=True)
class Coordinates:
    """The preparation that leaves points as they are."""

    def __call__(self, images: Images) -> np.ndarray:
        if not isinstance(images, Points):
            raise UserError("This model was trained on points, not on pictures.")
        return images.coordinates

    def describe(self) -> dict[str, Any]:
        return {"kind": "coordinates"}


def read_mixture(name: str) -> Dataset:
    """The same points every time, each labelled by its Gaussian."""
    centres, deviation = MIXTURES[name]
    labels = np.arange(TRAIN + TEST) % len(centres)
    noise = np.random.RandomState(0).normal(0, deviation, (len(labels), 2))
    parts = [Part.TRAIN] * TRAIN + [Part.TEST] * TEST
    return Dataset.of(name, Points(centres[labels] + noise), labels.astype(str).tolist(), parts)


def _no_pictures() -> UserError:
    return UserError("This data holds points, not pictures. Use the model gan.")
