"""Reads the graph and the functions of a model in ONNX's text syntax."""

import re

from passbench.engine.ir.graph.ops import Function, Op, Role
from passbench.engine.ir.text import IrText

_STRING = r'"(?:[^"\\]|\\.)*"'
_NAME = rf"{_STRING}|[\w.]+"
_NAMES = re.compile(_NAME)
_NODE = re.compile(
    rf" +(?:\[(?P<label>{_STRING}|[^\]]*)\] )?(?P<results>(?:{_STRING}|[\w, ])*)= (?P<name>[\w.:]+)"
)
_OPERANDS = re.compile(rf"\(((?:{_STRING}|[^()])*)\)(?: <\w+: graph = .*)?$")
_DECLARED = re.compile(rf"(\w+)(?:\[([^\]]*)\])? ({_NAME})( =)?")
_HEADER = re.compile(rf"({_NAME}) .*=> ")
_NODE_LINE = re.compile(r"   [^ }<]")


def is_onnx(text: IrText) -> bool:
    return bool(re.match(rb"<\s+ir_version", text.data))


class OnnxListing:
    """A Listing. The bodies of If, Loop and Scan are folded."""

    def __init__(self, text: IrText) -> None:
        self._lines = text.lines()
        self._ops: dict[str, list[Op]] = {}
        self.functions: dict[str, Function] = {}
        name = ""
        first = 0
        for number, line in enumerate(self._lines):
            if header := _HEADER.match(line):
                name = header[1].strip('"')
                first = number
            elif line == "}":
                is_private = bool(self.functions)
                self.functions[name] = Function(name, first, number, is_private=is_private)

    def signatures(self, function: str) -> list[int]:
        return [op.signature for op in self.ops(function)]

    def ops(self, function: str) -> list[Op]:
        if function not in self._ops:
            self._ops[function] = self._read(self.functions[function])
        return self._ops[function]

    def _read(self, function: Function) -> list[Op]:
        lines = self._lines
        starts = [n for n in range(function.line, function.last) if _NODE_LINE.match(lines[n])]
        types: dict[str, str] = {}
        weights: dict[str, Op] = {}
        for number in range(function.line, min(starts, default=function.last)):
            for element, sizes, name, has_value in _DECLARED.findall(lines[number]):
                types[name] = "x".join([*filter(None, sizes.split(",")), element])
                if has_value:
                    weights[name] = _weight(name, types[name], number, lines[number])
        inputs, _, outputs = lines[function.line].partition(" => ")
        values = dict(weights)
        for name in _names_listed(inputs.partition("(")[2]):
            values.setdefault(name, _end(Role.INPUT, name, types.get(name, ""), function.line))
        ops = list(values.values())
        for first, following in zip(starts, [*starts[1:], function.last], strict=False):
            if node := _NODE.match(lines[first]):
                op = self._node(node, first, following - 1, values)
                results = _NAMES.findall(node["results"])
                op.type = next((types[name] for name in results if name in types), "")
                values |= dict.fromkeys(results, op)
                ops.append(op)
        for name in _names_listed(outputs):
            output = _end(Role.OUTPUT, name, "", function.line)
            output.operands = [values[name]] if name in values else []
            ops.append(output)
        return ops

    def _node(self, node: re.Match[str], first: int, last: int, values: dict[str, Op]) -> Op:
        name = node["name"]
        rest = node.string[node.end() :]
        inside = self._lines[first + 1 : last + 1]
        listed = _OPERANDS.search(rest)
        used = _NAMES.findall(" ".join([listed[1] if listed else "", *inside]))
        body = tuple(each["name"] for each in map(_NODE.match, inside) if each)
        attributes = rest[: listed.start()] if listed else rest
        op = Op(name, first, last, node.string.strip(), hash((name, attributes, body)), body=body)
        op.detail = (node["label"] or "").strip('"') or ", ".join(dict.fromkeys(body))
        op.operands = [values[each] for each in dict.fromkeys(used) if each in values]
        op.is_constant = op.is_minor = name == "Constant"
        function = name.rpartition(".")[2]
        op.callee = function if "." in name and function in self.functions else ""
        return op


def _names_listed(text: str) -> list[str]:
    """Each may follow its type."""
    return re.findall(rf"({_NAME})(?=, |\)(?: *\{{)? *$)", text)


def _weight(name: str, type: str, line: int, text: str) -> Op:
    op = Op("initializer", line, line, text.strip(" <>,"), hash(name), type=type)
    op.detail = name.strip('"')
    op.is_constant = op.is_minor = True
    return op


def _end(role: Role, name: str, type: str, line: int) -> Op:
    kind = "argument" if role is Role.INPUT else "return"
    return Op(kind, line, line, name, hash((kind, name)), role, type, name.strip('"'))
