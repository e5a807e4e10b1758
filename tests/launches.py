"""The workgroups that a GPU's build launches, worked out from its host code with no device."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.reference import tool
from tests.traces import result_of

# What every device of each API allows, by axis. These are not from IREE's table of GPUs.
_OF_A_SHADER = (65535, 65535, 65535)
_OF_A_GRID = (2**31 - 1, 65535, 65535)
MOST_WORKGROUPS = {
    "cuda": _OF_A_GRID,
    "hip": _OF_A_GRID,
    "vulkan": _OF_A_SHADER,
    "metal": _OF_A_SHADER,
}

_SIZE_OF_AN_INPUT = re.compile(r"hal\.buffer_view\.dim<%arg(\d+) : !hal\.buffer_view>\[(\d+)\]")
_FOLDS = ("--iree-util-drop-compiler-hints", "--canonicalize", "--cse", "--canonicalize")
_DEFINITION = re.compile(r"(%[\w$]+) = (.*)")
_LAUNCH = re.compile(r"hal\.command_buffer\.dispatch<.*\[(%[\w$]+)\] workgroups\(\[(.*?)\]\)")


@dataclass(frozen=True)
class Launch:
    """A count that depends on data is its upper bound, or None if the code gives it none."""

    kernel: str
    workgroups: tuple[int | None, ...]

    def fits(self, target):
        limits = zip(self.workgroups, MOST_WORKGROUPS[target], strict=True)
        return all(count is None or count <= limit for count, limit in limits)


def launches_of(trace, shapes):
    """Those of every function, where each that has dynamic sizes gets inputs of these shapes."""
    host = result_of(trace, "hal/hal").after.read_text()
    pinned = _SIZE_OF_AN_INPUT.sub(
        lambda read: f"arith.constant {shapes[int(read[1])][int(read[2])]}", host
    )
    # A barrier with no operands is printed in a way that does not parse.
    pinned = re.sub(r"(?m)^ *util\.optimization_barrier *$", "", pinned)
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "host.mlir")).write_text(pinned)
        folded = tool("iree-opt", source, *_FOLDS).stdout
    launches = []
    # A name's latest definition is the one in its own function.
    definitions = {}
    for line in folded.splitlines():
        if launch := _LAUNCH.search(line):
            kernel = re.search(r'@([^@")]+)"?\) :', definitions[launch[1]])[1]
            counts = (_upper_bound(name, definitions) for name in launch[2].split(", "))
            launches.append(Launch(kernel, tuple(counts)))
        elif definition := _DEFINITION.search(line):
            definitions[definition[1]] = definition[2]
        elif "util.func" in line or "util.initializer" in line:
            definitions.clear()
    return launches


def _upper_bound(name, definitions):
    op, *operands = re.findall(r"[%\w$.-]+", definitions.get(name, "argument"))
    if op == "arith.constant":
        return int(operands[0])
    if op in ("arith.minsi", "arith.minui"):
        bounds = (_upper_bound(operand, definitions) for operand in operands[:2])
        return min((bound for bound in bounds if bound is not None), default=None)
    return None
