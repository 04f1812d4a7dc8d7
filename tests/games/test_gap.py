import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxcv.games import DualityGap, Pair

PLAIN = Pair(optax.sgd(0.5), optax.sgd(0.5))
BOXED = DualityGap(
    lambda x, y, data: x * y, PLAIN, lambda pair: Pair(*jnp.clip(jnp.array(pair), -1, 1))
)


@pytest.mark.parametrize(("x", "y"), [(0, 0), (0.5, -0.25), (-1, 1), (0.3, 0)])
def test_the_bilinear_game_in_a_box(x, y):
    assert BOXED(Pair(x, y), range(30), [0]).gap == pytest.approx(abs(x) + abs(y), abs=1e-6)


def test_stopping_short_underestimates():
    gaps = [BOXED(Pair(0.3, 0.2), range(steps), [0]).gap for steps in (0, 2, 5, 50)]
    assert gaps[0] == 0
    assert (np.diff(gaps) > 0).all()


def test_challengers_are_valued_on_data_that_they_did_not_fit():
    gap = DualityGap(lambda x, y, target: (x - target) ** 2 - (y - target) ** 2, PLAIN)
    assert gap(Pair(0, 0), [1.0] * 3, [1.0]).gap == pytest.approx(2)
    assert gap(Pair(0, 0), [1.0] * 3, [0.0]).gap == 0
