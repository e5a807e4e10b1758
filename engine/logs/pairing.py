"""Turns a log's dumps into steps, each with the IR before and after it."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

from passbench.engine.compiler.diagnostics import Diagnostic
from passbench.engine.ir.text import IrSource, read_ir
from passbench.engine.logs.dumps import Dump, Excerpt, Header, digest_of
from passbench.engine.logs.history import History, Link
from passbench.engine.logs.outline import MODULE, Outline, op_counts
from passbench.engine.logs.steps import LoggedStep
from passbench.engine.trace.results import State

_MESSAGE = re.compile(r"^(?:(.*?):\s)?(error|warning|remark): (.*)$", re.MULTILINE)
# If this many dumps in a row are from before a pass, the log has none from after.
_DUMPS_TO_LOOK_AT = 8
# Dumps from before their passes wait for one of the whole module, or else for this many others.
_MOST_WAITING = 2000
_CUT_OFF = Diagnostic("warning", "The log ends in the middle of this dump.")
_NO_RESULT = Diagnostic("note", "The log does not show what this pass gave.")
_NEVER_ENDED = Diagnostic("error", "The log ends while this pass runs.")


@dataclass(frozen=True)
class _Dump:
    """A dump without its text. `said` is what its pass has printed."""

    header: Header
    excerpt: Excerpt
    outline: Outline
    ops: Counter[str]
    said: tuple[Diagnostic, ...] = ()

    @staticmethod
    def of(dump: Dump) -> "_Dump":
        said = (_CUT_OFF,) if dump.is_cut_off else ()
        return _Dump(dump.header, dump.excerpt, Outline.of(dump.text), op_counts(dump.text), said)

    def with_output(self, output: str) -> "_Dump":
        return replace(self, said=(*self.said, *_diagnostics_in(output))) if output else self


def steps_of(dumps: Iterable[Dump | str]) -> Iterator[LoggedStep]:
    """`dumps` are as `dumps_in` gives them."""
    rest, first = iter(dumps), []
    for dump in rest:
        first.append(dump)
        if isinstance(dump, Dump) and dump.header.is_after and not dump.header.failed:
            return _from_dumps_after(chain(first, rest))
        if len(first) == _DUMPS_TO_LOOK_AT:
            break
    if all(isinstance(dump, str) or dump.header.is_after for dump in first):
        return _from_dumps_after(chain(first, rest))
    return _from_dumps_before(chain(first, rest))


def _from_dumps_after(dumps: Iterable[Dump | str]) -> Iterator[LoggedStep]:
    """Any dumps from before a pass only bring the history up to date."""
    history, steps = History(), _Steps()
    last: LoggedStep | None = None
    running: _Dump | None = None
    output = ""
    for dump in dumps:
        output = "\n".join(filter(None, (output, dump if isinstance(dump, str) else dump.output)))
        if isinstance(dump, str):
            continue
        seen = _Dump.of(dump)
        link = history.add(seen.excerpt, seen.outline, seen.ops, dump.text)
        running = None if dump.header.is_after else seen
        if dump.header.is_after:
            # The last step waits, since the output at the end of the log is its own too.
            yield from [last] if last else ()
            seen, output = seen.with_output(output), ""
            last = steps.make(seen, link, (link.ir, link.ops), (seen.excerpt, seen.ops))
    if last:
        said = () if running else _diagnostics_in(output)
        yield replace(last, diagnostics=(*last.diagnostics, *said))
    if running:
        yield steps.unfinished(running.with_output(output), _NEVER_ENDED)


def _from_dumps_before(dumps: Iterable[Dump | str]) -> Iterator[LoggedStep]:
    """What a pass gave is what a later one took, so the dumps are linked from last to first."""
    steps = _Steps()
    waiting: list[_Dump] = []
    top_depths: dict[tuple[bytes, bytes], int] = {}
    for dump in dumps:
        if waiting:
            waiting[-1] = waiting[-1].with_output(dump if isinstance(dump, str) else dump.output)
        if isinstance(dump, str):
            continue
        waiting.append(seen := _Dump.of(dump))
        depths = seen.outline.depths.items()
        is_inner = any(top_depths.get(landmark, 0) > depth for landmark, depth in depths)
        if is_whole := seen.outline.op == MODULE and not is_inner:
            top_depths = seen.outline.depths
        if is_whole or (len(waiting) > _MOST_WAITING and not top_depths):
            yield from _linked_backward(waiting, steps, len(waiting) - 1)
            waiting = waiting[-1:]
    yield from _linked_backward(waiting, steps, len(waiting))


def _linked_backward(dumps: list[_Dump], steps: "_Steps", count: int) -> Iterator[LoggedStep]:
    """The steps of the first `count` dumps."""
    history = History()
    links = [history.add(d.excerpt, d.outline, d.ops, d.excerpt.read()) for d in reversed(dumps)]
    for number, (dump, link) in enumerate(zip(dumps[:count], reversed(links), strict=False)):
        if dump.header.is_after:
            continue
        # `--mlir-print-ir-after-failure` adds a dump from after the pass that fails.
        following = dumps[number + 1].header if number + 1 < len(dumps) else None
        if following and following.failed:
            dump = replace(dump, header=replace(dump.header, failed=True))
        if link.ir:
            yield steps.make(dump, link, (dump.excerpt, dump.ops), (link.ir, link.ops))
        else:
            yield steps.unfinished(dump, _NO_RESULT)


class _Steps:
    """Names the steps, and keeps count of the whole program's ops."""

    def __init__(self) -> None:
        self._runs: Counter[str] = Counter()
        self._ops: dict[str, int] = {}
        self._knows_whole = False

    def make(
        self,
        dump: _Dump,
        link: Link,
        before: tuple[IrSource | None, Counter[str]],
        after: tuple[IrSource, Counter[str]],
    ) -> LoggedStep:
        (old, old_ops), (new, new_ops) = before, after
        self._knows_whole |= link.is_whole
        ops = dict(new_ops)
        if self._knows_whole and not link.is_whole:
            ops = dict(Counter(self._ops) + new_ops - old_ops) if old else self._ops
        # Most steps change nothing, and then share these.
        self._ops = self._ops if ops == self._ops else ops
        state = State.CHANGED if link.differs else State.UNCHANGED
        if not link.differs:
            old = new = dump.excerpt
        step = self._step(dump, link.is_whole, state, old, new)
        return replace(step, op_change=new_ops.total() - old_ops.total() if old else 0)

    def unfinished(self, dump: _Dump, why: Diagnostic) -> LoggedStep:
        said = (*dump.said, why)
        failed = dump.header.failed or any(each.severity == "error" for each in said)
        dump = replace(dump, header=replace(dump.header, failed=failed), said=said)
        is_whole = dump.outline.op == MODULE
        return self._step(dump, is_whole, State.UNCHANGED, dump.excerpt, dump.excerpt)

    def _step(
        self, dump: _Dump, is_whole: bool, state: State, before: IrSource | None, after: IrSource
    ) -> LoggedStep:
        header, said = dump.header, dump.said
        self._runs[header.name] += 1
        runs = self._runs[header.name]
        if header.failed and not any(each.severity == "error" for each in said):
            said = (Diagnostic("error", "The pass failed."), *said)
        return LoggedStep(
            f"log/{header.name}" + (f".{runs}" if runs > 1 else ""),
            sys.intern(header.name),
            State.FAILED if header.failed else state,
            before,
            after,
            after.digest if isinstance(after, Excerpt) else digest_of(read_ir(after)),
            self._ops,
            scope="" if is_whole else sys.intern(dump.outline.title),
            options=sys.intern(header.options),
            diagnostics=said,
        )


def _diagnostics_in(output: str) -> tuple[Diagnostic, ...]:
    found = [
        Diagnostic(severity, message, output, location)
        for location, severity, message in _MESSAGE.findall(output)
    ]
    if output and not found:
        return (Diagnostic("note", output.partition("\n")[0], output),)
    return tuple(found)
