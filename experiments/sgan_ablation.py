"""What does the GAN itself add to a semi-supervised GAN?

python experiments/sgan_ablation.py --data mnist

One network learns from the same few labels, with and without each of its two unsupervised terms.
"""

from pathlib import Path

import tyro

import jaxcv

TERMS = {
    "both": {},
    "gan": {"consistency": 0.0},
    "consistency": {"gan_weight": 0.0},
    "labels-only": {"gan_weight": 0.0, "consistency": 0.0},
}


def main(
    data: str = "digits",
    labels: int = 100,
    terms: tuple[str, ...] = tuple(TERMS),
    steps: int | None = None,
    seeds: int = 3,
    out: Path = Path("runs/sgan-ablation"),
) -> None:
    variants = {name: jaxcv.recipe("sgan", **TERMS[name]) for name in terms}
    print(jaxcv.compare(variants, data, labels=labels, steps=steps, seeds=seeds, out=out))


if __name__ == "__main__":
    tyro.cli(main)
