"""Rules that replace single ops of a module, and the sweep that applies them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import Findings, Rewrite
from passbench.engine.compiler.mlir.building import as_type
from passbench.engine.compiler.mlir.program import MlirProgram, all_ops
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.op_sources import OpSources

# Makes ops at the current insertion point, and gives a value for each result of the op.
Replace = Callable[[Any], Sequence[Any]]
T = TypeVar("T")


class Declined(Exception):
    """The rule cannot replace this op, which stays as it is. Its argument says why.

    It has none where the op is not of the rule's kind at all.
    """


def require(condition: object, *reason: str) -> None:
    if not condition:
        raise Declined(*reason)


def required(value: object, kind: type[T], *reason: str) -> T:
    if not isinstance(value, kind):
        raise Declined(*reason)
    return value


@dataclass(frozen=True)
class Rule:
    """`when` is a quick test. The Rewrites panel shows the function's name and docstring."""

    replace: Replace
    when: Callable[[Any], object]


class Rules:
    """The rules of one pass. An instance is the decorator that adds one for some kinds of op."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._by_op: dict[str, list[Rule]] = defaultdict(list)

    def __call__(
        self, *names: str, when: Callable[[Any], object] = lambda _: True
    ) -> Callable[[Replace], Replace]:
        def add(replace: Replace) -> Replace:
            for name in names:
                self._by_op[self._prefix + name].append(Rule(replace, when))
            return replace

        return add

    def apply(self, program: MlirProgram, compiler: Compiler) -> MlirProgram:
        """Offer each op to its rules once, and report those that fired."""
        offers = [
            (op, rules)
            for op in all_ops(program.module)
            if (rules := [rule for rule in self._by_op.get(op.name, ()) if rule.when(op)])
        ]
        if not offers:
            return program
        sources = OpSources(program.for_change())
        names = [sources.of(op).name for op, _ in offers]
        fired, replaced = defaultdict(list), []
        for (op, rules), name in zip(offers, names, strict=True):
            for rule in rules:
                if _tried(rule, op):
                    fired[rule.replace].append(name)
                    replaced.append(op)
                    break
        # An op inside another one goes first.
        for op in reversed(replaced):
            op.erase()
        compiler.findings = Findings(
            rewrites=tuple(
                Rewrite(replace.__name__, (replace.__doc__ or "").partition("\n")[0], tuple(nodes))
                for replace, nodes in fired.items()
            )
        )
        return program


def _tried(rule: Rule, op: Any) -> bool:
    """The new ops wait in a block of their own, so that a rule that declines leaves nothing."""
    with op.context, op.location:
        holder = ir.Operation.create("scf.execute_region", regions=1, ip=ir.InsertionPoint(op))
        block = holder.regions[0].blocks.append()
        try:
            with ir.InsertionPoint(block):
                values = rule.replace(op)
                values = [as_type(v, r.type) for v, r in zip(values, op.results, strict=True)]
            for new in list(block):
                new.move_before(op)
        except Declined:
            return False
        finally:
            holder.erase()
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    return True
