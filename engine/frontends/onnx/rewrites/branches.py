"""An If whose branches differ in rank, which is how PyTorch writes a squeeze of a dynamic axis.

A tensor of IREE's has one rank. Where the ranks soon agree again, the nodes up to there move into
the branches. Otherwise the build takes one branch, and refuses a run that needs the other.
"""

from dataclasses import dataclass, field

import onnx_ir as ir

from passbench.engine.frontends.onnx.conventions import REFUSED
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.graph import Graph, detach
from passbench.engine.frontends.onnx.rewrites.rules import ANY, Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require
from passbench.engine.frontends.onnx.rewrites.values import (
    bodies_of,
    kind_of,
    nodes_in,
    shape_of,
)

_BRANCHES = ("then_branch", "else_branch")
# The most nodes that move into the branches.
_MOST_MOVED = 16


def differ_in_rank(graph: Graph) -> bool:
    return any(map(_splits_ranks, nodes_in(graph.model.graph)))


@rule("If")
def assume_branch(
    op: Builder, condition: Term, *, then_branch: ir.Graph, else_branch: ir.Graph
) -> Results:
    """An If whose branches differ in rank becomes the one that the model's shapes call for."""
    require(_splits_ranks(op.node) and not condition.will_fold)
    trials = [_Trial.of(op, branch) for branch in (then_branch, else_branch)]
    require(not _soon_agree(op.node, *trials))
    # With nothing else to go by, the axis was meant to be squeezed.
    best = min(trials, key=lambda trial: (trial.clashes, sum(_ranks(trial.branch))))
    results = op.inline(best.branch, [])
    holds = condition if best.branch is then_branch else ~condition
    bodies = {name: op.body([], lambda: results) for name in _BRANCHES}
    bodies["else_branch"].name = REFUSED
    return op.several(len(results), "If", holds, **bodies)


@rule(ANY)
def move_into_branches(op: Builder, *operands: Term | None, **attributes: object) -> Results:
    """A node behind an If whose branches differ in rank is computed in both of those."""
    sources = (x.value.producer() for x in operands if x)
    choice = next((node for node in sources if node and _splits_ranks(node)), None)
    require(choice and not bodies_of(op.node) and not op.node.domain)
    assert choice
    condition = choice.inputs[0]
    require(condition and not Term(op, condition).will_fold)
    assert condition

    def computed_in(name: str) -> list[Term]:
        inlined: dict[ir.Value, Term] = {}
        for x in filter(None, operands):
            node = x.value.producer()
            is_same_choice = node and kind_of(node) == "If" and node.inputs[0] is condition
            if node and is_same_choice and x.value not in inlined:
                results = op.inline(node.attributes[name].as_graph(), [])
                inlined |= zip(node.outputs, results, strict=True)
        return op.same(*(x and inlined.get(x.value, x) for x in operands))

    bodies = {name: op.body([], lambda name=name: computed_in(name)) for name in _BRANCHES}
    return op.several(len(op.node.outputs), "If", Term(op, condition), **bodies)


@dataclass
class _Trial:
    """What shape inference makes of the nodes behind an If, if it takes this branch.

    `clashes` counts the nodes that it rejects, and the results with another rank than declared.
    """

    branch: ir.Graph
    ranks: dict[ir.Value, int | None] = field(default_factory=dict)
    clashes: int = 0

    @staticmethod
    def of(op: Builder, branch: ir.Graph) -> "_Trial":
        trial = _Trial(branch)
        scratch = Builder(op.graph, op.node)
        copies = dict(zip(op.node.outputs, scratch.inline(branch, []), strict=True))
        for node in op.node.graph or ():
            if bodies_of(node) or node.domain or not copies.keys() & set(node.inputs):
                continue
            operands = [copies.get(x, Term(scratch, x)) if x else None for x in node.inputs]
            results = scratch.several(len(node.outputs), node.op_type, *operands, **node.attributes)
            copies |= zip(node.outputs, results, strict=True)
            is_typed = all(x.value.type for x in operands if x)
            trial.clashes += is_typed and results[0].value.type is None
        for value, copy in copies.items():
            trial.ranks[value] = rank = _rank(copy.value)
            trial.clashes += len({rank, _rank(value)} - {None}) > 1
        for node in nodes_in(scratch.nodes):
            detach(node)
        return trial


def _soon_agree(choice: ir.Node, first: _Trial, second: _Trial) -> bool:
    """Whether both branches are valid, and a few nodes lead to results of one rank."""
    split = {
        value for value, rank in first.ranks.items() if rank is None or rank != second.ranks[value]
    }
    moved = {user for value in split for user in value.consumers()}
    can_move = all(
        user.graph is choice.graph and not user.domain and not bodies_of(user) for user in moved
    )
    # A shape would hand the difference on to other nodes.
    is_hidden = not any(x.is_graph_output() for x in split) and "Shape" not in map(kind_of, moved)
    is_valid = not first.clashes and not second.clashes
    return is_valid and can_move and is_hidden and len(moved) <= _MOST_MOVED


def _splits_ranks(node: ir.Node) -> bool:
    if kind_of(node) != "If":
        return False
    first, second = (_ranks(body) for body in bodies_of(node))
    return -1 not in (*first, *second) and first != second


def _ranks(branch: ir.Graph) -> list[int]:
    """With -1 for one that is unknown."""
    return [-1 if value.shape is None else len(value.shape) for value in branch.outputs]


def _rank(value: ir.Value) -> int | None:
    shape = shape_of(value)
    return None if shape is None else len(shape)
