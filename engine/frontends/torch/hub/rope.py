"""Makes exportable the rotary embeddings whose frequencies depend on the length of the text.

`transformers` writes those frequencies into a buffer, which an export takes for the model's state.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

_LONG, _DYNAMIC = "longrope", "dynamic"


@dataclass(frozen=True)
class Stretch:
    """Past `steady` tokens the frequencies change: at once, or else little by little.

    The latter makes the context longer by `factor`.
    """

    steady: int
    at_once: bool
    factor: float = 1


def stretch_of(model: Any) -> Stretch | None:
    for module, layer_type, kind in _varying(model):
        parameters = _parameters_of(module, layer_type)
        if kind == _LONG:
            return Stretch(parameters["original_max_position_embeddings"], at_once=True)
        steady = module.config.max_position_embeddings
        return Stretch(steady, at_once=False, factor=parameters["factor"])
    return None


def make_stateless(model: Any) -> None:
    """Each call then computes the frequencies that a newly loaded model would use for it."""
    for module, _, _ in _varying(model):
        module.forward = partial(_forward, module)


def _varying(model: Any) -> Iterator[tuple[Any, str | None, str]]:
    for module in model.modules():
        if hasattr(module, "original_max_seq_len"):
            for layer_type, kind in _kinds_of(module).items():
                if kind in (_LONG, _DYNAMIC):
                    yield module, layer_type, kind


def _kinds_of(module: Any) -> dict[str | None, str]:
    """By type of layer, which is None where the layers are all alike."""
    kinds = getattr(module, "rope_type", "")
    return kinds if isinstance(kinds, dict) else {None: kinds}


def _parameters_of(module: Any, layer_type: str | None) -> Any:
    parameters = module.config.rope_parameters
    return parameters[layer_type] if layer_type else parameters


def _forward(module: Any, x: Any, position_ids: Any, layer_type: str | None = None) -> Any:
    """The module's own code, on a copy that has the frequencies and no reason to change them."""
    fixed = copy.copy(module)
    fixed.rope_type = {layer_type: "default"} if layer_type else "default"
    if (kind := _kinds_of(module)[layer_type]) in (_LONG, _DYNAMIC):
        name = f"{layer_type}_inv_freq" if layer_type else "inv_freq"
        # An assignment would reach the buffers, which the copy shares.
        vars(fixed)[name] = _frequencies(module, kind, layer_type, position_ids.max() + 1)
    options = {"layer_type": layer_type} if layer_type else {}
    return type(module).forward(fixed, x, position_ids, **options)


def _frequencies(module: Any, kind: str, layer_type: str | None, length: Any) -> Any:
    def for_length(length: Any) -> Any:
        return ROPE_INIT_FUNCTIONS[kind](module.config, seq_len=length, layer_type=layer_type)[0]

    if kind == _DYNAMIC:
        return for_length(length)
    steady = _parameters_of(module, layer_type)["original_max_position_embeddings"]
    return torch.where(length > steady, for_length(steady + 1), for_length(steady))
