"""Edits a copy of a `.tflite` file before the converter sees it. For workers.

Pinned sizes go into its inputs, and `preparation.py` deals with the operators that it cannot take.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from passbench.engine.frontends.tflite.flatbuffer import LiteFile, is_dynamic, options_of
from passbench.engine.frontends.tflite.passes import WITHHELD_PREFIX, WITHHOLD
from passbench.engine.frontends.tflite.preparation import RECURRENT, faulty_operators, prepare
from passbench.engine.frontends.tflite.withheld import withhold
from passbench.engine.model.model import Source
from passbench.engine.storage.files import write_file


@dataclass(frozen=True)
class Inferred:
    """What the converter knows of a tensor. A dynamic size is negative."""

    shape: list[int]
    # Those of a constant of i32, or else none.
    values: list[int]


def edited_copy(
    source: Source, folder: Path, infer_results: Callable[[str], list[Inferred]]
) -> str:
    """The path of a copy in that folder, or the model's own if there is nothing to edit.

    `infer_results` converts the model at a path.
    """
    pins = dict(source.read_options)
    withholds = pins.pop(WITHHOLD, None)
    file = LiteFile(source.path)
    path = folder / source.name
    main = file.model.subgraphs[0]
    for place, size in pins.items():
        _, number, axis = place.rsplit(":", 2)
        tensor = main.tensors[main.inputs[int(number)]]
        _set_sizes(tensor, {int(axis): int(size)})
    if withholds:
        prepare(file)
    faulty = faulty_operators(file) if withholds else []

    def infer(tensors: list[int]) -> dict[int, Inferred]:
        wanted = list(dict.fromkeys(tensors))
        write_file(path, file.with_outputs(wanted).packed())
        return dict(zip(wanted, infer_results(str(path)), strict=True))

    if pins:
        _size_results(file, infer)
        # No shape is inferred through a custom op, so a first conversion finds theirs.
        results = [operator.outputs[0] for graph, operator, _ in faulty if graph is main]
        for index, inferred in (infer(results) if results else {}).items():
            _set_sizes(main.tensors[index], dict(enumerate(inferred.shape)))
    for graph, operator, name in faulty:
        withhold(file, graph, operator, name, options_of(operator))
    if not pins and not file.is_edited:
        return source.path
    write_file(path, file.packed())
    return str(path)


def _size_results(file: LiteFile, infer: Callable[[list[int]], dict[int, Inferred]]) -> None:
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
