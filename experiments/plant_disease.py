"""Which classifier best tells leaf diseases by their colour correlogram (Lamba et al. 2021)?

python experiments/plant_disease.py --data FOLDER_OR_ZIP [--groups leaves.csv]

Prints the paper's tables under 10-fold cross-validation. It does not say where its network has
the activation, so there is a table for each reading. Means over classes are weighted, as in WEKA.
"""

from pathlib import Path

import tyro

import jaxcv

ACTIVATIONS = (
    *("softsign", "softmax", "softplus", "sigmoid", "hard-sigmoid"),
    *("tanh", "hard-tanh", "rational-tanh", "relu"),
)
COLUMNS = {
    "accuracy": "accuracy",
    "specificity": "specificity_weighted",
    "precision": "precision_weighted",
    "recall": "sensitivity_weighted",
    "F-measure": "f_measure_weighted",
    "MCC": "mcc_weighted",
}


def main(
    data: str = "digits",
    groups: Path | None = None,
    folds: int = 10,
    shuffles: int = 1,
    out: Path = Path("runs/plant-disease"),
) -> None:
    families = {"Classical classifiers": {kind.name: kind() for kind in jaxcv.recipes.CLASSICAL}}
    for position in ("hidden", "output"):
        families[f"Activation in the {position} layer"] = {
            f"{name} ({position})": jaxcv.recipe("mlp", activation=name, position=position)
            for name in ACTIVATIONS
        }
    variants = {name: model for family in families.values() for name, model in family.items()}
    study = jaxcv.compare(variants, data, groups=groups, folds=folds, seeds=shuffles, out=out)

    text = ""
    for title, family in families.items():
        pooled = {name: study.pooled(name) for name in study.summary["variant"] if name in family}
        rows = [
            [name, *(scores[key] for key in COLUMNS.values())] for name, scores in pooled.items()
        ]
        table = jaxcv.report.Table(["classifier", *COLUMNS], rows)
        text += f"## {title}\n\n{jaxcv.report.to_markdown(table)}\n"
    (out / "paper-tables.md").write_text(text, encoding="utf-8")
    print(f"{text}Intervals and tests: {out / 'report.html'}")


if __name__ == "__main__":
    tyro.cli(main)
