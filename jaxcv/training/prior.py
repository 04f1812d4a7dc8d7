"""The codes that a generator turns into samples."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxcv.errors import UserError


class Parts(NamedTuple):
    noise: Array
    factors: Array
    category: Array


@dataclasses.dataclass(frozen=True)
class Prior:
    """A code is one vector: Gaussian noise, then uniform factors, then a one-hot category."""

    noise: int = 64
    factors: int = 0
    """Values from −1 to 1, for InfoGAN."""
    categories: int = 0
    """Equally likely, for InfoGAN."""
    conditional: bool = False
    """The category is the image's class."""

    def __post_init__(self) -> None:
        if self.noise < 1 or self.factors < 0 or self.categories < 0:
            raise UserError(f"A code needs some noise, and no negative counts, unlike {self}.")

    def category_count(self, class_count: int) -> int:
        return class_count if self.conditional else self.categories

    def size(self, class_count: int) -> int:
        return self.noise + self.factors + self.category_count(class_count)

    def draw(self, key: Array, categories: Array, class_count: int) -> Array:
        """A code for each of `categories`, which only sets their number if the prior has none."""
        count, keys = len(categories), jax.random.split(key)
        parts = [
            jax.random.normal(keys[0], (count, self.noise)),
            jax.random.uniform(keys[1], (count, self.factors), minval=-1),
            jax.nn.one_hot(categories, self.category_count(class_count)),
        ]
        return jnp.concatenate(parts, axis=1)

    def draw_for(self, key: Array, labels: Array, class_count: int) -> Array:
        """A code for each training example. Only a conditional prior reads the labels."""
        key, other = jax.random.split(key)
        chance = jax.random.randint(other, labels.shape, 0, self.categories)
        return self.draw(key, labels if self.conditional else chance, class_count)

    def split(self, codes: Any) -> Parts:
        edge = self.noise + self.factors
        return Parts(codes[:, : self.noise], codes[:, self.noise : edge], codes[:, edge:])
