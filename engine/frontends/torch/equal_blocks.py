"""Finds the blocks of an exported program that repeat an earlier one on other tensors."""

import itertools
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg

from passbench.engine.frontends.torch.layers import module_paths
from passbench.engine.frontends.torch.own_operators import CACHED_ATTENTION

_CACHED_ATTENTION = CACHED_ATTENTION.replace("::", ".") + ".default"


@dataclass(frozen=True)
class Repeat:
    """`twins` has its node for each of the template's, and for each input that is not shared."""

    nodes: list[Node]
    twins: dict[Node, Node]


@dataclass(frozen=True)
class Template:
    nodes: list[Node]
    repeats: list[Repeat]

    def own_inputs(self) -> list[Node]:
        """Those in whose place some repeat has another."""
        mapped = (node for repeat in self.repeats for node in repeat.twins)
        inside = set(self.nodes)
        return [node for node in dict.fromkeys(mapped) if node not in inside]


def templates_in(graph: Any) -> list[Template]:
    """A block is a run of calls in one numbered module, such as `layers.3`."""
    calls = [node for node in graph.nodes if node.op == "call_function"]
    blocks = [list(nodes) for path, nodes in itertools.groupby(calls, _numbered_module) if path]
    # A write in place could reach a tensor through a view that a block has taken.
    writes = [node for node in calls if _writes(node)]
    blocks = [each for each in blocks if not writes or writes[-1] < each[0]]
    templates: list[Template] = []
    for block in filter(_can_repeat, blocks):
        for template in templates:
            if twins := _twins(template.nodes, block):
                template.repeats.append(Repeat(block, twins))
                break
        else:
            templates.append(Template(block, []))
    return [each for each in templates if each.repeats]


def results_of(block: list[Node]) -> list[Node]:
    inside = set(block)
    return [node for node in block if not inside.issuperset(node.users)]


def is_cached_attention(node: Node) -> bool:
    """Each call has the number of its layer, so equal blocks differ in that argument."""
    return str(node.target) == _CACHED_ATTENTION


def _numbered_module(node: Node) -> str:
    return next((path for path in module_paths(node) if path.rpartition(".")[2].isdecimal()), "")


def _writes(node: Node) -> bool:
    schema = getattr(node.target, "_schema", None)
    return bool(schema and schema.is_mutable)


def _can_repeat(block: list[Node]) -> bool:
    """Its results must be tensors that only other calls use, and all that it does."""
    results = results_of(block)
    users = (user for node in results for user in node.users)
    if not all(map(_is_tensor, results)) or any(user.op == "output" for user in users):
        return False
    return not any(map(_has_effect, block))


def _has_effect(node: Node) -> bool:
    is_random = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
    makes_noise = is_random and not any(map(_is_tensor, node.all_input_nodes))
    has_body = any(each.op == "get_attr" for each in node.all_input_nodes)
    return makes_noise or has_body or "assert_async" in str(node.target)


def _twins(template: list[Node], block: list[Node]) -> dict[Node, Node] | None:
    if [node.target for node in template] != [node.target for node in block]:
        return None
    twins = dict(zip(template, block, strict=True))
    inside = set(block)
    for ours, theirs in zip(template, block, strict=True):
        constants, inputs = _arguments(ours)
        other_constants, other_inputs = _arguments(theirs)
        if constants != other_constants and not is_cached_attention(ours):
            return None
        if len(inputs) != len(other_inputs) or _form(ours) != _form(theirs):
            return None
        for first, second in zip(inputs, other_inputs, strict=True):
            if first not in twins and (second in inside or not _are_alike(first, second)):
                return None
            if twins.setdefault(first, second) is not second:
                return None
    return {first: second for first, second in twins.items() if first is not second}


def _arguments(node: Node) -> tuple[str, list[Node]]:
    """Their text without the nodes among them, and those nodes."""
    inputs: list[Node] = []
    return repr(map_arg((node.args, node.kwargs), inputs.append)), inputs


def _are_alike(first: Node, second: Node) -> bool:
    return first is second or (_is_tensor(first) and _form(first) == _form(second))


def _form(node: Node) -> str:
    """All that a decomposition can depend on."""

    def described(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return value.dtype, value.shape, value.stride(), value.storage_offset()
        return list(map(described, value)) if isinstance(value, list | tuple) else value

    return repr(described(node.meta.get("val")))


def _is_tensor(node: Node) -> bool:
    value = node.meta.get("val")
    return isinstance(value, torch.Tensor) and value.layout == torch.strided
