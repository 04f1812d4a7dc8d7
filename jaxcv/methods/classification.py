"""Supervised classification."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from jaxcv.data import Augment
from jaxcv.errors import UserError
from jaxcv.methods.inspection import inspect_layers
from jaxcv.methods.losses import Loss, cross_entropy, mean_loss
from jaxcv.methods.schedules import Schedule, progress
from jaxcv.methods.variables import SCRATCH, Variables, averaged, decayable, random_streams
from jaxcv.metrics import log_loss
from jaxcv.nn import Precision, use_precision
from jaxcv.nn.attacks import Attack
from jaxcv.nn.calling import mode_arguments, with_fields
from jaxcv.nn.sites import ACTIVITY
from jaxcv.training import Batch, Compiled, Examples, Method, Metrics
from jaxcv.training.traces import has_stock_convolution

ATTACK_RAMP = 0.4


class ClassifierState(NamedTuple):
    variables: Variables
    average: Variables | None
    optimizer: optax.OptState
    step: Array
    steps: Array
    class_marker: Array
    """Empty, shaped [classes, 0], so that `predict` can size the network from the state alone."""


def classifier(
    model: nn.Module,
    optimizer: optax.GradientTransformation,
    *,
    schedule: Schedule | None = None,
    augment: Callable[[Array, Array], Array] | None = None,
    loss: Loss = cross_entropy,
    label_smoothing: float = 0.0,
    average: float | None = None,
    adversary: Attack | None = None,
    precision: Precision = "float32",
) -> Method:
    """Minimise the mean of loss(model(x), (1 − α)·onehot(y) + α/K) over labelled batches.

    Args:
        model: Any Linen module from inputs to logits. Its `classes` field, if it has one, is set
            from the data, and it is told whether it is training if it takes `train`.
        optimizer: Any Optax optimiser. Its weight decay spares activations' own parameters.
        schedule: Scales the updates as training goes on, such as `one_cycle()`.
        augment: (key, images) → images, such as `jaxcv.data.Augment`.
        loss: (logits, targets) → a loss for each example.
        label_smoothing: α (Szegedy et al. 2016).
        average: Predict with a moving average of the weights, w̄ ← d·w̄ + (1 − d)·w, where
            d = min(average, n / (n + 9)) at step n so that short runs forget their start.
        adversary: Train on the images that this attack makes (Madry et al. 2018). It grows to its
            full strength over the first part of the run, or a network would only ever guess.
        precision: "mixed" trains with bfloat16 products. Prediction is always in float32.
    """

    def sized(classes: int) -> nn.Module:
        return with_fields(model, classes=classes)

    def init(key: Array, batch: Batch, steps: Array | int) -> ClassifierState:
        sample = batch["labelled"]
        logits, created = sized(sample.class_count).init_with_output(
            random_streams(key), sample.inputs, **mode_arguments(model, train=False)
        )
        if logits.shape != (len(sample.inputs), sample.class_count):
            raise UserError(
                f"The model gives outputs shaped {logits.shape[1:]} for each image, but the data"
                f" has {sample.class_count} classes."
            )
        variables = {name: tree for name, tree in created.items() if name not in SCRATCH[1:]}
        return ClassifierState(
            variables=variables,
            average=jax.tree.map(jnp.copy, variables) if average else None,
            optimizer=optimizer.init(variables["params"]),
            step=jnp.zeros((), jnp.int32),
            steps=jnp.asarray(steps, jnp.int32),
            class_marker=jnp.zeros((sample.class_count, 0)),
        )

    def gradients(variables: Variables, key: Array, examples: Examples) -> tuple[Any, Any]:
        def objective(params: Any) -> tuple[Array, Any]:
            with use_precision(precision):
                logits, updated = sized(examples.class_count).apply(
                    {**variables, "params": params},
                    examples.inputs,
                    rngs=random_streams(key),
                    mutable=[name for name in variables if name not in SCRATCH],
                    **mode_arguments(model, train=True),
                )
            mean = mean_loss(loss, logits, examples, label_smoothing)
            return mean, (updated, {"loss": mean} | agreement(logits, examples))

        return jax.grad(objective, has_aux=True)(variables["params"])

    def attacked(state: ClassifierState, key: Array, examples: Examples) -> Array:
        assert adversary is not None
        share = jnp.minimum(progress(state) / ATTACK_RAMP, 1)
        attack = dataclasses.replace(
            adversary, radius=share * adversary.radius, step_size=share * adversary.step_size
        )
        logits = functools.partial(infer, state._replace(average=None), precision=precision)
        advance = functools.partial(attack.step, logits, examples.inputs, examples.labels)
        start = attack.start(key, examples.inputs)
        unroll = has_stock_convolution(jax.make_jaxpr(logits)(examples.inputs))
        return jax.lax.fori_loop(
            0, attack.steps, lambda _, at: advance(at), start, unroll=unroll
        ).images

    def step(state: ClassifierState, key: Array, batch: Batch) -> tuple[ClassifierState, Metrics]:
        examples, params = batch["labelled"], state.variables["params"]
        if augment is not None:
            examples = examples.replace(inputs=augment(jax.random.fold_in(key, 1), examples.inputs))
        if adversary is not None:
            examples = examples.replace(
                inputs=attacked(state, jax.random.fold_in(key, 2), examples)
            )
        grads, (updated, metrics) = gradients(state.variables, key, examples)
        updates, optimizer_state = optimizer.update(grads, state.optimizer, decayable(params))
        if schedule is not None:
            updates = optax.tree.scale(schedule(progress(state)), updates)
        variables = {**state.variables, **updated, "params": optax.apply_updates(params, updates)}
        state = state._replace(variables=variables, optimizer=optimizer_state)
        if average:
            state = state._replace(average=averaged(state.average, variables, average, state.step))
        return state._replace(step=state.step + 1), metrics

    def infer(
        state: ClassifierState, inputs: Array, precision: Precision = "float32", **options: Any
    ) -> Any:
        with use_precision(precision):
            return sized(len(state.class_marker)).apply(
                state.average or state.variables,
                inputs,
                **mode_arguments(model, train=False),
                **options,
            )

    def predict(state: ClassifierState, inputs: Array) -> Array:
        return jax.nn.softmax(infer(state, inputs))

    def inspect(state: ClassifierState, key: Array, batch: Batch) -> Metrics:
        examples = batch["labelled"]
        _, recorded = infer(state._replace(average=None), examples.inputs, mutable=[ACTIVITY])
        grads, _ = gradients(state.variables, key, examples)
        return inspect_layers(state.variables["params"], grads, recorded.get(ACTIVITY, {}))

    shown = None if augment == Augment() else augment
    return Method(
        init, step, predict, monitor_classifier, inspect, logits=infer, augment=shown, weighs=True
    )


def agreement(logits: Array, examples: Examples) -> Metrics:
    """Agreement with labels that are known to be noisy is no accuracy, and has its own name."""
    name = "accuracy" if examples.likelihoods is None else "label_agreement"
    return {name: (logits.argmax(-1) == examples.labels).mean()}


def monitor_classifier(state: Any, key: Array, held: Examples, compiled: Compiled) -> Metrics:
    probabilities = compiled.predict(held.inputs)
    accuracy = np.mean(probabilities.argmax(-1) == held.labels)
    return {"loss": log_loss(held.labels, probabilities), "accuracy": accuracy}
