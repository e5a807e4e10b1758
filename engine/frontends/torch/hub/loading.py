"""Loads a model's folder with `transformers`, in f32, and runs none of its code without trust."""

import inspect
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from huggingface_hub.errors import LocalEntryNotFoundError, OfflineModeIsEnabled

from passbench.engine import internal_errors
from passbench.engine.errors import (
    InputError,
    ModelError,
    PassbenchError,
    UntrustedError,
    first_line,
)
from passbench.engine.frontends.model_folders import CONFIG
from passbench.engine.frontends.torch.hub.classes import (
    auto_class_for_own_code,
    library_class,
    named_class,
    own_classes,
)
from passbench.engine.frontends.torch.hub.shards import check_shards
from passbench.engine.model.model import Source
from passbench.engine.storage.files import read_text
from passbench.engine.storage.limits import check_nesting

_NAMES_A_REPOSITORY = (
    "it needs files from another repository of the hub, and opening a model downloads only its "
    "own. Fetch that one with 'hf download', or copy its files into the folder."
)


def read_settings(source: Source) -> dict[str, Any]:
    text = read_text(source.folder / CONFIG)
    check_nesting(f"{CONFIG} of {source.name}", text.encode())
    try:
        settings = json.loads(text)
    except ValueError as error:
        raise InputError(f"The {CONFIG} of {source.name} is not JSON: {error}.") from error
    if not isinstance(settings, dict) or not isinstance(settings.get("model_type"), str):
        raise InputError(
            f"{source.name} has a {CONFIG} that names no model_type of `transformers`."
        )
    return settings


def load_model(source: Source) -> tuple[Any, list[str]]:
    """The model, and notes on how it differs from what the folder holds."""
    settings = read_settings(source)
    if settings.get("quantization_config"):
        raise InputError(f"{source.name} is quantized. Open its original, and choose a precision.")
    _check_that_it_may_load(settings, source)
    check_shards(source)
    with explained(f"transformers cannot load {source.name}"):
        kind, options = _class_and_options(settings, source)
        # Weights that the folder lacks are then the same in the build and in its reference.
        torch.manual_seed(0)
        model, report = kind.from_pretrained(
            source.folder,
            dtype=torch.float32,
            use_safetensors=True,
            output_loading_info=True,
            **options,
        )
    notes = []
    if missing := sorted(report["missing_keys"]):
        notes.append(
            f"The folder lacks {len(missing)} weights, such as {missing[0]}. They are random."
        )
    if own_classes(settings) and not source.trusted:
        notes.append(
            f"This is the {type(model).__name__} of transformers. The repository also has code of "
            "its own, which runs only with trust."
        )
    return model.eval().requires_grad_(False), notes


def _check_that_it_may_load(settings: dict[str, Any], source: Source) -> None:
    is_known = settings["model_type"] in transformers.CONFIG_MAPPING
    if not is_known and "auto_map" not in settings:
        kind, version = settings["model_type"], transformers.__version__
        raise InputError(
            f"{source.name} is a '{kind}', which transformers {version} does not know."
        )
    needs_own_code = not is_known or (own_classes(settings) and not named_class(settings))
    if needs_own_code and not source.trusted:
        raise UntrustedError(f"{source.name} is defined by its own Python code, which would run.")


def _class_and_options(settings: dict[str, Any], source: Source) -> tuple[Any, dict[str, Any]]:
    if source.trusted and "auto_map" in settings:
        if kind := auto_class_for_own_code(settings, source.name):
            return kind, {"trust_remote_code": True}
        config = transformers.AutoConfig.from_pretrained(source.folder, trust_remote_code=True)
    else:
        # A configuration could name code on the hub as its attention.
        left_out = [key for key in settings if "implementation" in key or key == "auto_map"]
        kept = {key: value for key, value in settings.items() if key not in left_out}
        config = transformers.CONFIG_MAPPING[settings["model_type"]].from_dict(kept)
    return library_class(settings), {"config": config}


@contextmanager
def explained(failure: str) -> Iterator[None]:
    """The library rejects a folder with many kinds of error. A bug of ours is none of them."""
    try:
        yield
    except PassbenchError:
        raise
    except Exception as error:
        if not isinstance(sorted_out := internal_errors.explained(error), ModelError):
            raise sorted_out from error
        is_offline = isinstance(error, OfflineModeIsEnabled) or isinstance(
            error.__cause__, LocalEntryNotFoundError
        )
        cause = _NAMES_A_REPOSITORY if is_offline else first_line(error)[:300]
        raise InputError(f"{failure}: {cause}") from error


class Plain(torch.nn.Module):  # type: ignore[misc]
    """Takes the model's inputs in the order of `names`, and gives its tensors as a tuple."""

    def __init__(self, model: Any, names: Sequence[str]) -> None:
        super().__init__()
        self.model, self._names = model, names
        takes_cache = "use_cache" in inspect.signature(model.forward).parameters
        self._options = {"use_cache": False} if takes_cache else {}

    def by_name(self, *inputs: Any) -> dict[str, Any]:
        outputs = self.model(**dict(zip(self._names, inputs, strict=True)), **self._options)
        return {name: x for name, x in outputs.items() if isinstance(x, torch.Tensor)}

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        return tuple(self.by_name(*inputs).values())
