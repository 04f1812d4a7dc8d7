"""Images that a method may look at, but has no labels for."""

import dataclasses

import numpy as np

from jaxcv import progress
from jaxcv.data.dataset import UNLABELLED, Dataset, Part
from jaxcv.data.images import Preparation, row_digests
from jaxcv.data.joining import joined
from jaxcv.data.resize import Resize
from jaxcv.errors import UserError

# Large enough that only true copies share one, in whatever lossless format they were saved.
THUMBNAIL = Resize(16, 16, 3)


def with_pool(dataset: Dataset, unlabelled: Dataset) -> Dataset:
    """Add images to the pool. Whatever labels they had are dropped."""
    zeros = np.zeros_like(unlabelled.labels)
    bare = dataclasses.replace(
        unlabelled,
        classes=(UNLABELLED,),
        labels=zeros,
        parts=zeros.astype(np.int8),
        pool=(),
        trusted=None,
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
    labelled = train.in_part(Part.TRAIN)[kept]
    return with_pool(labelled, train[~kept])


def without_copies(train: Dataset, test: Dataset) -> Dataset:
    """Take the copies of test images out of the pool, and out of the trusted images."""
    if not train.pool and train.trusted is None:
        return train
    held = row_digests(test.inputs(THUMBNAIL))

    def apart(images: Dataset, kind: str) -> Dataset:
        copies = np.isin(row_digests(images.inputs(THUMBNAIL)), held)
        if copies.any():
            progress.note(
                f"Left out {copies.sum():,} {kind} images that are copies of test images."
            )
        return images[~copies]

    pool = tuple(filter(len, (apart(each, "unlabelled") for each in train.pool)))
    return dataclasses.replace(
        train, pool=pool, trusted=train.trusted and apart(train.trusted, "trusted")
    )


def with_inferred_labels(train: Dataset, inferred: np.ndarray) -> Dataset:
    """The labelled images and then the pool's, which take these labels in turn."""
    ends = np.cumsum([len(each) for each in train.pool], dtype=int)
    labelled = [
        dataclasses.replace(each, classes=train.classes, labels=labels.astype(np.int32))
        for each, labels in zip(train.pool, np.split(inferred, ends)[:-1], strict=True)
    ]
    return joined(dataclasses.replace(train, pool=()), *labelled)


def all_inputs(train: Dataset, preparation: Preparation) -> tuple[np.ndarray, np.ndarray]:
    """An array of inputs, and the rows of it that hold the labelled images and then the pool."""
    everything = with_inferred_labels(train, np.zeros(sum(map(len, train.pool))))
    return everything.images.prepared(preparation), everything.rows
