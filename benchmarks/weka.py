"""Real WEKA's classifiers on jaxcv's features and folds, two of which scikit-learn does not have.

python benchmarks/weka.py --data FOLDER_OR_ZIP --jar weka.jar

Needs Java. The folds are those of `jaxcv compare --folds 10`, with seed 0.
"""

import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

import tyro

import jaxcv

CLASSIFIERS = ("rules.DecisionTable", "rules.PART")


def accuracy(jar: Path, classifier: str, train: Path, test: Path) -> float:
    java = ["java", "--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", str(jar)]
    words = [*java, f"weka.classifiers.{classifier}", "-t", str(train), "-T", str(test), "-o", "-v"]
    # WEKA keeps its logs and packages in this folder.
    settings = os.environ | {"WEKA_HOME": str(train.parent)}
    done = subprocess.run(words, capture_output=True, text=True, env=settings)
    counts = re.findall(r"orrectly Classified Instances\s+(\d+)", done.stdout)
    if len(counts) != 2:
        raise SystemExit(done.stderr or done.stdout)
    return int(counts[0]) / sum(map(int, counts))


def main(
    data: Path,
    jar: Path,
    classifiers: tuple[str, ...] = CLASSIFIERS,
    groups: Path | None = None,
    folds: int = 10,
) -> None:
    dataset, features = jaxcv.load(data, groups=groups), jaxcv.features.Features()
    scores: dict[str, list[float]] = {name: [] for name in classifiers}
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "train.arff"), Path(folder, "test.arff")
        for parts in jaxcv.data.folds(dataset, folds, seed=0):
            for file, part in zip(files, parts, strict=True):
                with file.open("w", encoding="utf-8") as stream:
                    jaxcv.features.write_features_arff(stream, part, part.inputs(features))
            for name in classifiers:
                scores[name].append(accuracy(jar, name, *files))
    for name, values in scores.items():
        print(f"{name:<32}{statistics.mean(values):.2%}")


if __name__ == "__main__":
    tyro.cli(main)
