"""Decomposes a block that a program repeats only once. PyTorch takes 2 ms for each op.

While the program is decomposed, a stand-in gives each result of a repeat, and another marks each
input of the template. The decomposed ops between those marks are then copied for each repeat.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node

from passbench.engine.frontends.torch.equal_blocks import (
    Repeat,
    Template,
    is_cached_attention,
    results_of,
    templates_in,
)
from passbench.engine.frontends.torch.layers import layer_number

# In the place of a repeat's number, on the marks of the template's own inputs.
_INPUT = -1

torch.library.define(
    "passbench::stand_in",
    "(Tensor like, Tensor[] inputs, int template, int repeat, int slot) -> Tensor",
)


@torch.library.register_fake("passbench::stand_in")  # type: ignore[untyped-decorator]
def _like(like: Any, *others: Any) -> Any:
    return like.new_empty_strided(like.shape, like.stride())


_STAND_IN = torch.ops.passbench.stand_in.default


def decomposed_once(program: Any, decompose: Callable[[Any], Any]) -> Any:
    """What `decompose` would give for the program, which is of no use afterwards."""
    templates = templates_in(program.graph)
    if not templates:
        return decompose(program)
    origins = [[_Origins(each, repeat) for repeat in each.repeats] for each in templates]
    _take_out_repeats(program.graph, templates)
    program.graph_module.recompile()
    decomposed = decompose(program)
    _put_back_repeats(decomposed.graph, origins)
    return decomposed


class _Origins:
    """What a repeat's layers have of their own, by the numbers of the template's layers."""

    def __init__(self, template: Template, repeat: Repeat) -> None:
        pairs = zip(map(layer_number, template.nodes), repeat.nodes, strict=True)
        twins = {number: node for number, node in pairs if number is not None}
        self._traces = {number: node.meta["stack_trace"] for number, node in twins.items()}
        self._arguments = {number: node.args for number, node in twins.items()}

    def is_of_template(self, node: Node) -> bool:
        return layer_number(node) in self._traces

    def restore(self, copy: Node) -> None:
        number = layer_number(copy)
        if number not in self._traces:
            return
        assert number is not None
        copy.meta["stack_trace"] = self._traces[number]
        if is_cached_attention(copy):
            pairs = zip(copy.args, self._arguments[number], strict=True)
            copy.args = tuple(new if isinstance(new, Node) else own for new, own in pairs)


def _take_out_repeats(graph: Any, templates: list[Template]) -> None:
    # A block's input may be the result of a repeat that is gone by then.
    replaced: dict[Node, Node] = {}
    inputs = [each.own_inputs() for each in templates]
    repeats = [
        (repeat, number, place)
        for number, template in enumerate(templates)
        for place, repeat in enumerate(template.repeats)
    ]
    for repeat, number, place in sorted(repeats, key=lambda each: each[0].nodes[0]):
        given = [repeat.twins.get(each, each) for each in inputs[number]]
        given = [replaced.get(each, each) for each in given]
        likes = dict(zip(repeat.nodes, templates[number].nodes, strict=True))
        for result in results_of(repeat.nodes):
            with graph.inserting_before(repeat.nodes[0]):
                replaced[result] = _stand_in(likes[result], given, number, place, 0)
            result.replace_all_uses_with(replaced[result])
    for repeat, _, _ in repeats:
        for node in reversed(repeat.nodes):
            graph.erase_node(node)
    for number, template in enumerate(templates):
        for slot, each in enumerate(inputs[number]):
            value = replaced.get(each, each)
            with graph.inserting_before(template.nodes[0]):
                mark = _stand_in(value, [], number, _INPUT, slot)
            for node in template.nodes:
                node.replace_input_with(value, mark)


def _stand_in(like: Node, inputs: list[Node], template: int, repeat: int, slot: int) -> Node:
    node = like.graph.call_function(_STAND_IN, (like, inputs, template, repeat, slot))
    node.meta = {key: like.meta[key] for key in ("val", "stack_trace") if key in like.meta}
    return node


def _put_back_repeats(graph: Any, origins: list[list[_Origins]]) -> None:
    marks: dict[int, list[Node]] = defaultdict(list)
    results: dict[tuple[int, int], list[Node]] = defaultdict(list)
    for node in (each for each in graph.nodes if each.target is _STAND_IN):
        _, _, template, repeat, _ = node.args
        (marks[template] if repeat == _INPUT else results[template, repeat]).append(node)
    for (template, repeat), stand_ins in results.items():
        inputs = stand_ins[0].args[1]
        copies = {mark: inputs[mark.args[4]] for mark in marks[template]}
        own = origins[template][repeat]
        with graph.inserting_before(stand_ins[0]):
            for node in _between(marks[template], [each.args[0] for each in stand_ins], own):
                copies[node] = graph.node_copy(node, lambda each, to=copies: to.get(each, each))
                own.restore(copies[node])
        for node in stand_ins:
            _replace(node, copies.get(node.args[0], node.args[0]))
    for mark in (each for group in marks.values() for each in group):
        _replace(mark, mark.args[0])


def _between(marks: list[Node], results: list[Node], origins: _Origins) -> list[Node]:
    """The template's nodes that lead to the results, and the sizes that are taken of them."""
    ends = set(marks)
    first = min(marks, default=None)
    leading: set[Node] = set()
    pending = list(results)
    while pending and first:
        node = pending.pop()
        if node > first and node not in leading and node not in ends:
            leading.add(node)
            pending += node.all_input_nodes
    dependent = []
    for node in sorted(leading):
        if origins.is_of_template(node) or not ends.isdisjoint(node.all_input_nodes):
            ends.add(node)
            dependent.append(node)
    return dependent


def _replace(node: Node, value: Node) -> None:
    node.replace_all_uses_with(value)
    node.graph.erase_node(node)
