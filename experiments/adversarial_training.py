"""Does training on adversarial images withstand them (Madry et al. 2018)?

python experiments/adversarial_training.py --data mnist
"""

from pathlib import Path

import tyro

import jaxcv


def main(
    data: str = "digits",
    model: str = "fast-cnn",
    radius: float = 0.3,
    epochs: int | None = None,
    seeds: int = 5,
    out: Path = Path("runs/adversarial-training"),
) -> None:
    vary = {"adversarial": [0.0, radius]}
    settings = {"attack": radius, "epochs": epochs, "validation": 0}
    print(jaxcv.compare(model, data, vary=vary, seeds=seeds, out=out, **settings))


if __name__ == "__main__":
    tyro.cli(main)
