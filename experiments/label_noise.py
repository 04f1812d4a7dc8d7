"""Can a few trusted labels correct many wrong ones (Hendrycks et al. 2018)?

python experiments/label_noise.py --data mnist
"""

from pathlib import Path

import tyro

import jaxcv


def main(
    data: str = "digits",
    model: str = "fast-cnn",
    corruption: str = "flip:0.6",
    trusted: float = 0.05,
    epochs: int | None = None,
    seeds: int = 5,
    out: Path = Path("runs/label-noise"),
) -> None:
    settings = {"corruption": corruption, "trusted_share": trusted, "epochs": epochs}
    vary = {"correction": ["gold", "none", "trusted-only"]}
    print(jaxcv.compare(model, data, vary=vary, validation=0, seeds=seeds, out=out, **settings))


if __name__ == "__main__":
    tyro.cli(main)
