"""Reads what kernels do from their IR, and how they feed each other. For workers."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.dispatches import is_nested, is_repeated
from passbench.engine.compiler.mlir.kernels import main_op
from passbench.engine.compiler.mlir.linalg_loops import (
    extents_of,
    indexings_of,
    is_product,
    loops_in,
    reduced_loops,
)
from passbench.engine.compiler.mlir.program import all_ops, terminator_of
from passbench.engine.compiler.session import Compiler
from passbench.engine.jobs.control import Listener
from passbench.engine.kernels.facts import Anatomy, Links, Loop, Move, Role
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_PREFIX

_SCATTER = "iree_linalg_ext.scatter"
_MOVES = {
    "linalg.pack": Move.PACK,
    "linalg.unpack": Move.PACK,
    _SCATTER: Move.SCATTER,
    "iree_linalg_ext.gather": Move.GATHER,
    "iree_linalg_ext.map_store": Move.COPY,
    "iree_linalg_ext.map_scatter": Move.COPY,
    "tensor.pad": Move.PAD,
    "linalg.fill": Move.FILL,
}
_VIEWS_OF_A_BUFFER = re.compile(
    r"(memref|tensor)\.(expand_shape|collapse_shape|cast|assume_alignment|subview|extract_slice)"
    r"|amdgpu\.fat_raw_buffer_cast|iree_codegen\.load_from_buffer"
    r"|iree_tensor_ext\.dispatch\.tensor\.load"
)
_DISPATCH_TENSOR = re.compile(r"!iree_tensor_ext\.dispatch\.tensor<\w+:(.*)>")
_STORES = ("iree_codegen.store_to_buffer", "iree_tensor_ext.dispatch.tensor.store")
_VIEWS_OF_A_TENSOR = ("flow.tensor.reshape", "flow.tensor.bitcast", "flow.tensor.encode")
# The name of a matrix instruction ends with the type of its factors.
_MATRIX_ELEMENT = re.compile(r"<\w*(?:MMA|MFMA)\w*_\d+x\d+x\d+\w*_(\w+)>")


def read_kernels(
    emit: Listener, flags: tuple[str, ...], kernels: Mapping[str, str], flow: Path | None
) -> tuple[dict[str, Anatomy], dict[str, Links]]:
    """`kernels` has their configured IR. `flow` is the module that dispatches them on tensors."""
    compiler = Compiler(flags)
    anatomies = {
        name: _anatomy(name, text, compiler.parse(text.encode(), name))
        for name, text in kernels.items()
    }
    return anatomies, _links_in(compiler.parse_file(flow)) if flow else {}


def _anatomy(name: str, text: str, kernel: Any) -> Anatomy:
    ops = all_ops(kernel)
    buffers = [op for op in ops if op.name == "hal.interface.binding.subspan"]
    is_ours = name.startswith(MICROKERNEL_PREFIX)
    sizes = [_bytes_bound(op) if is_ours else _bytes_used(op.result) for op in buffers]
    size = None if None in sizes else sum(each or 0 for each in sizes)
    if is_ours:
        pads = name.startswith(f"{MICROKERNEL_PREFIX}pad_")
        return Anatomy(Role.MOVE, Move.PAD, size) if pads else Anatomy(Role.OTHER, None, size)
    heavy = [op for op in ops if _is_heavy(op)]
    product = next(filter(is_product, heavy), None)
    role = Role.PRODUCT if product else _role_of(heavy)
    elements = map(str.lower, _MATRIX_ELEMENT.findall(text))
    move = _move_in(heavy, ops) if role is Role.MOVE else None
    moving = next((op for op in heavy if move and _move_of(op) is move), None)
    return Anatomy(
        role=role,
        move=move,
        bytes=size,
        shapes=_shapes_of(moving) if moving else ("", ""),
        loops=_loops_of(main) if (main := main_op(kernel)) else (),
        element=str(product.operands[0].type.element_type) if product else "",
        product_loops=_loops_of(product) if product else (),
        matrix_elements=tuple(dict.fromkeys(elements)),
    )


def _bytes_bound(buffer: Any) -> int | None:
    """Those of a microkernel's buffer. On a GPU its length is an operand, and not in its type."""
    type = buffer.result.type
    if type.has_static_shape:
        return _bytes_used(buffer.result)
    length = buffer.operands[len(buffer.operands) - 1]
    if _maker_of(length) != "arith.constant":
        return None
    return int(length.owner.attributes["value"].value) * _bits_in(type.element_type) // 8


def _is_heavy(op: Any) -> bool:
    is_of_a_body = op.name.endswith((".yield", ".index"))
    return op.name.startswith(("linalg.", "iree_linalg_ext.", "tensor.pad")) and not is_of_a_body


def _role_of(heavy: list[Any]) -> Role:
    computing = [op for op in heavy if not _move_of(op)]
    if not computing:
        return Role.MOVE
    if any(reduced_loops(op) or op.name == "linalg.softmax" for op in computing):
        return Role.REDUCTION
    is_plain = all(op.name.startswith("linalg.") for op in computing)
    return Role.ELEMENTWISE if is_plain else Role.OTHER


def _move_in(heavy: list[Any], ops: list[Any]) -> Move:
    """The most telling of its moves."""
    moves = {_move_of(op) for op in heavy}
    if any(_takes_a_part(op) for op in ops) and Move.FILL not in moves:
        moves.add(Move.PART)
    return next((move for move in Move if move in moves), Move.COPY)


def _takes_a_part(op: Any) -> bool:
    """Whether it reads or writes less than a whole buffer."""
    if op.name.endswith(".binding.subspan"):
        return _bytes_used(op.result) != _bytes_in(op.result.type)
    return bool(op.name == "memref.subview")


def _move_of(op: Any) -> Move | None:
    """None if it computes any of the values that it writes."""
    if op.name in _MOVES:
        return _MOVES[op.name]
    if not (indexings := indexings_of(op)) or reduced_loops(op):
        return None
    body = op.regions[0].blocks[0]
    moves = set()
    for value in terminator_of(body).operands:
        if value in list(body.arguments):
            read = indexings[list(body.arguments).index(value)]
            moves.add(_move_between(read, indexings[-1]))
        elif _maker_of(value) == "tensor.extract":
            moves.add(Move.GATHER)
        else:
            return None
    return next((move for move in Move if move in moves), None)


def _move_between(read: list[str], written: list[str]) -> Move:
    if any("+" in index for index in read):
        return Move.WINDOWS
    if loops_in(read) < loops_in(written):
        return Move.BROADCAST
    return Move.COPY if read == written else Move.TRANSPOSE


def _bytes_used(value: Any) -> int | None:
    """Those of a buffer that the kernel reaches. It may take a slice, or look up a few elements."""
    whole = _bytes_in(value.type)
    parts = [_bytes_used_by(use.owner.operation, value) for use in value.uses]
    if None in parts:
        return whole
    used = sum(each or 0 for each in parts)
    return used if whole is None else min(used, whole)


def _bytes_used_by(op: Any, value: Any) -> int | None:
    if _VIEWS_OF_A_BUFFER.fullmatch(op.name):
        return _bytes_used(op.results[0])
    if op.name == "tensor.extract" and indexings_of(op.parent):
        extents = [extent or 0 for extent in extents_of(op.parent)]
        return math.prod(extents) * _bits_in(op.results[0].type) // 8 or None
    # A scatter touches only as much of its destination as it has updates.
    if op.name == _SCATTER and value == op.operands[len(op.operands) - 1]:
        return 0
    if op.name in _STORES:
        stored = op.operands[0]
        return _bytes_in(
            (stored.owner.operands[0] if _maker_of(stored) == _SCATTER else stored).type
        )
    return _bytes_in(value.type)


def _maker_of(value: Any) -> str:
    return value.owner.operation.name if isinstance(value, ir.OpResult) else ""


def _bytes_in(type: Any) -> int | None:
    if bound := _DISPATCH_TENSOR.fullmatch(str(type)):
        type = ir.Type.parse(bound[1], type.context)
    if not isinstance(type, ir.ShapedType) or not type.has_static_shape:
        return None
    return math.ceil(math.prod(type.shape) * _bits_in(type.element_type) / 8)


def _bits_in(type: Any) -> int:
    if isinstance(type, ir.ComplexType):
        return 2 * _bits_in(type.element_type)
    if isinstance(type, ir.VectorType):
        return int(math.prod(type.shape)) * _bits_in(type.element_type)
    return int(getattr(type, "width", 64))


def _shapes_of(move: Any) -> tuple[str, str]:
    source = move.operands[0]
    if indexings_of(move):
        body = move.regions[0].blocks[0]
        value = terminator_of(body).operands[0]
        is_operand = value in list(body.arguments)
        source = (
            move.operands[list(body.arguments).index(value)]
            if is_operand
            else value.owner.operands[0]
        )
    return _shape_of(source), _shape_of(move.results[0] if len(move.results) else source)


def _shape_of(value: Any) -> str:
    sizes = getattr(value.type, "shape", ())
    return "x".join("?" if size < 0 else str(size) for size in sizes) or "a scalar"


def _loops_of(op: Any) -> tuple[Loop, ...]:
    reduced = reduced_loops(op)
    indexings = indexings_of(op)
    sliding = loops_in([index for each in indexings for index in each if "+" in index])
    multiplies = is_product(op)

    def role_of(loop: int) -> str:
        if loop in sliding:
            return "window" if loop in reduced else "image"
        if loop in reduced:
            return "sum" if multiplies else "reduction"
        if not multiplies:
            return "parallel"
        in_left, in_right = (loop in loops_in(each) for each in indexings[:2])
        if in_left == in_right:
            return "batch"
        if sliding:
            return "batch" if in_left else "features"
        return "rows" if in_left else "columns"

    return tuple(Loop(extent, role_of(loop)) for loop, extent in enumerate(extents_of(op)))


def _links_in(module: Any) -> dict[str, Links]:
    dispatches = [op for op in all_ops(module) if op.name == "flow.dispatch"]
    producers, consumers, shared = (defaultdict[str, dict[str, None]](dict) for _ in range(3))
    for op in dispatches:
        for result in op.results:
            users = list(dict.fromkeys(_users_of(result)))
            for user in (each for each in users if each.name == "flow.dispatch"):
                consumers[_kernel_of(op)][_kernel_of(user)] = None
                producers[_kernel_of(user)][_kernel_of(op)] = None
                if len(users) > 1:
                    shared[_kernel_of(user)][_kernel_of(op)] = None
    repeated = {_kernel_of(op) for op in dispatches if is_repeated(op)}
    nested = {_kernel_of(op) for op in dispatches if is_nested(op)}
    return {
        name: Links(
            producers=tuple(producers[name]),
            consumers=tuple(consumers[name]),
            shared=tuple(shared[name]),
            is_in_loop=name in repeated,
            is_nested=name in nested,
        )
        for name in map(_kernel_of, dispatches)
    }


def _users_of(value: Any) -> Iterator[Any]:
    for use in value.uses:
        user = use.owner.operation
        if user.name in _VIEWS_OF_A_TENSOR:
            yield from _users_of(user.results[0])
        elif user.name != "tensor.dim":
            yield user


def _kernel_of(dispatch: Any) -> str:
    return str(dispatch.attributes["entry_points"][0].value[-1])
