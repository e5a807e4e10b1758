"""Exports a model as a program like those that a `.pt2` holds."""

from typing import Any, NamedTuple

import torch

from passbench.engine.frontends.torch.graph import MODULE_STACK
from passbench.engine.frontends.torch.hub.examples import (
    Example,
    examples_for,
    with_and_without_padding,
)
from passbench.engine.frontends.torch.hub.loading import Plain, explained
from passbench.engine.frontends.torch.hub.single_sizes import dimensions_wrong_at_one
from passbench.engine.frontends.torch.loader import SAVED_NAMES
from passbench.engine.model.model import Source

# The attribute under which a wrapper holds the model.
_WRAPPED = "model"


class Main(NamedTuple):
    """`names` are for the program's inputs, dimensions and outputs."""

    program: Any
    names: dict[str, str]
    wrong_at_one: set[str]


def export_main(model: Any, source: Source) -> Main:
    examples = examples_for(model, source)
    plain = Plain(model, list(examples))
    with explained(f"PyTorch cannot export {source.name}"):
        outputs = plain.by_name(*(each.tensor for each in examples.values()))
        program = exported(plain, list(examples.values()))
    names = {f"result{number}": name for number, name in enumerate(outputs)}
    for own, (name, each) in zip(
        program.graph_signature.user_inputs, examples.items(), strict=True
    ):
        names[own] = name
        names |= {f"{own}.{axis}": size for axis, size in each.dimensions.items()}
    trials = with_and_without_padding(examples)
    wrong = {name for each in trials for name in dimensions_wrong_at_one(plain, program, each)}
    return Main(program, names, wrong)


def exported(wrapper: Any, examples: list[Example]) -> Any:
    """`wrapper` takes any number of inputs. Its own name is left out of those of the layers."""
    axes = (dict.fromkeys(each.dimensions, torch.export.Dim.AUTO) for each in examples)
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
