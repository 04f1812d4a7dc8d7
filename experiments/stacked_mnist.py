"""Can a GAN cover the 1,000 modes of three digits stacked as colour channels?

python experiments/stacked_mnist.py --data mnist

A classifier of single digits reads each channel of 25,600 samples (Metz et al. 2017).
"""

import json
from pathlib import Path

import numpy as np
import tyro
from scipy.stats import entropy

import jaxcv


def main(
    data: str = "digits",
    model: str = "dcgan",
    steps: int = 14_000,
    width: float = 1.0,
    stacks: int = 128_000,
    samples: int = 25_600,
    out: Path = Path("runs/stacked-mnist"),
) -> None:
    digits = jaxcv.load(data)
    reader = jaxcv.train("fast-cnn", digits, out=out / "reader")
    train, _ = jaxcv.data.train_test(digits)
    pixels = train.inputs(jaxcv.data.SizeRange(channels=1)(train))[..., 0]
    chosen = np.random.default_rng(0).integers(len(pixels), size=(stacks, 3))
    stacked = jaxcv.from_arrays(pixels[chosen].transpose(0, 2, 3, 1), name=f"stacked {train.name}")

    settings = {"steps": steps, "width": width, "latent": 64, "average": 0.998, "checks": 7}
    run = jaxcv.train(model, stacked, out=out / model, **settings)
    drawn = np.asarray(run.sample(samples))
    read = [reader.predict(drawn[..., channel]).argmax(1) for channel in range(3)]
    classes = len(digits.classes)
    counts = np.bincount(np.ravel_multi_index(read, (classes,) * 3), minlength=classes**3)
    figures = {"modes": int((counts > 0).sum()), "kl": entropy(counts, np.ones(len(counts)))}
    (out / f"{model}.json").write_text(json.dumps(figures))
    print(f"{figures['modes']} of {len(counts)} modes, KL {figures['kl']:.3f} from uniform")


if __name__ == "__main__":
    tyro.cli(main)
