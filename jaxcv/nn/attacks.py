"""Adversarial images: within ε of the real ones at every pixel, and inside [0, 1]."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

Logits = Callable[[Array], Array]


class Search(NamedTuple):
    images: Array
    worst: Array
    """For each image, the point so far at which its true class fared worst."""
    least_margin: Array


@dataclasses.dataclass(frozen=True)
class Attack:
    """x ← Π(x + α·sgn ∇ₓ CE), with Π the projection onto what is allowed (Madry et al. 2018).

    One step of α = ε from the image itself is FGSM (Goodfellow et al. 2015).
    """

    radius: Any
    steps: int
    step_size: Any
    random_start: bool = True

    @classmethod
    def fgsm(cls, radius: float) -> "Attack":
        return cls(radius, 1, radius, random_start=False)

    @classmethod
    def pgd(cls, radius: float, steps: int = 40) -> "Attack":
        """Steps of ε/30, as Madry et al. take on MNIST, or longer ones if there are few."""
        return cls(radius, steps, radius * max(1 / 30, min(1.25 / steps, 1)))

    def start(self, key: Array, images: Array) -> Search:
        noise = jax.random.uniform(key, images.shape, minval=-1) if self.random_start else 0
        first = jnp.clip(images + self.radius * noise, 0, 1)
        return Search(first, images, jnp.full(len(images), jnp.inf))

    def step(self, logits: Logits, images: Array, labels: Array, search: Search) -> Search:
        """Weigh the present point, and move on from it."""

        def log_odds_of_error(points: Array) -> tuple[Array, Array]:
            # CE rises and falls with this, but its gradient underflows where a network is sure.
            scores = logits(points)
            true = jax.nn.one_hot(labels, scores.shape[1], dtype=bool)
            own, others = jnp.where(true, scores, 0).sum(1), jnp.where(true, -jnp.inf, scores)
            return (jax.nn.logsumexp(others, 1) - own).sum(), own - others.max(1)

        slopes, margins = jax.grad(log_odds_of_error, has_aux=True)(search.images)
        moved = search.images + self.step_size * jnp.sign(slopes)
        moved = jnp.clip(jnp.clip(moved, images - self.radius, images + self.radius), 0, 1)
        worst = jax.vmap(jnp.where)(margins < search.least_margin, search.images, search.worst)
        return Search(moved, worst, jnp.minimum(margins, search.least_margin))
