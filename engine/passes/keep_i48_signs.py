"""Keeps the sign of constants of 48 bits, such as the bias of a layer with int16 activations."""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.rewriting import Rules
from passbench.engine.pipeline.steps import Step

RULES = Rules("")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    return RULES.apply(as_mlir(program), compiler)


def _is_i48(op: Any) -> bool:
    type = op.result.type
    return str(getattr(type, "element_type", type)) == "i48"


@RULES("arith.constant", when=_is_i48)
def widen_with_sign(op: Any) -> list[Any]:
    """A constant of i48 gets its 64 bits here, as IREE's next pass would fill them with 0."""
    # The bindings cannot read such elements. That pass leaves a cast from i64 to i64, which folds.
    text = op.attributes["value"]
    wide = ir.Attribute.parse(_widened(str(text)))
    constant = made("arith.constant", wide.type, value=wide)
    return [made("builtin.unrealized_conversion_cast", op.result.type, constant)]


def _widened(text: str) -> str:
    """A long list is printed as its bytes, six to a number with the lowest first."""
    values, _, type = text.rpartition(" : ")
    if values.startswith('dense<"0x'):
        data = bytes.fromhex(values.removeprefix('dense<"0x').removesuffix('">'))
        numbers = (data[start : start + 6] for start in range(0, len(data), 6))
        wide = b"".join(each + (b"\xff\xff" if each[-1] > 127 else b"\0\0") for each in numbers)
        values = f'dense<"0x{wide.hex()}">'
    return f"{values} : {type.replace('i48', 'i64')}"
