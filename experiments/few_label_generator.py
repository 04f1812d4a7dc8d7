"""Do a few labels improve generation too (the closing proposal of Abirami et al. 2021)?

python experiments/few_label_generator.py --data mnist

One judge, which has all of the labels and picks nothing, scores the three generators.
"""

from pathlib import Path

import tyro

import jaxcv


def main(
    data: str = "digits",
    labels: int = 100,
    teacher: str = "sgan",
    steps: int = 5000,
    width: float = 1.0,
    seeds: int = 1,
    out: Path = Path("runs/few-label-generator"),
) -> None:
    variants = {
        f"{labels} labels": jaxcv.recipe("acgan", labels=labels, teacher=teacher),
        "all labels": "acgan",
        "no labels": "dcgan",
    }
    settings = {"steps": steps, "width": width, "checks": 2, "gap_steps": 0}
    print(jaxcv.compare(variants, data, seeds=seeds, out=out, **settings))


if __name__ == "__main__":
    tyro.cli(main)
