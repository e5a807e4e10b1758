"""Makes a compiled function refuse an argument other than the one that it was specialised on."""

from typing import Any

from iree.compiler import ir
from numpy.typing import NDArray

from passbench.engine.compiler.mlir.building import splice
from passbench.engine.compiler.mlir.torch_tensors import builtin_type_of
from passbench.engine.pipeline.pins import format_numbers

INVALID_ARGUMENT = 3


def check_argument(argument: Any, name: str, pinned: NDArray[Any]) -> None:
    """Put the check at the start of the function. An assertion would not do: IREE strips those."""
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
