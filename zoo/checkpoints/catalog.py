"""The published weights that load by name. Importing this needs only the standard library."""

from typing import Literal, NamedTuple


class Published(NamedTuple):
    model: str  # A name in the registry.
    source: str  # A Hugging Face repository or, without a `revision`, the address of the file.
    licence: str
    sha256: str
    revision: str | None = None  # A commit that has these files, should `main` move on.
    file: str = "model.safetensors"
    tokenizer_sha256: str = ""
    interpolation: Literal["bilinear", "bicubic"] = "bicubic"
    crop_fraction: float = 1.0
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    std: tuple[float, ...] = (0.229, 0.224, 0.225)
    size: int = 224
    quick_gelu: bool = True  # Only CLIP has either kind of GELU.


def _clip(model: str, source: str, licence: str, **files: str) -> Published:
    mean, std = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
    entry = Published(model, source, licence, files["sha256"], mean=mean, std=std)
    return entry._replace(file="open_clip_model.safetensors", **files)  # type: ignore[arg-type]


PUBLISHED = {
    "alexnet.imagenet": Published(
        "alexnet",
        "https://download.pytorch.org/models/alexnet-owt-7be5be79.pth",
        "BSD-3-Clause",
        file="alexnet-owt-7be5be79.pth",
        sha256="7be5be791159472b1fbf3c69796f7cb30dca7ad8466c2df70058c37116cdee02",
        interpolation="bilinear",
        crop_fraction=0.875,
    ),
    "vgg16.imagenet": Published(
        "vgg16",
        "timm/vgg16.tv_in1k",
        "BSD-3-Clause",
        sha256="57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
        revision="b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        interpolation="bilinear",
        crop_fraction=0.875,
    ),
    "resnet18.imagenet": Published(
        "resnet18",
        "timm/resnet18.a1_in1k",
        "Apache-2.0",
        sha256="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
        revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
        crop_fraction=0.95,
    ),
    "resnet50.imagenet": Published(
        "resnet50",
        "timm/resnet50.a1_in1k",
        "Apache-2.0",
        sha256="773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
        revision="767268603ca0cb0bfe326fa87277f19c419566ef",
        crop_fraction=0.95,
    ),
    "clip_rn50.openai": _clip(
        "clip_rn50",
        "timm/resnet50_clip.openai",
        "MIT",
        sha256="da0baa37fb2211eee5729ab69ed587eb10d48f5b7076ceeed01552fc3d4cb4ee",
        revision="ec3d92cf63a5f9d591f0d611b736895966c73076",
        tokenizer_sha256="72ed5c96db5729294468543e4bc75fce14ca63f58e37300290189ba1c1e52b85",
    ),
    "clip_vit_b32.openai": _clip(
        "clip_vit_b32",
        "timm/vit_base_patch32_clip_224.openai",
        "Apache-2.0",
        sha256="e6d1bd7789aa45192b3bf90570a789b478bae1b74ebcce7eddd908e83a2b7c31",
        revision="a6f597a30f7b82c51704746581f9a4e41421e878",
        tokenizer_sha256="43d4281659ce30b6aca2c7485944b3d73925bb7f87c7234daf3b6b094a6d618c",
    ),
}


def _torchvision(name: str, short_side: int) -> Published:
    return PUBLISHED[name]._replace(interpolation="bilinear", crop_fraction=224 / short_side)


# What `MODEL.TAG:PATH` can say about a local file.
TAGS = PUBLISHED | {
    "resnet18.torchvision": _torchvision("resnet18.imagenet", 256),
    "resnet50.torchvision": _torchvision("resnet50.imagenet", 256),
    "resnet50.torchvision_v2": _torchvision("resnet50.imagenet", 232),
    "clip_rn50.gelu": PUBLISHED["clip_rn50.openai"]._replace(quick_gelu=False),
    "clip_vit_b32.gelu": PUBLISHED["clip_vit_b32.openai"]._replace(quick_gelu=False),
}
TORCHVISION_FILES = {
    "resnet18-f37072fd": "resnet18.torchvision",
    "resnet50-0676ba61": "resnet50.torchvision",
    "resnet50-11ad3fa6": "resnet50.torchvision_v2",
}
