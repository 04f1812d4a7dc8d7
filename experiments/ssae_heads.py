"""Does sparse coding beat other classifiers of an autoencoder's codes (Liu and An 2020)?

python experiments/ssae_heads.py --data mnist --sizes 1000 10000

There is one study for each number of training images, over the paper's rotation factors. Each head
gets the same codes, and the CNN gets the same images without rotations.
"""

from pathlib import Path

import tyro

import jaxcv


def main(
    data: str = "digits",
    heads: tuple[str, ...] = ("knnsrc", "softmax", "svm", "neighbours"),
    rotations: tuple[int, ...] = (1, 2),
    sizes: tuple[int, ...] = (200, 1000),
    pretraining_steps: int = 2000,
    epochs: int | None = None,
    seeds: int = 3,
    out: Path = Path("runs/ssae-heads"),
) -> None:
    images = jaxcv.load(data)
    ssae = jaxcv.recipe("ssae", pretraining_steps=pretraining_steps)
    variants = {
        f"{head} r={factor}": ssae.with_settings(head=head, rotations=factor)
        for head in heads
        for factor in rotations
    } | {"fast-cnn": "fast-cnn"}
    for size in sizes:
        subset = jaxcv.data.cut_down(images, size)
        count = jaxcv.data.class_sizes(subset).sum()
        settings = {"epochs": epochs, "validation": 0, "seeds": seeds, "out": out / str(size)}
        print(f"{count:,} training images:\n{jaxcv.compare(variants, subset, **settings)}\n")


if __name__ == "__main__":
    tyro.cli(main)
