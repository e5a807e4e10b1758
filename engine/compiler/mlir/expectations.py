"""Finds the functions that test themselves, as those of IREE's end-to-end tests do."""

from typing import Any

from passbench.engine.compiler.mlir.program import all_ops, functions_of
from passbench.engine.compiler.mlir.signature import exported_functions

_CALLS = ("func.call", "util.call")


def tests_in(module: Any) -> tuple[str, ...]:
    """The exported functions that hold a `check.expect_*` op, or call one that does."""
    testing: set[str] = set()
    callees: dict[str, set[str]] = {}
    for function in functions_of(module):
        name = function.attributes["sym_name"].value
        ops = all_ops(function)
        callees[name] = {op.attributes["callee"].value for op in ops if op.name in _CALLS}
        if any(op.name.startswith("check.expect_") for op in ops):
            testing.add(name)
    if not testing:
        return ()
    while callers := {name for name in callees.keys() - testing if callees[name] & testing}:
        testing |= callers
    exported = (each.attributes["sym_name"].value for each in exported_functions(module))
    return tuple(name for name in exported if name in testing)
