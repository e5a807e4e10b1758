"""Writes the code of the microkernels that a module has declared."""

import json
from collections.abc import Iterator
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.mlir.building import parsed_here, splice
from passbench.engine.compiler.mlir.kernels import facts_of
from passbench.engine.compiler.mlir.program import all_ops, as_mlir, top_level_ops
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.optimizer.backends import ALL_KERNELS
from passbench.engine.optimizer.emit.executables import BODY, Executable
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_FACTS
from passbench.engine.pipeline.steps import Step


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    write_bodies(as_mlir(program).for_change())
    return program


def write_bodies(module: Any) -> None:
    """After this, stock IREE can compile the module."""
    for executable, declaration in _declarations_in(module):
        with declaration.context, declaration.location:
            _inline(declaration, next(op for op in all_ops(executable) if op.name == "func.call"))


def _declarations_in(module: Any) -> Iterator[tuple[Any, Any]]:
    """The executables that still lack their code, each with the function that stands for it."""
    for executable in (op for op in top_level_ops(module) if op.name == "stream.executable"):
        with_facts = (op for op in all_ops(executable) if MICROKERNEL_FACTS in op.attributes)
        if declaration := next(filter(_is_body, with_facts), None):
            yield executable, declaration


def _is_body(op: Any) -> bool:
    return bool(op.attributes["sym_name"].value == BODY)


def _inline(declaration: Any, call: Any) -> None:
    facts = facts_of(declaration)
    if "fields" not in facts:
        raise StepFailed(
            "This IR is from a trace that another release made, and lacks the code of its "
            "microkernels. Trace the model again."
        )
    tiles = {key: tuple(sizes) for key, sizes in facts["tiles"].items()}
    body = Executable.from_facts(facts, ALL_KERNELS).body(tiles)
    splice(parsed_here(body), call.operands, call)
    # These are part of the text that the fingerprint of a stored edit is made from.
    kept = json.dumps({key: facts[key] for key in ("tiles", "flop")})
    call.parent.attributes[MICROKERNEL_FACTS] = ir.StringAttr.get(kept)
    call.erase()
    declaration.erase()
