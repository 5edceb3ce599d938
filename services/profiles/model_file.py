"""The file of a classifier that a profile names. A stored profile holds the model itself, and no path."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ethostream.models.behaviour.layers import BehaviourModel
from ethostream.services.base.errors import InputError


def read_named_model(profile: dict[str, Any], folder: Path) -> None:
    """Put the model in the place of the path in `classifier.model`."""
    classifier = profile.get("classifier")
    if not isinstance(classifier, dict) or not isinstance(classifier.get("model"), str):
        return
    path = folder / classifier["model"]
    if not path.is_file():
        raise InputError(f"classifier.model: there is no file {path}")
    try:
        classifier["model"] = BehaviourModel.model_validate_json(path.read_bytes())
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"{path} is not a model from `ethostream classifier export`: {cause}") from None
