"""Exports a model as a program like those that a `.pt2` holds."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from passbench.engine.errors import InputError
from passbench.engine.frontends.torch.graph import MODULE_STACK
from passbench.engine.frontends.torch.hub.loading import Plain, explained
from passbench.engine.frontends.torch.hub.processors import blank_input
from passbench.engine.frontends.torch.loader import SAVED_NAMES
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
# The attribute under which a wrapper holds the model.
_WRAPPED = "model"


@dataclass(frozen=True)
class Example:
    """An input, and the names of its first axes, which stay dynamic."""

    tensor: Any
    dimensions: tuple[str, ...] = ()


def export_main(model: Any, source: Source) -> tuple[Any, dict[str, str]]:
    """The program, and the names for its inputs, dimensions and outputs."""
    examples = _examples_for(model, source)
    plain = Plain(model, list(examples))
    with explained(f"PyTorch cannot export {source.name}"):
        outputs = plain.by_name(*(each.tensor for each in examples.values()))
        program = exported(plain, list(examples.values()))
    names = {f"result{number}": name for number, name in enumerate(outputs)}
    for own, (name, each) in zip(
        program.graph_signature.user_inputs, examples.items(), strict=True
    ):
        names[own] = name
        names |= {f"{own}.{axis}": size for axis, size in enumerate(each.dimensions)}
    return program, names


def exported(wrapper: Any, examples: list[Example]) -> Any:
    """`wrapper` takes any number of inputs. Its own name is left out of those of the layers."""
    axes = (dict.fromkeys(range(len(each.dimensions)), torch.export.Dim.AUTO) for each in examples)
    inputs = tuple(each.tensor for each in examples)
    program = torch.export.export(wrapper, inputs, dynamic_shapes={"inputs": tuple(axes)})
    for node in (n for body in program.graph_module.modules() for n in body.graph.nodes):
        calls = node.meta.get("nn_module_stack", {}).items()
        stack = ";".join(f"{key},{_unwrapped(path)},module" for key, (path, _) in calls)
        node.meta["custom"] = {MODULE_STACK: stack}
    weights = (*program.state_dict, *program.constants)
    program.graph_module.meta[SAVED_NAMES] = {name: _unwrapped(name) for name in weights}
    return program


def _unwrapped(path: str) -> str:
    return "" if path == _WRAPPED else path.removeprefix(f"{_WRAPPED}.")


def _examples_for(model: Any, source: Source) -> Mapping[str, Example]:
    name, config = model.main_input_name, model.config
    if name not in KINDS:
        raise InputError(f"{source.name} takes {name}, which is no text, picture or sound.")
    examples = {}
    if KINDS[name] == "text":
        taken = inspect.signature(model.forward).parameters
        names = [name, "attention_mask"]
        names += ["token_type_ids"] if getattr(config, "type_vocab_size", 0) > 1 else []
        for each in (each for each in names if each in taken):
            examples[each] = Example(_tokens(_LENGTH), ("batch", "length"))
    else:
        blank = blank_input(model, source)
        dimensions = ("batch", "length") if name == "input_values" else ("batch",)
        examples[name] = Example(torch.cat([blank] * _BATCH), dimensions)
    if (
        config.is_encoder_decoder
        and "decoder_input_ids" in inspect.signature(model.forward).parameters
    ):
        examples["decoder_input_ids"] = Example(
            _tokens(_DECODER_LENGTH), ("batch", "decoder_length")
        )
    return examples


def _tokens(length: int) -> Any:
    return torch.ones(_BATCH, length, dtype=torch.int64)
