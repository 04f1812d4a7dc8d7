"""One warm DCGAN step of both players, beside PyTorch and stock Flax.

python benchmarks/gan_step.py

The networks are 256, 128 and 64 wide, on 32×32 colour images at batch 64. jaxcv's time is that of
its whole loop, with drawing the batch and averaging the generator. Peers get a ready batch, and
PyTorch, like jaxcv, runs the generator forwards once in a step.
"""

from collections.abc import Callable

import flax.linen as nn
import jax
import numpy as np
import torch
import tyro
from timing import in_turn, seconds, show

import jaxcv

BATCH, LATENT, STEPS = 64, 100, 5
PIXELS = np.random.default_rng(0).integers(0, 256, (10 * BATCH, 32, 32, 3), np.uint8)
IMAGES = PIXELS[:BATCH] / np.float32(255)


def ours(precision: str) -> Callable[[], float]:
    settings = {"width": 2, "latent": LATENT, "augment": "none", "validation": 0, "checks": 1}
    learner = jaxcv.recipe("dcgan", steps=4 * STEPS, precision=precision, **settings).learner()
    data = jaxcv.from_arrays(PIXELS)
    print(f"jaxcv has {learner.fit(data, 0).parameter_count:,} parameters")
    return lambda: 1000 * seconds(lambda: learner.fit(data, 0)) / (4 * STEPS)


def per_step(step: Callable[[], object]) -> Callable[[], float]:
    step()
    return lambda: 1000 * seconds(lambda: [step() for _ in range(STEPS)]) / STEPS


def pytorch(tuned: bool) -> Callable[[], float]:
    t, window = torch.nn, {"kernel_size": 4, "stride": 2, "padding": 1}
    layout = torch.channels_last if tuned else torch.contiguous_format
    generator = t.Sequential(
        *(t.Linear(LATENT, 4096), t.Unflatten(1, (256, 4, 4)), t.BatchNorm2d(256), t.ReLU()),
        *(t.ConvTranspose2d(256, 128, **window, bias=False), t.BatchNorm2d(128), t.ReLU()),
        *(t.ConvTranspose2d(128, 64, **window, bias=False), t.BatchNorm2d(64), t.ReLU()),
        *(t.ConvTranspose2d(64, 3, **window), t.Tanh()),
    ).to(memory_format=layout)
    critic = t.Sequential(
        *(t.Conv2d(3, 64, **window), t.LeakyReLU(0.2)),
        *(t.Conv2d(64, 128, **window, bias=False), t.BatchNorm2d(128), t.LeakyReLU(0.2)),
        *(t.Conv2d(128, 256, **window, bias=False), t.BatchNorm2d(256), t.LeakyReLU(0.2)),
        *(t.Flatten(), t.Linear(4096, 1)),
    ).to(memory_format=layout)
    weights = [list(player.parameters()) for player in (generator, critic)]
    print(f"PyTorch has {sum(each.numel() for side in weights for each in side):,} parameters")
    optimizers = [
        torch.optim.Adam(side, 2e-4, (0.5, 0.99), fused=tuned or None) for side in weights
    ]
    real = torch.tensor(IMAGES).permute(0, 3, 1, 2).contiguous(memory_format=layout)

    def descend(player: int, loss: torch.Tensor) -> None:
        optimizers[player].zero_grad()
        loss.backward(inputs=weights[player])
        optimizers[player].step()

    def step() -> None:
        softplus = t.functional.softplus
        with torch.autocast("cpu", torch.bfloat16, enabled=tuned):
            fake = generator(torch.randn(BATCH, LATENT))
            loss = softplus(-critic(real)).mean() + softplus(critic(fake.detach())).mean()
        descend(1, loss)
        with torch.autocast("cpu", torch.bfloat16, enabled=tuned):
            loss = softplus(-critic(fake)).mean()
        descend(0, loss)

    return per_step(step)


class StockGenerator(nn.Module):
    @nn.compact
    def __call__(self, codes: jax.Array, train: bool) -> jax.Array:
        x = nn.Dense(4096)(codes).reshape(-1, 4, 4, 256)
        for features in (128, 64, 3):
            x = nn.relu(nn.BatchNorm(not train)(x))
            x = nn.ConvTranspose(features, (4, 4), (2, 2), use_bias=features == 3)(x)
        return nn.sigmoid(x)


class StockCritic(nn.Module):
    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> jax.Array:
        x = nn.leaky_relu(nn.Conv(64, (4, 4), 2)(images), 0.2)
        for features in (128, 256):
            x = nn.BatchNorm(not train)(nn.Conv(features, (4, 4), 2, use_bias=False)(x))
            x = nn.leaky_relu(x, 0.2)
        return nn.Dense(1)(x.reshape(len(x), -1))


def stock_flax() -> Callable[[], float]:
    method = jaxcv.gan(StockGenerator(), StockCritic(), prior=jaxcv.training.Prior(LATENT))
    examples, key = jaxcv.training.Examples(IMAGES, np.zeros(BATCH, int), 1), jax.random.key(0)
    batch = jax.device_put({"labelled": examples})
    states, advance = [jax.jit(method.init)(key, batch, 1)], jax.jit(method.step, donate_argnums=0)

    def step() -> None:
        states[0], _ = jax.block_until_ready(advance(states[0], key, batch))

    return per_step(step)


def main(rounds: int = 5) -> None:
    rivals = {
        "jaxcv, default (mixed)": ours("mixed"),
        "jaxcv, float32": ours("float32"),
        "PyTorch, default": pytorch(tuned=False),
        "PyTorch, bf16 and channels-last": pytorch(tuned=True),
        "stock Flax": stock_flax(),
    }
    show("dcgan", in_turn(rivals, rounds), "ms")


if __name__ == "__main__":
    tyro.cli(main)
