"""Writes pinned sizes into a `.tflite` file, and into the results that follow. For workers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from passbench.engine.frontends.tflite.flatbuffer import LiteFile, is_dynamic
from passbench.engine.frontends.tflite.layers import tensors_in
from passbench.engine.frontends.tflite.own_lowerings import LOWERED
from passbench.engine.frontends.tflite.passes import WITHHELD_PREFIX
from passbench.engine.frontends.tflite.preparation import RECURRENT


@dataclass(frozen=True)
class Inferred:
    """What the converter knows of a tensor. A dynamic size is negative."""

    shape: list[int]
    # Those of a constant of i32, or else none.
    values: list[int]


# Converts the file, to learn about these tensors of its first subgraph.
Infer = Callable[[list[int]], dict[int, Inferred]]


def pin_inputs(file: LiteFile, pins: Mapping[str, str]) -> None:
    main = file.model.subgraphs[0]
    for place, size in pins.items():
        _, number, axis = place.rsplit(":", 2)
        _set_sizes(main.tensors[main.inputs[int(number)]], {int(axis): int(size)})
        file.is_edited = True


def pin_results(file: LiteFile, infer: Infer) -> None:
    """No shape is inferred through a custom op, so this is done before any more are withheld."""
    _size_results(file, infer)
    main = file.model.subgraphs[0]
    wanted = [
        index
        for graph, operator, name in file.operators()
        if graph is main and name in (*LOWERED, "GELU", "LOG_SOFTMAX", "ROUND")
        for index in (*tensors_in(operator.inputs), *tensors_in(operator.outputs))
        if is_dynamic(main.tensors[index])
    ]
    for index, inferred in (infer(wanted) if wanted else {}).items():
        _set_sizes(main.tensors[index], dict(enumerate(inferred.shape)))


def _size_results(file: LiteFile, infer: Infer) -> None:
    """The converter gives no size to the result of a resize, a lookup or a recurrent layer.

    One size can follow from the result of another of these, so this repeats until nothing changes.
    """
    main = file.model.subgraphs[0]
    tensors = main.tensors
    kinds = {"RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "EMBEDDING_LOOKUP", *RECURRENT}
    pending = {
        operator: name
        for graph, operator, name in file.operators()
        if graph is main
        and name.removeprefix(WITHHELD_PREFIX) in kinds
        and is_dynamic(tensors[operator.outputs[0]])
    }
    while pending:
        inferred = infer([index for operator in pending for index in operator.inputs[:2]])
        for operator, name in pending.items():
            first, second = (inferred[index] for index in operator.inputs[:2])
            for result in (tensors[index] for index in operator.outputs):
                sizes = dict(enumerate(first.shape[: len(result.shape) - 1]))
                if name.startswith("RESIZE_"):
                    sizes = dict(enumerate(first.shape))
                    sizes |= dict(enumerate(second.values or [-1, -1], 1))
                _set_sizes(result, sizes)
        left = {op: name for op, name in pending.items() if is_dynamic(tensors[op.outputs[0]])}
        pending = left if len(left) < len(pending) else {}


def _set_sizes(tensor: Any, sizes: dict[int, int]) -> None:
    sizes = {axis: size for axis, size in sizes.items() if size >= 0}
    for field in ("shape", "shapeSignature"):
        if (shape := getattr(tensor, field)) is not None:
            setattr(tensor, field, [sizes.get(axis, size) for axis, size in enumerate(shape)])
