"""One warm training step with Adam at batch 128, beside PyTorch, Keras and stock Flax.

python benchmarks/training_step.py

jaxcv's time is that of its whole loop, with drawing and scaling the batch. Peers get a ready batch.
"""

from collections.abc import Callable
from typing import Literal

import flax.linen as nn
import jax
import numpy as np
import optax
import torch
import tyro
from timing import in_turn, seconds, show

import jaxcv

Name = Literal["digit-cnn", "lenet5"]
BATCH = 128
PIXELS = np.random.default_rng(0).integers(0, 256, (30 * BATCH, 28, 28, 1), np.uint8)
LABELS = np.arange(len(PIXELS)) % 10
IMAGES = PIXELS[:BATCH] / np.float32(255)


def ours(name: Name, precision: str) -> Callable[[], float]:
    settings = {"epochs": 1 if name == "digit-cnn" else 10, "validation": 0, "augment": "none"}
    learner = jaxcv.recipe(name, precision=precision, **settings).learner()
    data = jaxcv.from_arrays(PIXELS, LABELS)
    steps = learner.fit(data, 0).history[-1]["step"]
    return lambda: 1000 * seconds(lambda: learner.fit(data, 0)) / steps


def per_step(step: Callable[[], object], name: Name) -> Callable[[], float]:
    count = 10 if name == "digit-cnn" else 100
    for _ in range(3):
        step()
    return lambda: 1000 * seconds(lambda: [step() for _ in range(count)]) / count


def pytorch(name: Name, tuned: bool) -> Callable[[], float]:
    t = torch.nn
    if name == "digit-cnn":
        layers = [t.Conv2d(1, 32, 3), t.ReLU(), t.Conv2d(32, 64, 3), t.ReLU(), t.MaxPool2d(2)]
        layers += [t.Dropout(0.25), t.Flatten(), t.Linear(9216, 128), t.ReLU(), t.Dropout(0.5)]
        layers += [t.Linear(128, 10)]
    else:
        layers = [t.Conv2d(1, 6, 5, padding=2), t.Tanh(), t.AvgPool2d(2), t.Conv2d(6, 16, 5)]
        layers += [t.Tanh(), t.AvgPool2d(2), t.Flatten(), t.Linear(400, 120), t.Tanh()]
        layers += [t.Linear(120, 84), t.Tanh(), t.Linear(84, 10)]
    layout = torch.channels_last if tuned else torch.contiguous_format
    model = t.Sequential(*layers).to(memory_format=layout)
    optimizer = torch.optim.Adam(model.parameters(), fused=tuned or None)
    images = torch.tensor(IMAGES).reshape(BATCH, 1, 28, 28).to(memory_format=layout)
    labels = torch.tensor(LABELS[:BATCH])

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=tuned):
            loss = t.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()

    return per_step(step, name)


def keras_step(name: Name, policy: str) -> Callable[[], float]:
    import keras
    from keras import layers as k

    keras.mixed_precision.set_global_policy(policy)
    if name == "digit-cnn":
        layers = [k.Conv2D(32, 3, activation="relu"), k.Conv2D(64, 3, activation="relu")]
        layers += [k.MaxPooling2D(2), k.Dropout(0.25), k.Flatten(), k.Dense(128, "relu")]
        layers += [k.Dropout(0.5)]
    else:
        layers = [k.Conv2D(6, 5, padding="same", activation="tanh"), k.AveragePooling2D(2)]
        layers += [k.Conv2D(16, 5, activation="tanh"), k.AveragePooling2D(2), k.Flatten()]
        layers += [k.Dense(120, "tanh"), k.Dense(84, "tanh")]
    model = keras.Sequential([keras.Input((28, 28, 1)), *layers, k.Dense(10)])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    inputs, epochs = PIXELS / np.float32(255), 1 if name == "digit-cnn" else 3

    def fit() -> None:
        model.fit(inputs, LABELS, batch_size=BATCH, epochs=epochs, verbose=0)

    fit()
    return lambda: 1000 * seconds(fit) / (epochs * len(PIXELS) / BATCH)


def stock_flax(name: Name) -> Callable[[], float]:
    class Network(nn.Module):
        @nn.compact
        def __call__(self, x: jax.Array) -> jax.Array:
            if name == "digit-cnn":
                for features in (32, 64):
                    x = nn.relu(nn.Conv(features, (3, 3), padding="VALID")(x))
                x = nn.Dropout(0.25, deterministic=False)(nn.max_pool(x, (2, 2), (2, 2)))
                x = nn.relu(nn.Dense(128)(x.reshape(BATCH, -1)))
                return nn.Dense(10)(nn.Dropout(0.5, deterministic=False)(x))
            for features, padding in ((6, "SAME"), (16, "VALID")):
                x = nn.tanh(nn.Conv(features, (5, 5), padding=padding)(x))
                x = nn.avg_pool(x, (2, 2), (2, 2))
            x = nn.tanh(nn.Dense(120)(x.reshape(BATCH, -1)))
            return nn.Dense(10)(nn.tanh(nn.Dense(84)(x)))

    method, key = jaxcv.classifier(Network(), optax.adam(1e-3)), jax.random.key(0)
    batch = jax.device_put({"labelled": jaxcv.training.Examples(IMAGES, LABELS[:BATCH], 10)})
    states, advance = [jax.jit(method.init)(key, batch, 1)], jax.jit(method.step, donate_argnums=0)

    def step() -> None:
        states[0], _ = jax.block_until_ready(advance(states[0], key, batch))

    return per_step(step, name)


def main(models: tuple[Name, ...] = ("digit-cnn", "lenet5"), rounds: int = 5) -> None:
    for name in models:
        rivals = {
            "jaxcv, default (mixed)": ours(name, "mixed"),
            "jaxcv, float32": ours(name, "float32"),
            "PyTorch, default": pytorch(name, tuned=False),
            "PyTorch, bf16 and channels-last": pytorch(name, tuned=True),
            "Keras, default": keras_step(name, "float32"),
            "Keras, bf16": keras_step(name, "mixed_bfloat16"),
            "stock Flax": stock_flax(name),
        }
        show(name, in_turn(rivals, rounds), "ms")


if __name__ == "__main__":
    tyro.cli(main)
