"""The rotation expansion of Liu and An 2020."""

import numpy as np

from jaxcv.data.dataset import Dataset, Part
from jaxcv.data.images import ArrayImages, Preparation


def with_rotations(train: Dataset, held: Dataset, preparation: Preparation, factor: int) -> Dataset:
    """Each training image turned by 360°·j/r for j = 0…r − 1, and a validation part as it is.

    Corners repeat the edge.
    """
    from scipy import ndimage

    pixels, angles = train.inputs(preparation), 360 * np.arange(1, factor) / factor
    turned = [
        ndimage.rotate(pixels, each, (1, 2), False, order=1, mode="nearest") for each in angles
    ]
    names = [*train.files, *(f"{name} at {each:g}°" for each in angles for name in train.files)]
    images = ArrayImages(
        np.concatenate([pixels, *turned, held.inputs(preparation)]), names + held.files
    )
    return Dataset(
        name=train.name,
        images=images,
        classes=train.classes,
        rows=np.arange(len(images)),
        labels=np.concatenate([np.tile(train.labels, factor), held.labels]),
        parts=np.repeat(np.array([Part.TRAIN, Part.VALIDATION], np.int8), [len(names), len(held)]),
        groups=np.concatenate([np.tile(train.groups, factor), held.groups]),
    )
