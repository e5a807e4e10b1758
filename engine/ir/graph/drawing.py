"""Chooses the ops that a graph shows, joins them, and says what the step did to each."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from passbench.engine.ir.graph.matching import Matching
from passbench.engine.ir.graph.mlir_kinds import is_binding
from passbench.engine.ir.graph.ops import Op, Role
from passbench.engine.ir.graph.step_graph import Change, GraphOp, Part, StepGraph

_LONGEST_TEXT = 600


def with_ops(
    graph: StepGraph, old: Sequence[Op] | None, new: Sequence[Op], *, shows_all: bool
) -> StepGraph:
    """With no `old` ops, nothing is compared. Removed ops stand among the others.

    Minor ops are left out, except for those that have changed, if no other op has.
    """
    matching = Matching(old or (), new if old is not None else ())
    changes = _changes(old, new, matching) if old is not None else {}
    only_minor = all(op.is_minor for op in changes)

    def is_shown(op: Op) -> bool:
        return not op.holder and (not op.is_minor or shows_all or (only_minor and op in changes))

    sources = _sources(new, is_shown)
    order = list(sources)
    if removed := [op for op in old or () if changes.get(op) is Change.REMOVED and is_shown(op)]:
        order = _with_removed(sources, set(removed), old or (), matching)
    positions = {op: position for position, op in enumerate(order)}
    ops = []
    for position, op in enumerate(order):
        earlier = sorted({positions[each] for each in sources[op]})
        read = tuple(each for each in earlier if each < position)
        ops.append(_graph_op(op, read, changes.get(op), matching))
    hidden = sum(not op.holder and op not in positions for op in new)
    hidden_changes = sum(op not in positions for op in changes)
    return replace(graph, ops=tuple(ops), hidden=hidden, hidden_changes=hidden_changes)


def _changes(old: Sequence[Op], new: Sequence[Op], matching: Matching) -> dict[Op, Change]:
    """Of the ops that no dispatch holds, on both sides."""
    changes: dict[Op, Change] = {}
    for op in (each for each in new if not each.holder):
        was = matching.earlier.get(op)
        if was and not was.holder and _is_unchanged(was, op, matching):
            continue
        parts = _parts(op, matching)
        if len(parts) > 1 and any(part.is_new for part in parts):
            changes[op] = Change.FUSED
        else:
            changes[op] = Change.CHANGED if was else Change.ADDED
    for op in (each for each in old if not each.holder):
        own = (op, *(each for each in op.members if not each.is_minor))
        if not any(each in matching.later or each in matching.absorber for each in own):
            changes[op] = Change.REMOVED
    return changes


def _is_unchanged(old: Op, new: Op, matching: Matching) -> bool:
    """It may read other values, but not the same ones in another order."""
    if old.signature != new.signature:
        return False
    if new.role is Role.REGION:
        return True
    before = [matching.later.get(each) for each in old.operands if not each.is_minor]
    after = [each for each in new.operands if not each.is_minor]
    return before == after or Counter(before) != Counter(after)


def _parts(op: Op, matching: Matching) -> tuple[Part, ...]:
    was = matching.earlier.get(op)
    if was and (absorbed := matching.absorbed.get(op)):
        in_order = sorted(absorbed, key=lambda each: each.line)
        return (*(_part(each, is_new=True) for each in in_order), _part(was))
    return tuple(
        _part(member, is_new=member.holder is op and _was_outside(member, was, matching))
        for member in op.members
        if _is_work(member)
    )


def _is_work(member: Op) -> bool:
    if member.name == "linalg.fill":
        return True
    return member.role is Role.OP and not member.is_minor and not is_binding(member)


def _was_outside(member: Op, old_holder: Op | None, matching: Matching) -> bool:
    """An op that several dispatches have cloned is paired with only one of the clones."""
    if old_holder and any(each.signature == member.signature for each in old_holder.members):
        return False
    if was := matching.earlier.get(member):
        return not old_holder or was.holder is not old_holder
    return member.signature in matching.old_signatures


def _part(op: Op, *, is_new: bool = False) -> Part:
    return Part(op.name, op.detail, op.type, is_new)


def _sources(ops: Iterable[Op], is_shown: Callable[[Op], bool]) -> dict[Op, list[Op]]:
    """For each op that is shown, those that it reads from, through any that are not."""
    found: dict[Op, list[Op]] = {}
    # The shown ops that each op's results stand for.
    behind: dict[Op, Iterable[Op]] = {}
    for op in ops:
        if op.holder:
            behind[op] = (op.holder,)
            continue
        readers = (op, *(member for member in op.members if member.holder is op))
        operands = (each for reader in readers for each in reader.operands)
        read = dict.fromkeys(source for each in operands for source in behind.get(each, ()))
        read.pop(op, None)
        if is_shown(op):
            found[op] = list(read)
            behind[op] = (op,)
        elif not op.is_only_a_size:
            behind[op] = read
    return found


def _with_removed(
    sources: dict[Op, list[Op]], removed: set[Op], old: Sequence[Op], matching: Matching
) -> list[Op]:
    """Adds the arrows of removed ops to `sources`. In the order, each follows what it read."""
    places = {op: place for place, op in enumerate(sources)}

    def now(op: Op) -> Op:
        """The op that stands for an old one in the graph."""
        successor = matching.later.get(op) or matching.absorber.get(op)
        return (successor.holder or successor) if successor else op

    following: defaultdict[int, list[Op]] = defaultdict(list)
    order = list(sources)
    for op, read in _sources(old, lambda op: op in removed or now(op) in places).items():
        if op in removed:
            sources[op] = list(map(now, read))
            places[op] = max((places[each] for each in sources[op]), default=-1)
            following[places[op]].append(op)
        else:
            sources[now(op)] += [each for each in read if each in removed]
    return following[-1] + [each for n, op in enumerate(order) for each in (op, *following[n])]


def _graph_op(
    op: Op, sources: tuple[int, ...], change: Change | None, matching: Matching
) -> GraphOp:
    was = matching.earlier.get(op) if change else None
    parts = _parts(op, matching)
    only_copies = op.members and not op.callee and not parts
    return GraphOp(
        name=op.name,
        detail="copy" if only_copies else op.detail,
        type=op.type,
        role=op.role,
        line=op.line,
        last=op.last,
        text=op.text[:_LONGEST_TEXT],
        sources=sources,
        change=change,
        parts=parts,
        was=was.text[:_LONGEST_TEXT] if was and was.signature != op.signature else "",
        callee=op.callee if change is not Change.REMOVED else "",
        is_in_loop=op.is_in_loop,
    )
