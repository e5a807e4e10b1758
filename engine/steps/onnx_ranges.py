"""Finds the values that an integer input may take."""

from collections import defaultdict

import onnx

from passbench.engine.steps.onnx_program import nodes_in

# An input is followed through these, which keep its values.
_KEEPING = frozenset(
    "Cast Expand Flatten Identity Reshape Slice Squeeze Transpose Unsqueeze".split()
)
_DIVISORS = range(1, 6)


def ranges_of(model: onnx.ModelProto, names: list[str]) -> dict[str, range]:
    """For the inputs that index a tensor of known size, or divide."""
    graph, users = model.graph, defaultdict(list)
    sizes = {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    for value in (*graph.input, *graph.value_info):
        sizes[value.name] = [size.dim_value for size in value.type.tensor_type.shape.dim]
    for node in nodes_in(model) if names else ():
        for index, name in enumerate(node.input):
            users[name].append((node, index))
    found = {}
    for name in names:
        pending, limits, start = [name], list[int](), 0
        while pending:
            for node, index in users[pending.pop()]:
                if index == 0 and node.op_type in _KEEPING:
                    pending.append(node.output[0])
                elif index == 1 and node.op_type in ("Div", "Mod"):
                    limits, start = [*limits, _DIVISORS.stop], _DIVISORS.start
                elif index == 1 and node.op_type in ("Gather", "GatherElements", "ScatterElements"):
                    axis = next((each.i for each in node.attribute if each.name == "axis"), 0)
                    shape = sizes.get(node.input[0], [])
                    # Where the size is not known, only the first index is sure to be there.
                    limits.append(max(shape[axis], 1) if -len(shape) <= axis < len(shape) else 1)
        if limits:
            found[name] = range(start, max(min(limits), start + 1))
    return found
