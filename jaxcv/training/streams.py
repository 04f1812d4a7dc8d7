"""Which examples each step sees: a function of the seed and the step's number alone."""

import dataclasses
import math
import zlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxcv.training.method import Batch, Examples

SAMPLE_SIZE = 2048
SAMPLE_VALUES = 1 << 24


@dataclasses.dataclass(frozen=True, eq=False)
class Stream:
    """Some rows of `inputs` with their labels.

    The device holds all of `inputs` and is sent rows, so folds of any size share one program.
    """

    name: str
    inputs: np.ndarray
    rows: np.ndarray
    labels: np.ndarray
    class_count: int
    batch_size: int
    weights: np.ndarray | None = None
    likelihoods: np.ndarray | None = None

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.rows) / self.batch_size)

    def draw(self, seed: int, start: int, count: int, capacity: int) -> Examples:
        """Rows and labels for `count` steps from `start`, in arrays of [capacity, batch]."""
        positions = np.zeros((capacity, self.batch_size), int)
        if count:
            first, skipped = divmod(start, self.steps_per_epoch)
            epochs = range(first, (start + count - 1) // self.steps_per_epoch + 1)
            # An epoch's last batch is filled up from its first.
            shape = self.steps_per_epoch, self.batch_size
            orders = [np.resize(self._order(seed, epoch), shape) for epoch in epochs]
            positions[:count] = np.concatenate(orders)[skipped : skipped + count]
        return self._at(positions)

    def sample(self, seed: int) -> Examples:
        """The rows and labels that `init` sees."""
        size = min(SAMPLE_SIZE, max(SAMPLE_VALUES // self.inputs[0].size, 1))
        return self._at(np.resize(self._order(seed, 0), size))

    def _order(self, seed: int, epoch: int) -> np.ndarray:
        # Unlike `Generator`, `RandomState` gives the same numbers in every version of NumPy.
        shuffler = np.random.RandomState([seed, zlib.crc32(self.name.encode()), epoch])
        return shuffler.permutation(len(self.rows))

    def _at(self, positions: np.ndarray) -> Examples:
        columns = self.rows.astype(np.int32, copy=False), self.labels
        whole = Examples(*columns, self.class_count, self.weights, self.likelihoods)
        return jax.tree.map(lambda column: column[positions], whole)


def gather(inputs: dict[str, Any], drawn: Batch) -> Batch:
    """Replace each stream's rows by the inputs in them."""
    return {
        name: rows.replace(inputs=as_floats(jnp.asarray(inputs[name])[rows.inputs]))
        for name, rows in drawn.items()
    }


def as_floats(inputs: Array) -> Array:
    return inputs.astype(jnp.float32) / 255 if inputs.dtype == jnp.uint8 else inputs
