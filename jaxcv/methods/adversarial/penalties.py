"""Ways to keep a critic smooth: terms in its loss, and constraints on its weights."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxcv.nn.sites import is_activation_parameter

Critic = Callable[[Any], Array]
Cost = Callable[[Critic, Any, Any, Array], Array]


class Penalty(NamedTuple):
    """A bare `cost` function serves as a penalty too."""

    cost: Cost | None = None
    """(critic, real inputs, generated inputs, key) → a term of the critic's loss."""
    project: Callable[[Any], Any] | None = None
    """Maps the critic's parameters back to those allowed, after each of its moves."""
    spectral: float = 0.0
    """The spectral norm that each kernel is given, unless 0."""
    per_example: bool = False
    """The cost assumes that each output depends on its own input alone."""


def clipping(limit: float = 0.01) -> Penalty:
    """w ← clip(w, −c, c) after each step (Arjovsky et al. 2017). Activations keep their own."""

    def clip(path: Any, leaf: Array) -> Array:
        return leaf if is_activation_parameter(path) else jnp.clip(leaf, -limit, limit)

    return Penalty(project=lambda params: jax.tree.map_with_path(clip, params))


def gradient_penalty(weight: float = 10.0) -> Penalty:
    """λ(‖∇D(x̃)‖ − 1)², for x̃ uniform between real and generated (Gulrajani et al. 2017)."""

    def cost(critic: Critic, real: Any, fake: Any, key: Array) -> Array:
        shares = jax.random.uniform(key, (len(jax.tree.leaves(real)[0]),))
        between = jax.tree.map(
            jax.vmap(lambda a, b, t: a + t * (b - a)),
            real,
            fake,
            jax.tree.map(lambda _: shares, real),
        )
        return weight * jnp.square(jnp.sqrt(_squared_slopes(critic, between) + 1e-12) - 1).mean()

    return Penalty(cost, per_example=True)


def r1(weight: float = 1.0) -> Penalty:
    """γ‖∇D(x)‖²/2 on real inputs (Mescheder et al. 2018)."""
    return Penalty(
        lambda critic, real, fake, key: weight / 2 * _squared_slopes(critic, real).mean(),
        per_example=True,
    )


def r2(weight: float = 1.0) -> Penalty:
    """γ‖∇D(x)‖²/2 on generated inputs (Mescheder et al. 2018)."""
    return Penalty(
        lambda critic, real, fake, key: weight / 2 * _squared_slopes(critic, fake).mean(),
        per_example=True,
    )


def spectral_norm(bound: float = 2.0) -> Penalty:
    """Use c·W / σ(W) for each of the critic's kernels (Miyato et al. 2018).

    The paper has c = 1, which leaves a narrow critic nearly linear, and blind to collapse.
    """
    return Penalty(spectral=bound)


def _squared_slopes(critic: Critic, inputs: Any) -> Array:
    slopes = jax.grad(lambda inputs: critic(inputs).mean(1).sum())(inputs)
    flat = [each.reshape(len(each), -1) for each in jax.tree.leaves(slopes)]
    return jnp.square(jnp.hstack(flat)).sum(1)


PENALTIES: dict[str, Callable[..., Penalty]] = {
    "clipping": clipping,
    "gradient": gradient_penalty,
    "r1": r1,
    "r2": r2,
    "spectral": spectral_norm,
}
