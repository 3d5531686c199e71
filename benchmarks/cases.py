"""The rows of the speed table."""

import dataclasses
from typing import Any

# The defaults of the small models, written out so that the peers need not import the zoo.
ARCHITECTURES: dict[str, dict[str, Any]] = {
    "mlp": {"hidden": (512, 256)},
    "lenet": {"widths": (6, 16), "hidden": (120, 84)},
    "alexnet_small": {"widths": (64, 192, 384, 256, 256), "hidden": (512, 512)},
}
DUAL_ENCODER: dict[str, Any] = {
    "tower": "convnet",
    "tower_options": {"widths": (32, 64, 128)},
    "embedding_size": 256,
    "text_width": 128,
    "text_layers": 1,
    "text_heads": 4,
}


@dataclasses.dataclass(frozen=True)
class Case:
    model: str
    mode: str
    batch_size: int
    image_size: int
    channels: int = 3
    changes: dict[str, Any] = dataclasses.field(default_factory=dict)
    registered: bool = False  # The zoo trains the stock Flax module, as it would a user's.

    @property
    def architecture(self) -> dict[str, Any]:
        if self.model == "dual_encoder":
            return DUAL_ENCODER
        return ARCHITECTURES.get(self.model, {}) | self.changes

    @property
    def sides(self) -> tuple[str, ...]:
        if self.registered:
            return "zoo", "flax"
        return ("zoo", "torch", "flax") if self.model in ARCHITECTURES else ("zoo", "torch")

    def __str__(self) -> str:
        model = f"stock Flax {self.model}, registered" if self.registered else self.model
        changes = "".join(f", {key} {'-'.join(map(str, x))}" for key, x in self.changes.items())
        return f"{self.mode} {model}, batch {self.batch_size}, {self.image_size} px{changes}"


_SMALL = {"mlp": (28, 1), "lenet": (28, 1), "alexnet_small": (32, 3)}

CASES = {
    f"train/{model}/{batch_size}": Case(model, "train", batch_size, *shape)
    for batch_size in (128, 32, 512)
    for model, shape in _SMALL.items()
} | {
    "train/mlp/other": Case("mlp", "train", 96, 36, 1, {"hidden": (300, 200, 100)}),
    "train/lenet/other": Case("lenet", "train", 96, 45, 1, {"widths": (10, 24)}),
    "train/alexnet_small/other": Case(
        "alexnet_small", "train", 48, 44, 3, {"widths": (40, 112, 200, 144, 144)}
    ),
    "train/registered/128": Case("lenet", "train", 128, 28, 1, registered=True),
    "train/alexnet/32": Case("alexnet", "train", 32, 224),
    "train/resnet18/16": Case("resnet18", "train", 16, 224),
    "train/dual_encoder/128": Case("dual_encoder", "train", 128, 32),
    "infer/vgg16/8": Case("vgg16", "infer", 8, 224),
    "infer/alexnet/32": Case("alexnet", "infer", 32, 224),
    "infer/resnet18/16": Case("resnet18", "infer", 16, 224),
    "infer/resnet50/16": Case("resnet50", "infer", 16, 224),
    "infer/clip_rn50/16": Case("clip_rn50", "infer", 16, 224),
    "infer/clip_vit_b32/16": Case("clip_vit_b32", "infer", 16, 224),
}
