"""Follows the threads of a launch through a kernel's LLVM IR, and adds up what they execute.

Only the integers that decide a branch, or whether a load happens, are computed. Every integer in
memory is taken to be one given number, and what follows from floats to be 0.
"""

import math
import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from tests.benchmarks.gpu_counts import buffer_pointers
from tests.benchmarks.gpu_counts.integers import evaluator, reader, uniform
from tests.benchmarks.gpu_counts.llvm_text import NAME, Uncountable, split, type_in
from tests.benchmarks.gpu_counts.loads import loads_among

SAMPLED_WORKGROUPS = 128
_MOST_BLOCKS_RUN = 5_000_000
_REGISTER = re.compile(r"llvm\.(?:nvvm\.read\.ptx\.sreg|amdgcn)\.(n?tid|n?ctaid|work\w+\.id)\.(\w)")
_AMD_REGISTERS = {"workitem.id": "tid", "workgroup.id": "ctaid"}
# AMD's hidden arguments start with the size of the grid, in three words.
_HIDDEN_ARGUMENTS = "llvm.amdgcn.implicitarg.ptr"
_GRID_OFFSETS = {"0": "x", "4": "y", "8": "z"}
_FROM_FLOATS = re.compile(r"llvm\.(is\.fpclass|fpto|nvvm\.f2)")
_READS = ("load", "llvm.masked.")
_MULTIPLICATION = re.compile(r"fmul|llvm\.(fma|fmuladd|nvvm\.fma)\..*")


@dataclass(frozen=True)
class Work:
    """That of one launch. The block that does most multiplications has `hottest_block` of them."""

    loaded_bytes: float
    multiplications: float
    hottest_block: int
    depends_on_data: bool


@dataclass
class _Block:
    """`phis` has, for each block that leads here, a reader of each value that it hands over."""

    phis: dict = field(default_factory=dict)
    steps: list = field(default_factory=list)
    loads: list = field(default_factory=list)
    multiplications: int = 0
    selector: object = None
    cases: list = field(default_factory=list)
    default: str | None = None


class Kernel:
    def __init__(self, function, integer_in_memory=0):
        self._integer_in_memory = integer_in_memory
        self._constants = function.constants
        instructions = [each for block in function.blocks.values() for each in block]
        self._definitions = {each.result: each for each in instructions if each.result}
        self._loads = loads_among(instructions)
        self._needed = self._deciding_values(instructions)
        self._blocks = {label: self._block(each) for label, each in function.blocks.items()}
        self._order = _in_order(self._blocks)

    def deciding(self, constants):
        """Those of a launch's constants that its work depends on. The others, as offsets, are 0."""
        pairs = zip(self._constants, constants, strict=True)
        return tuple(value if name in self._needed else 0 for name, value in pairs)

    def work(self, grid, workgroup_size, constants, sampled=SAMPLED_WORKGROUPS):
        """If it has more workgroups than are `sampled`, the sums are scaled from so many."""
        values = _registers(grid, workgroup_size, sampled)
        for name, constant in zip(self._constants, constants, strict=True):
            values[name] = uniform(constant, bits=32)
        with np.errstate(all="ignore"):
            visits, loaded = self._run(values)
        threads = math.prod(grid) * math.prod(workgroup_size)
        done = {label: n * self._blocks[label].multiplications for label, n in visits.items()}
        needed = (self._definitions[name] for name in self._needed & self._definitions.keys())
        return Work(
            loaded_bytes=threads * loaded,
            multiplications=threads * sum(done.values()),
            hottest_block=self._blocks[max(done, key=done.get)].multiplications,
            depends_on_data=any(map(self._is_data, needed)),
        )

    def _run(self, values):
        """How often the average thread runs each block, and the bytes that it loads."""
        visits = Counter()
        loaded = 0.0
        waiting = {next(iter(self._blocks)): np.ones((1, 1, 1), bool)}
        for _ in range(_MOST_BLOCKS_RUN):
            if not waiting:
                return visits, loaded
            label = min(waiting, key=self._order.get)
            active = waiting.pop(label)
            block = self._blocks[label]
            for name, evaluate in block.steps:
                values[name] = evaluate(values)
            visits[label] += np.count_nonzero(active) / active.size
            loaded += sum(mean_bytes(values, active) for mean_bytes in block.loads)
            for target, going in _branches(block, active, values):
                self._hand_over(label, target, going, values)
                joined = waiting[target] | going if target in waiting else going
                waiting[target] = joined[:1, :1] if joined.all() else joined
        raise Uncountable("A loop does not end.")

    def _hand_over(self, source, target, going, values):
        """Only phis need a mask: any other value comes out the same again for a waiting thread."""
        handed = [(name, read(values)) for name, read in self._blocks[target].phis.get(source, ())]
        is_everyone = going.all()
        for name, value in handed:
            is_whole = is_everyone or name not in values
            values[name] = value if is_whole else np.where(going, value, values[name])

    def _deciding_values(self, instructions):
        roots = [
            operand for load in self._loads.values() for operand in (load.factor, load.bounded)
        ]
        roots += [each.operands[0] for each in instructions if _is_choice(each)]
        waiting = [name for each in roots for name in NAME.findall(each)]
        needed = set()
        while waiting:
            name = waiting.pop()
            if name in needed:
                continue
            needed.add(name)
            maker = self._definitions.get(name)
            if maker and not self._register_of(maker) and not self._is_data(maker):
                waiting += [name for each in _inputs_of(maker) for name in NAME.findall(each)]
        return needed

    def _is_data(self, instruction):
        if self._register_of(instruction):
            return False
        is_of_floats = instruction.type.is_float or _FROM_FLOATS.match(instruction.opcode)
        return bool(is_of_floats) or instruction.opcode.startswith(_READS)

    def _register_of(self, instruction):
        """The name of the special register that it reads, as in PTX, or None."""
        if found := _REGISTER.fullmatch(instruction.opcode):
            return f"{_AMD_REGISTERS.get(found[1], found[1])}.{found[2]}"
        if instruction.opcode != "load" or "addrspace(4)" not in instruction.text:
            return None
        pointer = self._definitions.get(instruction.operands[1].split()[-1])
        offset = "0"
        if pointer and pointer.opcode == "getelementptr":
            offset = pointer.text.split()[-1]
            pointer = self._definitions.get(pointer.operands[1].split()[-1])
        if not pointer or pointer.opcode != _HIDDEN_ARGUMENTS:
            return None
        if offset not in _GRID_OFFSETS:
            raise Uncountable(f"It does not know the hidden argument at {offset}.")
        return f"nctaid.{_GRID_OFFSETS[offset]}"

    def _block(self, instructions):
        block = _Block()
        loaded = Counter()
        for each in instructions:
            if load := self._loads.get(each):
                loaded[load.factor, load.bounded] += load.bytes
            if _MULTIPLICATION.fullmatch(each.opcode):
                block.multiplications += each.type.lanes
            if each.result not in self._needed:
                continue
            if each.opcode == "phi":
                for source, operand in _incoming(each).items():
                    handed = (each.result, reader(operand, each.type))
                    block.phis.setdefault(source, []).append(handed)
            else:
                block.steps.append((each.result, self._evaluator(each)))
        block.loads = [_byte_counter(size, *operands) for operands, size in loaded.items()]
        _add_exits(block, instructions[-1])
        return block

    def _evaluator(self, instruction):
        if register := self._register_of(instruction):
            return lambda values: values[register]
        if buffer_pointers.gives_one(instruction):
            return buffer_pointers.evaluator(instruction)
        if instruction.opcode.startswith(_READS):
            return reader(str(self._integer_in_memory), instruction.type)
        if self._is_data(instruction):
            result = type_in(instruction.text.rpartition(" to ")[2])
            return reader("zeroinitializer", result)
        return evaluator(instruction)


def _is_choice(instruction):
    is_conditional = instruction.opcode == "br" and instruction.text.startswith("i1 ")
    return is_conditional or instruction.opcode == "switch"


def _inputs_of(instruction):
    if instruction.opcode == "phi":
        return _incoming(instruction).values()
    if buffer_pointers.gives_one(instruction):
        return buffer_pointers.operands_of(instruction)
    return [instruction.text]


def _byte_counter(size, factor, bounded):
    """A function that gives the bytes that the average thread loads."""
    read_factor = reader(factor)
    read_pointer = bounded and reader(bounded)

    def mean_bytes(values, active):
        counts = read_factor(values) * active
        if read_pointer:
            counts = counts * buffer_pointers.is_in_bounds(read_pointer(values))
        return size * float(counts.mean()) * counts.shape[2]

    return mean_bytes


def _incoming(phi):
    """Each operand, by the block that it comes from."""
    pairs = (split(each[each.index("[") :]) for each in phi.operands)
    return {source: operand for operand, source in pairs}


def _add_exits(block, terminator):
    labels = re.findall(r"label (%[\w.$-]+)", terminator.text)
    if _is_choice(terminator):
        block.selector = reader(terminator.operands[0])
    if terminator.opcode == "switch":
        block.default = labels[0]
        numbers = re.findall(r"i\d+ (-?\d+), label", terminator.text)
        constants = (uniform(int(each), bits=terminator.type.bits) for each in numbers)
        block.cases = list(zip(constants, labels[1:], strict=True))
    elif labels:
        block.default = labels[-1]
        block.cases = [(uniform(1), label) for label in labels[:-1]]


def _branches(block, active, values):
    """Each block that some of the active threads go to, with those threads."""
    branches = []
    for case, target in block.cases:
        matches = block.selector(values) == case
        branches.append((target, active & matches))
        active = active & ~matches
    branches.append((block.default, active))
    return [(target, going) for target, going in branches if target and going.any()]


def _in_order(blocks):
    """Each block's rank. A loop comes before what follows it, so that threads join again there."""
    exits = {
        label: [each for each in (*(to for _, to in block.cases), block.default) if each]
        for label, block in blocks.items()
    }

    def reached_from(start):
        reached = {start}
        waiting = [start]
        while waiting:
            new = set(exits[waiting.pop()]) - reached
            reached |= new
            waiting += new
        return len(reached)

    return {label: (-reached_from(label), place) for place, label in enumerate(blocks)}


def _registers(grid, workgroup_size, sampled):
    """Those of one workgroup at random from each of `sampled` equal stretches of the grid."""
    count = math.prod(grid)
    bounds = np.linspace(0, count, min(count, sampled) + 1).astype(np.int64)
    workgroups = np.random.default_rng(0).integers(bounds[:-1], bounds[1:]).reshape(-1, 1, 1)
    threads = np.arange(math.prod(workgroup_size)).reshape(1, -1, 1)
    registers = {}
    for name, numbers, sizes in (("ctaid", workgroups, grid), ("tid", threads, workgroup_size)):
        for number, axis in enumerate("xyz"):
            places = numbers // math.prod(sizes[:number]) % sizes[number]
            registers[f"{name}.{axis}"] = places.astype(np.uint64)
            registers[f"n{name}.{axis}"] = uniform(sizes[number])
    return registers
