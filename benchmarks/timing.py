"""Timing rivals in turn, so that a noisy machine slows them alike."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path


def seconds(function: Callable[[], object]) -> float:
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def in_turn(rivals: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """The median of what each rival reports."""
    results = [{name: measure() for name, measure in rivals.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in results) for name in rivals}


def command(words: Sequence[object], cache: Path | None = None) -> tuple[float, str]:
    """A Python command's seconds and output. OUT and the compiler's cache are new folders."""
    with tempfile.TemporaryDirectory() as folder:
        settings = {"JAX_COMPILATION_CACHE_DIR": str(cache or Path(folder, "cache"))}
        words = [f"{folder}/out" if word == "OUT" else str(word) for word in words]
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, *words], env=os.environ | settings, capture_output=True, text=True
        )
        if done.returncode:
            raise SystemExit(done.stderr)
        return time.perf_counter() - started, done.stdout


def show(title: str, times: Mapping[str, float], unit: str) -> None:
    """The first entry is jaxcv's."""
    ours = next(iter(times.values()))
    print(title)
    for name, value in times.items():
        print(f"  {name:<34}{value:9.2f} {unit}  {value / ours:5.2f}×", flush=True)
