"""A recipe is a dataclass of settings that makes a learner."""

import abc
import dataclasses
import inspect
import typing
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from jaxcv.data import Dataset, Part
from jaxcv.errors import UserError, unknown_name
from jaxcv.training import Learner

PLAIN = (bool, int, float, str, type(None))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe(abc.ABC):
    name: ClassVar[str] = ""
    """Empty for a wrapper around the user's own model."""

    def __post_init__(self) -> None:
        for setting, kind in typing.get_type_hints(type(self)).items():
            if typing.get_origin(kind) is Literal and getattr(self, setting) not in typing.get_args(
                kind
            ):
                raise unknown_name(setting, str(getattr(self, setting)), typing.get_args(kind))

    @abc.abstractmethod
    def learner(self) -> Learner: ...

    def settings(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def with_settings(self, **settings: Any) -> Self:
        for setting in settings.keys() - self.settings().keys():
            raise unknown_name(f"setting of {self.name or 'this model'}", setting, self.settings())
        return self._replace(settings)

    def suited_to(self, dataset: Dataset) -> Self:
        """Fill in the settings whose defaults depend on the amount of data."""
        return self

    def saved(self) -> dict[str, Any] | None:
        """What rebuilds this recipe, unless it holds code of the user's."""
        if self.name and all(isinstance(value, PLAIN) for value in self.settings().values()):
            return {"name": self.name, "settings": self.settings()}
        return None

    def explain(self, setting: str) -> str:
        """The docstring under a setting, where it is first declared."""
        from docstring_parser import parse_from_object

        declaring = [
            kind for kind in type(self).__mro__ if setting in inspect.get_annotations(kind)
        ]
        notes = (note for kind in declaring for note in parse_from_object(kind).params)
        return next((note.description or "" for note in notes if note.arg_name == setting), "")

    def _replace(self, settings: Mapping[str, Any]) -> Self:
        return dataclasses.replace(self, **settings)

    def _require(self, condition: bool, setting: str, rule: str) -> None:
        if not condition:
            raise UserError(
                f"The {setting.replace('_', ' ')} must be {rule}, not {getattr(self, setting)}."
            )


@dataclasses.dataclass(frozen=True, kw_only=True)
class ClassifierRecipe(Recipe):
    labels: int | None = None
    """Keep this many labels, evenly over the classes, and hide the rest. The seed picks them."""

    def suited_to(self, dataset: Dataset) -> Self:
        if self.settings().get("validation", 0) is not None:
            return self
        return self.with_settings(validation=self.validation_share())

    def validation_share(self) -> float:
        """A few labels are too precious to spend on curves that decide nothing."""
        settings = self.settings()
        if settings["validation"] is not None:
            return settings["validation"]
        return 0.1 if self.labels is None or settings.get("patience") else 0.0

    def label_count(self, dataset: Dataset) -> int:
        return max(self.labels or int((dataset.parts == Part.TRAIN).sum()), 1)
