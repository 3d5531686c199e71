"""Refuses the settings of a recipe that would have no effect on its run."""

from typing import Any

from zoo import recipes
from zoo.checkpoints.description import Weights
from zoo.config import Recipe
from zoo.data.dataset import Dataset
from zoo.data.unused import unused_data_settings


def refuse_unused_settings(
    recipe: Recipe, usual: Recipe, dataset: Dataset, weights: Weights
) -> None:
    """`usual` is the built-in recipe, whose own values are never refused."""
    dual = weights.description.tokenizer is not None
    captioned = dataset.select("train").captions is not None
    classic = recipe.rule != "gradient" and f"the rule {recipe.rule} has only a rate and a schedule"
    for_classifiers = dual and f"{recipe.model} is trained with a contrastive loss"
    for_duals = not dual and f"{recipe.model} reads no text"
    optimizer_keys = ("name", "momentum", "weight_decay", "clip_norm", "rate_scale")
    reasons: dict[str, Any] = {
        **{f"data.{key}": reason for key, reason in unused_data_settings(dataset).items()},
        **{f"optimizer.{key}": classic for key in optimizer_keys},
        "data.image_size": None,  # Choosing the input takes these two, or refuses them.
        "data.channels": None,
        "task": captioned and dual and "the model learns from the captions",
        "fewest_steps": recipe.steps and "it lengthens `epochs`, and this run has `steps`",
        "freeze_statistics": "batch_stats" not in weights.variables
        and recipe.freeze_statistics
        and f"{recipe.model} has no BatchNorm",
        "evaluations": list(dataset.splits) == ["train"] and "nothing is held out to score",
        "loss.classification": classic or for_classifiers,
        "loss.label_smoothing": classic or for_classifiers,
        "loss.contrastive": for_duals,
        "text": for_duals,
        "text.vocabulary": dual and recipe.init_from and "the weights bring their own tokenizer",
        "checkpoints.keep": not recipe.checkpoints.every and "checkpoints.every is not set",
    }
    recipes.refuse_unused(recipe, usual, reasons)
