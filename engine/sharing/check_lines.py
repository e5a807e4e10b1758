"""Writes FileCheck's lines for a text of MLIR, with a variable for each name that may change."""

import re
from bisect import bisect_left

from passbench.engine.ir.names import defines_value

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[%^#][\w$.-]+')
_ALIAS_DEFINITION = re.compile(r"(#[\w$.-]+) = ")
_NAME_PATTERN = "[a-zA-Z0-9_$.-]+"


def check_lines(expected: str, without_pass: str) -> list[str]:
    """Every line must follow the last, so that any op that comes or goes fails the test."""
    lines = [line.strip() for line in expected.partition("\n{-#")[0].split("\n") if line.strip()]
    others = sorted(_without_names(line.strip()) for line in without_pass.split("\n"))
    variables, checks = _Variables(), []
    indents = [len(line) - len(line.lstrip()) for line in expected.split("\n") if line.strip()]
    for number, line in enumerate(lines):
        pattern = variables.pattern_for(line)
        # FileCheck takes a part of a line for a match.
        if _starts_a_longer_line(_without_names(line), others):
            pattern += "{{$}}"
        prefix = "// CHECK-NEXT:" if number else "//      CHECK:"
        checks.append(f"{prefix} {' ' * indents[number]}{pattern}")
    return checks


class _Variables:
    def __init__(self) -> None:
        self._by_name: dict[str, str] = {}
        self._taken: set[str] = set()

    def pattern_for(self, line: str) -> str:
        """Its definitions take effect from left to right, as FileCheck's do."""
        pieces, done = [], 0
        for token in _TOKEN.finditer(line):
            name = token[0]
            if (name[0] == "%" and defines_value(line, *token.span())) or (
                name[0] == "#" and not token.start() and _ALIAS_DEFINITION.match(line)
            ):
                piece = self._define(name)
            elif name in self._by_name:
                piece = f"{name[0]}[[{self._by_name[name]}]]"
            else:
                continue
            pieces += [_literal(line[done : token.start()]), piece]
            done = token.end()
        return "".join([*pieces, _literal(line[done:])])

    def _define(self, name: str) -> str:
        stem = re.sub(r"\W", "_", name[1:]).upper()
        stem = stem if stem[0].isalpha() else f"V{stem}"
        # A name that a sibling region uses again gets a variable of its own.
        variable, count = stem, 1
        while variable in self._taken:
            count += 1
            variable = f"{stem}_{count}"
        self._taken.add(variable)
        self._by_name[name] = variable
        return f"{name[0]}[[{variable}:{_NAME_PATTERN}]]"


def _literal(text: str) -> str:
    """Two brackets would start a variable or a regular expression, and the prefix a directive."""
    return re.sub(r"\[\[+|\{\{+|(?<=CHEC)K", lambda run: f"{{{{{re.escape(run[0])}}}}}", text)


def _without_names(line: str) -> str:
    return _TOKEN.sub(lambda token: token[0] if token[0][0] == '"' else token[0][0], line)


def _starts_a_longer_line(line: str, sorted_lines: list[str]) -> bool:
    index = bisect_left(sorted_lines, line + "\0")
    return index < len(sorted_lines) and sorted_lines[index].startswith(line)
