"""What do AlexNet and VGG gain over LeNet-5, and at what cost (Purwono et al. 2022)?

python experiments/lenet_alexnet_vgg.py --data fashion_mnist --epochs 1 --seeds 3

On small images AlexNet and VGG take their small forms. `--width 1` restores their full width.
"""

from pathlib import Path

import tyro

import jaxcv


def main(
    data: str = "digits",
    epochs: int = 10,
    seeds: int = 5,
    width: float = 0.125,
    out: Path = Path("runs/lenet-alexnet-vgg"),
) -> None:
    # All three get ReLU and batch norm, so that only the architecture differs.
    shared = {"activation": "relu", "norm": "batch", "dropout": 0.0, "learning_rate": 0.004}
    study = jaxcv.compare(
        ["lenet5", "alexnet", "vgg16"],
        data,
        epochs=epochs,
        batch_size=128,
        width=width,
        seeds=seeds,
        out=out,
        **shared,
    )
    print(study)


if __name__ == "__main__":
    tyro.cli(main)
