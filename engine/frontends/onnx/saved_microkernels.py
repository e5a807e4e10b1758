"""Converts a graph that release 0.1 saved with nodes for microkernels, back to ONNX's own ops.

Those nodes take images with their channels last, and weights in panels. Their epilogue is a list
of lines such as `Add y in2`, over the result `y`, the inputs, earlier lines `tN` and numbers.
"""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from passbench.engine.errors import InputError
from passbench.engine.model.arrays import Array
from passbench.engine.model.graph import UniqueNames
from passbench.engine.optimizer.cpu.kernels.winograd import WEIGHT_TRANSFORMS

_DOMAIN = "passbench"
# The attributes that follow the operand in a line.
_NUMBERS = {"HardSigmoid": ("alpha", "beta"), "LeakyRelu": ("alpha",)}


def convert_saved_microkernels(model: onnx.ModelProto, name: str) -> None:
    """In place. `name` is the file's."""
    if not any(node.domain == _DOMAIN for node in model.graph.node):
        return
    try:
        _Conversion(model.graph).run()
    except (LookupError, ValueError) as error:
        raise InputError(f"{name} has a node for a microkernel that is damaged.") from error
    others = [each for each in model.opset_import if each.domain != _DOMAIN]
    model.ClearField("opset_import")
    model.opset_import.extend(others)


class _Conversion:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph
        self._weights = {tensor.name: tensor for tensor in graph.initializer}
        self._makers = {name: node for node in graph.node for name in node.output}
        values = (*graph.input, *graph.value_info, *graph.output)
        self._shapes = {
            each.name: [size.dim_value for size in each.type.tensor_type.shape.dim]
            for each in values
        }
        self._names = UniqueNames()
        for name in {*self._weights, *self._makers, *self._shapes}:
            self._names.take(name)
        self._nodes: list[onnx.NodeProto] = []
        self._layer = ""
        self._unpacked: set[str] = set()

    def run(self) -> None:
        converters = {
            "Attention": self._attention,
            "Depthwise": self._depthwise,
            "Lookup": lambda node: self._op("Gather", node.input[1], node.input[0]),
            "MaxPool": self._max_pool,
            "Product": self._product,
            "WinogradOutput": self._winograd,
        }
        for node in self._graph.node:
            if node.domain != _DOMAIN:
                self._nodes.append(node)
            elif not self._is_inside_winograd(node):
                self._layer = node.name or node.output[0]
                self._finish(node, converters[node.op_type](node))
        weights = [each for each in self._weights.values() if each.name not in self._unpacked]
        self._graph.ClearField("node")
        self._graph.node.extend(self._nodes)
        self._graph.ClearField("initializer")
        self._graph.initializer.extend(weights)

    def _is_inside_winograd(self, node: onnx.NodeProto) -> bool:
        return any(
            each and each.op_type == "WinogradInput"
            for each in (node, self._makers.get(node.input[0]))
        )

    def _product(self, node: onnx.NodeProto) -> str:
        x = node.input[0]
        given = _attributes(node)
        (matrix,) = self._matrices(node)
        if "window" in given:
            weights = matrix.reshape(*given["window"], -1, matrix.shape[1])
            return self._conv(x, weights, node, given)
        if "pair" in given:
            narrow = self._op("Cast", x, to=onnx.TensorProto.INT8)
            return self._op("MatMulInteger", narrow, self._constant(matrix))
        return self._op("MatMul", x, self._constant(matrix))

    def _winograd(self, node: onnx.NodeProto) -> str:
        products = self._makers[node.input[0]]
        first = self._makers[products.input[0]]
        given = _attributes(first)
        matrices = self._matrices(products)
        transform = np.array(WEIGHT_TRANSFORMS[given["tile"]])
        taps = np.linalg.pinv(np.kron(transform, transform)) @ matrices.reshape(len(matrices), -1)
        weights = taps.astype(np.float32).reshape(3, 3, *matrices.shape[1:])
        return self._conv(first.input[0], weights, node, given | {"window": [3, 3]})

    def _depthwise(self, node: onnx.NodeProto) -> str:
        given = _attributes(node)
        taps = self._array(node.input[1])
        weights = taps.reshape(*given["window"], 1, -1)
        return self._conv(node.input[0], weights, node, given, group=taps.shape[1])

    def _max_pool(self, node: onnx.NodeProto) -> str:
        x = node.input[0]
        return self._on_image("MaxPool", x, **self._window(x, node, _attributes(node)))

    def _attention(self, node: onnx.NodeProto) -> str:
        queries = self._op("Transpose", node.input[0], perm=[0, 2, 1, 3])
        keys = self._op("Transpose", node.input[1], perm=[0, 2, 3, 1])
        values = self._op("Transpose", node.input[2], perm=[0, 2, 1, 3])
        scale = self._constant(np.array(_attributes(node)["scale"], np.float32))
        scores = self._op("Mul", self._op("MatMul", queries, keys), scale)
        for mask in node.input[3:]:
            scores = self._op("Add", scores, mask)
        result = self._op("MatMul", self._op("Softmax", scores, axis=-1), values)
        return self._op("Transpose", result, perm=[0, 2, 1, 3])

    def _finish(self, node: onnx.NodeProto, result: str) -> None:
        """Applies its epilogue, and gives the last value the name of its output."""
        values = {"y": result} | {f"in{n}": name for n, name in enumerate(node.input)}
        for number, line in enumerate(_attributes(node).get("epilogue", ())):
            kind, *words = line.decode().split()
            given: dict[str, Any] = {"to": onnx.TensorProto.FLOAT} if kind == "Cast" else {}
            if kind in _NUMBERS:
                given = dict(zip(_NUMBERS[kind], map(float, words[1:]), strict=True))
                words = words[:1]
            operands = [values.get(w) or self._constant(np.array(w, np.float32)) for w in words]
            values[f"t{number}"] = self._op(kind, *operands, **given)
        self._nodes[-1].output[0] = node.output[0]

    def _conv(
        self, x: str, weights: Array, node: onnx.NodeProto, given: dict[str, Any], group: int = 1
    ) -> str:
        """`weights` are [height, width, channels, features]."""
        turned = self._constant(weights.transpose(3, 2, 0, 1))
        return self._on_image("Conv", x, turned, group=group, **self._window(x, node, given))

    def _window(self, x: str, node: onnx.NodeProto, given: dict[str, Any]) -> dict[str, Any]:
        """ONNX's attributes. The padding at the end follows from the size of the result."""
        strides = given.get("strides", [1, 1])
        dilations = given.get("dilations", [1, 1])
        before = given.get("pads", [0, 0])
        places = np.array(self._shapes[node.output[0]][1:3])
        reach = (places - 1) * strides + (np.array(given["window"]) - 1) * dilations + 1
        after = np.maximum(reach - before - self._shapes[x][1:3], 0).tolist()
        return {
            "kernel_shape": given["window"],
            "strides": strides,
            "dilations": dilations,
            "pads": [*before, *after],
        }

    def _on_image(self, kind: str, x: str, *others: str, **given: Any) -> str:
        result = self._op(kind, self._op("Transpose", x, perm=[0, 3, 1, 2]), *others, **given)
        return self._op("Transpose", result, perm=[0, 2, 3, 1])

    def _matrices(self, node: onnx.NodeProto) -> Array:
        """[matrices, depth, features]. The last panel ends where the features do."""
        packed = self._array(node.input[1])
        count, panels, steps, _ = packed.shape
        pair = _attributes(node).get("pair", 1)
        split = packed.reshape(count, panels, steps, -1, pair).swapaxes(-1, -2)
        plain = split.reshape(count, panels, steps * pair, -1)
        width = plain.shape[-1]
        features = self._shapes[node.output[0]][-1]
        if not (panels - 1) * width < features <= panels * width:
            raise ValueError("The panels do not cover the features.")
        matrices = np.empty((count, steps * pair, features), packed.dtype)
        for panel in range(panels):
            start = min(panel * width, features - width)
            matrices[..., start : start + width] = plain[:, panel]
        return matrices

    def _array(self, name: str) -> Array:
        tensor = self._weights[name]
        if tensor.external_data:
            raise ValueError("A saved graph holds its own weights.")
        self._unpacked.add(name)
        return numpy_helper.to_array(tensor)

    def _constant(self, array: Array) -> str:
        name = self._names.take(f"{self._layer}/weights")
        self._weights[name] = numpy_helper.from_array(array, name)
        return name

    def _op(self, kind: str, *operands: str, **given: Any) -> str:
        name = self._names.take(f"{self._layer}/{kind}")
        self._nodes.append(helper.make_node(kind, operands, [name], name, **given))
        return name


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}
