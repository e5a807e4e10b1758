"""The cases of a lit test, which `// -----` lines set apart."""

import re
from dataclasses import dataclass

from passbench.engine.errors import InputError

_SEPARATOR = re.compile(r"^[ \t]*// -----[ \t]*$", re.MULTILINE)
_SYMBOL = re.compile(r'^[ \t]*(?!//)[\w."]+ (?:\w+ )*(@[\w$.-]+)', re.MULTILINE)
_CODE = re.compile(r"^[ \t]*(?!//)\S", re.MULTILINE)


@dataclass(frozen=True)
class LitCase:
    """`number` counts from 1, and `line` from 0. `name` is the case's first symbol."""

    number: int
    line: int
    name: str
    text: str

    @property
    def first_code_line(self) -> int:
        """After its RUN lines and other comments."""
        code = _CODE.search(self.text)
        assert code
        return self.line + self.text.count("\n", 0, code.start())


def cases_in(text: str) -> list[LitCase]:
    """A part that has only comments is no case."""
    cases: list[LitCase] = []
    line = 0
    for part in _SEPARATOR.split(text):
        if _CODE.search(part):
            symbol = _SYMBOL.search(part)
            cases.append(LitCase(len(cases) + 1, line, symbol[1] if symbol else "", part))
        line += part.count("\n")
    return cases


def only_case(text: str, number: int, name: str) -> str:
    """Empty lines stand for those before it, so that it has the same line numbers."""
    cases = cases_in(text)
    if not 1 <= number <= len(cases):
        raise InputError(f"{name} has no case {number}. It has {len(cases)}.")
    return "\n" * cases[number - 1].line + cases[number - 1].text
