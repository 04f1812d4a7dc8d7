"""The command line. It parses arguments and calls the public API."""

from jaxcv.cli.program import main

__all__ = ["main"]
