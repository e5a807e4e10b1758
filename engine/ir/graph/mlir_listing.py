"""Reads the functions of printed MLIR. An op's extent is known from the indentation alone."""

import re
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from passbench.engine.ir.graph import mlir_kinds as kinds
from passbench.engine.ir.graph.mlir_formulas import Formulas
from passbench.engine.ir.graph.mlir_lines import (
    VALUE,
    arguments_in,
    result_type,
    start_of_op,
    without_locations,
)
from passbench.engine.ir.graph.ops import Function, Op, Role
from passbench.engine.ir.structure import op_end, opens_region
from passbench.engine.ir.text import IrText, Symbol

_ALIAS_DEFINITION = re.compile(rb"^([#!][\w.]+) = (.*)", re.MULTILINE)
_GENERIC_FUNCTION = re.compile(rb'\.func"\(.*sym_name = "([^"\n]*)"')
_MODULE = re.compile(rb"^module\b.*\{$", re.MULTILINE)
_NUMBERED = re.compile(r"[%^][\w$.-]+(?:[#:]\d+)?")
_ALIAS = re.compile(r"#\w+\b(?![.<])")
_SYMBOL = re.compile(r'@("[^"]*"|[\w$.-]+)')
# The first symbol that is no device of an affinity, with those nested in it.
_PATH = re.compile(rf"(?<!<){_SYMBOL.pattern}(?:::{_SYMBOL.pattern})*")
_CAPTURE = re.compile(r"(%[\w$.#-]+) as (%[\w$.-]+)")
_CARRIED = re.compile(r"[( ](%[\w$.-]+) = (%[\w$.#-]+)")
_BRANCH = re.compile(r"(\^\w+)\(([^:]*) :")
# These lines go on with the op before them, though they are not indented further.
_CONTINUATIONS = ("}", "^", ")", "]", "cond {", "reducer(")
# A longer kernel has been lowered, and its ops no longer say what it computes.
_LONGEST_DESCRIBED_KERNEL = 400


class MlirListing:
    """A Listing."""

    def __init__(self, text: IrText) -> None:
        self._text = text
        self._aliases = {
            each[1].decode(): each[2].decode(errors="replace")
            for each in text.scan(_ALIAS_DEFINITION)
        }
        self._signatures: dict[str, list[int]] = {}
        self._ops: dict[str, list[Op]] = {}
        self._symbols: dict[tuple[str, str], str] = {}
        self.functions: dict[str, Function] = {}
        self._find_functions()

    def signatures(self, function: str) -> list[int]:
        if function not in self._signatures:
            lines = self.lines(function)
            pairs = zip(map(self.signature_of, lines), _wirings(lines), strict=True)
            self._signatures[function] = list(map(hash, pairs))
        return self._signatures[function]

    def ops(self, function: str) -> list[Op]:
        if function not in self._ops:
            # A function that dispatches itself finds no ops there.
            self._ops[function] = []
            self._ops[function] = _Reader(self, self.functions[function]).read()
        return self._ops[function]

    def lines(self, function: str) -> list[str]:
        place = self.functions[function]
        start = self._text.start_of(place.line)
        end = self._text.start_of(place.last + 1)
        lines = self._text.data[start : end - 1].decode(errors="replace").split("\n")
        return [without_locations(line).rstrip() for line in lines]

    def signature_of(self, line: str) -> int:
        return hash(self.spelled_out(_NUMBERED.sub("%", line.strip())))

    def spelled_out(self, line: str) -> str:
        """With what each alias stands for, since they are numbered too."""
        return _ALIAS.sub(lambda alias: self._aliases.get(alias[0], alias[0]), line)

    def function_called(self, symbols: list[str], caller: Function) -> str:
        """A dispatch names its executable first, and the function last."""
        kernel = symbols[0] if len(symbols) > 1 else caller.kernel
        return self._symbols.get((kernel, symbols[-1]), "")

    def _find_functions(self) -> None:
        text = self._text
        kernel = Function("", 0, 0)
        for symbol in text.symbols() or self._other_symbols():
            line = text.line(symbol.line)
            if not opens_region(line):
                continue
            last = op_end(text, symbol.line)
            if symbol.kind == "kernel":
                kernel = Function(symbol.name, symbol.line, last)
                continue
            inside = kernel.name if symbol.line < kernel.last else ""
            name = self._unique_name(symbol, inside)
            is_private = " private " in line or symbol.kind == "initializer"
            self.functions[name] = Function(name, symbol.line, last, inside, is_private)
            self._symbols.setdefault((inside, symbol.name), name)

    def _other_symbols(self) -> list[Symbol]:
        """Functions in MLIR's generic form, or else a module that holds ops itself."""
        text = self._text
        generic = [
            Symbol("function", each[1].decode(), text.line_at(each.start()))
            for each in text.scan(_GENERIC_FUNCTION)
        ]
        modules = (text.line_at(each.start()) for each in text.scan(_MODULE))
        return generic or [Symbol("function", "module", line) for line in modules]

    def _unique_name(self, symbol: Symbol, kernel: str) -> str:
        name = symbol.name.strip('"') or symbol.kind
        if not symbol.name.startswith(kernel):
            name = f"{kernel}::{name}"
        unique = name
        count = 1
        while unique in self.functions:
            count += 1
            unique = f"{name} #{count}"
        return unique


def _wirings(lines: list[str]) -> Iterator[tuple[int | None, ...]]:
    """For each line of a folded region, which of that region's own values it names, in order."""
    yield ()
    # That of the line which has opened the region.
    indent = None
    numbers: dict[str, int] = {}
    for previous, line in pairwise(lines):
        if indent is not None and line.lstrip().startswith("}") and _indent_of(line) <= indent:
            indent = indent if opens_region(line) else None
        if indent is not None:
            results, _, _ = start_of_op(line) or ([], "", "")
            for name in (*results, *(name for name, _ in arguments_in(line))):
                numbers.setdefault(name, len(numbers))
            yield tuple(map(numbers.get, VALUE.findall(line)))
            continue
        if _opens_folded_region(previous, line):
            indent = _indent_of(line)
            numbers = {name: number for number, (name, _) in enumerate(arguments_in(line))}
        yield ()


def _opens_folded_region(previous: str, line: str) -> bool:
    """A region's arguments may stand on a line of their own, after the op's."""
    if not opens_region(line) or line.lstrip().startswith(("}", "cond {")):
        return False
    parts = start_of_op(line) or start_of_op(previous)
    return bool(parts and kinds.role_of(parts[1]) is Role.OP)


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


@dataclass(frozen=True)
class _Scope:
    """`values` has the op that gives each name. `depth` is 0 in the function's own blocks."""

    values: ChainMap[str, Op]
    depth: int = 0
    is_in_loop: bool = False


class _Reader:
    """Positions count from the function's first line."""

    def __init__(self, listing: MlirListing, function: Function) -> None:
        self._listing = listing
        self._function = function
        self._lines = listing.lines(function.name)
        self._signatures = listing.signatures(function.name)
        self._indents = list(map(_indent_of, self._lines))
        self._ops: list[Op] = []
        self._formulas = Formulas()
        # What the first branch to each block passes to it.
        self._passed: dict[str, list[Op | None]] = {}

    def read(self) -> list[Op]:
        scope = _Scope(ChainMap())
        has_label = len(self._lines) > 1 and self._lines[1].lstrip().startswith("^")
        position = int(has_label)
        for number, (name, type) in enumerate(arguments_in(self._lines[position])):
            line = self._function.line + position
            argument = Op("argument", line, line, name, hash((number, type)), Role.INPUT, type)
            argument.detail = name
            argument.is_minor = kinds.is_size(type)
            scope.values[name] = argument
            self._formulas.add_argument(name, number)
            self._ops.append(argument)
        self._read_region(position + 1, len(self._lines) - 1, scope)
        return self._ops

    def _read_region(self, start: int, end: int, scope: _Scope) -> list[Op | None]:
        """Returns what it yields."""
        yielded: list[Op | None] = []
        for first, last in self._statements(start, end):
            line = self._lines[first].lstrip()
            if line.startswith("^"):
                self._enter_block(line, scope)
            elif parts := start_of_op(line):
                results, name, rest = parts
                if scope.depth and kinds.is_terminator(name):
                    yielded = [scope.values.get(value) for value in VALUE.findall(rest)]
                else:
                    self._read_op(first, last, results, name, rest, scope)
        return yielded

    def _statements(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The first and the last line of each op or label."""
        first = start
        while first < end:
            last = first
            if self._lines[first].lstrip()[:1] not in ("", "^"):
                while last + 1 < end and self._continues(first, last + 1):
                    last += 1
            yield first, last
            first = last + 1

    def _continues(self, first: int, position: int) -> bool:
        further = self._indents[position] - self._indents[first]
        if further:
            return further > 0
        return self._lines[position].startswith(_CONTINUATIONS, self._indents[position])

    def _enter_block(self, label: str, scope: _Scope) -> None:
        passed = self._passed.get(re.split(r"[(:]", label)[0], ())
        for (name, _), source in zip(arguments_in(label), passed, strict=False):
            if source:
                scope.values[name] = source

    def _read_op(
        self, first: int, last: int, results: list[str], name: str, rest: str, scope: _Scope
    ) -> None:
        offset = self._function.line
        text = self._lines[first].lstrip()
        op = Op(name, offset + first, offset + last, text, 0, kinds.role_of(name))
        op.is_in_loop = scope.is_in_loop
        if results:
            op.type = result_type(name, text, self._lines[last])
        if kinds.is_terminator(name):
            op.role = Role.OUTPUT
        has_own_ops = op.role is Role.REGION or name.startswith("flow.dispatch.")
        whole = rest if has_own_ops else " ".join([rest, *self._lines[first + 1 : last + 1]])
        names = VALUE.findall(whole)
        used = [(value, found) for value in names if (found := scope.values.get(value))]
        op.operands = [source for _, source in used]
        sources: list[Op | None] = []
        if has_own_ops:
            sources = self._read_inside(op, first, last, scope)
        else:
            op.body = self._names_inside(first, last)
            if last > first:
                op.detail = kinds.described(name, self._listing.spelled_out(text), op.body)
            self._follow_call(op, rest)
        self._sign(op, first, last)
        op.is_constant = kinds.is_constant(op)
        op.is_minor = kinds.is_minor(op)
        op.formula = self._formulas.add(op, results, rest, self._lines[first + 1 : last])
        self._ops.append(op)
        for number, value in enumerate(results):
            scope.values[value] = (sources[number] if number < len(sources) else None) or op
        if not results:
            # Whatever reads the buffer next depends on this op.
            scope.values.update(dict.fromkeys(kinds.written_by(name, whole, used), op))
            written = (source.type for value, source in used if scope.values[value] is op)
            op.type = next(written, "")
            for label, values in _BRANCH.findall(rest):
                self._passed.setdefault(label, [scope.values.get(x) for x in VALUE.findall(values)])

    def _read_inside(self, op: Op, first: int, last: int, scope: _Scope) -> list[Op | None]:
        """Returns, for a dispatch, the member that gives each of its results."""
        is_in_loop = scope.is_in_loop or kinds.is_loop(op.name)
        outer_names = {inner: outer for outer, inner in _CAPTURE.findall(op.text)}
        pairs = [*outer_names.items(), *_CARRIED.findall(op.text)]
        given = {inner: scope.values[outer] for inner, outer in pairs if outer in scope.values}
        start = len(self._ops)
        yielded: list[Op | None] = []
        regions = list(self._regions(first, last))
        # A dispatch's second region only counts its workgroups.
        for opening, closing in regions[: 1 if op.role is Role.DISPATCH else None]:
            inner = _Scope(scope.values.new_child(dict(given)), scope.depth + 1, is_in_loop)
            self._pass_operands(op, opening + 1, inner)
            entry = dict(inner.values.maps[0])
            yielded += self._read_region(opening + 1, closing, inner)
            # A buffer that was written inside stays so.
            for name, writer in inner.values.maps[0].items():
                outer = outer_names.get(name, name)
                if (
                    op.role is Role.REGION
                    and outer in scope.values
                    and writer is not entry.get(name)
                ):
                    scope.values[outer] = writer
        inside = self._ops[start:]
        if op.role is Role.DISPATCH:
            op.members = inside
            for member in inside:
                member.holder = op
            return yielded
        read = {
            source.holder or source
            for each in inside
            for source in each.operands
            if not each.holder or source.holder is not each.holder
        }
        op.operands = [each for each in op.operands if (each.holder or each) not in read]
        op.operands += filter(None, yielded)
        # What nothing reads is there for its effect.
        unread = (each for each in inside if each not in read and not each.holder)
        op.operands += [each for each in unread if not each.is_minor]
        return []

    def _pass_operands(self, op: Op, position: int, scope: _Scope) -> None:
        """A region that starts with a label gets the op's last operands as its arguments."""
        if op.role is Role.REGION and self._lines[position].lstrip().startswith("^"):
            names = [name for name, _ in arguments_in(self._lines[position])]
            values = [scope.values.get(value) for value in VALUE.findall(op.text.split("= ")[-1])]
            for name, source in zip(reversed(names), reversed(values), strict=False):
                if source:
                    scope.values[name] = source

    def _regions(self, first: int, last: int) -> Iterator[tuple[int, int]]:
        """The lines that open and close each region of an op."""
        opening = None
        for position in range(first, last + 1):
            line = self._lines[position]
            is_own = self._indents[position] <= self._indents[first] + 1
            if opening is not None and is_own and line.lstrip().startswith("}"):
                yield opening, position
                opening = None
            if opening is None and opens_region(line):
                opening = position

    def _names_inside(self, first: int, last: int) -> tuple[str, ...]:
        starts = filter(None, map(start_of_op, self._lines[first + 1 : last]))
        return tuple(name for results, name, _ in starts if results and "onstant" not in name)

    def _follow_call(self, op: Op, rest: str) -> None:
        path = _PATH.search(rest) if "@" in rest else None
        if not path:
            return
        symbols = _SYMBOL.findall(path[0])
        op.callee = self._listing.function_called(symbols, self._function)
        op.detail = op.detail or symbols[-1].strip('"')
        if op.role is Role.DISPATCH and op.callee:
            callee = self._listing.functions[op.callee]
            if callee.last - callee.line <= _LONGEST_DESCRIBED_KERNEL:
                op.members = self._listing.ops(op.callee)

    def _sign(self, op: Op, first: int, last: int) -> None:
        """A number that it takes as an operand counts as much as one in an attribute."""
        lines = self._signatures[first : (first if op.role is Role.REGION else last) + 1]
        if op.role is Role.DISPATCH and op.callee:
            lines += self._listing.signatures(op.callee)
        numbers = (each.signature for each in op.operands if kinds.is_literal(each))
        op.signature = hash((*lines, *numbers))
