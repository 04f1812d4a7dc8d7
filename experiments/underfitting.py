"""How wide must a network be, and how long must it train, to fit its data (Abirami et al. 2021)?

python experiments/underfitting.py --data mnist
"""

from pathlib import Path

import tyro

import jaxcv


def main(
    data: str = "digits",
    images: int = 5000,
    widths: tuple[float, ...] = (0.06, 0.25, 1.0),
    epochs: tuple[int, ...] = (1, 6),
    seeds: int = 5,
    out: Path = Path("runs/underfitting"),
) -> None:
    some = jaxcv.data.cut_down(jaxcv.load(data), images, validation=500)
    vary = {"width": widths, "epochs": epochs}
    study = jaxcv.compare("fast-cnn", some, vary=vary, augment="none", seeds=seeds, out=out)
    print(study)
    for name, fits in study.fits.items():
        trained = sum(fit["history"][-1]["accuracy"] for fit in fits) / seeds
        print(f"{name}: {trained:.1%} on its own training images")


if __name__ == "__main__":
    tyro.cli(main)
