"""Makes a compiled function refuse its arguments, with checks that IREE does not strip."""

from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith
from numpy.typing import NDArray

from passbench.engine.compiler.mlir.building import made, splice
from passbench.engine.compiler.mlir.torch_tensors import builtin_type_of
from passbench.engine.pipeline.pins import format_numbers

INVALID_ARGUMENT = 3


def refuse_unless(holds: Any, message: str) -> None:
    """At the current insertion point. After a branch, kernels would lose their sizes' ranges."""
    i32 = ir.IntegerType.get_signless(32)
    ok, refusal = (arith.constant(i32, code) for code in (0, INVALID_ARGUMENT))
    # The VM rejects a check whose status is the constant "OK", and a later pass may prove the
    # condition. A barrier on the status would not do, since IREE drops it before it verifies.
    status = arith.select(made("util.optimization_barrier", holds.type, holds), ok, refusal)
    attributes = {"message": ir.StringAttr.get(message)}
    ir.Operation.create("util.status.check_ok", [], [status], attributes)


def check_argument(argument: Any, name: str, pinned: NDArray[Any]) -> None:
    """Refuse any value but the one that the build is specialised on, when the function starts."""
    torch_type = str(argument.type)
    with argument.context, ir.Location.unknown():
        tensor = builtin_type_of(argument)
    element = str(tensor.element_type)
    compare = "arith.cmpf oeq" if "f" in element else "arith.cmpi eq"
    text = f"This build is specialised on {name} = {format_numbers(tuple(pinned.ravel().tolist()))}"
    message = "".join(f"\\{byte:02X}" for byte in text.encode())

    def check(label: object, same: str) -> list[str]:
        return [
            f"%same{label} = {same}",
            f"%status{label} = arith.select %same{label}, %ok, %invalid : i32",
            f'util.status.check_ok %status{label}, "{message}"',
        ]

    lines = [
        f"%given = torch_c.to_builtin_tensor %argument : {torch_type} -> {tensor}",
        "%ok = arith.constant 0 : i32",
        f"%invalid = arith.constant {INVALID_ARGUMENT} : i32",
    ]
    if not tensor.has_static_shape:
        lines += [
            "%axis = arith.constant 0 : index",
            f"%count = arith.constant {pinned.size} : index",
            f"%length = tensor.dim %given, %axis : {tensor}",
            *check("", "arith.cmpi eq, %length, %count : index"),
        ]
    for index, number in enumerate(pinned.ravel().tolist()):
        position = f"%at{index}" if tensor.rank else ""
        literal = f"{number:.17e}" if isinstance(number, float) else int(number)
        lines += [
            f"%at{index} = arith.constant {index} : index",
            f"%is{index} = tensor.extract %given[{position}] : {tensor}",
            f"%pin{index} = arith.constant {literal} : {element}",
            *check(index, f"{compare}, %is{index}, %pin{index} : {element}"),
        ]
    source = "\n".join([f"func.func @check(%argument: {torch_type}) {{", *lines, "return", "}"])
    parsed = ir.Operation.parse(source, context=argument.context)
    splice(parsed, [argument], argument.owner.operations[0])
