"""Loads a model's folder with `transformers`, in f32, and runs none of its code without trust."""

import inspect
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from passbench.engine.errors import InputError, PassbenchError, UntrustedError, first_line
from passbench.engine.frontends.model_folders import CONFIG
from passbench.engine.model.model import Source
from passbench.engine.storage.files import read_text
from passbench.engine.storage.limits import check_nesting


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
    """The model, and the names of its weights that the folder lacks."""
    settings = read_settings(source)
    if settings.get("quantization_config"):
        raise InputError(f"{source.name} is quantized. Open its original, and choose a precision.")
    is_known = settings["model_type"] in transformers.CONFIG_MAPPING
    has_code = not is_known and "auto_map" in settings
    if has_code and not source.trusted:
        raise UntrustedError(f"{source.name} is defined by its own Python code, which would run.")
    if not (is_known or has_code):
        kind, version = settings["model_type"], transformers.__version__
        raise InputError(
            f"{source.name} is a '{kind}', which transformers {version} does not know."
        )
    with explained(f"transformers cannot load {source.name}"):
        if has_code:
            named = sorted(name for name in settings["auto_map"] if name.startswith("AutoModel"))
            kind, options = getattr(transformers, named[-1]), {"trust_remote_code": True}
        else:
            # A configuration could name code on the hub as its attention.
            settings = {
                key: value for key, value in settings.items() if "implementation" not in key
            }
            config = transformers.CONFIG_MAPPING[settings["model_type"]].from_dict(settings)
            kind, options = _class_for(config), {"config": config}
        # Weights that the folder lacks are then the same in the build and in its reference.
        torch.manual_seed(0)
        model, report = kind.from_pretrained(
            source.folder,
            dtype=torch.float32,
            use_safetensors=True,
            output_loading_info=True,
            **options,
        )
    return model.eval().requires_grad_(False), sorted(report["missing_keys"])


def _class_for(config: Any) -> Any:
    for name in config.architectures or ():
        kind = getattr(transformers, name, None)
        if isinstance(kind, type) and issubclass(kind, transformers.PreTrainedModel):
            return kind
    return transformers.AutoModel


@contextmanager
def explained(failure: str) -> Iterator[None]:
    """The library rejects a folder with many kinds of error."""
    try:
        yield
    except PassbenchError:
        raise
    except Exception as error:
        raise InputError(f"{failure}: {first_line(error)[:300]}") from error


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
