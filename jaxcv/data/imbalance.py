"""Classes of uneven size: making them so, and evening them out. Validation images are spared."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from jaxcv.data.dataset import Dataset, Part
from jaxcv.data.joining import joined
from jaxcv.data.splits import train_test


def class_sizes(dataset: Dataset) -> np.ndarray:
    return np.bincount(dataset.labels[dataset.parts == Part.TRAIN], minlength=len(dataset.classes))


def resampled(dataset: Dataset, sizes: np.ndarray | int, seed: int) -> Dataset:
    """This many training images of each class. None repeats before all of its class are used."""
    shuffler, taken = np.random.RandomState(seed), dataset.parts == Part.TRAIN
    wanted = np.broadcast_to(sizes, len(dataset.classes))
    rows = [
        np.resize(shuffler.permutation(np.flatnonzero(taken & (dataset.labels == k))), wanted[k])
        for k in np.unique(dataset.labels[taken])
    ]
    return dataset.sized_as(dataset)[np.sort(np.concatenate([*rows, np.flatnonzero(~taken)]))]


def cut_down(dataset: Dataset, sizes: int | Sequence[int], *, validation: int = 0) -> Dataset:
    """For experiments: the same test part, with fewer training images that are always the same.

    `sizes` is the most for each class, or a total to share out in proportion. Up to `validation`
    of the other training images become a validation part.
    """
    train, test = train_test(dataset)
    train = train.in_part(Part.TRAIN)
    held = class_sizes(train)
    wanted = np.rint(sizes * held / held.sum()) if isinstance(sizes, int) else np.asarray(sizes)
    kept = resampled(train, wanted.clip(1, held).astype(int), 0)
    spare = train[~np.isin(train.groups, kept.groups)]
    spare = spare[np.random.RandomState(0).permutation(len(spare))[:validation]]
    whole = joined(kept, spare.in_part(Part.VALIDATION), test.in_part(Part.TEST))
    return dataclasses.replace(whole, origin=None).compact()


def class_weighted(dataset: Dataset) -> Dataset:
    """w = n / (K·n_y), so that each class counts the same (King and Zeng 2001)."""
    sizes = class_sizes(dataset)
    weights = sizes.sum() / np.count_nonzero(sizes) / np.maximum(sizes, 1)
    return dataclasses.replace(dataset, weights=weights[dataset.labels].astype(np.float32))
