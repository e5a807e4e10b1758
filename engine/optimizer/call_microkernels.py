"""Declares microkernels and dispatches them.

The pass is for an ONNX graph that was saved with nodes that stand for microkernels.
"""

import difflib
import re
from collections.abc import Container, Mapping, Sequence
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.mlir.building import made, parsed_here
from passbench.engine.compiler.mlir.kernels import facts_of
from passbench.engine.compiler.mlir.program import all_ops, as_mlir, top_level_ops
from passbench.engine.compiler.mlir.torch_tensors import (
    as_builtin,
    builtin_type_of,
    replace_results,
)
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.optimizer.emit.executables import Call, TensorType
from passbench.engine.optimizer.write_microkernels import declarations_in
from passbench.engine.passes.assert_sizes import assert_equal_axes
from passbench.engine.pipeline.kernel_edits import parse_tiles
from passbench.engine.pipeline.microkernel_names import MICROKERNELS
from passbench.engine.pipeline.steps import Step

_NODE, _ATTRIBUTE = f"onnx.{MICROKERNELS}.", "torch.onnx."


class Executables:
    """Those of a module. Equal calls share one. `tiles` are the user's, by the kernel's name."""

    def __init__(self, module: Any, tiles: Mapping[str, str]) -> None:
        self._module, self._tiles = module, tiles
        self._calls: dict[Call, tuple[str, Any]] = {}
        named = (op for op in top_level_ops(module) if "sym_name" in op.attributes)
        self._taken = {op.attributes["sym_name"].value for op in named}

    def name_for(self, call: Call) -> str:
        """A new executable takes the current location."""
        if call not in self._calls:
            self._taken.add(name := _unused_name(call.name(), self._taken))
            self._calls[call] = name, ir.Location.current
        return self._calls[call][0]

    def declare(self, compiler: Compiler) -> None:
        """Call it once all have their names."""
        chosen = self._tiles_by_name(compiler)
        for call, (name, location) in self._calls.items():
            _add_executable(self._module, call, name, chosen.get(name, ""), location)

    def _tiles_by_name(self, compiler: Compiler) -> dict[str, str]:
        """Sizes whose kernel now has another name go to the closest one of its shape."""
        names = [name for name, _ in self._calls.values()]
        chosen = {name: sizes for name, sizes in self._tiles.items() if name in names}
        for stored in (each for each in self._tiles if each not in names):
            alike = [
                name
                for name in names
                if name not in chosen and _layer_in(name) == _layer_in(stored)
            ]
            if closest := difflib.get_close_matches(stored, alike, n=1, cutoff=0):
                chosen[closest[0]] = self._tiles[stored]
            else:
                compiler.warn(
                    f"The tile sizes of {stored} are kept but not applied: no kernel has that name."
                )
        return chosen


def _add_executable(module: Any, call: Call, name: str, tiles: str, location: Any) -> None:
    text = call.executable(name, dict(parse_tiles(tiles)))
    with module.context, location:
        module.regions[0].blocks[0].append(parsed_here(text))


def _layer_in(name: str) -> list[str]:
    """Its kind and its sizes, without those of 1."""
    found = re.match(r"(\w+?)_((?:[\dD]+x)+[\dD]+)(_i8|_b?f16|_int[48])?", name)
    return [found[1], *(n for n in found[2].split("x") if n != "1"), found[3]] if found else [name]


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    module = as_mlir(program).for_change()
    executables = Executables(module, {})
    for op in all_ops(module):
        if op.name == "torch.operator" and op.attributes["name"].value.startswith(_NODE):
            with op.context, op.location, ir.InsertionPoint(op):
                call, type = _call_of(op), builtin_type_of(op.results[0])
                tensors = [as_builtin(value) for value in op.operands]
                own = _sizes(tensors[0], type)
                sizes = [*(size for each in tensors for size in _sizes(each, each.type)), *own]
                (result,) = dispatch(executables.name_for(call), tensors, sizes, type, own)
                _assert_sizes(call, tensors, result)
                replace_results(op, result)
    executables.declare(compiler)
    return program


def retile_saved_nodes(module: Any, tiles: Mapping[str, str]) -> dict[str, str]:
    """Gives their sizes to the kernels that `run` has declared, and returns the other sizes."""
    others = dict(tiles)
    for executable, declaration in list(declarations_in(module)):
        name = executable.attributes["sym_name"].value
        if sizes := others.pop(name, ""):
            call = Call.from_facts(facts_of(declaration))
            _add_executable(module, call, name, sizes, executable.location)
            executable.erase()
    return others


def _call_of(op: Any) -> Call:
    types = (builtin_type_of(value) for value in (*op.operands, op.results[0]))
    return Call(
        op.attributes["name"].value.removeprefix(_NODE),
        tuple(
            TensorType(str(type.element_type), tuple(n if n >= 0 else None for n in type.shape))
            for type in types
        ),
        {
            name.removeprefix(_ATTRIBUTE): _plain(op.attributes[name])
            for name in op.attributes
            if name.startswith(_ATTRIBUTE)
        },
    )


def _plain(attribute: Any) -> Any:
    is_list = isinstance(attribute, ir.ArrayAttr)
    values = [each.value for each in attribute] if is_list else [attribute.value]
    # They go into the kernel's text, where a model must not be able to write code of its own.
    for text in map(str, values):
        if not re.fullmatch(r"(?:Row\|)?[\w .:/%+-]*", text):
            raise StepFailed(f"A node for a microkernel has the attribute '{text[:80]}'.")
    return values if is_list else values[0]


def _unused_name(name: str, taken: Container[str]) -> str:
    number = 1
    while (free := f"{name}_{number}" if number > 1 else name) in taken:
        number += 1
    return free


def _assert_sizes(call: Call, operands: list[Any], result: Any) -> None:
    tensors = [*operands, result]
    with ir.InsertionPoint(result.owner):
        for group in call.equal_axes():
            axes = [(tensors[number], axis) for number, axis in group]
            assert_equal_axes(axes, "the operands of a layer differ in length along an axis")


def _sizes(tensor: Any, like: Any) -> list[Any]:
    index = ir.IndexType.get()
    axes = (ir.IntegerAttr.get(index, axis) for axis, size in enumerate(like.shape) if size < 0)
    return [made("tensor.dim", index, tensor, made("arith.constant", index, value=n)) for n in axes]


def dispatch(
    name: str,
    tensors: list[Any],
    workload: list[Any],
    result: Any,
    of_result: list[Any],
    updated: Sequence[int] = (),
) -> list[Any]:
    """`workload` has the dynamic sizes as the kernel sees them, and `of_result` the result's.

    After the result come the tensors with the numbers in `updated`, which it writes in place.
    """
    of_operands = [size for tensor in tensors for size in _sizes(tensor, tensor.type)]
    segments = (workload, [*tensors, *workload], of_operands, of_result)
    attributes = {
        "entry_points": ir.ArrayAttr.get([ir.SymbolRefAttr.get([name, name])]),
        "operandSegmentSizes": ir.DenseI32ArrayAttr.get([len(each) for each in segments]),
    }
    if updated:
        tied = [ir.IntegerAttr.get(ir.IndexType.get(), number) for number in (-1, *updated)]
        attributes["tied_operands"] = ir.ArrayAttr.get(tied)
    types = [result, *(tensors[number].type for number in updated)]
    operands = [value for segment in segments for value in segment]
    return list(ir.Operation.create("flow.dispatch", types, operands, attributes).results)
