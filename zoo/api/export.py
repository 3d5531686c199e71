"""`zoo.export`: one file that other programs load."""

from pathlib import Path

from zoo.api.network import Network, as_network
from zoo.checkpoints import exported
from zoo.checkpoints.fit import check_fit
from zoo.errors import ZooError, unknown
from zoo.files import PathLike, check_output, guarded, replacing
from zoo.models import registry

FORMATS = ("safetensors", "stablehlo")
# With `format`, a name may have an ending that says nothing of what is inside.
NEUTRAL_ENDINGS = (".bin", ".dat", ".mlir", ".model", ".weights")


@guarded
def export(
    checkpoint: Network | PathLike | None,
    output: PathLike,
    format: str | None = None,
) -> None:
    """Writes safetensors or StableHLO. Without `format`, the name of `output` decides."""
    if format not in (None, *FORMATS):
        raise unknown("format", str(format), FORMATS)
    ending = check_output(output)
    if not (format and ending in NEUTRAL_ENDINGS):
        endings = [f".{each}" for each in ([format] if format else FORMATS)]
        format = check_output(output, *endings).removeprefix(".")
    network = as_network(checkpoint)
    with replacing(output) as draft:
        if format == "safetensors":
            exported.write_safetensors(network.weights, draft)
            _require_loadable(draft, network.name)
        else:
            exported.write_stablehlo(network.module, network.weights, draft)


def _require_loadable(path: Path, name: str) -> None:
    """Reads the file back as `load` would, before it replaces anything."""
    try:
        weights = exported.read_safetensors(path)
        module = registry.create_model(
            weights.description.model, **weights.description.architecture
        )
        check_fit(module, weights, name, "Give the network variables of the model's own shapes.")
    except ZooError as error:
        cause = str(error).replace(str(path), "the file")
        raise ZooError(
            f"Nothing was written, as the export would not load again: {cause}"
        ) from None
