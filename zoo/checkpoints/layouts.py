"""Under which keys torchvision, timm and open_clip keep each model's variables."""

import re
from typing import NamedTuple

_SUFFIXES = {
    "kernel": "weight",
    "scale": "weight",
    "bias": "bias",
    "mean": "running_mean",
    "var": "running_var",
}


class Layout(NamedTuple):
    # A pattern for the path of a variable, and its key. Or a pattern for the path of a layer, and
    # the start of its keys, which PyTorch's name for each variable completes.
    keys: dict[str, str]
    flattened: int | None = None  # The side of the map that `fc1` reads, channels first.
    convolutional_head: bool = False  # `fc1` and `fc2` are stored as convolutions.

    def key(self, path: str) -> str:
        layer, _, leaf = path.rpartition("/")
        for pattern, key in self.keys.items():
            if match := re.fullmatch(pattern, path):
                return match.expand(key)
            if leaf in _SUFFIXES and (match := re.fullmatch(pattern, layer)):
                return match.expand(key) + _SUFFIXES[leaf]
        raise LookupError(f"The layout has no key for {path}")


def _sequential(name: str, places: dict[str, int]) -> dict[str, str]:
    return {layer: f"{name}.{place}." for layer, place in places.items()}


def _stages(ours: str, theirs: str) -> dict[str, str]:
    path, key = rf"{ours}layer(\d)/block(\d+)", rf"{theirs}layer\1.\2"
    return {
        rf"{path}/conv(\d)": rf"{key}.conv\3.",
        rf"{path}/conv(\d)/norm": rf"{key}.bn\3.",
        f"{path}/shortcut": f"{key}.downsample.0.",
        f"{path}/shortcut/norm": f"{key}.downsample.1.",
    }


def _blocks(ours: str, theirs: str) -> dict[str, str]:
    path, key = rf"{ours}block(\d+)", rf"{theirs}transformer.resblocks.\1"
    return {
        f"{path}/attention_norm": f"{key}.ln_1.",
        f"{path}/attention/(?:query|key|value)": f"{key}.attn.in_proj_",
        f"{path}/attention_output": f"{key}.attn.out_proj.",
        f"{path}/mlp_norm": f"{key}.ln_2.",
        f"{path}/mlp_hidden": f"{key}.mlp.c_fc.",
        f"{path}/mlp_output": f"{key}.mlp.c_proj.",
    }


_ALEXNET = {
    **_sequential("features", {"conv1": 0, "conv2": 3, "conv3": 6, "conv4": 8, "conv5": 10}),
    **_sequential("classifier", {"fc1": 1, "fc2": 4, "logits": 6}),
}
_VGG_PLACES = [(0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28)]
_VGG_TRUNK = {
    f"conv{block}_{number}": f"features.{place}."
    for block, places in enumerate(_VGG_PLACES, 1)
    for number, place in enumerate(places, 1)
}
_TIMM_VGG_HEAD = {r"fc(\d)": r"pre_logits.fc\1.", "logits": "head.fc."}
_TORCHVISION_VGG_HEAD = _sequential("classifier", {"fc1": 0, "fc2": 3, "logits": 6})
_RESNET = {"stem": "conv1.", "stem/norm": "bn1.", **_stages("", ""), "logits": "fc."}
_CLIP_TEXT = {
    "logit_scale": "logit_scale",
    "text/stem/tokens": "token_embedding.weight",
    "text/stem/positions": "positional_embedding",
    **_blocks("text/", ""),
    "text/pool": "ln_final.",
    "text/logits/kernel": "text_projection",
}
_CLIP_RESNET = {
    r"image/stem/conv(\d)": r"visual.conv\1.",
    r"image/stem/conv(\d)/norm": r"visual.bn\1.",
    **_stages("image/", "visual."),
    "image/pool/positions": "visual.attnpool.positional_embedding",
    "image/pool/attention/(q|k|v)[a-z]+": r"visual.attnpool.\1_proj.",
    "image/logits": "visual.attnpool.c_proj.",
}
_CLIP_VIT = {
    "image/stem/kernel": "visual.conv1.weight",
    "image/stem/class_token": "visual.class_embedding",
    "image/stem/positions": "visual.positional_embedding",
    "image/stem/norm": "visual.ln_pre.",
    **_blocks("image/", "visual."),
    "image/pool": "visual.ln_post.",
    "image/logits/kernel": "visual.proj",
}

LAYOUTS = {
    "alexnet": [Layout(_ALEXNET, flattened=6)],
    "vgg16": [
        Layout(_VGG_TRUNK | _TIMM_VGG_HEAD, flattened=7, convolutional_head=True),
        Layout(_VGG_TRUNK | _TORCHVISION_VGG_HEAD, flattened=7),
    ],
    "resnet18": [Layout(_RESNET)],
    "resnet50": [Layout(_RESNET)],
    "clip_rn50": [Layout(_CLIP_TEXT | _CLIP_RESNET)],
    "clip_vit_b32": [Layout(_CLIP_TEXT | _CLIP_VIT)],
}
