"""Colours Python in an editor, with the theme's colours for IR."""

import builtins
import keyword
import re
from collections.abc import Iterator

from PySide6.QtGui import QSyntaxHighlighter

from passbench.ui.widgets.theme import current_theme

# A line's state is the index of the quotes of a string that it leaves open, or else -1.
_LONG_QUOTES = ('"""', "'''")
_TOKEN = re.compile(
    rf"""(?P<comment>\#.*)
    |(?:\b[rRbBfFuU]{{1,2}})?(?:(?P<long_string>"{{3}}|'{{3}})
        |(?P<string>"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?))
    |(?P<attribute>^\s*@[\w.]+)
    |(?P<number>\b\d[\w.]*)
    |(?P<op>\b(?:{"|".join(keyword.kwlist)})\b)
    |(?P<symbol>(?:(?<=\bdef\ )|(?<=\bclass\ ))\w+)
    |(?P<type>(?<!\.)\b(?:{"|".join(dir(builtins))})\b)
    |\w+""",
    re.VERBOSE,
)


class PythonColours(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        colours = current_theme().tokens
        for start, end, kind in self._tokens(text):
            # Qt counts in units of UTF-16.
            first, last = (len(text[:index].encode("utf-16-le")) // 2 for index in (start, end))
            self.setFormat(first, last - first, colours[kind])

    def _tokens(self, text: str) -> Iterator[tuple[int, int, str]]:
        self.setCurrentBlockState(-1)
        done = 0
        if (state := self.previousBlockState()) >= 0:
            done = self._string_end(text, 0, _LONG_QUOTES[state])
            yield 0, done, "string"
        while token := _TOKEN.search(text, done):
            done = token.end()
            if token["long_string"]:
                done = self._string_end(text, done, token["long_string"])
                yield token.start(), done, "string"
            elif token.lastgroup:
                yield token.start(), done, token.lastgroup

    def _string_end(self, text: str, start: int, quotes: str) -> int:
        if closed := re.compile(rf"(?:[^\\]|\\.)*?{quotes}").match(text, start):
            return closed.end()
        self.setCurrentBlockState(_LONG_QUOTES.index(quotes))
        return len(text)
