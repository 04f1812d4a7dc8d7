"""Recipes' settings as flags. Each command takes those of the models that it names."""

import argparse
import functools
import inspect
import typing
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import tyro

import jaxcv
from jaxcv.errors import UserError, unknown_name


def with_recipe_flags(command: Callable[..., None], words: Sequence[str]) -> Callable[..., None]:
    """`command`, with a flag for each setting in place of its `settings` argument."""
    scout = argparse.ArgumentParser(prog="jaxcv", add_help=False, allow_abbrev=False)
    scout.add_argument("--model", nargs=1, dest="models")
    scout.add_argument("--models", nargs="+")
    on_features = {"--features", "features"} & {word.split("=")[0] for word in words[2:]}
    default = "mlp" if words[0] == "compare" and on_features else "fast-cnn"
    names = scout.parse_known_args(words)[0].models or [default]
    flags = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
        for name, flag in _flags(names).items()
    ]

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        given = {flag.name: arguments.pop(flag.name) for flag in flags}
        settings = {name: value for name, value in given.items() if value is not None}
        if "features" in settings:
            settings["features"] = "+".join(settings["features"])
        if "models" in arguments:
            arguments["models"] = names
        command(**arguments, settings=settings)

    own = [
        each for each in inspect.signature(command).parameters.values() if each.name != "settings"
    ]
    with_flags.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
    with_flags.__annotations__ = {each.name: each.annotation for each in (*own, *flags)}
    del with_flags.__wrapped__
    return with_flags


def parse_grid(assignments: Sequence[Sequence[str]], models: Sequence[str]) -> dict[str, list[Any]]:
    """`learning-rate=0.1,0.01` → `{"learning_rate": [0.1, 0.01]}`."""
    kinds, grid = _kinds(models), {}
    for assignment in (word for words in assignments for word in words):
        name, _, values = assignment.partition("=")
        name = name.strip().replace("-", "_")
        if not values:
            raise UserError(f"Write a setting and its values as SETTING=A,B, not '{assignment}'.")
        if name not in kinds:
            raise unknown_name(f"setting of {', '.join(models)}", name, kinds)
        if name in grid:
            raise UserError(f"The setting {name} is given twice.")
        grid[name] = [_parse(text.strip(), kinds[name], name) for text in values.split(",")]
    return grid


def _parse(text: str, kind: Any, name: str) -> Any:
    options = typing.get_args(kind) or (kind,)
    words: dict[str, Any] = {"true": True, "false": False} if bool in options else {}
    words |= {"none": None} if type(None) in options else {}
    if text.lower() in words:
        return words[text.lower()]
    convert = next((each for each in (int, float) if each in options), str)
    try:
        if bool in options:
            raise ValueError
        return convert(text)
    except ValueError:
        wanted = {int: "whole numbers", float: "numbers"}.get(convert, "true or false")
        raise UserError(f"The setting {name} takes {wanted}, not '{text}'.") from None


def _kinds(models: Sequence[str]) -> dict[str, Any]:
    recipes = [jaxcv.recipe(name) for name in models]
    return {
        name: typing.get_type_hints(type(each))[name]
        for each in recipes
        for name in each.settings()
    }


def _flags(models: Sequence[str]) -> dict[str, Any]:
    """Every flag is None unless it is given, because each model has its own defaults."""
    recipes, flags = [jaxcv.recipe(name) for name in models], {}
    for name, kind in _kinds(models).items():
        owners = [each for each in recipes if name in each.settings()]
        defaults = " or ".join(dict.fromkeys(str(each.settings()[name]) for each in owners))
        hint = tyro.conf.arg(
            help=owners[0].explain(name), help_behavior_hint=f"(default: {defaults})"
        )
        kind = tuple[str, ...] if name == "features" else kind
        flags[name] = Annotated[kind | None, hint, tyro.conf.DisallowNone]
    return flags
