"""Adversarial losses, on the critic's raw outputs r for real inputs and f for generated ones."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.nn import relu, softplus

Outputs = tuple[Array, Array]


def _as_they_are(real: Array, fake: Array) -> Outputs:
    return real, fake


def _centred(real: Array, fake: Array) -> Outputs:
    middle = (real.mean() + fake.mean()) / 2
    return real - middle, fake - middle


class AdversarialLoss(NamedTuple):
    """Each function takes r and f, shaped [batch, outputs]."""

    critic: Callable[[Array, Array], Array]
    generator: Callable[[Array, Array], Array]
    log_odds: Callable[[Array, Array], Outputs] = _as_they_are
    """r and f as log-odds of being real, for the critic's accuracy and the duality gap."""
    zero_sum: bool = False
    needs: str = ""
    """What keeps an unbounded loss finite: a bound on the critic's "slope", or on its "weights"."""


def log_likelihood(real: Array, fake: Array) -> Array:
    """V = E ln σ(r) + E ln(1 − σ(f)), which is −2 ln 2 at equilibrium (Goodfellow et al. 2014)."""
    return -softplus(-real).mean() - softplus(fake).mean()


def _zero_sum(value: Callable[[Array, Array], Array], **rest: object) -> AdversarialLoss:
    loss = AdversarialLoss(lambda real, fake: -value(real, fake), value, zero_sum=True)
    return loss._replace(**rest)  # type: ignore[arg-type]


def minimax() -> AdversarialLoss:
    """The critic maximises V, and the generator minimises it (Goodfellow et al. 2014)."""
    return _zero_sum(log_likelihood)


def non_saturating() -> AdversarialLoss:
    """The same critic, with L_G = sp(−f) (Goodfellow et al. 2014)."""
    return AdversarialLoss(minimax().critic, lambda real, fake: softplus(-fake).mean())


def least_squares() -> AdversarialLoss:
    """L_D = (r − 1)²/2 + f²/2 and L_G = (f − 1)²/2 (Mao et al. 2017)."""
    return AdversarialLoss(
        lambda real, fake: (jnp.square(real - 1).mean() + jnp.square(fake).mean()) / 2,
        lambda real, fake: jnp.square(fake - 1).mean() / 2,
        # The best critic gives the probability of being real. This is the logit's tangent at ½.
        lambda real, fake: (4 * real - 2, 4 * fake - 2),
    )


def wasserstein() -> AdversarialLoss:
    """The critic maximises E r − E f, and the generator minimises it (Arjovsky et al. 2017)."""
    return _zero_sum(lambda real, fake: real.mean() - fake.mean(), log_odds=_centred, needs="slope")


def hinge() -> AdversarialLoss:
    """L_D = max(0, 1 − r) + max(0, 1 + f) and L_G = −f (Lim and Ye 2017)."""
    return AdversarialLoss(
        lambda real, fake: relu(1 - real).mean() + relu(1 + fake).mean(),
        lambda real, fake: -fake.mean(),
    )


def relativistic() -> AdversarialLoss:
    """L_D = sp(f − r) and L_G = sp(r − f), over pairs (Jolicoeur-Martineau 2019)."""
    return AdversarialLoss(
        lambda real, fake: softplus(fake - real).mean(),
        lambda real, fake: softplus(real - fake).mean(),
        _centred,
    )


def moment_matching(directions: int = 4) -> AdversarialLoss:
    """McGAN, on a critic whose outputs are features Φ (Mroueh et al. 2017).

    The value is ‖EΦ(real) − EΦ(fake)‖₂, plus the sum of the largest `directions` singular values
    of the difference in EΦΦᵀ. With no directions, it matches means alone.
    """

    def value(real: Array, fake: Array) -> Array:
        means = jnp.sqrt(jnp.square(real.mean(0) - fake.mean(0)).sum() + 1e-20)
        if not directions:
            return means
        moments = real.T @ real / len(real) - fake.T @ fake / len(fake)
        # Fixed eigenvectors leave the gradient exact, and second derivatives finite.
        values, vectors = jnp.linalg.eigh(lax.stop_gradient(moments))
        leading = vectors[:, jnp.argsort(-jnp.abs(values))[:directions]]
        return means + jnp.abs((leading * (moments @ leading)).sum(0)).sum()

    def along_the_means(real: Array, fake: Array) -> Outputs:
        direction = real.mean(0) - fake.mean(0)
        direction /= jnp.sqrt(jnp.square(direction).sum() + 1e-20)
        return _centred(real @ direction, fake @ direction)

    return _zero_sum(value, log_odds=along_the_means, needs="weights")


LOSSES: dict[str, Callable[..., AdversarialLoss]] = {
    "minimax": minimax,
    "non-saturating": non_saturating,
    "least-squares": least_squares,
    "wasserstein": wasserstein,
    "hinge": hinge,
    "relativistic": relativistic,
    "moment-matching": moment_matching,
}
