"""Which activation suits a DCGAN?

python experiments/gan_activations.py --data mnist

The activation is that of every hidden layer of both players.
"""

from pathlib import Path

import tyro

import jaxcv


def main(
    data: str = "digits",
    activations: tuple[str, ...] = ("relu", "leaky-relu", "gelu", "tanh"),
    steps: int = 600,
    seeds: int = 3,
    out: Path = Path("runs/gan-activations"),
) -> None:
    study = jaxcv.compare(
        "dcgan", data, vary={"activation": activations}, steps=steps, checks=2, seeds=seeds, out=out
    )
    print(study)


if __name__ == "__main__":
    tyro.cli(main)
