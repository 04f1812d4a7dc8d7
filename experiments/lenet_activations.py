"""Which activation suits LeNet-5?

python experiments/lenet_activations.py --data mnist --epochs 1 --rates 0.004 0.016

Each activation takes the learning rate that does best on validation data.
"""

from pathlib import Path

import tyro

import jaxcv


def main(
    data: str = "digits",
    activations: tuple[str, ...] = tuple(jaxcv.nn.ACTIVATIONS),
    rates: tuple[float, ...] = (0.003, 0.01, 0.03),
    epochs: int = 10,
    seeds: int = 5,
    out: Path = Path("runs/lenet-activations"),
) -> None:
    study = jaxcv.compare(
        "lenet5",
        data,
        vary={"activation": activations},
        tune={"learning_rate": rates},
        epochs=epochs,
        seeds=seeds,
        out=out,
    )
    print(study)


if __name__ == "__main__":
    tyro.cli(main)
