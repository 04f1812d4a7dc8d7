"""With few labels, is it best to use unlabelled images, pretrained features, or neither?

python experiments/few_labels.py --data mnist
python experiments/few_labels.py --data tomato.zip --photos

Each seed draws its own labels, and all models get the same draw. The picture is errors.svg.
"""

from pathlib import Path

import tyro
from matplotlib.figure import Figure

import jaxcv


def main(
    data: str = "digits",
    labels: tuple[int, ...] = (20, 50, 100, 200),
    models: tuple[str, ...] = ("sgan", "fast-cnn"),
    photos: bool = False,
    steps: int | None = None,
    seeds: int = 3,
    out: Path = Path("runs/few-labels"),
) -> None:
    recipes = {name: jaxcv.recipe(name) for name in models}
    if "sgan" in recipes:
        recipes["sgan"] = jaxcv.recipe("sgan", steps=steps)
    if photos:
        recipes["leaf"] = jaxcv.recipe("leaf", labelled_only=True)
        recipes["leaf, self-trained"] = jaxcv.recipe("leaf")
    variants = {
        f"{name} labels={count}": recipe.with_settings(labels=count)
        for name, recipe in recipes.items()
        for count in labels
    }
    print(study := jaxcv.compare(variants, data, seeds=seeds, out=out))

    errors = 100 - 100 * study.summary.set_index("variant")["accuracy"]
    axes = Figure(figsize=(5, 3.5), layout="constrained").subplots()
    for name in recipes:
        axes.plot(labels, [errors[f"{name} labels={count}"] for count in labels], "o-", label=name)
    axes.set(xscale="log", xlabel="labels", ylabel="test error (%)", ylim=(0, None))
    axes.set_xticks(labels, map(str, labels))
    axes.minorticks_off()
    axes.legend()
    axes.figure.savefig(out / "errors.svg")


if __name__ == "__main__":
    tyro.cli(main)
