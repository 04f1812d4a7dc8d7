"""Does the duality gap tell a good GAN from a collapsed one and from an untrained one?

python experiments/duality_gap.py --data grid25

The collapsed generator is made on purpose, by training on two classes only. All three are then
measured on held-out data of every class.
"""

from pathlib import Path

import pandas as pd
import tyro

import jaxcv

PENALTY_FOR_LOSS = {
    "non-saturating": "r1:0.01",
    "relativistic": "r1:0.01",
    "hinge": "r1:0.01",
    "wasserstein": "gradient:0.1",
}


def main(
    data: str = "grid25",
    model: str = "gan",
    losses: tuple[str, ...] = tuple(PENALTY_FOR_LOSS),
    penalty: str | None = None,
    steps: int = 15_000,
    out: Path = Path("runs/duality-gap"),
) -> None:
    train, test = jaxcv.data.train_test(jaxcv.load(data))
    cases = {
        "trained": (train, steps),
        "collapsed": (train[train.labels < 2], steps // 3),
        "untrained": (train, 1),
    }
    rows = []
    for loss in losses:
        parts = {"loss": loss, "penalty": penalty or PENALTY_FOR_LOSS[loss], "validation": 0}
        for case, (shown, length) in cases.items():
            recipe = jaxcv.recipe(model, steps=length, **parts).suited_to(train)
            generator = recipe.learner().fit(shown, 0)
            if case == "trained":
                judge = generator.judge
            generator.judge = judge
            scores = generator.score(test)
            quality = {name: scores[name] for name in ("frechet", "mode_error")}
            rows.append({"loss": loss, "case": case, **generator.convergence(test), **quality})
    table = pd.DataFrame(rows)
    out.mkdir(parents=True, exist_ok=True)
    table.to_csv(out / "gaps.csv", index=False)
    print(table.round(3).to_string(index=False))


if __name__ == "__main__":
    tyro.cli(main)
