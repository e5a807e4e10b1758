"""Operators that the converter gets as custom ops, and so leaves for our own rules. For workers."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from passbench.engine.frontends.tflite.flatbuffer import LiteFile, dtype_of, is_quantized, shape_of
from passbench.engine.frontends.tflite.passes import WITHHELD_PREFIX
from passbench.engine.passes.rewriting import Replace, Rules


@dataclass(frozen=True)
class Form:
    """What a tensor's elements are, which its type no longer says after the conversion.

    The converter holds a uint8 as an int8 that is 128 lower, and then it `is_shifted`.
    """

    dtype: str
    is_shifted: bool = False
    scales: list[float] = field(default_factory=list)
    zeros: list[int] = field(default_factory=list)
    axis: int = 0

    @staticmethod
    def of(file: LiteFile, tensor: Any) -> "Form":
        dtype = file.true_dtype(tensor)
        is_shifted = dtype_of(tensor) == "uint8"
        given = tensor.quantization
        if not is_quantized(tensor) or given.scale is None:
            return Form(dtype, is_shifted)
        zeros = [] if given.zeroPoint is None else list(given.zeroPoint)
        return Form(dtype, is_shifted, list(given.scale), zeros, given.quantizedDimension)

    @property
    def is_complex(self) -> bool:
        return self.dtype == "complex64"

    @property
    def zero(self) -> int:
        """The element that stands for 0."""
        return self.zeros[0] if self.zeros else 0


@dataclass(frozen=True)
class Withheld:
    """An operator as its file has it. Operands, `forms` and variables' shapes are by position."""

    name: str
    operands: dict[int, Any]
    forms: dict[int, Form]
    results: list[Form]
    variables: dict[int, list[int]]
    options: dict[str, Any]

    @staticmethod
    def of(op: Any) -> "Withheld":
        said = json.loads(op.attributes["implementation_attrs"].value)
        forms = {position: Form(**form) for position, form in said["operands"]}
        return Withheld(
            name=op.attributes["operator_name"].value.removeprefix(WITHHELD_PREFIX),
            operands=dict(zip(forms, op.operands, strict=True)),
            forms=forms,
            results=[Form(**form) for form in said["results"]],
            variables=dict(said["variables"]),
            options=said["options"],
        )


def withhold(file: LiteFile, graph: Any, operator: Any, name: str, options: dict[str, Any]) -> None:
    """A custom op can have no absent operand, and the converter makes a constant of a variable."""
    given = {n: graph.tensors[index] for n, index in enumerate(operator.inputs) if index >= 0}
    positions = [n for n, tensor in given.items() if not tensor.isVariable]
    said = {
        "options": options,
        "operands": [(n, asdict(Form.of(file, given[n]))) for n in positions],
        "results": [asdict(Form.of(file, graph.tensors[index])) for index in operator.outputs],
        "variables": [(n, shape_of(tensor)) for n, tensor in given.items() if tensor.isVariable],
    }
    text = json.dumps(said, default=lambda numbers: numbers.tolist())
    operator.inputs = [operator.inputs[n] for n in positions]
    file.make_custom(operator, WITHHELD_PREFIX + name, text.encode())


def rule_for(rules: Rules, *names: str) -> Callable[[Replace], Replace]:
    """A decorator, for rules whose prefix is TOSA's."""
    custom_names = [WITHHELD_PREFIX + name for name in names]
    return rules("custom", when=lambda op: op.attributes["operator_name"].value in custom_names)
