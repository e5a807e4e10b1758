"""Says where an op of an imported model comes from, in the words of the model's author."""

import re
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from passbench.engine.compiler.mlir.program import all_ops

_QUOTED = r'"((?:[^"\\]|\\.)*)"'
# A string that is followed by a line number is a file, and any other is a name.
_PART = re.compile(rf"{_QUOTED}(?::(\d+))?")
# JAX starts each name stack with this.
_EXPORTED_FUNCTION = re.compile(r"^p?jit\([^/]*\)/")


@dataclass(frozen=True)
class OpSource:
    """`name` is a name stack or a tensor's name. `line` is as `model.py:12`, or empty."""

    name: str
    line: str

    def __str__(self) -> str:
        return f"'{self.name}' ({self.line})" if self.line else f"'{self.name}'"


class OpSources:
    """An op in a private function is named after the first call that leads to it."""

    def __init__(self, module: Any) -> None:
        calls = [op for op in all_ops(module) if op.name == "func.call"]
        self._callers = {op.attributes["callee"].value: op for op in reversed(calls)}

    def of(self, op: Any) -> OpSource:
        names, lines = [], []
        for each in self._call_stack(op):
            parts = _PART.findall(str(each.location))
            # JAX wraps the name stack in the name of the primitive, which ends with a colon.
            names += [text for text, line in parts if not line and not text.endswith(":")][:1]
            lines += [f"{PurePath(text).name}:{line}" for text, line in parts if int(line or 0)][:1]
        name = _EXPORTED_FUNCTION.sub("", "/".join(reversed(names)))
        return OpSource(name or op.name, lines[0] if lines else "")

    def _call_stack(self, op: Any) -> list[Any]:
        stack = [op]
        while (call := self._callers.get(_function_of(stack[-1]))) and call not in stack:
            stack.append(call)
        return stack


def _function_of(op: Any) -> str:
    while op is not None and op.name != "func.func":
        op = op.parent
    return "" if op is None else str(op.attributes["sym_name"].value)
