"""What to look at in a kernel's assembly: its hot loop, its vector width and its spills.

It reads x86-64, AArch64, PTX and AMD's GPU code. The hot loop is found by reading, not by running.
"""

import re
from dataclasses import dataclass

from passbench.engine.kernels.registers import Instruction, on_carried_registers

SUFFIXES = (".s", ".ptx", ".rocmasm")

_LABEL = re.compile(r"([.$\w]+):")
_INSTRUCTION = re.compile(r"\s+(?:@!?%\w+\s+)?([a-z][\w.:]*)\s*(.*)")
_BRANCH = re.compile(r"j\w+|b|b\.\w+|[ct]bn?z|bra(\.uni)?|s_c?branch\w*")
_ARM_PRODUCTS = r"ml[as]|(?:[su]|us|su|bf)(?:dot|mmla)|[su]ml[as]l2?|bfmlal[bt]"
_ARITHMETIC = re.compile(
    r"v?(?:f(?!mov)[nm]\w+|(?:add|sub|mul|div|max|min|sqrt)[ps][sdh])"  # x86-64, floats
    r"|v?p(?:add|sub|mul|madd|max|min|dp)\w+|vdpbf16ps|tdp\w+"  # x86-64, integers and products
    r"|f(?:ml[as]|add|sub|mul|div|max\w*|min\w*)"  # AArch64, floats
    rf"|{_ARM_PRODUCTS}|[su](?:mull2?|add[lw]2?|sub[lw]2?|adalp|max|min)|sqr?dmulh"
    r"|(?:fma|add|sub|mul|div|max|min)\.[\w.]*f\d+\w*|w?mma\..*"  # PTX
    r"|v_(?:pk_|dual_)?(?:fma|mac|add|sub|mul|max|min)\w*_f\d+\w*|v_(?:mfma|wmma|dot)\w+"  # AMD
)
_MULTIPLY_ADD = re.compile(
    r"vfn?m(?:add|sub)\w+|vp?dp\w+|tdp\w+"  # x86-64
    rf"|fml[as]|fn?m(?:add|sub)|{_ARM_PRODUCTS}"  # AArch64
    r"|fma\..*|w?mma\.(?!load|store).*"  # PTX
    r"|v_(?:pk_|dual_)?(?:fma|mac|mfma|wmma|dot)\w*"  # AMD
)
_ADD = re.compile(r"(?:v?p?|f|v_(?:pk_|dual_)?)add.*")
_MULTIPLY = re.compile(r"(?:v?p?|f|v_(?:pk_|dual_)?)(?:mul|madd).*")
# Those on packed integers start with p or vp, and may end alike: vpdpwssd, vpmaxsd.
_ON_ONE_ELEMENT = re.compile(r"(?!v?p)\w+s[sdh]")
# On AArch64 these also count rounds and work out addresses, in general registers.
_IF_ON_VECTORS = ("add", "sub", "mul")
_REGISTER_BITS = {"%zmm": 512, "%ymm": 256, "%xmm": 128}
_NEON = re.compile(r"\bv\d+\.(\d+)([bhsd])")
_SVE = re.compile(r"\bz\d+\.[bhsd]")
_LEAST_SVE_BITS = 128
_NEON_BITS = {"b": 8, "h": 16, "s": 32, "d": 64}
# A vector register that goes to the stack or comes back, or a GPU's private memory.
_SPILL = re.compile(
    r"%[xyz]mm.*\(%r[sb]p\)|\(%r[sb]p\).*%[xyz]mm"
    r"|^\s+(?:ld|st)[rp]\s+q\d.*\[(?:sp|x29)|\b(?:ld|st)\.local|\bscratch_(?:load|store)"
)
# PTX has as many registers as it likes, and the instructions of RISC-V are not read.
_SPILLS_UNSEEN = re.compile(r'^\.target sm_|\.attribute\s+5, "rv', re.MULTILINE)


@dataclass(frozen=True)
class CodeNotes:
    """Lines count from 0. `loop` is empty in straight code, and the rest is then about all of it.

    `vector_bits` is the widest arithmetic: 0 for scalar code, and None where threads take the place
    of vectors, or nothing is computed. Unless it `shows_spills`, it may have unseen ones.
    """

    loop: range
    instructions: int
    arithmetic: int
    vector_bits: int | None
    spills: tuple[int, ...]
    shows_spills: bool = True

    @property
    def spills_in_loop(self) -> int:
        return sum(line in self.loop for line in self.spills)

    def __str__(self) -> str:
        where = (
            f"Hot loop, lines {self.loop.start + 1}–{self.loop.stop}" if self.loop else "No loop"
        )
        parts = [f"{where}: {self.instructions} instructions, {self.arithmetic} of them arithmetic"]
        if self.vector_bits is not None:
            parts.append(f"{self.vector_bits}-bit vectors" if self.vector_bits else "Scalar code")
        return ". ".join((*parts, self._about_spills())) + "."

    def _about_spills(self) -> str:
        if not self.spills:
            return "No spills" if self.shows_spills else "Spills cannot be read from this code"
        what = "Spills and reloads" if self.shows_spills else "Accesses of local memory"
        inside = f", {self.spills_in_loop} in the loop" if self.loop else ""
        return f"{what}: {len(self.spills)}{inside}"


def notes_on(assembly: str) -> CodeNotes:
    lines = assembly.splitlines()
    matches = ((n, _INSTRUCTION.match(line)) for n, line in enumerate(lines))
    code = {n: (found[1], found[2]) for n, found in matches if found}
    computing = {n for n, instruction in code.items() if _computes(*instruction)}
    loop = _hot_loop(_loops_in(lines, code), code, computing)
    scope = [n for n in code if n in loop or not loop]
    widths = [_bits_of(*code[n]) for n in scope if n in computing]
    return CodeNotes(
        loop,
        len(scope),
        len(widths),
        max((bits for bits in widths if bits is not None), default=None),
        tuple(n for n in code if _SPILL.search(lines[n])),
        shows_spills=not _SPILLS_UNSEEN.search(assembly),
    )


def _computes(mnemonic: str, operands: str) -> bool:
    if mnemonic in _IF_ON_VECTORS:
        return bool(_bits_of(mnemonic, operands))
    return bool(_ARITHMETIC.fullmatch(mnemonic))


def _loops_in(lines: list[str], code: dict[int, Instruction]) -> list[range]:
    """From each label to the last branch back to it."""
    labels = {found[1]: n for n, line in enumerate(lines) if (found := _LABEL.match(line))}
    ends = {}
    for n, (mnemonic, operands) in code.items():
        if _BRANCH.fullmatch(mnemonic):
            start = labels.get(operands.rpartition(",")[2].strip(" \t;"), n)
            if start < n:
                ends[start] = n
    return [range(start, end + 1) for start, end in ends.items()]


def _hot_loop(loops: list[range], code: dict[int, Instruction], computing: set[int]) -> range:
    """Of the innermost loops that compute, that with the most sums of products.

    If none has any, it is the deepest, and then the one that computes most.
    """

    def holds(outer: range, inner: range) -> bool:
        return outer != inner and outer.start <= inner.start and inner.stop <= outer.stop

    work = {loop: sum(n in loop for n in computing) for loop in loops}
    candidates = [loop for loop in loops if work[loop] or not computing]
    innermost = (a for a in candidates if not any(holds(a, b) for b in candidates))

    def heat(loop: range) -> tuple[int, ...]:
        sums = _sums_of_products([code[n] for n in loop if n in code])
        return sums, sum(holds(other, loop) for other in loops), work[loop], len(loop)

    return max(innermost, key=heat, default=range(0))


def _sums_of_products(loop: list[Instruction]) -> int:
    """Those that go on from round to round. An epilogue's polynomials start anew in each."""
    multiplies = any(_MULTIPLY.fullmatch(mnemonic) for mnemonic, _ in loop)
    return sum(
        bool(_MULTIPLY_ADD.fullmatch(mnemonic) or (multiplies and _is_sum(mnemonic)))
        for mnemonic in on_carried_registers(loop)
    )


def _is_sum(mnemonic: str) -> bool:
    return bool(_ADD.fullmatch(mnemonic) and _ARITHMETIC.fullmatch(mnemonic))


def _bits_of(mnemonic: str, operands: str) -> int | None:
    if bits := next((bits for name, bits in _REGISTER_BITS.items() if name in operands), 0):
        return 0 if _ON_ONE_ELEMENT.fullmatch(mnemonic) else bits
    if lanes := _NEON.search(operands):
        return int(lanes[1]) * _NEON_BITS[lanes[2]]
    if _SVE.search(operands):
        return _LEAST_SVE_BITS
    return 0 if re.match(r"[hsd]\d+,", operands) else None
