"""Which remedy best restores the rare classes (Abirami et al. 2021, section 3.3)?

python experiments/imbalance.py --data mnist

The second half of the classes is thinned in the training part. The test part stays as it is.
"""

from pathlib import Path

import numpy as np
import tyro

import jaxcv


def main(
    data: str = "digits",
    model: str = "lenet5",
    ratio: int = 100,
    remedies: tuple[str, ...] = ("weights", "oversample", "undersample", "logits", "costs"),
    steps: int = 1200,
    seeds: int = 5,
    out: Path = Path("runs/imbalance"),
) -> None:
    images = jaxcv.load(data)
    sizes = jaxcv.data.class_sizes(images)
    rare = np.arange(len(sizes)) >= len(sizes) // 2
    sizes = np.where(rare, np.ceil(sizes / ratio), sizes).astype(int)
    thinned = jaxcv.data.cut_down(images, sizes)
    # Missing an image costs as much as its class is rare.
    costs = np.where(rare, ratio, 1)[:, None] * (1 - np.eye(len(sizes)))
    variants = {}
    for name in ("none", *remedies):
        remedy = {"costs": costs} if name == "costs" else {"balance": name}
        recipe = jaxcv.recipe(model, **remedy)
        # Resampling changes an epoch's length, and all variants are to take as many steps.
        epochs = max(round(128 * steps / recipe.training_count(thinned)), 1)
        variants[name] = recipe.with_settings(epochs=epochs, batch_size=128, augment="light")
    study = jaxcv.compare(variants, thinned, validation=0, baseline="none", seeds=seeds, out=out)
    print(study)
    for name, fits in study.fits.items():
        recalls = np.array([fit["per_class"]["sensitivity"] for fit in fits])
        print(f"{name}: the rare classes' mean recall is {recalls[:, rare].mean():.2%}")


if __name__ == "__main__":
    tyro.cli(main)
