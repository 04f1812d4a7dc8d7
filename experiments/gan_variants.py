"""How do the GAN variants' digits compare (Abirami et al. 2021, table 7)?

python experiments/gan_variants.py --data mnist

Each variant has its own defaults. The table is summary.md, and the picture is samples.png.
"""

from pathlib import Path

import tyro

import jaxcv


def main(
    data: str = "digits",
    models: tuple[str, ...] = tuple(kind.name for kind in jaxcv.recipes.GANS),
    steps: int | None = None,
    seeds: int = 1,
    out: Path = Path("runs/gan-variants"),
) -> None:
    length = {} if steps is None else {"steps": steps}
    study = jaxcv.compare(models, data, seeds=seeds, out=out, **length)
    print(study)
    for name, fits in study.fits.items():
        if shares := [min(fit["mode_shares"]["samples"]) for fit in fits if "metrics" in fit]:
            print(f"{name}: the rarest class has {min(shares):.1%} of the samples")


if __name__ == "__main__":
    tyro.cli(main)
