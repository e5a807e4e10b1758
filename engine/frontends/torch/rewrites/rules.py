"""Registers rewrites, and finds the one for a call.

A rule is a function with the signature of the operator that it replaces. It is traced on tensors
that have a shape and no data. It returns NotImplemented to decline, and is also declined if it
branches on a size that is not known. If it calls the same operator, that op stays.

PyTorch takes seconds to load, and most models need no rule. So a file of rules takes `torch` and
`aten` from here, and they load only when a rule runs.
"""

import importlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from passbench.engine.frontends.torch.rewrites.calls import LIBRARIES, Call

# A tensor of PyTorch's, while a rule is traced.
Value = Any
Condition = Callable[[Call], object]
Function = TypeVar("Function", bound=Callable[..., Any])


class _OnDemand:
    def __init__(self, load: Callable[[], object]) -> None:
        self._load = load

    def __getattr__(self, name: str) -> Any:
        return getattr(self._load(), name)


torch: Any = _OnDemand(lambda: importlib.import_module("torch"))
aten: Any = _OnDemand(lambda: torch.ops.aten)


@dataclass(frozen=True)
class Rule:
    """With `takes_operator`, the function gets the operator itself before its arguments.

    One that is not `traced` takes the MLIR op and its Call, and changes the op in place.
    """

    name: str
    summary: str
    function: Callable[..., Any]
    applies: Condition
    takes_operator: bool = False
    traced: bool = True


ANY_OPERATOR = "*"
_RULES: dict[str, list[Rule]] = defaultdict(list)


def rewrites(
    operators: str, when: Condition = lambda call: True, takes_operator: bool = False
) -> Callable[[Function], Function]:
    """`operators` are names such as `index_put` or `view.dtype`, in `aten` unless they say so.

    The first line of the function's docstring is its summary in the Rewrites panel. If `when` has
    a docstring, that tells the user what a call that it turns down lacks.
    """
    return _registering(operators, when, takes_operator, traced=True)


def edits(operators: str, when: Condition) -> Callable[[Function], Function]:
    """As `rewrites`, for a function that changes the MLIR op in place."""
    return _registering(operators, when, takes_operator=False, traced=False)


def _registering(
    operators: str, when: Condition, takes_operator: bool, traced: bool
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        summary = (function.__doc__ or "").partition("\n")[0].removesuffix(".")
        name = function.__name__.replace("_", "-")
        rule = Rule(name, summary, function, when, takes_operator, traced)
        for operator in operators.split():
            _RULES[qualified(operator)].append(rule)
        return function

    return register


def qualified(operator: str) -> str:
    has_library = operator == ANY_OPERATOR or operator.partition(".")[0] in LIBRARIES
    return operator if has_library else f"aten.{operator}"


def rules_named(call: Call) -> list[Rule]:
    """Those for its operator, the most specific first."""
    return [rule for key in (call.name, call.operator) for rule in _RULES.get(key, ())]


def rules_for(call: Call, *, only_edits: bool = False) -> list[Rule]:
    """Those for any operator have the first turn, and then the edits, which settle its types."""
    if call.results and not call.tensors:
        # Arithmetic on sizes shares its operators with that on tensors.
        return []
    rules = [*_RULES[ANY_OPERATOR], *sorted(rules_named(call), key=lambda rule: rule.traced)]
    return [rule for rule in rules if not (only_edits and rule.traced) and rule.applies(call)]


def is_dynamic(call: Call) -> bool:
    return not call.is_static


def is_real(call: Call) -> bool:
    return not call.is_complex


def is_complex(call: Call) -> bool:
    return call.is_complex
