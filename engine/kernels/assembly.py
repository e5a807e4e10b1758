"""What to look at in a kernel's assembly: its hot loop, its vector width and its spills.

It reads x86-64, AArch64, PTX and AMD's GPU code. The hot loop is found by reading, not by running.
"""

import re
from dataclasses import dataclass

SUFFIXES = (".s", ".ptx", ".rocmasm")

_LABEL = re.compile(r"([.$\w]+):")
_INSTRUCTION = re.compile(r"\s+(?:@!?%\w+\s+)?([a-z][\w.:]*)\s*(.*)")
_BRANCH = re.compile(r"j\w+|b|b\.\w+|[ct]bn?z|bra(\.uni)?|s_c?branch\w*")
_ARITHMETIC = re.compile(
    r"v?(?:f[nm]\w+|(?:add|sub|mul|div|max|min|sqrt)[ps][sdh])"  # x86-64, floats
    r"|v?p(?:add|sub|mul|madd|max|min|dp)\w+|vdpbf16ps|tdp\w+"  # x86-64, integers and products
    r"|f(?:ml[as]|add|sub|mul|div|max\w*|min\w*)|[su](?:dot|mmla|mlal2?)"  # AArch64
    r"|(?:fma|add|sub|mul|div|max|min)\.[\w.]*f\d+\w*|w?mma\..*"  # PTX
    r"|v_(?:pk_|dual_)?(?:fma|mac|add|sub|mul|max|min)\w*_f\d+\w*|v_(?:mfma|wmma|dot)\w+"  # AMD
)
_ON_ONE_ELEMENT = re.compile(r"v?(?!p)\w+s[sdh]")
_REGISTER_BITS = {"%zmm": 512, "%ymm": 256, "%xmm": 128}
_NEON = re.compile(r"\bv\d+\.(\d+)([bhsd])")
_NEON_BITS = {"b": 8, "h": 16, "s": 32, "d": 64}
# A vector register that goes to the stack or comes back, or a GPU's private memory.
_SPILL = re.compile(
    r"%[xyz]mm.*\(%r[sb]p\)|\(%r[sb]p\).*%[xyz]mm"
    r"|^\s+(?:ld|st)[rp]\s+q\d.*\[(?:sp|x29)|\b(?:ld|st)\.local|\bscratch_(?:load|store)"
)


@dataclass(frozen=True)
class CodeNotes:
    """Lines count from 0. `loop` is empty in straight code, and the rest is then about all of it.

    `vector_bits` is the widest arithmetic: 0 for scalar code, and None where threads take the place
    of vectors, or nothing is computed.
    """

    loop: range
    instructions: int
    arithmetic: int
    vector_bits: int | None
    spills: tuple[int, ...]

    def __str__(self) -> str:
        where = (
            f"Hot loop, lines {self.loop.start + 1}–{self.loop.stop}" if self.loop else "No loop"
        )
        parts = [f"{where}: {self.instructions} instructions, {self.arithmetic} of them arithmetic"]
        if self.vector_bits is not None:
            parts.append(f"{self.vector_bits}-bit vectors" if self.vector_bits else "Scalar code")
        inside = sum(line in self.loop for line in self.spills)
        spills = f"Spills and reloads: {len(self.spills)}" if self.spills else "No spills"
        parts.append(f"{spills}, {inside} in the loop" if self.spills and self.loop else spills)
        return ". ".join(parts) + "."


def notes_on(assembly: str) -> CodeNotes:
    lines = assembly.splitlines()
    matches = ((n, _INSTRUCTION.match(line)) for n, line in enumerate(lines))
    code = {n: (found[1], found[2]) for n, found in matches if found}
    computing = {n for n, (mnemonic, _) in code.items() if _ARITHMETIC.fullmatch(mnemonic)}
    loop = _hot_loop(_loops_in(lines, code), computing)
    scope = [n for n in code if n in loop or not loop]
    widths = [_bits_of(*code[n]) for n in scope if n in computing]
    return CodeNotes(
        loop,
        len(scope),
        len(widths),
        max((bits for bits in widths if bits is not None), default=None),
        tuple(n for n in code if _SPILL.search(lines[n])),
    )


def _loops_in(lines: list[str], code: dict[int, tuple[str, str]]) -> list[range]:
    """From each label to the last branch back to it."""
    labels = {found[1]: n for n, line in enumerate(lines) if (found := _LABEL.match(line))}
    ends = {}
    for n, (mnemonic, operands) in code.items():
        if _BRANCH.fullmatch(mnemonic):
            start = labels.get(operands.rpartition(",")[2].strip(" \t;"), n)
            if start < n:
                ends[start] = n
    return [range(start, end + 1) for start, end in ends.items()]


def _hot_loop(loops: list[range], computing: set[int]) -> range:
    """Of the innermost loops that compute, the deepest, and then the one that computes most."""

    def holds(outer: range, inner: range) -> bool:
        return outer != inner and outer.start <= inner.start and inner.stop <= outer.stop

    work = {loop: sum(n in loop for n in computing) for loop in loops}
    candidates = [loop for loop in loops if work[loop]] or loops
    innermost = (a for a in candidates if not any(holds(a, b) for b in candidates))
    return max(
        innermost,
        key=lambda loop: (sum(holds(other, loop) for other in loops), work[loop], len(loop)),
        default=range(0),
    )


def _bits_of(mnemonic: str, operands: str) -> int | None:
    if bits := next((bits for name, bits in _REGISTER_BITS.items() if name in operands), 0):
        return 0 if _ON_ONE_ELEMENT.fullmatch(mnemonic) else bits
    if lanes := _NEON.search(operands):
        return int(lanes[1]) * _NEON_BITS[lanes[2]]
    return 0 if re.match(r"[hsd]\d+,", operands) else None
