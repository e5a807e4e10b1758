"""Finds which ops of a function are the same before and after a pass, and which were fused.

The text has no locations, so ops are known by what they say and by their neighbours. The surest
rules go first, and each takes only the ops that are still unpaired.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from similar.difflib import SequenceMatcher

from passbench.engine.ir.graph.ops import Op, Role

# How many ops are looked through, on the way to a producer.
_MOST_SEARCHED = 200
_FUSIBLE = ("linalg.generic", "linalg.transpose", "linalg.broadcast")


class Matching:
    """`later` leads from an old op to its new self, and `earlier` back.

    `absorbed` has, for a new op, the old ones whose bodies have become part of its own. `absorber`
    leads from each of those to the new op.
    """

    def __init__(self, old: Sequence[Op], new: Sequence[Op]) -> None:
        self._old = old
        self._new = new
        self.later: dict[Op, Op] = {}
        self.earlier: dict[Op, Op] = {}
        self.absorbed: defaultdict[Op, list[Op]] = defaultdict(list)
        self.absorber: dict[Op, Op] = {}
        self.old_signatures = {op.signature for op in old}
        self._pair_in_order((_lineages(old) | _lineages(new)).__getitem__)
        self._pair_in_order(lambda op: (op.formula, op.signature) if op.formula else id(op))
        self._pair_by_formula(self._without_copied)
        self._pair_by_formula(lambda ops: (op for op in ops if op.body))
        self._align(lambda op: op.name if op.role in (Role.INPUT, Role.OUTPUT) else id(op))
        self._pair_by_users(_is_kept_in)
        self._align(lambda op: op.signature)
        self._pair_in_order(lambda op: op.signature)
        self._pair_dispatches()
        self._pair_by_users(_is_of_one_family)
        self._align(lambda op: (_family(op), op.detail) if op.detail else id(op))
        self._align(lambda op: (_family(op), _contents(op)))
        self._pair_by_users(_is_of_one_family)

    def _pair(self, old: Op, new: Op) -> None:
        self.later[old] = new
        self.earlier[new] = old

    def _is_free(self, op: Op) -> bool:
        return not (op in self.later or op in self.earlier or op in self.absorber)

    def _pair_in_order(self, key: Callable[[Op], Hashable]) -> None:
        waiting: defaultdict[Hashable, deque[Op]] = defaultdict(deque)
        for op in filter(self._is_free, self._old):
            waiting[key(op)].append(op)
        for op in filter(self._is_free, self._new):
            if twins := waiting.get(key(op)):
                self._pair(twins.popleft(), op)

    def _pair_by_formula(self, chosen: Callable[[Sequence[Op]], Iterable[Op]]) -> None:
        """Only where as many of the chosen ops have a formula before as after."""
        old: defaultdict[int, list[Op]] = defaultdict(list)
        new: defaultdict[int, list[Op]] = defaultdict(list)
        for groups, ops in ((old, self._old), (new, self._new)):
            for op in chosen(ops):
                if op.formula and op.name in _FUSIBLE and self._is_free(op):
                    groups[op.formula].append(op)
        for formula, ops in new.items():
            if len(ops) == len(old[formula]):
                for first, second in zip(old[formula], ops, strict=True):
                    self._pair(first, second)

    def _without_copied(self, ops: Sequence[Op]) -> list[Op]:
        """A copy has the formula of what it copies. As its only user, it stands for both."""
        users = [op for op in ops if not (op.is_minor or op.is_view)]
        uses = Counter(each for op in users for each in _producers(op))
        copies = (op for op in users if op.name in _FUSIBLE and not op.body and self._is_free(op))
        copied = {each for op in copies for each in _producers(op) if uses[each] == 1}
        return [op for op in users if op not in copied]

    def _align(self, key: Callable[[Op], Hashable]) -> None:
        """As a diff does with lines. The pairs that are known hold the others in their places."""

        def word(op: Op) -> str:
            return str(hash(key(op)) if self._is_free(op) else id(self.later.get(op, op)))

        sides = [{op: word(op) for op in ops if not op.is_minor} for ops in (self._old, self._new)]
        shared = set(sides[0].values()).intersection(sides[1].values())
        old, new = ([op for op, text in side.items() if text in shared] for side in sides)
        if not any(map(self._is_free, old)):
            return
        words = [sides[0][op] for op in old], [sides[1][op] for op in new]
        for tag, a, b, c, d in SequenceMatcher(None, *words, algorithm="patience").get_opcodes():
            if tag == "equal":
                for first, second in zip(old[a:b], new[c:d], strict=True):
                    self._pair(first, second)

    def _pair_dispatches(self) -> None:
        """A dispatch is the one that most of its members were in."""
        for op in filter(self._is_free, self._new):
            members = (self.earlier.get(each) for each in op.members if not each.is_minor)
            holders = Counter(each.holder for each in members if each and each.holder)
            if free := [each for each, _ in holders.most_common() if self._is_free(each)]:
                self._pair(free[0], op)

    def _pair_by_users(self, can_become: Callable[[Op, Op], bool]) -> None:
        """From the results back: an op is the likest of those that now feed the same user."""
        for user in reversed(self._old):
            if user.is_minor or user.is_view:
                continue
            if (own := self.later.get(user)) and user.signature != own.signature:
                self._absorb_producers(user, own)
            for successor in filter(None, (own, self.absorber.get(user))):
                self._pair_producers(user, successor, can_become)

    def _pair_producers(
        self, user: Op, successor: Op, can_become: Callable[[Op, Op], bool]
    ) -> None:
        offered = list(self._free_producers(successor))
        unpaired = (op for op in _producers(user) if op not in self.later) if offered else ()
        pairs = [(old, new) for old in unpaired for new in offered if can_become(old, new)]
        for old, new in sorted(pairs, key=lambda pair: _likeness(*pair), reverse=True):
            # An op that was fused into one user may live on for another.
            is_inside = old in self.absorbed.get(successor, ())
            if not is_inside and old not in self.later and new not in self.earlier:
                self._pair(old, new)

    def _absorb_producers(self, old: Op, new: Op) -> None:
        """A producer was fused if its user no longer reads it, and has gained all of its body."""
        if new in self.absorbed or new.name != "linalg.generic" or old.name != new.name:
            return
        gained = Counter(new.body) - Counter(old.body)
        still_read = list(_producers(new))
        # A copy adds nothing to a body. While the user still reads one, it may only have changed.
        reads_a_copy = any(_only_copies(op) for op in still_read if self._is_free(op))
        pending = [old]
        while pending:
            for producer in _producers(pending.pop()):
                if producer.name != old.name or '"reduction"' in producer.text:
                    continue
                if self.later.get(producer) in still_read or producer in self.absorbed.get(new, ()):
                    continue
                body = Counter(producer.body)
                if body <= gained and (body or not reads_a_copy):
                    gained -= body
                    self.absorbed[new].append(producer)
                    self.absorber.setdefault(producer, new)
                    pending.append(producer)

    def _free_producers(self, user: Op) -> Iterator[Op]:
        return filter(self._is_free, _producers(user))


def _producers(user: Op) -> Iterator[Op]:
    """The ops that compute its operands, which a reshape does not."""
    seen: set[Op] = set()
    pending = deque(user.operands)
    while pending and len(seen) < _MOST_SEARCHED:
        op = pending.popleft()
        if op in seen or op.is_constant or op.is_only_a_size:
            continue
        seen.add(op)
        if op.is_minor or op.is_view:
            pending += op.operands
        else:
            yield op


def _lineages(ops: Iterable[Op]) -> dict[Op, int]:
    """A hash of each op with all that it depends on."""
    found: dict[Op, int] = {}
    for op in ops:
        found[op] = hash((op.signature, *map(found.get, op.operands)))
    return found


def _family(op: Op) -> str:
    """An op can change into another only within its family."""
    if op.role is Role.DISPATCH:
        return op.role
    if op.name.startswith("linalg.") and op.name != "linalg.fill":
        return "linalg"
    return op.name.removeprefix("onnx.")


def _contents(op: Op) -> tuple[str, ...]:
    return op.body or tuple(name for member in op.members for name in member.body)


def _only_copies(op: Op) -> bool:
    return op.name == "linalg.generic" and not op.body


def _is_of_one_family(old: Op, new: Op) -> bool:
    return _family(old) == _family(new)


def _is_kept_in(old: Op, new: Op) -> bool:
    """Whether the new op is the old one, or has all of its body and more."""
    if old.signature == new.signature:
        return True
    return bool(old.body) and old.name == new.name and Counter(old.body) < Counter(new.body)


def _likeness(old: Op, new: Op) -> tuple[bool, bool, int, bool, bool]:
    shared = Counter(_contents(old)) & Counter(_contents(new))
    reduces_alike = ('"reduction"' in old.text) == ('"reduction"' in new.text)
    is_same = old.signature == new.signature
    return is_same, reduces_alike, shared.total(), old.name == new.name, old.type == new.type
