"""Which solvers reach the equilibrium of the Dirac-GAN (Mescheder et al. 2018)?

python experiments/solver_paths.py

The data is the point 0, the generator is the point θ, and the critic is D(x) = ψx.
"""

from pathlib import Path

import jax
import numpy as np
import optax
import tyro
from matplotlib.figure import Figure

from jaxcv import games


def main(rate: float = 0.3, steps: int = 300, out: Path = Path("runs/solver-paths")) -> None:
    descent = games.Pair(optax.sgd(rate), optax.sgd(rate))
    game = games.Game.zero_sum(lambda theta, psi: jax.nn.log_sigmoid(-theta * psi), descent)
    solvers = {name: make() for name, make in games.SOLVERS.items()}
    solvers |= {"consensus": games.consensus(1), "competitive": games.competitive(rate)}

    figure = Figure(figsize=(10, 4.7), layout="constrained")
    for place, (name, solver) in enumerate(solvers.items(), 1):
        theta, psi = games.play(game, solver, games.Pair(1.0, 1.0), steps)
        axes = figure.add_subplot(2, 5, place, aspect=1, xlim=(-3, 3), ylim=(-3, 3))
        axes.plot([1, *theta], [1, *psi], lw=0.8)
        axes.plot(theta[-1], psi[-1], "o", 0, 0, "k+")
        axes.set(title=name, xticks=[], yticks=[], xlabel="θ", ylabel="ψ")
        print(f"{name:<14}ends {np.hypot(theta[-1], psi[-1]):.2g} from the equilibrium")
    out.mkdir(parents=True, exist_ok=True)
    figure.savefig(out / "paths.png", dpi=80)


if __name__ == "__main__":
    tyro.cli(main)
