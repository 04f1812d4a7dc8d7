"""How often a study of 17 variants claims a difference, by the simulations of the tests.

python -m benchmarks.false_differences
"""

import numpy as np
import tyro

from jaxcv.studies import Design
from tests.studies.test_statistics import claims, over_folds, over_seeds

SEEDS, FOLDS = Design(images=10_000), Design(10, 400)
IDENTICAL = {
    "5 seeds, all pairs": (over_seeds, SEEDS, None),
    "5 seeds, against a baseline": (over_seeds, SEEDS, 0),
    "10 folds × 3, all pairs": (over_folds, FOLDS, None),
    "10 folds × 3, against a baseline": (over_folds, FOLDS, 0),
    "10 folds × 3, plain t-test": (over_folds, Design(), None),
}
# Five times the deviation of the paired differences in `over_seeds`.
GAIN = 5 * 0.001 * 2**0.5


def main(trials: int = 2000) -> None:
    for name, (simulate, design, baseline) in IDENTICAL.items():
        rng = np.random.default_rng(1)
        claimed = [bool(claims(simulate(rng), design, baseline)) for _ in range(trials)]
        print(f"{name}: {np.mean(claimed):.2%}")
    rng = np.random.default_rng(1)
    found = [(0, 1) in claims(over_seeds(rng) + GAIN * np.eye(17, 1), SEEDS) for _ in range(trials)]
    print(f"A real difference of five deviations is found: {np.mean(found):.0%}")


if __name__ == "__main__":
    tyro.cli(main)
