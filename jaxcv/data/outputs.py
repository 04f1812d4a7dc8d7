"""Where the picture made from each input goes."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from jaxcv.errors import UserError


def output_paths(given: Sequence[str | Path], names: Sequence[str], folder: Path) -> list[Path]:
    """`folder/<relative path>.png` for each image that `find_images(given)` named.

    Names that would clash, even in a system that ignores letter case, are numbered.
    """
    roots, taken, outputs = [Path(path) for path in given], set(), []
    for source in map(Path, names):
        root = next(
            (each for each in roots if each != source and source.is_relative_to(each)), None
        )
        relative = source.relative_to(root) if root else Path(source.name)
        # An archive may name its members anything, even `../photo.jpg`.
        *inner, file = (part for part in relative.parts if part != "..")
        stem = Path(file).stem
        stems = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        paths = (folder.joinpath(*inner, f"{each}.png") for each in stems)
        outputs.append(next(path for path in paths if str(path).casefold() not in taken))
        taken.add(str(outputs[-1]).casefold())
    inputs = {_identity(Path(name)) for name in names} - {None}
    if clash := next((path for path in outputs if _identity(path) in inputs), None):
        raise UserError(f"That would overwrite the input {clash}. Give another folder.")
    return outputs


def _identity(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_dev, path.stat().st_ino) if path.is_file() else None
