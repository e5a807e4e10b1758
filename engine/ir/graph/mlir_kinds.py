"""What the graph makes of each kind of MLIR op: which it opens, and which it leaves out."""

import re
from collections.abc import Sequence
from functools import cache

from passbench.engine.ir.graph.ops import Op, Role

_DISPATCH = re.compile(r"(flow|stream\.\w+|hal\.command_buffer)\.dispatch(\.region|\.workgroups)?")
_LOOP = re.compile(
    r"(scf|affine)\.(for|forall|while|parallel)|stablehlo\.while|tosa\.while_loop|torch\.prim\.Loop"
)
_OTHER_REGION = re.compile(
    r"(scf|affine|stablehlo)\.(if|case|index_switch|execute_region|forall\.in_parallel)"
    r"|tosa\.cond_if|torch\.prim\.If|stream\.\w+\.(execute|concurrent|serial)|hal\.device\.memoize"
)
_TERMINATOR = re.compile(r"(.*\.)?(return|yield|condition|Return|ReturnValue)")
_CONSTANT = re.compile(
    r".*[._]([cC]onstant|const|const_shape|literal|null|undef|poison|zero|addressof)(\..*)?"
    r"|util\.global\.load|vm\.global\.load\..*|tensor\.empty|flow\.tensor\.empty"
)
_BOOKKEEPING = re.compile(
    r"torch\.prim\.(List|Tuple)Construct|torch_c\..*|tensor\.cast|torch\.tensor_static_info_cast"
    r"|.*\.(compute_barrier\.\w+|tie_shape|unrealized_conversion_cast|bind_symbolic_shape)"
    r"|.*\.(assert|assume_alignment|dim|br|cond_br|dealloca|retain|release|discard\.refs)"
    r"|stream\.(timepoint\.\w+|resource\.subview)|util\.assume\.int"
    r"|affine\.(apply|min|max|(de)?linearize_index)"
)
_FILL = re.compile(r".*\.(fill|splat|broadcast_in_dim|broadcast)")
_READS_DATA = re.compile(r".*(load|extract|call|reduction|item|_read).*")
_SIZE = re.compile(r"index|torch\.(int|none|list<\w+>)|hal\.(fence|device)|stream\.timepoint")
_NUMBER = re.compile(r"[su]?i\d+|b?f\d+\w*|torch\.(float|bool|number|str)")
_WRITES = re.compile(r".*(store|write|copy|fill|command_buffer\.)")
_BUFFER = re.compile(r"memref|.*(resource|command_buffer)")
# Inside a kernel, these only bring its operands in and its results out.
_BINDING = re.compile(r".*(dispatch\.tensor\.|\.subspan|_buffer$|call$)")


@cache
def role_of(name: str) -> Role:
    if _DISPATCH.fullmatch(name):
        return Role.DISPATCH
    return Role.REGION if is_loop(name) or _OTHER_REGION.fullmatch(name) else Role.OP


def is_loop(name: str) -> bool:
    return bool(_LOOP.fullmatch(name))


@cache
def is_terminator(name: str) -> bool:
    return bool(_TERMINATOR.fullmatch(name))


def is_size(type: str) -> bool:
    """Or a fence, or anything else that holds no data."""
    return bool(_SIZE.fullmatch(type))


def is_binding(op: Op) -> bool:
    return bool(_BINDING.match(op.name))


def is_constant(op: Op) -> bool:
    """A slice of a weight counts as one, and so does a tensor that is filled with one number."""
    if op.role is not Role.OP:
        return False
    if _CONSTANT.fullmatch(op.name) and not op.name.startswith("hal."):
        return True
    is_derived = op.is_view or _FILL.fullmatch(op.name) or op.name.endswith("ListConstruct")
    return bool(is_derived and op.type) and all(each.is_constant for each in op.operands)


def is_literal(op: Op) -> bool:
    """A constant number, or a list of them."""
    return op.is_constant and (is_size(op.type) or bool(_NUMBER.fullmatch(op.type)) or not op.type)


def is_minor(op: Op) -> bool:
    if op.role is not Role.OP:
        return False
    if op.is_constant or is_size(op.type) or _BOOKKEEPING.fullmatch(op.name):
        return True
    if not _NUMBER.fullmatch(op.type):
        return False
    if op.name.startswith("hal."):
        return True
    return not _READS_DATA.fullmatch(op.name) and all(each.is_minor for each in op.operands)


def written_by(name: str, text: str, used: Sequence[tuple[str, Op]]) -> list[str]:
    """The buffers that an op without results writes, among the `used` values."""
    if marked := re.findall(r"\b(?:wo |rw |outs\()(%[\w$.#-]+)", text):
        return marked
    if not _WRITES.match(name + text[:40]):
        return []
    buffers = [(value, op.type) for value, op in used if _BUFFER.match(op.type)]
    commands = [value for value, type in buffers if "command_buffer" in type]
    return commands[:1] or [value for value, _ in buffers[-1:]]


def described(name: str, text: str, body: Sequence[str]) -> str:
    """What the folded region of an op does, in a few words. `text` has its maps spelled out."""
    short = (each.rpartition(".")[2] for each in body)
    names = ", ".join(dict.fromkeys(each for each in short if not each.startswith("index")))
    if name != "linalg.generic":
        return names
    maps = re.findall(r"\) -> \((.*?)\)>", text)
    if '"reduction"' in text:
        if not re.fullmatch(r"(\w*ext\w+, )*mul., add.", names):
            return f"reduce: {names}"
        return "convolution" if "+" in "".join(maps) else "contraction"
    if "tensor.extract" in body:
        return f"gather: {names}"
    if body or len(set(maps)) < 2:
        return names or "copy"
    return _move_between(maps[0], maps[-1])


def _move_between(read: str, written: str) -> str:
    """From the indices of a copy, such as `d2, d0 + d3`."""
    if re.search(r"d\d+[^,]* \+ d\d+", read):
        return "im2col"
    loops_read, loops_written = (re.findall(r"d\d+", each) for each in (read, written))
    if set(loops_read) < set(loops_written):
        return "broadcast"
    is_permuted = loops_read != loops_written and sorted(loops_read) == sorted(loops_written)
    return "transpose" if is_permuted else "copy"
