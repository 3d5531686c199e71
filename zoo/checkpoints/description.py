"""What every set of weights says about itself, wherever it is stored."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from zoo.checkpoints.catalog import PUBLISHED
from zoo.data.builtin.imagenet import with_wordnet_names
from zoo.data.preprocessing import Preprocessing
from zoo.data.record import Record
from zoo.data.sources import ARRAYS, is_named
from zoo.data.tokenizer import Tokenizer
from zoo.errors import ZooError
from zoo.models.calling import Variables

FORMAT_VERSION = 2


class Description(BaseModel):
    """All that is needed to rebuild a network and feed it, with no config and no dataset."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    format_version: int = FORMAT_VERSION
    model: str  # A name in the registry.
    architecture: dict[str, Any]  # Every option of the module, defaults included.
    preprocessing: Preprocessing
    classes: tuple[str, ...] | None = None
    class_aliases: tuple[tuple[str, ...], ...] | None = None  # Each class's other names.
    tokenizer: dict[str, Any] | None = None  # As `Tokenizer.to_dict` gives it.
    source: str | None = None  # Where published weights came from, and their licence.
    licence: str | None = None
    recipe: dict[str, Any] | None = None  # The rest describe weights that were trained here.
    step: int | None = None
    data_fingerprint: str | None = None
    # Training images that were not used, because the held-out data has copies of them.
    left_out: int = Field(default=0, exclude_if=lambda count: count == 0)
    # Of the examples that the run itself trained on, by which an export knows them again.
    trained_checksum: int | None = Field(default=None, exclude_if=lambda value: value is None)
    # Held-out examples that its scores leave out, because an ancestor trained on them.
    unscored: int = Field(default=0, exclude_if=lambda count: count == 0)
    # Of the weights that `init_from` named when the run began.
    source_checksum: int | None = Field(default=None, exclude_if=lambda value: value is None)

    def prompt_names(self, classes: Sequence[str] | None) -> list[str]:
        """The words that stand for classes in prompts. Format 1 trained on WordNet ids as such."""
        learnt = self.format_version == 1 and set(classes or ()) <= set(self.classes or ())
        return list(classes or ()) if learnt else with_wordnet_names(classes or ())

    def for_sharing(self) -> "Description":
        """Without any local path. Names of datasets and of published weights stay."""
        source = Path(self.source).name if self.source and not self.licence else self.source
        if self.recipe is None:
            return self.model_copy(update={"source": source})
        recipe = self.recipe | {"data": dict(self.recipe["data"])}
        if not (is_named(recipe["dataset"]) or recipe["dataset"] == ARRAYS):
            recipe["dataset"] = ""
        if not is_named(recipe["data"].get("validation")):
            recipe["data"]["validation"] = None
        if recipe.get("init_from") not in PUBLISHED:
            recipe["init_from"] = None
        return self.model_copy(update={"source": source, "recipe": recipe})

    def make_tokenizer(self) -> Tokenizer | None:
        return None if self.tokenizer is None else Tokenizer.from_dict(self.tokenizer)


class Weights(NamedTuple):
    description: Description
    variables: Variables
    record: Record | None = None  # What they were trained on, if that was stored with them.


def parse_description(stored: dict[str, Any], origin: object) -> Description:
    if stored["format_version"] > FORMAT_VERSION:
        raise ZooError(
            f"{origin} has format version {stored['format_version']}, and this release reads up "
            f"to {FORMAT_VERSION}. Upgrade neural-zoo to open it."
        )
    return Description.model_validate(stored)
