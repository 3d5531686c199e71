"""Turns what a user asked for into a whole recipe."""

import contextlib
from typing import NamedTuple

from flax.traverse_util import flatten_dict

from zoo import recipes
from zoo.checkpoints.catalog import PUBLISHED
from zoo.checkpoints.description import Weights
from zoo.checkpoints.opening import canonical, open_weights
from zoo.checkpoints.run_folder import RunFolder
from zoo.config import AugmentConfig, Recipe
from zoo.data.catalog import DATASETS
from zoo.data.sources import is_named
from zoo.data.templates import read_templates
from zoo.errors import ZooError
from zoo.files import local_path
from zoo.models import registry
from zoo.training.freezing import Freezing


class Resolved(NamedTuple):
    recipe: Recipe
    source: Weights | None  # The weights that it starts from, if any.
    usual: Recipe  # The built-in recipe under it, without the user's own settings.


def resolve(
    asked: recipes.Table, source: Weights | None = None, format_1: bool = False
) -> Resolved:
    """The recipe under the user's own settings. `format_1` gives the defaults of such runs."""
    first = recipes.validated(Recipe, asked)
    if first.task not in (None, "classify"):
        raise ZooError(f"--task={first.task} is not supported yet. Only classify is.")
    source = source or (open_weights(first.init_from) if first.init_from else None)
    model = source.description.model if source else first.model
    if asked.get("model", model) != model:
        raise ZooError(f"{first.init_from} holds {model}, not {first.model}. Leave out --model.")
    entry = registry.lookup(model)
    if source and source.description.source:
        defaults = recipes.read_builtin(_fine_tuning_recipe(first, source, entry.dual, format_1))
    else:
        defaults = recipes.defaults_for(model, first.dataset)
    if source:
        defaults.pop("architecture", None)  # The weights have their own.
    if first.rule != "gradient":
        defaults.pop("loss", None)
    if first.dataset in DATASETS and DATASETS[first.dataset].displays:
        defaults.pop("augment", None)  # A shift can push the target out; a mirrored 2 is a 5.
    table = recipes.merged({"epochs": 10}, defaults, asked, {"model": model})
    recipe = recipes.validated(Recipe, table)
    if entry.dual and recipe.rule != "gradient":
        raise ZooError(f"rule = {recipe.rule!r} is for classifiers, and {model} is not one.")
    if recipe.dataset == "search:2v5" and recipe.augment.flip:
        raise ZooError("A mirrored 2 is a 5, so augment.flip would falsify search:2v5's labels.")
    # Files are read or named in full, so that the recipe means the same from any directory.
    fixed: recipes.Table = {
        "text.templates": read_templates(recipe.text.templates),
        "init_from": recipe.init_from and canonical(recipe.init_from),
    }
    if (validation := recipe.data.validation) and not is_named(validation):
        fixed["data.validation"] = local_path(validation).absolute()
    recipe = recipes.validated(Recipe, recipes.merged(table, recipes.from_settings(fixed)))
    usual = recipes.validated(Recipe, defaults)
    if "templates" in defaults.get("text", {}):
        text = usual.text.model_copy(update={"templates": read_templates(usual.text.templates)})
        usual = usual.model_copy(update={"text": text})
    return Resolved(recipe, source, usual)


def source_for(init_from: str, run: RunFolder | None) -> tuple[Weights, bool]:
    """The weights to start from, and whether they are the source itself.

    A run that has begun stands in for a source that is gone, or that would be a download.
    """
    steps, used = (run.steps(), run.read_recipe()) if run else ([], None)
    if not (run and steps and used and used.init_from == canonical(init_from)):
        return open_weights(init_from), True
    if init_from not in PUBLISHED:
        with contextlib.suppress(ZooError):
            return open_weights(init_from), True
    for step in steps[:-1]:
        with contextlib.suppress(ZooError):
            return open_weights(run.checkpoint(step)), False
    return open_weights(run.checkpoint(steps[-1])), False


def _fine_tuning_recipe(recipe: Recipe, source: Weights, dual: bool, format_1: bool) -> str:
    if dual:
        return "finetune_clip"
    trained = Freezing.of(recipe.freeze, flatten_dict(source.variables["params"]), False).trained
    if not all(path[0] == "logits" for path in trained):
        return "finetune"
    # With augmentation the trunk's features cannot be kept, and a step costs far more.
    is_cheap = format_1 or recipe.augment == AugmentConfig()
    return "finetune_head" if is_cheap else "finetune_head_augmented"
