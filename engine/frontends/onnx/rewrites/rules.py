"""What a rewrite is, and the sweep that applies a set of them."""

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import onnx_ir as ir

from passbench.engine.errors import ModelError
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.graph import Graph, detach
from passbench.engine.frontends.onnx.rewrites.terms import Declined, Term
from passbench.engine.frontends.onnx.rewrites.values import bodies_of, kind_of, label_of, nodes_in

Results = Term | Sequence[Term | None]
ANY = "*"


@dataclass(frozen=True)
class Rule:
    """Replaces a node of one of `kinds` by the terms that `function` returns.

    The function takes a builder, the node's operands, and its attributes as keywords. It raises
    Declined to leave the node alone. A node with an attribute that it does not name is left too,
    as that attribute may change what the op means. So a function names those that it can ignore.
    """

    name: str
    summary: str
    kinds: tuple[str, ...]
    function: Callable[..., Results]
    signature: inspect.Signature

    def apply(self, graph: Graph, node: ir.Node) -> list[ir.Node] | None:
        """The nodes that took the place of `node`, or None if it stays."""
        op = Builder(graph, node)
        operands = [Term(op, value) if value else None for value in node.inputs]
        attributes = {name: _plain(attribute) for name, attribute in node.attributes.items()}
        try:
            self.signature.bind(op, *operands, **attributes)
        except TypeError:
            return None
        try:
            results = self.function(op, *operands, **attributes)
        except Declined:
            for made in nodes_in(op.nodes):
                detach(made)
            return None
        except Exception as error:
            where = f"{self.name} failed on {node.op_type} '{label_of(node)}'"
            raise ModelError(f"The rewrite {where}, which may be invalid: {error!r}") from error
        graph.record(self.name, self.summary, [label_of(node)])
        terms = [results] if isinstance(results, Term) else results
        graph.replace(node, op.nodes, [term.value if term else None for term in terms])
        return op.nodes


def rule(*kinds: str) -> Callable[[Callable[..., Results]], Rule]:
    """The function's name is the rewrite's, and its docstring's first line is shown to the user."""

    def decorate(function: Callable[..., Results]) -> Rule:
        name, summary = function.__name__.replace("_", "-"), inspect.getdoc(function) or ""
        summary = summary.partition("\n")[0]
        return Rule(name, summary, kinds, function, inspect.signature(function))

    return decorate


def rules_in(*modules: ModuleType) -> list[Rule]:
    found = (each for module in modules for each in vars(module).values() if isinstance(each, Rule))
    return list(dict.fromkeys(found))


class Sweep:
    """One walk through a graph and its bodies. Nodes that a rule makes are visited in turn.

    The rules in `cleanup` apply to those nodes only, and first.
    """

    # A rule may make nodes for another. Two that undo each other must not hang the pass.
    _DEPTH = 24

    def __init__(self, rules: Sequence[Rule], cleanup: Sequence[Rule] = ()) -> None:
        @functools.cache
        def rules_for(kind: str, is_new: bool) -> list[Rule]:
            candidates = [*cleanup, *rules] if is_new else rules
            return [each for each in candidates if kind in each.kinds or ANY in each.kinds]

        self._rules_for = rules_for

    def run(self, graph: Graph) -> None:
        self._visit(graph, list(graph.model.graph), 0)

    def _visit(self, graph: Graph, nodes: Iterable[ir.Node], depth: int) -> None:
        for node in nodes:
            if node.graph is None:
                continue
            # Only a rewrite can have changed what is known of the operands.
            if graph.fired and graph.inference.infer(node):
                graph.revision += 1
            for each in self._rules_for(kind_of(node), depth > 0):
                if (made := each.apply(graph, node)) is not None:
                    if depth < self._DEPTH:
                        self._visit(graph, made, depth + 1)
                    break
            else:
                for body in bodies_of(node):
                    self._visit(graph, list(body), depth)


def _plain(attribute: ir.Attr) -> Any:
    return list(attribute.value) if isinstance(attribute.value, tuple) else attribute.value
