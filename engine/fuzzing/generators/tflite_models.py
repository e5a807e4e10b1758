"""TFLite models, drawn from the builtin operators of its schema and computed by LiteRT."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from passbench.engine.fuzzing.arguments import Arguments
from passbench.engine.fuzzing.draft import Draft, Value
from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.generators import tflite_quantizing as quantizing
from passbench.engine.fuzzing.generators.tflite_files import LiteWriter
from passbench.engine.fuzzing.generators.tflite_layers import TfliteLayers
from passbench.engine.fuzzing.generators.tflite_operands import OperatorCall, operands_of
from passbench.engine.fuzzing.generators.tflite_options import drawn_options
from passbench.engine.fuzzing.generators.tflite_running import run
from passbench.engine.fuzzing.programs import (
    RUNS,
    Node,
    Program,
    Shape,
    case_name,
    is_dynamic,
    shape_of,
)
from passbench.engine.model.arrays import Array

# They have subgraphs, resources, or no kernel in LiteRT, or are on strings, shapes, or sparse or
# random values.
_LEFT_OUT = re.compile(
    r"^(IF|WHILE|CALL|CUSTOM|DELEGATE|PLACEHOLDER|STABLEHLO|REDUCE_WINDOW|CONCAT_EMBEDDINGS)|"
    r"HASHTABLE|VAR_HANDLE|VARIABLE|SKIP_GRAM|LSH_|SPARSE|DENSIFY|RANDOM|MULTINOMIAL|BROADCAST_ARGS"
)


class TfliteModels:
    dtypes = (
        *["float32"] * 12,
        *["int8"] * 5,
        *("uint8", "int16", "int16", "int32", "int32", "int64", "float16", "complex64", "bool"),
    )
    least_size = 1

    def ops(self) -> list[str]:
        names = (name for name in vars(schema.BuiltinOperator) if name.isupper())
        return sorted(name for name in names if not _LEFT_OUT.search(name))

    def draw(self, draft: Draft, op: str, x: Value) -> list[Value]:
        if not x.arrays[0].size or not _has_only_dynamic_batch(x.shape):
            raise Rejected
        x = quantizing.activations_for(draft, op, x)
        guess = Arguments(draft, x)
        call = OperatorCall(draft, guess, op, x, drawn_options(draft, op, guess), gives=[x.dtype])
        operands = operands_of(call)
        if quantizing.is_quantized(call):
            return quantizing.add_quantized(call, operands)
        known = quantizing.known_quantizations(draft)
        if any(known.get(each.name) for each in operands if isinstance(each, Value)):
            raise Rejected
        gives = tuple(call.gives)
        return draft.add(op, *operands, results=len(gives), options=call.options, gives=gives)

    def layers(self, draft: Draft) -> TfliteLayers:
        return TfliteLayers(draft)

    def evaluate(self, node: Node, values: Mapping[str, Any]) -> list[Array]:
        return run(node, values)

    def can_write(self, program: Program) -> bool:
        return all(_has_only_dynamic_batch(shape_of(each)) for each in program.inputs.values())

    def write(self, programs: Sequence[Program], path: Path) -> None:
        writer = LiteWriter()
        for number, program in enumerate(programs):
            _add(program, f"{case_name(number)}/", writer)
        path.write_bytes(writer.packed())


def _has_only_dynamic_batch(shape: Shape) -> bool:
    """As in converted models. Other sizes have to be pinned before such a model is built."""
    return not any(map(is_dynamic, shape[1:]))


def _add(program: Program, prefix: str, writer: LiteWriter) -> None:
    runs = [
        program.compute(program.inputs_of(number), lambda _, node, values: run(node, values))
        for number in range(RUNS)
    ]
    for name, arrays in program.inputs.items():
        writer.add_input(prefix + name, arrays)
    for name, array in program.constants.items():
        writer.add_constant(prefix + name, array)
    for node in program.nodes:
        shapes = [shape_of([values[name] for values in runs]) for name in node.results]
        writer.add_node(node, shapes, prefix)
    for name in program.outputs:
        writer.add_output(prefix + name)


GENERATOR = TfliteModels()
