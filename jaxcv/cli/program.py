"""Choosing the command, setting up the process, and turning failures into short messages."""

import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import tyro

from jaxcv.cli import commands
from jaxcv.errors import UserError

COMMANDS: dict[str, Callable[..., None]] = {
    "list": commands.list_names,
    "train": commands.train,
    "evaluate": commands.evaluate,
    "predict": commands.predict,
    "features": commands.features,
    "compare": commands.compare,
}


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if arguments is None:
        _cache_compilation()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        table = dict(COMMANDS)
        if words[0] in ("train", "compare"):
            from jaxcv.cli.settings import with_recipe_flags

            table[words[0]] = with_recipe_flags(table[words[0]], words)
        tyro.extras.subcommand_cli_from_dict(
            table,
            args=words,
            prog="jaxcv",
            description="Train, compare and use image classifiers.",
            config=(tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone),
        )
        sys.stdout.flush()
    except UserError as error:
        sys.exit(f"jaxcv: {error}")
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        sys.exit(
            f"jaxcv: {error.strerror or error}{f': {error.filename}' if error.filename else ''}"
        )
    except MemoryError:
        sys.exit("jaxcv: Out of memory. Try a smaller --size or --batch-size.")
    except KeyboardInterrupt as stop:
        print(f"jaxcv: {str(stop) or 'Stopped.'}", file=sys.stderr)
        sys.exit(128 + getattr(stop, "number", signal.SIGINT))


def _cache_compilation() -> None:
    """JAX reads these when it is imported. The user's own values win."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jaxcv"
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.05")
