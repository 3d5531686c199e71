"""The typed recipe of a run. docs/training.md describes every key."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

Fraction = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
T = TypeVar("T")
Several = Annotated[list[T], BeforeValidator(lambda x: x if isinstance(x, list) else [x])]
Texts = Several[str]
Globs = Annotated[
    Texts, AfterValidator(lambda texts: [x.strip() for text in texts for x in text.split(",")])
]
Precision = Literal["float32", "bfloat16"]
ClassLoss = Literal["softmax", "margin"]
Rule = Literal["gradient", "perceptron", "delta", "hebb"]


MOST_STEPS = 2**31 - 256  # Steps are counted in 32 bits, a call's worth ahead.


def _later_key(default: Any) -> Any:
    """A recipe's text names its folder under runs/, so a newer key stays out while it is unused."""
    return Field(default=default, exclude_if=lambda value: value == default)


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True
    )


Grid = Annotated[int, Field(ge=1, le=15)]
SetSizes = Annotated[
    Several[PositiveInt],
    AfterValidator(lambda sizes: list(dict.fromkeys(sizes))),
    Field(min_length=1),
]


class SearchConfig(Section):
    """The `search:` datasets. A count is a total, or a list with one for each set size."""

    set_sizes: SetSizes = Field(default=[1, 2, 4, 8])
    train: PositiveInt | list[PositiveInt] = 6400
    val: PositiveInt | list[PositiveInt] = 200
    test: PositiveInt | list[PositiveInt] = 800
    grid: Grid = 5
    seed: NonNegativeInt = 0


class DataConfig(Section):
    holdout: Fraction | None = None
    holdout_seed: NonNegativeInt = 0
    validation: str | None = None
    image_size: PositiveInt | None = None
    channels: Literal[1, 3] | None = None
    image_column: str = "image"
    label_column: str = "label"
    caption_column: str = "caption"
    skip_unreadable: bool = False
    group_column: str | None = _later_key(None)
    drop_columns: Globs = _later_key([])
    keep_columns: Globs = _later_key([])
    class_folders: Literal["outer", "inner"] | None = _later_key(None)
    search: SearchConfig = Field(
        default_factory=SearchConfig, exclude_if=lambda search: search == SearchConfig()
    )


class AugmentConfig(Section):
    flip: bool = False
    shift: NonNegativeInt = 0
    rotate: Annotated[float, Field(ge=0, le=180)] = 0.0
    zoom: Fraction = 0.0
    cutout: NonNegativeInt = 0


class OptimizerConfig(Section):
    name: Literal["adamw", "sgd", "momentum", "muon"] = "adamw"
    learning_rate: PositiveFloat = 1e-3
    schedule: Literal["cosine", "linear", "constant"] = "cosine"
    warmup: Fraction = 0.1
    momentum: Fraction = 0.9
    weight_decay: NonNegativeFloat = 0.01
    clip_norm: PositiveFloat | None = None
    rate_scale: dict[str, NonNegativeFloat] = Field(default_factory=dict)


class LossConfig(Section):
    classification: ClassLoss = _later_key("softmax")
    label_smoothing: Fraction = 0.0
    contrastive: Literal["softmax", "sigmoid"] = "softmax"


class TextConfig(Section):
    templates: Texts = Field(default=["a photo of a {}."], min_length=1)
    vocabulary: Annotated[int, Field(ge=600)] = 4096


class CheckpointConfig(Section):
    every: PositiveInt | None = None
    keep: PositiveInt | None = None
    initial: bool = True
    log_spaced: Annotated[int, Field(ge=0, le=10_000)] = 0
    seconds: PositiveFloat = 60.0


class Recipe(Section):
    model: str = "lenet"
    dataset: str = "digits"
    task: Literal["classify", "multilabel", "regress"] | None = _later_key(None)
    epochs: PositiveFloat | None = None
    steps: PositiveInt | None = None
    fewest_steps: PositiveInt | None = None
    batch_size: PositiveInt = 128
    batch_parts: PositiveInt = 1
    seed: Seed = 0
    precision: Precision = "float32"
    rule: Rule = "gradient"
    init_from: str | None = None
    freeze: Globs = Field(default_factory=list)
    freeze_statistics: bool = False
    shard_parameters: bool = False
    evaluations: Annotated[int, Field(ge=1, le=10_000)] = 10
    architecture: dict[str, Any] = Field(default_factory=dict)
    data: DataConfig = Field(default_factory=DataConfig)
    augment: AugmentConfig = Field(default_factory=AugmentConfig)
    optimizer: OptimizerConfig = Field(default_factory=OptimizerConfig)
    loss: LossConfig = Field(default_factory=LossConfig)
    text: TextConfig = Field(default_factory=TextConfig)
    checkpoints: CheckpointConfig = Field(default_factory=CheckpointConfig)


class ProbeConfig(Section):
    shots: PositiveInt = 16
    layer: str | None = None
    seed: NonNegativeInt = 0


class ExamplesConfig(Section):
    """What every command that reads examples for a network takes."""

    limit: PositiveInt | None = None
    data: DataConfig = Field(default_factory=DataConfig)


class ProbingConfig(ExamplesConfig):
    probe: ProbeConfig = Field(default_factory=ProbeConfig)


class ExtractionConfig(ExamplesConfig):
    batch_size: PositiveInt | None = None
    precision: Precision = "float32"


class EvaluationConfig(ProbingConfig, ExtractionConfig):
    noise: Several[NonNegativeFloat] = Field(default_factory=list, max_length=100)
    noise_seed: NonNegativeInt = 0
