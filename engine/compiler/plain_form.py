"""Takes IREE's own ops from around the Linalg of a function, so that it can run as plain loops.

That works from the input phase until dispatches get their workgroups. For workers.
"""

from pathlib import Path
from typing import Any

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import all_ops, top_level_ops
from passbench.engine.compiler.mlir.types import tensor_of
from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Listener
from passbench.engine.model.arrays import Array

# Their results are their first operands.
_PASSING_ON = (
    "flow.tensor.tie_shape",
    "hal.tensor.alias",
    "hal.tensor.barrier",
    "hal.tensor.export",
    "iree_tensor_ext.compute_barrier.end",
    "iree_tensor_ext.compute_barrier.start",
    "util.assume.int",
    "util.optimization_barrier",
)
_OF_IREE = ("flow.", "hal.", "iree_", "stream.", "util.")
# With no pipeline, the inliner folds nothing.
_INLINE = "builtin.module(inline{default-pipeline=})"


def write(emit: Listener, file: Path, entry: str, arrays: list[Array]) -> None:
    """Replaces the file. Raises ModelError if an op of IREE's would be left."""
    with ir.Context(), ir.Location.unknown():
        try:
            module = ir.Module.parse(file.read_text("utf-8"))
            plain = _plain_module(module.operation, entry, arrays)
        except ir.MLIRError as error:
            raise ModelError(f"This IR has no plain form: {error}") from error
        file.write_text(plain.operation.get_asm(), "utf-8")


def _plain_module(module: Any, entry: str, arrays: list[Array]) -> Any:
    functions = {
        op.attributes["sym_name"].value: op
        for op in top_level_ops(module)
        if op.name in ("util.func", "func.func")
    }
    # A function from the Torch dialect only waits for its asynchronous twin.
    function = functions.get(f"{entry}$async", functions.get(entry))
    if function is None:
        raise ModelError(f"This IR has no function {entry}.")
    if any(op.name in ("util.call", "func.call") for op in all_ops(function)):
        PassManager.parse(_INLINE).run(module)
    block = _only_block(function)
    _inline_globals(module, block)
    _take_tensors(block)
    _unwrap(function)
    _require_types(block, arrays)
    return _module_with(block, entry)


def _only_block(op: Any) -> Any:
    if len(op.regions[0].blocks) != 1:
        raise ModelError(f"This {op.name} has branches.")
    return op.regions[0].blocks[0]


def _ops_in(block: Any) -> list[Any]:
    return [view.operation for view in block]


def _inline_globals(module: Any, block: Any) -> None:
    """Constants and initializers become the start of the function."""
    first = _ops_in(block)[0]
    values: dict[str, Any] = {}
    for op in top_level_ops(module):
        if op.name == "util.global" and _is_constant_global(op):
            value = op.attributes["initial_value"]
            with ir.InsertionPoint(first):
                constant = made("arith.constant", value.type, value=value)
            values[op.attributes["sym_name"].value] = constant
        elif op.name == "util.initializer":
            for inner in _ops_in(_only_block(op))[:-1]:
                if inner.name == "util.global.store":
                    values[inner.attributes["global"].value] = inner.operands[0]
                    inner.erase()
                else:
                    inner.move_before(first)
    # Backward, since an initializer may store what it has loaded.
    loads = [op for op in all_ops(block.owner.operation) if op.name == "util.global.load"]
    for load in reversed(loads):
        if (name := load.attributes["global"].value) in values:
            _replace(load, [values[name]])


def _is_constant_global(op: Any) -> bool:
    if "is_mutable" in op.attributes or "initial_value" not in op.attributes:
        return False
    kinds = (ir.DenseElementsAttr, ir.DenseResourceElementsAttr, ir.IntegerAttr, ir.FloatAttr)
    return isinstance(op.attributes["initial_value"], kinds)


def _take_tensors(block: Any) -> None:
    """Each buffer view among the arguments gives way to the tensor that is imported from it."""
    for argument in list(block.arguments):
        users = [use.owner.operation for use in argument.uses]
        imports = [op for op in users if op.name == "hal.tensor.import"]
        if not imports or str(argument.type) != "!hal.buffer_view":
            continue
        argument.set_type(imports[0].result.type)
        for op in imports:
            _replace(op, [argument])
    for op in _ops_in(block):
        if op.name == "hal.buffer_view.dim":
            with ir.InsertionPoint(op):
                axis = made("arith.constant", op.result.type, value=op.attributes["index"])
                _replace(op, [made("tensor.dim", op.result.type, op.operands[0], axis)])


def _unwrap(function: Any) -> None:
    for op in all_ops(function):
        if op.name in _PASSING_ON:
            _replace(op, list(op.operands)[: len(op.results)])
    for region in [op for op in all_ops(function) if op.name == "flow.dispatch.region"]:
        *body, end = _ops_in(_only_block(region))
        for op in body:
            op.move_before(region)
        _replace(region, list(end.operands))
    for op in all_ops(function):
        if op.name.startswith(_OF_IREE) and op.name not in ("util.func", "util.return"):
            raise ModelError(f"{op.name} has no plain form.")


def _replace(op: Any, values: list[Any]) -> None:
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    op.erase()


def _require_types(block: Any, arrays: list[Array]) -> None:
    """A pass may have demoted an argument. Plain loops would read its array as the new type."""
    for argument, array in zip(block.arguments, arrays, strict=False):
        tensor = tensor_of("", str(argument.type))
        has_type = tensor.dtype.removeprefix("u") == array.dtype.name.removeprefix("u")
        if tensor.scalar or not has_type:
            raise ModelError(f"An argument of type {argument.type} cannot take {array.dtype}.")


def _module_with(block: Any, entry: str) -> Any:
    end = _ops_in(block)[-1]
    results = list(end.operands)
    ir.Operation.create("func.return", operands=results, ip=ir.InsertionPoint(end))
    end.erase()
    for number, argument in reversed(list(enumerate(block.arguments))):
        if str(argument.type) == "!hal.fence":
            block.erase_argument(number)
    type = ir.FunctionType.get(list(block.arguments.types), [each.type for each in results])
    attributes = {"sym_name": ir.StringAttr.get(entry), "function_type": ir.TypeAttr.get(type)}
    module = ir.Module.create()
    inside = ir.InsertionPoint(module.body)
    function = ir.Operation.create("func.func", attributes=attributes, regions=1, ip=inside)
    block.append_to(function.regions[0])
    module.operation.verify()
    return module
