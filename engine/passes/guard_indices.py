"""Makes a compiled function refuse an index that is out of range. IREE would read or write there.

To wait for a verdict before each lookup would cost a round trip to the device. So a bad index
becomes 0, which the kernel of the lookup does by the way, and a small kernel of its own raises a
flag. The function reads all its flags at once, when it ends.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith

from passbench.engine.compiler.mlir.building import made, parsed_here, splice_here
from passbench.engine.compiler.mlir.program import all_ops, as_mlir, terminator_of
from passbench.engine.compiler.mlir.torch_tensors import as_builtin, as_torch
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.assert_sizes import assert_that, dynamic_sizes_of, index, size_of
from passbench.engine.passes.index_uses import (
    IndexUse,
    element_of,
    holds_integers,
    index_uses,
    shape_of,
)
from passbench.engine.passes.op_sources import OpSources
from passbench.engine.passes.value_checks import refuse_unless
from passbench.engine.pipeline.steps import Step

OUT_OF_RANGE = "An index is out of range"
_LITERALS = ("value", "values", "torch.onnx.value")
_SIZES_OF = ("onnx.Shape", "onnx.Size")


@dataclass(frozen=True)
class _Flag:
    """`raised` is a tensor with one i32, which is 1 after a bad index and otherwise 0."""

    raised: Any
    message: str


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    uses = [(op, use) for op in all_ops(mlir.module) for use in index_uses(op)]
    if not uses:
        return program
    sources = OpSources(mlir.for_change())
    flags: dict[Any, list[_Flag]] = defaultdict(list)

    def nodes_of(op: Any) -> tuple[str, ...]:
        return compiler.nodes.names_at(str(op.location))

    for op, use in uses:
        name = (*nodes_of(op), sources.of(op).name)[0]
        with op.context, op.location, ir.InsertionPoint(use.holder):
            if (literal := _literal_of(use.indices)) is not None and len(use.axes) == 1:
                _assert_long_enough(use, literal, name)
            elif _takes_integers_from_outside(use.indices, nodes_of(op), nodes_of):
                is_own = _is_made_by(use.table, nodes_of(op), nodes_of)
                message = f"{OUT_OF_RANGE} in '{name}'" + ("" if is_own else _range_of(use))
                raised = _guard(use)
                # IREE numbers its kernels in this order, and stored edits name them.
                raised.owner.move_before(terminator_of(op.block))
                flags[op.block].append(_Flag(raised, message))
    for block, own in flags.items():
        last = terminator_of(block)
        with last.context, last.location, ir.InsertionPoint(last):
            _refuse_if_raised(own)
    return program


def _literal_of(indices: Any) -> list[int] | None:
    op = indices.owner
    if not isinstance(indices, ir.OpResult) or len(op.operands):
        return None
    attribute = next((op.attributes[name] for name in _LITERALS if name in op.attributes), None)
    return list(attribute) if isinstance(attribute, ir.DenseIntElementsAttr) else None


def _assert_long_enough(use: IndexUse, literal: list[int], name: str) -> None:
    """Constant indices need only the table's size, which costs no kernel."""
    needed = max((max(number + 1, -number) for number in literal), default=0)
    size = (shape_of(use.table) or [])[use.axes[0]]
    if size is None or size < needed:
        length = size_of(_builtin(use.table), use.axes[0])
        is_enough = arith.cmpi(arith.CmpIPredicate.sge, length, index(needed))
        assert_that(is_enough, f"'{name}' needs an axis of length {needed} or more")


def _takes_integers_from_outside(
    indices: Any, node: Sequence[str], nodes_of: Callable[[Any], Sequence[str]]
) -> bool:
    """A layer that makes its indices from floats and sizes, such as a resize, needs no guard."""
    pending, seen = [indices], set()
    while pending:
        value = pending.pop()
        is_result = isinstance(value, ir.OpResult)
        op = value.owner.operation if is_result else value.owner.owner.operation
        if op in seen or (value != indices and _is_constant_or_size(op)):
            continue
        if node and nodes_of(op) == node:
            seen.add(op)
            # A kernel that looks up elements has its tensors only in its body.
            pending += (x for inner in all_ops(op) for x in inner.operands if _is_tensor(x))
            pending += op.operands
        elif holds_integers(value):
            return True
    return False


def _is_tensor(value: Any) -> bool:
    return isinstance(value.type, ir.RankedTensorType)


def _is_constant_or_size(op: Any) -> bool:
    if op.name == "torch.operator" and op.attributes["name"].value in _SIZES_OF:
        return True
    return op.name == "torch.aten.size.int" or not (len(op.operands) or len(op.regions))


def _is_made_by(table: Any, node: Sequence[str], nodes_of: Callable[[Any], Sequence[str]]) -> bool:
    """The size of a table that a layer makes for itself, such as a count, tells users nothing."""
    if not (node and isinstance(table, ir.OpResult)):
        return False
    if len(table.owner.operands):
        return nodes_of(table.owner) == node
    is_row = len(shape_of(table) or ()) == 1
    numbers = _literal_of(table) if is_row else None
    return numbers is not None and numbers == list(range(len(numbers)))


def _range_of(use: IndexUse) -> str:
    sizes = [(shape_of(use.table) or [])[axis] for axis in use.axes]
    if len(sizes) > 1 or sizes[0] is None:
        return ""
    least = -sizes[0] if use.wraps else 0
    return f", which takes {least} to {sizes[0] - 1}"


def _guard(use: IndexUse) -> Any:
    """Gives the op safe indices, and returns the flag."""
    indices, table = _builtin(use.indices), _builtin(use.table)
    limits = [size_of(table, axis) for axis in use.axes]
    text = _guard_text(indices.type, len(limits), use.wraps, element_of(use.indices))
    safe, raised = splice_here(parsed_here(text), [indices, *limits, *dynamic_sizes_of(indices)])
    is_builtin = isinstance(use.indices.type, ir.RankedTensorType)
    use.holder.operands[use.place] = safe if is_builtin else as_torch(safe, use.indices)
    return raised


def _builtin(tensor: Any) -> Any:
    return tensor if isinstance(tensor.type, ir.RankedTensorType) else as_builtin(tensor)


def _guard_text(type: Any, count: int, wraps: bool, signed_element: str) -> str:
    """A function of the indices, of `count` limits and of the indices' dynamic sizes.

    The flag gets a dispatch here. Fused with what computes the indices, it would have them all
    on its stack.
    """
    element = str(type.element_type)
    sizes = [f"%size{axis}" for axis in range(type.rank) if type.is_dynamic_dim(axis)]
    numbers = [*(f"%limit{n}" for n in range(count)), *sizes]
    loops = ", ".join(f"d{axis}" for axis in range(type.rank))
    each = f"affine_map<({loops}) -> ({loops})>"
    squeezed, squeezing = _without_unit_axes(type)
    kept = ", ".join(f"d{axis}" for axis in range(squeezed.rank))
    maps = (f"affine_map<({kept}) -> ({kept})>", f"affine_map<({kept}) -> ()>")
    return f"""
        func.func @guard(%indices: {type}, {", ".join(f"{name}: index" for name in numbers)})
                -> ({type}, tensor<i32>) {{
            %empty = tensor.empty({", ".join(sizes)}) : {type}
            %safe = linalg.generic {_traits((each, each), "parallel", type.rank)}
                    ins(%indices : {type}) outs(%empty : {type}) {{
                ^bb0(%given: {element}, %out: {element}):
                {_test_text(type, count, wraps, signed_element)}
                %first = arith.constant 0 : {element}
                %chosen = arith.select %fits, %given, %first : {element}
                linalg.yield %chosen : {element}
            }} -> {type}
            %squeezed = {squeezing}
            %raised = flow.dispatch.region -> (tensor<i32>) {{
                %lowered = arith.constant dense<0> : tensor<i32>
                %found = linalg.generic {_traits(maps, "reduction", squeezed.rank)}
                        ins(%squeezed : {squeezed}) outs(%lowered : tensor<i32>) {{
                    ^bb0(%given: {element}, %before: i32):
                    {_test_text(squeezed, count, wraps, signed_element)}
                    %zero = arith.constant 0 : i32
                    %one = arith.constant 1 : i32
                    %own = arith.select %fits, %zero, %one : i32
                    %any = arith.maxsi %before, %own : i32
                    linalg.yield %any : i32
                }} -> tensor<i32>
                flow.return %found : tensor<i32>
            }}
            return %safe, %raised : {type}, tensor<i32>
        }}"""


def _without_unit_axes(type: Any) -> tuple[Any, str]:
    """The type, and the op that gives %indices so. For HIP, IREE cannot reduce such an axis."""
    long_axes = [axis for axis, size in enumerate(type.shape) if size != 1]
    squeezed = ir.RankedTensorType.get([type.shape[axis] for axis in long_axes], type.element_type)
    if squeezed == type:
        return type, f"tensor.cast %indices : {type} to {type}"
    cuts = [0, *long_axes[1:], type.rank] if long_axes else []
    groups = [list(range(first, end)) for first, end in itertools.pairwise(cuts)]
    return squeezed, f"tensor.collapse_shape %indices {groups} : {type} into {squeezed}"


def _traits(maps: Sequence[str], kind: str, rank: int) -> str:
    kinds = ", ".join([f'"{kind}"'] * rank)
    return f"{{indexing_maps = [{', '.join(maps)}], iterator_types = [{kinds}]}}"


def _test_text(type: Any, count: int, wraps: bool, signed_element: str) -> str:
    """The ops that say whether %given %fits. A GPU's `index` is too narrow to compare in."""
    element = str(type.element_type)
    wide = "i64" if element == "i64" else "i32"
    lines = ["%nought = arith.constant 0 : " + wide]
    given, limit = "%given", "%limit0"
    if element != wide:
        widening = "extui" if signed_element.startswith("u") else "extsi"
        lines.append(f"%wide = arith.{widening} %given : {element} to {wide}")
        given = "%wide"
    if count > 1:
        lines.append(f"%column = linalg.index {type.rank - 1} : index")
    for n in range(1, count):
        lines.append(f"%number{n} = arith.constant {n} : index")
        lines.append(f"%is{n} = arith.cmpi eq, %column, %number{n} : index")
        lines.append(f"%chosen{n} = arith.select %is{n}, %limit{n}, {limit} : index")
        limit = f"%chosen{n}"
    lines.append(f"%end = arith.index_cast {limit} : index to {wide}")
    if wraps:
        lines.append(f"%start = arith.subi %nought, %end : {wide}")
    lines.append(f"%above = arith.cmpi sge, {given}, {'%start' if wraps else '%nought'} : {wide}")
    lines.append(f"%below = arith.cmpi slt, {given}, %end : {wide}")
    lines.append("%fits = arith.andi %above, %below : i1")
    return "\n".join(lines)


def _refuse_if_raised(flags: list[_Flag]) -> None:
    """One number says which is the first that is raised, counted from 1."""
    i32 = ir.IntegerType.get_signless(32)
    (first,) = splice_here(parsed_here(_first_text(len(flags))), [flag.raised for flag in flags])
    number = made("tensor.extract", i32, first)
    for own, flag in enumerate(flags, 1):
        is_other = arith.cmpi(arith.CmpIPredicate.ne, number, arith.constant(i32, own))
        refuse_unless(is_other, flag.message)


def _first_text(count: int) -> str:
    flags = [f"%flag{n}" for n in range(count)]
    lines = [f"%first{count} = arith.constant 0 : i32"]
    for n in reversed(range(count)):
        lines.append(f"%number{n} = arith.constant {n + 1} : i32")
        lines.append(f"%is{n} = arith.cmpi ne, %raised{n}, %first{count} : i32")
        lines.append(f"%first{n} = arith.select %is{n}, %number{n}, %first{n + 1} : i32")
    body = "\n".join(lines)
    return f"""
        func.func @first({", ".join(f"{flag}: tensor<i32>" for flag in flags)}) -> tensor<i32> {{
            %empty = tensor.empty() : tensor<i32>
            %first = linalg.generic {_traits(["affine_map<() -> ()>"] * (count + 1), "", 0)}
                    ins({", ".join(flags)} : {", ".join(["tensor<i32>"] * count)})
                    outs(%empty : tensor<i32>) {{
                ^bb0({"".join(f"%raised{n}: i32, " for n in range(count))}%out: i32):
                {body}
                linalg.yield %first0 : i32
            }} -> tensor<i32>
            return %first : tensor<i32>
        }}"""
