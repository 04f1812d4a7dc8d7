"""The mean confidence of `leaf` beside its accuracy, over ten folds.

python benchmarks/calibration.py --data FOLDER_OR_ZIP
"""

from pathlib import Path

import numpy as np
import tyro

import jaxcv


def main(data: Path) -> None:
    learner, cuts = jaxcv.recipe("leaf").learner(), jaxcv.data.folds(jaxcv.load(data), 10, seed=0)
    probabilities = np.concatenate([learner.fit(train, 0).predict(test) for train, test in cuts])
    labels = np.concatenate([test.labels for _, test in cuts])
    accuracy = (probabilities.argmax(1) == labels).mean()
    print(f"Confidence {probabilities.max(1).mean():.1%}, accuracy {accuracy:.1%}")


if __name__ == "__main__":
    tyro.cli(main)
