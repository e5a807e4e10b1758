"""Writes FileCheck's lines for a text of MLIR as upstream does: labels, and short captures."""

import re
from collections import Counter
from dataclasses import dataclass

from passbench.engine.ir.diff import diff_texts
from passbench.engine.ir.names import defines_value
from passbench.engine.ir.pairing import op_of
from passbench.engine.ir.text import NO_LINE, IrText

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[%^#][\w$.-]+')
_ALIAS_DEFINITION = re.compile(r"(#[\w$.-]+) = ")
_SYMBOL = r'@(?:"(?:[^"\\]|\\.)*"|[\w$.-]+)'
_LABEL = re.compile(rf"\w+\.(?:func|executable)(?: \w+)* {_SYMBOL}(?:\(| \{{)")
_DEFINES_SYMBOL = re.compile(rf"[\w.]+(?: \w+)* {_SYMBOL}[( ]")
_NEXT_ARGUMENT = re.compile(r"(?<=,) (?=%\[\[\w+:|%\{\{)")
# An alias that the pass leaves alone is cut here. A target has a thousand characters of features.
_LONGEST_ALIAS = 100
_LONGEST_NUMBERED_STEM = 10
_PREFIX_WIDTH = len("CHECK-LABEL")


def check_lines(expected: str, without_pass: str) -> list[str]:
    """Each function or kernel has a label, and each line after that must follow the last.

    So any op that comes or goes fails the test.
    """
    indented = _lines_of(expected)
    lines = [line.strip() for line in indented]
    others = [line.strip() for line in _lines_of(without_pass)]
    labels = _labels(lines)
    old_lines = _old_lines(lines, others)
    lost = _lost_around_labels(lines, others, labels)
    variables = _Variables()
    rests = []
    for number, line in enumerate(lines):
        if number in labels:
            variables.start_scope()
        old = old_lines.get(number)
        if old is None and _ALIAS_DEFINITION.match(line) and len(line) > _LONGEST_ALIAS:
            line = line[: line.find("<") + 1 or _LONGEST_ALIAS]
        rest = line[len(labels.get(number, "")) :]
        is_strict = old is not None and _loosely_matches(line, old)
        pieces = variables.pieces_of(rest, is_strict=is_strict)
        if is_strict and not _without_names(old or "").startswith(_without_names(line)):
            pieces.insert(0, "{{^ *}}")
        rests.append(pieces)
    checks = []
    for number, pieces in enumerate(rests):
        indent = indented[number].removesuffix(lines[number])
        pattern = "".join(map(str, pieces))
        if number in lost:
            checks.append(_directive("CHECK-NOT", indent + _any_names(lost[number])))
        if number in labels:
            checks += ["", _directive("CHECK-LABEL", indent + _literal(labels[number]))]
            arguments = filter(None, _NEXT_ARGUMENT.split(pattern))
            checks += (_directive("CHECK-SAME", f"{indent}    {each}") for each in arguments)
        else:
            checks.append(_directive("CHECK-NEXT" if number else "CHECK", indent + pattern))
    if len(lines) in lost:
        checks.append(_directive("CHECK-NOT", _any_names(lost[len(lines)])))
    return checks


@dataclass
class _Capture:
    """The place where a variable is defined. One that is never used needs no name."""

    variable: str
    regex: str
    is_used: bool = False

    def __str__(self) -> str:
        return f"[[{self.variable}:{self.regex}]]" if self.is_used else f"{{{{{self.regex}}}}}"


class _Variables:
    def __init__(self) -> None:
        self._by_name: dict[str, _Capture] = {}
        self._owners: dict[str, str] = {}

    def start_scope(self) -> None:
        """A function sees no values from outside. An alias's variable has a $, and stays."""
        self._by_name = {name: each for name, each in self._by_name.items() if name[0] == "#"}
        self._owners = {each.variable: name for name, each in self._by_name.items()}

    def pieces_of(self, line: str, *, is_strict: bool) -> list[str | _Capture]:
        """Its definitions take effect from left to right, as FileCheck's do.

        If it `is_strict`, it does not match a line that has more at its end or in a capture.
        """
        tokens = list(_TOKEN.finditer(line))
        definitions = [token for token in tokens if _is_definition(token)]
        pieces: list[str | _Capture] = []
        seen: set[str] = set()
        done = 0
        for token in tokens:
            name = token[0]
            piece: str | _Capture
            if token in definitions:
                # Several of `.+` in a line would make a search take exponential time.
                is_loose = len(definitions) == 1 and token.start() == 0 and not is_strict
                regex = "[^:]+" if _has_type(token) else ".+" if is_loose else "[^ ]+"
                piece = self._define(name, line, regex, is_second=name in seen)
            elif capture := self._by_name.get(name):
                capture.is_used = True
                piece = f"[[{capture.variable}]]"
            else:
                continue
            seen.add(name)
            pieces += [_literal(line[done : token.start()]) + name[0], piece]
            done = token.end()
        return [*pieces, _literal(line[done:]), "{{$}}" if is_strict else ""]

    def _define(self, name: str, line: str, regex: str, *, is_second: bool) -> _Capture:
        """A name that a sibling region uses again has the same variable again."""
        stem = _stem_of(name, line)
        variable, count = stem, 0
        while variable in self._owners and (self._owners[variable] != name or is_second):
            count += 1
            variable = f"{stem}_{count}"
        self._owners[variable] = name
        self._by_name[name] = _Capture(variable, regex)
        return self._by_name[name]


def _stem_of(name: str, line: str) -> str:
    """A value that has only a number is named after its op."""
    word = name[1:]
    if word[0].isdigit():
        word = op_of(line).rstrip('"').rpartition(".")[2] if line.startswith("%") else "arg"
    stem = re.sub(r"\W", "_", word, flags=re.ASCII).upper()
    if len(stem) > _LONGEST_NUMBERED_STEM:
        # A constant is named after its value.
        stem = re.sub(r"_?\d.*", "", stem)
    stem = stem if stem[:1].isalpha() else f"V{stem}"
    return f"${stem}" if name[0] == "#" else stem


def _is_definition(token: re.Match[str]) -> bool:
    if token[0][0] == "#":
        return not token.start() and bool(_ALIAS_DEFINITION.match(token.string))
    return token[0][0] == "%" and defines_value(token.string, *token.span())


def _has_type(token: re.Match[str]) -> bool:
    return token.string.startswith(": ", token.end())


def _lines_of(text: str) -> list[str]:
    return [line.rstrip() for line in text.partition("\n{-#")[0].split("\n") if line.strip()]


def _labels(lines: list[str]) -> dict[int, str]:
    """By line. FileCheck looks for the labels first, so no other line may have their text."""
    found = {number: label[0] for number, line in enumerate(lines) if (label := _LABEL.match(line))}
    counts = Counter(label[0] for line in lines if "@" in line for label in _LABEL.finditer(line))
    return {number: label for number, label in found.items() if counts[label] == 1}


def _old_lines(lines: list[str], others: list[str]) -> dict[int, str]:
    """For each line that the pass has changed, the one that stood there. A new line has ""."""
    diff = diff_texts(*(IrText("\n".join(side).encode()) for side in (others, lines)))
    rows = zip(diff.left[diff.changed].tolist(), diff.right[diff.changed].tolist(), strict=True)
    return {new: "" if old == NO_LINE else others[old] for old, new in rows if new != NO_LINE}


def _loosely_matches(line: str, old: str) -> bool:
    """Whether the old line only has more at its start or its end."""
    line, old = _without_names(line), _without_names(old)
    return line != old and line.removeprefix("%") in old


def _lost_around_labels(
    lines: list[str], others: list[str], labels: dict[int, str]
) -> dict[int, str]:
    """A label skips whatever is before it, such as a function that the pass should have removed.

    For the line of each such label, and for the end of the text, it has the first line to go.
    """
    plain = [*map(_without_names, lines)]
    plain_others = [*map(_without_names, others)]
    starts = sorted({0, *labels, len(lines)})
    lost = {}
    # Where the last block has ended in `others`, if it is there at all.
    position: int | None = 0
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        block = plain[start:end]
        found = _index_of(block, plain_others, position or 0) if block else len(others)
        if found is not None and position is not None and found > position:
            lost[start] = others[position]
        position = None if found is None else found + len(block)
    return lost


def _index_of(block: list[str], lines: list[str], start: int) -> int | None:
    places = (n for n in range(start, len(lines)) if lines[n] == block[0])
    return next((n for n in places if lines[n : n + len(block)] == block), None)


def _directive(prefix: str, pattern: str) -> str:
    return f"// {prefix:>{_PREFIX_WIDTH}}: {pattern}"


def _any_names(line: str) -> str:
    """A pattern for the line, which is only its start if that defines a symbol."""
    if symbol := _DEFINES_SYMBOL.match(line):
        return _literal(symbol[0].rstrip())
    return re.sub(r"(?<=[%^])[\w$.-]+", "{{[^ ]+}}", _literal(line))


def _literal(text: str) -> str:
    """Two brackets would start a variable or a regular expression, and the prefix a directive."""
    return re.sub(r"\[\[+|\{\{+|(?<=CHEC)K", lambda run: f"{{{{{re.escape(run[0])}}}}}", text)


def _without_names(line: str) -> str:
    return _TOKEN.sub(lambda token: token[0] if token[0][0] == '"' else token[0][0], line)
