"""Can a jaxcv step be trained data-parallel in a loop of one's own, under `jax.pmap`?

JAX_NUM_CPU_DEVICES=4 python experiments/pmap_replicas.py

Two things tell the step about the axis: the optimiser, and the batch norm.
"""

import functools
import json
from pathlib import Path

import jax
import numpy as np
import optax
import tyro

import jaxcv


def main(data: str = "digits", steps: int = 150, out: Path = Path("runs/pmap-replicas")) -> None:
    train, test = jaxcv.data.train_test(jaxcv.load(data))
    resize, devices = jaxcv.data.SizeRange(16, 64)(train), jax.local_device_count()
    pixels = train.inputs(resize)

    def batch(rows: np.ndarray) -> jaxcv.training.Batch:
        inputs = pixels[rows] / np.float32(255)
        return {"labelled": jaxcv.training.Examples(inputs, train.labels[rows], len(train.classes))}

    method = jaxcv.classifier(
        jaxcv.models.FastCNN(norm=functools.partial(jaxcv.nn.BatchNorm, axis_name="replicas")),
        optax.chain(jaxcv.training.average_gradients("replicas"), optax.adam(5e-3)),
        schedule=jaxcv.one_cycle(),
    )
    key, order = jax.random.key(0), np.random.default_rng(0)
    state = jax.jit(method.init)(key, batch(order.choice(len(train), 512)), steps)
    states = jax.tree.map(lambda leaf: np.stack([leaf] * devices), state)
    step = jax.pmap(method.step, axis_name="replicas")
    for number in range(steps):
        keys = jax.random.split(jax.random.fold_in(key, number), devices)
        states, _ = step(states, keys, batch(order.choice(len(train), (devices, 32))))

    state = jax.tree.map(lambda stack: np.asarray(stack)[0], states)
    probabilities = jax.jit(method.predict)(state, test.inputs(resize) / np.float32(255))
    scores = jaxcv.metrics.score(test.labels, np.asarray(probabilities), test.classes)
    out.mkdir(parents=True, exist_ok=True)
    (out / "metrics.json").write_text(json.dumps(scores.metrics, indent=2))
    print(f"{scores}, trained on {devices} devices")


if __name__ == "__main__":
    tyro.cli(main)
