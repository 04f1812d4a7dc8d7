"""Nine activations × ten folds of `mlp`, beside the same training in PyTorch with fused Adam.

python benchmarks/activation_study.py --data potato.zip

jaxcv is timed from process start to the report, with nothing compiled before. PyTorch is given the
features and the folds, and only its training and testing are timed.
"""

import math
import statistics
from collections.abc import Callable
from pathlib import Path

import torch
import tyro
from timing import command, in_turn, seconds, show
from torch.nn import functional

import jaxcv


def rational_tanh(x: torch.Tensor) -> torch.Tensor:
    u = 2 * x / 3
    return 1.7159 * u.sign() * (1 - 1 / (1 + u.abs() + u**2 + 1.41645 * u**4))


ACTIVATIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "softsign": functional.softsign,
    "softmax": lambda x: x.softmax(-1),
    "softplus": functional.softplus,
    "sigmoid": torch.sigmoid,
    "hard-sigmoid": lambda x: (0.2 * x + 0.5).clamp(0, 1),
    "tanh": torch.tanh,
    "hard-tanh": functional.hardtanh,
    "rational-tanh": rational_tanh,
    "relu": torch.relu,
}


def pytorch_fold(
    activation: Callable, recipe: jaxcv.recipes.Recipe, *arrays: torch.Tensor
) -> float:
    inputs, labels, test_inputs, test_labels = arrays
    variance = inputs.var(0, correction=0)
    mean, deviation = inputs.mean(0), (variance + 10 * variance.mean()).sqrt()
    inputs = (inputs - mean) / deviation
    hidden = torch.nn.Linear(inputs.shape[1], recipe.hidden)
    head = torch.nn.Linear(recipe.hidden, int(labels.max()) + 1)
    optimizer = torch.optim.Adam([*hidden.parameters(), *head.parameters()], fused=True)
    step, steps = 0.5, recipe.epochs * math.ceil(len(inputs) / recipe.batch_size)
    for _ in range(recipe.epochs):
        for rows in torch.randperm(len(inputs)).split(recipe.batch_size):
            rate = recipe.learning_rate * min(step / steps / 0.15, (1 - step / steps) / 0.85)
            optimizer.param_groups[0]["lr"], step = rate, step + 1
            optimizer.zero_grad()
            logits = head(activation(hidden(inputs[rows])))
            functional.cross_entropy(
                logits, labels[rows], label_smoothing=recipe.label_smoothing
            ).backward()
            optimizer.step()
    with torch.no_grad():
        guesses = head(activation(hidden((test_inputs - mean) / deviation))).argmax(1)
    return (guesses == test_labels).float().mean().item()


def main(data: Path, batch_size: int = 8, rounds: int = 3) -> None:
    dataset, features = jaxcv.load(data), jaxcv.features.Features()
    recipe = jaxcv.recipe("mlp", batch_size=batch_size).suited_to(dataset)
    folds = [
        [
            tensor
            for part in parts
            for tensor in (torch.tensor(part.inputs(features)), torch.tensor(part.labels).long())
        ]
        for parts in jaxcv.data.folds(dataset, 10, seed=0)
    ]
    accuracies: dict[str, float] = {}

    def pytorch() -> None:
        for name, function in ACTIVATIONS.items():
            accuracies[name] = statistics.mean(pytorch_fold(function, recipe, *f) for f in folds)

    study = ["-m", "jaxcv", "compare", data, "--models", "mlp", "--folds", 10, "--out", "OUT"]
    study += ["--batch-size", batch_size, "--activations", *ACTIVATIONS]
    rivals = {
        "jaxcv, zip to report, cold": lambda: command(study)[0],
        "PyTorch, training alone": lambda: seconds(pytorch),
    }
    show(data.name, in_turn(rivals, rounds), "s")
    print(f"PyTorch's best accuracy: {max(accuracies.values()):.2%}")


if __name__ == "__main__":
    tyro.cli(main)
