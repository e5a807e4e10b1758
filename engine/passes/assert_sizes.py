"""Makes a compiled function refuse sizes that clash. IREE takes it on trust that they agree.

The checks go in as soon as the model is in Linalg, before canonicalization builds on that trust.
They are assertions at first, since IREE's passes remove those that always hold.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith, linalg

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.mlir.signature import exported_functions
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

CLASH = "The sizes of the inputs do not fit together"

# A tensor and one of its axes.
Axis = tuple[Any, int]


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    ops = all_ops(as_mlir(program).module)
    if _has_dynamic_inputs(as_mlir(program).module) or any(map(_reads_a_number, ops)):
        as_mlir(program).for_change()
        for op in ops:
            check = _check_linalg if op.name.startswith("linalg.") else _CHECKS.get(op.name)
            if check:
                with op.context, op.location, ir.InsertionPoint(op):
                    check(op)
    return program


def assert_equal_axes(axes: Sequence[Axis], what: str) -> None:
    """At the current insertion point."""
    first, *others = sorted(dict.fromkeys(axes), key=_is_dynamic)
    for other in filter(_is_dynamic, others):
        _assert_equal(size_of(*first), size_of(*other), what)


def assert_parts_fit(parts: Sequence[Any], joined: int) -> None:
    """Those of a concatenation along the axis `joined`."""
    if not all(map(_is_tensor, parts)):
        return
    for axis in range(parts[0].type.rank):
        if axis != joined:
            axes = [(part, axis) for part in parts]
            assert_equal_axes(axes, "the parts of a concatenation differ along another axis")


def size_of(tensor: Any, axis: int) -> Any:
    if _is_dynamic((tensor, axis)):
        return made("tensor.dim", ir.IndexType.get(), tensor, index(axis))
    return index(tensor.type.shape[axis])


def dynamic_sizes_of(tensor: Any) -> list[Any]:
    axes = filter(tensor.type.is_dynamic_dim, range(tensor.type.rank))
    return [size_of(tensor, axis) for axis in axes]


def index(number: int) -> Any:
    return arith.constant(ir.IndexType.get(), number)


def assert_that(condition: Any, what: str) -> None:
    message = ir.StringAttr.get(f"{CLASH}: {what}")
    ir.Operation.create("cf.assert", operands=[condition], attributes={"msg": message})


def _assert_equal(a: Any, b: Any, what: str) -> None:
    assert_that(arith.cmpi(arith.CmpIPredicate.eq, a, b), what)


def _is_dynamic(axis: Axis) -> bool:
    return bool(axis[0].type.is_dynamic_dim(axis[1]))


def _is_tensor(value: Any) -> bool:
    return isinstance(value.type, ir.RankedTensorType)


def _has_dynamic_inputs(module: Any) -> bool:
    blocks = (function.regions[0].blocks[0] for function in exported_functions(module))
    return any("?" in str(type) for block in blocks for type in block.arguments.types)


def _reads_a_number(op: Any) -> bool:
    """That is how a size comes to depend on data."""
    return bool(op.name == "tensor.extract" and not op.parent.name.startswith("linalg."))


def _check_linalg(op: Any) -> None:
    """Axes that one loop runs along must be equally long."""
    if all(x.type.has_static_shape for x in op.operands if _is_tensor(x)):
        return
    by_loop: dict[int, list[Axis]] = defaultdict(list)
    for operand, map in zip(op.operands, linalg.get_indexing_maps(op) or (), strict=False):
        for axis, expression in enumerate(map.value.results if _is_tensor(operand) else ()):
            if isinstance(expression, ir.AffineDimExpr):
                by_loop[expression.position].append((operand, axis))
    for axes in by_loop.values():
        assert_equal_axes(axes, "the operands of an op differ in length along an axis")


def _check_cast(op: Any) -> None:
    source, result = op.operands[0], op.results[0]
    if _is_tensor(source) and _is_tensor(result):
        for axis, size in enumerate(result.type.shape):
            if _is_dynamic((source, axis)) and not _is_dynamic((result, axis)):
                what = f"the model needs an axis of length {size}"
                _assert_equal(size_of(source, axis), index(size), what)


def _check_concat(op: Any) -> None:
    assert_parts_fit(op.operands, op.attributes["dim"].value)


def _check_insertion(op: Any) -> None:
    part = op.operands[0]
    sizes = list(_mixed(op.attributes["static_sizes"], op.opview.sizes))
    if len(sizes) == part.type.rank:
        for axis, size in enumerate(sizes):
            if _is_dynamic((part, axis)):
                _assert_equal(size_of(part, axis), size, "a part does not fit into its place")


def _check_expansion(op: Any) -> None:
    source = op.operands[0]
    if not (source.type.has_static_shape and op.results[0].type.has_static_shape):
        sizes = list(_mixed(op.attributes["static_output_shape"], op.operands[1:]))
        for axis, group in enumerate(op.attributes["reassociation"]):
            product = _product([sizes[each.value] for each in group])
            _assert_equal(size_of(source, axis), product, _RESHAPE)


def _check_reshape(op: Any) -> None:
    source, shape = op.operands
    if _is_tensor(source) and _is_tensor(op.results[0]):
        element, rank = shape.type.element_type, op.results[0].type.rank
        sizes = [made("tensor.extract", element, shape, index(axis)) for axis in range(rank)]
        if element != ir.IndexType.get():
            sizes = [arith.index_cast(ir.IndexType.get(), size) for size in sizes]
        # For an axis that the type fixes, torch-mlir may leave a -1 in the shape.
        declared = zip(op.results[0].type.shape, sizes, strict=True)
        sizes = [size if static < 0 else index(static) for static, size in declared]
        count = _product([size_of(source, axis) for axis in range(source.type.rank)])
        _assert_equal(count, _product(sizes), _RESHAPE)


def _mixed(static: Any, dynamic: Any) -> Iterator[Any]:
    """Sizes that an op has partly as an attribute and partly as operands."""
    operands = iter(dynamic)
    return (next(operands) if size < 0 else index(size) for size in static)


def _product(sizes: Sequence[Any]) -> Any:
    product = index(1)
    for size in sizes:
        product = arith.muli(product, size)
    return product


_RESHAPE = "a reshape would change the number of elements"
_CHECKS = {
    "tensor.cast": _check_cast,
    "tensor.concat": _check_concat,
    "tensor.expand_shape": _check_expansion,
    "tensor.insert_slice": _check_insertion,
    "tensor.reshape": _check_reshape,
}
