"""Tables that give each image file a label or a group."""

import collections
import functools
from collections.abc import Sequence
from pathlib import Path

from jaxcv.data.dataset import Dataset, Part
from jaxcv.data.files import canonical, walk
from jaxcv.data.images import File, FileImages
from jaxcv.data.spreadsheets import Row, read_file_table
from jaxcv.errors import UserError, bullet_list

LABEL_COLUMNS = {
    "label": ("labels", "class", "classname", "category", "target"),
    "split": ("set", "subset"),
    "group": ("groupid",),
}


def read_listing(path: Path, *, skip_unreadable: bool) -> Dataset:
    """A CSV of files and labels, with optional split and group columns."""

    @functools.cache
    def nearby() -> tuple[dict[str, Path], PathIndex]:
        files = dict(walk(path.parent))
        return files, PathIndex(list(files))

    rows: dict[str, Row] = {}
    files = []
    for row in read_file_table(path, LABEL_COLUMNS):
        name = canonical(row.cells["file"]).removeprefix("./")
        source = path.parent / name
        if not source.is_file():
            sources, index = nearby()
            if match := index.find(name, f"{path}, line {row.line}"):
                name, source = match, sources[match]
        if _first_mention(rows, name, row, path):
            files.append(File(name, source.read_bytes))
    _refuse_near_twins({row.cells["label"] for row in rows.values()}, path)
    files.sort(key=lambda file: file.name)
    images = FileImages.scan(files, skip_unreadable=skip_unreadable)
    kept = [rows[name] for name in images.names]
    labels = [row.cells["label"] for row in kept]
    dataset = Dataset.of(path.name, images, labels, [_part(row, path) for row in kept])
    if "group" in kept[0].cells:
        return dataset.grouped([row.cells["group"].casefold() for row in kept])
    return dataset


def read_groups(path: Path, names: Sequence[str]) -> list[str]:
    """The group of each named image, from a CSV of files and groups."""
    if not path.is_file():
        raise UserError(f"The table of groups {path} does not exist.")
    index = PathIndex(names)
    rows: dict[str, Row] = {}
    for row in read_file_table(path, {"group": LABEL_COLUMNS["group"]}):
        if name := index.find(canonical(row.cells["file"]), f"{path}, line {row.line}"):
            _first_mention(rows, name, row, path)
    if missing := [name for name in names if name not in rows]:
        raise UserError(
            f"{path} gives no group for {len(missing)} images, such as:{bullet_list(missing[:5])}"
        )
    return [rows[name].cells["group"].casefold() for name in names]


class PathIndex:
    """Finds a file by a path in any letter case, with more or fewer of its leading folders."""

    def __init__(self, names: Sequence[str]) -> None:
        self._by_ending = collections.defaultdict(list)
        for name in names:
            for ending in _endings(name):
                self._by_ending[ending].append(name)

    def find(self, path: str, where: str) -> str | None:
        for dropped, ending in enumerate(_endings(path)):
            matches = self._by_ending.get(ending, [])
            whole = [name for name in matches if name.casefold() == ending]
            # If both have further folders, those differ, and it is another file.
            matches = [path] if path in whole else whole if whole or dropped else matches
            if len(matches) > 1:
                raise UserError(f"{where}: {path} could be any of:{bullet_list(matches[:5])}")
            if matches:
                return matches[0]
        return None


def _endings(path: str) -> list[str]:
    pieces = path.casefold().split("/")
    return ["/".join(pieces[start:]) for start in range(len(pieces))]


def _first_mention(rows: dict[str, Row], name: str, row: Row, path: Path) -> bool:
    if any("\n" in cell for cell in row.cells.values()):
        raise UserError(f"{path}, line {row.line}: a cell spans lines. Is a quote left open?")
    first = rows.setdefault(name, row)
    if {**first.cells, "file": name} != {**row.cells, "file": name}:
        raise UserError(f"{path}: lines {first.line} and {row.line} disagree about {name}.")
    return first is row


def _refuse_near_twins(labels: set[str], path: Path) -> None:
    """`Cat` beside `cat` is probably a slip, whereas `A` and `a` may well be two letters."""
    spellings: dict[str, str] = {}
    for label in sorted(labels):
        twin = spellings.setdefault(" ".join(label.casefold().split()), label)
        if twin != label and len(label) > 1:
            raise UserError(
                f"{path} has the labels '{twin}' and '{label}'. Spell them alike if they are one"
                " class, or rename one if they are two."
            )


def _part(row: Row, path: Path) -> Part:
    name = row.cells.get("split", "train")
    if (part := Part.named(name)) is None:
        raise UserError(f"{path}, line {row.line}: the split '{name}' is not train, val or test.")
    return part
