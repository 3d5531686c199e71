"""A trained network, ready to use: `zoo.load`."""

import functools
import json
import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
from flax import linen as nn

from zoo.api.compilation import remember_compilations
from zoo.checkpoints.description import Description, Weights
from zoo.checkpoints.fit import check_fit
from zoo.checkpoints.lineage import protect_sources
from zoo.checkpoints.opening import open_weights
from zoo.checkpoints.published import is_published
from zoo.checkpoints.run_folder import RunFolder
from zoo.config import DataConfig, Precision, TextConfig
from zoo.data.captions import tokenize
from zoo.data.dataset import Examples
from zoo.data.inputs import as_examples
from zoo.data.loading import load_all
from zoo.data.preprocessing import Preprocessing
from zoo.data.templates import Templates, read_templates
from zoo.data.tokenizer import Tokenizer
from zoo.errors import ZooError, get_logger, listed
from zoo.evaluation.classification import log_softmax
from zoo.evaluation.harness import Harness
from zoo.evaluation.runner import Runner
from zoo.files import PathLike, guarded
from zoo.interpret.activations import collect, shape_of
from zoo.layers import NO_TAPS, Taps
from zoo.memory import require_memory
from zoo.models import registry
from zoo.models.calling import Caller, Pooling, Variables, accepted, recording
from zoo.sharding import Placement

log = get_logger(__name__)


class Network:
    """A module, its weights, and all that is needed to feed it.

    `images` may be one or many paths, folders, PIL images or arrays, of any size.
    """

    def __init__(self, weights: Weights, name: str) -> None:
        self.name = name
        self.description: Description = weights.description
        self.module: nn.Module = registry.create_model(
            self.description.model, **self.description.architecture
        )
        self.variables: Variables = jax.device_put(weights.variables)
        self.record = weights.record
        self._runners: dict[Precision, Runner] = {}
        self._remembered: dict[str, Any] = {}

    def __repr__(self) -> str:
        return f"<zoo.Network {self.description.model} from {self.name}>"

    def __getstate__(self) -> dict[str, Any]:
        """Without the compiled programs, which cannot be pickled and are made again."""
        state = {name: value for name, value in vars(self).items() if name != "_tokenizer"}
        return state | {"_runners": {}, "_remembered": {}}

    @property
    def weights(self) -> Weights:
        return Weights(self.description, self.variables, self.record)

    def resized(self, side: int) -> "Network":
        """The same weights, for images of `side` by `side`. Only some architectures allow it."""
        preprocessing = self.description.preprocessing.resized(side)
        description = self.description.model_copy(update={"preprocessing": preprocessing})
        weights = self.weights._replace(description=description)

        def require_room(values: int) -> None:
            # Two images run at once, and a layer's input, its output and its patches are all held.
            require_memory(4 * 8 * values, f"Running it at {side}x{side}", "Use a smaller size.")

        require_room(math.prod(preprocessing.shape))
        remedy = f"Its layers need {self.description.preprocessing.describe()}."
        check_fit(self.module, weights, f"{self.name} at {side}x{side}", remedy)
        network = Network(weights, self.name)
        shapes = network.harness().runner.activation_shapes(self.variables).values()
        require_room(max(map(math.prod, shapes), default=0))
        return network

    @property
    def classes(self) -> list[str] | None:
        return None if self.description.classes is None else list(self.description.classes)

    @property
    def layers(self) -> list[str]:
        """The named activations in forward order. `NAME.pre` is before the nonlinearity."""
        return self.harness().layers

    @guarded
    def preprocess(self, images: Any) -> np.ndarray:
        """The float array that `module` takes."""
        preprocessing = self.description.preprocessing
        return preprocessing.normalize(load_all(self.examples(images), preprocessing))

    @guarded
    def predict(
        self, images: Any, classes: Sequence[str] | None = None, templates: Templates | None = None
    ) -> np.ndarray:
        """Probabilities, [images, classes]. A dual encoder takes any `classes`, by name."""
        return np.concatenate(list(self.probabilities(self.examples(images), classes, templates)))

    @guarded
    def activations(
        self,
        images: Any,
        layers: Sequence[str] | str,
        pool: Pooling | None = None,
        crop: bool = True,
    ) -> dict[str, np.ndarray]:
        """The named activations, batch first and channels last."""
        return collect(self.harness(), self.examples(images), _as_list(layers), pool, crop)

    def apply(
        self,
        inputs: jax.Array | np.ndarray,
        layer: str | None = None,
        tap: Taps = NO_TAPS,
        variables: Variables | None = None,
    ) -> jax.Array:
        """The outputs, or one layer, for what `preprocess` gives. JAX can transform this."""
        wanted = [] if layer is None else [layer]
        for name in [*wanted, *tap]:
            shape_of(self.harness(), name)
        taps, seen = recording(wanted, tap)
        keywords = accepted(self.module, train=False, tap=taps)
        outputs: Any = self.module.apply(variables or self.variables, inputs, **keywords)
        return outputs if layer is None else seen[layer]

    @guarded
    def encode_image(self, images: Any) -> np.ndarray:
        """A dual encoder's image embeddings, of unit length."""
        harness = self.harness()
        harness.require_text()
        return harness.runner.embeddings(harness.variables, self.examples(images))

    def encode_text(self, texts: Sequence[str] | str) -> np.ndarray:
        """A dual encoder's text embeddings, of unit length."""
        return self.harness().encode_texts(_as_list(texts))

    def tokenize(self, texts: Sequence[str] | str) -> np.ndarray:
        """Token ids, padded with 0. A long text is cut short and keeps its end token."""
        return tokenize(self.harness().require_text(), _as_list(texts))[0]

    def examples(self, images: Any, skip_unreadable: bool | None = None) -> Examples:
        if isinstance(images, Examples):
            return images
        data = DataConfig.model_validate((self.description.recipe or {}).get("data", {}))
        preprocessing = self.description.preprocessing
        return as_examples(images, preprocessing, skip_unreadable, data.image_column)

    def probabilities(
        self, examples: Examples, classes: Sequence[str] | None, templates: Templates | None
    ) -> Iterator[np.ndarray]:
        """`predict`, a batch at a time."""
        harness = self.harness()
        if classes is None and templates is None and not harness.runner.caller.dual:
            batches = harness.runner.outputs(harness.variables, examples)
        else:
            harness.require_text()
            names = self.classes if classes is None else _as_list(classes)
            if twice := [name for name, count in Counter(names or ()).items() if count > 1]:
                raise ZooError(
                    f"--classes has {listed(twice)} more than once. Give each name once."
                )
            if not names or len(names) < 2:
                raise ZooError(
                    f"{self.name} needs two or more different names to choose from, "
                    "as in --classes=cat,dog."
                )
            batches = harness.zero_shot_logits(examples, names, self.templates(templates))
        return (np.exp(log_softmax(logits)) for logits in batches)

    def templates(self, given: Templates | None = None) -> list[str]:
        """The prompts for zero-shot use: those given, else those that it was trained with."""
        text = TextConfig.model_validate((self.description.recipe or {}).get("text", {}))
        return read_templates(given or text.templates)

    def harness(self, precision: Precision = "float32", **options: Any) -> Harness:
        if precision not in self._runners:
            self._runners[precision] = self._runner_for(precision)
        runner = self._runners[precision]
        several = len(runner.placement.devices) > 1
        variables = runner.placement.put(self.variables) if several else self.variables
        parts = (runner, self.description, variables, self._tokenizer)
        return Harness(*parts, remembered=self._remembered, **options)

    def _runner_for(self, precision: Precision) -> Runner:
        """Checkpoints of one architecture share programs. A user's code may change between two."""
        model, preprocessing = self.description.model, self.description.preprocessing
        if not registry.uses_own_layers(model, self.module):
            return Runner(Caller(self.module, preprocessing, precision), Placement.local())
        options = json.dumps(self.description.architecture, sort_keys=True)
        return _shared_runner(model, options, preprocessing, precision)

    @functools.cached_property
    def _tokenizer(self) -> Tokenizer | None:
        return self.description.make_tokenizer()


@functools.lru_cache(8)
def _shared_runner(
    model: str, options: str, preprocessing: Preprocessing, precision: Precision
) -> Runner:
    module = registry.create_model(model, **json.loads(options))
    return Runner(Caller(module, preprocessing, precision), Placement.local())


def _as_list(values: Sequence[str] | str) -> list[str]:
    items = [values] if isinstance(values, str) else list(values)
    if not items:
        raise ZooError("The list is empty; give at least one text or name.")
    return items


@guarded
def load(checkpoint: PathLike) -> Network:
    """Opens `RUN`, `RUN@STEP`, `RUN@best`, an export, published weights or `MODEL:PATH`."""
    remember_compilations()
    if not isinstance(checkpoint, str | os.PathLike):
        raise ZooError(f"A checkpoint is a path or a name, not {type(checkpoint).__name__}.")
    weights = open_weights(checkpoint)
    network = Network(weights, os.fspath(checkpoint))
    if not is_published(network.name):  # Those were checked as they were converted.
        remedy = "The file has been edited, or the model's code has changed since it was saved."
        check_fit(network.module, weights, network.name, remedy)
    return network


def as_network(checkpoint: Network | PathLike | None) -> Network:
    """A loaded network as it is; without a checkpoint, the newest run under runs/.

    What it was made from counts as an input of the job, which no output may replace.
    """
    if checkpoint is None:
        checkpoint = RunFolder.newest().path
        log.info("Using the newest run, %s.", checkpoint)
    network = checkpoint if isinstance(checkpoint, Network) else load(checkpoint)
    protect_sources(network.name, network.description)
    return network


@guarded
def list_checkpoints(run: PathLike) -> list[str]:
    """The names of a run's kept steps, in order, as `load` takes them: `RUN@0`, `RUN@1`, ..."""
    folder = RunFolder(run)
    return [f"{folder.path}@{step}" for step in folder.require_steps()]
