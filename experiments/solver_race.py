"""Which solver finds all the Gaussians, given the same work or the same time?

python experiments/solver_race.py --data grid25

Each solver takes the best of the same learning rates on validation data. It then gets as many
gradients and Hessian-vector products as the others, and in a second study as many seconds as
alternating descent took. In each study, samples.png draws the generators' paths.
"""

from pathlib import Path

import numpy as np
import tyro

import jaxcv
from jaxcv.games import SOLVERS


def main(
    data: str = "ring8",
    solvers: tuple[str, ...] = tuple(SOLVERS),
    rates: tuple[float, ...] = (0.0007, 0.002, 0.006),
    evaluations: int = 20_000,
    seeds: int = 3,
    out: Path = Path("runs/solver-race"),
) -> None:
    points = jaxcv.load(data)
    steps = {name: evaluations // SOLVERS[name]().cost for name in ("alternating", *solvers)}
    runners = {
        name: jaxcv.recipe("gan", solver=name, steps=count, checks=8, gap_steps=0)
        for name, count in steps.items()
    }
    tuning = jaxcv.compare(
        runners, points, tune={"learning_rate": rates}, seeds=1, out=out / "rates"
    )
    for name in runners:
        label = tuning.fits[name][0].get("details", {}).get("tuned", f"={rates[0]}")
        runners[name] = runners[name].with_settings(learning_rate=float(label.split("=")[1]))
        print(name, label)

    by_work = jaxcv.compare(runners, points, seeds=seeds, out=out / "equal-work")
    print(f"\nAt {evaluations:,} evaluations:\n{by_work}")

    seconds = {
        name: np.median([fit["seconds"]["train"] for fit in fits if "seconds" in fit] or [np.inf])
        for name, fits in by_work.fits.items()
    }
    for name in runners:
        fitting = int(steps[name] * seconds["alternating"] / seconds[name])
        runners[name] = runners[name].with_settings(steps=fitting or steps[name])
    by_time = jaxcv.compare(runners, points, seeds=seeds, out=out / "equal-time")
    print(f"\nAt about {seconds['alternating']:.0f} s:\n{by_time}")


if __name__ == "__main__":
    tyro.cli(main)
