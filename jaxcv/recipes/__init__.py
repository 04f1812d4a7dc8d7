"""Named, tuned learners, and the calls that train and compare them."""

from jaxcv.recipes.base import Recipe
from jaxcv.recipes.catalogue import RECIPES, recipe
from jaxcv.recipes.classical import CLASSICAL
from jaxcv.recipes.comparisons import compare
from jaxcv.recipes.gans import GANS
from jaxcv.recipes.runs import load_run, train

__all__ = ["CLASSICAL", "GANS", "RECIPES", "Recipe", "compare", "load_run", "recipe", "train"]
