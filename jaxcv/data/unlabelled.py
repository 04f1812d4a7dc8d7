"""Images that a method may look at, but has no labels for."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from jaxcv import progress
from jaxcv.data.dataset import UNLABELLED, Dataset
from jaxcv.data.images import ArrayImages, Preparation, row_digests
from jaxcv.data.resize import Resize
from jaxcv.errors import UserError

# Large enough that only true copies share one, in whatever lossless format they were saved.
THUMBNAIL = Resize(16, 16, 3)


def with_pool(dataset: Dataset, unlabelled: Dataset) -> Dataset:
    """Add images to the pool. Whatever labels they had are dropped."""
    zeros = np.zeros_like(unlabelled.labels)
    bare = dataclasses.replace(
        unlabelled, classes=(UNLABELLED,), labels=zeros, parts=zeros.astype(np.int8), pool=()
    )
    return dataclasses.replace(dataset, pool=(*dataset.pool, bare)) if len(bare) else dataset


def hide_labels(train: Dataset, count: int | None, seed: int) -> Dataset:
    """Keep `count` labels, spread evenly over the classes, and move all other images to the pool.

    With one seed, a larger count keeps the same images and more.
    """
    if count is None:
        return train
    order = np.random.RandomState(seed).permutation(len(train))
    order = order[np.sort(np.unique(train.digests[order], return_index=True)[1])]
    present, sizes = np.unique(train.labels[order], return_counts=True)
    if not len(present) <= count <= len(order):
        raise UserError(
            f"The number of labels must be from {len(present)}, one for each class, to"
            f" {len(order):,}, the distinct training images, not {count:,}."
        )
    turns = np.empty(len(order), int)
    turns[np.argsort(train.labels[order], kind="stable")] = np.concatenate(
        list(map(np.arange, sizes))
    )
    kept = np.zeros(len(train), bool)
    kept[order[np.argsort(turns, kind="stable")[:count]]] = True
    labelled = dataclasses.replace(train, parts=np.zeros_like(train.parts))[kept]
    return with_pool(labelled, train[~kept])


def without_copies(train: Dataset, test: Dataset) -> Dataset:
    """Take the copies of test images out of the pool."""
    if not train.pool:
        return train
    held = row_digests(test.inputs(THUMBNAIL))
    pool = [each[~np.isin(row_digests(each.inputs(THUMBNAIL)), held)] for each in train.pool]
    if left_out := sum(map(len, train.pool)) - sum(map(len, pool)):
        progress.note(f"Left out {left_out:,} unlabelled images that are copies of test images.")
    return dataclasses.replace(train, pool=tuple(each for each in pool if len(each)))


def with_inferred_labels(train: Dataset, inferred: np.ndarray, preparation: Preparation) -> Dataset:
    """The labelled images and then the pool's, prepared, with `inferred` as the pool's labels."""
    inputs, rows = all_inputs(train, preparation)
    names = [name for each in (train, *train.pool) for name in each.files]
    labels = [train.classes[label] for label in (*train.labels, *inferred)]
    joined = Dataset.of(train.name, ArrayImages(inputs[rows], names), labels)
    return joined.with_classes(train.classes)


def all_inputs(train: Dataset, preparation: Preparation) -> tuple[np.ndarray, np.ndarray]:
    """An array of inputs, and the rows of it that hold the labelled images and then the pool."""
    parts: Sequence[Dataset] = (train, *train.pool)
    if all(each.images is train.images for each in parts):
        return train.images.prepared(preparation), np.concatenate([each.rows for each in parts])
    inputs = np.concatenate([each.inputs(preparation) for each in parts])
    return inputs, np.arange(len(inputs))
