"""With few images, do a GAN's samples help more than augmentation or pretrained features?

python experiments/scarce_data.py --data mnist
"""

from pathlib import Path

import tyro

import jaxcv


def main(
    data: str = "digits",
    images: int = 300,
    synthetic: int = 100,
    generator_steps: int = 1500,
    features: str = "resnet18",
    epochs: int = 40,
    seeds: int = 5,
    out: Path = Path("runs/scarce-data"),
) -> None:
    few = jaxcv.data.cut_down(jaxcv.load(data), images)
    cnn = jaxcv.recipe("fast-cnn", epochs=epochs, validation=0, augment="none")
    generator = jaxcv.recipe("acgan", steps=generator_steps, batch_size=32)
    variants = {
        "plain": cnn,
        "augmentation": cnn.with_settings(augment="light"),
        "samples": cnn.with_settings(synthetic=synthetic, generator=generator),
        "pretrained": jaxcv.recipe("leaf", features=features, size=64),
    }
    print(jaxcv.compare(variants, few, baseline="plain", seeds=seeds, out=out))


if __name__ == "__main__":
    tyro.cli(main)
