"""The inputs with which a model is exported."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from passbench.engine.errors import InputError
from passbench.engine.frontends.torch.hub.processors import blank_picture, prepared_noise
from passbench.engine.model.model import Source

# By a model's main input, the kind of real input that it is made from.
KINDS = {
    "input_ids": "text",
    "pixel_values": "picture",
    "input_values": "sound",
    "input_features": "sound",
}
# An export fixes a size of 1, and may take two equal sizes for the same.
_BATCH, _LENGTH, _DECODER_LENGTH = 2, 11, 5
_MASK = "attention_mask"


@dataclass(frozen=True)
class Example:
    """An input, and the names of the axes that stay dynamic."""

    tensor: Any
    dimensions: Mapping[int, str] = field(default_factory=dict)


def examples_for(model: Any, source: Source) -> dict[str, Example]:
    name = model.main_input_name
    if name not in KINDS:
        raise InputError(f"{source.name} takes {name}, which is no text, picture or sound.")
    if KINDS[name] == "text":
        examples = _of_text(model)
    elif KINDS[name] == "picture":
        pictures = torch.cat([blank_picture(model, source)] * _BATCH)
        noise = torch.rand(pictures.shape, generator=torch.Generator().manual_seed(0))
        examples = {name: Example(noise.to(pictures.dtype), {0: "batch"})}
    else:
        examples = _of_sound(name, source)
    if model.config.is_encoder_decoder:
        axes = {0: "batch", 1: "decoder_length"}
        examples["decoder_input_ids"] = Example(_tokens(_DECODER_LENGTH), axes)
    taken = inspect.signature(model.forward).parameters
    return {key: each for key, each in examples.items() if key == name or key in taken}


def with_and_without_padding(examples: Mapping[str, Example]) -> list[list[Example]]:
    """The examples as they are, and then with a mask that hides the start of the first row."""
    if _MASK not in examples:
        return [list(examples.values())]
    mask = examples[_MASK].tensor.clone()
    mask[0, 0] = 0
    padded = {**examples, _MASK: replace(examples[_MASK], tensor=mask)}
    return [list(examples.values()), list(padded.values())]


def _of_text(model: Any) -> dict[str, Example]:
    tokens = _tokens(_LENGTH)
    tensors = {"input_ids": tokens, _MASK: torch.ones_like(tokens)}
    if getattr(model.config, "type_vocab_size", 0) > 1:
        tensors["token_type_ids"] = torch.ones_like(tokens)
    return {name: Example(each, {0: "batch", 1: "length"}) for name, each in tensors.items()}


def _of_sound(name: str, source: Source) -> dict[str, Example]:
    """It has a mask if its processor gives one, and a length if that depends on the sound's."""
    short, long = (prepared_noise(name, source, seconds) for seconds in (1, 2))
    examples = {}
    for key in (name, _MASK):
        if key in short:
            sizes = enumerate(zip(short[key].shape, long[key].shape, strict=True))
            lengths = {axis: "length" for axis, (one, other) in sizes if one != other}
            batch = torch.cat([torch.tensor(short[key])] * _BATCH)
            examples[key] = Example(batch, {0: "batch"} | lengths)
    return examples


def _tokens(length: int) -> Any:
    """Small ids, which any vocabulary has. The token for padding often has no embedding."""
    return torch.arange(_BATCH * length).view(_BATCH, length) % 3 + 2
