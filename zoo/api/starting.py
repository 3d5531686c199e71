"""A run's first weights: drawn afresh, or taken from a checkpoint and fitted to the new data."""

import math
from typing import Any

import jax
import numpy as np
from flax import linen as nn
from flax.traverse_util import flatten_dict, unflatten_dict

from zoo.checkpoints.description import FORMAT_VERSION, Description, Weights
from zoo.checkpoints.fit import check_variables, variable_shapes
from zoo.config import Recipe
from zoo.data.builtin.imagenet import with_wordnet_names
from zoo.data.captions import Captions
from zoo.data.dataset import Dataset, Examples
from zoo.data.fitting import choose_input, with_statistics
from zoo.data.loading import load_all
from zoo.data.preprocessing import Preprocessing
from zoo.data.tokenizer import Tokenizer
from zoo.errors import ZooError, get_logger, listed
from zoo.evaluation.classes import match_classes
from zoo.models import registry
from zoo.models.calling import Variables, initialize
from zoo.training import footprint
from zoo.training.freezing import Freezing, ParamPath

log = get_logger(__name__)

SAMPLED_VALUES = 2**20  # A module may initialise itself from real examples, as airbench does.


DIGIT_SETS = ("digits", "mnist")


def fresh_weights(recipe: Recipe, dataset: Dataset, training: bool = True) -> Weights:
    """Refuses a model that cannot be trained, or without `training` run, in the free memory."""
    entry, train = registry.lookup(recipe.model), dataset.select("train")
    options: dict[str, Any] = {"num_classes": len(dataset.classes or ())}
    tokenizer = None
    if entry.dual:
        length = registry.full_options(recipe.model, recipe.architecture)["context_length"]
        texts = Captions.of(
            train, with_wordnet_names(dataset.classes or ()), recipe.text.templates
        ).texts
        tokenizer = Tokenizer.train(texts, recipe.text.vocabulary, length)
        options = {"vocabulary": tokenizer.size, "sigmoid": recipe.loss.contrastive == "sigmoid"}
    plain = choose_input(train, recipe.data, entry.image_size)
    footprint.require_room_for_inputs(recipe, plain.shape, len(train))
    preprocessing = with_statistics(plain, train)
    description = Description(
        model=recipe.model,
        architecture=_architecture(recipe, {}, options),
        preprocessing=preprocessing.model_copy(update={"digit": dataset.name in DIGIT_SETS}),
        classes=dataset.classes,
        tokenizer=tokenizer.to_dict() if tokenizer else None,
    )
    return Weights(description, _drawn(description, recipe, train, training=training))


def adapted_weights(
    recipe: Recipe, dataset: Dataset, source: Weights, training: bool = True
) -> Weights:
    """The source's weights, with a new head unless it has the data's classes already."""
    old, variables, train = source.description, source.variables, dataset.select("train")
    preprocessing = _resized(old.preprocessing, recipe)
    footprint.require_room_for_inputs(recipe, preprocessing.shape, len(train))
    changes: dict[str, Any] = {"format_version": FORMAT_VERSION}
    options: dict[str, Any] = {}
    classes = dataset.classes or ()
    matches = match_classes(classes, old.classes or (), old.class_aliases)
    new_head = not old.tokenizer and sorted(matches) != list(range(len(old.classes or ())))
    digit = dataset.name in DIGIT_SETS or (preprocessing.digit and min(matches, default=-1) >= 0)
    changes["preprocessing"] = preprocessing.model_copy(update={"digit": bool(digit)})
    if new_head or old.tokenizer:
        changes |= {"classes": dataset.classes, "class_aliases": None}
    if old.tokenizer:
        options["sigmoid"] = recipe.loss.contrastive == "sigmoid"
        params = {key: value for key, value in variables["params"].items() if key != "logit_bias"}
        if options["sigmoid"]:
            params["logit_bias"] = variables["params"].get("logit_bias", np.float32(-10))
        variables = variables | {"params": params}
    else:
        options["num_classes"] = len(classes)
    changes["architecture"] = _architecture(recipe, old.architecture, options)
    description = old.model_copy(update=changes)
    with footprint.layer_sizes() as sizes:
        shapes = variable_shapes(_module(description), preprocessing.shape)
    footprint.require_room_to_train(recipe, shapes, sizes, len(train), training)
    if new_head:
        variables = _with_new_head(recipe, Weights(description, variables), train)
    weights = Weights(description, variables)
    remedy = "Leave out the architecture settings, or data.image_size, that change their shapes."
    check_variables(weights.variables, shapes, str(recipe.init_from), remedy)
    return weights


def _architecture(recipe: Recipe, base: dict[str, Any], derived: dict[str, Any]) -> dict[str, Any]:
    for key, value in derived.items():
        if recipe.architecture.get(key, value) != value:
            raise ZooError(
                f"architecture.{key} follows from the data and the recipe, which give {value}. "
                "Leave it out."
            )
    return registry.full_options(recipe.model, base | recipe.architecture | derived)


def _resized(preprocessing: Preprocessing, recipe: Recipe) -> Preprocessing:
    if recipe.data.channels not in (None, preprocessing.shape[-1]):
        raise ZooError(f"data.channels cannot change: {recipe.init_from} has its own.")
    if (size := recipe.data.image_size) is None:
        return preprocessing
    return preprocessing.resized(size)


def _module(description: Description, **changes: Any) -> nn.Module:
    return registry.create_model(description.model, **description.architecture | changes)


def _drawn(
    description: Description,
    recipe: Recipe,
    examples: Examples,
    only: set[ParamPath] | None = None,
    training: bool = True,
) -> Variables:
    preprocessing = description.preprocessing
    count = min(len(examples), math.ceil(SAMPLED_VALUES / math.prod(preprocessing.shape)))
    sample = load_all(examples.take(np.arange(count) * len(examples) // count), preprocessing)

    def draw(seed: jax.Array, sample: jax.Array) -> Variables:
        images = preprocessing.normalize(sample)
        variables = flatten_dict(initialize(_module(description), jax.random.key(seed), images))
        return unflatten_dict({path: variables[path] for path in only or variables})

    # One program compiles quickest, and the forward pass drops out of it.
    with footprint.layer_sizes() as sizes:
        traced = jax.jit(draw).trace(seed := np.uint32(recipe.seed), sample)
    if only is None:
        footprint.require_room_to_train(recipe, traced.out_info, sizes, len(examples), training)
    return jax.device_get(traced.lower().compile()(seed, sample))


def _with_new_head(recipe: Recipe, weights: Weights, examples: Examples) -> Variables:
    """The head is whatever changes shape with the number of classes."""
    description, variables = weights.description, weights.variables
    shape = description.preprocessing.shape
    two, three = (
        flatten_dict(variable_shapes(_module(description, num_classes=count), shape))
        for count in (2, 3)
    )
    head = {path for path in two if two[path].shape != three[path].shape}
    frozen = Freezing.of(recipe.freeze, flatten_dict(variables["params"]), False).frozen
    if stuck := sorted({".".join(path[1:-1]) for path in head if path[1:] in frozen}):
        trunk = sorted({path[1] for path in two.keys() - head})
        raise ZooError(
            f"The classes differ, so {listed(stuck)} is new and must not be frozen. To train "
            f"it alone, use --freeze={','.join(trunk)}."
        )
    log.info("The classes differ from those of %s, so the head is new.", recipe.init_from)
    drawn = _drawn(description, recipe, examples, head)
    return unflatten_dict(flatten_dict(variables) | flatten_dict(drawn))
