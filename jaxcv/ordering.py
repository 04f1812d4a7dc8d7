"""The order in which people expect names with numbers: `layer2` before `layer10`."""

import re
from typing import Any


def natural_order(name: str) -> tuple[list[Any], str]:
    pieces = re.split(r"([0-9]+)", name)
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name
