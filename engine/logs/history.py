"""Remembers the latest dump of each function and module, to find what a new dump follows."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from passbench.engine.logs.dumps import Excerpt
from passbench.engine.logs.outline import MODULE, Landmark, Outline, op_counts
from passbench.engine.logs.splicing import Place, Spliced, same_ir


@dataclass(frozen=True)
class Link:
    """A dump's op as it was last seen, if it was: its `ir`, its `ops`, and whether it `differs`.

    The dump `is_whole` if no op is known to hold it.
    """

    ir: Excerpt | Spliced | None
    ops: Counter[str]
    differs: bool
    is_whole: bool


@dataclass(frozen=True, eq=False)
class _Seen:
    number: int
    excerpt: Excerpt
    outline: Outline
    ops: Counter[str]
    place: Place | None


class History:
    """It works in either direction of time. Its size is that of the program, not of the log."""

    def __init__(self) -> None:
        # The dumps that have each landmark. Later ones are of ops further in.
        self._holders: dict[Landmark, list[_Seen]] = defaultdict(list)
        self._last_whole: _Seen | None = None
        self._count = 0

    def add(self, excerpt: Excerpt, outline: Outline, ops: Counter[str], text: bytes) -> Link:
        landmark = next((each for each in outline.depths if self._holders.get(each)), None)
        base = self._base_of(outline, landmark) if landmark else None
        is_whole = outline.op == MODULE and not (landmark and self._is_held(outline, landmark))
        if is_whole:
            # A function that has left the module may come back, and is then a new one.
            for gone in base.outline.depths.keys() - outline.depths.keys() if base else ():
                self._holders.pop(gone, None)
            base = base or self._last_whole
        place = Place(outline.op, landmark) if landmark and not is_whole else None
        link = Link(None, Counter(), True, is_whole)
        if base:
            link = self._link_to(base, place, excerpt, outline, text)
        self._count += 1
        seen = _Seen(self._count, excerpt, outline, ops, place)
        for each in outline.depths:
            outer = [old for old in self._holders[each] if _holds(old.outline, outline, each)]
            self._holders[each] = [seen] if is_whole else [*outer, seen]
        if is_whole:
            self._last_whole = seen
        return link

    def _is_held(self, outline: Outline, landmark: Landmark) -> bool:
        """A module that has its function at a smaller depth than another had is an inner one."""
        return any(_holds(seen.outline, outline, landmark) for seen in self._holders[landmark])

    def _base_of(self, outline: Outline, landmark: Landmark) -> _Seen | None:
        """The latest dump of the same op, or of one around it."""
        holders = reversed(self._holders[landmark])
        return next((seen for seen in holders if not _holds(outline, seen.outline, landmark)), None)

    def _link_to(
        self, base: _Seen, place: Place | None, excerpt: Excerpt, outline: Outline, text: bytes
    ) -> Link:
        is_same_op = place is None or not _holds(base.outline, outline, place.landmark)
        landmarks = outline.depths | base.outline.depths if is_same_op else outline.depths
        later = {
            seen.number: (seen.place, seen.excerpt)
            for landmark in landmarks
            for seen in self._holders.get(landmark, ())
            if seen.number > base.number and seen.place and seen.place.landmark == landmark
        }
        if is_same_op and not later:
            return Link(base.excerpt, base.ops, base.excerpt.digest != excerpt.digest, not place)
        patches = tuple(later[number] for number in sorted(later))
        spliced = Spliced(base.excerpt, None if is_same_op else place, patches, excerpt)
        if not (lines := spliced.lines()):
            return Link(None, Counter(), True, not place)
        return Link(spliced, op_counts(b"\n".join(lines)), not same_ir(lines, text), not place)


def _holds(outer: Outline, inner: Outline, landmark: Landmark) -> bool:
    """Whether one dump's op is around the other's. Only modules nest in their own kind."""
    if outer.op == inner.op != MODULE:
        return False
    return outer.depths[landmark] > inner.depths[landmark]
