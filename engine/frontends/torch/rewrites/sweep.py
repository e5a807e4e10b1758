"""Offers each op of a module to the rules, and puts their results in its place."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import Rewrite
from passbench.engine.compiler.mlir.building import parsed_here
from passbench.engine.compiler.mlir.marks import mark_of
from passbench.engine.compiler.mlir.program import all_ops
from passbench.engine.errors import first_line
from passbench.engine.frontends.torch.rewrites.building import erase_with_bindings, with_type
from passbench.engine.frontends.torch.rewrites.calls import Call, CallSite, call_site, operator_of
from passbench.engine.frontends.torch.rewrites.loops import close_loops
from passbench.engine.frontends.torch.rewrites.rules import Rule
from passbench.engine.storage.cache import Cache, key_of

# On an op that rules have made of the same operator: their names. None of them takes it again.
_MADE_BY = "passbench.rewritten"


def sweep(module: Any, rules_for: Callable[[Call], list[Rule]]) -> tuple[Rewrite, ...]:
    """Once through the module. The ops that it makes wait for the next sweep."""
    fired: dict[tuple[str, str], list[str]] = defaultdict(list)
    for op in [op for op in all_ops(module) if operator_of(op)]:
        # It is read only now, as an earlier rewrite may have changed its operands.
        site = call_site(op)
        is_needed = site and (any(site.call.results) or not site.results)
        if site and is_needed:
            rules = [rule for rule in rules_for(site.call) if rule.name not in _makers_of(op)]
            location = op.location
            label = mark.name if (mark := mark_of(location)) else site.call.operator
            with op.context, location, _naming(site.call, label):
                rule = next((rule for rule in rules if _apply(rule, site)), None)
            if rule:
                operator = site.call.operator.partition(".")[2] if rule.takes_operator else ""
                fired[f"{rule.name} {operator}".strip(), rule.summary].append(label)
    return tuple(Rewrite(*about, tuple(dict.fromkeys(labels))) for about, labels in fired.items())


@contextmanager
def _naming(call: Call, layer: str) -> Iterator[None]:
    """An error keeps its type and its traceback, which tell whose fault it is."""
    try:
        yield
    except Exception as error:
        error.args = (f"{first_line(error)} (in the rewrite of {call.operator} at '{layer}')",)
        raise


def _makers_of(op: Any) -> list[str]:
    return op.attributes[_MADE_BY].value.split() if _MADE_BY in op.attributes else []


def _apply(rule: Rule, site: CallSite) -> bool:
    op = site.ops[-1]
    if not rule.traced:
        with ir.InsertionPoint(op):
            return rule.function(op, site.call) is not NotImplemented
    if text := _replacement(rule, site.call):
        _replace(site, parsed_here(text), [*_makers_of(op), rule.name])
    return bool(text)


def _replacement(rule: Rule, call: Call) -> str:
    """Empty if the rule declines. It is cached, so that most builds need not load PyTorch."""

    def trace() -> str:
        from passbench.engine.frontends.torch.rewrites.tracing import Declined, traced

        try:
            return traced(rule, call)
        except Declined:
            return ""

    return Cache.default().remembered(key_of("torch rewrite", rule.name, call), trace)


def _replace(site: CallSite, function: Any, makers: list[str]) -> None:
    block, before = function.regions[0].blocks[0], site.ops[-1]
    close_loops(block)
    with ir.InsertionPoint(before):
        for argument, value in zip(block.arguments, site.inputs, strict=True):
            argument.replace_all_uses_with(with_type(value, argument.type))
        *body, end = block
        for op in body:
            op.move_before(before)
        for op in (each for outer in body for each in all_ops(outer.operation)):
            if operator_of(op) == (site.call.operator, site.call.overload):
                op.attributes[_MADE_BY] = ir.StringAttr.get(" ".join(makers))
        results = iter(end.operands)
        for old, declared in zip(site.results, site.call.results, strict=True):
            if declared:
                old.replace_all_uses_with(with_type(next(results), old.type))
    end.erase()
    for op in site.ops:
        erase_with_bindings(op)
