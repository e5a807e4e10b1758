"""What one line of printed MLIR says of its op."""

import re

VALUE = re.compile(r"%[\w$.-]+(?:#\d+)?")
_START = re.compile(
    r'\s*(?:(?P<results>%[^=(]*) = )?"?(?P<name>[\w.$]+)"?(?: "(?P<operator>[\w.]+)"(?=\())?'
)
_RESULT = re.compile(r"(%[\w$.-]+)(?::(\d+))?")
_TYPE = (
    r"(?:tensor|memref|vector)<(?:complex<\w+>|[^<>,])*|!torch\.v?tensor<\[[^\]]*\],\w+"
    r"|![\w.]+(?:<!?[\w.]+>)?|(?:index|[su]?i\d+|b?f\d+\w*)\b"
)
_TYPES = re.compile(_TYPE)
_RESULT_TYPE = re.compile(rf" (?:->|into|to|=>(?= !stream\.resource)) \(?(?:%\S+ as )?({_TYPE})")
_TORCH_TENSOR = re.compile(r"!torch\.v?tensor<\[(.*)\],(\w+)")
# The only type that these print is an operand's.
_GIVES_AN_ELEMENT = re.compile(r"(tensor\.extract|(memref|affine)\.load)$")
_LOCATION = re.compile(r" loc\((?:#\w+|unknown|\"[^\"]*\"[\d:]*)\)| loc\(.*\)$| +// [^\"]*$")


def without_locations(line: str) -> str:
    """Nor a comment, such as that which lists a block's predecessors."""
    return _LOCATION.sub("", line) if " loc(" in line or " // " in line else line


def start_of_op(line: str) -> tuple[list[str], str, str] | None:
    """The names of its results, its own name, and the rest of the line."""
    found = _START.match(line)
    if not found:
        return None
    results = []
    for name, count in _RESULT.findall(found["results"] or ""):
        results += [f"{name}#{number}" for number in range(int(count))] if count else [name]
    name = found["name"]
    if name == "torch.operator" and found["operator"]:
        name = found["operator"]
    return results, name, line[found.end() :]


def result_type(name: str, first: str, last: str) -> str:
    """That of the first result, from an op's first and last lines. A tensor's is like `1x8xf32`."""
    if _GIVES_AN_ELEMENT.match(name):
        return ""
    for line in (first, last):
        if types := _RESULT_TYPE.findall(line):
            return _short(types[-1])
    for line in (last, first):
        _, colon, after = line.partition(" => !")[0].rpartition(" : ")
        if colon and (types := _TYPES.findall(after)):
            return _short(types[0 if " from " in after else -1])
    return "stream.timepoint" if last.endswith("!stream.timepoint") else ""


def arguments_in(line: str) -> list[tuple[str, str]]:
    """The name and the type of each argument of a function or a block."""
    found = re.findall(rf"(%[\w$.-]+): ({_TYPE})?", line)
    return [(name, _short(type)) for name, type in found]


def _short(type: str) -> str:
    if torch := _TORCH_TENSOR.match(type):
        sizes = [size for size in torch[1].split(",") if size]
        return "x".join([*sizes, torch[2]]) if sizes else f"tensor<{torch[2]}>"
    if type.startswith("!") or "<" not in type:
        return type.removeprefix("!")
    kind, _, inside = type.partition("<")
    return inside if kind == "tensor" and inside[:1] in "?0123456789" else f"{kind}<{inside}>"
