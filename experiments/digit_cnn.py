"""Does the digit CNN of Abirami et al. 2021 reach their 98.56% on MNIST in 12 epochs?

python experiments/digit_cnn.py --data mnist
"""

from pathlib import Path

import optax
import tyro

import jaxcv


def main(
    data: str = "digits", epochs: int = 12, seed: int = 0, out: Path = Path("runs/digit-cnn")
) -> None:
    method = jaxcv.classifier(
        jaxcv.models.DigitCNN(),
        optax.adam(2e-3),
        schedule=jaxcv.one_cycle(),
        augment=jaxcv.data.Augment(rotation=8, shift=0.05, zoom=0.08),
        precision="mixed",
    )
    print(jaxcv.train(method, data, epochs=epochs, seed=seed, out=out))


if __name__ == "__main__":
    tyro.cli(main)
