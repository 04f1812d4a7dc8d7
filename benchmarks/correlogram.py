"""CPU time, over all threads, of one image's correlogram and of decoding it.

python benchmarks/correlogram.py --data potato.zip
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tyro
from timing import in_turn, show

import jaxcv


def main(data: Path, count: int = 500, rounds: int = 5) -> None:
    images = jaxcv.load(data)[:count].compact().images
    pixels = [np.asarray(images.read(index).convert("RGB")) for index in range(len(images))]
    jaxcv.features.correlogram(pixels[0])

    def cpu_time(function: Callable[[int], object]) -> Callable[[], float]:
        def measure() -> float:
            started = time.process_time()
            for index in range(len(pixels)):
                function(index)
            return 1000 * (time.process_time() - started) / len(pixels)

        return measure

    rivals = {
        "correlogram": cpu_time(lambda index: jaxcv.features.correlogram(pixels[index])),
        "decoding": cpu_time(images.read),
    }
    show(f"{data.name}, {pixels[0].shape}", in_turn(rivals, rounds), "ms")


if __name__ == "__main__":
    tyro.cli(main)
