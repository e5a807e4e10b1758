"""Gives each tensor of a PyTorch export the sizes that follow from its pinned inputs.

Otherwise the sizes in its ops become constants while its types stay dynamic, and torch-mlir's
lowering of a view or a transposition makes invalid ops.
"""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import all_ops
from passbench.engine.compiler.mlir.types import tensor_of, with_shape

_BINDING, _CAST = "torch.bind_symbolic_shape", "torch.tensor_static_info_cast"
_SIZES = "shape_expressions"


def pin_symbols(function: Any) -> None:
    """Each pinned argument is static, and has been cast back to its old type."""
    bindings = [op for op in all_ops(function) if op.name == _BINDING]
    known = {symbol: size for op in bindings for symbol, size in _pinned_by(op)}
    for op in bindings:
        sizes = op.attributes[_SIZES].value
        symbols = list(op.operands)[1:]
        for position, symbol in enumerate(symbols):
            if symbol in known:
                constant = ir.AffineConstantExpr.get(known[symbol])
                sizes = sizes.replace(ir.AffineSymbolExpr.get(position), constant, 0, len(symbols))
        if sizes != op.attributes[_SIZES].value:
            op.attributes[_SIZES] = ir.AffineMapAttr.get(sizes)
            _narrow(op, [str(each) for each in sizes.results])


def _pinned_by(binding: Any) -> list[tuple[Any, int]]:
    """The symbols that are a pinned size of an argument, each with that size."""
    tensor, *symbols = binding.operands
    is_cast = isinstance(tensor, ir.OpResult) and tensor.owner.name == _CAST
    if not (is_cast and isinstance(source := tensor.owner.operands[0], ir.BlockArgument)):
        return []
    by_name = {f"s{position}": symbol for position, symbol in enumerate(symbols)}
    names = map(str, binding.attributes[_SIZES].value.results)
    pairs = zip(names, tensor_of("", str(source.type)).shape or (), strict=True)
    return [(by_name[name], n) for name, n in pairs if name in by_name and isinstance(n, int)]


def _narrow(binding: Any, sizes: list[str]) -> None:
    """Ops that must agree with a signature or a region keep their types."""
    tensor = binding.operands[0]
    if not isinstance(tensor, ir.OpResult) or _has_fixed_types(tensor.owner.operation):
        return
    old = tensor.type
    pairs = zip(sizes, tensor_of("", str(old)).shape or (), strict=True)
    shape = [int(size) if size.isdecimal() else typed for size, typed in pairs]
    fixed = [(use.owner.operation, use.operand_number) for use in tensor.uses]
    tensor.set_type(ir.Type.parse(with_shape(str(old), shape)))
    for user, number in fixed:
        if _has_fixed_types(user):
            cast = ir.Operation.create(_CAST, [old], [tensor], ip=ir.InsertionPoint(user))
            user.operands[number] = cast.result
    if all(isinstance(size, int) for size in shape):
        binding.erase()


def _has_fixed_types(op: Any) -> bool:
    is_terminator = op.name.endswith(("return", "yield", "condition"))
    return bool(len(op.regions)) or is_terminator or op.name.endswith(".call")
