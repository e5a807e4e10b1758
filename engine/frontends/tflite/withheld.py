"""Operators that the converter gets as custom ops, and so leaves for our own rules. For workers."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from passbench.engine.frontends.tflite.flatbuffer import LiteFile, dtype_of, shape_of
from passbench.engine.frontends.tflite.passes import WITHHELD_PREFIX
from passbench.engine.passes.rewriting import Replace, Rules


@dataclass(frozen=True)
class Withheld:
    """An operator as its file has it. Operands and the shapes of variables are by position."""

    operands: dict[int, Any]
    variables: dict[int, list[int]]
    options: dict[str, Any]

    @staticmethod
    def of(op: Any) -> "Withheld":
        said = json.loads(op.attributes["implementation_attrs"].value)
        operands = dict(zip(said["positions"], op.operands, strict=True))
        return Withheld(operands, dict(said["variables"]), said["options"])


def withhold(file: LiteFile, graph: Any, operator: Any, name: str, options: dict[str, Any]) -> None:
    """A custom op can have no absent operand, and the converter makes a constant of a variable."""
    given = {n: graph.tensors[index] for n, index in enumerate(operator.inputs) if index >= 0}
    variables = [(n, shape_of(tensor)) for n, tensor in given.items() if tensor.isVariable]
    positions = [n for n, tensor in given.items() if not tensor.isVariable]
    operator.inputs = [operator.inputs[n] for n in positions]
    if name == "CAST" and dtype_of(graph.tensors[operator.outputs[0]]) == "uint8":
        # The converter makes int8 of uint8, after which the two look alike.
        name += " to uint8"
    said = {"positions": positions, "variables": variables, "options": options}
    file.make_custom(operator, WITHHELD_PREFIX + name, json.dumps(said).encode())


def rule_for(rules: Rules, *names: str, custom: str = "custom") -> Callable[[Replace], Replace]:
    """A decorator. `custom` is the name that the rules have for TOSA's custom op."""
    custom_names = [WITHHELD_PREFIX + name for name in names]
    return rules(custom, when=lambda op: op.attributes["operator_name"].value in custom_names)
