"""Are the labels that a model doubts most the ones that are wrong?

python experiments/suspect_labels.py --data mnist

With k labels made wrong, "suspects right" is the share of the k most doubted that are among them.
"""

from pathlib import Path

import tyro

import jaxcv


def main(
    data: str = "digits",
    model: str = "fast-cnn",
    corruption: str = "uniform:0.05",
    epochs: int | None = None,
    seeds: int = 5,
    out: Path = Path("runs/suspect-labels"),
) -> None:
    settings = {"corruption": corruption, "suspects": True, "epochs": epochs}
    print(jaxcv.compare(model, data, validation=0, seeds=seeds, out=out, **settings))


if __name__ == "__main__":
    tyro.cli(main)
