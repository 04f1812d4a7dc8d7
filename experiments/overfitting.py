"""Do dropout and augmentation mend overfitting (Abirami et al. 2021, figures 5 to 7)?

python experiments/overfitting.py --data mnist

The report has the training and validation curves, and augmented.png shows what the network saw.
"""

from pathlib import Path

import tyro

import jaxcv


def main(
    data: str = "digits",
    model: str = "lenet5",
    images: int = 1000,
    epochs: int = 100,
    seeds: int = 5,
    out: Path = Path("runs/overfitting"),
) -> None:
    few = jaxcv.data.cut_down(jaxcv.load(data), images, validation=500)
    augment = jaxcv.data.Augment(rotation=12, shear=12, shift=0.08, zoom=0.12)
    variants = {
        "neither": jaxcv.recipe(model, dropout=0.0, augment="none"),
        "dropout": jaxcv.recipe(model, dropout=0.5, augment="none"),
        "augmentation": jaxcv.recipe(model, dropout=0.0, augment=augment),
        "both": jaxcv.recipe(model, dropout=0.5, augment=augment),
    }
    settings = {"activation": "relu", "epochs": epochs, "baseline": "neither"}
    print(jaxcv.compare(variants, few, seeds=seeds, out=out, **settings))

    plain = few[:12].inputs(jaxcv.data.SizeRange()(few))
    jaxcv.report.augmented_sheet(augment, plain).save(out / "augmented.png")


if __name__ == "__main__":
    tyro.cli(main)
