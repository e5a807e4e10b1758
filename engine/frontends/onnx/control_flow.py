"""Builds the imported Loop and If from ops of SCF."""

from collections.abc import Sequence
from typing import Any

import onnx
from iree.compiler import ir
from iree.compiler.dialects import arith

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.torch_tensors import (
    TORCH_TENSOR,
    as_builtin,
    as_torch,
    builtin_type_of,
    replace_results,
)
from passbench.engine.frontends.onnx.conventions import REFUSED
from passbench.engine.passes.assert_sizes import CLASH, index, size_of
from passbench.engine.passes.value_checks import INVALID_ARGUMENT

# Attributes that tell what the graph knows, and MLIR's types do not.
_KEEPS_SHAPE = "keeps_shape"
_IS_COUNTED = "is_counted"
_REFUSES = "refuses"


def annotate_control_flow(node: onnx.NodeProto) -> None:
    """Before the import, for `lower_loop` and `lower_if`."""
    bodies = {each.name: each.g for each in node.attribute if each.HasField("g")}
    facts: dict[str, Any] = {}
    if node.op_type == "If" and "else_branch" in bodies:
        facts[_REFUSES] = int(bodies["else_branch"].name == REFUSED)
    elif node.op_type == "Loop" and (body := bodies.get("body")) and body.input[2:]:
        pairs = zip(body.input[2:], body.output[1:], strict=False)
        facts[_KEEPS_SHAPE] = [int(_have_one_shape(*pair)) for pair in pairs]
        facts[_IS_COUNTED] = int(_passes_condition_on(body))
    node.attribute.extend(onnx.helper.make_attribute(*fact) for fact in facts.items())


def _have_one_shape(a: onnx.ValueInfoProto, b: onnx.ValueInfoProto) -> bool:
    sizes = a.type.tensor_type.shape.dim
    return all(size.WhichOneof("value") for size in sizes) and a.type == b.type


def _passes_condition_on(body: onnx.GraphProto) -> bool:
    copied = {node.output[0]: node.input[0] for node in body.node if node.op_type == "Identity"}
    name = body.output[0].name
    while name in copied:
        name = copied[name]
    return bool(name == body.input[1].name)


def lower_loop(op: Any) -> None:
    """IREE's own lowering heeds either the trip count or the condition, and needs both operands."""
    source = op.regions[0].blocks[0]
    *inner, end = source
    limit, condition, *states = op.operands
    count, flag, *carried = source.arguments
    if len(op.results) != len(states) or not _are_tensors(
        *source.arguments, *end.operands, *op.results
    ):
        return
    i1 = ir.IntegerType.get_signless(1)
    i64 = ir.IntegerType.get_signless(64)
    most = _scalar(limit, i64, 2**63 - 1)
    starts = _scalar(condition, i1, 1)
    initial = [as_builtin(x, like) for x, like in zip(states, carried, strict=True)]
    keeps = [each.value for each in _fact(op, _KEEPS_SHAPE)] if states else []
    sizes = [_dynamic_sizes(x) if kept else [] for x, kept in zip(initial, keeps, strict=True)]

    def tied(tensors: Sequence[Any]) -> list[Any]:
        """IREE would carry the sizes from trip to trip, and confuses them with the tensors."""
        return [
            made("flow.tensor.tie_shape", x.type, x, *known) if known else x
            for x, known in zip(tensors, sizes, strict=True)
        ]

    def trip(block: Any, number: Any, tensors: Sequence[Any]) -> list[Any]:
        # The body runs only while the condition holds, and so no tensor has to carry that.
        scalars = ((count, number), (flag, arith.constant(i1, 1)))
        wrapped = [made("tensor.from_elements", builtin_type_of(like), x) for like, x in scalars]
        for argument, value in zip(source.arguments, (*wrapped, *tied(tensors)), strict=True):
            argument.replace_all_uses_with(as_torch(value, argument))
        for each in inner:
            block.append(each)
        pairs = zip(end.operands[1:], carried, strict=True)
        return tied([as_builtin(x, like) for x, like in pairs])

    types = [x.type for x in initial]
    if states and _fact(op, _IS_COUNTED).value:
        trips = arith.select(starts, most, arith.constant(i64, 0))
        bounds = [index(0), arith.index_cast(ir.IndexType.get(), trips), index(1)]
        loop = ir.Operation.create("scf.for", types, [*bounds, *initial], regions=1)
        body = loop.regions[0].blocks.append(ir.IndexType.get(), *types)
        with ir.InsertionPoint(body):
            number, *tensors = body.arguments
            results = trip(body, arith.index_cast(i64, number), tensors)
            ir.Operation.create("scf.yield", operands=results)
        replace_results(op, *tied(loop.results))
        return
    types = [i64, i1, *types]
    operands = [arith.constant(i64, 0), starts, *initial]
    loop = ir.Operation.create("scf.while", types, operands, regions=2)
    test, body = (region.blocks.append(*types) for region in loop.regions)
    with ir.InsertionPoint(test):
        number, going, *_ = test.arguments
        going = arith.andi(arith.cmpi(arith.CmpIPredicate.slt, number, most), going)
        ir.Operation.create("scf.condition", operands=[going, *test.arguments])
    with ir.InsertionPoint(body):
        number, _, *tensors = body.arguments
        results = trip(body, number, tensors)
        following = arith.addi(number, arith.constant(i64, 1))
        again = _scalar(end.operands[0], i1, 1)
        ir.Operation.create("scf.yield", operands=[following, again, *results])
    replace_results(op, *tied(loop.results[2:]))


def lower_if(op: Any) -> None:
    """An If with a branch that must not be taken becomes a check, and its other branch."""
    if not _fact(op, _REFUSES).value:
        return
    i32 = ir.IntegerType.get_signless(32)
    holds = _scalar(op.operands[0], ir.IntegerType.get_signless(1), 1)
    # The VM rejects a check whose status is a constant.
    holds = made("util.optimization_barrier", holds.type, holds)
    status = arith.select(holds, arith.constant(i32, 0), arith.constant(i32, INVALID_ARGUMENT))
    what = "they make an If give a tensor of another rank than the model was built for"
    message = ir.StringAttr.get(f"{CLASH}: {what}")
    ir.Operation.create("util.status.check_ok", [], [status], {"message": message})
    *inner, end = op.regions[0].blocks[0]
    for each in inner:
        each.move_before(op)
    replace_results(op, *map(as_builtin, end.operands))


def _fact(op: Any, name: str) -> Any:
    return op.attributes[f"torch.onnx.{name}"]


def _are_tensors(*values: Any) -> bool:
    return all(TORCH_TENSOR.fullmatch(str(x.type)) for x in values)


def _dynamic_sizes(tensor: Any) -> list[Any]:
    axes = filter(tensor.type.is_dynamic_dim, range(tensor.type.rank))
    return [size_of(tensor, axis) for axis in axes]


def _scalar(value: Any, type: Any, absent: int) -> Any:
    if str(value.type) == "!torch.none":
        return arith.constant(type, absent)
    tensor = as_builtin(value)
    return made("tensor.extract", type, tensor, *[index(0)] * tensor.type.rank)
