"""Searches IR for plain text or for a regular expression. The case of ASCII letters is ignored."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import regex

from passbench.engine.errors import InputError
from passbench.engine.ir.text import IrText, Position

# Some patterns take exponential time, and the window waits for a search.
_SECONDS = 2.0
_SECONDS_FOR_A_LINE = 0.01


@dataclass(frozen=True)
class Needle:
    """Its methods raise InputError for a pattern that is not valid, or that takes too long."""

    text: str = ""
    is_regex: bool = False

    def __bool__(self) -> bool:
        return bool(self.text)

    def count(self, ir: IrText) -> int:
        if not self:
            return 0
        if not self.is_regex:
            return ir.lower_case.count(self.text.encode().lower())
        return sum(1 for _ in self._matches(ir))

    def find(
        self, ir: IrText, start: Position, backward: bool = False
    ) -> tuple[Position, Position] | None:
        """The first match from `start` on, or the last one that starts before it."""
        if not self or not len(ir):
            return None
        offset = ir.offset_of(start)
        if not self.is_regex:
            span = self._find_text(ir, offset, backward)
        elif backward:
            span = max((each for each in self._matches(ir) if each[0] < offset), default=None)
        else:
            span = next(self._matches(ir, offset), None)
        return (ir.position_at(span[0]), ir.position_at(span[1])) if span else None

    def spans_in(self, line: str) -> list[tuple[int, int]]:
        """For painting, so it gives up on a pattern instead of raising."""
        data = line.encode()
        try:
            found = self._pattern.finditer(data, timeout=_SECONDS_FOR_A_LINE) if self else ()
            spans = [match.span() for match in found if match[0]]
        except (InputError, TimeoutError):
            return []
        if line.isascii():
            return spans
        return [(_characters(data[:start]), _characters(data[:end])) for start, end in spans]

    @cached_property
    def _pattern(self) -> Any:
        source = self.text if self.is_regex else regex.escape(self.text)
        with _explained():
            return regex.compile(source.encode(), regex.IGNORECASE | regex.MULTILINE)

    def _find_text(self, ir: IrText, offset: int, backward: bool) -> tuple[int, int] | None:
        key = self.text.encode().lower()
        if backward:
            found = ir.lower_case.rfind(key, 0, offset + len(key) - 1)
        else:
            found = ir.lower_case.find(key, offset)
        return (found, found + len(key)) if found >= 0 else None

    def _matches(self, ir: IrText, offset: int = 0) -> Iterator[tuple[int, int]]:
        """An empty match does not count."""
        with _explained():
            for match in self._pattern.finditer(ir.data, offset, concurrent=True, timeout=_SECONDS):
                if match.end() > match.start():
                    yield match.span()


def _characters(data: bytes) -> int:
    return len(data.decode(errors="ignore"))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except regex.error as error:
        raise InputError(f"Not a valid pattern: {error}") from error
    except TimeoutError as error:
        raise InputError("This pattern takes too long") from error
