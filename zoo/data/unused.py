"""Why a `data.*` setting had no effect on a dataset."""

from zoo.config import DataConfig
from zoo.data.dataset import Dataset
from zoo.data.sources import is_named
from zoo.errors import ZooError
from zoo.files import PathLike


def unused_data_settings(dataset: Dataset) -> dict[str, str]:
    """A reason for every key that no reader has reported using. A new key is so until one does."""
    name = dataset.name
    has_val = "val" in dataset.splits and not dataset.drawn
    reasons = dict.fromkeys(DataConfig.model_fields, f"it does not apply to {name}")
    reasons |= {key: f"{name} has no such column to use" for key in reasons if "column" in key}
    reasons |= {
        "holdout": f"{name} has a validation split" if has_val else f"{name} has no train split",
        "holdout_seed": f"no validation split is drawn from {name}",
        "drop_columns": f"{name} lacks such a column, or the trained model needs it",
        "keep_columns": f"{name} lacks such a column, or the trained model does not take it",
        "search": "it is for the search: datasets",
        "class_folders": f"the classes of {name} can be read in only one way",
    }
    return {key: reason for key, reason in reasons.items() if key not in dataset.settings_used}


def refuse_unused_data_dir(data_dir: PathLike | None, *specs: object) -> None:
    """Refuses a `data_dir` if none of the job's datasets is a named one."""
    if data_dir is not None and not any(map(is_named, specs)):
        raise ZooError("--data_dir is for named datasets, and would have no effect here.")
