"""Names the layers of an exported program, and has the imported ops carry those names.

A layer is a node of the graph as it was saved, before any decomposition. Its number travels as the
outermost frame of its stack trace, which PyTorch copies to the nodes that replace it, and which
torch-mlir turns into a location.
"""

import itertools
import operator
import re
import traceback
from collections import Counter
from collections.abc import Iterator
from typing import Any

import torch
from torch_mlir import ir

from passbench.engine.compiler.mlir.marks import Mark, location_of
from passbench.engine.frontends.torch.graph import MODULE_STACK
from passbench.engine.frontends.torch.loader import saved_name
from passbench.engine.model.graph import UniqueNames, printable

_NUMBER_FILE = "<layer>"
_NUMBER_FRAME = re.compile(rf'File "{_NUMBER_FILE}", line (\d+),')
_NUMBER_LOCATION = re.compile(rf'"{_NUMBER_FILE}":(\d+):0\)+$')
_FRAME = re.compile(r'File "([^"]+)", line (\d{1,9}),')
_INSIDE_PYTORCH = re.compile(r"-packages[/\\]torch[/\\]|[/\\]torch[/\\]nn[/\\]")


def number_layers(program: Any, first: int = 0) -> list[Mark]:
    """The layers, in order, numbered from `first`. Call it before decompositions."""
    nodes = list(_calls(program.graph_module))
    layers = [node for node in nodes if _is_layer(node)]
    marks = _marks_for(layers, program)
    for node in nodes:
        # torch-mlir gives a node with no stack trace the location of the one before it.
        trace = node.meta.get("stack_trace") or " "
        node.meta["stack_trace"] = trace.replace(_NUMBER_FILE, "layer")
    for body in {node.graph.owning_module for node in nodes} - {program.graph_module}:
        # Only an interpreter tells PyTorch's tracer which of a block's nodes is running.
        body.forward = torch.fx.Interpreter(body).run
    for number, layer in enumerate(layers, first):
        parts = [user for user in layer.users if user.target is operator.getitem]
        inside = [n for body in _bodies(layer) for each in body.modules() for n in each.graph.nodes]
        for node in (layer, *parts, *inside):
            frame = f'  File "{_NUMBER_FILE}", line {number}, in forward\n'
            node.meta["stack_trace"] = frame + node.meta.get("stack_trace", "")
    return marks


def layer_number(node: Any) -> int | None:
    """Of the layer that the node is, or was made from."""
    found = _NUMBER_FRAME.search(node.meta.get("stack_trace") or "")
    return int(found[1]) if found else None


def module_paths(node: Any) -> list[str]:
    """Of the modules that it was called in, from the outermost on."""
    stack = node.meta.get("custom", {}).get(MODULE_STACK, "")
    return [_path_of(call) for call in stack.split(";")] if stack else []


def layer_at_fault(error: BaseException, layers: list[Mark]) -> Mark | None:
    """The one that PyTorch's interpreter or torch-mlir's importer was at, when it raised this."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    nodes = (frame.f_locals.get(name) for frame in reversed(frames) for name in ("n", "node"))
    numbers = (layer_number(node) for node in nodes if isinstance(node, torch.fx.Node))
    return next((layers[number] for number in numbers if number is not None), None)


def locate_layers(module: Any, layers: list[Mark]) -> None:
    """Give each op its layer's mark, or else some place, so that diagnostics can find it."""
    unknown, places = ir.Location.unknown(module.context), itertools.count(1)
    marked: dict[Any, Any] = {}

    def visit(op: Any) -> Any:
        location, place = op.location, next(places)
        if location not in marked:
            found = _NUMBER_LOCATION.search(str(location))
            marked[location] = location_of(layers[int(found[1])], op) if found else None
        # These only borrow the location of the first layer or the last.
        if location == unknown or op.name in ("func.func", "func.return"):
            op.location = ir.Location.file("model.mlir", place, 0, context=module.context)
        elif marked[location] is not None:
            op.location = marked[location]
        return ir.WalkResult.ADVANCE

    module.walk(visit, ir.WalkOrder.PRE_ORDER)


def _calls(module: Any) -> Iterator[Any]:
    """A block under `no_grad` or `autocast` is saved as one call, and counts as its contents."""
    for node in module.graph.nodes:
        if node.op == "call_function" and _op_of(node).startswith("wrap_with_"):
            for body in _bodies(node):
                yield from _calls(body)
        elif node.op == "call_function":
            yield node


def _bodies(node: Any) -> list[Any]:
    names = (each.target for each in node.all_input_nodes if each.op == "get_attr")
    held = (getattr(node.graph.owning_module, name, None) for name in names)
    return [each for each in held if isinstance(each, torch.fx.GraphModule)]


def _is_layer(node: Any) -> bool:
    """Constants, arithmetic on sizes and assertions are none, nor is the choice of a result."""
    if node.target in (operator.getitem, torch.ops.aten.lift_fresh_copy.default):
        return False
    value = node.meta.get("val")
    values = value if isinstance(value, list | tuple) else [value]
    return any(isinstance(x, torch.Tensor) for x in values)


def _op_of(node: Any) -> str:
    packet = getattr(node.target, "overloadpacket", None)
    return str(packet or getattr(node.target, "__name__", node.target))


def _marks_for(layers: list[Any], program: Any) -> list[Mark]:
    """A module that is one op gives the layer its name. Any other op adds its own to it."""
    stacks = [node.meta.get("custom", {}).get(MODULE_STACK, "") for node in layers]
    ops_within = Counter(
        call for stack in stacks for call in itertools.accumulate(stack.split(";"), "{};{}".format)
    )
    specs = program.graph_signature.input_specs
    weights = {spec.arg.name: saved_name(program, spec.target) for spec in specs if spec.target}
    names, marks = UniqueNames(), []
    for node, stack in zip(layers, stacks, strict=True):
        op = _op_of(node)
        if stack:
            path, is_whole = _path_of(stack), ops_within[stack] == 1
        else:
            path, is_whole = _owner_of_weights(node, weights), True
        short = op.rpartition(".")[2].strip("_")
        name = path if path and is_whole else f"{path}.{short}".removeprefix(".")
        marks.append(Mark(names.take(name), op, *_place_of(node)))
    return marks


def _path_of(stack: str) -> str:
    """Each call is `key,path,class`, and a comma in the path is in the key too."""
    *parts, _ = stack.rpartition(";")[2].split(",")
    return ",".join(parts[len(parts) // 2 :])


def _owner_of_weights(node: Any, weights: dict[str, str]) -> str:
    """For a file that was saved without its module stacks."""
    used = [weights[each.name] for each in node.all_input_nodes if each.name in weights]
    levels = zip(*(name.split(".")[:-1] for name in used), strict=False)
    shared = itertools.takewhile(lambda parts: len(set(parts)) == 1, levels)
    return ".".join(parts[0] for parts in shared)


def _place_of(node: Any) -> tuple[str, int]:
    """The innermost frame in the model's own code, if it has one."""
    frames = _FRAME.findall(node.meta.get("stack_trace") or "")
    own = [frame for frame in frames if not _INSIDE_PYTORCH.search(frame[0])]
    file, line = (own or frames or [("", 0)])[-1]
    return printable(file), int(line)
