"""Gives each `scf.while` a result for every value that it carries, in the same order.

Stream's analyses take the nth result for the nth carried value. Canonicalization drops the results
that nothing uses, such as the condition, and the analyses then read past the last one and crash.
"""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import all_ops, as_mlir, functions_of, terminator_of
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    ops = (op for function in functions_of(mlir.module) for op in all_ops(function))
    for loop in [op for op in ops if op.name == "scf.while"]:
        if len(loop.results) < len(loop.operands):
            mlir.for_change()
            with loop.context, loop.location, ir.InsertionPoint(loop):
                _mirror(loop)
    return program


def _mirror(loop: Any) -> None:
    test, body = (region.blocks[0] for region in loop.regions)
    end = terminator_of(test)
    condition, *passed = end.operands
    carried = list(test.arguments)
    values = carried + [each for each in passed if each not in carried]
    places = [values.index(each) for each in passed]
    types = [each.type for each in values]

    mirrored = ir.Operation.create("scf.while", types, list(loop.operands), regions=2)
    test.append_to(mirrored.regions[0])
    with ir.InsertionPoint(end):
        ir.Operation.create("scf.condition", operands=[condition, *values])
    end.erase()

    new_body = mirrored.regions[1].blocks.append(*types)
    for op in list(body):
        new_body.append(op)
    for old, place in zip(body.arguments, places, strict=True):
        old.replace_all_uses_with(new_body.arguments[place])
    for old, place in zip(loop.results, places, strict=True):
        old.replace_all_uses_with(mirrored.results[place])
    loop.erase()
